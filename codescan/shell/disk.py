"""Files as one command sees them. Each access is reported as an effect."""

import posixpath
import re
from fnmatch import fnmatchcase

from codescan.effects import FileAccess, FileAction, Request
from codescan.holes import ANY
from codescan.shell.ledger import DESCRIPTOR_PATH, GLOB, Ledger, join_path
from codescan.shell.state import Origins, State, Stream, either

_SOCKET = re.compile(r"/dev/(tcp|udp)/([^/]+)/([^/]+)")
_NOT_FILES = frozenset({"", "/dev/null", "/dev/tty", "/dev/zero", "/dev/random", "/dev/urandom"})


class Disk:
    def __init__(self, ledger: Ledger, state: State, cwd: str, via: str) -> None:
        self.ledger = ledger
        self.state = state
        self.cwd = cwd
        self.via = via
        self.origins: Origins = frozenset()
        """Of everything that has been read."""

    def access(self, action: FileAction, path: str, *, recursive: bool = False, content: str | None = None) -> None:
        full = join_path(self.cwd, path) if path else ""
        if socket := _SOCKET.fullmatch(full):
            self.ledger.report(Request(f"{socket[1]}://{socket[2]}:{socket[3]}", "CONNECT", via=self.via))
        elif full and (action not in ("read", "write") or not (full in _NOT_FILES or DESCRIPTOR_PATH.fullmatch(full))):
            self.ledger.spend(characters=len(full) + len(content or ""))
            self.ledger.report(FileAccess(action, full, recursive, content, via=self.via))

    def written(self, path: str) -> tuple[Stream, ...]:
        """What the file may hold. Empty if the run did not write it."""
        contents = self.ledger.contents(self.state, join_path(self.cwd, path))
        self.origins = self.origins.union(*(content.origins for content in contents))
        return contents

    def written_under(self, folder: str) -> list[str]:
        return self.ledger.written_under(self.state, join_path(self.cwd, folder))

    def namesakes(self, name: str) -> tuple[Stream, ...]:
        """The run's files of this name, for when the folder is unknown."""
        paths = [f"/{path}" for path in self.written_under("/") if posixpath.basename(path) == name]
        return tuple(content for path in paths for content in self.written(path))

    def matching(self, pattern: str) -> list[str]:
        """The files of the run that a glob may stand for. Any other path stands for itself."""
        wildcard = GLOB.search(pattern)
        if not wildcard:
            return [pattern]
        folder = posixpath.dirname(pattern[: wildcard.start()])
        paths = (posixpath.join(folder, path) for path in self.written_under(folder))
        return [path for path in paths if fnmatchcase(path, pattern.replace("**/", "*"))]

    def read(self, path: str, *, recursive: bool = False) -> Stream:
        self.access("read", path, recursive=recursive)
        if path == "/dev/null":
            return Stream()
        if contents := self.written(path):
            self.ledger.spend(0, characters=sum(len(content.text) for content in contents))
            return either(contents)
        is_plain_file = not (GLOB.search(path) or path.startswith(("/dev/", "/proc/")))
        return Stream(ANY, file=join_path(self.cwd, path) if is_plain_file else None)

    def write(self, path: str, content: Stream, *, append: bool = False, recursive: bool = False) -> None:
        self.access("write", path, recursive=recursive, content=None if content.text == ANY else content.text)
        self.remember(path, (content,), append=append)

    def edit(self, path: str, content: Stream) -> None:
        """Change a file in place. That does not make a file the run's own."""
        if any(map(self.written, self.matching(path))):
            self.write(path, content)
        else:
            self.access("write", path)

    def remember(self, path: str, contents: tuple[Stream, ...], *, append: bool = False, certain: bool = True) -> None:
        if path not in _NOT_FILES and not _SOCKET.fullmatch(path):
            for each in self.matching(path) or [path]:
                full = join_path(self.cwd, each)
                self.ledger.store(self.state, full, contents, append=append, certain=certain)

    def carry(self, source: str, destination: str, *, certain: bool = True) -> None:
        """Note that a file, or the files in a folder, are now at `destination` too."""
        inside = self.written_under(source)
        for path in inside:
            self.remember(posixpath.join(destination, path), self.written(posixpath.join(source, path)), certain=False)
        if not inside or self.written(source):
            # A copy of any other file is remembered too, or `cp /bin/rm x; ./x` would pass for a program named `x`.
            original = Stream(ANY, file=join_path(self.cwd, source))
            self.remember(destination, self.written(source) or (original,), certain=certain)
