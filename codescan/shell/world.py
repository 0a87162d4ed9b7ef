"""What the shell reader is given, and what it may ask of the run around it."""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from codescan.effects import Cause, DynamicCode, Effect


class Launch(Struct, frozen=True):
    """A process about to start. Any of its text may have holes."""

    command: str | tuple[str, ...]
    """Text for a shell to read, or an argv whose first word is the program that really runs."""
    cwd: str = ""
    """Empty while it is the working folder."""
    env: Mapping[str, str] = {}
    """The variables that the run is known to have set. Any other has an unknown value."""
    stdin: str | None = None
    """What the step feeds it. None means that the step feeds it nothing."""


class World(Protocol):
    """Paths are absolute or relative to the working folder, and need not be normalised."""

    workdir: str
    home: str

    def contents(self, path: str) -> Sequence[str] | None:
        """What the file may hold if the run wrote it (`ANY` where that is unknown), or else None."""

    def wrote(
        self, path: str, content: str, *, append: bool = False, certain: bool = True, origins: Sequence[str] = ()
    ) -> None:
        """Remember a write. One that may not happen, or may fail, is not `certain`."""

    def origins(self, path: str) -> Sequence[str]:
        """The programs whose output may be in the file, such as `curl`: the `origins` that `wrote` was given."""

    def written_under(self, folder: str) -> Sequence[str]:
        """The files that the run wrote anywhere below `folder`, relative to it."""

    def linked(self, link: str, target: str) -> None:
        """Remember a symbolic link. A relative `target` starts from the link's folder."""

    def python(self, source: str, launch: Launch) -> Sequence[Effect]:
        """The effects of a new interpreter running `source`. `launch.command` is its `sys.argv`."""


class EmptyWorld:
    """For a launch with no run around it. It remembers nothing, and cannot read Python."""

    def __init__(self, workdir: str | None = None, home: str | None = None) -> None:
        self.workdir = workdir or os.getcwd()
        self.home = home or os.path.expanduser("~")

    def contents(self, path: str) -> Sequence[str] | None:
        return None

    def wrote(
        self, path: str, content: str, *, append: bool = False, certain: bool = True, origins: Sequence[str] = ()
    ) -> None:
        return None

    def origins(self, path: str) -> Sequence[str]:
        return ()

    def written_under(self, folder: str) -> Sequence[str]:
        return ()

    def linked(self, link: str, target: str) -> None:
        return None

    def python(self, source: str, launch: Launch) -> Sequence[Effect]:
        return [DynamicCode(Cause.EVAL, "runs Python that was not read")]
