"""`codescan test`: run case files, and fail where a verdict has changed."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from codescan.cli import Exit, UsageError

if TYPE_CHECKING:
    from codescan.cli import Subparsers


def add_parser(subparsers: "Subparsers") -> None:
    parser = subparsers.add_parser(
        "test",
        help="run case files against a policy or an Intutic snapshot",
        description="Scan each case, and compare its verdict and effects with what the file expects. Nothing is run.",
    )
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="CORPUS", help="a *.cases.toml file, or a folder of them"
    )
    parser.add_argument("--shipped", action="store_true", help="run the model-labelled corpus that codescan ships")
    parser.add_argument("--policy", metavar="P", help="a built-in name or a file, in place of what the cases name")
    parser.add_argument("--snapshot", type=Path, metavar="FILE", help="an Intutic snapshot, likewise")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from codescan.cases.files import CorpusError, load_corpus, shipped_corpus
    from codescan.cases.results import describe_failure, junit, plain
    from codescan.cases.running import Referees

    if not args.paths and not args.shipped:
        raise UsageError("name a folder of *.cases.toml files, or give --shipped")
    if args.policy == "":
        raise UsageError("--policy is empty")
    referees = Referees(args.policy, args.snapshot)
    try:
        files = [(file, referees.of(file)) for file in load_corpus(args.paths + [shipped_corpus()] * args.shipped)]
    except CorpusError as error:
        raise UsageError(plain(str(error))) from None

    outcomes = [(file.path, referee.name, [referee.run(case) for case in file.cases]) for file, referee in files]
    failed = 0
    for path, judged_by, results in outcomes:
        for result in results:
            if result.differences:
                failed += 1
                print(plain(f"FAILED {path}: {result.case.name}"), describe_failure(result, judged_by), "", sep="\n")
    for referee in referees.loaded.values():
        if rules := referee.unexercised:
            print(plain(f"No case exercises these rules of {referee.name}: {', '.join(rules)}"))
    passed = sum(len(results) for _, _, results in outcomes) - failed
    print(plain(f"{passed} passed, {failed} failed, under {'; '.join(r.name for r in referees.loaded.values())}"))
    if args.junit:
        args.junit.parent.mkdir(parents=True, exist_ok=True)
        args.junit.write_bytes(junit(outcomes))
    return Exit.FAILED if failed else Exit.OK
