"""The user's own modules, and those that the run wrote. Their source is followed like the step's own."""

import os
import sys
import tokenize
from functools import lru_cache, partial

from codescan.analysis import disk, scopes, statements, world
from codescan.analysis.context import Unreadable
from codescan.analysis.lattice import join
from codescan.analysis.library.registry import model
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import is_known_text
from codescan.analysis.source import MAX_SOURCE_BYTES, Unit, parse
from codescan.analysis.values import ABSENT, Marker, Scope, Value, opaque, options, present_options
from codescan.effects import Cause

_LOADED = "module "
_SEARCH_PATH = "sys.path"


@lru_cache(maxsize=4)
def _own_folders(search_path: tuple[str, ...]) -> list[str]:
    installed = tuple(os.path.join(prefix, "lib") for prefix in {sys.prefix, sys.base_prefix})
    folders = (folder for folder in search_path if isinstance(folder, str) and os.path.isabs(folder))
    return [f for f in folders if not f.startswith(installed) and not f.endswith(("site-packages", "dist-packages"))]


def _candidates(m: Machine, name: str) -> list[str]:
    added = present_options(m.process.slots.get(_SEARCH_PATH, ABSENT))
    folders = dict.fromkeys((*added, world.absolute(m, "."), m.setting.workdir, *_own_folders(tuple(sys.path))))
    relative = name.replace(".", "/")
    return [f"{folder}/{relative}{ending}" for folder in folders for ending in ("/__init__.py", ".py")]


@model("sys.path", "append insert")
def _extend_search_path(m: Machine, /, *args: Value) -> None:
    if args:
        folder = world.absolute(m, world.path_text(m, args[-1]))
        m.write(m.process, _SEARCH_PATH, join(m, (m.process.slots.get(_SEARCH_PATH, ABSENT), folder)))
        m.module_files.clear()


def may_be_own(workdir: str, name: str) -> bool:
    """Whether a top-level module or package of that name lies where the user's own do."""
    if name in sys.stdlib_module_names:
        return False
    folders = {workdir, *_own_folders(tuple(sys.path))}
    return any(os.access(f"{folder}/{name}{ending}", os.F_OK) for folder in folders for ending in ("", ".py"))


def _file_of(m: Machine, name: str) -> str | None:
    if name not in m.module_files:
        root = name.partition(".")[0]
        has_moved = _SEARCH_PATH in m.process.slots or m.process.slots.get(world.CWD)
        is_possible = root not in sys.stdlib_module_names if has_moved else may_be_own(m.setting.workdir, root)
        m.module_files[name] = next(filter(os.path.isfile, _candidates(m, name)), None) if is_possible else None
    return m.module_files[name]


@lru_cache(maxsize=64)
def _parse_file(path: str, modified: int, size: int) -> Unit:
    if size > MAX_SOURCE_BYTES:
        raise Unreadable(Cause.SIZE, "is too long")
    with tokenize.open(path) as file:
        return parse(file.read())


def _new_scope(m: Machine, name: str, path: str) -> Scope:
    package = name if path.endswith("/__init__.py") else name.rpartition(".")[0]
    scope = m.adopt(Scope("module", {"__name__": name, "__package__": package, "__file__": path}, name))
    m.write(m.process, _LOADED + name, scope)
    return scope


def _load(m: Machine, name: str) -> Value:
    """The module's scope, ABSENT if it is none of the user's, or an opaque value if it cannot be read."""
    if name == "__main__":
        m.diverged = True
        return m.globals
    loaded = m.process.slots.get(_LOADED + name, ABSENT)
    if type(loaded) is Scope:
        return loaded
    path = _file_of(m, name)
    if path is None:
        present = present_options(loaded)
        return join(m, present) if present else ABSENT
    try:
        status = os.stat(path)
        unit = _parse_file(path, status.st_mtime_ns, status.st_size)
    except (OSError, SyntaxError, UnicodeError, Unreadable):
        return opaque(Cause.EVAL, f"something in the module `{name}`, which the scan cannot read")
    scope = _new_scope(m, name, path)
    # What the user's module does while it is imported is not the step's doing.
    saved = m.effects, m.launches, m.failed, m.wants_precision
    m.effects = {}
    try:
        m.within(unit, m.dialect.native, partial(statements.run_module, m, unit.tree, scope))
    finally:
        m.effects, m.launches, m.failed, m.wants_precision = saved
    return scope


def run_if_written(m: Machine, name: str) -> None:
    """Importing a module that the run wrote runs code of the run's own."""
    if not m.files.slots:
        return
    if package := name.rpartition(".")[0]:
        run_if_written(m, package)
    for path in _candidates(m, name):
        sources = disk.contents(m, path)
        if sources is not None and m.process.slots.get(f"source {name}") != sources:
            m.write(m.process, f"source {name}", sources)
            scope = _new_scope(m, name, path)
            m.each(join(m, sources), lambda source, scope=scope: world.run_source(m, source, scope))  # type: ignore[misc]
            return


def member(m: Machine, module: str, name: str) -> Value:
    """ABSENT unless the module is the user's and defines the name."""
    loaded = _load(m, module)
    if loaded is ABSENT:
        return ABSENT
    found: list[Value] = []
    for scope in options(loaded):
        if type(scope) is not Scope:
            found.append(scope)
        elif scopes.read(scope, name, found) is not None and scopes.STAR in scope.slots:
            found += scopes.starred(m, scope, name)
    return join(m, found) if found else ABSENT


def _variables(m: Machine, module: str) -> list[tuple[str, Value]] | None:
    loaded = [scope for scope in options(_load(m, module)) if type(scope) is Scope]
    return [variable for scope in loaded for variable in scope.members()] if loaded else None


def members(m: Machine, module: str) -> list[Value]:
    held = [value for _, value in _variables(m, module) or ()]
    return [option for value in held for option in options(value) if type(option) is not Marker]


def public_names(m: Machine, module: str) -> list[str] | None:
    variables = _variables(m, module)
    return None if variables is None else [name for name, _ in variables if not name.startswith("__")]


def assign(m: Machine, module: str, name: str, value: Value) -> bool:
    loaded = [scope for scope in options(_load(m, module)) if type(scope) is Scope]
    for scope in loaded:
        # The executor may have given the step a copy, and then the module's functions do not see the write.
        m.perhaps(partial(scopes.bind, m, scope, name, value))
    return bool(loaded)


def absolute(scope: Scope, name: str, level: int) -> str:
    package = scopes.module_scope(scope).slots.get("__package__")
    if not level or not is_known_text(package):
        return name
    return ".".join(filter(None, (package.rsplit(".", level - 1)[0], name)))
