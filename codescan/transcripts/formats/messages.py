"""Chat messages in the styles of smolagents, OpenAI and Anthropic, and logs of requests with their replies."""

import hashlib
import re
from collections.abc import Iterator

from codescan.analysis.context import Outcome
from codescan.transcripts import reprs
from codescan.transcripts.model import Event, Exchange, Json, Result, Start, Step
from codescan.transcripts.steps import CUT, call_step, outcome_of, reply_step, text_of

NAME = "message"
KEYS: tuple[str, ...] = ("role", "type", "response", "choices")

_CALLING = "Calling tools:\n["
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use")
_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "code_interpreter_call")
_OBSERVATION = re.compile(r"(?:Call id: (\S+)\n)?(Observation|Error):\n")
_FAILURE = re.compile(r"\s*(?:Error\b|Traceback \(most)|[\s\S]{0,2000}?\nTraceback \(most")


def recognises(record: Json) -> bool:
    if isinstance(record.get("role"), str):
        return "content" in record or "tool_calls" in record or "function_call" in record
    return record.get("type") in _ITEMS or _is_envelope(record) or bool(_replies(record))


def read(record: Json) -> Iterator[Event]:
    if "role" in record or record.get("type") in _ITEMS:
        if _role(record) == "system":
            yield Start()
        yield from _message(record)
    elif _is_envelope(record):
        thread = record.get("agentId") or record.get("sessionId") or record.get("session_id") or ""
        yield from _message(record["message"], str(thread))
    elif prompt := _prompt(record):
        events = [event for message in (*prompt, *_replies(record)) for event in _message(message)]
        task = next((message for message in prompt if _role(message) == "user"), None)
        yield Exchange(events, hashlib.sha256(ascii(task).encode()).hexdigest()[:12])
    else:
        for message in _replies(record):
            yield from _message(message)


def _is_envelope(record: Json) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def _prompt(record: Json) -> list[Json]:
    request = record["request"] if isinstance(record.get("request"), dict) else record
    messages = request.get("messages")
    return messages if isinstance(messages, list) else []


def _replies(record: Json) -> list[Json]:
    response = record.get("response", record)
    if not isinstance(response, dict):
        return []
    if response.get("role") == "assistant":
        return [response]
    choices = response.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    return [first["message"]] if isinstance(first, dict) and isinstance(first.get("message"), dict) else []


def _role(message: Json) -> str:
    """`str()` of smolagents' role is `MessageRole.TOOL_CALL`."""
    return str(message.get("role", "")).lower().removeprefix("messagerole.").replace("_", "-")


def _message(message: Json, thread: str = "") -> Iterator[Step | Result]:
    role = _role(message)
    if role in ("assistant", "tool-call", "model", "ai"):
        steps = _assistant_steps(message, role)
    elif message.get("type") in ("function_call", "custom_tool_call"):
        steps = [call_step(message["name"], message.get("arguments", message.get("input")), message.get("call_id"))]
    elif message.get("type") == "code_interpreter_call":
        steps = [call_step("code_interpreter", {"code": message["code"]}, message.get("id"))]
    else:
        yield from _results(message, role, thread)
        return
    for step in filter(None, steps):
        step.thread = thread
        yield step
    yield from _result_parts(message.get("content"), thread)


def _assistant_steps(message: Json, role: str) -> list[Step | None]:
    content = message.get("content")
    calls = [tool_call_step(call) for call in message.get("tool_calls") or ()]
    if message.get("function_call"):
        calls.append(tool_call_step(message["function_call"]))
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") in _CALL_PARTS)
        calls += [call_step(part["name"], part.get("input"), part.get("id")) for part in parts]
    if calls:
        return calls
    text = text_of(content)
    start = text.rfind(_CALLING)
    if start >= 0:
        return _listed_calls(text, start + len(_CALLING) - 1)
    if role == "tool-call":
        raise ValueError("a tool-call message lists no calls")
    return [reply_step(text)]


def _listed_calls(text: str, start: int) -> list[Step | None]:
    try:
        calls = reprs.parse(text[start:])
    except ValueError:
        calls = None
    if not isinstance(calls, list):
        return [Step(code=text[start:], damage=CUT, anchor=("", text))]
    steps = [tool_call_step(call) for call in calls]
    for step in filter(None, steps):
        step.anchor = "", text
    return steps


def tool_call_step(call: Json) -> Step | None:
    function = call.get("function") or call
    arguments = function.get("arguments", function.get("args"))
    return call_step(function.get("name"), arguments, call.get("id"))


def _results(message: Json, role: str, thread: str) -> Iterator[Result]:
    content = message.get("content", message.get("output"))
    if role in ("tool", "function") or message.get("type") == "function_call_output":
        call_id = message.get("tool_call_id") or message.get("call_id") or ""
        yield Result(_outcome(text_of(content)), str(call_id), thread)
    elif role in ("tool-response", "user"):
        text = text_of(content)
        if found := _OBSERVATION.match(text):
            # An API joins the observation and the error that follows it into one message.
            error = text[found.end() :] if found[2] == "Error" else _joined_error(text)
            yield Result(outcome_of(error, failed=True) if error else Outcome.RAN, found[1] or "", thread)
        yield from _result_parts(content, thread)


def _joined_error(text: str) -> str:
    return text.rpartition("\nError:\n")[2] if "\nNow let's retry:" in text[-200:] else ""


def _result_parts(content: object, thread: str) -> Iterator[Result]:
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and "tool_use_id" in part:
            result = part.get("content")
            failed = part.get("is_error") or (isinstance(result, dict) and result.get("return_code"))
            yield Result(_outcome(text_of(result), bool(failed)), str(part["tool_use_id"]), thread)


def _outcome(text: str, failed: bool = False) -> Outcome:
    return outcome_of(text, failed=failed or _FAILURE.match(text) is not None)
