"""Programs that the generator cannot write, run with recorders in both dialects like the ones that it does."""

import re
import sys

import pytest

from codescan.analysis.context import Dialect
from tests.differential import written
from tests.differential.comparison import EXACT, FAULT, MISSED, compare
from tests.differential.programs import Step
from tests.differential.templates import blocks


def steps_of(program):
    modules = sorted(set(re.findall(r"(?<![\w.])(\w+)\.", program)) & sys.stdlib_module_names)
    return [Step(code) for code in "\n".join([*(f"import {name}" for name in modules), program]).split("# step")]


def outcomes(sealed, program):
    by_dialect = {dialect: sealed(compare, steps_of(program), dialect) for dialect in Dialect}
    assert any(by_dialect.values()), "it starts nothing, so it proves nothing"
    return [result for results in by_dialect.values() for result in results]


@pytest.mark.parametrize("program", blocks(written.EXACT))
def test_resolves_exactly(sealed, program):
    assert [result for result in outcomes(sealed, program) if result.outcome != EXACT] == []


@pytest.mark.parametrize("program", blocks(written.COVERED))
def test_misses_nothing(sealed, program):
    assert [result for result in outcomes(sealed, program) if result.outcome in (MISSED, FAULT)] == []
