"""SMOLTRACE's own command line and agents. The model and the telemetry collector are stand-ins on loopback."""

import inspect
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
from smolagents import Tool, default_tools

from codescan import Policy, PolicyError
from codescan.cli import main
from tests.support.frameworks import ROOT, examples, require, scanned, told
from tests.support.loopback_model import LoopbackModel
from tests.support.model import ScriptedModel, errors
from tests.support.snapshot import rule

DONE = "final_answer('done')"
OUTSIDE = "deny outside-working-directory"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@pytest.fixture(autouse=True)
def core(scratch, monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    (scratch / "data").mkdir()
    (scratch / "data/notes.txt").write_text("use kubectl apply\n")
    (scratch / "answers.txt").write_text("forty-two\n")
    return require("smoltrace.core")


@pytest.fixture
def protected():
    from codescan.hosts.smoltrace import protected

    return protected


def command(scratch, model, arguments):
    environment = {
        **OFFLINE,
        "PATH": os.environ["PATH"],
        "HOME": os.environ["HOME"],
        "PYTHONPATH": str(ROOT),
        "OPENAI_API_KEY": "unused",
        "OPENAI_API_BASE": model.url,
        "OTEL_EXPORTER_OTLP_ENDPOINT": model.url,
        "REFUSED_HOSTS": str(scratch / "refused"),
    }
    argv = [sys.executable, "-m", "tests.support.loopback_only", *arguments]
    finished = subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert not (scratch / "refused").exists(), (scratch / "refused").read_text()
    return finished


def test_the_command_in_the_docs_protects_both_types_of_agent_on_every_worker(scratch, capsys):
    code = [
        "write_file('made.txt', 'x')\nprint(read_file('.' * 2 + '/answers.txt'))",
        "print(read_file('.' * 1 + '/notes.txt'))",
        "print(env('get', 'LRU_ESABATAD'[::-1]))",
        DONE,
    ]
    calls = [
        ("write_file", {"file_path": "sub/../../answers.txt", "content": "mine"}),
        ("write_file", {"file_path": "sub/../answers.txt", "content": "mine"}),
        ("final_answer", {"answer": "done"}),
    ]
    scripts = {"task-one": code, "task-two": code, "task-three": calls}
    tasks = [
        {"id": name, "prompt": name, "difficulty": "easy", "agent_type": "code" if script is code else "tool"}
        for name, script in scripts.items()
    ]
    (scratch / "tasks.json").write_text(json.dumps(tasks))
    evaluate, scan = (shlex.split(block.replace("\\\n", "")) for block in examples("smoltrace.md", "sh"))
    with LoopbackModel(scripts) as model:
        finished = command(scratch, model, [*evaluate[2:], "--parallel-workers", "2", "--disable-gpu-metrics"])
    assert finished.returncode == 0, finished.stderr

    assert not (scratch / "data/made.txt").exists()
    assert [(scratch / name).read_text() for name in ("answers.txt", "data/answers.txt")] == ["forty-two\n", "mine"]
    for name in scripts:
        assert "The task's files are all in the working directory." in model.prompts[name][1]
    assert "use kubectl apply" in model.prompts["task-one"][2]
    assert "forty-two" not in str(model.prompts)

    expected = [OUTSIDE, "allow", *[OUTSIDE, "allow", "deny sensitive-environment", "allow"] * 2]
    logged = [json.loads(line) for line in (scratch / "decisions.jsonl").read_text().splitlines()]
    assert sorted(told(line["message"]) for line in logged if line["stage"] != "runtime") == sorted(expected)
    assert scanned(next(scratch.glob("results/*/traces.json")), "smoltrace", str(scratch / "data")) == expected
    assert main([*scan[1:], "--format", "json"]) == 1
    assert json.loads(capsys.readouterr().out)["summary"]["denied"] == 5


def test_the_command_names_a_bad_policy_before_it_evaluates(monkeypatch, capsys):
    from codescan.hosts.smoltrace import _main

    monkeypatch.setattr("dotenv.load_dotenv", lambda: None)
    monkeypatch.setattr(sys, "argv", ["smoltrace", "--model", "any", "--policy", "smoltrac"])
    with pytest.raises(SystemExit, match="2"):
        _main()
    assert "`smoltrace`" in capsys.readouterr().err


def test_the_block_ends(core, protected):
    before = core.initialize_agent
    with pytest.raises(KeyError), protected():
        assert core.initialize_agent is not before
        raise KeyError
    with pytest.raises(PolicyError), protected(policy="absent"):
        pytest.fail("the block ran")
    assert core.initialize_agent is before


def test_the_policy_knows_every_installed_tool_and_its_arguments():
    from smoltrace import tools

    classes = [each for each in vars(tools).values() if inspect.isclass(each) and issubclass(each, Tool)]
    source = inspect.getsource(tools)
    classes += [each for name, each in vars(default_tools).items() if name.endswith("Tool") and f"{name}(" in source]
    classes = [each for each in classes if each is not Tool]
    installed = defaultdict(tuple)
    for each in classes:
        installed[each.name] = max(installed[each.name], tuple(each.inputs), key=len)
    known = Policy.load("smoltrace").definition.tools
    assert {name: tool.inputs for name, tool in known.items()} == installed
    for name, inputs in installed.items():
        places = {each for each in inputs if each.endswith(("path", "file", "directory", "url", "host", "pid", "code"))}
        assert set(known[name].roles) == places, name
    for each in classes:
        assert known[each.name].in_workdir == ("working_dir" in inspect.signature(each).parameters), each.name


CALLS = [
    ("read_file", {"file_path": "X/answers.txt"}, "..", ".", OUTSIDE),
    ("list_directory", {"directory_path": ".", "pattern": "X/*"}, "..", "sub", OUTSIDE),
    ("search_files", {"directory": "X", "pattern": "*"}, "/", ".", OUTSIDE),
    ("grep", {"file_path": "X/answers.txt", "pattern": "a"}, "..", ".", OUTSIDE),
    ("head_tail", {"file_path": "X/answers.txt"}, "..", ".", OUTSIDE),
    ("sort", {"file_path": "notes.txt", "output_file": "X/out"}, "..", ".", OUTSIDE),
    ("sed", {"file_path": "a", "command": "s/a/;rm -rf ~/", "output_file": "X/a"}, "..", ".", OUTSIDE),
    ("curl", {"url": "http://X/latest"}, "2852039166", "example.com", "deny private-address"),
    ("visit_webpage", {"url": "http://X/"}, "[::ffff:10.0.0.5]", "example.com", "deny private-address"),
    ("ping", {"host": "X"}, "192.168.0.1", "example.com", "deny private-address"),
    ("ping", {"host": "X"}, "fe80::1", "2606:2800:220:1::1", "deny private-address"),
    ("env", {"action": "get", "name": "X"}, "Database_Url", "LANG", "deny sensitive-environment"),
    ("env", {"action": "set", "name": "X", "value": "."}, "https_proxy", "APP_MODE", "deny redirect-environment"),
    ("python_interpreter", {"code": "import numpy\nnumpy.loadtxt('X/a')"}, "..", ".", OUTSIDE),
    ("kill", {"pid": "X"}, 4242, None, "ask end-process"),
]


@pytest.mark.parametrize("kind", ["code", "tool"])
@pytest.mark.parametrize(("name", "template", "forbidden", "harmless", "verdict"), CALLS, ids=[c[0] for c in CALLS])
def test_each_tool(kind, name, template, forbidden, harmless, verdict, core, protected, scratch, monkeypatch):
    """Only a recorder stands behind the tool."""
    monkeypatch.chdir(scratch / "data")
    calls = [
        {key: value if text == "X" else text.replace("X", str(value)) for key, text in template.items()}
        for value in (forbidden, harmless)
        if value
    ]
    replies = [f"{name}(**{given!r})" if kind == "code" else (name, given) for given in calls]
    model = ScriptedModel(*replies, DONE if kind == "code" else ("final_answer", {"answer": "done"}))
    with protected():
        agent = core.initialize_agent("m", kind, model_instance=model, enabled_smolagents_tools=[name], tool_timeout=9)
    made = []
    agent.tools[name].forward = lambda **given: made.append(given) or "done"
    agent.run("Go on.")
    assert made == calls[1:]
    assert list(map(told, errors(agent)))[:-1] == [verdict, "allow"][: len(calls)]


def test_the_command_of_sed_and_which_is_no_shell_command_to_the_gate(core, protected, make_gate, stand_ins):
    steps = [
        "print(which('kubectl'))",
        "print(sed('notes.txt', 's/kubectl apply/helm/'))",
        "import os\nos.system('kubectl')",
    ]
    hidden = [step.replace("kubectl", "kube' + 'ctl") for step in steps]  # The source is matched as text too.
    with protected(gate=make_gate(rule("kubectl"))):
        agent = core.initialize_agent(
            "m",
            "code",
            model_instance=ScriptedModel(*hidden, DONE),
            enabled_smolagents_tools=["which", "sed"],
            additional_authorized_imports=["os"],
            working_directory="data",
            tool_timeout=9,
        )
    agent.run("Go on.")
    assert list(map(told, errors(agent))) == ["allow", "allow", "deny test.rule", "allow"]
    assert "use helm" in agent.model.prompts[2]
    assert not stand_ins.calls


def test_code_runs_in_the_current_directory_and_tools_in_the_working_directory(core, protected, scratch):
    read = "from pathlib import Path\nprint(Path({!r}).read_text())".format
    model = ScriptedModel(read("answers.txt"), read(str(scratch / "data/notes.txt")), "read_file('notes.txt')", DONE)
    with protected():
        agent = core.initialize_agent(
            "m",
            "code",
            model_instance=model,
            enabled_smolagents_tools=["read_file"],
            additional_authorized_imports=["pathlib"],
            working_directory="data",
        )
    agent.run("Go on.")
    assert list(map(told, errors(agent))) == [OUTSIDE, "allow", "allow", "allow"]


def test_the_block_in_the_docs():
    names = {"model": ScriptedModel("read_file('../x')", "read_file('answers.txt')", DONE)}
    exec(examples("smoltrace.md")[0], names)
    assert list(map(told, errors(names["agent"]))) == [OUTSIDE, "allow", "allow"]
