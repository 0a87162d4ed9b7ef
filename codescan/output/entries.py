"""Turns a step's report into what the formats show."""

import hashlib
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from codescan.analysis.context import Outcome
from codescan.effects import DynamicCode, Effect, FileAccess, Kill, Process, Request, ToolCall
from codescan.holes import join_argv, show
from codescan.output.model import Entry
from codescan.output.scrubbing import Scrubber, clip_lines
from codescan.redaction import redact
from codescan.report import Finding, Report
from codescan.transcripts.model import Run
from codescan.transcripts.review import Reviewed

MAX_NAME = 200
"""Characters of a name in the inventory."""

_OUTCOMES = {Outcome.RAN: "ran", Outcome.FAILED: "failed", Outcome.REFUSED: "refused", Outcome.UNKNOWN: "started"}


def scrubber_of(reviewed: Reviewed) -> Scrubber:
    return Scrubber(reviewed.code or "", map(str, reviewed.report.effects))


def entry_of(
    finding: Finding, reviewed: Reviewed, run: Run, scrubber: Scrubber, here: str, context: tuple[int, int] = (2, 0)
) -> Entry:
    """`context` is the lines to show before and after. The fingerprint still lacks its count among equal ones."""
    step, span = reviewed.step, finding.effect.span
    message = scrubber.text(str(finding.effect))
    identity = ascii((portable_path(run.path, here), finding.rule, message))
    return Entry(
        rule=finding.rule,
        action=finding.action,
        message=message,
        reason=scrubber.text(finding.reason),
        unresolved=is_unresolved(finding),
        effect=scrubber.value(_fields(finding.effect)),
        file=run.path,
        line=step.line + (span.line - 1 if span and step.verbatim and not step.repaired else 0),
        run=scrubber.text(run.name, MAX_NAME),
        step=step.number,
        span=span,
        outcome=_OUTCOMES[step.outcome] if step.outcome else None,
        in_script=run.is_script,
        past_text_match=False,
        fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:20],
        excerpt=scrubber.excerpt(span, *context),
    )


def is_unresolved(finding: Finding) -> bool:
    """The objection is to what the scan could not tell."""
    return finding.unresolved or isinstance(finding.effect, DynamicCode)


def resolved_excerpt(view: str, entry: Entry) -> str | None:
    """The lines of a scrubbed resolved view that the entry's excerpt has."""
    if not entry.excerpt:
        return None
    count = (entry.excerpt.before + entry.excerpt.marked + entry.excerpt.after).count("\n") + 1
    return clip_lines("\n".join(view.split("\n")[entry.excerpt.line - 1 :][:count]))


@lru_cache(maxsize=256)
def portable_path(path: str, here: str) -> str:
    """The same however the command line spelt it: relative inside the folder `here`, and else absolute."""
    absolute = os.path.normpath(os.path.join(here, path))
    return absolute.removeprefix(os.path.join(here, "")).replace(os.sep, "/")


def _fields(effect: Effect) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": effect.kind, "resolved": effect.resolved, "via": effect.via or None}
    match effect:
        case Process():
            # Joined, since it is the word before a credential that marks it as one.
            fields |= {"command": effect.command, "commands": [join_argv(each.argv) for each in effect.commands]}
        case FileAccess():
            fields |= {"action": effect.action, "path": effect.path, "recursive": effect.recursive}
        case Request():
            fields |= {"method": effect.method, "url": effect.url, "host": effect.host}
        case Kill():
            fields["target"] = effect.target
        case ToolCall():
            fields["name"] = effect.name
        case DynamicCode():
            fields["cause"] = str(effect.cause)
    return fields


def things_used(report: Report, workdir: str) -> set[tuple[str, str]]:
    return {(kind, _safe_name(name)) for effect in report.effects for kind, name in _names(effect, workdir)}


def _names(effect: Effect, workdir: str) -> Iterator[tuple[str, str]]:
    if isinstance(effect, Process):
        yield from (("programs", command.argv[0]) for command in effect.commands if command.argv)
    elif isinstance(effect, Request):
        yield "hosts", effect.host
    elif isinstance(effect, FileAccess):
        yield "paths", effect.path.removeprefix(f"{workdir}/").removeprefix("./") or "."
    elif isinstance(effect, ToolCall):
        yield "tools", effect.name


@lru_cache(maxsize=1024)
def _safe_name(name: str) -> str:
    return show(redact(name))[:MAX_NAME]
