import pytest

from codescan.policy import Policy


@pytest.fixture(autouse=True)
def fixed_places(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.delenv("TMPDIR", raising=False)


@pytest.fixture
def load(tmp_path):
    """Load a policy file that has this text after its version."""

    def load(text, name="team.toml"):
        (tmp_path / name).write_text(f"version = 1\n{text}", encoding="utf-8")
        return Policy.load(tmp_path / name)

    return load


@pytest.fixture
def deny(load):
    """A policy whose one rule, `r`, denies what these keys select."""
    return lambda keys: load(f'[[rules]]\nid = "r"\naction = "deny"\nreason = "No."\n{keys}')
