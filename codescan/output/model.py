"""What every format reports. All text here is redacted and has its holes spelt out, but is not yet escaped."""

from collections import Counter
from typing import Any

from msgspec import Struct, field

from codescan.effects import Span
from codescan.redaction import redact
from codescan.report import Verdict
from codescan.transcripts.model import Problem

MAX_GROUPS = 10_000
"""Distinct findings in the text and HTML reports. JSON and SARIF list all."""

MAX_PLACES = 20
"""Places kept for each of them."""

MAX_LISTED = 10_000
"""Inventory names, unreadable records and files without code."""


class Excerpt(Struct, frozen=True):
    """Lines of a step from `line` on, cut into what comes before the finding, the finding, and the rest."""

    line: int
    before: str
    marked: str
    after: str


class Entry(Struct, kw_only=True):
    """A finding in its place."""

    rule: str
    action: Verdict
    message: str
    reason: str
    unresolved: bool
    effect: dict[str, Any]
    file: str
    line: int
    """In the file."""
    run: str
    step: int
    span: Span | None
    """In the step."""
    outcome: str | None
    in_script: bool
    past_text_match: bool
    fingerprint: str
    excerpt: Excerpt | None = None
    resolved: str | None = None
    """The lines of `excerpt`, with known values put in."""

    @property
    def kind(self) -> tuple[str, str, str]:
        """What entries that are shown as one have in common."""
        return self.action, self.rule, self.message


class Summary(Struct):
    """From `denied` to `past_text_match`, the counts are of steps, with a tool call, a cell or a retry as one."""

    files: int = 0
    runs: int = 0
    steps: int = 0
    tool_calls: int = 0
    driver_cells: int = 0
    retries: int = 0
    denied: int = 0
    asked: int = 0
    warned: int = 0
    unresolved: int = 0
    not_analysed: int = 0
    past_text_match: int = 0
    findings: int = 0
    in_baseline: int = 0
    problems: int = 0
    files_without_code: int = 0

    @property
    def scanned(self) -> int:
        return self.steps + self.tool_calls + self.driver_cells + self.retries

    def add(self, other: "Summary") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


INVENTORY_KINDS = ("programs", "hosts", "paths", "tools")


class Results(Struct):
    policy: str | None
    snapshot: str | None = None
    summary: Summary = field(default_factory=Summary)
    inventory: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Steps by kind and name."""
    problems: list[Problem] = []
    without_code: list[Problem] = []

    def add_problem(self, problem: Problem, path: str) -> None:
        self.summary.problems += 1
        if len(self.problems) < MAX_LISTED:
            self.problems.append(Problem(redact(problem.message), problem.line, path))

    def add_file_without_code(self, path: str, hint: str) -> None:
        self.summary.files_without_code += 1
        if len(self.without_code) < MAX_LISTED:
            self.without_code.append(Problem(f"no code: {hint or 'it holds no step'}", path=path))

    def used(self, kind: str) -> list[tuple[str, int]]:
        """The most used first."""
        names = ((name, count) for (of_kind, name), count in self.inventory.items() if of_kind == kind)
        return sorted(names, key=lambda pair: (-pair[1], pair[0]))


class Group(Struct):
    first: Entry
    places: list[str] = []
    count: int = 0
    outcomes: Counter[str | None] = field(default_factory=Counter)
    past_text_match: int = 0


class Groups:
    """One command in 500 runs is one entry."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str, str], Group] = {}
        self.by_rule: Counter[tuple[str, Verdict]] = Counter()
        self.left_out = 0

    def add(self, entry: Entry) -> None:
        self.by_rule[entry.rule, entry.action] += 1
        if entry.kind not in self._groups and len(self._groups) >= MAX_GROUPS:
            self.left_out += 1
            return
        group = self._groups.setdefault(entry.kind, Group(entry))
        if entry.excerpt and not group.first.excerpt:
            group.first = entry
        group.count += 1
        group.outcomes[entry.outcome] += 1
        group.past_text_match += entry.past_text_match
        if len(group.places) < MAX_PLACES:
            group.places.append(f"{entry.file}:{entry.line}" + ("" if entry.in_script else f" (step {entry.step})"))

    def strictest_first(self) -> list[Group]:
        """And what is known before what is not."""
        return sorted(self._groups.values(), key=lambda group: (-group.first.action.severity, group.first.unresolved))
