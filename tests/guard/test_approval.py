import io

import pytest

from codescan import IntuticPythonExecutor, terminal_prompt
from codescan.effects import Process
from codescan.report import Finding, Verdict
from tests.support.executors import Recorder, local, refusal, write_policy
from tests.support.snapshot import rule

KNOWN = "import os\nos.system('kubectl ' + 'drain a')"
AT_RUN_TIME = "import os\nos.system('kubectl drain ' + relay('a'))"


class Person:
    def __init__(self, answer):
        self.answer = answer
        self.asked = []

    def __call__(self, finding):
        self.asked.append(str(finding.effect))
        return self.answer


@pytest.fixture
def policy(scratch):
    return write_policy(scratch.parent, "ask", 'command = "kubectl drain"')


@pytest.mark.parametrize("step", [KNOWN, AT_RUN_TIME])
def test_a_yes_is_asked_for_once_with_the_resolved_effect(step, policy, stand_ins):
    person = Person(True)
    executor = local(policy=policy, approve=person)
    executor(step)
    executor(step)
    assert person.asked == ["runs `kubectl drain a`"] * 2
    assert stand_ins.calls == ["kubectl drain a"] * 2


@pytest.mark.parametrize("step", [KNOWN, AT_RUN_TIME])
@pytest.mark.parametrize("approve", [None, Person(False), Person(None), Person("no"), Person(1), lambda _: 1 / 0])
def test_anything_but_a_yes_refuses(step, approve, policy, stand_ins):
    assert "needs approval" in refusal(local(policy=policy, approve=approve), step)
    assert stand_ins.calls == []


def test_always_is_remembered_for_that_exact_effect(policy, stand_ins):
    person = Person("always")
    executor = local(policy=policy, approve=person)
    for step in (KNOWN, "\n\n" + KNOWN, AT_RUN_TIME, "os.system('kubectl drain b')"):
        executor(step)
    assert person.asked == ["runs `kubectl drain a`", "runs `kubectl drain b`"]
    assert len(stand_ins.calls) == 4


def test_one_yes_does_not_cover_a_loop(policy, stand_ins):
    person = Person(True)
    local(policy=policy, approve=person)("import os\nfor _ in relay('abc'):\n    os.system('kubectl drain a')")
    assert len(person.asked) == len(stand_ins.calls) == 3


def test_nobody_is_asked_about_a_step_that_is_refused_anyway(policy, make_gate):
    person = Person(True)
    executor = IntuticPythonExecutor(Recorder(), policy=policy, gate=make_gate(rule(" helm ")), approve=person)
    refusal(executor, KNOWN + "\nos.system('git push --force')")
    refusal(executor, KNOWN + "\nos.system('helm list')")
    assert person.asked == []


@pytest.mark.parametrize(
    ("typed", "answer"),
    [("y\n", True), (" YES\r\n", True), ("a\n", "always"), ("\n", False), ("yep\n", False), ("", False)],
)
def test_the_terminal_prompt(typed, answer, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert terminal_prompt(Finding("house-rule", Verdict.ASK, "Why.", Process("rm x\r\x1b[2Kls"))) == answer
    assert r"runs `rm x\r\x1b[2Kls`" in capsys.readouterr().err
