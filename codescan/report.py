"""What a scan concludes."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from codescan.effects import Effect


class Verdict(StrEnum):
    """From mildest to strictest. Each compares equal to its name in lower case."""

    ALLOW = "allow"
    WARN = "warn"
    ASK = "ask"
    DENY = "deny"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @staticmethod
    def strictest(verdicts: Iterable["Verdict"]) -> "Verdict":
        return max(verdicts, key=_SEVERITY.__getitem__, default=Verdict.ALLOW)


_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


class Finding(Struct, frozen=True):
    """One rule's objection to one effect."""

    rule: str
    action: Verdict
    reason: str
    effect: Effect
    unresolved: bool = False
    """The objection is to an unknown part, so the real value might pass."""

    def __str__(self) -> str:
        return f"{self.action}[{self.rule}]: {self.effect}"


class Report(Struct, frozen=True):
    """Every effect of a step, allowed ones too, and the findings against them."""

    effects: tuple[Effect, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return Verdict.strictest(finding.action for finding in self.findings) if self.findings else Verdict.ALLOW
