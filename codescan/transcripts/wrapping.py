"""Tells where a console may have wrapped a long line, which it does with no marker."""

import ast
import warnings
from collections.abc import Sequence

from codescan.transcripts.model import Step

WRAPPED = "was wrapped by the console, so its line breaks are not known"

MAX_SUSPECT_BREAKS = 40
"""Each costs a parse. A step with more is taken to be wrapped."""


def step_of(rows: list[str], width: int) -> Step:
    """A break is in doubt if the next word would not have fitted, and matters if the code could mean another thing."""
    step = Step(code="\n".join(rows), verbatim=True)
    suspects = [index for index in range(len(rows) - 1) if _may_be_wrapped(rows[index], rows[index + 1], width)]
    if not suspects:
        return step
    if len(suspects) > MAX_SUSPECT_BREAKS:
        step.damage = WRAPPED
        return step
    printed = _meaning(_joined(rows, set(), width))
    if isinstance(printed, SyntaxError):
        step.damage, step.repaired = WRAPPED, _repair(rows, suspects, width)
        return step
    for index in suspects:
        other = _meaning(_joined(rows, {index}, width))
        if not isinstance(other, SyntaxError) and other != printed:
            step.damage = WRAPPED
            break
    return step


def rejoin(rows: Sequence[str], width: int) -> str:
    """Undo the wrapping of what was one line."""
    return _joined(rows, set(range(len(rows))), width)


def is_ambiguous(rows: Sequence[str], width: int) -> bool:
    """Whether some row is filled by one word, which may or may not go on in the next."""
    return any(_is_folded(row, width) for row in rows[:-1])


def _may_be_wrapped(row: str, following: str, width: int) -> bool:
    if not row or not following or following[0] == " ":
        return False
    word = following.partition(" ")[0]
    gap = 2 if word.startswith("#") else 1
    return _cells(row) + gap + _cells(word) > width


def _is_folded(row: str, width: int) -> bool:
    return " " not in row.lstrip() and _cells(row) >= width - 1


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Slow to import, and seldom needed.

    return cell_len(text)


def _joined(rows: Sequence[str], breaks: set[int], width: int) -> str:
    def gap(index: int) -> str:
        return "\n" if index not in breaks else "" if _is_folded(rows[index], width) else " "

    return "".join(row + gap(index) for index, row in enumerate(rows)).rstrip()


def _repair(rows: Sequence[str], suspects: list[int], width: int) -> str | None:
    """Close the break nearest to each syntax error, until the code parses."""
    closed: set[int] = set()
    while isinstance(error := _meaning(code := _joined(rows, closed, width)), SyntaxError):
        line_ends = [index for index in range(len(rows)) if index not in closed]
        line = min(error.lineno or 1, len(line_ends)) - 1
        # An open string goes on in the next row. Any other error is more often the tail of the row before.
        nearest = line_ends[line] if "unterminated" in error.msg or not line else line_ends[line - 1]
        remaining = [index for index in suspects if index not in closed]
        if not remaining:
            return None
        closed.add(min(remaining, key=lambda index: abs(index - nearest)))
    return code


def _meaning(code: str) -> str | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(code))
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
