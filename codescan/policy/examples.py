"""Checks a rule against the examples that it carries."""

from collections.abc import Sequence

from msgspec import structs

from codescan.effects import Effect, FileAccess, Request, ToolCall
from codescan.policy.judge import Judge
from codescan.policy.schema import Definition, Example, Rule
from codescan.shell import EmptyWorld, Launch, read_launch

# The same folder wherever the policy is loaded, so that it cannot load on one machine and fail on another.
_WORKDIR = "/project"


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
        return read_launch(Launch(example), EmptyWorld(_WORKDIR))
    if [example.path, example.url, example.tool].count("") != 2:
        raise ValueError("an example is a shell command, or a table with one of `path`, `url` and `tool`")
    if example.path:
        return [FileAccess(example.access, example.path, example.recursive)]
    if example.url:
        return [Request(example.url, example.method)]
    return [ToolCall(example.tool, tuple(example.arguments.items()))]
