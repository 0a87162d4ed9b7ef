"""Finds files, and tells from its content what each one is."""

import ast
import gzip
import io
import json
import os
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import decode_source
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from codescan.transcripts.assembly import Assembler
from codescan.transcripts.documents import read_document
from codescan.transcripts.formats import console
from codescan.transcripts.limits import MAX_RECORD_SIZE, TOO_LARGE
from codescan.transcripts.model import Hint, Problem, Reading, Run, Step
from codescan.transcripts.records import SAVED_AS_TEXT, Found, read_value

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STDIN = "-"
BLOCK_SIZE = 2**18

_SKIPPED_FOLDERS = frozenset({".git", ".hg", "__pycache__", "node_modules", ".mypy_cache", ".ipynb_checkpoints"})
_JSON = re.compile(r"""\s*+(?:(?:\[\s*+){0,9}(?:\{\s*+(?:["}]|$)|\]\s*+$|$)|(?:\[\s*+){10}|\[\s*"|"\[)""")
_JSON_LINE = re.compile(r'^\[?\s{0,9}\{\s*"', re.MULTILINE)
_UNKNOWN = "it is not Python, a notebook, a console log or a transcript in JSON"


class Lines(Struct, frozen=True):
    """Whole lines of a JSONL file, which any process can read without the others."""

    text: str
    line: int

    def read(self) -> Iterator[Found]:
        for number, line in enumerate(self.text.split("\n"), self.line):
            if not line:
                continue
            try:
                value = msgspec.json.decode(line)
            except (ValueError, RecursionError):
                yield from read_document(io.StringIO(line).read, number)
            else:
                yield from read_value(value, number)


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
        for item in part.read() if isinstance(part, Lines) else (part,):
            yield from (item,) if isinstance(item, Run | Problem | Hint) else assembler.add(item)
    yield from assembler.close()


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

        in_place = os.path.isfile(path) and os.path.getsize(path) > 2**20 and not path.endswith(".gz")
        for number, row in enumerate(parquet.rows(path if in_place else io.BytesIO(stream.read())), 1):
            yield from [row] if isinstance(row, Problem) else read_value(row, number)
    elif not head.strip() and len(start) < 2**16:
        yield Hint("it is empty")
    elif path.lower().removesuffix(".gz").endswith((".py", ".pyw")):
        yield _python(stream.read(MAX_RECORD_SIZE + 1), encoding)
    elif "\0" in head[:1024]:
        yield Hint("it is not text")
    elif _JSON.match(head) and not console.shows_code(head):
        yield from _read_json(_text(stream, encoding))
    elif SAVED_AS_TEXT.match(head):
        text = _text(stream, encoding).read(MAX_RECORD_SIZE + 1)
        yield from [Problem(TOO_LARGE)] if len(text) > MAX_RECORD_SIZE else read_value(text, 1)
    else:
        yield from _read_text(path, stream, encoding)


def _text(stream: IO[bytes], encoding: str) -> IO[str]:
    """A byte that is not of the encoding stays apparent, and spoils only the step that holds it."""
    return io.TextIOWrapper(stream, encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def _read_text(path: str, stream: io.BufferedReader, encoding: str) -> Iterator[Found | Lines]:
    text = _text(stream, encoding)
    head = text.read(2**20)
    head += text.readline(MAX_RECORD_SIZE)
    is_log = console.recognises(head)
    if len(head) < 2**20 and _is_python(head):
        yield _python(head.encode(errors="surrogateescape"), "utf-8")
    elif not is_log and _holds_records(head):
        yield from read_document(_chained(head, text))
    elif not is_log and path == STDIN and len(head) < 2**20:
        yield _python(head.encode(errors="surrogateescape"), "utf-8")
    else:
        yield Hint("the log shows no code being run" if is_log else _UNKNOWN)
        yield from console.read(chain(io.StringIO(head), iter(lambda: text.readline(MAX_RECORD_SIZE), "")))


def _is_python(text: str) -> bool:
    """A word or a heading parses too, so it must also do something."""
    if re.match(r"#!.*python", text):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            return any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _python(source: bytes, encoding: str) -> Run | Problem:
    if len(source) > MAX_RECORD_SIZE:
        return Problem(TOO_LARGE)
    try:
        # Python obeys a `coding` comment, which can hide code from any other reading.
        code = decode_source(source) if encoding.startswith("utf-8") else _text(io.BytesIO(source), encoding).read()
    except (SyntaxError, ValueError, LookupError) as error:
        return Problem(f"it cannot be decoded: {error}")
    return script_run(code)


def script_run(code: str, path: str = "") -> Run:
    return Run(steps=[Step(code=code, number=1, line=1, verbatim=True)], path=path, is_script=True)


def _read_json(text: IO[str]) -> Iterator[Found | Lines]:
    yield Hint("its JSON holds no step, tool call or reply with code")
    head = text.read(BLOCK_SIZE)
    for _ in range(3):  # Long lines too must show their pattern.
        head += text.readline(MAX_RECORD_SIZE) if head.count("\n") < 3 or not head.endswith("\n") else ""
        if not head.endswith("\n"):
            break
    if not _is_jsonl(head):
        yield from read_document(_chained(head, text))
        return
    line = 1
    while head:
        last = head.rfind("\n") + 1
        if len(head) - last >= MAX_RECORD_SIZE:
            head = head[:last]
            yield Problem(TOO_LARGE, line + head.count("\n"))
            while (rest := text.readline(BLOCK_SIZE)) and not rest.endswith("\n"):
                pass
            head += "\n"
        yield Lines(head, line)
        line += head.count("\n")
        head = text.read(BLOCK_SIZE)
        head += text.readline(MAX_RECORD_SIZE)


def _is_jsonl(head: str) -> bool:
    """The first line is a whole value or, if it is damaged, the next two are. All else is read the slow, sure way."""
    lines = list(islice(filter(str.strip, io.StringIO(head)), 3))
    if len(lines) < 2:
        return False
    first, *following = lines
    return _is_value(first) or (len(following) == 2 and all(map(_is_value, following)))


def _is_value(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _holds_records(head: str) -> bool:
    """JSON may follow a title or other output."""
    found = read_document(io.StringIO(head).read) if _JSON_LINE.search(head) else ()
    return any(not isinstance(item, Problem) for item in found)


def _chained(head: str, text: IO[str]) -> Callable[[int], str]:
    unread = [head]
    return lambda size: unread.pop() if unread else text.read(size)
