"""Arithmetic, comparison and truth."""

import ast
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from codescan.analysis import calls, classes, containers, escape, iteration, namespaces, text
from codescan.analysis.budget import MAX_INT_BITS
from codescan.analysis.concrete import NotKnown, affords, affords_text, keeps, known, lift, the_known
from codescan.analysis.lattice import join
from codescan.analysis.library import paths
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import HOLE, could_be, has_holes, has_loose_holes, hole_for
from codescan.analysis.values import (
    ALL_WEAK,
    ANYTHING,
    ATOMS,
    FOREIGN,
    ITEMS,
    MAYBE,
    NUMBER,
    NUMERIC,
    UNKNOWN,
    Bound,
    Box,
    Class,
    FilePath,
    Function,
    Handle,
    Instance,
    Items,
    Lazy,
    Many,
    Native,
    Obj,
    OneOf,
    Ref,
    Unknown,
    Value,
    element,
    is_exact,
    options,
)
from codescan.holes import ANY


class Operator(NamedTuple):
    name: str
    """As in `operator` and in the method's name."""
    apply: Callable[..., Any]


def _table(names: dict[type, str]) -> dict[type, Operator]:
    return {node: Operator(name, getattr(operator, f"__{name}__")) for node, name in names.items()}


BINARY = _table(
    {
        ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.MatMult: "matmul", ast.Div: "truediv",
        ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift",
        ast.BitOr: "or", ast.BitXor: "xor", ast.BitAnd: "and",
    }
)  # fmt: skip
UNARY = _table({ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"})
ORDER = _table({ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"})
ADD = BINARY[ast.Add]


def as_value(truth: bool | None) -> Value:
    return MAYBE if truth is None else truth


def negated(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def agreed(truths: Iterable[bool | None]) -> bool | None:
    distinct = set(truths)
    return distinct.pop() if len(distinct) == 1 else None


def truth(m: Machine, value: Value) -> bool | None:
    """None when it may be either."""
    if value is MAYBE:
        return None
    kind = type(value)
    if kind in ATOMS:
        return None if kind is str and has_loose_holes(value) and not HOLE.sub("", value) else bool(value)
    if kind is tuple:
        return any(type(item) is not Many for item in value) or (None if value else False)
    if kind is Box:
        return truth(m, value.slots[ITEMS])
    if kind is OneOf:
        if Instance in map(type, value.options):
            return truth(m, m.each(value, lambda option: as_value(truth(m, option))))
        return agreed([truth(m, option) for option in value.options])
    if kind is Instance:
        return classes.truth_of(m, value)
    return True if kind in (Function, Bound, Class, Lazy, FilePath, Native, slice) else None


def _arithmetic(m: Machine, op: Operator, left: Any, right: Any) -> Value:
    if type(left) is int and type(right) is int:
        bits = left.bit_length()
        if op.name == "pow":
            bits = bits * right if bits > 1 else right.bit_length()
        elif op.name == "lshift":
            bits += right
        if bits > 64:
            if bits > MAX_INT_BITS:
                return m.unknown()
            m.spend(bits // 256)
    elif op.name == "lshift" and type(right) is int and right > MAX_INT_BITS:
        return m.unknown()
    try:
        result = op.apply(left, right)
    except (ArithmeticError, TypeError, ValueError):
        m.fail()
    return UNKNOWN if type(result) is int and result.bit_length() > MAX_INT_BITS else result


def binary(m: Machine, op: Operator, left: Value, right: Value) -> Value:
    left_kind, right_kind = type(left), type(right)
    if left_kind in NUMERIC:
        if right_kind in NUMERIC:
            return _arithmetic(m, op, left, right)
        if right is NUMBER:
            return m.unknown(NUMBER)
    elif left is NUMBER and (right is NUMBER or right_kind in NUMERIC):
        return m.unknown(NUMBER)
    elif left_kind is str and right_kind is str and op is ADD:
        return text.concat(m, (left, right))
    if left_kind is OneOf or right_kind is OneOf:
        return m.combine((left, right), partial(binary, m, op))
    if left_kind is str and op.name == "mod":
        return text.percent(m, left, right)
    for receiver, other, name in ((left, right, f"__{op.name}__"), (right, left, f"__r{op.name}__")):
        if type(receiver) is Instance and (method := classes.special(m, receiver, name)) is not None:
            return calls.call(m, method, [other], {})
    plain = classes.as_built_in(left), classes.as_built_in(right)
    if plain[0] is not left or plain[1] is not right:
        return binary(m, op, *plain)
    if op.name == "truediv" and (FilePath in (left_kind, right_kind) or (left_kind in FOREIGN and right_kind is str)):
        return paths.joined(m, left, right)
    special = _SEQUENCE_OPERATORS.get(op.name)
    result = NotImplemented if special is None else special(m, left, right)
    return _by_folding(m, op, left, right) if result is NotImplemented else result


def _by_folding(m: Machine, op: Operator, left: Value, right: Value) -> Value:
    if type(left) not in FOREIGN and type(right) not in FOREIGN:
        try:
            pairs = known(m, (left, right), any_order=True)
        except NotKnown:
            pass
        else:
            return m.branch([partial(_fold_pair, m, op, *pair) for pair in pairs])
    escape.read_by_library(m, left)
    escape.read_by_library(m, right)
    return m.unknown()


def _fold_pair(m: Machine, op: Operator, left: Any, right: Any) -> Value:
    formats = op.name == "mod" and isinstance(left, bytes | bytearray)
    if formats and (b"*" in left or text.HUGE_WIDTH.search(repr(left))):
        return m.unknown()
    if not affords_text(m, text.size_of(left) + text.size_of(right)):
        return m.unknown()
    try:
        return lift(m, op.apply(left, right))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        m.fail()


def _sequence_kind(value: Value) -> str | None:
    if type(value) is Box:
        return value.kind if value.kind in ("list", "bytearray") else None
    return "tuple" if type(value) is tuple else None


def _rebuilt(m: Machine, kind: str, items: Value) -> Value:
    return items if kind == "tuple" else m.box(kind, items)


def _add(m: Machine, left: Value, right: Value) -> Value:
    kind = _sequence_kind(left) or _sequence_kind(right)
    sides = []
    for side in (left, right):
        if type(side) in FOREIGN and side is not NUMBER:
            if type(side) is Unknown:
                escape.escape(m, side)
            sides.append(m.unknown(ANYTHING if kind else ANY))
        elif kind is None and type(side) is str:
            sides.append(side)
        elif kind is not None and _sequence_kind(side) == kind:
            sides.append(iteration.items_of(m, side))
        else:
            return NotImplemented
    if kind is not None:
        return _rebuilt(m, kind, m.combine(sides, partial(containers.chained, m)))
    return text.concat(m, sides) if str in (type(left), type(right)) else UNKNOWN


def _repeated(m: Machine, count: Value, items: Items) -> Items:
    if type(count) in (int, bool) and keeps(m, len(items) * max(count, 0)):
        return items * max(count, 0) if items else ()
    return containers.blurred(m, items)


def _multiply(m: Machine, left: Value, right: Value) -> Value:
    if _sequence_kind(right) or type(right) in (str, bytes):
        left, right = right, left
    if type(right) not in (int, bool) and type(right) not in FOREIGN:
        return NotImplemented
    if type(left) in (str, bytes):
        if type(right) not in FOREIGN and affords_text(m, len(left) * max(right, 0)):
            return left * max(right, 0) if left else left
        return m.unknown(hole_for(left) if type(left) is str else UNKNOWN)
    kind = _sequence_kind(left)
    if kind is None:
        return NotImplemented
    return _rebuilt(m, kind, m.each(iteration.items_of(m, left), partial(_repeated, m, right)))


def _union(m: Machine, left: Value, right: Value) -> Value:
    kind = left.kind if type(left) is Box else right.kind if type(right) is Box else None
    if kind not in ("dict", "set"):
        return NotImplemented
    result = m.box(kind, ())
    containers.update(m, result, left)
    containers.update(m, result, right)
    return result


_SEQUENCE_OPERATORS = {"add": _add, "mul": _multiply, "or": _union}


def in_place(m: Machine, op: Operator, left: Value, right: Value) -> Value:
    kind = type(left)
    if kind is OneOf:
        return m.each(left, lambda option: in_place(m, op, option, right))
    if kind is Instance and (method := classes.special(m, left, f"__i{op.name}__")) is not None:
        return calls.call(m, method, [right], {})
    if kind is Handle and left.kind == namespaces.KIND and op.name == "or":
        calls.call_method(m, left, "update", right)
        return left
    if kind is Instance and type(left.slots.get(classes.DATA)) is Box:
        in_place(m, op, left.slots[classes.DATA], right)
        return left
    if kind is not Box:
        return binary(m, op, left, right)
    if op.name == ("or" if left.kind in ("dict", "set") else "add"):
        containers.update(m, left, right)
    else:
        m.each(binary(m, op, left, right), partial(containers.become, m, left))
    return left


def unary(m: Machine, op: Operator, value: Value) -> Value:
    kind = type(value)
    if kind in NUMERIC:
        try:
            return op.apply(int(value) if kind is bool else value)
        except TypeError:
            m.fail()
    if kind is OneOf:
        return m.each(value, partial(unary, m, op))
    if kind is Instance and (method := classes.special(m, value, f"__{op.name}__")) is not None:
        return calls.call(m, method, [], {})
    escape.escape(m, value)
    return m.unknown(NUMBER if value is NUMBER else UNKNOWN)


def identical(left: Value, right: Value) -> bool | None:
    if type(left) is OneOf or type(right) is OneOf:
        return agreed(identical(a, b) for a in options(left) for b in options(right))
    if type(left) in FOREIGN or type(right) in FOREIGN:
        return False if NUMBER in (left, right) and None in (left, right) else None
    if isinstance(left, Obj) and left is right:
        return None if ALL_WEAK in left.slots or type(left) is Function else True
    if left is None or right is None or (type(left) is bool and type(right) is bool):
        return left is right
    if type(left) is not type(right):
        return False
    return False if type(left) in (Box, Instance, Class) else None


def equal(m: Machine, left: Value, right: Value) -> bool | None:
    left_kind, right_kind = type(left), type(right)
    if left_kind is str and right_kind is str:
        if has_holes(left):
            return None if has_holes(right) or could_be(left, right) else False
        return (None if could_be(right, left) else False) if has_holes(right) else bool(left == right)
    if left_kind in FOREIGN or right_kind in FOREIGN:
        if left_kind is Ref and right_kind is Ref:
            return classes.same_type(left, right)
        return None
    if left_kind is OneOf or right_kind is OneOf:
        m.spend(len(options(left)) * len(options(right)) // 2)
        return agreed(equal(m, a, b) for a in options(left) for b in options(right))
    if left_kind in NUMERIC and right_kind in NUMERIC:
        return bool(left == right)
    if left is None or right is None:
        return None if Instance in (left_kind, right_kind) else left is right
    if left_kind is right_kind is Class or (left_kind is right_kind is Instance and classes.is_enum_member(left)):
        return identical(left, right)
    try:
        return bool(the_known(m, left, any_order=True) == the_known(m, right, any_order=True))
    except NotKnown:
        return None


def contains(m: Machine, container: Value, item: Value) -> bool | None:
    if type(container) is Instance and classes.special(m, container, "__contains__") is None:
        container = classes.as_built_in(container)
    kind = type(container)
    if kind is OneOf or (type(item) is OneOf and kind in ATOMS):
        return truth(m, m.combine((container, item), lambda *pair: as_value(contains(m, *pair))))
    if kind is str and type(item) is str and not has_holes(item):
        m.spend(len(container) // 1024)
        return item in container or (None if has_holes(container) else False)
    if kind is range:
        return item in container if type(item) is int else None
    if kind is bytes and (type(item) is bytes or (type(item) is int and 0 <= item < 256)):
        return item in container
    if kind is Instance and (method := classes.special(m, container, "__contains__")) is not None:
        return truth(m, calls.call(m, method, [item], {}))
    if kind in ATOMS or kind in FOREIGN or (kind is Box and container.kind == "bytearray"):
        return m.unknown(None)  # type: ignore[no-any-return]
    if kind is Box and container.kind == "set":
        shapes = container.slots[ITEMS]
    else:
        shapes = iteration.items_of(m, container, whole=False)
    return agreed([_among(m, shape, item) for shape in options(shapes)])


def _among(m: Machine, items: Items, wanted: Value) -> bool | None:
    if not affords(m, len(items) // 2):
        return None
    found: bool | None = False
    for item in items:
        same = equal(m, element(item), wanted)
        if same and type(item) is not Many:
            return True
        if same is not False:
            found = None
    return found


def ordered(m: Machine, op: Operator, left: Value, right: Value) -> Value:
    if type(left) in NUMERIC and type(right) in NUMERIC and complex not in (type(left), type(right)):
        return op.apply(left, right)
    if left is NUMBER or right is NUMBER:
        return MAYBE
    if type(left) is OneOf or type(right) is OneOf:
        return m.combine((left, right), partial(ordered, m, op))
    return _by_folding(m, op, left, right)


def compare(m: Machine, op: type, left: Value, right: Value) -> Value:
    if op in ORDER:
        return ordered(m, ORDER[op], left, right)
    if op is ast.Eq or op is ast.NotEq:
        if m.has_classes and (answer := _by_own_equality(m, op, left, right)) is not NotImplemented:
            return answer
        result = equal(m, left, right)
        if result is None and any(_may_answer_anything(side) for side in (left, right)):
            return UNKNOWN
    elif op is ast.In or op is ast.NotIn:
        result = contains(m, right, left)
    else:
        result = identical(left, right)
    return as_value(negated(result) if op in (ast.NotEq, ast.NotIn, ast.IsNot) else result)


def _by_own_equality(m: Machine, op: type, left: Value, right: Value) -> Value:
    for receiver, other in ((left, right), (right, left)):
        if type(receiver) is Instance and (method := classes.special(m, receiver, "__eq__")) is not None:
            answer = calls.call(m, method, [other], {})
            is_plain = all(type(option) is bool for option in options(answer))
            if op is ast.Eq and is_plain:
                return answer
            escape.escape(m, answer)
            return UNKNOWN
    return NotImplemented


def _may_answer_anything(value: Value) -> bool:
    """Arrays, and classes with their own `__eq__`, need not compare to a bool."""
    return any(
        type(option) is Instance or (type(option) in FOREIGN and option is not NUMBER) for option in options(value)
    )


def length(m: Machine, value: Value) -> Value:
    kind = type(value)
    if kind is OneOf:
        return m.each(value, partial(length, m))
    if kind is Box:
        if value.kind in ("dict", "set") and not containers.has_known_keys(m, value):
            return NUMBER
        return length(m, value.slots[ITEMS])
    if kind is Instance and (method := classes.special(m, value, "__len__")) is not None:
        return calls.call(m, method, [], {})
    if kind is tuple:
        return len(value) if is_exact(value) else NUMBER
    if kind is bytes or (kind is str and not has_holes(value)):
        return len(value)
    if kind is range:
        return max(0, -((value.start - value.stop) // value.step))
    if kind is Handle and value.kind == containers.VIEW:
        return length(m, value.slots["_source"])
    if kind is Instance and classes.DATA in value.slots:
        return length(m, value.slots[classes.DATA])
    return m.unknown(NUMBER)


def either(m: Machine, values: Iterable[Value]) -> Value:
    found = list(values)
    return join(m, found) if found else m.fail()
