"""Writes cases in the form that `files` reads."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec import structs

from codescan.cases.files import VERSION, Case, CorpusError, load_file
from codescan.cases.plugin import SUFFIX
from codescan.documents import toml_value
from codescan.policy.loading import reference


def header(path: Path, policy: str | None, snapshot: Path | None) -> str:
    """The top of a new case file at `path`."""
    keys = {
        "policy": policy and reference(policy, path),
        "snapshot": snapshot and os.path.relpath(snapshot, path.parent),
    }
    return f"version = {VERSION}\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items() if value)


def spell(case: Case) -> str:
    keys: dict[str, str | Sequence[str] | None] = {
        "name": case.name,
        "verdict": case.verdict,
        "rules": case.rules or None,
        "effects": case.effects,
        "dialect": case.dialect.value if case.dialect else None,
        "steps": case.steps[0] if len(case.steps) == 1 else case.steps,
    }
    return "\n[[cases]]\n" + "".join(
        f"{key} = {toml_value(value)}\n" for key, value in keys.items() if value is not None
    )


def new_cases(cases: Sequence[Case], present: Sequence[Case] = ()) -> list[Case]:
    """Those whose steps are not already a case, each under a name that is free."""
    steps, names = {case.steps for case in present}, {case.name for case in present}
    kept = []
    for case in cases:
        if case.steps not in steps:
            name = next(free for n in count(1) if (free := case.name + f" ({n})" * (n > 1)) not in names)
            kept.append(structs.replace(case, name=name))
            steps.add(case.steps)
            names.add(name)
    return kept


def add_cases(path: Path, cases: Sequence[Case], new_header: str) -> int:
    """Add to a case file, or begin one, and count what was added."""
    if not path.name.lower().endswith(SUFFIX):
        raise CorpusError(f"{path}: the name of a case file must end in `{SUFFIX}`")
    present = load_file(path).cases if path.exists() else ()
    added = new_cases(cases, present)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(("" if present else new_header) + "".join(map(spell, added)))
    return len(added)
