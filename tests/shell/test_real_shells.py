"""Whatever bash or dash really runs must be among the commands that were read."""

from collections import Counter

import pytest

from codescan.shell.programs import printing
from tests.shell.generate import TOOLS
from tests.shell.real_shell import Sandbox, jumble, program

pytestmark = pytest.mark.skipif(None in TOOLS.values(), reason="needs bash, dash and the usual tools")


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.mark.parametrize(("generate", "count"), [(program, 150), (jumble, 600)])
def test_generated_text_has_no_silent_miss(sandbox, generate, count):
    totals = Counter()
    for text in map(generate, range(count)):
        outcomes = sandbox.compare(text)
        assert [outcome for outcome in outcomes if outcome[0] == "missed"] == [], text
        totals.update(outcome for outcome, _, _ in outcomes)
    assert totals["exact"] > 0.8 * totals.total() > 0


@pytest.mark.parametrize(
    ("text", "call"),
    [
        pytest.param("aa 2>/dev/null apply -f x", ("aa", "apply", "-f", "x"), id="words after a redirect"),
        pytest.param("a\\\na ap\\\nply", ("aa", "apply"), id="a line break inside a word"),
        pytest.param("bb <<E\n`aa x`\nE", ("aa", "x"), id="backticks in a heredoc"),
        pytest.param("bb <<E\n  $(aa x)\nE", ("aa", "x"), id="an indented substitution in a heredoc"),
        pytest.param("bb\n\\aa x", ("aa", "x"), id="a line that starts with a backslash"),
    ],
)
def test_what_tree_sitter_misreads_is_read_exactly(sandbox, text, call):
    outcomes = sandbox.compare(text)
    assert {("exact", "bash", call), ("exact", "dash", call)} <= set(outcomes)
    assert {outcome for outcome, _, _ in outcomes} == {"exact"}


def test_a_wrong_fold_is_noticed(sandbox, monkeypatch):
    monkeypatch.setattr(printing, "_convert", lambda conversion, argument, bash: argument.upper())
    assert {outcome for outcome, _, _ in sandbox.compare("aa $(printf %s x)")} == {"missed"}
