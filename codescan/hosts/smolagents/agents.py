"""Guarding an agent that is already built."""

import os
from collections.abc import Sequence
from typing import Any, TypeVar

from intutic_clawde.gate import Gate
from intutic_clawde.gate.adapters import smolagents as upstream
from msgspec import Struct
from smolagents import MultiStepAgent, PythonInterpreterTool
from smolagents.utils import AgentToolExecutionError

from codescan.analysis import Dialect, LiveState, Outcome
from codescan.guard.approval import Approver
from codescan.guard.decision import Guard, PolicySource, Run
from codescan.guard.refusal import Refusal
from codescan.hosts.smolagents.executor import IntuticPythonExecutor
from codescan.hosts.smolagents.tools import FINAL_ANSWER, bind, input_names
from codescan.policy import Policy

_Agent = TypeVar("_Agent")


class _Unset(str):
    """A default that can be told from the same value given on purpose."""


_DEFAULT = _Unset("default")
_GUARD_SETTINGS = ("policy", "gate", "tool_name", "shell_tools", "approve", "ignore_prose", "workdir")


def protect(
    agent: _Agent,
    *,
    policy: PolicySource | None = _DEFAULT,
    gate: Gate | None = None,
    approve: Approver | None = None,
    log: str | os.PathLike[str] | None = None,
    instruct: bool = False,
    runtime_check: bool | None = None,
    ignore_prose: bool | None = None,
    shell_tools: Sequence[str] | None = None,
    workdir: str | os.PathLike[str] | None = None,
) -> _Agent:
    """Guard a CodeAgent or a ToolCallingAgent, and its managed agents at any depth. Returns the same agent.

    The arguments are those of `IntuticPythonExecutor`. `instruct` adds a summary of the policy to the instructions.
    On an agent that is guarded already, only what is given changes. A managed agent keeps the settings that it was
    given on its own.
    """
    if not isinstance(agent, MultiStepAgent):
        raise TypeError(f"protect takes a CodeAgent or a ToolCallingAgent, not {type(agent).__name__}")
    options = {
        "gate": gate,
        "approve": approve,
        "log": log,
        "runtime_check": runtime_check,
        "ignore_prose": ignore_prose,
        "shell_tools": shell_tools,
        "workdir": workdir,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if policy is not _DEFAULT:
        given["policy"] = policy if policy is None else Policy.load(policy)
    for member in _team(agent):
        _protect(member, given, instruct=instruct, directly=member is agent)
    return agent


def _team(agent: Any) -> list[Any]:
    team = [agent]
    for member in team:
        managed = member.managed_agents.values()
        team += [each for each in managed if isinstance(each, MultiStepAgent) and each not in team]
    return team


class _Protection(Struct):
    """What `protect` leaves on an agent."""

    own: dict[str, Any]
    """Settings that were meant for this very agent, which a manager's do not override."""
    inherited: dict[str, Any] = {}
    summary: str = ""
    executor: object = None


def _protect(agent: Any, given: dict[str, Any], *, instruct: bool, directly: bool) -> None:
    executor = getattr(agent, "python_executor", None)
    protection = vars(agent).setdefault("_codescan", _Protection({}))
    if executor is not protection.executor:
        protection.own |= _settings_of(executor)
    (protection.own if directly else protection.inherited).update(given)
    settings = {"policy": str(_DEFAULT), **protection.inherited, **protection.own}
    runtime_check = settings.pop("runtime_check", True)
    guard = Guard(**settings)

    if executor is None:
        if isinstance(agent.execute_tool_call, _GuardedCalls):
            agent.execute_tool_call.answer_to(guard)
        else:
            agent.execute_tool_call = _GuardedCalls(agent, guard)
    else:
        while isinstance(executor, upstream.IntuticPythonExecutor):
            executor = executor.wrapped
        if not isinstance(executor, IntuticPythonExecutor):
            executor = IntuticPythonExecutor(executor)
        executor._answer_to(guard, runtime_check=runtime_check)
        agent.python_executor = protection.executor = executor

    if instruct or protection.summary:
        instructions = (agent.instructions or "").replace(protection.summary, "").rstrip()
        protection.summary = guard.policy.summary() if guard.policy else ""
        agent.instructions = f"{instructions}\n\n{protection.summary}".strip()


def _settings_of(executor: object) -> dict[str, Any]:
    """What the user set on an executor of either make."""
    if isinstance(executor, IntuticPythonExecutor):
        guard = executor._guard
        settings = {name: getattr(guard, name) for name in _GUARD_SETTINGS}
        settings |= {"log": guard.log and guard.log.path, "runtime_check": executor._runtime_check}
        return {name: value for name, value in settings.items() if value is not None}
    if isinstance(executor, upstream.IntuticPythonExecutor):
        return {"tool_name": executor._tool_name} | ({"gate": executor._gate} if executor._gate else {})
    return {}


class _GuardedCalls:
    """Takes the place of one ToolCallingAgent's `execute_tool_call`. Its tools, which others may share, stay as is."""

    def __init__(self, agent: Any, guard: Guard) -> None:
        self._agent = agent
        self._execute = agent.execute_tool_call
        self._guard = guard
        self._run: Run | None = None

    def answer_to(self, guard: Guard) -> None:
        self._guard = guard
        if self._run:
            self._run.answer_to(guard)

    def __call__(self, tool_name: str, arguments: Any) -> Any:
        agent = self._agent
        tool = agent.tools.get(tool_name) or agent.managed_agents.get(tool_name)
        if tool is not None and tool_name != FINAL_ANSWER:
            real = agent._substitute_state_variables(arguments)
            named = real if isinstance(real, dict) else bind(input_names(tool), [real], {})
            try:
                self._check(tool_name, tool, named)
            except Refusal as refusal:
                raise AgentToolExecutionError(str(refusal), agent.logger) from refusal.origin
        return self._execute(tool_name, arguments)

    def _check(self, name: str, tool: object, arguments: dict[str, Any]) -> None:
        run = self._run = self._run or self._guard.start(Dialect.LOCAL)
        if isinstance(tool, PythonInterpreterTool) and isinstance(code := arguments.get("code"), str):
            run.check_tool_call(name, arguments, code=code, live=LiveState({}, tool.base_python_tools, {}))
        else:
            run.check_tool_call(name, arguments)
        run.settle(Outcome.UNKNOWN)
