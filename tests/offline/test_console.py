import ast
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from smolagents import AgentLogger

from codescan.analysis.context import Outcome
from codescan.transcripts.formats import console
from tests.offline.samples import FIXTURES, STEPS, code_of, read, write

LOG = (FIXTURES / "code.log").read_text(encoding="utf-8")


def printed(code, width=60, **options):
    logger = AgentLogger(console=Console(**{"file": io.StringIO(), "width": width, **options}))
    logger.log_code("Executing parsed code:", code)
    logger.console.file.seek(0)
    return logger.console.file.read()


def step_of(text):
    ((step,),) = (run.steps for run in console.read(io.StringIO(text)))
    return step


def test_colours():
    assert step_of(printed(STEPS[0], force_terminal=True, color_system="truecolor")).code == STEPS[0]


def test_an_output_that_takes_only_ascii():
    step = step_of(printed(STEPS[0], file=io.TextIOWrapper(io.BytesIO(), "ascii")))
    assert (step.code, step.damage) == (STEPS[0], "")


@pytest.mark.parametrize(
    "saved",
    [
        "".join(f"2026-01-01T00:00:00Z app | {line}\n" for line in LOG.splitlines()),
        "".join(f"{line.rstrip()}\n" for line in LOG.splitlines()),
        LOG.replace("\n", "  \n"),
        LOG.replace(" ", "\xa0"),
        LOG.replace("\n", "\r\n").encode("utf-16"),
        f'{{"event": "start"}}\n{LOG}',
        f"[INFO] starting\n{LOG}",
    ],
    ids=["prefixed", "trimmed", "padded", "from a web page", "powershell", "after json", "after a bracket"],
)
def test_logs_as_they_are_saved(saved, tmp_path):
    runs, problems = read(write(tmp_path / "log", saved))
    assert (code_of(runs), problems) == ([STEPS], [])
    assert [step.outcome for step in runs[0].steps] == [Outcome.RAN, Outcome.RAN, Outcome.FAILED, Outcome.RAN]


def test_a_wrapped_step_that_still_parses_is_damaged():
    step = step_of(printed('os.system("""git -C /srv/a/rather/long/path push origin --force""")'))
    ast.parse(step.code)
    assert "wrapped" in step.damage


def test_a_long_line_that_only_fits_is_not_damaged():
    code = "result = compute(first_argument, second_argument)\nprint(result.summary())"
    assert (step_of(printed(code)).code, step_of(printed(code)).damage) == (code, "")


def test_a_wrapped_step_still_shows_what_it_does(scratch, scan_json):
    code = 'import os\nos.system("cd /srv/a/rather/long/path/to/a/checkout && git push --force")'
    report = scan_json(write(scratch / "log", printed(code)))
    assert [finding["rule"] for finding in report.findings] == ["not-analysed", "force-push"]
    assert report.summary["not_analysed"] == 1


WORDS = st.lists(st.text("abc/-é漢", min_size=1, max_size=45), min_size=1, max_size=6).map(" ".join)
LINES = st.tuples(st.sampled_from(["f('{}')", 'x = """{}"""', "y = 1  # {}", "g(1, ['{}'], 2)", "# {}"]), WORDS)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(LINES.map(lambda pair: pair[0].format(pair[1])), min_size=1, max_size=3).map("\n".join))
def test_a_step_is_read_exactly_or_is_marked(code):
    step = step_of(printed(code, width=40))
    assert step.damage or ast.dump(ast.parse(step.code)) == ast.dump(ast.parse(code))


def test_a_log_that_ends_inside_a_step():
    assert "cut short" in step_of(printed(STEPS[0]).rsplit("\n", 2)[0]).damage


def test_other_output_inside_a_step():
    assert "mixed" in step_of(printed(STEPS[0]).replace("\n  tool", "\nWARNING: retrying\n  tool")).damage


def test_a_rule_in_the_code_does_not_end_the_step():
    code = 'x = """\n────────\n--------\n"""\nprint(x)'
    assert step_of(printed(code)).code == code


def test_a_refusal():
    assert step_of(printed("x") + "[Intutic Governance] BLOCKED: no\n").outcome is Outcome.REFUSED
