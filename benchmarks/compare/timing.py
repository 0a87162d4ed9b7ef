"""Times that hold on a noisy machine: contenders take turns, and each call keeps its least processor time."""

import gc
import math
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key")
Calls = Callable[[], Iterable[Callable[[], object]]]
"""Gives one round of calls to time. What it does between them is not timed."""


def best_times(contenders: Mapping[Key, Calls], rounds: int) -> dict[Key, list[float]]:
    best: dict[Key, list[float]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", (SyntaxWarning, DeprecationWarning))  # For a step's bad escape sequences.
        for _ in range(rounds):
            for name, calls in contenders.items():
                gc.collect()
                times = list(map(_seconds, calls()))
                best[name] = list(map(min, times, best.get(name, times)))
    return best


def _seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def percentile(times: Sequence[float], share: float) -> float:
    return sorted(times)[math.ceil(share * len(times)) - 1]


def summary(times: Sequence[float]) -> tuple[str, ...]:
    """p50, p99 and the total."""
    if not times:
        return ("no steps",)
    return *(f"{percentile(times, share) * 1e6:,.0f} µs" for share in (0.5, 0.99)), f"{sum(times) * 1e3:,.1f} ms"
