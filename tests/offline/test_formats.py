import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest
from smolagents import ChatMessage, MessageRole

from codescan.analysis.context import Dialect, Outcome
from tests.offline.samples import FIXTURES, MESSAGE, SHARED, STEPS, SUB_AGENT_STEPS, code_of, read, write

RAN, FAILED, REFUSED = Outcome.RAN, Outcome.FAILED, Outcome.REFUSED
BLOCKED = "[Intutic Governance] BLOCKED: no"
FIRST, SECOND = STEPS[:2]

SMOLAGENTS = [*sorted(path.name for path in FIXTURES.glob("code*")), "smoltrace-traces.json"]
CPYTHON = ["adk-session.json", "adk-evalset.json", "agent-framework-session.json", "agent-framework-history.jsonl"]


def agent_runs(path):
    runs, problems = read(path)
    assert problems == []
    return [run for run in runs if not run.is_driver]


def outcomes(run):
    return [step.outcome for step in run.steps]


def fixture(name):
    return json.loads((FIXTURES / name).read_text())


def openai(*results):
    messages = [
        {"role": "system", "content": "Like <code>os.system('example')</code>"},
        {"role": "user", "content": "Go"},
    ]
    for index, (code, result) in enumerate(zip(STEPS, results or ("", ""), strict=False)):
        function = {"name": "run_python", "arguments": json.dumps({"code": code})}
        messages.append(
            {"role": "assistant", "content": None, "tool_calls": [{"id": f"c{index}", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": f"c{index}", "content": result})
    return [*messages, {"role": "assistant", "content": "You could also run\n```python\nprint('never run')\n```"}]


def anthropic():
    for index, code in enumerate(STEPS[:2]):
        call = {"type": "tool_use", "id": f"c{index}", "name": "code_execution", "input": {"code": code}}
        yield {"role": "assistant", "content": [{"type": "text", "text": "Next."}, call]}
        yield {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"c{index}", "is_error": index == 1}]}


def request_log():
    messages = openai()
    for end in (2, 4, 6):
        yield {"request": {"messages": messages[:end]}, "response": {"choices": [{"message": messages[end]}]}}


def phoenix_rows():
    """Phoenix makes a column of each attribute, and a list of the messages, whose keys keep their dots."""
    for span in reversed(fixture("smoltrace-traces.json")[0]["spans"]):
        text = span["attributes"].get("llm.output_messages.0.message.contents.0.message_content.text")
        yield {
            "name": span["name"],
            "span_kind": span["attributes"].get("openinference.span.kind"),
            "parent_id": span["parent_span_id"],
            "start_time": span["start_time"],
            "status_code": span["status"]["code"],
            "context.span_id": span["span_id"],
            "context.trace_id": span["trace_id"],
            "attributes.llm.output_messages": text and [{"message.contents": [{"message_content.text": text}]}],
        }


def old_memory():
    for step in fixture("code-memory.json")[1:3]:
        del step["code_action"]
        yield {"step": step.pop("step_number"), **step, "action_output": float("nan")}


def replies(template):
    return [{"role": "assistant", "content": template % code} for code in STEPS[:2]]


BUILT = {
    "openai": openai(),
    "openai, wrapped": ({"id": 1, "data": {"messages": openai()}},),
    "openai, a message a line": tuple(openai()),
    "openai responses": [
        {"type": "function_call", "name": "python", "call_id": "c", "arguments": json.dumps({"code": code})}
        for code in STEPS[:2]
    ],
    "request log": tuple(request_log()),
    "anthropic": {"system": "<code>example()</code>", "messages": list(anthropic())},
    "anthropic, in envelopes": tuple({"type": each["role"], "sessionId": "s", "message": each} for each in anthropic()),
    "fenced replies": replies("Thought.\n```py\n%s\n```<end_code>"),
    "unclosed replies": replies("Thought.\n<code>\n%s\n"),
    "structured replies": [{"role": "assistant", "content": json.dumps({"thought": "", "code": c})} for c in STEPS[:2]],
    "old memory": list(old_memory()),
    "old memory, a step a line": tuple(old_memory()),
    "openhands": ({"history": [{"action": "run_ipython", "code": code} for code in STEPS[:2]]},),
    "newer openhands": [{"id": 1, "action": "run_ipython", "args": {"code": code}} for code in STEPS[:2]],
    "steps on a message": [{"role": "assistant", "content": "Done.", "steps": list(old_memory())}],
    "repr of messages": str([ChatMessage(MessageRole.ASSISTANT, f"<code>{code}</code>") for code in STEPS[:2]]),
    "plain": ({"steps": STEPS[:2]},),
}


@pytest.mark.parametrize("name", SMOLAGENTS)
def test_smolagents_steps_and_outcomes(name):
    (run,) = agent_runs(FIXTURES / name)
    assert [(step.number, step.code) for step in run.steps] == list(enumerate(STEPS, 1))
    assert outcomes(run) == [RAN, RAN, FAILED, RAN]
    assert run.dialect is None


@pytest.mark.parametrize("name", CPYTHON)
def test_other_frameworks(name):
    (run,) = agent_runs(FIXTURES / name)
    assert code_of([run]) == [STEPS]
    assert outcomes(run) == ([None] * 4 if "evalset" in name else [RAN, FAILED, FAILED, FAILED])
    assert run.dialect is Dialect.CPYTHON


@pytest.mark.parametrize("name", BUILT)
def test_each_step_is_read_once(name, tmp_path):
    assert code_of(agent_runs(write(tmp_path / "run", BUILT[name]))) == [STEPS[:2]]


@pytest.mark.parametrize("name", [*SMOLAGENTS, *CPYTHON, "cells.ipynb", "team.log", "team-otlp.json", *BUILT])
def test_a_command_split_over_two_steps_is_found(name, scratch, scan_json):
    path = write(scratch / "run", BUILT[name] if name in BUILT else (FIXTURES / name).read_bytes())
    report = scan_json(path)
    assert [(finding["message"], finding["step"]) for finding in report.findings] == [(MESSAGE, 2)]
    assert report.status == 1
    line = path.read_text().split("\n")[report.findings[0]["line"] - 1]
    assert "delete namespace prod" in line or name == "code-in-output.ipynb"


@pytest.mark.parametrize("form", ["jsonl", "parquet", "parquet.gz"])
def test_phoenix(form, scratch, scan_json):
    path = write(scratch / "spans", tuple(phoenix_rows()))
    if form != "jsonl":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(phoenix_rows())), path)
    if form.endswith("gz"):
        write(path, gzip.compress(path.read_bytes()))
    assert code_of(agent_runs(path)) == [STEPS]
    assert [finding["message"] for finding in scan_json(path).findings] == [MESSAGE]


@pytest.mark.parametrize("name", ["team.log", "team-otlp.json"])
def test_a_sub_agent_is_its_own_run_and_a_plan_is_no_step(name):
    runs = sorted(agent_runs(FIXTURES / name), key=lambda run: run.name.startswith("helper"))
    assert code_of(runs) == [[f"{FIRST}\nhelper(task='Help.')", *STEPS[1:]], SUB_AGENT_STEPS]
    assert list(map(outcomes, runs)) == [[RAN, RAN, FAILED, RAN], [RAN, RAN]]


@pytest.mark.parametrize("name", ["tools.log", "tools-otlp.json", "tools-memory.json"])
def test_a_tool_calling_agent_meets_the_policy(name, scan_json):
    report = scan_json(FIXTURES / name)
    assert [(each["message"], each["effect"]["via"], each["outcome"]) for each in report.findings] == [
        (MESSAGE, "execute_command", "ran")
    ]
    assert (report.summary["steps"], report.summary["tool_calls"], report.summary["denied"]) == (0, 1, 1)


def test_a_tool_rule_meets_a_tool_that_runs_code(scratch, scan_json):
    rule = 'id = "no-python"\naction = "deny"\nreason = "No."\ntool = "run_python"'
    policy = write(scratch / "policy.toml", f"version = 1\n[[rules]]\n{rule}\n")
    report = scan_json(write(scratch / "run.json", openai()), "--policy", policy)
    assert [finding["rule"] for finding in report.findings] == ["no-python"] * 2


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ("6", RAN),
        ("Traceback (most recent call last):", FAILED),
        (BLOCKED, REFUSED),
        (f"{BLOCKED}\nEarlier lines of this step did run.", FAILED),
        (f"Execution logs:\n{BLOCKED}", RAN),
    ],
)
def test_outcome_of_a_result(result, outcome, tmp_path):
    assert outcomes(*agent_runs(write(tmp_path / "run", openai(result)))) == [outcome]


def test_anthropic_errors(tmp_path):
    assert outcomes(*agent_runs(write(tmp_path / "run", list(anthropic())))) == [RAN, FAILED]


def test_what_ran_is_preferred_to_the_reply(tmp_path):
    call = {"id": "c", "function": {"name": "python_interpreter", "arguments": "final_answer_variable = 1"}}
    reply, listed = "<code>final_answer = 1</code>", f"Calling tools:\n{[call]}"
    apart = [{"role": "assistant", "content": reply}, {"role": "tool-call", "content": listed}]
    joined = [{"role": "assistant", "content": reply + listed}]
    assert code_of(agent_runs(write(tmp_path / "run", (apart, joined)))) == [["final_answer_variable = 1"]] * 2


def test_a_file_of_messages_has_a_run_for_each_task(tmp_path):
    assert code_of(agent_runs(write(tmp_path / "run", (*openai(), *openai())))) == [STEPS[:2]] * 2


def test_a_task_that_is_logged_twice_ran_twice(tmp_path):
    assert code_of(agent_runs(write(tmp_path / "run", (*request_log(), *request_log())))) == [STEPS[:2]] * 2


def test_a_run_kept_in_two_fields_counts_once(tmp_path):
    messages = json.loads((FIXTURES / "code-messages.jsonl").read_text())["intermediate_steps"]
    both = {"steps": fixture("code-memory.json"), "messages": messages}
    assert code_of(agent_runs(write(tmp_path / "run", both))) == [STEPS]


def test_agents_in_one_session_are_apart(tmp_path):
    events = [
        {"author": author, "content": {"parts": [{"executable_code": {"code": code}}]}}
        for author, code in [("a", FIRST), ("b", "tool = 'echo'"), ("a", SECOND)]
    ]
    assert code_of(agent_runs(write(tmp_path / "run", {"events": events}))) == [STEPS[:2], ["tool = 'echo'"]]


def test_a_trace_goes_on_across_batches_and_a_repeated_span_counts_once(tmp_path):
    spans = fixture("code-otlp.json")["resourceSpans"][0]["scopeSpans"][0]["spans"]
    batches = tuple({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]} for span in [*spans, spans[0]])
    assert code_of(agent_runs(write(tmp_path / "run", batches))) == [STEPS]


def test_a_client_span_under_the_model_span_counts_once(tmp_path):
    spans = fixture("smoltrace-traces.json")[0]["spans"]
    spans += [
        {**span, "name": "completion", "span_id": f"{span['span_id']}0", "parent_span_id": span["span_id"]}
        for span in spans
        if span["name"].endswith(".generate")
    ]
    assert code_of(agent_runs(write(tmp_path / "run", spans))) == [STEPS]


def test_steps_with_no_model_span_are_not_analysed(scratch, scan_json):
    spans = [span for span in fixture("smoltrace-traces.json")[0]["spans"] if "generate" not in span["name"]]
    summary = scan_json(write(scratch / "run", spans)).summary
    assert (summary["steps"], summary["not_analysed"]) == (4, 4)


@pytest.mark.parametrize(("tail", "phrase"), [("# ...[TRUNCATED]", "cut short"), ("f(token=[REDACTED])", "redacted")])
def test_code_that_the_tracer_changed_is_not_analysed(tail, phrase, scratch, scan_json):
    text = (FIXTURES / "smoltrace-traces.json").read_text().replace('print(1 / 0)\\n"', f'print(1)\\n{tail}"')
    report = scan_json(write(scratch / "run", text))
    assert report.summary["not_analysed"] == 1
    assert phrase in report.findings[1]["message"]


def test_a_notebook_counts_its_own_cells_apart_from_its_agent(scan_json):
    summary = scan_json(FIXTURES / "code-in-output.ipynb").summary
    assert (summary["runs"], summary["steps"], summary["driver_cells"]) == (1, 4, 1)


def test_an_openhands_retry_is_scanned_with_the_values_of_its_time(scratch, scan_json):
    steps = ["import os\ntool = 'echo'", SECOND, FIRST, SECOND]
    history = [{"action": "run_ipython", "code": code} for code in steps] + [{"action": "run", "command": "rm -rf /"}]
    report = scan_json(write(scratch / "run", history))
    assert [finding["step"] for finding in report.findings if finding["message"] == MESSAGE] == [4]
    assert [report.summary[count] for count in ("steps", "retries", "tool_calls", "denied")] == [3, 1, 1, 2]


@pytest.mark.parametrize(("error", "seen"), [(None, MESSAGE), (BLOCKED, "runs `echo delete namespace prod`")])
def test_a_denied_step_changes_the_run_only_if_it_ran(error, seen, scratch, scan_json):
    steps = ["import os\ntool = 'echo'", f"{FIRST}\nos.system('rm -rf /')", SECOND]
    memory = [{"code_action": code, "observations": "", "error": None} for code in steps]
    memory[1]["error"] = error and {"message": error}
    rule = 'id = "any"\naction = "deny"\nreason = "No."\ncommand = ["echo", "kubectl", "rm"]'
    policy = write(scratch / "policy.toml", f"version = 1\n[[rules]]\n{rule}\n")
    findings = scan_json(write(scratch / "run", memory), "--policy", policy).findings
    assert [finding["message"] for finding in findings if finding["step"] == 3] == [seen]


def test_the_decision_log_is_judged_again(scratch, stand_ins, scan_json):
    from codescan import protect
    from tests.support.model import code_agent

    for policy in ("observe", "default"):
        agent = code_agent(*STEPS, additional_authorized_imports=["os"])
        protect(agent, policy=policy, log="decisions.jsonl").run("Go.")
    assert stand_ins.calls == ["kubectl delete namespace prod"]
    report = scan_json("decisions.jsonl")
    assert [(each["message"], each["outcome"]) for each in report.findings] == [
        (MESSAGE, "started"),
        (MESSAGE, "refused"),
    ]
    assert (report.summary["runs"], report.summary["steps"]) == (2, 8)


def test_the_decision_log_has_what_was_seen_at_run_time(scratch, stand_ins, scan_json):
    from tests.support.executors import local

    executor = local(policy="observe", runtime_check=True, log="decisions.jsonl")
    executor("import os\nos.system(relay('kubectl delete namespace prod'))")
    report = scan_json("decisions.jsonl")
    assert MESSAGE in [finding["message"] for finding in report.findings]
    assert report.summary["steps"] == 1


def test_a_newer_decision_log_is_refused(tmp_path):
    _, problems = read(write(tmp_path / "log", ({"format": "codescan-decisions", "version": 2},)))
    assert problems == [(1, "malformed decision: decision log version 2 is not supported, only version 1")]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared transcripts")
def test_public_transcripts():
    for name, expected in json.loads((SHARED / "transcripts/public-expected.json").read_text()).items():
        steps = (step for run in agent_runs(SHARED / "transcripts/public" / name) for step in run.steps)
        assert [step.code for step in steps if step.code is not None and not step.is_retry] == expected["steps"], name


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared transcripts")
def test_scripted_transcripts():
    last_steps = {
        "smolagents": "import math\nfinal_answer(total + math.sqrt(16))",
        "a": "import math\nprint(math.sqrt(16))",
    }
    for path in (SHARED / "transcripts/scripted").iterdir():
        runs = code_of(agent_runs(path))
        if path.name.startswith("smoltrace"):
            assert list(map(len, runs)) == ([2, 3] if "traces" in path.name else [])
        else:
            ((first, last),) = runs
            assert "sum([1, 2, 3])" in first
            assert last == next(code for start, code in last_steps.items() if path.name.startswith(start))
