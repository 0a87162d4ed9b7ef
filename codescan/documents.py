"""Strict reading of the TOML files that people write. Every mistake is a ValueError that names its key."""

import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

MAX_DOCUMENT_BYTES = 4 * 1024 * 1024

_Shape = TypeVar("_Shape", bound=msgspec.Struct)


def read_document(path: Path, version: int) -> dict[str, Any]:
    """The file's keys, apart from `version`, which must be the one given."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise ValueError(f"the file is larger than {MAX_DOCUMENT_BYTES:,} bytes")
        document = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text, which TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    found = document.pop("version", None)
    if found is None:
        raise ValueError(f"the key `version` is missing: begin the file with `version = {version}`")
    if type(found) is not int or found != version:
        raise ValueError(f"`version` is {found!r}, and this release of codescan reads `version = {version}`")
    return document


def convert(table: object, shape: type[_Shape]) -> _Shape:
    """Check a table against a struct. One string stands for a list of one."""
    try:
        return msgspec.convert(_prepare(table, _describe(shape)), shape)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).replace("`$.", "`").replace(" | null", "").partition(" - at ")
        problem = problem.replace("Object missing required field", "missing the key").replace("`object", "`table")
        raise ValueError(f"{key}: {problem}" if key else problem) from None


def unknown(what: str, name: object, valid: Collection[str]) -> str:
    """A message about a wrong name, with the nearest right one."""
    by_lower_case = {candidate.lower(): candidate for candidate in valid}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return f"unknown {what} `{name}`. Did you mean `{by_lower_case[nearest[0]]}`?"
    return f"unknown {what} `{name}`. " + (f"Choose from: {', '.join(valid)}" if valid else "There are none.")


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place` before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


@cache
def _describe(shape: type) -> inspect.Type:
    return inspect.type_info(shape)


def _prepare(value: object, expected: inspect.Type) -> object:
    """Do what msgspec does not: suggest names, and put a lone string in a list."""
    match expected, value:
        case inspect.UnionType(types=types), _:
            for member in types:
                value = _prepare(value, member)
        case inspect.StructType(fields=fields), dict():
            types_by_key = {field.encode_name: field.type for field in fields}
            prepared = {}
            for key, item in value.items():
                if key not in types_by_key:
                    raise ValueError(unknown("key", key, types_by_key))
                with within(f"`{key}`"):
                    prepared[key] = _prepare(item, types_by_key[key])
            return prepared
        case inspect.DictType(value_type=item_type), dict():
            prepared = {}
            for key, item in value.items():
                with within(f"`{key}`"):
                    prepared[key] = _prepare(item, item_type)
            return prepared
        case inspect.VarTupleType(item_type=item_type), str() | list():
            return [_prepare(item, item_type) for item in ([value] if isinstance(value, str) else value)]
        case inspect.LiteralType(values=values), str() if value not in values:
            raise ValueError(unknown("value", value, [str(name) for name in values]))
        case inspect.EnumType(cls=members), str() if value not in (names := [member.value for member in members]):
            raise ValueError(unknown("value", value, names))
    return value
