"""The files that the run wrote, and what they hold."""

import os
import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from codescan.analysis import world
from codescan.analysis.lattice import covers, join
from codescan.analysis.machine import Machine
from codescan.analysis.partial_text import HOLE, could_be, exported, exported_path, has_holes, known_end, known_start
from codescan.analysis.values import ABSENT, Value, options
from codescan.effects import Effect, FileAccess
from codescan.holes import ANY

_EARLIER = "\0"
"""Follows a path with holes, for what other files of that shape were left holding."""

ORIGINS = "origins of "


def key_of(m: Machine, path: str) -> str:
    path = os.path.expanduser(path) if path.startswith("~/") else path
    return posixpath.normpath(exported_path(path if path.startswith(ANY) else posixpath.join(m.setting.workdir, path)))


def contents(m: Machine, path: str) -> tuple[str, ...] | None:
    """What the file may hold if the run wrote it. `path` is as seen from the working folder."""
    slots = m.files.slots
    if not slots:
        return None
    key = key_of(m, path)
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
    prefix = key_of(m, folder).rstrip("/") + "/"
    m.spend(len(m.files.slots) // 8)
    return [key.removeprefix(prefix) for key in m.files.slots if key.startswith(prefix) and not key.endswith(_EARLIER)]


def held_by(m: Machine, path: str) -> Value:
    """The same as a value, unknown where the run did not write the file."""
    written = contents(m, path) or ()
    certain = all(type(option) is str for option in options(m.files.slots.get(key_of(m, path), ABSENT)))
    return join(m, written if certain and written else (*written, ANY))


def note_written(m: Machine, path: str) -> None:
    m.files.slots[key_of(m, path)] = ANY


def written_files(m: Machine) -> dict[str, Value]:
    origins = {key: value for key, value in m.process.slots.items() if key.startswith(ORIGINS)}
    return m.files.slots | origins


def inherit_files(m: Machine, written: Mapping[str, Value]) -> None:
    m.vague_paths |= dict.fromkeys(filter(has_holes, written))
    for key, value in written.items():
        m.overwrite(m.process if key.startswith(ORIGINS) else m.files, key, value)


def is_holding(m: Machine, path: str, content: Value) -> bool:
    held = m.files.slots.get(key_of(m, path), ABSENT)
    return all(option is ABSENT or covers(m, content, option) for option in options(held))


def remember(m: Machine, path: str, content: Value, replacing: Value = ABSENT) -> None:
    """`replacing` is the same file's earlier content, which tells it from others whose names have the same holes."""
    key = key_of(m, path)
    old = m.files.slots.get(key, ABSENT)
    if has_holes(key):
        m.vague_paths |= {key: None, key + _EARLIER: None}
        if old is not ABSENT and old is not replacing:
            m.write(m.files, key + _EARLIER, join(m, (m.files.slots.get(key + _EARLIER, ABSENT), old)))
    m.write(m.files, key, content)


def with_final_contents(m: Machine, effect: Effect) -> Effect:
    """A file is opened before anything is written to it, so what it holds is known only once the step has ended."""
    if type(effect) is FileAccess and effect.action == "write" and effect.content is None:
        content = m.files.slots.get(key_of(m, effect.path))
        written = [text for text in options(content) if type(text) is str]
        if written and written != [ANY]:
            return replace(effect, content=exported(world.one_text(m, join(m, written))))
    return effect
