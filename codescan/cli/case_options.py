"""What the commands that write cases have in common."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from codescan.cli import Exit, UsageError
from codescan.printable import visible

if TYPE_CHECKING:
    from codescan.cases.files import Case
    from codescan.cases.running import Referee


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", metavar="P", help="a built-in name or a file (default: that of the case file)")
    parser.add_argument("--snapshot", type=Path, metavar="FILE", help="judge by an Intutic snapshot")
    parser.add_argument("--output", type=Path, metavar="FILE", help="a *.cases.toml file to begin or add to")


def choose_referee(args: argparse.Namespace) -> "Referee":
    """The one that is asked for, or else the one that `codescan test` would use for the cases."""
    from codescan.cases.files import load_file, nearest_policy
    from codescan.cases.running import Referee

    try:
        if args.policy is not None or args.snapshot:
            return Referee(args.policy, args.snapshot)
        if args.output and args.output.exists():
            file = load_file(args.output)
            return Referee(file.policy, file.snapshot)
        return Referee(nearest_policy(args.output.parent if args.output else Path()))
    except ValueError as error:
        raise UsageError(visible(str(error))) from None


def write_cases(args: argparse.Namespace, cases: Sequence["Case"]) -> None:
    from codescan.cases.files import CorpusError
    from codescan.cases.writing import add_cases, header, new_cases, spell

    top = header(args.output or Path("-"), args.policy, args.snapshot)
    if not args.output:
        print(top + "".join(map(spell, new_cases(cases))), end="")
        return
    try:
        added = add_cases(args.output, cases, top)
    except CorpusError as error:
        raise UsageError(visible(str(error))) from None
    print(f"Added {added} case{'s' * (added != 1)} to {args.output}")


class Complaints:
    """Names each part of the input that could not be used, and remembers that there was one."""

    def __init__(self) -> None:
        self.status = Exit.OK

    def __call__(self, problem: object) -> None:
        self.status = Exit.BAD_INPUT
        warn(problem)


def warn(message: object) -> None:

    print(f"codescan: {visible(str(message))}", file=sys.stderr)
