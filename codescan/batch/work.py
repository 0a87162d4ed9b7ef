"""What a worker does. It gets all that it needs in the task, so it may be on another machine."""

import pickle
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct, field

from codescan.analysis.context import Outcome
from codescan.effects import DynamicCode
from codescan.output.entries import entry_of, is_unresolved, resolved_excerpt, scrubber_of, things_used
from codescan.output.model import Entry, Summary
from codescan.output.scrubbing import Scrubber
from codescan.policy import Policy
from codescan.report import Report, Verdict
from codescan.transcripts.files import opened_up, read_whole
from codescan.transcripts.model import Event, Found, Hint, Lines, Problem, Run
from codescan.transcripts.review import Reviewed, review_run

if TYPE_CHECKING:
    from codescan.guard.snapshot import SnapshotJudge

_RESOLVED_CONTEXT = (12, 3)


class Settings(Struct, frozen=True):
    policy: Policy
    workdir: str
    """The agents' working folder."""
    here: str
    """The command's, which files are named from."""
    snapshot: "SnapshotJudge | None" = None
    with_inventory: bool = False
    with_resolved_view: bool = False
    has_baseline: bool = False


class Piece(Struct):
    """All of a small file, or a part of a large one."""

    path: str
    content: bytes | Lines | list[Found]
    size: int
    ends_file: bool = False


class Scanned(Struct):
    path: str
    ends_file: bool
    counts: Summary = field(default_factory=Summary)
    flagged: list[list[Entry]] = []
    """The findings of each step that has any."""
    inventory: Counter[tuple[str, str]] = field(default_factory=Counter)
    problems: list[Problem] = []
    hint: str = ""
    events: list[Event] = []
    """Parts of runs that may go on in the next piece."""


def scan_pickled(settings: bytes, pieces: list[Piece]) -> list[Scanned]:
    return scan_pieces(_unpickled(settings), pieces)


@lru_cache(maxsize=1)
def _unpickled(settings: bytes) -> Settings:
    """They come from the process that started the scan. A policy takes a while to rebuild."""
    loaded: Settings = pickle.loads(settings)
    return loaded


def scan_pieces(settings: Settings, pieces: list[Piece]) -> list[Scanned]:
    worker = _Worker(settings)
    return [worker.scan(piece) for piece in pieces]


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._snapshot = settings.snapshot
        self._kinds: set[tuple[str, str, str]] = set()

    def scan(self, piece: Piece) -> Scanned:
        scanned = Scanned(piece.path, piece.ends_file)
        for item in _items(piece):
            if isinstance(item, Run):
                item.path = piece.path
                self._scan_run(item, scanned)
            elif isinstance(item, Problem):
                scanned.problems.append(item)
            elif isinstance(item, Hint):
                scanned.hint = item.message
            else:
                scanned.events.append(item)
        return scanned

    def _scan_run(self, run: Run, scanned: Scanned) -> None:
        settings, counts = self._settings, scanned.counts
        counts.runs += not run.is_driver
        also = self._snapshot.findings if self._snapshot else None
        for reviewed in review_run(run, settings.policy, workdir=settings.workdir, also=also):
            if run.is_driver:
                counts.driver_cells += 1
            elif reviewed.step.is_retry:
                counts.retries += 1
            elif reviewed.step.code is None:
                counts.tool_calls += 1
            else:
                counts.steps += 1
            report = reviewed.report
            if report.effects:
                counts.unresolved += any(map(is_unresolved, report.findings))
                counts.not_analysed += _was_not_read(report)
                if settings.with_inventory and reviewed.step.outcome is not Outcome.REFUSED:
                    scanned.inventory.update(things_used(report, run.workdir or settings.workdir))
            if report.findings:
                scanned.flagged.append(self._entries(run, reviewed))

    def _entries(self, run: Run, reviewed: Reviewed) -> list[Entry]:
        scrubber = scrubber_of(reviewed)
        context = _RESOLVED_CONTEXT if self._settings.with_resolved_view else (2, 0)
        findings = reviewed.report.findings
        entries = [entry_of(each, reviewed, run, scrubber, self._settings.here, context) for each in findings]
        if self._snapshot and reviewed.code and not _refuses(self._snapshot.text_match(reviewed.code)):
            for entry in entries[len(entries) - reviewed.added :]:
                entry.past_text_match = _refuses(entry.action)
        # Only the first of a kind is shown, unless the baseline takes it out.
        fresh = self._settings.has_baseline or any(entry.kind not in self._kinds for entry in entries)
        if self._settings.with_resolved_view and reviewed.code and fresh and not _was_not_read(reviewed.report):
            self._kinds.update(entry.kind for entry in entries)
            _add_resolved_view(entries, reviewed, scrubber)
        return entries


def _items(piece: Piece) -> Iterable[Found]:
    if isinstance(piece.content, bytes):
        return read_whole(piece.path, piece.content)
    return opened_up(piece.content) if isinstance(piece.content, Lines) else piece.content


def _was_not_read(report: Report) -> bool:
    return any(isinstance(effect, DynamicCode) and not effect.analysed for effect in report.effects)


def _refuses(verdict: Verdict) -> bool:
    return verdict in (Verdict.ASK, Verdict.DENY)


def _add_resolved_view(entries: list[Entry], reviewed: Reviewed, scrubber: Scrubber) -> None:
    from codescan.output.resolved import resolved_view  # libcst takes a quarter of a second to import.

    view = scrubber.source(resolved_view(reviewed.code or "", reviewed.folded_values(), keep_lines=True))
    for entry in entries:
        entry.resolved = resolved_excerpt(view, entry)
