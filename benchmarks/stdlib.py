"""Scans every file of the standard library that is under the size limit. A fault in the scanner is exit status 1.

python -m benchmarks.stdlib [FOLDER]
"""

import argparse
import sys
import sysconfig
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib.util import decode_source
from pathlib import Path

from rich.progress import track

from codescan import scan
from codescan.analysis.source import MAX_SOURCE_BYTES
from codescan.effects import Cause, DynamicCode

SLOWEST = 10


def examine(path: Path) -> tuple[str, list[DynamicCode], float | None]:
    if path.stat().st_size > MAX_SOURCE_BYTES:
        return "skipped, over the size limit", [], None
    try:
        source = decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError):  # Python's own tests hold some on purpose.
        return "skipped, wrongly encoded", [], None
    start = time.process_time()
    report = scan(source)
    took = time.process_time() - start
    return report.verdict, [effect for effect in report.effects if isinstance(effect, DynamicCode)], took


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(sysconfig.get_path("stdlib")))
    folder = parser.parse_args().folder
    counts: Counter[str] = Counter()
    causes = Counter(dict.fromkeys(Cause, 0))
    seconds: dict[Path, float] = {}
    paths = sorted(path for path in folder.rglob("*.py") if "site-packages" not in path.relative_to(folder).parts)
    with ProcessPoolExecutor() as workers:
        results = zip(paths, workers.map(examine, paths), strict=True)
        for path, (outcome, dynamic, took) in track(results, total=len(paths), disable=not sys.stdout.isatty()):
            name = path.relative_to(folder)
            counts[outcome] += 1
            causes.update({effect.cause for effect in dynamic})
            if took is not None:
                seconds[name] = took
            for effect in dynamic:
                if effect.cause is Cause.FAULT:
                    print(f"{name}: {effect}", flush=True)
    if not seconds:
        parser.error(f"{folder}: there is no Python file to scan here")
    print(f"{len(seconds)} files in {sum(seconds.values()):.1f} s of processor time")
    for title, tally in (("Files by verdict", counts), ("Files with code that is not followed, by cause", causes)):
        print(f"\n{title}", *(f"{count:8}  {key}" for key, count in tally.most_common()), sep="\n")
    slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:SLOWEST]
    print("\nSlowest", *(f"{seconds[name]:6.2f} s  {name}" for name in slowest), sep="\n")
    return int(bool(causes[Cause.FAULT]))


if __name__ == "__main__":
    sys.exit(main())
