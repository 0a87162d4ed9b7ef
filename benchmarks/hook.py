"""What the run-time check's audit hook costs the host program outside steps.

A hook cannot be removed, so each figure comes from processes with and without one, taking turns. The best time of
each is compared.

    python benchmarks/hook.py [--rounds N]
"""

import argparse
import copy
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODES = {"off": "no hook", "idle": "hook", "expecting": "hook, after a deferral"}
MODULES = (
    "argparse",
    "calendar",
    "configparser",
    "difflib",
    "ftplib",
    "imaplib",
    "optparse",
    "pdb",
    "plistlib",
    "tarfile",
)
TREE = [{"id": n, "tags": ["a", "b"], "meta": {"x": [n, 2.0]}} for n in range(1000)]


def files() -> None:
    for number in range(300):
        path = Path(f"{number}.json")
        path.write_text(json.dumps(TREE[:10]))
        json.loads(path.read_text())
    for name in os.listdir():
        os.remove(name)


def imports() -> None:
    for name in MODULES * 3:
        sys.modules.pop(name, None)
        importlib.import_module(name)


def deepcopy() -> None:
    copy.deepcopy(TREE)


def arithmetic() -> None:
    sum(number * number for number in range(200_000))


WORK = (files, imports, deepcopy, arithmetic)


def serve(mode: str) -> None:
    """Time one piece of work for each line of input."""
    from smolagents import LocalPythonExecutor

    from codescan import IntuticPythonExecutor

    inner = LocalPythonExecutor(["os"], additional_functions={"name": lambda: "."})
    executor = IntuticPythonExecutor(inner, policy="default", runtime_check=mode != "off")
    executor.send_tools({})
    executor("import os\nos.listdir(name())" if mode == "expecting" else "x = 1")
    for line in sys.stdin:
        start = time.process_time()
        WORK[int(line)]()
        print(time.process_time() - start, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--serve", choices=MODES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
        return
    best = {(work, mode): float("inf") for work in WORK for mode in MODES}
    with tempfile.TemporaryDirectory() as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
        hosts = {
            mode: subprocess.Popen([sys.executable, os.path.abspath(__file__), "--serve", mode], **pipes)
            for mode in MODES
        }
        for _ in range(options.rounds):
            for work, mode in best:
                print(WORK.index(work), file=hosts[mode].stdin, flush=True)
                best[work, mode] = min(best[work, mode], float(hosts[mode].stdout.readline()))
        for host in hosts.values():
            host.communicate()
    print(f"{'work':<12}" + "".join(f"{title:>26}" for title in MODES.values()))
    for work in WORK:
        base = best[work, "off"]
        cells = (f"{best[work, mode] * 1000:.2f} ms ({best[work, mode] / base - 1:+.1%})" for mode in MODES)
        print(f"{work.__name__:<12}" + "".join(f"{cell:>26}" for cell in cells))


if __name__ == "__main__":
    main()
