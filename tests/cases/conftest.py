import pytest

POLICY = """version = 1
extends = "default"

[[rules]]
id = "no-deploys"
action = "deny"
reason = "Open a pull request."
command = "kubectl apply"
"""

CASES = """version = 1

[[cases]]
name = "deploy"
steps = 'import os; os.system("ku" + "bectl apply")'
verdict = "deny"
rules = "no-deploys"
effects = "runs `kubectl apply`"
twin.replace = { apply = "get" }
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A team's project as the current folder, with a policy and two cases in guard/."""
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "guard").mkdir()
    (tmp_path / "guard/policy.toml").write_text(POLICY)
    (tmp_path / "guard/team.cases.toml").write_text(CASES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def edit(project):
    def edit(name, old, new):
        path = project / "guard" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return edit
