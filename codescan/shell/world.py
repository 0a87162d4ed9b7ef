"""What the shell reader is given, and what it may ask of the run around it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from codescan.effects import Effect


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

    def wrote(self, path: str, content: str, *, append: bool = False, certain: bool = True) -> None:
        """Remember a write. One that may not happen, or may fail, is not `certain`."""

    def python(self, source: str, launch: Launch) -> Sequence[Effect]:
        """The effects of a new interpreter running `source`. `launch.command` is its `sys.argv`."""
