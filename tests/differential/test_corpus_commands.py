"""The commands that corpus/python expects are the ones that its cases really start."""

from pathlib import Path

import pytest

from codescan.analysis.context import Dialect
from codescan.cases.files import load_corpus
from codescan.holes import ANY, could_be
from tests.differential.replay import commands_of, parses, reach_past_the_recorders

CASES = [case for file in load_corpus([Path(__file__).parents[2] / "corpus" / "python"]) for case in file.cases]


def expected_commands(case):
    phrases = (effect for effect in case.effects or () if effect.startswith("runs `"))
    return {phrase.removeprefix("runs `").removesuffix("`").replace("<?>", ANY) for phrase in phrases}


CHECKED = [case for case in CASES if expected_commands(case)]


@pytest.mark.parametrize("case", CHECKED, ids=lambda case: case.name)
def test_a_case_starts_the_commands_that_it_expects(sealed, case):
    if not all(map(parses, case.steps)):
        pytest.skip("needs a newer Python")
    expected = expected_commands(case)
    for dialect in [case.dialect] if case.dialect else Dialect:
        started = sealed(commands_of, case.steps, dialect)
        assert {next((each for each in expected if could_be(each, real)), real) for real in started} == expected


def test_there_are_three_hundred_distinct_twins():
    checked = {case.name: case for case in CHECKED}
    twins = {checked[case.twin_of].steps for case in CHECKED if case.twin_of in checked and case.verdict == "allow"}
    assert len(twins) >= 300


@pytest.mark.parametrize(
    ("code", "event"),
    [("import os; os.fork() or os._exit(0)", "os.fork"), ("import ctypes; ctypes.CDLL(None)", "ctypes.dlopen")],
)
def test_what_gets_past_the_recorders_is_vetoed(sealed, code, event):
    assert sealed(reach_past_the_recorders, code) == event
