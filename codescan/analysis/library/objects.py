"""Builtins and helpers that work on any object or function: `getattr`, `print`, `operator`, `functools`, `contextlib`."""

import ast
from collections.abc import Callable
from functools import partial

from codescan.analysis import (
    attributes,
    calls,
    class_kinds,
    classes,
    escape,
    namespaces,
    operators,
    scopes,
    subscripts,
    text,
)
from codescan.analysis.concrete import NotKnown, known
from codescan.analysis.lattice import join
from codescan.analysis.library.registry import ALIASES, CONSTANTS, model, returns
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import has_holes
from codescan.analysis.values import (
    ABSENT,
    ATOMS,
    MAYBE,
    NUMBER,
    UNKNOWN,
    Bound,
    Box,
    Class,
    Function,
    Handle,
    Instance,
    Many,
    Marker,
    Obj,
    Ref,
    Value,
    element,
    is_exact,
    options,
)
from codescan.holes import ANY

_MISSING = Marker("MISSING")


@model("builtins", "print", splits=False)
def _print(
    m: Machine, /, *args: Value, sep: Value = None, end: Value = None, file: Value = None, flush: Value = False
) -> None:
    if file is None or type(file) is Ref:
        escape.look_at(m, args)
        return
    separator, end = text.only_text(m, " " if sep is None else sep), text.only_text(m, "\n" if end is None else end)
    words = [Many(ANY) if type(item) is Many else text.to_text(m, item) for item in args]
    line = text.concat(m, (m.each(separator, lambda chosen: text.join_items(m, chosen, words)), end))
    calls.call_method(m, file, "write", line)


def _shows(m: Machine, /, *args: Value, **keywords: Value) -> Value:
    escape.look_at(m, args)
    return UNKNOWN


_LOG_METHODS = "debug info warning warn error exception critical log"
for _owner, _names in {
    "builtins": "display help dir",
    "logging": _LOG_METHODS,
    "logging.Logger": _LOG_METHODS,
    "pprint": "pprint pformat pp",
    "rich": "print",
    "sys.stdout": "write flush",
    "sys.stderr": "write flush",
    "warnings": "warn",
    "inspect": "signature getdoc getsource isfunction isclass ismodule",
}.items():
    model(_owner, _names, splits=False)(_shows)
model("logging", "getLogger")(lambda m, /, name=None: m.handle("logging.Logger"))
returns("builtins", "id hash", NUMBER)
returns("builtins", "input", ANY)
returns("builtins", "issubclass", MAYBE)
returns("builtins.object", "__init__ __init_subclass__", None)
returns("time", "sleep", None)
returns("time", "time time_ns monotonic perf_counter", NUMBER)
returns("os", "getpid getppid getuid getgid cpu_count", NUMBER)
returns("random", "random randint randrange uniform getrandbits", NUMBER)

model("builtins", "len")(lambda m, value, /: operators.length(m, value))
model("builtins", "bool")(lambda m, value=False, /: operators.as_value(operators.truth(m, value)))
model("builtins", "isinstance")(lambda m, value, wanted, /: operators.as_value(classes.is_instance(m, value, wanted)))
model("builtins", "object")(lambda m, /: m.adopt(Instance("instance", {}, m.node)))
model("builtins", "slice")(
    lambda m, /, *bounds: slice(*bounds) if 0 < len(bounds) < 4 and is_exact(bounds) else m.unknown()
)
model("builtins", "getattr")(lambda m, value, name, default=ABSENT, /: attributes.get_by_name(m, value, name, default))
model("builtins", "setattr")(lambda m, target, name, value, /: attributes.assign_by_name(m, target, name, value))
model("builtins", "delattr")(lambda m, target, name, /: attributes.assign_by_name(m, target, name, ABSENT))
model("builtins", "globals")(lambda m, /: namespaces.of(m, scopes.module_scope(m.scope)))
model("builtins", "locals vars")(lambda m, value=ABSENT, /: namespaces.of(m, m.scope if value is ABSENT else value))
model("typing", "cast", splits=False)(lambda m, /, typ, val: val)
ALIASES.update({"bltns": "builtins", "_operator": "operator", "_functools": "functools", "_io": "io"})
CONSTANTS.update({"typing.TYPE_CHECKING": False, "builtins.Ellipsis": ...})


@model("builtins", "callable")
def _callable(m: Machine, value: Value, /) -> Value:
    if type(value) in (Function, Bound, Class):
        return True
    return False if type(value) in (tuple, Box, int, bool, type(None)) else MAYBE


@model("builtins", "hasattr")
def _has_attribute(m: Machine, value: Value, name: Value, /) -> Value:
    if type(value) not in (Instance, Class) or type(name) is not str or has_holes(name):
        return MAYBE
    found = options(attributes.get(m, value, name, _MISSING))
    return False if found == (_MISSING,) else MAYBE if _MISSING in found or UNKNOWN in found else True


@model("builtins", "exit quit")
@model("sys", "exit")
@model("os", "_exit abort")
def _exit(m: Machine, /, *args: Value, **keywords: Value) -> None:
    m.may_end_early = True
    m.may_raise()


@model("builtins", "property")
def _property(m: Machine, /, fget: Value = None, fset: Value = None, fdel: Value = None, doc: Value = None) -> Value:
    escape.escape(m, fdel)
    return m.handle("property", _function=fget, _set=fset)


model("functools", "cached_property")(lambda m, /, func: _property(m, _cached(m, func)))
model("property", "setter")(lambda m, old, function, /: _property(m, old.slots["_function"], function))
model("builtins", "staticmethod")(lambda m, function, /: m.handle("staticmethod", _function=function))
model("builtins", "classmethod")(lambda m, function, /: m.handle("classmethod", _function=function))


@model("builtins", " ".join(class_kinds.EXCEPTIONS), splits=False)
def _exception(m: Machine, /, *args: Value, **keywords: Value) -> Value:
    return m.handle("exception", args=args)


@model("exception", "__init__", splits=False)
def _initialise_exception(m: Machine, error: Value, /, *args: Value) -> None:
    attributes.assign(m, error, "args", args)


@model("exception", "__str__")
def _exception_text(m: Machine, error: Obj, /) -> Value:
    def of(args: Value) -> Value:
        is_single = type(args) is tuple and len(args) == 1 and is_exact(args)
        return text.to_text(m, args[0], "r" if "_is_key" in error.slots else "s") if is_single else ANY

    return m.each(error.slots.get("args", UNKNOWN), of)


model("builtins", "KeyError", splits=False)(lambda m, /, *args: m.handle("exception", args=args, _is_key=True))


def _by_operator(table: dict[type, operators.Operator], apply: Callable[..., Value], prefix: str = "") -> None:
    def run_of(op: operators.Operator) -> Callable[..., Value]:
        if table is operators.UNARY:
            return lambda m, operand, /: apply(m, op, operand)
        return lambda m, left, right, /: apply(m, op, left, right)

    for op in table.values():
        name = prefix + op.name
        model("operator", f"{name} {name}_ __{name}__", splits=False)(run_of(op))


def _comparison(op: type) -> Callable[..., Value]:
    return lambda m, left, right, /: operators.compare(m, op, left, right)


_by_operator(operators.BINARY, operators.binary)
_by_operator(operators.BINARY, operators.in_place, "i")
_by_operator(operators.UNARY, operators.unary)
_by_operator(operators.ORDER, operators.ordered)
for _name, _op in {"eq": ast.Eq, "ne": ast.NotEq, "is_": ast.Is, "is_not": ast.IsNot}.items():
    model("operator", _name)(_comparison(_op))
model("operator", "contains")(lambda m, container, item, /: operators.compare(m, ast.In, item, container))
model("operator", "not_")(lambda m, value, /: operators.as_value(operators.negated(operators.truth(m, value))))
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
    for name in path.split(".") if type(path) is str and not has_holes(path) else (ANY, ANY):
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


@model("random", "choice")
@model("secrets", "choice")
def _choice(m: Machine, /, seq: Value) -> Value:
    return subscripts.get_item(m, seq, NUMBER)
