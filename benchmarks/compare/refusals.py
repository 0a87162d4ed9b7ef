"""The steps that a change of import would newly refuse."""

from collections.abc import Iterator, Sequence

from intutic_clawde.gate.adapters.smolagents import IntuticPythonExecutor as Upstream

from benchmarks.compare.executors import IdleLocal, IdleRemote, equipped, gate_with, refusal
from benchmarks.compare.rules import DEFAULT, RELEASES, as_regexes
from benchmarks.compare.steps import Run
from codescan import IntuticPythonExecutor

_WRAPPED = {"a local executor": IdleLocal, "any other executor": IdleRemote}


def newly_refused(runs: Sequence[Run], wrapped: type, policy: str | None) -> Iterator[tuple[str, str]]:
    """The place of each step, and codescan's message."""
    gate = gate_with(as_regexes(DEFAULT | RELEASES))
    upstream = Upstream(wrapped(), gate=gate)
    for run in runs:
        ours = equipped(IntuticPythonExecutor(wrapped(), gate=gate, policy=policy), run)
        for number, step in enumerate(run.steps, 1):
            if (message := refusal(ours, step)) and not refusal(upstream, step):
                yield f"{run.name}, step {number}", message


def show(runs: Sequence[Run], *, listed: bool) -> None:
    print("\nSteps that codescan's executor refuses before they run, and upstream's does not")
    for kind, wrapped in _WRAPPED.items():
        for policy in (None, "default"):
            found = list(newly_refused(runs, wrapped, policy))
            print(f"  around {kind}, by the snapshot{' and the default policy' if policy else ''}: {len(found)}")
            for place, message in found if listed else ():
                print(f"    {place}: {' '.join(message.partition(': ')[2].split())[:150]!a}")
