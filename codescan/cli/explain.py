"""`codescan explain`"""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codescan.cli import UsageError
from codescan.cli.judging import add_judging_options, complain, exit_status, files_in, settings_from

if TYPE_CHECKING:
    from codescan.cli import Subparsers
    from codescan.output.model import Results
    from codescan.transcripts import Run


def add_parser(subparsers: "Subparsers") -> None:
    summary = "Show code with its known values put in, and all that it would do"
    parser = subparsers.add_parser("explain", help=summary, description=f"{summary}. Nothing is executed.")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="Python or a transcript, or - for standard input")
    source.add_argument("-c", dest="code", metavar="CODE", help="the code itself")
    add_judging_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from codescan.output.explanation import explanation
    from codescan.output.text import Style
    from codescan.report import Verdict
    from codescan.transcripts import review_run

    settings, results = settings_from(args)
    also = settings.snapshot.findings if settings.snapshot else None
    for each in _runs(args, results):
        for reviewed in review_run(each, settings.policy, workdir=settings.workdir, also=also):
            if results.summary.steps:
                print()
            print(*explanation(reviewed, each, Style(sys.stdout)), sep="\n")
            results.summary.steps += 1
            results.summary.denied += reviewed.report.verdict is Verdict.DENY
    complain(results)
    return exit_status(results.summary)


def _runs(args: argparse.Namespace, results: "Results") -> "Iterator[Run]":
    from codescan.transcripts.files import read_whole
    from codescan.transcripts.model import Hint, Problem
    from codescan.transcripts.scripts import script_run

    summary = results.summary
    if args.code is not None:
        summary.files = 1
        yield script_run(args.code, "<code>")
        return
    for path in files_in([] if args.file is None else [args.file]):
        if isinstance(path, Problem):
            raise UsageError(str(path))
        summary.files += 1
        hint, before = "", summary.steps + summary.problems
        for item in read_whole(path):
            if isinstance(item, Hint):
                hint = item.message
            elif isinstance(item, Problem):
                results.add_problem(item, path)
            else:
                item.path = path
                yield item
        if summary.steps + summary.problems == before:
            results.add_file_without_code(path, hint)
