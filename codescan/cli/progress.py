"""A progress bar on standard error, when that is a terminal and the scan takes a while."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_FIRST_AFTER = 0.5
_THEN_EVERY = 0.1


@contextmanager
def progress(files: Sequence[object]) -> Iterator[Callable[[int], object]]:
    """Gives what to tell of each lot of bytes that is read."""
    if not sys.stderr.isatty():
        yield int
        return
    bar = _Bar(files)
    try:
        yield bar.advance
    finally:
        bar.close()


class _Bar:
    def __init__(self, files: Sequence[object]) -> None:
        self._files = files
        self._done = 0
        self._due = time.monotonic() + _FIRST_AFTER
        self._progress: Progress | None = None

    def advance(self, size: int) -> None:
        self._done += size
        if time.monotonic() >= self._due:
            self._progress = self._progress or self._start()
            self._progress.update(self._progress.task_ids[0], completed=self._done, refresh=True)
            self._due = time.monotonic() + _THEN_EVERY

    def _start(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

        columns = "Scanning", BarColumn(), DownloadColumn(), TimeRemainingColumn()
        # No thread of its own, since workers may yet be forked.
        bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
        sizes = [os.path.getsize(file) for file in self._files if isinstance(file, str) and os.path.isfile(file)]
        bar.add_task("", total=sum(sizes) or None)
        bar.start()
        return bar

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
