"""`codescan scan`"""

import argparse
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from codescan.cli import UsageError
from codescan.cli.judging import add_judging_options, complain, exit_status, files_in, settings_from
from codescan.output import FORMATS

if TYPE_CHECKING:
    from codescan.batch.work import Settings
    from codescan.batch.workers import Workers
    from codescan.cli import Subparsers


def add_parser(subparsers: "Subparsers") -> None:
    summary = "Report what Python files and agent transcripts do, and what a policy refuses"
    parser = subparsers.add_parser(
        "scan",
        help=summary,
        description=f"{summary}. Nothing is executed.",
        epilog="Exit status: 0 nothing denied, 1 something denied, 2 bad usage or unreadable input, 3 no code found.",
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, a folder, or - for standard input")
    add_judging_options(parser)
    parser.add_argument("--format", choices=FORMATS, help="default: by the suffix of --output, or else text")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the report here")
    parser.add_argument("--baseline", metavar="FILE", help="leave out the findings of this JSON or SARIF report")
    parser.add_argument(
        "--fail-on",
        choices=("warn", "ask", "deny", "never"),
        default="deny",
        help="the mildest finding that makes the status 1 (default: deny)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-j", "--jobs", type=_job_count, default=1, metavar="N", help="processes to use; 0 for all cores"
    )
    where.add_argument("--cluster", metavar="ADDRESS", help="scan on the Dask cluster whose scheduler is here")
    parser.set_defaults(run=run)


def _job_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of processes, or 0 for all cores, not {text!r}")
    return int(text) or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def run(args: argparse.Namespace) -> int:
    from codescan.batch.pipeline import scan_files
    from codescan.batch.workers import WorkersError
    from codescan.cli.progress import progress
    from codescan.output import writer_for

    suffix = os.path.splitext(args.output or "")[1].removeprefix(".").lower()
    format = args.format or (suffix if suffix in FORMATS else "text")
    settings, results = settings_from(
        args,
        with_inventory=format in ("json", "html"),
        with_resolved_view=format == "html",
        has_baseline=bool(args.baseline),
    )
    baseline = _baseline(args.baseline)
    output = None if args.output == "-" else args.output
    _check_output(output, args.paths)
    files = files_in(args.paths, leave_out=[output, args.baseline])
    writer = writer_for(format)
    try:
        with _workers(args, settings) as workers, progress(files) as on_progress:
            for entry in scan_files(files, workers, results, baseline=baseline, on_progress=on_progress):
                writer.add(entry)
    except WorkersError as error:
        raise UsageError(str(error)) from error
    complain(results)
    with open(output, "w", encoding="utf-8") if output else nullcontext(sys.stdout) as out:
        writer.write(results, out)
    return exit_status(results.summary, args.fail_on)


def _baseline(path: str | None) -> frozenset[str]:
    if path is None:
        return frozenset()
    from codescan.output.baseline import read_baseline

    try:
        return read_baseline(path)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _check_output(output: str | None, paths: list[str]) -> None:
    """Before a long scan, not after it."""
    if output is None:
        return
    if os.path.realpath(output) in map(os.path.realpath, paths):
        raise UsageError(f"{output}: the report would overwrite its own input")
    if os.path.isdir(output) or not os.access(
        output if os.path.exists(output) else os.path.dirname(output) or ".", os.W_OK
    ):
        raise UsageError(f"{output}: a report cannot be written here")


def _workers(args: argparse.Namespace, settings: "Settings") -> "AbstractContextManager[Workers]":
    from codescan.batch import workers

    if args.cluster:
        return workers.cluster(settings, args.cluster)
    return workers.processes(settings, args.jobs) if args.jobs > 1 else nullcontext(workers.in_this_process(settings))
