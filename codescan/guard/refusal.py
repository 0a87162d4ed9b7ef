"""What the model is told when it is refused."""

from collections.abc import Sequence

from intutic_clawde.gate import IntuticGateHold, IntuticGateRefusal

from codescan.effects import DynamicCode, Effect
from codescan.guard.log import Stage
from codescan.guard.mention import Mention
from codescan.redaction import redact
from codescan.report import Finding

MAX_FINDINGS_SHOWN = 5
MAX_EFFECT_SHOWN = 500

SYNTAX = "SYNTAX"
"""The code of a refusal, in the local dialect only, for which the host has a syntax error of its own."""

_BLOCKED = "[Intutic Governance] BLOCKED:"
_NO_RESPELLING = "The action itself is judged, so spelling it another way will not help."
_SPELL_IT_OUT = "Disguising it will not help: write it out with values that can be checked."
_SAME_ACTION = "An approval covers this exact action, whatever code is around it."
_WHAT_RAN: dict[Stage, str] = {
    "step": "Nothing in this step ran.",
    "tool": "The call was not made.",
    "runtime": "Earlier lines of this step did run. This action did not, nor did any after it.",
}


class Refusal(IntuticGateRefusal):  # type: ignore[misc]
    """A step or call must not go ahead. `str()` is the text for the model, with Intutic's BLOCKED or HELD prefix.

    `code` is the gate's own when the gate refused, and then the gate's exception is `__cause__`. Otherwise it is
    POLICY, NOT_APPROVED, or GUARD_FAULT when no decision could be reached.
    """

    def __init__(self, message: str, code: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message.partition(": ")[2], code)
        self.args = (message,)
        self.findings = tuple(findings)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.code, self.findings)

    @property
    def held(self) -> bool:
        return bool(self.code == "HELD")

    @property
    def origin(self) -> IntuticGateRefusal:
        """What a host chains its own exception to: the gate's refusal if there is one."""
        return self.__cause__ if isinstance(self.__cause__, IntuticGateRefusal) else self


def by_policy(findings: Sequence[Finding], stage: Stage) -> Refusal:
    lines = list(dict.fromkeys(map(_explained, findings)))
    if len(lines) > MAX_FINDINGS_SHOWN:
        lines[MAX_FINDINGS_SHOWN:] = [f"There are {len(lines) - MAX_FINDINGS_SHOWN} more."]
    if any(isinstance(finding.effect, DynamicCode) and not finding.effect.analysed for finding in findings):
        advice = ""
    else:
        advice = _SPELL_IT_OUT if all(finding.unresolved for finding in findings) else _NO_RESPELLING
    lines.append(f"{_WHAT_RAN[stage]} {advice}".strip())
    return Refusal(f"{_BLOCKED} " + "\n".join(lines), "POLICY", findings)


def not_approved(finding: Finding, why: str, stage: Stage) -> Refusal:
    message = f"{_BLOCKED} {_explained(finding)}\nThat needs approval, and {why}. {_WHAT_RAN[stage]} {_NO_RESPELLING}"
    return Refusal(message, "NOT_APPROVED", [finding])


def by_gate(refusal: IntuticGateRefusal, finding: Finding, stage: Stage, *, opaque: bool) -> Refusal:
    message = str(refusal)
    if not opaque and not isinstance(finding.effect, Mention):
        advice = _SAME_ACTION if isinstance(refusal, IntuticGateHold) else _NO_RESPELLING
        message += f"\n{_located(finding.effect)}. {_WHAT_RAN[stage]} {advice}"
    return Refusal(message, refusal.code, [finding])


def by_fault(error: Exception, stage: Stage) -> Refusal:
    cause = redact(f"{type(error).__name__}: {error}")
    return Refusal(f"{_BLOCKED} The guard could not reach a decision ({cause}). {_WHAT_RAN[stage]}", "GUARD_FAULT")


def _explained(finding: Finding) -> str:
    return f"{_located(finding.effect)}. {finding.reason} [{finding.rule}]"


def _located(effect: Effect) -> str:
    phrase = redact(str(effect))
    if len(phrase) > MAX_EFFECT_SHOWN:
        phrase = f"{phrase[:MAX_EFFECT_SHOWN]}…"
    subject = f"Line {effect.span.line}" if effect.span else "This step"
    return f"{subject} {phrase}" + (f" (through `{effect.via}`)" if effect.via else "")
