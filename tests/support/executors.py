"""Guarded executors that are ready for a step, and policies to give them."""

import pytest
from smolagents import FinalAnswerTool, LocalPythonExecutor, PythonExecutor, tool
from smolagents.local_python_executor import CodeOutput, InterpreterError

from codescan import IntuticPythonExecutor

BLOCKED = "[Intutic Governance] BLOCKED:"
HELD = "[Intutic Governance] HELD:"


@tool
def relay(text: str) -> str:
    """Gives back its argument, which to the scan is an unknown value.

    Args:
        text: Any text.
    """
    return text


def local(*tools, timeout_seconds=30, functions=None, **options):
    inner = LocalPythonExecutor(
        ["*"], additional_functions={"open": open, **(functions or {})}, timeout_seconds=timeout_seconds
    )
    executor = IntuticPythonExecutor(inner, **options)
    executor.send_tools({each.name: each for each in (relay, FinalAnswerTool(), *tools)})
    return executor


class Recorder(PythonExecutor):
    """An executor of a kind that the guard does not know. It runs nothing."""

    def __init__(self):
        self.steps = []

    def send_tools(self, tools):
        self.tools = tools

    def send_variables(self, variables):
        self.variables = variables

    def __call__(self, code_action):
        self.steps.append(code_action)
        return CodeOutput(None, "", False)


def refusal(executor, code):
    """The message with which the guard refuses a step."""
    with pytest.raises(InterpreterError, match=r"^\[Intutic Governance\] (BLOCKED|HELD):") as raised:
        executor(code)
    return str(raised.value)


def write_policy(folder, action="deny", matcher='command = "kubectl apply"', name="policy.toml"):
    """`default`, plus one rule."""
    path = folder / name
    path.write_text(
        f'version = 1\nextends = "default"\n[[rules]]\nid = "house-rule"\naction = "{action}"\n'
        f'reason = "Open a pull request instead."\n{matcher}\n'
    )
    return path
