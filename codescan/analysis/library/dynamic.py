"""Text that is run as code, modules imported by name, and the ways out of what a scan can see."""

import pickletools
from collections.abc import Callable
from functools import partial

from codescan.analysis import (
    attributes,
    calls,
    conditions,
    deferred,
    disk,
    escape,
    exceptions,
    modules,
    namespaces,
    scopes,
    text,
    world,
)
from codescan.analysis.concrete import NotKnown, known
from codescan.analysis.library import files
from codescan.analysis.library.registry import ALIASES, CONSTANTS, model, sink
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import is_known_text
from codescan.analysis.values import ABSENT, UNKNOWN, Box, Handle, Ref, Scope, Value, opaque, options
from codescan.effects import Cause
from codescan.holes import ANY

_CODE = "code object"
_BUILTINS = Ref("builtins")
# With these, a pickle names a function and calls it. All the others only build plain data.
_CALLING_OPCODES = frozenset({"GLOBAL", "STACK_GLOBAL", "INST", "EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID"})


def _source_of(m: Machine, source: Value) -> Value:
    if type(source) is Handle and source.kind == _CODE:
        return text.only_text(m, source.slots["_source"])
    return files.as_content(m, source)


@model("builtins", "compile")
def _compile(m: Machine, /, source: Value, *args: Value, **keywords: Value) -> Value:
    return m.handle(_CODE, _source=_source_of(m, source))


@model("ast", "parse")
def _parse(m: Machine, /, source: Value, *args: Value, **keywords: Value) -> Value:
    """The tree stands for its text until anything looks inside it."""
    return _compile(m, source)


def _scope_of_text(m: Machine, outer: Scope, inner: Scope) -> Scope:
    if inner is not outer:  # Functions that the text defines do not see separate locals, as in a class body.
        return m.adopt(Scope("class", dict(inner.members()), m.node, outer))
    # Text that a function runs cannot rebind that function's variables.
    return outer if outer.kind in ("module", "class") else m.adopt(Scope("text", {}, m.node, outer))


def _running(evaluate: bool) -> Callable[..., Value]:
    def run(m: Machine, source: Value, /, globals: Value = None, locals: Value = None, **_: Value) -> Value:
        m.diverged = m.reads_by_name = True  # The text sees the step's variables as CPython keeps them.
        outer = m.scope if globals is None else namespaces.scope_for(m, globals)
        inner = outer if locals is None else namespaces.scope_for(m, locals)
        if outer is None or inner is None:
            calls.call_unknown(m, (source, globals, locals), {})
            return m.unresolved(Cause.EVAL, "runs text as code, with variables that are not known")
        if (builtins := outer.slots.get("__builtins__", _BUILTINS)) != _BUILTINS:
            escape.escape(m, builtins)
        scope = _scope_of_text(m, outer, inner)
        result = m.handle("result", value=None)

        def follow() -> None:
            value = m.each(_source_of(m, source), lambda code: world.run_source(m, code, scope, evaluate))
            m.write(result, "value", value if evaluate else None)

        def keep_locals() -> None:
            for name, value in scope.members():
                scopes.bind(m, inner, name, value)

        def on_error(error: Value) -> None:
            keep_locals()
            exceptions.raise_on()

        if inner is not outer and inner.kind == "module":
            exceptions.finishing(m, follow, keep_locals, on_error)
        else:
            follow()
        return result.slots["value"]

    return run


sink("builtins", "eval")(_running(evaluate=True))
sink("builtins", "exec")(_running(evaluate=False))


@sink("runpy", "run_path")
def run_path(m: Machine, /, path_name: Value, init_globals: Value = None, run_name: Value = None) -> Value:
    source = m.each(world.access(m, "read", path_name), partial(disk.held_by, m))
    name = "<run_path>" if run_name is None else run_name
    variables = calls.call(m, Ref("builtins.dict"), [() if init_globals is None else init_globals], {"__name__": name})
    calls.call(m, Ref("builtins.exec"), [source, variables], {})
    return variables


@sink("runpy", "run_module _run_module_as_main")
def _run_module(m: Machine, /, mod_name: Value, *args: Value, **keywords: Value) -> Value:
    """The same as `python -m`, with whatever `sys.argv` holds."""
    calls.call_unknown(m, args, keywords)
    if type(mod_name) is str and disk.contents(m, path := world.absolute(m, f"{mod_name.replace('.', '/')}.py")):
        return run_path(m, path, run_name=keywords.get("run_name", mod_name))
    return m.unresolved(Cause.EVAL, "runs a module as a program, which the scan has not read")


@sink("timeit", "timeit repeat Timer")
def _time(
    m: Machine, /, stmt: Value = "pass", setup: Value = "pass", *args: Value, globals: Value = None, **_: Value
) -> Value:
    variables = m.box("dict", ()) if globals is None else globals

    _run_timed(m, (setup, variables))
    deferred.start(m, _run_timed, (stmt, variables), repeats=True)
    return m.unknown()


def _run_timed(m: Machine, work: Value) -> None:
    part, variables = work
    is_text = any(type(option) is str or option is UNKNOWN for option in options(part))
    calls.call(m, Ref("builtins.exec") if is_text else part, [part, variables] if is_text else [], {})


@sink("cProfile", "run runctx")
@sink("profile", "run runctx")
@sink("pdb", "run runctx runeval")
def _run_in_main(m: Machine, statement: Value, /, *args: Value, **keywords: Value) -> Value:
    variables = next((arg for arg in args if type(arg) in (Box, Handle)), None) or namespaces.of(m, m.globals)
    return calls.call(m, Ref("builtins.eval"), [statement, variables], {})


def _module(m: Machine, name: Value) -> Value:
    return modules.load(m, name) if is_known_text(name) else _any_module(m)


def _any_module(m: Machine) -> Value:
    m.wants_precision |= m.cut
    if any(path.endswith(".py") for path in m.files.slots):
        m.unresolved(Cause.EVAL, "imports a module whose name is not known, which may be one that the run wrote")
    return m.unknown(modules.ANY_MODULE)


@sink("importlib", "import_module")
def _import_module(m: Machine, /, name: Value, package: Value = None) -> Value:
    if type(name) is str and name.startswith("."):
        name = f"{package}{name}" if type(package) is str and not name.startswith("..") else ANY
    return _module(m, name)


@sink("builtins", "__import__")
@sink("importlib", "__import__")
def _import(
    m: Machine, /, name: Value, globals: Value = None, locals: Value = None, fromlist: Value = (), level: Value = 0
) -> Value:
    whole = _module(m, name)
    root = _module(m, name.partition(".")[0]) if type(name) is str and "." in name else whole
    return m.choose(conditions.truth(m, fromlist), lambda: whole, lambda: root)


@model("importlib", "reload")
def _reload(m: Machine, /, module: Value) -> Value:
    return _module(m, module.name) if type(module) is Ref else module


@sink("pydoc", "locate")
@sink("pkgutil", "resolve_name")
def _locate(m: Machine, path: Value, /, *args: Value, **keywords: Value) -> Value:
    if not is_known_text(path):
        return _any_module(m)
    return scopes.builtin(m, path) if path in scopes.BUILTINS else modules.resolve(m, path.replace(":", "."))


_LOADER = opaque(Cause.EVAL, "a module loader, whose code the scan has not read")
model("importlib.util", "find_spec")(lambda m, /, name, package=None: m.unknown(_LOADER))


def _only_builds_data(data: bytes) -> bool:
    try:
        return not any(opcode.name in _CALLING_OPCODES for opcode, _, _ in pickletools.genops(data))
    except ValueError:
        return False


@sink("pickle", "loads")
def _unpickle(m: Machine, data: Value, /, **settings: Value) -> Value:
    if type(data) is Handle and data.kind == "pickled":
        return calls.call(m, Ref("copy.deepcopy"), [data.slots["_value"]], {})
    if type(data) is bytes and len(data) < 4096 and _only_builds_data(data):
        return m.unknown()
    return m.unresolved(Cause.UNPICKLE, "unpickles data that is not known")


@model("pickle", "dumps")
def _pickle(m: Machine, /, obj: Value, *args: Value, **settings: Value) -> Value:
    try:
        known(m, obj)
    except NotKnown:
        escape.read_as_data(m, obj)
        return m.unknown()
    return m.handle("pickled", _value=calls.call(m, Ref("copy.deepcopy"), [obj], {}))


def _unpickling(m: Machine, /, *args: Value, **keywords: Value) -> Value:
    return m.unresolved(Cause.UNPICKLE, "unpickles data that is not known")


for _owner, _names in {
    "pickle": "load Unpickler _Unpickler _load _loads",
    "marshal": "load loads",
    "shelve": "open Shelf",
    "dill": "load loads",
    "cloudpickle": "load loads",
    "joblib": "load",
    "jsonpickle": "decode loads",
    "pandas": "read_pickle",
    "yaml": "unsafe_load unsafe_load_all",
}.items():
    sink(_owner, _names)(_unpickling)
ALIASES["_pickle"] = "pickle"


@sink("yaml", "load load_all")
def _load_yaml(m: Machine, /, stream: Value, Loader: Value = None) -> Value:
    is_safe = type(Loader) is Ref and Loader.name.endswith(("SafeLoader", "BaseLoader", "FullLoader"))
    return calls.call_unknown(m, (stream,), {}) if is_safe else _unpickling(m)


@sink("torch", "load")
def _load_tensors(m: Machine, /, f: Value, *args: Value, weights_only: Value = True, **settings: Value) -> Value:
    return calls.call(m, Ref("numpy.fromfile"), [f], {}) if weights_only is True else _unpickling(m)


_CODE_RUNNER = opaque(Cause.EVAL, "something that runs code which the scan has not read")
for _owner, _names, _value in (
    ("sys", "_getframe _current_frames meta_path path_hooks settrace setprofile addaudithook", attributes.INSIDES),
    ("inspect", "currentframe stack getouterframes getinnerframes trace getclosurevars getmodule", attributes.INSIDES),
    ("gc", "get_objects get_referrers get_referents", attributes.INSIDES),
    ("builtins.object", "__getattribute__ __subclasses__", attributes.INSIDES),
    ("types", "FunctionType LambdaType CodeType", _CODE_RUNNER),
    ("code", "InteractiveInterpreter InteractiveConsole interact", _CODE_RUNNER),
    ("importlib.util", "spec_from_file_location spec_from_loader module_from_spec", _CODE_RUNNER),
    ("importlib", "machinery _bootstrap _bootstrap_external", _CODE_RUNNER),
    ("zipimport", "zipimporter", _CODE_RUNNER),
    ("doctest", "testfile run_docstring_examples DocTestRunner", _CODE_RUNNER),
    ("multiprocessing.util", "spawnv_passfds", opaque(Cause.NATIVE, "a way to start a process unseen")),
    ("numpy", "ctypeslib", opaque(Cause.NATIVE, "native code through `ctypes`")),
):
    CONSTANTS.update(dict.fromkeys((f"{_owner}.{name}" for name in _names.split()), _value))


@model("inspect", "getattr_static")
def _static_attribute(m: Machine, /, obj: Value, attr: Value, default: Value = ABSENT) -> Value:
    return attributes.get_by_name(m, obj, attr, default)
