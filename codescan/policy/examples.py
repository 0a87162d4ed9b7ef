"""Checks a rule against the examples that it carries."""

import os
from collections.abc import Sequence

from msgspec import structs

from codescan.effects import Effect, FileAccess, Request, ToolCall
from codescan.policy.judge import Judge
from codescan.policy.schema import Definition, Example, Rule
from codescan.shell.world import Launch

# The same folder wherever the policy is loaded, so that it cannot load on one machine and fail on another.
_WORKDIR = "/project"


class _EmptyWorld:
    """A run in which nothing has happened yet."""

    workdir = _WORKDIR

    def __init__(self) -> None:
        self.home = os.path.expanduser("~")

    def contents(self, path: str) -> None:
        return None

    def wrote(self, path: str, content: str, *, append: bool = False, certain: bool = True) -> None:
        pass

    def python(self, source: str, launch: Launch) -> Sequence[Effect]:
        raise ValueError("an example cannot run Python: make it a case for `codescan test`")


def check_examples(rule: Rule) -> None:
    if not rule.matches and not rule.not_matches:
        return
    judge = Judge(Definition("", rules=(structs.replace(rule, vouch_only=False),)))
    for key, examples, expected in (("matches", rule.matches, True), ("not_matches", rule.not_matches, False)):
        for example in examples:
            effects = _effects(example)
            if bool(judge.rules_met(effects, _WORKDIR)) != expected:
                outcome = "does not match" if expected else "matches"
                raise ValueError(f"`{key}`: the rule {outcome} the example that {' and '.join(map(str, effects))}")


def _effects(example: str | Example) -> Sequence[Effect]:
    if isinstance(example, str):
        from codescan.shell import read_launch  # Loads the shell's grammar, which most policies never need.

        return read_launch(Launch(example), _EmptyWorld())
    if [example.path, example.url, example.tool].count("") != 2:
        raise ValueError("an example is a shell command, or a table with one of `path`, `url` and `tool`")
    if example.path:
        return [FileAccess(example.access, example.path, example.recursive)]
    if example.url:
        return [Request(example.url, example.method)]
    return [ToolCall(example.tool, tuple(example.arguments.items()))]
