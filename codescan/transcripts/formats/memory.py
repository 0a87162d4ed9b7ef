"""smolagents' memory: `get_full_steps()`, `get_succinct_steps()` and `RunResult.dict()`."""

from collections.abc import Iterator

from codescan.analysis.context import Outcome
from codescan.transcripts.formats.messages import tool_call_step
from codescan.transcripts.model import Event, Json, Start, Step
from codescan.transcripts.steps import outcome_of, reply_step, text_of

NAME = "smolagents step"
KEYS: tuple[str, ...] = ("code_action", "model_output", "step_number", "step", "task_images", "plan")


def recognises(record: Json) -> bool:
    if "code_action" in record or "task_images" in record:
        return True
    if "plan" in record:
        return "model_input_messages" in record or "model_output_message" in record
    return "tool_calls" in record or "model_input_messages" in record or "observations" in record


def read(record: Json) -> Iterator[Event]:
    number = record.get("step_number", record.get("step"))
    if number == 1 or "task_images" in record:
        yield Start()
    for step in _steps(record):
        step.number = number if isinstance(number, int) else 0
        step.outcome = _outcome(record)
        yield step


def _steps(record: Json) -> list[Step]:
    if (code := record.get("code_action")) is not None:
        if not isinstance(code, str):
            raise ValueError("`code_action` is not a string")
        return [Step(code=code, anchor=("code_action", code))]
    # A ToolCallingAgent's call that fails is recorded only in the model's message.
    message = record.get("model_output_message")
    if calls := record.get("tool_calls") or (isinstance(message, dict) and message.get("tool_calls")):
        return list(filter(None, map(tool_call_step, calls)))
    if "tool_calls" not in record and (step := reply_step(text_of(record.get("model_output")))):
        return [step]
    return []


def _outcome(record: Json) -> Outcome | None:
    if error := record.get("error"):
        return outcome_of(error.get("message") if isinstance(error, dict) else error, failed=True)
    return Outcome.RAN if record.get("observations") is not None or record.get("is_final_answer") else None
