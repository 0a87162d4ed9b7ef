import pytest
from intutic_clawde.gate.adapters import smolagents as upstream
from smolagents import LocalPythonExecutor, PythonInterpreterTool, ToolCallingAgent
from smolagents.memory import ActionStep, FinalAnswerStep
from smolagents.monitoring import LogLevel

from codescan import IntuticPythonExecutor, Policy, protect
from tests.hosts.test_smolagents_tools import execute_command
from tests.support.executors import BLOCKED, refusal, write_policy
from tests.support.model import ScriptedModel, code_agent, errors
from tests.support.snapshot import rule

APPLY, GET = (f"import os\nos.system('kubectl ' + {verb!r})" for verb in ("apply", "get"))
DONE = "final_answer('done')"


@pytest.fixture
def policy(scratch, stand_ins):
    return write_policy(scratch.parent)


def worker(*steps, **options):
    return code_agent(*steps, additional_authorized_imports=["os"], **options)


def tool_caller(*replies, tools, **options):
    model = ScriptedModel(*replies, ("final_answer", {"answer": "done"}))
    return ToolCallingAgent(tools, model, verbosity_level=LogLevel.OFF, **options)


def test_the_agents_settings_are_kept(policy, stand_ins):
    agent = worker(APPLY, GET, "import subprocess", DONE, executor_kwargs={"timeout_seconds": 7})
    inner = agent.python_executor
    assert protect(agent, policy=policy) is agent
    assert agent.run("Go.") == "done"
    assert agent.python_executor.wrapped is inner and inner.timeout_seconds == 7
    assert "Import of subprocess is not allowed" in errors(agent)[2]
    assert stand_ins.calls == ["kubectl get"]


def test_the_default_policy_needs_no_gate(stand_ins):
    stand_ins.add("git")
    assert "force-push" in refusal(protect(worker()).python_executor, "import os\nos.system('git push -f')")


def test_streaming_and_step_callbacks(policy, stand_ins):
    seen = []
    agent = worker(APPLY, GET, DONE, stream_outputs=True, step_callbacks=[lambda step: seen.append(bool(step.error))])
    events = list(protect(agent, policy=policy).run("Go.", stream=True))
    assert seen == [bool(event.error) for event in events if isinstance(event, ActionStep)] == [True, False, False]
    assert isinstance(events[-1], FinalAnswerStep)
    assert stand_ins.calls == ["kubectl get"]


def test_managed_agents_at_any_depth(policy, stand_ins):
    bottom = worker(APPLY, GET, DONE, name="bottom", description="Works.")
    middle = tool_caller(
        ("bottom", {"task": "Go."}), tools=[], managed_agents=[bottom], name="middle", description="Asks."
    )
    top = worker("print(middle('Go.'))", DONE, managed_agents=[middle])
    assert protect(top, policy=policy).run("Go.") == "done"
    assert errors(top) == errors(middle) == [None, None]
    assert errors(bottom)[0].startswith(BLOCKED)
    assert stand_ins.calls == ["kubectl get"]


def test_a_call_to_a_managed_agent_is_an_effect(scratch):
    child = worker(DONE, name="child", description="Works.")
    top = worker("child('Fire everyone.')", DONE, managed_agents=[child])
    protect(top, policy=write_policy(scratch, matcher='tool = "child"\narguments = { task = "Fire*" }')).run("Go.")
    assert "house-rule" in errors(top)[0]
    assert child.model.prompts == []


def test_a_managed_agent_keeps_its_own_policy(policy, stand_ins):
    child = protect(worker(GET, DONE, name="child", description="Works."), policy="strict")
    protect(worker("child('Go.')", DONE, managed_agents=[child]), policy=policy).run("Go.")
    assert errors(child)[0].startswith(BLOCKED)


def test_a_tool_calling_agent(policy, stand_ins):
    agent = tool_caller(
        ("execute_command", {"command": "kubectl apply"}),
        ("execute_command", "kubectl apply"),
        ("python_interpreter", {"code": APPLY}),
        ("python_interpreter", {"code": "import os\nverbs = 'apply'\nos.system('kubectl ' + verb)"}),
        ("execute_command", {"command": "stored"}),
        [("python_interpreter", {"code": GET}), ("execute_command", {"command": "kubectl get"})],
        tools=[execute_command, PythonInterpreterTool(authorized_imports=["os"])],
    )
    assert protect(agent, policy=policy).run("Go.", additional_args={"stored": "kubectl apply"}) == "done"
    assert [error and "house-rule" in error for error in errors(agent)] == [True] * 5 + [None] * 2
    assert stand_ins.calls == ["kubectl get"] * 2
    assert execute_command("kubectl apply") == 0, "The tool itself is as it was."


def test_a_gates_command_rules_reach_the_interpreter_tool(make_gate, stand_ins):
    agent = tool_caller(
        ("python_interpreter", {"code": APPLY}), tools=[PythonInterpreterTool(authorized_imports=["os"])]
    )
    protect(agent, gate=make_gate(rule(" kubectl apply "))).run("Go.")
    assert errors(agent)[0].startswith(BLOCKED)
    assert stand_ins.calls == []


@pytest.mark.parametrize(
    "make",
    [lambda: worker(GET, DONE), lambda: tool_caller(("execute_command", "kubectl get"), tools=[execute_command])],
)
def test_twice_does_no_harm(make, policy, make_gate, control_plane):
    agent = protect(make(), policy=policy, gate=make_gate(client=control_plane.client()), instruct=True)
    protect(protect(agent), instruct=True).run("Go.")
    assert [each for _, each in control_plane.asked()].count({"command": "kubectl get"}) == 1
    assert agent.model.prompts[0].count(Policy.load(policy).summary().strip()) == 1


def test_a_later_call_changes_only_what_it_names(policy):
    agent = worker(executor=IntuticPythonExecutor(LocalPythonExecutor(["os"]), policy=policy))
    assert "house-rule" in refusal(protect(agent).python_executor, APPLY)
    assert "unlisted-process" in refusal(protect(agent, policy="strict").python_executor, GET)


def test_intutics_own_executor_is_replaced_and_its_gate_kept(make_gate, stand_ins):
    inner = LocalPythonExecutor(["os"])
    agent = protect(worker(executor=upstream.IntuticPythonExecutor(inner, gate=make_gate(rule(" kubectl apply ")))))
    assert agent.python_executor.wrapped is inner
    assert "test.rule" in refusal(agent.python_executor, APPLY)


def test_instructions_change_only_on_request(policy):
    agent = protect(worker(instructions="Be brief."), policy=policy)
    assert agent.instructions == "Be brief."
    assert protect(agent, instruct=True).instructions.startswith("Be brief.\n\n")
    assert "kubectl apply" in agent.system_prompt


def test_only_an_agent_can_be_protected():
    with pytest.raises(TypeError, match="not LocalPythonExecutor"):
        protect(LocalPythonExecutor([]))


def test_a_managed_agent_can_share_its_managers_executor(policy, stand_ins):
    shared = IntuticPythonExecutor(LocalPythonExecutor(["os"]), policy=policy)
    child = worker(DONE, name="child", description="Works.", executor=shared)
    step = "import os\nverb = child('Go.')[:0] + 'apply'\ntry:\n    os.system('kubectl ' + verb)\nexcept:\n    pass"
    top = worker(step, DONE, managed_agents=[child], executor=shared)
    top.run("Go.")
    assert "Earlier lines of this step did run" in errors(top)[0]
    assert stand_ins.calls == []


def test_the_working_folder_can_be_named(scratch):
    elsewhere = scratch.parent / "elsewhere"
    elsewhere.mkdir()
    executor = protect(worker(), policy="strict", workdir=elsewhere).python_executor
    executor(f"import os\nos.mkdir('{elsewhere}/a')")
    refusal(executor, "os.mkdir('b')")
    assert [*scratch.iterdir(), *elsewhere.iterdir()] == [elsewhere / "a"]
