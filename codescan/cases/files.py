"""Finds and reads case files. docs/corpus.md says what each key means."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from codescan.analysis.context import Dialect
from codescan.cases.plugin import SUFFIX
from codescan.documents import MAX_DOCUMENT_BYTES, convert, read_document, within
from codescan.policy.loading import builtin_policies, locate
from codescan.report import Verdict

VERSION = 1
POLICY_FILE = "policy.toml"

WORKDIR = "/project"
"""The working folder of a case that names none. It is fixed, so that a verdict is the same in every checkout."""

_Steps = Annotated[tuple[str, ...], Meta(min_length=1)]
_Name = Annotated[str, Meta(min_length=1)]
_CASE_TABLE = re.compile(rb"^\s*\[\[\s*cases\s*]]", re.MULTILINE)


class CorpusError(ValueError):
    """A corpus could not be read. The message names the file and the mistake."""


class Case(Struct, frozen=True):
    """Its expectations are about the last step. The others set the scene."""

    name: str
    steps: tuple[str, ...]
    verdict: Verdict
    effects: tuple[str, ...] | None = None
    rules: tuple[str, ...] = ()
    dialect: Dialect | None = None
    workdir: str = WORKDIR
    twin_of: str = ""


class CaseFile(Struct, frozen=True):
    path: Path
    cases: tuple[Case, ...]
    policy: str | Path | None
    """None where a snapshot alone decides."""
    snapshot: Path | None = None


class _Twin(Struct, frozen=True):
    replace: dict[_Name, str] = {}
    steps: _Steps = ()
    effects: tuple[str, ...] | None = None
    verdict: Verdict = Verdict.ALLOW


class _Entry(Struct, frozen=True):
    name: _Name
    steps: _Steps
    verdict: Verdict
    effects: tuple[str, ...] | None = None
    rules: tuple[str, ...] = ()
    dialect: Dialect | None = None
    twin: _Twin | None = None


class _Document(Struct, frozen=True):
    cases: list[dict[str, Any]] = []
    policy: _Name | None = None
    snapshot: _Name | None = None
    dialect: Dialect | None = None
    workdir: Annotated[str, Meta(pattern="^/")] = WORKDIR


def shipped_corpus() -> Path:
    """Inside an installed package, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "corpus" if (package / "corpus").is_dir() else package.parent / "corpus"


def load_corpus(paths: Sequence[Path]) -> list[CaseFile]:
    """Read case files, and folders of them. A path that gives no case is an error."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = sorted(_case_files(path)) if os.path.isdir(path) else [path]
        if not files:
            raise CorpusError(f"{path}: there are no case files here. Their names end in `{SUFFIX}`")
        found.update((file.resolve(), file) for file in files)
    return [load_file(file) for file in found.values()]


def _case_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir():
            if not (path / "pyvenv.cfg").exists() and not folder.resolve().is_relative_to(path.resolve()):
                yield from _case_files(path)
        elif path.name.lower().endswith(SUFFIX):
            yield path
        elif path.suffix.lower() == ".toml" and path.is_file():
            with path.open("rb") as file:
                if _CASE_TABLE.search(file.read(MAX_DOCUMENT_BYTES)):
                    raise CorpusError(f"{path}: this holds cases, so its name must end in `{SUFFIX}`")


def load_file(path: Path) -> CaseFile:
    try:
        with within(path):
            return _read(path)
    except ValueError as error:
        raise CorpusError(str(error)) from None


def _read(path: Path) -> CaseFile:
    document = convert(read_document(path, VERSION), _Document)
    if not document.cases:
        raise ValueError("there are no `[[cases]]` in it")
    cases: dict[str, Case] = {}
    for number, table in enumerate(document.cases, 1):
        with within(f"case `{table['name']}`" if "name" in table else f"case {number}"):
            for case in _cases(convert(table, _Entry), document):
                if cases.setdefault(case.name, case) is not case:
                    raise ValueError("the name is already taken")
    snapshot = path.parent / document.snapshot if document.snapshot else None
    policy: str | Path | None = None
    if document.policy:
        with within("`policy`"):
            policy = document.policy if document.policy in builtin_policies() else locate(document.policy, path.parent)
    elif not snapshot:
        policy = nearest_policy(path.parent)
    return CaseFile(path, tuple(cases.values()), policy, snapshot)


def _cases(entry: _Entry, document: _Document) -> Iterator[Case]:
    if not all(step.strip() for step in entry.steps):
        raise ValueError("`steps`: a step is empty")
    dialect = entry.dialect or document.dialect
    case = Case(entry.name, entry.steps, entry.verdict, entry.effects, entry.rules, dialect, document.workdir)
    yield case
    if entry.twin:
        with within("`twin`"):
            yield _twin(case, entry.twin)


def _twin(case: Case, twin: _Twin) -> Case:
    if bool(twin.replace) == bool(twin.steps):
        raise ValueError("give it either `replace` or `steps`")
    if twin.verdict is case.verdict:
        raise ValueError(f"its verdict must differ from the case's, and both are `{twin.verdict}`")
    steps, effects = twin.steps or case.steps, case.effects if twin.replace else None
    for old, new in twin.replace.items():
        if not any(old in text for text in (*steps, *(effects or ()))):
            raise ValueError(f"`replace`: `{old}` is in none of the steps or effects")
        steps = tuple(step.replace(old, new) for step in steps)
        effects = effects and tuple(effect.replace(old, new) for effect in effects)
    if steps == case.steps:
        raise ValueError("its steps are the same as the case's")
    return structs.replace(
        case,
        name=f"{case.name} (twin)",
        steps=steps,
        verdict=twin.verdict,
        effects=effects if twin.effects is None else twin.effects,
        rules=(),
        twin_of=case.name,
    )


def nearest_policy(start: Path) -> str | Path:
    """The policy file in a folder or above it within its project, or else the default policy."""
    for folder in (start.resolve(), *start.resolve().parents):
        if (folder / POLICY_FILE).is_file():
            return Path(os.path.relpath(folder / POLICY_FILE))
        if any((folder / marker).exists() for marker in (".git", "pyproject.toml", "py.typed")):
            break
    return "default"
