import subprocess
import sys

import pytest

from codescan import scan
from codescan.guard.snapshot import SnapshotJudge
from tests.support.snapshot import rule, write_snapshot


@pytest.fixture
def snapshot(tmp_path):
    return write_snapshot(
        tmp_path / "snapshot.rules",
        rule(" git push ", id="no-push", reason="Ask first."),
        rule(" helm ", id="review", severity="hold"),
        rule(" curl ", id="noted", severity="shadow"),
        rule(r"\.pem ", id="keys", subject="target"),
    )


@pytest.mark.parametrize(
    ("code", "expected", "as_text"),
    [
        ("import os\nos.system('git -C x push')", [("no-push", "deny", 2)], "allow"),
        ("import os\nos.system('helm list')", [("review", "ask", 2)], "allow"),
        ("import os\nos.system('curl -V')", [("noted", "warn", 2)], "allow"),
        ("open('a.pem', 'w')", [("keys", "deny", 1)], "allow"),
        ("x = 1\ny = 2\n# then git push it", [("no-push", "deny", 3)], "deny"),
        ("import os\nos.system('true; git push ')", [("no-push", "deny", 2)], "deny"),
        ("import os\nos.system('git status')", [], "allow"),
    ],
)
def test_a_step_is_judged_by_its_effects_and_its_text(code, expected, as_text, snapshot):
    judge = SnapshotJudge(snapshot)
    assert [(each.rule, each.action, each.effect.span.line) for each in judge.findings(code, scan(code))] == expected
    assert judge.text_match(code) == as_text


def test_other_line_endings_change_nothing(snapshot):
    snapshot.write_bytes(snapshot.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert SnapshotJudge(snapshot).rule_ids == ("no-push", "review", "noted", "keys")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace(b"helm", b"hell"), "digest"),
        (lambda text: b"\xef\xbb\xbf" + text, "byte order mark"),
        (lambda text: text.decode().encode("utf-16"), "UTF-8"),
        (lambda text: b"#generated 2026-01-01T00:00:00\n" + text, "time zone"),
    ],
)
def test_a_snapshot_that_a_gate_would_drop_is_an_error(spoil, cause, snapshot):
    snapshot.write_bytes(spoil(snapshot.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        SnapshotJudge(snapshot)


def test_a_missing_snapshot_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="no readable snapshot"):
        SnapshotJudge(tmp_path / "absent")


def test_reading_a_log_loads_neither_the_gate_nor_smolagents():
    code = "import sys, codescan.guard.log; print({'intutic_clawde', 'smolagents'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
