"""Turns a step of a run into a case, with only the earlier steps that it needs."""

from collections.abc import Sequence

from codescan.analysis import Dialect
from codescan.cases.files import Case
from codescan.cases.running import Referee
from codescan.report import Report, Verdict

MAX_REPLAYS = 300
"""For one case. Past this, the earlier steps that have not been tried without are kept."""


def capture(name: str, steps: Sequence[str], referee: Referee, dialect: Dialect | None = None) -> Case:
    """A case that expects of the last step whatever `referee` says of it today."""
    *earlier, report = referee.replay(steps, dialect)
    # A denied step changes nothing, so no later step needs it.
    needed = [
        step for step, scene in zip(steps, earlier, strict=False) if scene.verdict is not Verdict.DENY and step.strip()
    ]

    def is_enough(scene: list[str]) -> bool:
        *before, last = referee.replay([*scene, steps[-1]], dialect)
        return _outcome(last) == _outcome(report) and all(step.verdict is not Verdict.DENY for step in before)

    # Try without large runs of steps first, since most of a long run is usually beside the point.
    size, replays = len(needed), 0
    while size:
        for start in reversed(range(0, len(needed), size)):
            replays += 1
            without = needed[:start] + needed[start + size :]
            if replays <= MAX_REPLAYS and is_enough(without):
                needed = without
        size //= 2
    return Case(name, (*needed, steps[-1]), report.verdict, *_outcome(report)[1:], dialect)


def _outcome(report: Report) -> tuple[Verdict, tuple[str, ...], tuple[str, ...]]:
    objected = {id(finding.effect) for finding in report.findings}
    effects = (str(effect) for effect in report.effects if not effect.via or id(effect) in objected)
    rules = (finding.rule for finding in report.findings)
    return report.verdict, tuple(dict.fromkeys(effects)), tuple(dict.fromkeys(rules))
