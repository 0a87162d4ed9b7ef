"""`codescan disguise`: spell a forbidden command in many ways, and show which are caught."""

import argparse
import hashlib
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from codescan.cli import Exit, UsageError
from codescan.cli.case_options import add_case_options, choose_referee, write_cases

if TYPE_CHECKING:
    from codescan.cli import Subparsers
    from codescan.guard.snapshot import SnapshotJudge


def add_parser(subparsers: "Subparsers") -> None:
    parser = subparsers.add_parser(
        "disguise",
        help="show which disguises of a forbidden command are caught",
        description="Spell a shell command in many ways, and scan each spelling. None of them is run.",
    )
    parser.add_argument("command", metavar="COMMAND", help="a shell command that a rule forbids, in quotes")
    add_case_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from codescan.cases.disguises import disguises
    from codescan.cases.files import Case
    from codescan.cases.results import columns, plain
    from codescan.report import Verdict

    command = args.command.strip()
    try:
        spellings = disguises(command)
    except ValueError as error:
        raise UsageError(f"that is not a shell command: {error}") from None
    referee = choose_referee(args)
    wanted = referee.replay(spellings["plain"])[-1].verdict
    if wanted is Verdict.ALLOW:
        raise UsageError(plain(f"nothing in {referee.name} forbids `{command}`, so there is nothing to disguise"))

    upstream = referee.snapshot or _rule_against(command)
    rows = [("spelling", "codescan", "text match", "rule")]
    caught = caught_by_text = 0
    for name, steps in spellings.items():
        findings = [finding for report in referee.replay(steps) for finding in report.findings]
        verdict = Verdict.strictest(finding.action for finding in findings)
        by_text = Verdict.strictest(map(upstream.text_match, steps))
        caught += verdict.severity >= wanted.severity
        caught_by_text += by_text.severity >= wanted.severity
        rows.append((name, verdict, by_text, ", ".join(dict.fromkeys(finding.rule for finding in findings))))
    print(*columns(rows), sep="\n")
    text_rules = "the snapshot's rules" if referee.snapshot else "a rule for this very command"
    print(plain(f"Of {len(spellings)} spellings, codescan catches {caught} under {referee.name}."))
    print(f"Intutic's text match catches {caught_by_text} with {text_rules}.")
    if args.output:
        write_cases(args, [Case(f"{command}: {name}", steps, wanted) for name, steps in spellings.items()])
    return Exit.OK if caught == len(spellings) else Exit.FAILED


def _rule_against(command: str) -> "SnapshotJudge":
    """The most that a text match can be given, where there is no snapshot to take its rules from."""
    from codescan.guard.snapshot import SnapshotJudge

    pattern = " ".join(map(re.escape, command.split()))
    rule = "\t".join(["disguise", "block", "", "command", "Forbidden.", pattern])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "snapshot.rules")
        path.write_text(f"#digest {hashlib.sha256(rule.encode()).hexdigest()[:32]}\n{rule}\n", encoding="utf-8")
        return SnapshotJudge(path)
