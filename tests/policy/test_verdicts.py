import copy
import pickle

import pytest

from codescan.effects import Cause, DynamicCode
from codescan.policy import Policy
from tests.support.judging import call, cited, file, process


def rule(id, action, command):
    return f'[[rules]]\nid = "{id}"\naction = "{action}"\nreason = "Because."\ncommand = "{command}"\n'


def actions(policy, effect):
    return [(finding.rule, finding.action) for finding in policy.judge([effect], "/project")]


def test_the_strictest_rule_comes_first_and_an_allow_rule_overrides_none(load):
    policy = load(rule("a", "allow", "git") + rule("w", "warn", "git push") + rule("d", "deny", "git push -f"))
    assert actions(policy, process("git push -f")) == [("d", "deny"), ("w", "warn")]


def test_a_doubt_is_reported_only_where_it_is_stricter_than_what_is_certain(load):
    policy = load(rule("a", "ask", "git push") + rule("d", "deny", "git push -f") + rule("w", "warn", "git push -u"))
    assert cited(policy, process("git push <?>")) == "d? a"
    assert cited(policy, process("git push -f <?>")) == "d a"


def test_a_matching_rule_replaces_the_default(load):
    policy = load('[defaults]\nprocess = "deny"\n' + rule("a", "ask", "git push"))
    assert actions(policy, process("git push")) == [("a", "ask")]


@pytest.mark.parametrize(("unresolved", "expected"), [("ask", [("force-push", "ask")]), ("allow", [])])
def test_the_policy_sets_the_action_for_what_is_unresolved(load, unresolved, expected):
    policy = load(f'extends = "default"\n[defaults]\nunresolved = "{unresolved}"')
    assert actions(policy, process("git push <?>")) == expected
    assert actions(policy, process("git push -f <?>")) == [("force-push", "deny")]


@pytest.mark.parametrize("cause", Cause)
def test_dynamic_code_is_deferred_only_where_a_hook_could_follow_it(cause):
    (finding,) = Policy.load("default").judge([DynamicCode(cause, "x")], "/project")
    assert finding.action == "deny"
    assert finding.unresolved == (cause in ("eval", "escape", "callback", "budget"))


@pytest.mark.parametrize("cause", [Cause.SYNTAX, Cause.SIZE, Cause.DEPTH, Cause.FAULT, Cause.BUDGET])
def test_what_was_not_read_is_never_allowed(load, cause):
    assert actions(load('[defaults]\nunresolved = "allow"'), DynamicCode(cause, "x"))


def test_a_rule_can_let_one_kind_of_dynamic_code_through(load):
    policy = load('[[rules]]\nid = "pickles"\naction = "allow"\ncode = "unpickle"')
    assert cited(policy, DynamicCode(Cause.UNPICKLE, "x")) == ""
    assert cited(policy, DynamicCode(Cause.NATIVE, "x")) == "dynamic-code"


def test_observe_turns_every_refusal_into_a_warning():
    effects = [process("git push -f"), process("<?>"), file("read", "~/.netrc"), DynamicCode(Cause.SYNTAX, "x")]
    observed, enforced = (Policy.load(name).judge(effects, "/project") for name in ("observe", "default"))
    assert [finding.rule for finding in observed] == [finding.rule for finding in enforced]
    assert [finding.action for finding in observed] == ["warn"] * 4


def test_a_policy_survives_pickling_and_copying_without_its_file(deny, tmp_path):
    policy = deny('tool = "t"')
    (tmp_path / "team.toml").unlink()
    for twin in (pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy)):
        assert (twin.name, cited(twin, call("t"))) == ("team", "r")


def test_the_summary_tells_the_model_what_is_refused_and_what_is_left(load):
    summary = load('extends = "strict"\n' + rule("git", "allow", "git status") + rule("pr", "ask", "gh pr")).summary()
    assert "- Refused: starting a process, except `git status`." in summary
    assert "- Needs a person's approval: pr (`gh pr`). Because." in summary
    assert "Refused" not in Policy.load("observe").summary()
