"""The smolagents executor around a real Jupyter kernel on loopback, by the code that its remote executors share."""

# ruff: noqa: E402

import json

import pytest
from smolagents import AgentLogger, CodeAgent, tool
from smolagents.monitoring import LogLevel
from smolagents.remote_executors import RemotePythonExecutor, _websocket_run_code_raise_errors
from smolagents.utils import AgentError

from codescan import IntuticPythonExecutor
from tests.support.executors import refusal
from tests.support.frameworks import require, scanned, told
from tests.support.model import ScriptedModel, errors

require("ipykernel")

from jupyter_client.manager import start_new_kernel


class KernelExecutor(RemotePythonExecutor):
    """It is its own websocket: what a kernel gateway would relay goes straight to the kernel's sockets."""

    def __init__(self, client):
        super().__init__([], AgentLogger(LogLevel.OFF))
        self.client = client

    def run_code_raise_errors(self, code):
        return _websocket_run_code_raise_errors(code, self, self.logger)

    def install_packages(self, additional_imports):
        return additional_imports  # The kernel runs in this environment.

    def send(self, text):
        request = json.loads(text)
        request["content"]["stop_on_error"] = False  # Or a request that closely follows an error is dropped.
        self.client.shell_channel.send(request)

    def recv(self):
        return json.dumps(self.client.get_iopub_msg(timeout=60), default=str)


@pytest.fixture
def executor(stand_ins):
    stand_ins.add("git")
    manager, client = start_new_kernel()
    assert manager.ip == "127.0.0.1"
    yield IntuticPythonExecutor(KernelExecutor(client), policy="default")
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_state_lasts_across_steps(executor, stand_ins):
    executor.send_variables({"verb": "push"})
    executor("from subprocess import run\ndef git(*words):\n    return run(['git', verb, *words]).returncode")
    executor("flags = ['--dry-run']")
    assert "runs `git push -f`" in refusal(executor, "flags = ['-f']\ngit(*flags)")
    assert executor("git(*flags)").output == "0"
    with pytest.raises(AgentError, match="FileNotFoundError"):
        executor("flags = ['-f']\nopen('absent')\nflags = []")
    assert "runs `git push -f`" in refusal(executor, "git(*flags)")
    assert stand_ins.calls == ["git push --dry-run"]


def test_shell_escapes_and_magics(executor, stand_ins):
    spellings = ["!git push {flag}", "!git push $flag", "out = !git push {flag}", "%sx git push {flag}"]
    spellings += ["get_ipython().system('git push ' + flag)", "%%bash -s -- {flag}\ngit push $1"]
    executor("flag = '--for' + 'ce'")
    for step in spellings:
        assert "[force-push]" in refusal(executor, step), step
    assert not stand_ins.calls
    executor("flag = '--dry' + '-run'")
    for step in spellings:
        executor(step)
    assert stand_ins.calls == ["git push --dry-run"] * len(spellings)


def test_an_unresolved_command_is_refused(executor, stand_ins, scratch):
    (scratch / "next.txt").write_text("git status")
    executor("import os\ncommand = open('next.txt').read()")
    for step in ("os.system(command)", "!{command}", "!$command", "lines = !cat next.txt\nos.system(lines[0])"):
        assert "[unresolved-command]" in refusal(executor, f"open('ran', 'w')\n{step}"), step
    assert not stand_ins.calls
    assert not (scratch / "ran").exists()


@tool
def run_command(command: str) -> int:
    """Runs a shell command.

    Args:
        command: Shell text.
    """
    import os

    return os.system(command)


def test_an_agent_with_its_tools_in_the_kernel(executor, stand_ins, scratch):
    steps = [
        "push = 'git pu' + 'sh'",
        "run_command(push + ' -f')",
        "!{push} -f",
        "run_command(push)",
        "final_answer(7)",
    ]
    agent = CodeAgent([run_command], ScriptedModel(*steps), executor=executor, verbosity_level=LogLevel.OFF)
    assert agent.run("Publish.") == 7
    assert stand_ins.calls == ["git push"]
    assert "A force push discards" in agent.model.prompts[2]
    (scratch / "memory.json").write_text(json.dumps(agent.memory.get_full_steps(), default=str))
    expected = ["allow", "deny force-push", "deny force-push", "allow", "allow"]
    assert list(map(told, errors(agent))) == expected == scanned(scratch / "memory.json")
