"""Reads what `repr` made of steps and tool calls, without running it."""

import ast
import re
import warnings
from collections.abc import Iterator

_STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
# An unclosed string takes the rest of the text, so that a cut one is searched only once.
_TOKEN = re.compile(rf"""{_STRING}|(?P<cut>['"][\s\S]*)|(?P<object><[^<>\n]{{1,200}}+>)|(?P<bracket>[][(){{}}])""")
_ENUM_MEMBER = re.compile(r"<[\w.]+: ('[\w-]*')>")


def parse(text: str) -> object:
    """A dataclass becomes a dict, an enum its value, and any other object None. Raises ValueError."""
    if "<" in text:
        text = _TOKEN.sub(lambda token: _stand_in(token[0]) if token["object"] else token[0], text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("the text is cut short, or is not a Python repr") from error


def _stand_in(text: str) -> str:
    member = _ENUM_MEMBER.fullmatch(text)
    return member[1] if member else "None"


def elements(text: str) -> Iterator[str]:
    """The text of each dict or dataclass in a list. The last may be cut short."""
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if not token["bracket"]:
            continue
        depth += 1 if token[0] in "[({" else -1
        if depth == 1:
            if token[0] != "[" or start:
                yield text[start : token.end()].lstrip(", \n")
            start = token.end()
    if depth:
        yield text[start:]


def _value(node: ast.expr) -> object:
    match node:
        case ast.Constant(value=str() | int() | float() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.Call(args=[message], keywords=[]):
            return _value(message)
        case ast.Call(keywords=keywords):
            return {keyword.arg: _value(keyword.value) for keyword in keywords}
    return None
