"""SARIF 2.1.0, as GitHub code scanning takes it."""

import os
import re
from importlib.metadata import version
from typing import Any, TextIO
from urllib.parse import quote

from codescan.output.entries import portable_path
from codescan.output.model import Entry, Results
from codescan.output.spool import SpooledArray
from codescan.output.wording import OUTCOMES
from codescan.printable import visible
from codescan.report import Verdict

FINGERPRINT = "codescan/v1"

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Verdict.DENY: "error", Verdict.ASK: "warning", Verdict.WARN: "note"}


class Writer:
    def __init__(self) -> None:
        self._results = SpooledArray()
        self._rules: dict[str, dict[str, Any]] = {}

    def add(self, entry: Entry) -> None:
        self._rules.setdefault(entry.rule, _rule(entry))
        self._results.append(
            {
                "ruleId": entry.rule,
                "level": _LEVELS[entry.action],
                "message": {"text": _message(entry)},
                "locations": [_location(entry.file, _region(entry))],
                # GitHub tells results apart by the second key alone, and would fill it from the line's text.
                "partialFingerprints": {FINGERPRINT: entry.fingerprint, "primaryLocationLineHash": entry.fingerprint},
                "properties": {
                    "action": entry.action,
                    "step": entry.step,
                    "outcome": entry.outcome,
                    "unresolved": entry.unresolved,
                    "pastTextMatch": entry.past_text_match,
                },
            }
        )

    def write(self, results: Results, out: TextIO) -> None:
        notifications = [
            {
                "level": level,
                "message": {"text": _literal(problem.message)},
                "locations": [_location(problem.path, {"startLine": problem.line or 1})],
            }
            for level, problems in (("error", results.problems), ("note", results.without_code))
            for problem in problems
        ]
        driver = {"name": "codescan", "version": version("agent-codescan"), "rules": list(self._rules.values())}
        run = {
            "results": SpooledArray.PLACEHOLDER,
            "tool": {"driver": driver},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": not results.problems, "toolExecutionNotifications": notifications}],
        }
        self._results.write_within({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, out)


def _rule(entry: Entry) -> dict[str, Any]:
    reason = {"text": _literal(entry.reason or entry.rule)}
    return {
        "id": entry.rule,
        "shortDescription": {"text": _literal(entry.rule.replace("-", " ").capitalize())},
        "fullDescription": reason,
        "help": reason,
        "defaultConfiguration": {"level": _LEVELS[entry.action]},
        "properties": {"tags": ["security"]},
    }


def _message(entry: Entry) -> str:
    subject = "The code" if entry.in_script else f"Step {entry.step}"
    outcome = f" The step {OUTCOMES[entry.outcome]}." if entry.outcome else ""
    return _literal(f"{subject} {entry.message}. {entry.reason}{outcome}")


def _literal(text: str) -> str:
    """In SARIF's plain text, `[a](b)` is a link. Braces are placeholders only in a message with arguments."""
    return re.sub(r"\[([^][]*)\]\(", r"\\[\1\\](", visible(text))


def _region(entry: Entry) -> dict[str, Any]:
    if not (entry.in_script and entry.span):
        return {"startLine": max(entry.line, 1)}
    span = entry.span
    return {
        "startLine": span.line,
        "startColumn": span.column + 1,
        "endLine": span.end_line,
        "endColumn": span.end_column + 1,
    }


def _location(path: str, region: dict[str, Any]) -> dict[str, Any]:
    uri = quote(portable_path(path, os.getcwd()), errors="surrogateescape")
    artifact = {"uri": f"file://{uri}"} if uri.startswith("/") else {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
