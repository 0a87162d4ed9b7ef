"""One module a format. Those made of JSON records are a `RecordFormat`."""

from collections.abc import Iterable
from typing import Protocol

from codescan.transcripts.formats import (
    adk,
    agent_framework,
    decisions,
    memory,
    messages,
    notebook,
    openhands,
    plain,
    spans,
)
from codescan.transcripts.model import Event, Hint, Json, Run


class RecordFormat(Protocol):
    NAME: str
    KEYS: tuple[str, ...]
    """Every record of the format has one of these."""

    def recognises(self, record: Json) -> bool: ...

    def read(self, record: Json) -> Iterable[Event | Run | Hint]:
        """May raise ValueError, TypeError, LookupError or AttributeError for a malformed record."""


FORMATS: tuple[RecordFormat, ...] = (
    decisions,
    memory,
    agent_framework,
    adk,
    messages,
    spans,
    openhands,
    notebook,
    plain,
)
_KEYS = [(frozenset(format.KEYS), format) for format in FORMATS]


def format_of(record: Json) -> RecordFormat | None:
    names = record.keys()
    for keys, format in _KEYS:
        if not names.isdisjoint(keys) and format.recognises(record):
            return format
    return None
