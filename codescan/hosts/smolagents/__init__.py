"""The guard in smolagents: an executor to wrap another, and `protect` for an agent that is already built."""

from intutic_clawde.gate.adapters.smolagents import CODE_EXEC_TOOL_NAME, intutic_step_callback

from codescan.hosts.smolagents.agents import protect
from codescan.hosts.smolagents.executor import IntuticPythonExecutor

__all__ = ["CODE_EXEC_TOOL_NAME", "IntuticPythonExecutor", "intutic_step_callback", "protect"]
