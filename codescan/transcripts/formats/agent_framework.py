"""Microsoft Agent Framework's messages, as in a history file, a response or a session."""

from collections.abc import Iterator

from codescan.analysis.context import Dialect
from codescan.transcripts.model import Event, Json, Result, Setting
from codescan.transcripts.steps import call_step, outcome_of, text_of

NAME = "Agent Framework message"
KEYS: tuple[str, ...] = ("contents",)


def recognises(record: Json) -> bool:
    return "role" in record


def read(record: Json) -> Iterator[Event]:
    agent = str(record.get("author_name") or "")
    for content in record["contents"]:
        call_id = str(content.get("call_id") or "")
        match content.get("type"):
            case "function_call":
                step = call_step(content.get("name"), content.get("arguments"), call_id)
            case "code_interpreter_tool_call":
                step = call_step("code_interpreter", {"code": text_of(content.get("inputs"))}, call_id)
            case "function_result":
                result = str(content.get("result") or "")
                failed = bool(content.get("exception")) or result.startswith("Error") or _has_error(content)
                yield Result(outcome_of(result, failed=failed), call_id, agent)
                continue
            case _:
                continue
        if step:
            step.thread = agent
            yield Setting(Dialect.CPYTHON, thread=agent)
            yield step


def _has_error(content: Json) -> bool:
    return any(item.get("type") == "error" for item in content.get("items") or ())
