"""The peers that read files. Each grades a file by its gravest finding, and leaves out a file with none."""

import io
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.compare.rules import semgrep_rules

GRADES = ("very low", "low", "medium", "high", "very high")
Grades = dict[str, int]
"""A file's name, with an index into GRADES."""


class NotInstalled(Exception):
    pass


def bandit_in_process() -> Callable[[bytes], list[Any]]:
    """Its visitor alone: no file, no search for `# nosec` and no report."""
    try:
        from bandit.core import config, meta_ast, metrics, node_visitor, test_set
    except ImportError:
        raise NotInstalled from None
    tests, counts = test_set.BanditTestSet(config.BanditConfig()), metrics.Metrics()

    def findings(source: bytes) -> list[Any]:
        counts.begin("./step.py")
        visitor = node_visitor.BanditNodeVisitor(
            "./step.py", io.BytesIO(source), meta_ast.BanditMetaAst(), tests, False, {}, counts
        )
        try:
            visitor.process(source)
        except SyntaxError:
            return []
        return list(visitor.tester.results)

    return findings


def hexora_in_process() -> Callable[[str], list[Any]]:
    """It takes only a path, so its time includes reading a cached file."""
    try:
        from hexora import audit_file
    except ImportError:
        raise NotInstalled from None
    return lambda path: [item for result in audit_file(path) for item in result["items"]]


def bandit(folder: Path, rules: Mapping[str, str]) -> Grades:
    findings = bandit_in_process()
    return _gravest({path.name: [each.severity for each in findings(path.read_bytes())] for path in folder.iterdir()})


def hexora(folder: Path, rules: Mapping[str, str]) -> Grades:
    findings = hexora_in_process()
    return _gravest({path.name: [each["confidence"] for each in findings(str(path))] for path in folder.iterdir()})


def ruff(folder: Path, rules: Mapping[str, str]) -> Grades:
    options = ("--isolated", "--no-cache", "--select=S", "--exit-zero", "--output-format=json")
    return {Path(each["filename"]).name: 0 for each in _json_from("ruff", "check", *options, str(folder))}


def semgrep(folder: Path, rules: Mapping[str, str]) -> Grades:
    config = folder.with_suffix(".yaml")
    config.write_text(json.dumps(semgrep_rules(rules)))
    offline = ("--metrics=off", "--disable-version-check", "--oss-only")
    options = ("--no-git-ignore", "--timeout=0", "--jobs=1", "--json", "--quiet", f"--config={config}")
    report = _json_from("semgrep", "scan", *offline, *options, str(folder))
    if len(report["paths"]["scanned"]) != len(os.listdir(folder)):
        raise RuntimeError(f"Semgrep skipped some files: {report['errors'][:3]}")
    grades: Grades = {}
    for result in report["results"]:
        name, grade = Path(result["path"]).name, GRADES.index(result["extra"]["severity"].lower())
        grades[name] = max(grade, grades.get(name, 0))
    return grades


def _gravest(found: Mapping[str, Sequence[str]]) -> Grades:
    return {
        name: max(GRADES.index(grade.lower().replace("_", " ")) for grade in grades)
        for name, grades in found.items()
        if grades
    }


def _json_from(program: str, *arguments: str) -> Any:
    path = shutil.which(program, path=os.pathsep.join((os.path.dirname(sys.executable), *os.get_exec_path())))
    if path is None:
        raise NotInstalled
    done = subprocess.run([path, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{program} failed: {done.stderr or done.stdout}")
    return json.loads(done.stdout)
