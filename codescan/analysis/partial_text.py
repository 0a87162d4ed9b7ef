"""Holes inside the analysis, which tells apart two more kinds than effects do."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import TypeGuard

from codescan import holes
from codescan.holes import ANY, PLAIN

DIGITS = "\ufdd4"
"""A number, written out."""
ARITHMETIC = "\ufdd5"
"""Digits, operators and brackets, possibly none. It cannot name anything, so `eval` of it has no effects."""
NAME = "\ufdd6"
"""An entry of a folder. It holds no slash, so it is plain in a path, though not in a command."""

HOLE = re.compile(f"[{ANY}-{NAME}]")
_ARITHMETIC = re.compile(f"[-+*/%().\\d {DIGITS}{ARITHMETIC}]*", re.ASCII)
_LOOSE_HOLE = re.compile(f"[{ANY}{holes.QUOTED}{holes.MORE}{ARITHMETIC}{NAME}]")


def has_holes(text: str) -> bool:
    return not text.isascii() and HOLE.search(text) is not None


def is_known_text(value: object) -> TypeGuard[str]:
    return type(value) is str and not has_holes(value)


def has_loose_holes(text: str) -> bool:
    """Whether a hole could hold spaces, quotes or slashes, or nothing at all."""
    return not text.isascii() and _LOOSE_HOLE.search(text) is not None


def is_arithmetic(text: str) -> bool:
    return _ARITHMETIC.fullmatch(text) is not None


def hole_for(*texts: str) -> str:
    """The narrowest hole that stands for any mix of pieces of `texts`."""
    return ARITHMETIC if all(map(is_arithmetic, texts)) else ANY


def known_start(text: str) -> str:
    return text if text.isascii() else HOLE.split(text, 1)[0]


def known_end(text: str) -> str:
    return known_start(text[::-1])[::-1]


def exported(text: str) -> str:
    """The same text with only the holes that effects know."""
    return text if text.isascii() else text.replace(DIGITS, PLAIN).replace(ARITHMETIC, ANY).replace(NAME, ANY)


def exported_path(path: str) -> str:
    return exported(path.replace(NAME, PLAIN))


def could_be(template: str, text: str) -> bool:
    return holes.could_be(exported(template), text)


def _known_common_start(texts: Sequence[str]) -> str:
    return known_start(commonprefix(texts))  # noqa: RUF071


def common_template(texts: Sequence[str]) -> str:
    """One text, with one hole, that stands for each of `texts`."""
    start = _known_common_start(texts)
    rests = [text[len(start) :] for text in texts]
    end = _known_common_start([rest[::-1] for rest in rests])[::-1]
    return start + hole_for(*(rest[: len(rest) - len(end)] for rest in rests)) + end
