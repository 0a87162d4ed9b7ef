"""Changes to a fuzzer's input that keep its structure, since changed bytes seldom parse."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

from codescan.holes import ANY, MORE, PLAIN, QUOTED

TOKEN = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\w+|\s+|.""", re.DOTALL)

ODD_TEXT = ("", " ", "\0", "\ud800", "\n", "-", "--", "/", "..", "~", "*", "[", "%", "{", "\\", "²", "İ", "9" * 5000)
_ODD_CONTAINERS: tuple[object, ...] = ([], {}, [[]], [None], {"": {}})
ODD_VALUES = (None, True, 0, -1, 10**30, 1e308, ANY, QUOTED, PLAIN, MORE, *ODD_TEXT, *_ODD_CONTAINERS)
_ODD_EXPRESSIONS = (*map(ascii, ODD_VALUES), "...", "b'\\xff'", "1j", "1e999", "()", "set()", "more()", "[*more()]")

Change = Callable[[str, str, Random], str]
"""From an input and another to borrow from, to a new input."""


def change_tokens(text: str, donor: str, random: Random) -> str:
    pool = TOKEN.findall(donor) if random.random() < 0.8 else [*ODD_TEXT, ANY, QUOTED, PLAIN]
    return "".join(_splice(TOKEN.findall(text), pool, random))


def change_lines(text: str, donor: str, random: Random) -> str:
    return "\n".join(_splice(text.split("\n"), donor.split("\n"), random))


def _splice(pieces: list[str], pool: Sequence[str], random: Random) -> list[str]:
    at, source = random.randint(0, len(pieces)), random.randint(0, len(pool))
    pieces[at : at + random.choice((0, 1, 1, 2))] = pool[source : source + random.choice((0, 1, 1, 1, 2, 5))]
    return pieces


def change_toml_value(text: str, donor: str, random: Random) -> str:
    """Give a key the value of some other key, or an odd one."""
    lines = text.split("\n")
    at = random.randrange(len(lines))
    borrowed = random.choice(donor.split("\n")).partition(" = ")[2]
    lines[at] = f"{lines[at].partition(' = ')[0]} = {borrowed or json.dumps(random.choice(ODD_VALUES))}"
    return "\n".join(lines)


def change_json(text: str, donor: str, random: Random) -> str:
    """Drop or replace one value of a JSON document, or of one line of JSON Lines."""
    for parts in ([text], text.split("\n")):
        at = random.randrange(len(parts))
        try:
            root = [json.loads(parts[at])]
            places = list(_json_places(root))
        except (ValueError, RecursionError):
            continue
        holder, key = random.choice(places)
        other, other_key = random.choice(places)
        if holder is not root and random.random() < 0.2:
            del holder[key]
        elif isinstance(holder[key], str) and random.random() < 0.4:
            holder[key] = random.choice((change_json, change_tokens))(holder[key], donor, random)
        else:
            holder[key] = random.choice((random.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))))
        parts[at] = json.dumps(root[0])
        return "\n".join(parts)
    return change_tokens(text, donor, random)


def _json_places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _json_places(holder[key])


def change_syntax(text: str, donor: str, random: Random) -> str:
    """Replace, insert or drop one node of a Python program."""
    try:
        tree, other = parse_quietly(text), parse_quietly(random.choice((donor, donor, text)))
        holder, field, node = random.choice(list(_syntax_places(tree)))
        family = ast.expr if isinstance(node, ast.expr) else ast.stmt if isinstance(node, ast.stmt) else type(node)
        new = random.choice([each for each in ast.walk(other) if isinstance(each, family)])
        if family is ast.expr and random.random() < 0.3:
            new = parse_quietly(random.choice(_ODD_EXPRESSIONS)).body[0].value
        elif isinstance(node, ast.Attribute) and isinstance(new, ast.Attribute):
            new.value = node.value
        elif isinstance(node, ast.Call) and isinstance(new, ast.Call):
            new.func = node.func
        siblings = getattr(holder, field)
        if isinstance(siblings, list):
            at = siblings.index(node)
            siblings[at : at + 1] = random.choice(([new], [new], [new, node], [node, new], []))
        else:
            setattr(holder, field, new)
        if random.random() < 0.3:  # What was borrowed means more with its imports.
            tree.body[:0] = [each for each in other.body if isinstance(each, ast.Import | ast.ImportFrom)][:2]
        return ast.unparse(tree)
    except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return change_lines(text, donor, random)


def _syntax_places(tree: ast.AST) -> Iterator[tuple[ast.AST, str, ast.AST]]:
    for holder in ast.walk(tree):
        for field, value in ast.iter_fields(holder):
            for node in value if isinstance(value, list) else [value]:
                if isinstance(node, ast.stmt | ast.expr | ast.keyword | ast.arguments):
                    yield holder, field, node


def parse_quietly(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def shrink(text: str, still_fails: Callable[[str], bool], tries: int = 600) -> str:
    """Drop lines and then tokens, for as long as the failure stays."""
    for split in (lambda whole: whole.splitlines(keepends=True), TOKEN.findall):
        pieces = split(text)
        size = len(pieces)
        while size := size // 2:
            for at in reversed(range(0, len(pieces), size)):
                if (tries := tries - 1) > 0 and still_fails("".join(pieces[:at] + pieces[at + size :])):
                    del pieces[at : at + size]
        text = "".join(pieces)
    return text
