"""What the analysis is told about the run around a step."""

from collections.abc import Mapping
from enum import Enum

from msgspec import Struct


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
