"""Finds files, and tells from its content what each one is.

The readers are imported when they are needed, since a scan of one Python file is mostly start-up.
"""

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from codescan.transcripts.assembly import Assembler
from codescan.transcripts.limits import MAX_RECORD_SIZE
from codescan.transcripts.model import Found, Hint, Lines, Problem, Reading, Run
from codescan.transcripts.scripts import decoded, read_script

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STDIN = "-"

_SKIPPED_FOLDERS = frozenset({".git", ".hg", "__pycache__", "node_modules", ".mypy_cache", ".ipynb_checkpoints"})


def find_files(paths: Iterable[str | os.PathLike[str]], leave_out: Iterable[str] = ()) -> list[str | Problem]:
    """Each file once, with folders in order of name. Raises FileNotFoundError for a path that does not exist."""
    found: dict[str, str | Problem] = {}

    def unreadable(error: OSError) -> None:
        found[error.filename] = Problem(error.strerror or str(error), path=error.filename)

    for path in (os.fspath(each) for each in paths):
        if path != STDIN and not os.path.exists(path):
            raise FileNotFoundError(f"{path}: no such file or folder")
        for file in _walk(path, unreadable) if path != STDIN and os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), os.path.normpath(file))
    for path in leave_out:
        found.pop(os.path.realpath(path), None)
    return list(found.values())


def _walk(top: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _SKIPPED_FOLDERS and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        # A pipe or a device would never end.
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in sorted(names)))


def read_whole(path: str, content: bytes | None = None) -> Iterator[Reading]:
    assembler = Assembler(split_at_tasks=True)
    for part in read_file(path, content):
        for item in opened_up(part):
            yield from (item,) if isinstance(item, Run | Problem | Hint) else assembler.add(item)
    yield from assembler.close()


def opened_up(part: Found | Lines) -> Iterable[Found]:
    if not isinstance(part, Lines):
        return (part,)
    from codescan.transcripts.texts import read_lines

    return read_lines(part)


def read_file(
    path: str, content: bytes | None = None, on_progress: Callable[[int], object] = int
) -> Iterator[Found | Lines]:
    """The parts that `read_whole` puts together, for a caller that shares out the work.

    `content` stands in for the file. `on_progress` is told of each lot of bytes that is read.
    """
    try:
        with _opened(path, content, on_progress) as stream:
            yield from _read_stream(path, stream)
    except (OSError, zlib.error) as error:
        yield Problem(f"it cannot be read: {getattr(error, 'strerror', None) or error}")
    except EOFError:
        yield Problem("the gzip data is cut short")


class _Source(io.RawIOBase):
    """Fills each read, so that a peek sees enough of a pipe, and keeps what came before a fault in gzip data."""

    def __init__(self, stream: Any, on_progress: Callable[[int], object] = int) -> None:
        self._stream = stream
        self._on_progress = on_progress
        self.fault: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        size = 0
        try:
            while size < len(view) and not self.fault and (count := self._stream.readinto1(view[size:])):
                size += count
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.fault = error
        self._on_progress(size)
        return size


@contextmanager
def _opened(path: str, content: bytes | None, on_progress: Callable[[int], object]) -> Iterator[io.BufferedReader]:
    with ExitStack() as stack:
        if content is not None:
            source = _Source(io.BytesIO(content))
        else:
            source = _Source(sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb")), on_progress)
        stream: io.BufferedReader = io.BufferedReader(source, 2**16)
        if stream.peek().startswith(b"\x1f\x8b"):
            source = _Source(gzip.GzipFile(fileobj=stream))
            stream = io.BufferedReader(source, 2**16)
        yield stream
        if source.fault:
            raise source.fault


def _read_stream(path: str, stream: io.BufferedReader) -> Iterator[Found | Lines]:
    start = stream.peek()
    encoding = json.detect_encoding(start)
    head = start.decode(encoding, "replace").replace("\r", "\n")
    if start.startswith(b"PAR1"):
        from codescan.transcripts.formats import parquet
        from codescan.transcripts.records import read_value

        in_place = os.path.isfile(path) and os.path.getsize(path) > 2**20 and not path.endswith(".gz")
        for number, row in enumerate(parquet.rows(path if in_place else io.BytesIO(stream.read())), 1):
            yield from [row] if isinstance(row, Problem) else read_value(row, number)
    elif not head.strip() and len(start) < 2**16:
        yield Hint("it is empty")
    elif path.lower().removesuffix(".gz").endswith((".py", ".pyw")):
        yield read_script(stream.read(MAX_RECORD_SIZE + 1), encoding)
    elif "\0" in head[:1024]:
        yield Hint("it is not text")
    else:
        from codescan.transcripts.texts import read_text

        yield from read_text(decoded(stream, encoding), head, is_piped=path == STDIN)
