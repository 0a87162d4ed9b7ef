"""Functions of functions: `operator`, `functools` and `contextlib`."""

import ast
from collections.abc import Callable
from functools import partial

from codescan.analysis import attributes, calls, conditions, operators, subscripts
from codescan.analysis.concrete import NotKnown, known
from codescan.analysis.lattice import join
from codescan.analysis.library.registry import ALIASES, model, returns
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import is_known_text
from codescan.analysis.values import ABSENT, ATOMS, MAYBE, Bound, Function, Handle, Many, Ref, Value, element, options
from codescan.holes import ANY


def _by_operator(table: dict[type, operators.Operator], apply: Callable[..., Value], prefix: str = "") -> None:
    def run_of(op: operators.Operator) -> Callable[..., Value]:
        if table is operators.UNARY:
            return lambda m, operand, /: apply(m, op, operand)
        return lambda m, left, right, /: apply(m, op, left, right)

    for op in table.values():
        name = prefix + op.name
        model("operator", f"{name} {name}_ __{name}__", splits=False)(run_of(op))


def _comparison(op: type) -> Callable[..., Value]:
    return lambda m, left, right, /: conditions.compare(m, op, left, right)


_by_operator(operators.BINARY, operators.binary)
_by_operator(operators.BINARY, operators.in_place, "i")
_by_operator(operators.UNARY, operators.unary)
_by_operator(operators.ORDER, conditions.ordered)
for _name, _op in {"eq": ast.Eq, "ne": ast.NotEq, "is_": ast.Is, "is_not": ast.IsNot}.items():
    model("operator", _name)(_comparison(_op))
model("operator", "contains")(lambda m, container, item, /: conditions.compare(m, ast.In, item, container))
model("operator", "not_")(lambda m, value, /: conditions.as_value(conditions.negated(conditions.truth(m, value))))
model("operator", "getitem")(lambda m, value, key, /: subscripts.get_item(m, value, key))
model("operator", "setitem")(lambda m, target, key, value, /: subscripts.set_item(m, target, key, value))
model("operator", "delitem")(lambda m, target, key, /: subscripts.delete_item(m, target, key))
model("operator", "call", splits=False)(
    lambda m, function, /, *args, **keywords: calls.call(m, function, args, keywords)
)
ALIASES.update(
    {"operator.concat": "operator.add", "operator.iconcat": "operator.iadd", "operator.truth": "builtins.bool"}
)


def _getter(name: str, get: Callable[[Machine, Value, Value], Value]) -> None:
    def run(m: Machine, keys: Value, value: Value, /) -> Value:
        found = tuple(Many(get(m, value, key.value)) if type(key) is Many else get(m, value, key) for key in keys)
        return element(found[0]) if len(found) == 1 else found

    model("operator", f"<{name}>")(run)
    model("operator", name)(lambda m, /, *keys: Bound(Ref(f"operator.<{name}>"), (keys,)))


def _dotted(m: Machine, value: Value, path: Value) -> Value:
    for name in path.split(".") if is_known_text(path) else (ANY, ANY):
        value = m.each(value, partial(attributes.get_by_name, m, name=name))
    return value


_getter("itemgetter", subscripts.get_item)
_getter("attrgetter", _dotted)


@model("operator", "methodcaller")
def _method_caller(m: Machine, name: Value, /, *args: Value, **keywords: Value) -> Value:
    return Bound(Ref("operator.<methodcaller>"), (name, args), tuple(keywords.items()))


@model("operator", "<methodcaller>")
def _call_by_name(m: Machine, name: Value, args: Value, receiver: Value, /, **keywords: Value) -> Value:
    return calls.call(m, attributes.get_by_name(m, receiver, name), args, keywords)


@model("functools", "partial", splits=False)
def _partial(m: Machine, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return Bound(function, args, tuple(keywords.items()))


model("functools", "wraps")(lambda m, /, wrapped, *args, **keywords: Bound(Ref("functools.<wraps>"), (wrapped,)))
model("abc", "abstractmethod")(lambda m, function, /: function)


@model("functools", "<wraps>")
def _wraps(m: Machine, wrapped: Value, wrapper: Value, /) -> Value:
    if type(wrapper) is Function:
        m.write(wrapper, "__wrapped__", wrapped)
        m.write(wrapper, "__name__", attributes.get(m, wrapped, "__name__"))
    return wrapper


model("functools", "update_wrapper")(lambda m, /, wrapper, wrapped: _wraps(m, wrapped, wrapper))


@model("functools", "cache lru_cache")
def _cached(m: Machine, /, maxsize: Value = None, typed: Value = False) -> Value:
    if type(maxsize) in ATOMS:
        return Ref("functools.cache")
    return m.handle("cached", _function=maxsize)


model("functools", "cached_property")(lambda m, /, func: m.handle("property", _function=_cached(m, func), _set=None))


@model("cached", "__call__", splits=False)
def _call_cached(m: Machine, cache: Handle, /, *args: Value, **keywords: Value) -> Value:
    """With the same arguments as before, it may return the earlier result and skip the call."""
    try:
        key = "<result>" + repr(known(m, (args, tuple(keywords.items()))))
    except NotKnown:
        key = "<result>"
    remembered = [name for name in cache.slots if name.startswith("<result>")]
    earlier = [cache.slots[name] for name in remembered if name == key or "<result>" in (name, key)]
    m.spend(len(cache.slots) // 8)
    results = [option for held in earlier for option in options(held) if option is not ABSENT]

    def compute() -> Value:
        result = calls.call(m, cache.slots["_function"], args, keywords)
        m.write(cache, key, join(m, (cache.slots.get(key, ABSENT), result)))
        return result

    return m.branch((compute, partial(join, m, results))) if results else compute()


@model("contextlib", "contextmanager asynccontextmanager")
def _context_manager(m: Machine, function: Value, /) -> Value:
    return m.handle("generated manager", _function=function)


@model("generated manager", "__call__", splits=False)
def _open_manager(m: Machine, maker: Handle, /, *args: Value, **keywords: Value) -> Value:
    return m.handle("manager", _generator=calls.call(m, maker.slots["_function"], args, keywords))


model("manager", "__enter__")(
    lambda m, manager, /: calls.call(m, Ref("builtins.next"), [manager.slots["_generator"]], {})
)


@model("manager", "__exit__")
def _close_manager(m: Machine, manager: Handle, /, *error: Value) -> Value:
    calls.call(m, Ref("builtins.next"), [manager.slots["_generator"], None], {})
    return MAYBE


model("contextlib", "suppress")(lambda m, /, *errors: m.handle("suppress"))
returns("suppress", "__exit__", MAYBE)
model("contextlib", "nullcontext")(lambda m, /, enter_result=None: m.handle("nullcontext", _value=enter_result))
model("nullcontext", "__enter__")(lambda m, manager, /: manager.slots["_value"])
