"""OpenInference spans, as OTLP, the console exporter, SMOLTRACE and Phoenix write them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from codescan.analysis.context import Outcome
from codescan.transcripts.model import Hint, Json, Span, Step
from codescan.transcripts.steps import CUT, call_step, is_cut, outcome_of, reply_step

NAME = "span"
KEYS: tuple[str, ...] = ("spanId", "span_id", "context", "context.span_id")

_REPLY = "llm.output_messages"
_WANTED = (_REPLY, "openinference.span.kind", "tool.name", "input.value")
_TEXT = re.compile(r"llm\.output_messages\.\d+\.message\.(?:content|contents\.\d+\.message_content\.text)")
_CALL_NAME = re.compile(r"(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call)\.function\.name")


def recognises(record: Json) -> bool:
    return "name" in record and bool(_field(record, "spanId", "span_id"))


def read(record: Json) -> Iterator[Span | Hint]:
    attributes = _attributes(record)
    kind = str(attributes.get("openinference.span.kind") or record.get("span_kind") or "").upper()
    if kind == "LLM":
        steps = _reply_steps(attributes)
    else:
        steps = _tool_steps(attributes, record["name"]) if kind == "TOOL" else []
    if not steps:
        yield Hint("its spans record no model reply with code, and no tool call")
    yield Span(
        thread=str(_field(record, "traceId", "trace_id") or ""),
        id=str(_field(record, "spanId", "span_id")),
        parent=str(_field(record, "parentSpanId", "parent_span_id", "parent_id") or ""),
        kind=kind,
        name=str(record["name"]),
        start=_sortable(_field(record, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
        outcome=_outcome(record),
        steps=steps,
        answered=any(key.startswith(_REPLY) for key in attributes),
    )


def _field(record: Json, *names: str) -> Any:
    context = record.get("context")
    for name in names:
        if value := record.get(name) or record.get(f"context.{name}") or (type(context) is dict and context.get(name)):
            return value
    return None


def _sortable(time: Any) -> tuple[float, str]:
    try:
        return int(time), ""
    except (TypeError, ValueError):
        return 0, str(time)


def _attributes(record: Json) -> Json:
    """The few that matter, under dotted keys."""
    found = record.get("attributes") or {}
    if isinstance(found, str):
        found = json.loads(found)
    if isinstance(found, list):
        found = {pair["key"]: _otlp_string(pair.get("value") or {}) for pair in found}
    columns = {key.removeprefix("attributes."): value for key, value in record.items() if key.startswith("attributes.")}
    return dict(pair for key, value in (found | columns).items() for pair in _flatten(key, value))


def _otlp_string(value: Json) -> object:
    return value.get("stringValue", value.get("string_value"))


def _flatten(key: str, value: object) -> Iterator[tuple[str, object]]:
    if key == _REPLY and isinstance(value, str):
        value = json.loads(value)
    if not isinstance(value, dict | list):
        if value is not None and key.startswith(_WANTED):
            yield key, value
    elif key.startswith(_REPLY) or any(wanted.startswith(f"{key}.") for wanted in _WANTED):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(f"{key}.{name}", item)


def _reply_steps(attributes: Json) -> list[Step]:
    calls = [found[1] for key in attributes if (found := _CALL_NAME.fullmatch(key))]
    if calls:
        steps = [
            call_step(attributes[f"{call}.function.name"], attributes.get(f"{call}.function.arguments"))
            for call in calls
        ]
    else:
        texts = [value for key, value in attributes.items() if _TEXT.fullmatch(key) and isinstance(value, str)]
        steps = [_text_step("\n".join(dict.fromkeys(texts)))] if texts else []
    for step in filter(None, steps):
        if step.code and "[REDACTED]" in step.code:
            step.damage = step.damage or "had a part redacted by the tracer"
    return list(filter(None, steps))


def _text_step(text: str) -> Step:
    """A reply with no markup is kept as well, since a CodeAgent runs one that is bare Python."""
    if step := reply_step(text):
        return step
    damage = CUT if is_cut(text) else "was hidden by the tracer" if text == "__REDACTED__" else ""
    return Step(code=text, in_reply="bare", damage=damage, anchor=("", text))


def _tool_steps(attributes: Json, span_name: str) -> list[Step]:
    step = call_step(attributes.get("tool.name") or span_name, attributes.get("input.value"))
    if step and step.arguments and "sanitize_inputs_outputs" in step.arguments:
        positional = {str(index): value for index, value in enumerate(step.arguments.get("args") or ())}
        anchor, step = step.anchor, call_step(step.tool, positional | (step.arguments.get("kwargs") or {}))
        if step:
            step.anchor = anchor
    return [step] if step else []


def _outcome(record: Json) -> Outcome | None:
    status = record["status"] if isinstance(record.get("status"), dict) else record
    code = str(status.get("code", status.get("status_code"))).upper().rpartition(".")[2].removeprefix("STATUS_CODE_")
    if code in ("2", "ERROR"):
        return outcome_of(_field(status, "description", "message", "status_message"), failed=True)
    return Outcome.RAN if code in ("1", "OK") else None
