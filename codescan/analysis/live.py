"""Reading a LocalPythonExecutor's state. Only types and plain slots are looked at, so no code of the agent's runs."""

import functools
import gc
import io
import os
import shutil
import string
import subprocess
import types
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import PosixPath, PurePosixPath
from typing import Any

from codescan.analysis import attributes, class_kinds, classes, comprehensions, functions, iteration, local, modules
from codescan.analysis.budget import MAX_INT_BITS, MAX_ITEMS
from codescan.analysis.concrete import MAX_DATA_DEPTH, NATIVE_TYPES
from codescan.analysis.containers import blurred
from codescan.analysis.context import LiveState
from codescan.analysis.library import files
from codescan.analysis.library.registry import MODELS
from codescan.analysis.machine import Machine
from codescan.analysis.source import parse
from codescan.analysis.tools import FINAL_ANSWER
from codescan.analysis.values import (
    ABSENT,
    ATOMS,
    FROZEN,
    ITEMS,
    NUMBER,
    RUNS_CODE,
    TYPE,
    UNKNOWN,
    UNREAD,
    Bound,
    Box,
    Class,
    FilePath,
    Function,
    Handle,
    Instance,
    Many,
    Native,
    Ref,
    Scope,
    Tool,
    Value,
)

_EXECUTOR = "smolagents.local_python_executor"
_EARLIER_STEP = functions.Origin(parse(""), local.DIALECT)
_BOX_KINDS: dict[type, str] = {list: "list", dict: "dict", set: "set", frozenset: "set", bytearray: "bytearray"}
_HOLDERS = (
    "builtins",
    "itertools",
    "threading",
    "collections",
    "functools",
    "operator",
    "types",
    "queue",
    "subprocess",
)
_MAX_HELD = 200
_CLASS_MAKERS = (_EXECUTOR, "enum", "typing", "dataclasses", "collections")
_KEPT_BY_PYTHON = frozenset(
    """__module__ __qualname__ __doc__ __dict__ __weakref__ __slots__ __annotations__ __abstractmethods__ __orig_bases__
    __parameters__ __firstlineno__ __static_attributes__ __dataclass_fields__ __dataclass_params__""".split()
)
_class_dict = type.__dict__["__dict__"].__get__
_ancestry = type.__dict__["__mro__"].__get__
_bases = type.__dict__["__bases__"].__get__
_module_of = type.__dict__["__module__"].__get__
_name_of = type.__dict__["__qualname__"].__get__


def _cells(function: types.FunctionType) -> dict[str, Any]:
    return {
        name: cell.cell_contents
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    }


def _is_executors(real: object) -> bool:
    return type(real) is types.FunctionType and real.__globals__.get("__name__") == _EXECUTOR


def _is_agents(cls: type) -> bool:
    return any(
        _module_of(ancestor) == _EXECUTOR or any(map(_is_executors, _class_dict(ancestor).values()))
        for ancestor in _ancestry(cls)
        if ancestor is not object
    )


def _is_written(name: str, held: object) -> bool:
    """Whether a class's attribute is one that the agent gave it, and not one that Python keeps there."""
    if not name.startswith("__"):
        return True
    inner = held.__func__ if type(held) in (staticmethod, classmethod) else held  # type: ignore[attr-defined]
    if type(inner) is types.FunctionType:
        return _is_executors(inner) or inner.__globals__.get("__name__") not in _CLASS_MAKERS
    return name not in _KEPT_BY_PYTHON


class LiveReader:
    """Turns real objects into abstract ones as the step asks for them. They are older than anything that it makes."""

    def __init__(self, m: Machine, live: LiveState) -> None:
        self._m = m
        self._live = live
        self._seen: dict[int, tuple[object, Value]] = {}
        self._allowance = m.effort.live_values
        self._depth = 0

    def scope(self, variables: Mapping[str, object]) -> Scope:
        key = -id(variables)
        if key not in self._seen:
            self._seen[key] = variables, Scope("module", {local.LIVE: Native(variables)})
        return self._seen[key][1]  # type: ignore[no-any-return]

    def tool(self, name: str) -> Value:
        real = self._live.static_tools.get(name)
        if real is None:
            return None if self._live.static_tools else local.BASE_TOOLS.get(name)
        if (name == FINAL_ANSWER or name in (self._m.setting.tools or ())) and name not in local.BASE_TOOLS:
            return Tool(name, True)
        value = self.value(real)
        is_modelled = type(value) is not Ref or value.name in MODELS or name in local.BASE_TOOLS
        return value if is_modelled and value is not UNKNOWN else Tool(name, True)

    def value(self, real: object) -> Value:
        kind = type(real)
        if kind in ATOMS:
            return NUMBER if kind is int and int.bit_length(real) > MAX_INT_BITS else real  # type: ignore[arg-type]
        if id(real) in self._seen:
            return self._seen[id(real)][1]
        if self._depth > MAX_DATA_DEPTH:
            return UNREAD
        self._depth += 1
        try:
            return self._remember(real, _READERS.get(kind, LiveReader._object)(self, real))
        finally:
            self._depth -= 1

    def _remember(self, real: object, value: Value) -> Value:
        self._seen[id(real)] = real, value
        return value

    def _items(self, real: Any) -> tuple[Value, ...]:
        if len(real) > min(self._allowance, MAX_ITEMS):
            if len(real) <= MAX_ITEMS:
                self._m.skip()
            return (Many((UNREAD, UNREAD) if type(real) is dict else UNREAD),)
        self._allowance -= len(real)
        if type(real) is dict:
            return tuple([(self.value(key), self.value(item)) for key, item in list(real.items())])
        return tuple([self.value(item) for item in list(real)])

    def _box(self, real: Any) -> Box:
        box: Box = self._remember(real, Box(_BOX_KINDS[type(real)], {ITEMS: ()}))
        box.slots |= {ITEMS: self._items(real)} | ({TYPE: FROZEN} if type(real) is frozenset else {})
        return box

    def _module(self, real: types.ModuleType) -> Value:
        name = vars(real).get("__name__")
        return modules.resolve(self._m, name) if type(name) is str else UNKNOWN

    def _function(self, real: types.FunctionType) -> Value:
        if not _is_executors(real):
            return self._library_function(real, real.__module__, real.__qualname__)
        name, cells = real.__code__.co_name, _cells(real)
        if name in ("new_func", "lambda_func"):
            node = cells["func_def" if name == "new_func" else "lambda_expression"]
            function = self._remember(real, Function("function", {}, node, self.scope(cells["state"]), _EARLIER_STEP))
            function.slots |= {key: self.value(v) for key, v in vars(real).items() if not key.startswith("__")}
            return function
        if name == "_check_return":
            return self.value(cells["func"])
        known = {"custom_print": "print", "nodunder_getattr": "getattr"}
        return local.BASE_TOOLS[known[name]] if name in known else Tool(name, True)

    def _library_function(self, real: object, module: object, name: str) -> Value:
        if module == "builtins" or module == "math":
            return Ref(f"{module}.{name}")
        # A sink that the host has wrapped goes by the name under which it is installed.
        for home in (subprocess, os, shutil):
            for key, held in list(vars(home).items()):
                if held is real and f"{home.__name__}.{key}" in MODELS:
                    return Ref(f"{home.__name__}.{key}")
        if type(module) is not str or module == "__main__" or "<" in name:
            return UNKNOWN
        return modules.resolve(self._m, f"{module}.{name}")

    def _built_in(self, real: types.BuiltinFunctionType) -> Value:
        receiver = real.__self__
        if receiver is None or type(receiver) is types.ModuleType:
            return self._library_function(real, real.__module__ or "builtins", real.__qualname__)
        return attributes.get(self._m, self.value(receiver), real.__name__)

    def _method(self, real: types.MethodType) -> Value:
        if _is_executors(real.__func__) or type(real.__func__) is not types.FunctionType:
            return Bound(self.value(real.__func__), (self.value(real.__self__),))
        return attributes.get(self._m, self.value(real.__self__), real.__func__.__name__)

    def _partial(self, real: "functools.partial[object]") -> Value:
        return Bound(
            self.value(real.func),
            self._items(real.args),
            functions.as_pairs({k: self.value(v) for k, v in real.keywords.items()}),
        )

    def _property(self, real: property) -> Value:
        if real.fdel is not None:
            return RUNS_CODE
        return Handle("property", {"_function": self.value(real.fget), "_set": self.value(real.fset)})

    def _generator(self, real: "types.GeneratorType[object, None, None]") -> Value:
        frame = real.gi_frame
        if frame is None:
            return ()
        variables = frame.f_locals
        if frame.f_globals.get("__name__") != _EXECUTOR or "genexp" not in variables:
            return UNKNOWN
        function = Function("function", {}, variables["genexp"], self.scope(variables["state"]), _EARLIER_STEP)
        source: Value = ABSENT
        if "iter_value" in variables:  # Under way, at a place that cannot be read.
            if len(function.node.generators) > 1:
                return RUNS_CODE
            items = iteration.items_of(self._m, self.value(variables["iter_value"]))
            source = blurred(self._m, iteration.one_shape(self._m, items))
        generator = comprehensions.lazily(self._m, function, source)
        generator.born = 0
        return generator

    def _class(self, real: type) -> Value:
        if not _is_agents(real):
            return self._library_function(real, _module_of(real), _name_of(real))
        self._m.has_classes = True
        cls = self._remember(real, Class("class", {classes.ANCESTORS: ()}))
        own = {name: held for name, held in _class_dict(real).items() if type(name) is str}
        members = {name: self.value(held) for name, held in own.items() if _is_written(name, held)}
        cls.slots = class_kinds.shell([self.value(base) for base in _bases(real)], members).slots
        cls.slots["__name__"] = _name_of(real)
        if type(real) is not type or tuple in _ancestry(real):
            cls.slots[classes.OPEN] = True
        return cls

    def _object(self, real: object) -> Value:
        kind = type(real)
        if any(ancestor is type for ancestor in _ancestry(kind)):
            return self._class(real)  # type: ignore[arg-type]
        for name, tool in self._live.static_tools.items():
            if tool is real:
                return Tool(name, True)
        if _is_agents(kind) and _name_of(kind) != "PrintContainer":
            return self._instance(real)
        return RUNS_CODE if _module_of(kind) in _HOLDERS and self._holds_code(real) else UNKNOWN

    def _instance(self, real: object) -> Value:
        cls = self.value(type(real))
        instance = self._remember(real, Instance("instance", {}, None, cls))
        descriptors = (_class_dict(ancestor).get("__dict__") for ancestor in _ancestry(type(real)))
        descriptor = next((found for found in descriptors if found is not None), None)
        if type(descriptor) is not types.GetSetDescriptorType:
            cls.slots[classes.OPEN] = True
            return instance
        variables = descriptor.__get__(real)
        instance.slots |= {name: self.value(held) for name, held in dict.items(variables) if type(name) is str}
        return instance

    def _holds_code(self, real: object) -> bool:
        """Whether an iterator, a thread or a container that cannot be read holds a sink or an agent's function."""
        pending = [real]
        for held in pending:
            kind = type(held)
            if kind in (types.FunctionType, types.BuiltinFunctionType, type):
                value = self.value(held)
                if type(value) is Function or (
                    type(value) is Ref and getattr(MODELS.get(value.name), "has_effects", False)
                ):
                    return True
            elif kind is not types.ModuleType and len(pending) < _MAX_HELD and _size(held) < _MAX_HELD:
                pending += [part for part in gc.get_referents(held) if type(part) not in ATOMS]
        return False

    def _file(self, real: Any) -> Value:
        is_tracked = not real.closed and real.writable() and type(real.name) is str
        return files.reopened(real.name) if is_tracked else UNKNOWN


def _size(real: Any) -> int:
    return len(real) if type(real) in (list, tuple, dict, set) else 0


_READERS: dict[type, Callable[[LiveReader, Any], Value]] = {
    tuple: LiveReader._items,
    types.ModuleType: LiveReader._module,
    types.FunctionType: LiveReader._function,
    types.BuiltinFunctionType: LiveReader._built_in,
    types.MethodDescriptorType: lambda reader, real: Ref(f"builtins.{real.__qualname__}"),
    types.MethodType: LiveReader._method,
    types.GeneratorType: LiveReader._generator,
    staticmethod: lambda reader, real: Handle("staticmethod", {"_function": reader.value(real.__func__)}),
    classmethod: lambda reader, real: Handle("classmethod", {"_function": reader.value(real.__func__)}),
    property: LiveReader._property,
    ThreadPoolExecutor: lambda reader, real: Handle("pool", {}),
    functools.partial: LiveReader._partial,
    type(os.environ): lambda reader, real: modules.resolve(reader._m, "os.environ") if real is os.environ else UNKNOWN,
    **dict.fromkeys(_BOX_KINDS, LiveReader._box),
    **dict.fromkeys((PosixPath, PurePosixPath), lambda reader, real: FilePath(str(real))),
    **dict.fromkeys(NATIVE_TYPES.keys() - {string.Template}, lambda reader, real: Native(real)),
    **dict.fromkeys((io.TextIOWrapper, io.BufferedWriter), LiveReader._file),
}
