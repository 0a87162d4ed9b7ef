"""Calls from agent code to tools."""

import subprocess

import pytest
from smolagents import LocalPythonExecutor, PythonInterpreterTool, tool

from codescan import IntuticPythonExecutor
from tests.support.executors import HELD, local, refusal, relay, write_policy
from tests.support.snapshot import rule

NO_BOSS = 'tool = "send"\narguments = { to = "boss*" }'


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent, scratch):
    @tool
    def send(to: str, body: str = "") -> str:
        """Sends a message.

        Args:
            to: The address.
            body: The text.
        """
        sent.append(to)
        return "sent"

    return send


@tool
def execute_command(command: str) -> int:
    """Runs a shell command.

    Args:
        command: The command.
    """
    return subprocess.call(command, shell=True)


@pytest.mark.parametrize(
    "call",
    [
        "send(TO)",
        "send(body='', to=TO)",
        "send({'to': TO})",
        "send.forward(TO)",
        "f = send\nf(TO)",
        "list(map(send, [TO]))",
    ],
)
@pytest.mark.parametrize("address", ["'{}' + '@x'", "relay('{}@x')"])
@pytest.mark.parametrize("judge", ["policy", "gate", "unhooked"])
def test_a_call_is_judged_by_its_named_arguments(call, address, judge, send, sent, scratch, make_gate):
    if judge == "gate":
        executor = local(send, gate=make_gate(rule(" send ", subject="tool", where='"to":"boss')))
    else:
        executor = local(send, policy=write_policy(scratch, matcher=NO_BOSS), runtime_check=judge == "policy")
    refusal(executor, call.replace("TO", address.format("boss")))
    executor(call.replace("TO", address.format("team")))
    assert sent == ["team@x"]


def test_a_known_call_refuses_the_whole_step(send, sent, scratch):
    refusal(local(send, policy=write_policy(scratch, matcher=NO_BOSS)), "send('team')\nsend('boss')")
    assert sent == []


def test_the_gate_is_asked_once_under_the_tools_name(send, make_gate, control_plane):
    step = "send('a', body='b')\nfinal_answer('done')"
    assert local(send, gate=make_gate(client=control_plane.client()))(step).is_final_answer
    assert control_plane.asked() == [("send", {"to": "a", "body": "b"}), ("python_exec", {"command": step})]


@pytest.mark.parametrize("hooked", [True, False])
def test_a_shell_tool_meets_command_rules(hooked, scratch, stand_ins):
    executor = local(execute_command, policy=write_policy(scratch), runtime_check=hooked)
    assert "house-rule" in refusal(executor, "execute_command(relay('kubectl -n a apply'))")
    executor("execute_command(relay('kubectl get'))")
    assert stand_ins.calls == ["kubectl get"]


def test_a_held_shell_tool_needs_one_approval(make_gate, control_plane, stand_ins):
    gate = make_gate(rule("kubectl drain", severity="hold"), client=control_plane.client())
    executor = local(execute_command, gate=gate)
    assert refusal(executor, "execute_command('kubectl drain a')").startswith(HELD)
    control_plane.approve(*control_plane.holds)
    executor("print('again')\nexecute_command(command='kubectl drain a')")
    assert stand_ins.calls == ["kubectl drain a"]


def test_code_that_is_given_to_a_tool_is_scanned(scratch, stand_ins):
    executor = local(PythonInterpreterTool(authorized_imports=["os"]), policy=write_policy(scratch))
    step = """python_interpreter(relay("import os; os.system('kubectl ' + '{}')"))"""
    refusal(executor, step.format("apply"))
    executor(step.format("get"))
    assert stand_ins.calls == ["kubectl get"]


def test_tools_keep_their_schema(send):
    guarded = local(send, policy="default").static_tools["send"]
    assert (guarded.name, guarded.inputs, guarded.to_code_prompt()) == ("send", send.inputs, send.to_code_prompt())


@pytest.mark.parametrize("step", ["send(relay('boss'))", "old(relay('boss'))"])
def test_tools_from_before_the_wrapping_are_guarded(step, send, sent, scratch):
    inner = LocalPythonExecutor([])
    inner.send_tools({"send": send, "relay": relay})
    if "old" in step:
        inner("def old(to):\n    return send(to)")
    refusal(IntuticPythonExecutor(inner, policy=write_policy(scratch, matcher=NO_BOSS)), step)
    assert sent == []


def test_a_command_argument_that_is_only_data_is_not_read_as_shell(make_gate, scratch):
    @tool
    def which(command: str) -> str:
        """Finds a program.

        Args:
            command: Its name.
        """
        return command

    gate, step = make_gate(rule(" kubectl ")), "which('kube' + 'ctl')"
    refusal(local(which, gate=gate), step)
    (scratch / "policy.toml").write_text(
        'version = 1\nextends = "default"\n[tools.which]\nroles = {}\ninputs = ["command"]\n'
    )
    assert local(which, gate=gate, policy="policy.toml")(step).output == "kubectl"
