"""Where smolagents' LocalPythonExecutor computes something else than CPython.

Everything here that does differ sets `m.diverged`. While nothing has, one pass speaks for both dialects.

Some differences need no code, because the main interpreter already covers both results: any handler may run, so it does
not matter that `except Exception` catches `return`, or that errors have other types. Syntax that the executor rejects
is mostly followed all the same, in case a later version accepts it.
"""

import ast
import copy
import difflib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, ClassVar

from codescan.analysis import (
    attributes,
    class_kinds,
    comprehensions,
    escape,
    expressions,
    functions,
    iteration,
    modules,
    operators,
    scopes,
    statements,
    subscripts,
    text,
)
from codescan.analysis.cpython import HANDLERS, CPython, Handlers
from codescan.analysis.lattice import join
from codescan.analysis.library.registry import model
from codescan.analysis.machine import RETURN, Handler, Machine
from codescan.analysis.syntax import bound_names, jumps, outer_names, per_node
from codescan.analysis.tools import FINAL_ANSWER
from codescan.analysis.values import (
    ABSENT,
    DELETED,
    FOREIGN,
    UNKNOWN,
    WEAK,
    Function,
    Keywords,
    Marker,
    OneOf,
    Ref,
    Scope,
    Tool,
    Value,
    element,
    leading,
    options,
)
from codescan.holes import ANY

LIVE = "<live>"
"""On a scope: the executor's own dict, which holds the variables that the scope's slots do not."""
_RESULT = "<result>"
_MATH = "ceil floor log exp sin cos tan asin acos atan atan2 degrees radians sqrt".split()
_BUILTINS = """print isinstance range float int bool str set list dict tuple round pow len sum max min abs enumerate zip
reversed sorted all any map filter ord chr next iter divmod callable hasattr setattr issubclass type complex""".split()
BASE_TOOLS = (
    {name: Ref(f"builtins.{name}") for name in _BUILTINS}
    | {name: Ref(f"math.{name}") for name in _MATH}
    | {"getattr": Ref("smolagents.getattr")}
)
_BASE_IMPORTS = frozenset(
    "collections datetime itertools math queue random re stat statistics time unicodedata".split()
)
_INTERNAL_VARIABLES = ("_print_outputs", "_operations_count")
_CHANGING_FUNCTIONS = ("yield", "global")
_SIMILAR_ENOUGH = 0.6


def _may_be_rejected(m: Machine, what: str) -> None:
    """The executor raises here unless it was set up otherwise. It can only do so the first time."""
    if what not in m.noted:
        m.noted.add(what)
        m.may_raise()


@model("smolagents", "getattr")
def _getattr(m: Machine, /, obj: Value, name: Value, default: Value = ABSENT) -> Value:
    m.diverged |= default is ABSENT and type(obj) not in FOREIGN
    return attributes.get_by_name(m, obj, name, None if default is ABSENT else default)


# Names


@lru_cache(maxsize=4096)
def _similarity(name: str, other: str) -> float:
    return difflib.SequenceMatcher(None, other, name).ratio()


def _similar_variables(m: Machine, scope: Scope, name: str) -> list[Value]:
    """What an undefined name reads instead."""
    live = scope.slots.get(LIVE)
    names = {*scope.slots, *_INTERNAL_VARIABLES, *(live.value if live else ())}
    m.spend(len(names) // 4)
    letters, size = set(name), len(name)
    ranked = [
        (ratio, other)
        for other in names
        if type(other) is str
        and 2 * min(size, sum(map(letters.__contains__, other))) >= _SIMILAR_ENOUGH * (size + len(other))
        and other[0] != "<"
        and size + len(other) < 200
        and (ratio := _similarity(name, other)) >= _SIMILAR_ENOUGH
    ]
    found: list[Value] = []
    for _, other in sorted(ranked, reverse=True):
        if other in _INTERNAL_VARIABLES:
            return [*found, UNKNOWN]
        if other != name and _read(m, scope, other, found) is None:
            break
    return found


def _read(m: Machine, scope: Scope, name: str, found: list[Value]) -> Marker | None:
    unbound = scopes.read(scope, name, found)
    if unbound is ABSENT and m.live is not None and (live := scope.slots.get(LIVE)) and name in live.value:
        found.append(m.live.value(live.value[name]))
        return None
    return unbound


def _tool(m: Machine, name: str) -> Value:
    if m.live is not None:
        return m.live.tool(name)
    return BASE_TOOLS.get(name) or (Tool(name, True) if name in (m.setting.tools or ()) else None)


def _lookup(m: Machine, scope: Scope, name: str, called: bool) -> Value:
    found: list[Value] = []
    unbound = _read(m, scope, name, found) if name in scope.slots or m.live else ABSENT
    if unbound is None:
        return join(m, found)
    if (tool := _tool(m, name)) is not None:
        m.diverged |= name in _MATH
        return join(m, [*found, tool]) if found else tool
    if m.definitions.slots and _read(m, m.definitions, name, found) is None:
        return join(m, found)
    if name in class_kinds.EXCEPTIONS:
        return join(m, [*found, scopes.BUILTINS[name]])
    similar = [] if called else _similar_variables(m, scope, name)
    m.diverged |= bool(similar)
    if name in ("eval", "exec") and m.setting.covers_both:
        m.diverged = True  # It has neither, and the pass for CPython follows them.
    elif name in scopes.BUILTINS:
        _may_be_rejected(m, name)
        found.append(scopes.builtin(m, name))
    elif found:
        m.may_raise()
    elif (
        name in modules.PRELOADED
        or name == FINAL_ANSWER
        or not (unbound is DELETED or m.live or _was_left_unbound(m, name) or (similar and not m.setting.covers_both))
    ):
        found += scopes.from_outside(m, scope, name)
    return scopes.resolved(m, found + similar)


def _was_left_unbound(m: Machine, name: str) -> bool:
    """An error that only this dialect has must not make the run's own variable look like one from outside."""
    return name in m.unbound or (m.failed and m.diverged and name in bound_names(m.step.tree))


def _copy(m: Machine, scope: Scope, kind: str, node: ast.AST) -> Scope:
    m.spend(len(scope.slots) // 32)
    slots = scope.slots.copy()
    if WEAK in slots:
        slots = {key: value for key, value in slots.items() if not key.startswith(WEAK)}
    return m.adopt(Scope(kind, slots, node))


def _leave_unbound(m: Machine, scope: Scope, names: Sequence[str]) -> None:
    m.diverged = True
    live = scope.slots.get(LIVE)
    for name in names:
        if name not in scope.slots and not (live and name in live.value):
            m.write(scope, name, DELETED)


def _to_name(m: Machine, target: ast.Name, value: Value, scope: Scope) -> None:
    if target.id in BASE_TOOLS:
        _may_be_rejected(m, target.id)
    m.diverged |= value is ABSENT
    scopes.bind(m, scope, target.id, DELETED if value is ABSENT else value)


def _to_tuple(m: Machine, target: ast.Tuple, value: Value, scope: Scope) -> None:
    if ast.Starred not in map(type, target.elts):
        statements.to_sequence(m, target, value, scope)
        return
    m.diverged = True
    for part, item in zip(target.elts, iteration.unpack(m, value, len(target.elts)), strict=True):
        statements.assign_to(m, part, item, scope)


def _to_nothing(m: Machine, target: ast.List | ast.Starred, value: Value, scope: Scope) -> None:
    _leave_unbound(m, scope, sorted(bound_names(target)))


# Expressions


def _formatted_value(m: Machine, node: ast.FormattedValue, scope: Scope) -> Value:
    m.diverged |= node.conversion != -1
    value = m.eval(node.value, scope)
    if node.format_spec is None:
        return text.to_text(m, value)
    return text.format_value(m, value, m.eval(node.format_spec, scope))


def _sequence(m: Machine, node: ast.Tuple | ast.List | ast.Set, scope: Scope) -> Value:
    m.diverged |= ast.Starred in map(type, node.elts)
    return expressions.display(m, node, tuple([m.eval(item, scope) for item in node.elts]))


def _subscript(m: Machine, node: ast.Subscript, scope: Scope) -> Value:
    since = len(m.trail)
    key = m.eval(node.slice, scope)
    value = m.eval(node.value, scope)
    m.diverged |= len(m.trail) > since and type(node.slice) is not ast.Constant and not _is_fixed(node.slice)
    return subscripts.get_item(m, value, key)


@per_node
def _is_fixed(node: ast.expr) -> bool:
    return not any(isinstance(child, ast.Name) for child in ast.walk(node))


def _unary_op(m: Machine, node: ast.UnaryOp, scope: Scope) -> Value:
    if type(node.op) is not ast.UAdd:
        return expressions.unary_op(m, node, scope)
    m.diverged = True
    return m.eval(node.operand, scope)


def _bool_op(m: Machine, node: ast.BoolOp, scope: Scope) -> Value:
    value = expressions.bool_op(m, node, scope)
    if m.has_classes:
        operators.truth(m, value)
    return value


def _call(m: Machine, node: ast.Call, scope: Scope) -> Value:
    callee = node.func
    if type(callee) is ast.Attribute and callee.attr == "print":
        m.diverged = True
        m.eval(callee.value, scope)
    elif type(callee) is not ast.Name or callee.id != "print":
        return expressions.call(m, node, scope)
    if node.keywords or "print" in scope.slots:
        m.diverged |= "print" in scope.slots or any(keyword.arg in ("file", None) for keyword in node.keywords)
    args = expressions.spliced(m, node.args, scope)
    for keyword in node.keywords:
        m.eval(keyword.value, scope)
    return escape.look_at(m, args)


def _lambda(m: Machine, node: ast.Lambda | ast.GeneratorExp, scope: Scope) -> Value:
    m.diverged = True
    return functions.create(m, node, scope, {})


def _generator_exp(m: Machine, node: ast.GeneratorExp, scope: Scope) -> Value:
    m.node = node
    return comprehensions.lazily(m, _lambda(m, node, scope), ABSENT)


# Statements


def _aug_assign(m: Machine, node: ast.AugAssign, scope: Scope) -> Value:
    target = node.target
    if isinstance(target, ast.Name):
        found: list[Value] = []
        if _read(m, scope, target.id, found) is not None:
            m.diverged = True
            found += [0] if found or m.live else [0, UNKNOWN]
        old = join(m, found)
    else:
        # The target is evaluated here, and again when it is assigned.
        m.diverged |= _may_run_code(target)
        owner = m.eval(target.value, scope)
        if isinstance(target, ast.Attribute):
            old = attributes.get(m, owner, target.attr)
        else:
            old = subscripts.get_item(m, owner, m.eval(target.slice, scope))
    m.diverged |= not isinstance(target, ast.Name) and _may_run_code(node.value)
    value = operators.in_place(m, operators.BINARY[type(node.op)], old, m.eval(node.value, scope))
    statements.assign_to(m, target, value, scope)
    return value


def _ann_assign(m: Machine, node: ast.AnnAssign, scope: Scope) -> Value:
    m.diverged |= _may_run_code(node.annotation)
    m.diverged |= not isinstance(node.target, ast.Name)
    return None if node.value is None else statements.assign(m, ast.Assign([node.target], node.value), scope)


def _is_plain(m: Machine, node: ast.FunctionDef) -> bool:
    """Whether the function means the same in CPython, as long as its calls fit its parameters."""
    spec = node.args
    annotations = [note for note in (node.returns, *(parameter.annotation for parameter in spec.args)) if note]
    return not (
        node.decorator_list
        or node.name.startswith("__")
        or any((spec.posonlyargs, spec.kwonlyargs, spec.vararg, spec.kwarg))
        or any(type(default) is not ast.Constant for default in spec.defaults)
        or any(map(_may_run_code, annotations))
        or any(word in m.unit.text for word in _CHANGING_FUNCTIONS)
    )


@per_node
def _may_run_code(node: ast.expr) -> bool:
    return any(isinstance(child, ast.Call | ast.NamedExpr) for child in ast.walk(node))


def _function_def(m: Machine, node: ast.FunctionDef, scope: Scope, slots: Keywords | None = None) -> Value:
    is_shadowed = node.name in scope.slots or node.name in scopes.BUILTINS or _tool(m, node.name) is not None
    m.diverged |= is_shadowed or scope is not m.globals or not _is_plain(m, node)
    function = functions.create(m, node, scope, slots or {})
    m.write(m.definitions, node.name, function)
    return function


def _class_def(m: Machine, node: ast.ClassDef, scope: Scope) -> Value:
    m.diverged = True
    bases = [m.eval(base, scope) for base in node.bases]
    body = m.adopt(Scope("class", {}, node))
    fields = []
    for line in node.body:
        if isinstance(line, ast.FunctionDef):
            m.write(body, line.name, _function_def(m, line, scope, {functions.CLASS_SCOPE: body}))
        elif isinstance(line, ast.Assign | ast.AnnAssign):
            value = ABSENT if line.value is None else m.eval(line.value, scope)
            for target in line.targets if isinstance(line, ast.Assign) else [line.target]:
                if isinstance(line, ast.AnnAssign) and isinstance(target, ast.Name):
                    fields.append(target.id)
                    m.perhaps(partial(m.eval, line.annotation, scope))
                if value is not ABSENT and not isinstance(target, ast.Tuple | ast.List):
                    statements.assign_to(m, target, value, body)
        elif not isinstance(line, ast.Pass) and not (
            isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
        ):
            m.fail()
    m.node = node
    members = dict(body.members()) | {class_kinds.FIELDS: tuple(fields)}
    cls = m.combine(bases, lambda *chosen: class_kinds.create(m, chosen, members, {}))
    m.write(body, class_kinds.CLASS, cls)
    scopes.bind(m, scope, node.name, cls)
    return cls


@per_node
def _opening_imports(tree: ast.Module) -> list[ast.stmt]:
    return list(takewhile(lambda statement: isinstance(statement, ast.Import | ast.ImportFrom), tree.body))


def _note_import(m: Machine, node: ast.stmt, name: str) -> None:
    """An import that is not authorized ends the step. Those that open a step are taken to be authorized."""
    if name not in _BASE_IMPORTS and (not modules.is_standard(name) or node not in _opening_imports(m.step.tree)):
        m.may_raise()


def _import(m: Machine, node: ast.Import, scope: Scope) -> None:
    for alias in node.names:
        _note_import(m, node, alias.name)
        m.diverged |= "." in alias.name and not alias.asname
        scopes.bind(m, scope, alias.asname or alias.name, modules.load(m, alias.name))


def _import_from(m: Machine, node: ast.ImportFrom, scope: Scope) -> None:
    _note_import(m, node, node.module or "")
    modules.import_from(m, node, scope, level=0)


def _rejected(m: Machine, node: ast.AST, scope: Scope) -> None:
    """For syntax whose meaning cannot be laid over this dialect's functions."""
    m.diverged = True
    m.fail()


def _followed_anyway(handler: Handler) -> Handler:
    def run(m: Machine, node: ast.AST, scope: Scope) -> Value:
        m.diverged = True
        _may_be_rejected(m, type(node).__name__)
        return handler(m, node, scope)

    return run


# A function that does not return gives the value of its last statement.


class _Kept(ast.stmt):
    """A statement whose value becomes the function's result, unless it is None."""

    def __init__(self, statement: ast.stmt, is_certain: bool) -> None:
        self.statement, self.is_certain = statement, is_certain
        ast.copy_location(self, statement)


def _keeping(statement: ast.stmt, is_certain: bool = True) -> ast.stmt:
    if not isinstance(statement, ast.If | ast.For):
        return _Kept(statement, is_certain)
    # An `if` that is left by `break` or `continue` loses the values that it has seen.
    is_certain = is_certain and not (isinstance(statement, ast.If) and jumps(statement))
    statement = copy.copy(statement)
    statement.body = [_keeping(line, is_certain) for line in statement.body]
    statement.orelse = [_keeping(line, is_certain) for line in statement.orelse]
    return statement


@per_node
def _body_keeping_result(node: ast.FunctionDef) -> list[ast.stmt]:
    return node.body if isinstance(node.body[-1], ast.Return) else [*node.body[:-1], _keeping(node.body[-1])]


def _kept(m: Machine, node: _Kept, scope: Scope) -> None:
    value = m.handlers[type(node.statement)](m, node.statement, scope)
    if value is not None:
        m.diverged = True
        is_certain = node.is_certain and not any(o is None or type(o) in FOREIGN for o in options(value))
        m.write(scope, _RESULT, value if is_certain else join(m, (scope.slots[_RESULT], value)))


def _run_body(m: Machine, node: ast.FunctionDef, scope: Scope) -> Value:
    m.run(_body_keeping_result(node), scope)
    return scope.slots[_RESULT]


def _bind(m: Machine, function: Function, scope: Scope, args: Sequence[Value], keywords: Keywords) -> None:
    node, variables = function.node, scope.slots
    spec = node.args
    is_lambda = isinstance(node, ast.Lambda)
    names = [parameter.arg for parameter in spec.args]
    defaults = [] if is_lambda else [m.eval(default, function.link) for default in spec.defaults]
    shared = leading(args)
    m.diverged |= not shared == len(args) <= len(names) or not keywords.keys() <= {*names[shared:]}
    variables.update(zip(names, args[:shared], strict=False))
    variables.update((name, value) for name, value in keywords.items() if name != ANY)
    if spec.vararg and not is_lambda:
        variables[spec.vararg.arg] = tuple(args)
    if spec.kwarg and not is_lambda:
        variables[spec.kwarg.arg] = m.box("dict", functions.as_pairs(keywords))
    fallbacks = dict(zip(names[-len(defaults) :], defaults, strict=False))
    uncounted = [element(item) for item in args[shared:]] + ([keywords[ANY]] if ANY in keywords else [])
    for name in names[shared:]:
        if name not in keywords:
            found: list[Value] = []
            if _read(m, scope, name, found) is not None:  # A variable of the same name beats the default.
                found.append(fallbacks.get(name, DELETED))
            m.diverged |= len(found) > 1 or found[0] is not fallbacks.get(name, ABSENT)
            variables[name] = join(m, found + uncounted)
    for parameter in (*spec.posonlyargs, *spec.kwonlyargs, spec.vararg, spec.kwarg):
        if parameter is not None and parameter.arg not in variables and _read(m, scope, parameter.arg, []) is ABSENT:
            variables[parameter.arg] = join(m, (DELETED, *uncounted))
    if ANY in keywords:  # Any keyword becomes a local.
        for name in outer_names(node):
            if _read(m, scope, name, found := []) is None:
                variables[name] = join(m, (*found, keywords[ANY]))


_DIFFERENT: dict[type, Handler] = {
    ast.AnnAssign: _ann_assign,
    ast.AugAssign: _aug_assign,
    ast.BoolOp: _bool_op,
    ast.Call: _call,
    ast.ClassDef: _class_def,
    ast.FormattedValue: _formatted_value,
    ast.FunctionDef: _function_def,
    ast.GeneratorExp: _generator_exp,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Lambda: _lambda,
    ast.Subscript: _subscript,
    ast.UnaryOp: _unary_op,
    _Kept: _kept,
    **dict.fromkeys((ast.List, ast.Set, ast.Tuple), _sequence),
    **dict.fromkeys((ast.AsyncFunctionDef, ast.Global, ast.Nonlocal, ast.Yield, ast.YieldFrom), _rejected),
    **{kind: _followed_anyway(HANDLERS[kind]) for kind in (ast.Await, ast.Match, ast.NamedExpr, ast.TryStar)},
}


class Local(CPython):
    handlers: ClassVar[Handlers] = Handlers(HANDLERS | _DIFFERENT)
    targets: ClassVar[dict[type, Callable[[Machine, Any, Value, Scope], None]]] = CPython.targets | {
        ast.Name: _to_name,
        ast.Tuple: _to_tuple,
        ast.List: _to_nothing,
        ast.Starred: _to_nothing,
    }

    def raises_plainly(self, node: ast.Try | ast.TryStar) -> bool:
        return not jumps(node)

    def lookup(self, m: Machine, scope: Scope, name: str, called: bool) -> Value:
        value = scope.slots.get(name, ABSENT)
        return _lookup(m, scope, name, called) if type(value) is Marker or type(value) is OneOf else value

    def invoke(self, m: Machine, function: Function, args: Sequence[Value], keywords: Keywords) -> Value:
        node = function.node
        if isinstance(node, ast.Lambda) and keywords.keys() - {ANY}:
            m.fail()
        scope = _copy(m, function.link, "function", node)
        _bind(m, function, scope, args, keywords)
        scope.slots.update({_RESULT: None, functions.FUNCTION: function})
        if isinstance(node, ast.Lambda):
            return m.eval(node.body, scope)
        result = m.gather(RETURN, _run_body, m, node, scope)
        return None if node.name == "__init__" else result

    def comprehension_scope(self, m: Machine, scope: Scope, node: ast.AST) -> Scope:
        return scope

    def item_scope(self, m: Machine, scope: Scope, clause: ast.comprehension) -> Scope:
        return _copy(m, scope, "item", clause)

    def generate(self, m: Machine, function: Function, source: Value, emit: Callable[[Scope], None]) -> None:
        """Each `for` runs on its own, one after the other."""
        generators = function.node.generators
        scope = function.link
        if len(generators) > 1:
            scope = _copy(m, scope, "item", function.node)
            _leave_unbound(m, scope, sorted(bound_names(function.node)))
        for index, clause in enumerate(generators):
            iterable = m.eval(clause.iter, scope) if index or source is ABSENT else source
            comprehensions.clauses(m, [clause], iterable, scope, emit)

    def runs_loop_else(self, m: Machine) -> bool:
        m.diverged = True
        return False

    def goes_on_after_error(self, m: Machine) -> bool:
        return not m.diverged


DIALECT = Local()
