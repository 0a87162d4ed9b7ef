"""A run as `{"steps": [code, ...]}`, and records that are known to hold no code."""

from collections.abc import Iterator

from codescan.transcripts.model import Hint, Json, Run, Step

NAME = "list of steps"
KEYS: tuple[str, ...] = ("steps",)

_REPRS = ("TaskStep(", "ActionStep(", "PlanningStep(", "SystemPromptStep(", "ChatMessage(")


def recognises(record: Json) -> bool:
    steps = record["steps"]
    if isinstance(steps, list):
        return bool(steps) and isinstance(steps[0], str) and not steps[0].startswith(_REPRS)
    return isinstance(steps, int) and "tools_used" in record


def read(record: Json) -> Iterator[Run | Hint]:
    steps = record["steps"]
    if isinstance(steps, int):
        yield Hint("these are SMOLTRACE's results, so scan traces.json, which it writes with --enable-otel")
    elif all(isinstance(code, str) for code in steps):
        yield Run(steps=[Step(code=code, number=number, anchor=("", code)) for number, code in enumerate(steps, 1)])
    else:
        raise ValueError("a step is not a string")
