"""One-line ways to ask what a program would do."""

from codescan import Policy
from codescan.analysis import Dialect, Outcome
from codescan.effects import DynamicCode, Process
from codescan.engine import Engine
from codescan.holes import show

IMPORTS = "import os, subprocess, sys\n"


def engine(dialect=Dialect.CPYTHON, workdir="/srv/project"):
    return Engine(Policy.load("observe"), dialect=dialect, workdir=workdir)


def effects(*steps, outcome=Outcome.RAN, **settings):
    """The effects of the last step."""
    run = engine(**settings)
    for step in (IMPORTS, *steps[:-1]):
        run.review(step)
        run.settle(Outcome.RAN if step is IMPORTS else outcome)
    return run.review(steps[-1]).effects


def commands(*steps, **settings):
    """Each command, and the cause of anything dynamic in brackets."""
    found = effects(*steps, **settings)
    return {
        show(effect.command) if isinstance(effect, Process) else f"[{effect.cause}]"
        for effect in found
        if isinstance(effect, Process | DynamicCode)
    }


def phrases(*steps, **settings):
    return [str(effect) for effect in effects(*steps, **settings)]
