"""OpenHands' events. Newer ones keep their fields under `args` and `extras`."""

from collections.abc import Iterator

from codescan.analysis.context import Dialect, Outcome
from codescan.transcripts.model import Event, Json, Result, Setting, Step
from codescan.transcripts.steps import call_step, outcome_of

NAME = "OpenHands event"
KEYS: tuple[str, ...] = ("action", "observation")

# Its other actions, as the tools that policies know.
_TOOLS = {
    "run": ("execute_bash", ("command",)),
    "read": ("read_file", ("path",)),
    "write": ("write_file", ("path", "content")),
    "edit": ("write_file", ("path",)),
    "browse": ("visit_webpage", ("url",)),
}
_KINDS = ("run_ipython", *_TOOLS)


def recognises(record: Json) -> bool:
    if isinstance(record.get("action"), str) and record["action"] in _TOOLS:
        fields = record.get("args") or record
        _, (subject, *_) = _TOOLS[record["action"]]
        return isinstance(fields, dict) and subject in fields
    return record.get("action") == "run_ipython" or record.get("observation") in (*_KINDS, "error", "user_rejected")


def read(record: Json) -> Iterator[Event]:
    if "action" not in record:
        yield _result(record)
        return
    fields = record.get("args") or record
    yield Setting(Dialect.CPYTHON, marks_retries=True)
    if record["action"] == "run_ipython":
        if not isinstance(fields.get("code"), str):
            raise ValueError("a run_ipython action has no `code` string")
        yield Step(code=fields["code"], anchor=("code", fields["code"]))
    else:
        tool, names = _TOOLS[record["action"]]
        if step := call_step(tool, {name: fields[name] for name in names if name in fields}):
            yield step


def _result(record: Json) -> Result:
    if record["observation"] == "user_rejected":
        return Result(Outcome.REFUSED)
    extras = record.get("extras") or record
    content = str(record.get("content"))
    exit_code = (extras.get("metadata") or extras).get("exit_code")
    failed = record["observation"] == "error" or bool(exit_code) or "Traceback (most recent call last)" in content
    return Result(outcome_of(content, failed=failed))
