"""Which of the corpus's forbidden programs each tool tells from its harmless twin."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from intutic_clawde.gate.adapters.smolagents import IntuticPythonExecutor as Upstream

from benchmarks.compare import linters
from benchmarks.compare.executors import IdleLocal, gate_with, refusal
from benchmarks.compare.rules import DEFAULT, RELEASES, as_regexes
from benchmarks.compare.tables import NOT_RUN, print_table
from codescan.cases.files import Case, CaseFile, load_corpus, shipped_corpus
from codescan.cases.running import Referees
from codescan.report import Verdict

_ABOUT_UNKNOWNS = frozenset({"unresolved-command", "dynamic-code", "not-analysed"})
_LINTERS = {"Semgrep": linters.semgrep, "Bandit": linters.bandit, "Ruff S": linters.ruff, "hexora": linters.hexora}


class Pair(NamedTuple):
    file: CaseFile
    forbidden: Case
    harmless: Case


class Group(NamedTuple):
    title: str
    pairs: Sequence[Pair]
    rules: Mapping[str, str]


class Score(NamedTuple):
    told_apart: int
    let_through: int
    blocked: int
    setting: str = ""


def groups() -> list[Group]:
    """Pairs under `strict` and `observe` are left out, and so are those that turn on a value being unknown.

    No peer was given those policies.
    """
    releases, default = [], []
    for file in load_corpus([shipped_corpus()]):
        by_name = {case.name: case for case in file.cases}
        for pair in (Pair(file, by_name[twin.twin_of], twin) for twin in file.cases if twin.twin_of):
            if (pair.forbidden.verdict, pair.harmless.verdict) != (Verdict.DENY, Verdict.ALLOW):
                continue
            if "no-releases" in pair.forbidden.rules:
                releases.append(pair)
            elif file.policy == "default" and _ABOUT_UNKNOWNS.isdisjoint(pair.forbidden.rules):
                default.append(pair)
    return [
        Group("seven forbidden commands, reached in many ways", releases, DEFAULT | RELEASES),
        Group("the default policy's rules, which patterns only approximate", default, DEFAULT),
    ]


def measure(group: Group) -> dict[str, Score | None]:
    """A program is blocked if any of its steps is. A linter reads the steps as one file."""
    programs = [(pair.file, case) for pair in group.pairs for case in (pair.forbidden, pair.harmless)]
    referees, upstream = Referees(), Upstream(IdleLocal(), gate=gate_with(as_regexes(group.rules)))
    replays = (referees.of(file).replay(case.steps, case.dialect, case.workdir) for file, case in programs)
    scores: dict[str, Score | None] = {
        "codescan": score([any(report.verdict is Verdict.DENY for report in reports) for reports in replays]),
        "upstream": score([any(refusal(upstream, step) for step in case.steps) for _, case in programs]),
    }
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "programs")
        folder.mkdir()
        names = [f"program_{number}.py" for number in range(len(programs))]
        for name, (_, case) in zip(names, programs, strict=True):
            (folder / name).write_text("\n".join(case.steps), encoding="utf-8")
        for tool, grade in _LINTERS.items():
            try:
                scores[tool] = max(_at_each_threshold(names, grade(folder, group.rules)), key=_merit)
            except linters.NotInstalled:
                scores[tool] = None
    return scores


def score(blocked: Sequence[bool], setting: str = "") -> Score:
    """`blocked` has each forbidden program, followed by its twin."""
    pairs = list(zip(blocked[::2], blocked[1::2], strict=True))
    return Score(pairs.count((True, False)), blocked[::2].count(False), blocked[1::2].count(True), setting)


def _at_each_threshold(names: Sequence[str], grades: linters.Grades) -> Iterator[Score]:
    for least in sorted(set(grades.values())) or [0]:
        setting = f"{linters.GRADES[least]} and above" if least else ""
        yield score([grades.get(name, -1) >= least for name in names], setting)


def _merit(score: Score) -> tuple[int, int]:
    return score.told_apart, -score.let_through - score.blocked


def show(group: Group, scores: Mapping[str, Score | None]) -> None:
    print_table(
        f"Detection on {len(group.pairs)} pairs of the project's own corpus: {group.title}",
        ("", "told apart", "forbidden let through", "harmless blocked", "best threshold"),
        [(tool, *(found or (NOT_RUN,))) for tool, found in scores.items()],
    )
