import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from codescan.cli import main
from tests.support.snapshot import rule, write_snapshot


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_policy_edit_that_opens_a_hole_fails_the_command_and_pytest(edit, capsys):
    assert main(["test", "guard"]) == 0
    assert "2 passed, 0 failed, under policy guard/policy.toml" in capsys.readouterr().out
    assert "2 passed" in run_pytest().stdout

    edit("policy.toml", "kubectl apply", "kubectl apply --prune")
    assert main(["test", "guard"]) == 1
    failed = run_pytest()
    assert failed.returncode == 1
    assert "team.cases.toml::deploy" in failed.stdout
    for output in (capsys.readouterr().out, failed.stdout):
        assert re.search(r"expected +actual, under policy guard/policy.toml\n +verdict +deny +allow\n", output)


def test_pytest_fails_on_a_malformed_file(edit):
    edit("team.cases.toml", "verdict", "verdikt")
    result = run_pytest()
    assert result.returncode == 2
    assert "Did you mean `verdict`?" in result.stdout


def test_the_plugin_loads_nothing_in_a_project_with_no_cases(project):
    Path("guard/team.cases.toml").unlink()
    Path("test_light.py").write_text(
        "import sys\ndef test():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('codescan', 'msgspec'))}\n"
        "    assert loaded == {'codescan', 'codescan.cases', 'codescan.cases.plugin'}\n"
    )
    assert "1 passed" in run_pytest().stdout


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("runs `kubectl apply`", "runs `helm`", r"effects +runs `helm` +runs `kubectl apply`"),
        ('"runs `kubectl apply`"', "[]", r"effects +\(none\) +runs `kubectl apply`"),
        ('"no-deploys"', '"force-push"', r"rules +force-push +no-deploys"),
        ("steps = '", "steps = ['eval(input())', 'import os; os.system(\"kubectl apply\")'] # ", "step 1 +not denied"),
    ],
)
def test_each_expectation_can_fail(edit, capsys, old, new, shown):
    edit("team.cases.toml", old, new)
    assert main(["test", "guard"]) == 1
    assert re.search(shown, capsys.readouterr().out)


def test_rules_that_no_case_exercises_are_listed(project, capsys):
    main(["test", "guard"])
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("No case exercises"))
    assert "force-push" in line
    assert "no-deploys" not in line


def test_a_snapshot_judges_in_place_of_the_policy(project, capsys):
    write_snapshot(project / "s.rules", rule(" kubectl apply ", id="no-deploys"), rule("helm", id="no-helm"))
    assert main(["test", "guard", "--snapshot", "s.rules"]) == 0
    assert "No case exercises these rules of snapshot s.rules: no-helm\n" in capsys.readouterr().out
    write_snapshot(project / "s.rules", rule("helm"))
    assert main(["test", "guard", "--snapshot", "s.rules"]) == 1


def test_junit_keeps_scanned_text_as_text(edit, capsys):
    edit("team.cases.toml", 'name = "deploy"', 'name = "<b>\\u001b[2J"')
    assert main(["test", "guard", "--policy", "default", "--junit", "out/r.xml"]) == 1
    assert "\x1b" not in capsys.readouterr().out
    root = ElementTree.parse("out/r.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert root.find(".//testcase[failure]").get("name") == "<b>\\x1b[2J"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a folder"),
        (["empty"], "there are no case files"),
        (["guard", "empty"], "there are no case files"),
        (["gone"], "cannot be read"),
        (["bare.cases.toml"], "there are no `[[cases]]`"),
        (["guard", "--policy", "strikt"], "Did you mean `strict`?"),
        (["guard", "--snapshot", "gone.rules"], "no readable snapshot"),
    ],
)
def test_an_empty_or_unreadable_corpus_is_an_error(project, capsys, arguments, message):
    Path("empty").mkdir()
    Path("bare.cases.toml").write_text("version = 1")
    assert main(["test", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_the_example_in_the_docs_passes(project, capsys):
    page = (Path(__file__).parents[2] / "docs/corpus.md").read_text(encoding="utf-8")
    Path("guard/team.cases.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    commands = re.findall(r"(?:run|entry): codescan (.*)", page)
    assert [main(command.split()) for command in commands] == [0, 0]
    assert "4 passed" in capsys.readouterr().out
