"""Whatever a generated program really calls must be among its reported effects, or fit an unresolved one."""

from collections import Counter
from random import Random

import pytest
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from codescan.analysis.context import Dialect
from tests.differential.comparison import EXACT, FAULT, MISSED, compare
from tests.differential.programs import program


@pytest.mark.parametrize("dialect", Dialect)
@settings(max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(random=st.randoms(use_true_random=False))
def test_nothing_is_missed_silently(sealed, dialect, random):
    steps = program(random, dialect)
    note("\n# next step\n".join(step.code for step in steps))
    assert [result for result in sealed(compare, steps, dialect) if result.outcome in (MISSED, FAULT)] == []


@pytest.mark.parametrize("dialect", Dialect)
def test_nearly_all_calls_are_resolved_exactly(sealed, dialect):
    results = [result for seed in range(200) for result in sealed(compare, program(Random(seed), dialect), dialect)]
    outcomes = Counter(result.outcome for result in results if result.mode != "either")
    assert outcomes[MISSED] == 0
    assert outcomes[EXACT] > 0.95 * outcomes.total() > 500
