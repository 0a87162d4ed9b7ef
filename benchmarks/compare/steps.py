"""The programs that are measured."""

import ast
import builtins
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from codescan.cases.files import load_corpus, shipped_corpus


class Run(NamedTuple):
    name: str
    steps: Sequence[str]


def corpus_runs() -> list[Run]:
    files = load_corpus([shipped_corpus()])
    return [Run(f"{file.path.name}: {case.name}", case.steps) for file in files for case in file.cases]


def runs_in(folder: Path) -> list[Run]:
    runs = []
    for path in sorted(folder.glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if not line.strip():
                continue
            try:
                steps = json.loads(line)["steps"]
            except (ValueError, KeyError, TypeError):
                steps = None
            if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
                raise ValueError(f'{path}:{number}: expected {{"steps": [code, ...]}} in UTF-8')
            runs.append(Run(f"{path.name}:{number}", steps))
    if not any(run.steps for run in runs):
        raise ValueError(f"{folder}: there are no .jsonl files with steps here")
    return runs


def parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError):
        return None


def tool_names(run: Run) -> set[str]:
    """What the run calls and never binds. A record of steps does not list the agent's tools."""
    called, bound = set(), set(vars(builtins))
    for tree in filter(None, map(parsed, run.steps)):
        for node in ast.walk(tree):
            match node:
                case ast.Call(func=ast.Name(id=name)):
                    called.add(name)
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    bound.add(name)
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                    bound.add(name)
                case ast.alias():
                    bound.add(node.asname or node.name)
    return called - bound
