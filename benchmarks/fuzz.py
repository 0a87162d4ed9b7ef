"""Fuzzes one reader with atheris. The input is only ever scanned or parsed.

A crash does not end the run. The first of each kind is shrunk and printed, and the exit status is then 1.

    python -m benchmarks.fuzz TARGET [--seconds N] [--keep FOLDER]
"""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from random import Random

TARGETS = ("analysis", "shell", "policy", "cases", "transcripts")
HANG_SECONDS = 30
"""With coverage tracing, which makes the code some ten times slower."""
_TRACED = ("analysis", "shell", "policy", "transcripts")


def crash_of(run: Callable[[bytes], None], data: bytes) -> tuple[str, str]:
    """The kind of crash, named by its type and codescan's last line, and its traceback. Both are empty for none."""
    try:
        run(data)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = ([frame for frame in frames if "codescan" in Path(frame.filename).parts] or frames)[-1]
        return f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}", traceback.format_exc(limit=-4)
    return "", ""


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """libFuzzer ends the process, so this runs in one of its own."""
    import atheris

    with atheris.instrument_imports(include=["codescan"]):
        importlib.import_module("codescan.cases.files")
        for package in (importlib.import_module(f"codescan.{part}") for part in _TRACED):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                importlib.import_module(module.name)
    from benchmarks import fuzz_targets, mutation
    from benchmarks.fuzz_targets import to_bytes, to_text

    os.chdir(folder)
    os.environ["HOME"] = str(folder)
    target = fuzz_targets.TARGETS[name]
    seeds = list(dict.fromkeys(target.seeds()))
    for number, seed in enumerate(seeds):
        (folder / "inputs" / f"seed-{number}").write_bytes(to_bytes(seed))
    fuzz_targets.expose_faults()
    seen = {""}

    def test(data: bytes) -> None:
        kind, trace = crash_of(target.run, data)
        if kind not in seen:
            seen.add(kind)
            small = mutation.shrink(to_text(data), lambda text: crash_of(target.run, to_bytes(text))[0] == kind)
            (folder / "crashes" / kind).write_bytes(data)
            print(f"\n{kind}: {small!a}\n{trace}".encode(errors="replace").decode(), flush=True)

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        random = Random(seed)
        if random.random() < 0.15:
            return bytes(atheris.Mutate(data, max_size))
        return to_bytes(random.choice(target.changes)(to_text(data), random.choice(seeds), random))[:max_size]

    limits = (f"-max_total_time={seconds}", f"-max_len={target.max_bytes}", f"-timeout={HANG_SECONDS}")
    output = ("-verbosity=0", "-print_final_stats=1", "-artifact_prefix=crashes/", f"-report_slow_units={HANG_SECONDS}")
    atheris.Setup([name, "inputs", *limits, *output], test, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep inputs and crashes, and go on from them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve() / options.target
        for part in ("inputs", "crashes"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for earlier in (folder / "crashes").iterdir():
            earlier.replace(folder / "inputs" / earlier.name)
        process = multiprocessing.Process(target=fuzz, args=(options.target, options.seconds, folder))
        process.start()
        process.join()
        kinds = len(list((folder / "crashes").iterdir()))
    print(f"{options.target}: {kinds} kinds of crash" + (", and the run ended early" if process.exitcode else ""))
    return int(bool(kinds or process.exitcode))


if __name__ == "__main__":
    sys.exit(main())
