"""Works out what agent-written Python would do before it runs, and refuses what policy forbids."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codescan.guard.approval import terminal_prompt
    from codescan.hosts.smolagents import CODE_EXEC_TOOL_NAME, IntuticPythonExecutor, intutic_step_callback, protect
    from codescan.policy import Policy, PolicyError
    from codescan.report import Report
    from codescan.session import Session, scan

__all__ = [
    "CODE_EXEC_TOOL_NAME",
    "IntuticPythonExecutor",
    "Policy",
    "PolicyError",
    "Report",
    "Session",
    "intutic_step_callback",
    "protect",
    "scan",
    "terminal_prompt",
]

# Imported on first use: smolagents and the gate take a second to load, and a scan needs neither.
_HOMES = {
    "CODE_EXEC_TOOL_NAME": "hosts.smolagents",
    "IntuticPythonExecutor": "hosts.smolagents",
    "Policy": "policy",
    "PolicyError": "policy",
    "Report": "report",
    "Session": "session",
    "intutic_step_callback": "hosts.smolagents",
    "protect": "hosts.smolagents",
    "scan": "session",
    "terminal_prompt": "guard.approval",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value
