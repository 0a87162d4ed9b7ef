"""What has been found in one launch so far, and the files that it wrote."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager

from codescan.effects import Command, Effect
from codescan.holes import ANY, HOLE, MORE, QUOTED, could_be
from codescan.shell.limits import CHARACTERS_PER_STEP, MAX_DEPTH, MAX_STEPS, MAX_TEXT, LimitError
from codescan.shell.state import Contents, State, Stream, bounded
from codescan.shell.world import World

STDIN_PATHS = frozenset({"/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"})
STDOUT_PATHS = frozenset({"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"})
DESCRIPTOR_PATH = re.compile(r"/dev/(?:fd/.*|stdin|stdout|stderr)|/proc/[^/]+/fd/.*")
GLOB = re.compile(r"[*?]|\[[^\[\]]*\]")


def join_path(folder: str, path: str) -> str:
    path = path.replace(MORE, ANY).replace(QUOTED, ANY)
    return path if not folder or path.startswith(("/", ANY)) else posixpath.join(folder, path)


def substitute(text: str, marker: str, value: str) -> str:
    """Like `str.replace`, but unknown where the result would be too long."""
    return text.replace(marker, value) if text.count(marker) * len(value) <= MAX_TEXT else ANY


class Ledger:
    def __init__(self, world: World) -> None:
        self.world = world
        self.commands: list[Command | None] = []
        self.effects: dict[object, Effect] = {}
        self.unreadable = ""
        self.aliases: dict[str, set[str]] = {}
        self.exported: set[str] = set()
        """The functions that a child shell may inherit."""
        self.descriptors: dict[int, str] = {}
        """The path of each process substitution, by the identity of its node."""
        self.certain = True
        """Everything so far is sure to have run."""
        self._before: dict[str, tuple[Stream, ...]] = {}
        self._steps = 0
        self._depth = 0

    def cannot_read(self, reason: str) -> None:
        self.unreadable = self.unreadable or reason

    def report(self, effect: Effect) -> None:
        self.effects.setdefault(repr(effect), effect)  # A tool call's arguments cannot be hashed.

    def spend(self, steps: int = 1, *, characters: int = 0) -> None:
        self._steps += steps * CHARACTERS_PER_STEP + characters
        if self._steps > MAX_STEPS * CHARACTERS_PER_STEP:
            raise LimitError("it takes too much work to follow")

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth >= MAX_DEPTH:
            raise LimitError("it is nested too deeply")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def absolute(self, path: str) -> str:
        return path if path.startswith(ANY) else posixpath.normpath(posixpath.join(self.world.workdir, path))

    def contents(self, state: State, path: str) -> tuple[Stream, ...]:
        """What the file may hold. Empty if the run did not write it."""
        key = self.absolute(path)
        if key in STDIN_PATHS:
            return (state.stdin or Stream(),)
        if key not in state.files and DESCRIPTOR_PATH.fullmatch(key):
            return (Stream(ANY),)
        found: list[Stream] = []
        for content in state.files.get(key, (None,)):
            found += [content] if content else self._held_before(key)
        # A write to a path that is only partly known may have landed here.
        for other, contents in state.files.items() if not all(map(str.isascii, state.files)) else ():
            if other != key and ANY in other and HOLE.sub("", other).strip("/") and could_be(other, key):
                found += filter(None, contents)
        self.spend(0, characters=len(state.files))
        return tuple(dict.fromkeys(found))

    def _held_before(self, key: str) -> tuple[Stream, ...]:
        if key not in self._before:
            texts = self.world.contents(key) or ()
            self._before[key] = tuple(Stream(text, frozenset(self.world.origins(key))) for text in texts)
        return self._before[key]

    def written_under(self, state: State, folder: str) -> list[str]:
        prefix = self.absolute(folder).rstrip("/") + "/"
        own = [path.removeprefix(prefix) for path in state.files if path.startswith(prefix)]
        found = list(dict.fromkeys([*own, *self.world.written_under(self.absolute(folder))]))
        self.spend(len(found))
        return found

    def store(self, state: State, path: str, new: tuple[Stream, ...], *, append: bool, certain: bool = True) -> None:
        key = self.absolute(path)
        old = self.contents(state, key)
        if append:
            new = tuple(before + after for before in old or (Stream(),) for after in new)
        contents: Contents = bounded(new if certain else (*state.files.get(key, (None,)), *new))
        state.files = {**state.files, key: contents}
        if DESCRIPTOR_PATH.fullmatch(key):
            return
        for index, content in enumerate(filter(None, contents)):
            self.spend(characters=len(content.text))
            replaces = self.certain and certain and not index
            self.world.wrote(key, content.text, certain=replaces, origins=sorted(content.origins))

    def refresh(self, state: State, path: str) -> None:
        """Take up what Python wrote to a file."""
        key = self.absolute(path)
        self._before.pop(key, None)
        state.files = {other: contents for other, contents in state.files.items() if other != key}
