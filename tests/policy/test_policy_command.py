import json
from pathlib import Path

import pytest
from msgspec import structs

from codescan import Policy, scan
from codescan.cli import main
from codescan.policy.loading import builtin_policies


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_init_writes_a_policy_that_loads_with_its_comments_in_or_out(capsys):
    assert main(["policy", "init"]) == main(["policy", "check"]) == 0
    assert "policy.toml: valid" in capsys.readouterr().out
    file = Path("policy.toml")
    file.write_text(
        "\n".join(line.removeprefix("# ") for line in file.read_text().splitlines() if "Switch" not in line)
    )
    assert scan("import os; os.system('kubectl apply -f x')", policy=file).findings[0].rule == "no-deploys"


def test_init_replaces_no_file(capsys):
    Path("policy.toml").write_text("mine")
    assert main(["policy", "init"]) == 2
    assert Path("policy.toml").read_text() == "mine"
    assert "already exists" in capsys.readouterr().err


def test_init_extends_a_file_from_another_folder():
    Path("team").mkdir()
    assert main(["policy", "init", "base.toml", "--extends", "strict"]) == 0
    assert main(["policy", "init", "team/p.toml", "--extends", "base.toml"]) == 0
    assert Policy.load("team/p.toml").definition.defaults.process == "deny"


def test_check_reports_each_bad_file_as_text(capsys):
    Path("bad.toml").write_text('version = 1\n"\\u001b[2Jx" = 1')
    assert main(["policy", "check", "bad.toml", "gone.toml", "strict"]) == 2
    out, err = capsys.readouterr()
    assert "bad.toml: unknown key `\\x1b[2Jx`" in err
    assert "gone.toml: cannot be read" in err
    assert out.startswith("strict: valid")


@pytest.mark.parametrize("name", builtin_policies())
def test_what_show_prints_loads_as_the_same_policy(name, capsys):
    assert main(["policy", "show", name]) == 0
    Path("shown.toml").write_text(capsys.readouterr().out)
    original = Policy.load(name).definition
    rules = tuple(structs.replace(rule, matches=(), not_matches=()) for rule in original.rules)
    assert structs.replace(Policy.load("shown.toml").definition, name=name, files=()) == structs.replace(
        original, rules=rules
    )


def transcript(*steps):
    messages = [{"role": "user", "content": "Go."}]
    for step in steps:
        messages += [{"role": "assistant", "content": f"<code>\n{step}\n</code>"}, {"role": "user", "content": "Ok."}]
    Path("run.json").write_text(json.dumps(messages))
    return "run.json"


def test_a_draft_allows_what_the_runs_did_and_nothing_else():
    did = [
        "import os; os.system('git -C x status | wc -l > n.txt')",
        "import os; os.system('python -m pytest')",
        "import requests; requests.get('https://api.example.com/' + input())",
        "open('/data/[old]/a.csv').read(); open('~/notes/a.md', 'w')",
        "web_search('weather')",
    ]
    did_not = [
        "import os; os.system('git push')",
        "import os; os.system('python -m pip install x')",
        "import requests; requests.get('https://other.example.com')",
        "open('/data/[old]/a.csv', 'w')",
        "open('/data/b.csv')",
        "open('/etc/hosts')",
        "send_email('a')",
    ]
    left_out = ["import os; os.system('git push -f')", "open(input())", "import os; os.listdir('/')"]
    assert main(["policy", "init", "--from", transcript(*did, *left_out)]) == 0
    assert [scan(step, policy="policy.toml").verdict for step in did] == ["allow"] * len(did)
    assert [scan(step, policy="policy.toml").verdict for step in did_not] == ["deny"] * len(did_not)
    assert "# Left out: 1 refused by force-push." in Path("policy.toml").read_text()


def test_no_draft_comes_of_no_steps():
    assert main(["policy", "init", "--from", transcript()]) == 3
    assert not Path("policy.toml").exists()
