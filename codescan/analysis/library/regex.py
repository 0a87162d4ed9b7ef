"""Regular expressions, run only where the pattern's worst case on that text is small."""

import math
import re
from functools import lru_cache, partial
from re import _constants as codes  # type: ignore[attr-defined]
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from codescan.analysis import calls, iteration, text
from codescan.analysis.budget import MAX_TEXT
from codescan.analysis.library.folding import ListOf, folder, pure
from codescan.analysis.library.registry import CONSTANTS, model
from codescan.analysis.machine import Machine
from codescan.analysis.values import ATOMS, NUMBER, UNKNOWN, Many, Value, is_exact
from codescan.holes import ANY

MAX_PATTERN = 1000
_STEPS_PER_CHARACTER = 4
"""Backtracking steps that take as long as one character of a pure function's cost."""
_REPEATS = (codes.MAX_REPEAT, codes.MIN_REPEAT, codes.POSSESSIVE_REPEAT)
_HOPELESS = 1 << 40


def _ambiguity(items: Any, length: int) -> tuple[int, int]:
    """A bound on the ways to match at one position: a count of fixed choices, and of repeats that share the text."""
    choices, repeats = 1, 0
    for code, detail in items:
        if code in _REPEATS:
            least, most, body = detail
            inner_choices, inner_repeats = _ambiguity(body, length)
            rounds = min(most, max(length, least) + 1)
            if inner_choices > 1 or inner_repeats:
                choices *= inner_choices ** min(rounds, 64)
                repeats += inner_repeats * rounds
            if body.getwidth()[0] == 0:
                choices *= max(least, 1)
            if most - least == 1:
                choices *= 2
            elif most > least:
                repeats += 1
        else:
            parts = [_ambiguity(part, length) for part in _subpatterns(detail)]
            if parts:
                choices *= sum(part[0] for part in parts)
                repeats += max(part[1] for part in parts)
            repeats += code is codes.GROUPREF
        choices, repeats = min(choices, _HOPELESS), min(repeats, 64)
    return choices, repeats


def _subpatterns(detail: Any) -> list[Any]:
    if isinstance(detail, _parser.SubPattern):
        return [detail]
    return [found for part in detail for found in _subpatterns(part)] if isinstance(detail, tuple | list) else []


@lru_cache(maxsize=256)
def _steps(pattern: str | bytes, flags: int, length: int) -> int:
    choices, repeats = _ambiguity(_parser.parse(pattern, flags), length)
    return choices * math.comb(length + repeats + 1, repeats + 1) * (1 + len(pattern) // 16)


def _compile_cost(pattern: Any, flags: int = 0) -> int:
    if isinstance(pattern, re.Pattern):
        return 0
    # A range of characters is compiled one character at a time, and the debug flag prints.
    wide_ranges = len(re.findall(r"-(?:\\[uUN]|[^\x00-\xff])", pattern)) if isinstance(pattern, str) else 0
    is_refused = len(pattern) > MAX_PATTERN or flags & re.DEBUG
    return MAX_TEXT + 1 if is_refused else 256 * len(pattern) + wide_ranges * MAX_TEXT // 2


def _match_cost(pattern: Any, string: Any, flags: int = 0) -> int:
    cost = _compile_cost(pattern, flags)
    if cost > MAX_TEXT:
        return cost
    source, flags = (pattern.pattern, pattern.flags) if isinstance(pattern, re.Pattern) else (pattern, flags)
    return cost + _steps(source, flags, len(string)) // _STEPS_PER_CHARACTER


def _split_cost(pattern: Any, string: Any, maxsplit: int = 0, flags: int = 0) -> int:
    return _match_cost(pattern, string, flags)


def _sub_cost(pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> int:
    references = repl.count("\\" if isinstance(repl, str) else b"\\")
    return _match_cost(pattern, string, flags) + (len(string) + 1) * (len(repl) + references * len(string))  # type: ignore[no-any-return]


def _split(pattern: Any, string: Any, maxsplit: int = 0, flags: int = 0) -> Any:
    return re.compile(pattern, flags).split(string, maxsplit)


def _substitute(method: str, pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> Any:
    return getattr(re.compile(pattern, flags), method)(repl, string, count)


pure("re", "compile", re, UNKNOWN, _compile_cost)
pure("re", "search match fullmatch finditer", re, UNKNOWN, _match_cost)
pure("re", "findall", re, ListOf(UNKNOWN), _match_cost)
pure("re.Pattern", "search match fullmatch finditer", re.Pattern, UNKNOWN, lambda p, string, *_: _match_cost(p, string))
pure("re.Pattern", "findall", re.Pattern, ListOf(UNKNOWN), lambda p, string, *_: _match_cost(p, string))
pure("re.Match", "group groups groupdict span", re.Match, cost=lambda match, *groups: len(match.string) * len(groups))
pure("re.Match", "start end", re.Match, NUMBER)
pure("re.Match", "expand", re.Match, ANY, lambda match, template: len(match.string) * len(template))
for _owner in ("re", "re.Pattern"):
    model(_owner, "split", splits=False)(folder(_split, ListOf(UNKNOWN), _split_cost))
    model(_owner, "subn", splits=False)(folder(partial(_substitute, "subn"), UNKNOWN, _sub_cost))

_sub_text = folder(partial(_substitute, "sub"), ANY, _sub_cost)
_find_all = folder(lambda pattern, string, flags: tuple(re.finditer(pattern, string, flags)), UNKNOWN, _match_cost)


@model("re", "sub")
@model("re.Pattern", "sub")
def _sub(m: Machine, /, pattern: Value, repl: Value, string: Value, count: Value = 0, flags: Value = 0) -> Value:
    if type(repl) in ATOMS:
        return _sub_text(m, pattern, repl, string, count, flags)
    matches = _find_all(m, pattern, string, flags)
    if type(matches) is not tuple or not is_exact(matches) or type(string) is not str or type(count) is not int:
        iteration.walk(m, (Many(UNKNOWN),), lambda match: calls.call(m, repl, [match], {}))
        return m.unknown(ANY)
    pieces, position = [], 0
    for match in matches[: count or None]:
        pieces += [string[position : match.value.start()], text.only_text(m, calls.call(m, repl, [match], {}))]
        position = match.value.end()
    return text.concat(m, [*pieces, string[position:]])


CONSTANTS.update({f"re.{name}": int(flag) for name, flag in re.RegexFlag.__members__.items()})
