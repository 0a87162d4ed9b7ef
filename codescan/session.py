"""Scanning from Python."""

import os

from codescan.analysis import Outcome
from codescan.engine import Engine
from codescan.policy import Policy
from codescan.report import Report, Verdict


class Session:
    """Scans the steps of one run in order, and remembers what the earlier ones left behind."""

    def __init__(self, policy: str | os.PathLike[str] | Policy = "default") -> None:
        self._engine = Engine(Policy.load(policy))

    def scan(self, code: str) -> Report:
        """A denied step changes nothing. Any other may have ended, or stopped wherever it could fail."""
        report = self._engine.review(code)
        self._engine.settle(Outcome.REFUSED if report.verdict is Verdict.DENY else Outcome.UNKNOWN)
        return report


def scan(code: str, *, policy: str | os.PathLike[str] | Policy = "default") -> Report:
    """Work out what `code` would do, and judge it by a built-in policy, a policy file or a `Policy`."""
    return Engine(Policy.load(policy)).review(code)
