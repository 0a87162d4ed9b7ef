"""The run's surroundings: its folder, its environment, its file accesses and the processes that it starts."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from codescan.analysis import calls, classes, containers, disk, statements
from codescan.analysis.budget import MAX_NESTED_SOURCES
from codescan.analysis.context import Unreadable
from codescan.analysis.lattice import generalise, join
from codescan.analysis.library.registry import GETTERS
from codescan.analysis.machine import Leave, Machine
from codescan.analysis.partial_text import (
    exported,
    exported_path,
    has_holes,
    has_loose_holes,
    is_arithmetic,
    is_known_text,
)
from codescan.analysis.source import parse
from codescan.analysis.values import (
    ABSENT,
    FOREIGN,
    ITEMS,
    NUMERIC,
    TYPE,
    UNKNOWN,
    Box,
    FilePath,
    Handle,
    Instance,
    Many,
    Native,
    Obj,
    Scope,
    Value,
    element,
    options,
    present_options,
)
from codescan.effects import Cause, Effect, FileAccess, FileAction
from codescan.holes import ANY, MORE
from codescan.shell import read_launch
from codescan.shell.world import Launch

CWD = "cwd"
ARGV = "argv"
_OTHER_ENCODING = re.compile(
    r"(.*\n)?[ \t\f]*#.{0,200}?coding[:=][ \t]*(?!utf-?8\b|ascii\b|latin-?1\b)[-\w.]", re.IGNORECASE
)
_LINKS = "links"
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
    return disk.key_of(m, located(one_text(m, cwd(m)), path))


def environ(m: Machine) -> Box:
    if "environ" not in m.process.slots:
        # It has been there all along, so making it is nothing to undo.
        m.process.slots["environ"] = Box("dict", {ITEMS: (("HOME", home()), Many((ANY, ANY))), TYPE: "environ"})
    return m.process.slots["environ"]  # type: ignore[no-any-return]


def _argv(m: Machine) -> Value:
    return join(m, [UNKNOWN if held is ABSENT else held for held in options(m.process.slots.get(ARGV, ABSENT))])


def _watched_environ(m: Machine) -> Box:
    """The gate reads its own settings from the environment, on every call."""
    box, node = environ(m), m.anchor or m.node

    def gates_settings() -> set[str]:
        pairs = (element(pair) for shape in options(box.slots[ITEMS]) for pair in containers.as_pairs(m, shape))
        return {key for keys, _ in pairs for key in options(keys) if type(key) is str and key.startswith("INTUTIC_")}

    def check(before: set[str]) -> None:
        m.node = node
        for name in sorted(gates_settings() - before):
            m.unresolved(Cause.INTROSPECTION, f"sets `{name}`, which changes what the gate enforces")

    if "environ" not in m.noted:
        m.noted.add("environ")
        m.at_end.append(partial(check, gates_settings()))
    return box


def _environ_as_bytes(m: Machine) -> Value:
    return calls.call_unknown(m, (_watched_environ(m),), {})


GETTERS.update({"os.environ": _watched_environ, "os.environb": _environ_as_bytes, "sys.argv": _argv})


def variables(m: Machine, mapping: Value) -> Value:
    """Alternatives for the variables that are known to be set, each a real dict."""

    def as_dict(names: list[str], *values: Value) -> Native:
        return Native({name: exported(v) if type(v) is str else ANY for name, v in zip(names, values, strict=True)})

    def known(pairs: Value) -> Value:
        entries = map(element, containers.as_pairs(m, pairs))
        named = [pair for pair in entries if is_known_text(pair[0])]
        return m.combine([value for _, value in named], partial(as_dict, [name for name, _ in named]))

    return m.each(containers.pairs_of(m, environ(m) if mapping is None else mapping), known)


def note_link(m: Machine, link: str, target: str) -> None:
    """`link` is as seen from the working folder."""
    link = disk.key_of(m, link)
    pair = link, disk.key_of(m, located(posixpath.dirname(link), target))
    m.write(m.process, _LINKS, join(m, (m.process.slots.get(_LINKS, ABSENT), pair)))


def _through_links(m: Machine, path: str, action: FileAction) -> list[str]:
    """Where the path leads by way of a link that the run made. Deleting or moving the link leaves its target alone."""
    links = present_options(m.process.slots.get(_LINKS, ABSENT))
    key = disk.key_of(m, path) if links else ""
    return [
        posixpath.normpath(posixpath.join(one_text(m, target), posixpath.relpath(key, link)))
        for links_to, target in links
        for link in options(links_to)
        if key.startswith(f"{link}/") or (key == link and (action not in ("delete", "move") or path.endswith("/")))
    ]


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
        for target in _through_links(m, seen, action):
            m.emit(FileAccess(action, target, recursive, known))
        if content is not None:
            disk.remember(m, seen, content)
        return seen

    if type(path) in NUMERIC:  # A file descriptor, whose opening was the access.
        return m.unknown(ANY)
    return m.combine(("" if in_workdir else cwd(m), path), report)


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
        # Bytes that are not UTF-8 may be right in the encoding that the text declares.
        if problem.cause is Cause.SYNTAX and not has_holes(source) and "surrogate" not in problem.detail:
            m.fail()
        return m.unknown() if is_loose else m.unresolved(Cause.EVAL, f"runs text as code that {problem.detail}")
    m.sources += 1
    try:
        body = statements.run_expression if evaluate else statements.run_statements
        return m.within(unit, m.dialect.native, partial(body, m, unit.tree, scope))
    finally:
        m.sources -= 1


def launch(m: Machine, command: str | tuple[str, ...], folder: str, env: Value, stdin: str | None) -> None:
    """Start a process, and let the shell reader work out what it does."""
    text = exported(command) if isinstance(command, str) else tuple(map(exported, command))
    start(
        m,
        Launch(
            text, exported(folder), env.value if type(env) is Native else {}, None if stdin is None else exported(stdin)
        ),
    )


def start(m: Machine, request: Launch) -> None:
    m.launches += 1
    m.spend(_LAUNCH_COST + sum(map(len, request.command)) // 4)
    for effect in read_launch(request, _ShellWorld(m)):
        m.emit(effect)
        if type(effect) is FileAccess:
            for target in _through_links(m, effect.path, effect.action):
                m.emit(replace(effect, path=target))


class _ShellWorld:
    def __init__(self, m: Machine) -> None:
        self._m = m
        self.workdir = m.setting.workdir
        self.home = home()

    def contents(self, path: str) -> Sequence[str] | None:
        written = disk.contents(self._m, path)
        return None if written is None else [exported(text) for text in written]

    def origins(self, path: str) -> Sequence[str]:
        held = self._m.process.slots.get(disk.ORIGINS + disk.key_of(self._m, path), ())
        return sorted({name for names in options(held) if names is not ABSENT for name in names})

    def written_under(self, folder: str) -> Sequence[str]:
        return disk.written_under(self._m, folder)

    def wrote(
        self, path: str, content: str, *, append: bool = False, certain: bool = True, origins: Sequence[str] = ()
    ) -> None:
        m = self._m
        if origins or (certain and not append and self.origins(path)):
            m.write(m.process, disk.ORIGINS + disk.key_of(m, path), tuple(origins))
        before = options(disk.held_by(m, path)) if append else ("",)
        after = [text + content for text in before]
        disk.remember(m, path, join(m, after if certain else [*after, *(disk.contents(m, path) or ())]))

    def linked(self, link: str, target: str) -> None:
        note_link(self._m, link, target)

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
