"""The run's surroundings: its folder, its environment, the files that it wrote and the processes that it starts."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from codescan.analysis import calls, classes, containers, statements
from codescan.analysis.budget import MAX_NESTED_SOURCES
from codescan.analysis.context import Unreadable
from codescan.analysis.lattice import covers, generalise, join
from codescan.analysis.library.registry import GETTERS
from codescan.analysis.machine import Leave, Machine
from codescan.analysis.partial_text import (
    HOLE,
    could_be,
    exported,
    exported_path,
    has_holes,
    has_loose_holes,
    is_arithmetic,
    known_end,
    known_start,
)
from codescan.analysis.source import parse
from codescan.analysis.values import (
    ABSENT,
    FOREIGN,
    ITEMS,
    NUMERIC,
    UNKNOWN,
    Box,
    FilePath,
    Handle,
    Instance,
    Many,
    Obj,
    Scope,
    Value,
    element,
    options,
)
from codescan.effects import Cause, Effect, FileAccess, FileAction
from codescan.holes import ANY, MORE
from codescan.shell import read_launch
from codescan.shell.world import Launch

CWD = "cwd"
ARGV = "argv"
_EARLIER = "\0"
"""Follows a path with holes, for what other files of that shape were left holding."""
_ORIGINS = "origins of "
_OTHER_ENCODING = re.compile(
    r"(.*\n)?[ \t\f]*#.{0,200}?coding[:=][ \t]*(?!utf-?8\b|ascii\b|latin-?1\b)[-\w.]", re.IGNORECASE
)
_LAUNCH_COST = 100


def home() -> str:
    return os.path.expanduser("~")


def one_text(m: Machine, value: Value) -> str:
    texts = [option if type(option) is str else ANY for option in options(value)]
    return texts[0] if len(texts) == 1 else generalise(m, texts)


def path_text(m: Machine, value: Value) -> str:
    """A path or an argument as text. Anything that the real function would reject ends the path."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if kind is FilePath:
        return value.text  # type: ignore[no-any-return]
    if kind is bytes:
        return os.fsdecode(value)
    if kind is Instance:
        if (method := classes.special(m, value, "__fspath__")) is not None:
            return one_text(m, calls.call(m, method, [], {}))
        return (
            one_text(m, classes.as_built_in(value))
            if classes.DATA in value.slots or classes.is_open(value)
            else m.fail()
        )
    if kind in FOREIGN or kind is Handle or (kind is Box and value.kind == "bytearray"):
        return m.unknown(ANY)  # type: ignore[no-any-return]
    if len(options(value)) > 1:
        return one_text(m, m.each(value, partial(path_text, m)))
    return m.fail()


def cwd(m: Machine) -> Value:
    """Empty while it is the working folder."""
    held = m.process.slots.get(CWD, "")
    return held if type(held) is str else join(m, ["" if option is ABSENT else option for option in options(held)])


def located(folder: str, path: str) -> str:
    """`path` as seen from the working folder, when the current one is `folder`."""
    return path if path.startswith(("~", ANY)) else posixpath.join(folder, path)


def absolute(m: Machine, path: str) -> str:
    return _key(m, located(one_text(m, cwd(m)), path))


def _key(m: Machine, path: str) -> str:
    path = os.path.expanduser(path) if path.startswith("~/") else path
    return posixpath.normpath(exported_path(path if path.startswith(ANY) else posixpath.join(m.setting.workdir, path)))


def environ(m: Machine) -> Box:
    if "environ" not in m.process.slots:
        # It has been there all along, so making it is nothing to undo.
        m.process.slots["environ"] = Box("dict", {ITEMS: (("HOME", home()), Many((ANY, ANY)))})
    return m.process.slots["environ"]  # type: ignore[no-any-return]


def _argv(m: Machine) -> Value:
    return join(m, [UNKNOWN if held is ABSENT else held for held in options(m.process.slots.get(ARGV, ABSENT))])


GETTERS.update({"os.environ": environ, "sys.argv": _argv})


def variables(m: Machine, mapping: Value) -> Value:
    """Alternatives for the variables that are known to be set, each as a tuple of pairs."""

    def known_pairs(pairs: tuple[Value, ...]) -> Value:
        named = [pair for pair in map(element, pairs) if type(pair[0]) is str and not has_holes(pair[0])]
        names = [name for name, _ in named]
        return m.combine(
            [value for _, value in named],
            lambda *values: tuple(zip(names, (exported(v) if type(v) is str else ANY for v in values), strict=True)),
        )

    return m.each(
        containers.pairs_of(m, environ(m) if mapping is None else mapping),
        lambda p: known_pairs(containers.as_pairs(m, p)),
    )


def contents(m: Machine, path: str) -> tuple[str, ...] | None:
    """What the file may hold if the run wrote it. `path` is as seen from the working folder."""
    slots = m.files.slots
    if not slots:
        return None
    key = _key(m, path)
    names = list(slots) if has_holes(key) else [key, *m.vague_paths]
    m.spend(len(names) // 2)
    held = [slots[name] for name in names if name in slots and _may_be_same_file(name.removesuffix(_EARLIER), key)]
    texts = tuple({text: None for value in held for text in options(value) if type(text) is str})
    return (m.read_from_disk(key) if m.read_from_disk and texts else texts) or None


def _may_be_same_file(written: str, wanted: str) -> bool:
    if written == wanted:
        return True
    name, wanted_name = posixpath.basename(written), posixpath.basename(wanted)
    if ANY not in written and ANY not in wanted:  # No hole holds a slash.
        parts, wanted_parts = written.split("/"), wanted.split("/")
        return len(parts) == len(wanted_parts) and all(map(_may_be_same_name, parts, wanted_parts))
    # A write to a wholly unknown name is not taken to have replaced every program on the machine.
    if not has_holes(wanted) and not HOLE.sub("", name):
        return False
    return ANY in wanted_name or _may_be_same_name(name[max(name.rfind(ANY), 0) :], wanted_name)


def _may_be_same_name(one: str, other: str) -> bool:
    if not has_holes(one) or not has_holes(other):
        return could_be(one, other) or could_be(other, one)
    starts, ends = sorted((known_start(one), known_start(other))), sorted((known_end(one), known_end(other)), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])


def written_under(m: Machine, folder: str) -> list[str]:
    prefix = _key(m, folder).rstrip("/") + "/"
    m.spend(len(m.files.slots) // 8)
    return [key.removeprefix(prefix) for key in m.files.slots if key.startswith(prefix) and not key.endswith(_EARLIER)]


def held_by(m: Machine, path: str) -> Value:
    """The same as a value, unknown where the run did not write the file."""
    written = contents(m, path) or ()
    certain = all(type(option) is str for option in options(m.files.slots.get(_key(m, path), ABSENT)))
    return join(m, written if certain and written else (*written, ANY))


def note_written(m: Machine, path: str) -> None:
    m.files.slots[_key(m, path)] = ANY


def written_files(m: Machine) -> dict[str, Value]:
    origins = {key: value for key, value in m.process.slots.items() if key.startswith(_ORIGINS)}
    return m.files.slots | origins


def inherit_files(m: Machine, written: Mapping[str, Value]) -> None:
    m.vague_paths |= dict.fromkeys(filter(has_holes, written))
    for key, value in written.items():
        m.overwrite(m.process if key.startswith(_ORIGINS) else m.files, key, value)


def is_holding(m: Machine, path: str, content: Value) -> bool:
    held = m.files.slots.get(_key(m, path), ABSENT)
    return all(option is ABSENT or covers(m, content, option) for option in options(held))


def remember(m: Machine, path: str, content: Value, replacing: Value = ABSENT) -> None:
    """`replacing` is the same file's earlier content, which tells it from others whose names have the same holes."""
    key = _key(m, path)
    old = m.files.slots.get(key, ABSENT)
    if has_holes(key):
        m.vague_paths |= {key: None, key + _EARLIER: None}
        if old is not ABSENT and old is not replacing:
            m.write(m.files, key + _EARLIER, join(m, (m.files.slots.get(key + _EARLIER, ABSENT), old)))
    m.write(m.files, key, content)


def access(
    m: Machine,
    action: FileAction,
    path: Value,
    *,
    recursive: bool = False,
    content: Value = None,
    in_workdir: bool = False,
) -> Value:
    """Report a file access, and return the path as seen from the working folder."""

    def report(folder: str, path: Value) -> str:
        seen = located(folder, path_text(m, path))
        known = exported(content) if type(content) is str and content != ANY else None
        m.emit(FileAccess(action, exported_path(seen), recursive, known))
        if content is not None:
            remember(m, seen, content)
        return seen

    if type(path) in NUMERIC:  # A file descriptor, whose opening was the access.
        return m.unknown(ANY)
    return m.combine(("" if in_workdir else cwd(m), path), report)


def with_final_contents(m: Machine, effect: Effect) -> Effect:
    """A file is opened before anything is written to it, so what it holds is known only once the step has ended."""
    if type(effect) is FileAccess and effect.action == "write" and effect.content is None:
        content = m.files.slots.get(_key(m, effect.path))
        written = [text for text in options(content) if type(text) is str]
        if written and written != [ANY]:
            return replace(effect, content=exported(one_text(m, join(m, written))))
    return effect


def run_source(m: Machine, source: str, scope: Scope, evaluate: bool = False, cell: bool = False) -> Value:
    """Follow text that is run as Python, in `scope`."""
    if is_arithmetic(source) and has_holes(source):
        return m.unknown()
    m.spend(10 + len(source) // 8)
    m.wants_precision |= m.cut and has_holes(source)
    if m.sources >= MAX_NESTED_SOURCES:
        return m.unresolved(Cause.EVAL, "runs text as code, nested too deeply to follow")
    if _OTHER_ENCODING.match(source):
        return m.unresolved(Cause.EVAL, "runs code in an encoding that can give its bytes another meaning")
    is_loose = has_loose_holes(source)
    if is_loose:
        m.unresolved(Cause.EVAL, "runs text that is not known as code")
    try:
        unit = parse(source.lstrip(" \t") if evaluate else source, cell=cell)
    except Unreadable as problem:
        if problem.cause is Cause.SYNTAX and not has_holes(source):
            m.fail()
        return m.unknown() if is_loose else m.unresolved(Cause.EVAL, f"runs text as code that {problem.detail}")
    m.sources += 1
    try:
        body = statements.run_expression if evaluate else statements.run_statements
        return m.within(unit, m.dialect.native, partial(body, m, unit.tree, scope))
    finally:
        m.sources -= 1


def launch(m: Machine, command: str | tuple[str, ...], folder: str, pairs: Value, stdin: str | None) -> None:
    """Start a process, and let the shell reader work out what it does."""
    text = exported(command) if isinstance(command, str) else tuple(map(exported, command))
    start(m, Launch(text, exported(folder), dict(pairs), None if stdin is None else exported(stdin)))


def start(m: Machine, request: Launch) -> None:
    m.launches += 1
    m.spend(_LAUNCH_COST + sum(map(len, request.command)) // 4)
    for effect in read_launch(request, _ShellWorld(m)):
        m.emit(effect)


class _ShellWorld:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self.workdir = m.setting.workdir
        self.home = home()

    def contents(self, path: str) -> Sequence[str] | None:
        written = contents(self._m, path)
        return None if written is None else [exported(text) for text in written]

    def origins(self, path: str) -> Sequence[str]:
        held = self._m.process.slots.get(_ORIGINS + _key(self._m, path), ())
        return sorted({name for names in options(held) if names is not ABSENT for name in names})

    def written_under(self, folder: str) -> Sequence[str]:
        return written_under(self._m, folder)

    def wrote(
        self, path: str, content: str, *, append: bool = False, certain: bool = True, origins: Sequence[str] = ()
    ) -> None:
        m = self._m
        if origins or (certain and not append and self.origins(path)):
            m.write(m.process, _ORIGINS + _key(m, path), tuple(origins))
        before = options(held_by(m, path)) if append else ("",)
        after = [text + content for text in before]
        remember(m, path, join(m, after if certain else [*after, *(contents(m, path) or ())]))

    def python(self, source: str, launch: Launch) -> Sequence[Effect]:
        m = self._m
        argv = tuple(Many(ANY) if word == MORE else word for word in launch.command)
        known = (Many((ANY, ANY)), ("HOME", self.home), *launch.env.items())
        process = Obj("process", {CWD: launch.cwd, ARGV: m.box("list", argv)})
        process.slots["environ"] = m.box("dict", containers.with_pairs(m, (), known))
        scope = m.adopt(Scope("module", {"__name__": "__main__"}, m.node))
        saved = m.process, m.globals, m.effects, m.regions, m.failed, m.via
        m.process, m.globals, m.effects, m.regions, m.via = m.adopt(process), scope, {}, [None] * len(m.regions), ""
        try:
            _wherever_it_stops(m, partial(run_source, m, source, scope))
            return [replace(effect, span=None) for effect in m.effects.values()]
        finally:
            m.process, m.globals, m.effects, m.regions, m.failed, m.via = saved


def _wherever_it_stops(m: Machine, body: Callable[[], Value]) -> None:
    """A child that fails does not fail the step, and the files that it wrote until then stay."""
    since = len(m.history)
    try:
        body()
    except Leave:
        m.merge([m.anywhere(since)])
