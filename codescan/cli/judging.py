"""What `scan` and `explain` share: their options, their input and their exit status."""

import argparse
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from codescan.cli import Exit, UsageError
from codescan.printable import visible

if TYPE_CHECKING:
    from codescan.batch.work import Settings
    from codescan.output.model import Results, Summary
    from codescan.transcripts import Problem

SHOWN_COMPLAINTS = 20


def add_judging_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", metavar="P", help="a built-in policy's name or a TOML file (default: default)")
    parser.add_argument("--snapshot", metavar="FILE", help="judge by an Intutic snapshot, sending nothing")
    parser.add_argument("--workdir", metavar="DIR", default=".", help="the agent's working folder (default: this one)")


def settings_from(args: argparse.Namespace, **wanted: bool) -> "tuple[Settings, Results]":
    """With them, the results to fill. As with a live gate, a snapshot alone brings no policy."""
    from codescan.batch.work import Settings
    from codescan.output.model import Results
    from codescan.policy import Policy, PolicyError

    snapshot = None
    has_policy = args.snapshot is None or args.policy is not None
    try:
        policy = (
            Policy.load("default" if args.policy is None else args.policy) if has_policy else Policy.unresolved_only()
        )
        if args.snapshot is not None:
            from codescan.guard.snapshot import SnapshotJudge  # The gate takes most of a second to import.

            snapshot = SnapshotJudge(args.snapshot, policy)
    except (PolicyError, ValueError) as error:
        raise UsageError(str(error)) from error
    results = Results(policy.name if has_policy else None, args.snapshot and os.path.basename(args.snapshot))
    return Settings(policy, os.path.abspath(args.workdir), os.getcwd(), snapshot, **wanted), results


def files_in(paths: list[str], leave_out: Iterable[str | None] = ()) -> "list[str | Problem]":
    from codescan.transcripts.files import STDIN, find_files

    if not paths and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("name a file or a folder, or pipe code in")
    return find_files(paths or [STDIN], [path for path in leave_out if path])


def complain(results: "Results") -> None:
    """Name what was not scanned on standard error, whatever the format of the report."""

    summary = results.summary
    for listed, count, what in (
        (results.problems, summary.problems, "could not be read"),
        (results.without_code, summary.files_without_code, "hold no code"),
    ):
        for problem in listed[:SHOWN_COMPLAINTS]:
            print(f"codescan: {visible(str(problem))}", file=sys.stderr)
        if count > SHOWN_COMPLAINTS:
            print(f"codescan: {count - SHOWN_COMPLAINTS:,} more {what}; --format json lists them", file=sys.stderr)
    if not summary.files:
        print("codescan: no code: there are no files in the folder", file=sys.stderr)


def exit_status(summary: "Summary", fail_on: str = "deny") -> Exit:
    failing = {
        "never": 0,
        "deny": summary.denied,
        "ask": summary.denied + summary.asked,
        "warn": summary.denied + summary.asked + summary.warned,
    }
    if failing[fail_on]:
        return Exit.FAILED
    if summary.problems:
        return Exit.BAD_INPUT
    return Exit.OK if summary.scanned else Exit.NO_CODE
