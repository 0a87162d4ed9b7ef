"""The resolved view: a step's source with its known values put in, and its comments and layout kept."""

from collections.abc import Mapping

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from codescan.effects import Span
from codescan.holes import ANY, HOLE, show

MAX_VALUE = 500
"""Characters of a value that is put in."""

_LITERALS = (cst.SimpleString, cst.BaseNumber, cst.List, cst.Tuple, cst.Dict, cst.Set)


def resolved_view(code: str, values: Mapping[Span, object], *, keep_lines: bool = False) -> str:
    """Code that libcst cannot read comes back as it is. `keep_lines` holds every line at its number."""
    if not values:
        return code
    try:
        wrapper = MetadataWrapper(cst.parse_module(code), unsafe_skip_copy=True)
        return wrapper.visit(_Resolver(values, keep_lines)).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, UnicodeError):
        return code


class _Resolver(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, values: Mapping[Span, object], keep_lines: bool) -> None:
        super().__init__()
        self._values = values
        self._keep_lines = keep_lines
        self._parents: list[cst.CSTNode] = []
        self._replacement: cst.BaseExpression | None = None

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._replacement = self._resolve(node) if isinstance(node, cst.BaseExpression) else None
        self._parents.append(node)
        # Inside an f-string, a value's quotes could end the string.
        return self._replacement is None and not isinstance(node, cst.BaseString)

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        self._parents.pop()
        replacement, self._replacement = self._replacement, None
        return replacement or updated_node  # type: ignore[return-value]

    def _resolve(self, node: cst.BaseExpression) -> cst.BaseExpression | None:
        where = self.get_metadata(PositionProvider, node)
        assert isinstance(where, CodeRange)
        span = Span(where.start.line, where.start.column, where.end.line, where.end.column)
        if span not in self._values or isinstance(node, _LITERALS):
            return None
        value = self._values[span]
        is_receiver = isinstance(self._parents[-1], cst.Attribute | cst.Subscript)
        if isinstance(value, str) and not HOLE.sub("", value) and value:
            return None
        if is_receiver and isinstance(value, list | dict):
            return None  # `['a'].append(x)` would hide which list grows.
        text = _spell(value)
        if len(text) > MAX_VALUE or (span.end_line > span.line and _holds_comment(node)):
            return None
        if isinstance(value, int | float) and (is_receiver or value < 0) and not isinstance(node, cst.UnaryOperation):
            text = f"({text})"
        if self._keep_lines and span.end_line > span.line:
            text = "(" + text + "\n" * (span.end_line - span.line) + ")"
        replacement = cst.parse_expression(text)
        return replacement.with_changes(lpar=[*node.lpar, *replacement.lpar], rpar=[*replacement.rpar, *node.rpar])


def _holds_comment(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Comment) or any(map(_holds_comment, node.children))


def _spell(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_spell, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spell(key)}: {_spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spell, value))}]"
    return "..." if value == ANY else repr(show(value) if isinstance(value, str) else value)
