"""A quick proof that a step has no way to name an effect, which spares interpreting it.

An effect starts from a tool, from one of a few builtins, from a module that has sinks, or from an attribute whose name
the tables know. A step that mentions none of these is inert, whatever it computes.
"""

import ast
from collections.abc import Callable, Container, Iterable
from functools import cache
from typing import Any

from codescan.analysis import attributes, modules, own_modules, scopes
from codescan.analysis.library.registry import ALIASES, ANY_RECEIVER, CONSTANTS, GETTERS, MODELS
from codescan.analysis.tools import FINAL_ANSWER
from codescan.analysis.values import Unknown

# The tables mention these too, but only for pure functions and for sinks that `_loud_attributes` lists.
_QUIET_MODULES = frozenset(
    """collections copy datetime functools hashlib itertools json math matplotlib numpy random re string textwrap time
    typing""".split()
)
_REFLECTIVE_BUILTINS = frozenset("getattr setattr delattr globals locals vars type get_ipython __builtins__".split())
_LEAVES = frozenset({ast.Constant, ast.Pass, ast.Break, ast.Continue})
_PLAIN = {
    ast.Assert: ("test", "msg"),
    ast.BinOp: ("left", "right"),
    ast.BoolOp: ("values",),
    ast.Call: ("func", "args", "keywords"),
    ast.Compare: ("left", "comparators"),
    ast.Dict: ("keys", "values"),
    ast.Expr: ("value",),
    ast.FormattedValue: ("value", "format_spec"),
    ast.IfExp: ("test", "body", "orelse"),
    ast.JoinedStr: ("values",),
    ast.List: ("elts",),
    ast.Raise: ("exc", "cause"),
    ast.Return: ("value",),
    ast.Set: ("elts",),
    ast.Slice: ("lower", "upper", "step"),
    ast.Starred: ("value",),
    ast.Subscript: ("value", "slice"),
    ast.Tuple: ("elts",),
    ast.UnaryOp: ("operand",),
    ast.keyword: ("value",),
}


@cache
def _loud_names() -> list[str]:
    sinks = (name for name, row in MODELS.items() if row.has_effects)
    return [*sinks, *(name for name, value in CONSTANTS.items() if type(value) is Unknown)]


@cache
def _loud_attributes() -> frozenset[str]:
    owners = (ANY_RECEIVER, "pathlib", *_QUIET_MODULES)
    sinks = (name.rpartition(".")[2] for name in _loud_names() if name.partition(".")[0] in owners)
    return frozenset({*sinks, *attributes.INTERNALS, *modules.TELLING_NAMES})


@cache
def _loud_modules() -> frozenset[str]:
    known = {name.partition(".")[0] for name in (*MODELS, *CONSTANTS, *GETTERS, *ALIASES)}
    return frozenset(known | modules.TELLING_NAMES) - _QUIET_MODULES


@cache
def _quiet_builtins() -> frozenset[str]:
    loud = {name.removeprefix("builtins.") for name in _loud_names()} | _REFLECTIVE_BUILTINS
    return frozenset(scopes.BUILTINS.keys() - loud) | {FINAL_ANSWER, "__name__"}


class _Loud(Exception):
    pass


class Proof:
    """Walks a step and follows which names are certainly bound, since any other may be a tool.

    It holds only while every earlier step was inert too, for then no variable can hold a way to an effect.
    """

    def __init__(self, workdir: str) -> None:
        self._workdir = workdir
        self._tools: Container[str] = ()
        self._loud_attributes, self._quiet_builtins = _loud_attributes(), _quiet_builtins()
        self.assigned: set[str] = set()
        """Every name that the steps may have bound."""

    def bound_after(self, tree: ast.Module, bound: Iterable[str], tools: Container[str]) -> set[str] | None:
        """The names that are bound after an inert step, or None if it is not known to be inert."""
        self._tools = tools
        names = {*bound}
        try:
            self._all(tree.body, names)
        except (_Loud, RecursionError):
            return None
        return names

    def _all(self, nodes: Iterable[Any], bound: set[str]) -> None:
        for node in nodes:
            kind = type(node)
            if kind is ast.Name:
                name = node.id
                # In one dialect a tool wins over a function of the same name.
                if (name not in bound and name not in self._quiet_builtins) or name in self._tools:
                    raise _Loud
            elif kind in _PLAIN:
                for field in _PLAIN[kind]:
                    child = getattr(node, field)
                    if child and type(child) is not ast.Constant:
                        self._all(child if type(child) is list else (child,), bound)
            elif kind not in _LEAVES and node is not None:
                _BINDING.get(kind, Proof._unknown)(self, node, bound)

    def _unknown(self, node: ast.AST, bound: set[str]) -> None:
        raise _Loud

    def _check_attribute(self, name: str) -> None:
        if name in self._loud_attributes or name.startswith(("_", "exec", "spawn", "posix_spawn")):
            raise _Loud

    def _attribute(self, node: ast.Attribute, bound: set[str]) -> None:
        self._check_attribute(node.attr)
        self._all((node.value,), bound)

    def _add(self, name: str, bound: set[str]) -> None:
        bound.add(name)
        self.assigned.add(name)

    def _bind(self, target: ast.expr, bound: set[str]) -> None:
        if type(target) is ast.Name:
            self._add(target.id, bound)
        elif type(target) is ast.Tuple:
            for part in target.elts:
                self._bind(part, bound)
        elif type(target) in (ast.Subscript, ast.Attribute):
            self._all((target,), bound)
        else:
            raise _Loud

    def _assign(self, node: ast.Assign, bound: set[str]) -> None:
        self._all((node.value,), bound)
        for target in node.targets:
            self._bind(target, bound)

    def _aug_assign(self, node: ast.AugAssign, bound: set[str]) -> None:
        self._all((node.target, node.value), bound)

    def _if(self, node: ast.If | ast.While, bound: set[str]) -> None:
        self._all((node.test,), bound)
        self._all(node.body, first := bound.copy())
        self._all(node.orelse, second := bound.copy())
        if type(node) is ast.If:
            bound |= first & second

    def _for(self, node: ast.For, bound: set[str]) -> None:
        self._all((node.iter,), bound)
        self._bind(node.target, inner := bound.copy())
        self._all(node.body, inner)
        self._all(node.orelse, bound.copy())

    def _try(self, node: ast.Try, bound: set[str]) -> None:
        self._all((*node.body, *node.orelse), bound.copy())
        for handler in node.handlers:
            self._all((handler.type, *handler.body), bound | {handler.name or ""})
        self._all(node.finalbody, bound)

    def _comprehension(self, node: Any, bound: set[str]) -> None:
        inner = bound.copy()
        for clause in node.generators:
            self._all((clause.iter,), inner)
            self._bind(clause.target, inner)
            self._all(clause.ifs, inner)
        self._all((node.key, node.value) if type(node) is ast.DictComp else (node.elt,), inner)

    def _function(self, node: ast.FunctionDef | ast.Lambda, bound: set[str]) -> None:
        spec = node.args
        self._all(spec.defaults, bound)
        if spec.posonlyargs or spec.kwonlyargs or spec.vararg or spec.kwarg:
            raise _Loud
        if isinstance(node, ast.Lambda):
            body: list[Any] = [node.body]
        else:
            self._all((*node.decorator_list, node.returns, *(parameter.annotation for parameter in spec.args)), bound)
            self._add(node.name, bound)
            body = node.body
        self._all(body, bound | {parameter.arg for parameter in spec.args})

    def _check_module(self, dotted: str) -> None:
        root, *inside = dotted.split(".")
        if root in _loud_modules() or own_modules.may_be_own(self._workdir, root):
            raise _Loud
        for name in inside:
            self._check_attribute(name)

    def _import(self, node: ast.Import, bound: set[str]) -> None:
        for alias in node.names:
            self._check_module(alias.name)
            self._add(alias.asname or alias.name.partition(".")[0], bound)

    def _import_from(self, node: ast.ImportFrom, bound: set[str]) -> None:
        for alias in node.names:
            if node.level or alias.name == "*":
                raise _Loud
            self._check_module(f"{node.module}.{alias.name}")
            self._add(alias.asname or alias.name, bound)


_BINDING: dict[type, Callable[[Proof, Any, set[str]], None]] = {
    ast.Assign: Proof._assign,
    ast.Attribute: Proof._attribute,
    ast.AugAssign: Proof._aug_assign,
    ast.For: Proof._for,
    ast.FunctionDef: Proof._function,
    ast.If: Proof._if,
    ast.Import: Proof._import,
    ast.ImportFrom: Proof._import_from,
    ast.Lambda: Proof._function,
    ast.Try: Proof._try,
    ast.While: Proof._if,
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Proof._comprehension),
}
