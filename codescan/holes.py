"""Text that is only partly known.

A hole is one Unicode noncharacter in an ordinary `str`, so joining and searching need no special type. Scanned text
that holds such a character counts as unknown there, which errs toward refusing.
"""

import re
import shlex
from collections.abc import Iterable

ANY = "\ufdd0"
"""Any text at all. In shell text it could end the command and start another."""

QUOTED = "\ufdd1"
"""Any text, after `shlex.quote`. Outside other quotes, a shell reads it as part of one word."""

PLAIN = "\ufdd2"
"""A number, a timestamp or a generated name: letters, digits and `_.+-`, never empty and never `..`."""

MORE = "\ufdd3"
"""As a whole element of an argv: any number of further arguments."""

HOLE = re.compile(f"[{ANY}-{MORE}]")
WIDE = re.compile(f"[{ANY}{QUOTED}{MORE}]")
"""The holes that could hold anything, separators and leading dashes included."""


def has_holes(text: str) -> bool:
    return not text.isascii() and HOLE.search(text) is not None


def is_wide(text: str) -> bool:
    return not text.isascii() and WIDE.search(text) is not None


def show(text: str) -> str:
    """Spell the holes for a reader."""
    return text if text.isascii() else HOLE.sub("<?>", text.replace(MORE, "<?...>"))


def could_be(template: str, text: str) -> bool:
    """Whether some filling of the holes turns `template` into `text`."""
    first, *rest = HOLE.split(template)
    if not rest:
        return template == text
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(rest[-1])


def join_argv(argv: Iterable[str]) -> str:
    """Like `shlex.join`, except that a hole alone is no reason to quote."""
    return " ".join(word if _needs_no_quotes(word) else shlex.quote(word) for word in argv)


def _needs_no_quotes(word: str) -> bool:
    filled = HOLE.sub("x", word)
    return shlex.quote(filled) == filled
