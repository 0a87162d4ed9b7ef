"""A JSON array of any length, kept on disk until the rest of its document is known."""

import json
import shutil
import tempfile
from typing import TextIO

_IN_MEMORY = 2**22


class SpooledArray:
    PLACEHOLDER = "\0spooled"

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, "w+", encoding="ascii")  # noqa: SIM115
        self._separator = "\n"

    def append(self, item: object) -> None:
        self._file.write(f"{self._separator}    {json.dumps(item)}")
        self._separator = ",\n"

    def write_within(self, document: object, out: TextIO) -> None:
        """The array goes where the document first has `PLACEHOLDER`. All is ASCII, so a terminal acts on nothing."""
        head, _, tail = json.dumps(document, indent=2).partition(json.dumps(self.PLACEHOLDER))
        out.write(f"{head}[")
        with self._file:
            self._file.seek(0)
            shutil.copyfileobj(self._file, out)
        out.write(("]" if self._separator == "\n" else "\n  ]") + f"{tail}\n")
