"""What the analysis is told about the run around a step, and its error for a step that it cannot read."""

from collections.abc import Mapping
from enum import Enum

from msgspec import Struct

from codescan.effects import Cause, Span


class Dialect(Enum):
    CPYTHON = "cpython"
    """CPython, or an IPython kernel."""
    LOCAL = "local"
    """smolagents' LocalPythonExecutor."""


class Outcome(Enum):
    RAN = "ran"
    FAILED = "failed"
    """It may have stopped anywhere."""
    REFUSED = "refused"
    UNKNOWN = "unknown"
    """It ran, and may have stopped wherever something could fail."""


class LiveState(Struct, frozen=True):
    """The three namespaces of a LocalPythonExecutor."""

    state: Mapping[str, object]
    static_tools: Mapping[str, object]
    custom_tools: Mapping[str, object]


class Unreadable(Exception):
    def __init__(self, cause: Cause, detail: str, span: Span | None = None) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail
        self.span = span
