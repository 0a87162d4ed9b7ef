"""Runs text in a real shell whose PATH holds only recording stand-ins, and compares that with what was read.

`python -m tests.shell.real_shell COUNT [SEED]` makes a long run.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from codescan.holes import ANY, HOLE, MORE
from tests.shell.generate import STAND_INS, TOOLS, Programs, soup
from tests.shell.support import Run, read

_RECORDER = """#!{sh}
record=
for word in "${{0##*/}}" "$@"; do record="$record$word\x1f"; done
printf '%s\x1e' "$record" >> {log}
exit {status}
"""


class Sandbox:
    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        (folder / "bin").mkdir()
        for name in STAND_INS:
            path = folder / "bin" / name
            path.write_text(_RECORDER.format(sh=TOOLS["dash"], log=self.log, status=int(name == "bb")))
            path.chmod(0o755)

    def run(self, shell, text):
        """The argv of each stand-in that ran."""
        work = self.folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        (work / "sub").mkdir(parents=True)
        self.log.write_bytes(b"")
        environment = {"PATH": str(self.folder / "bin"), "HOME": str(work)}
        # Reading the output to its end waits for background commands too.
        subprocess.run(
            [TOOLS[shell], "-c", "--", text],
            cwd=work,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        records = self.log.read_bytes().decode(errors="replace").split("\x1e")[:-1]
        return [tuple(record.split("\x1f")[:-1]) for record in records]

    def compare(self, text):
        """For each recorded call: exact, partial, unreadable or missed, with the shell and the call."""
        outcomes = []
        for shell in ("bash", "dash"):
            calls = self.run(shell, text)
            for command in ([shell, "-c", "--", text], text):
                run = Run()
                run.workdir = run.home = str(self.folder / "work")
                process = read(command, run)[0]
                outcomes += [(_outcome(process, call), shell, call) for call in calls]
        return outcomes


def _outcome(process, call):
    if any(command.argv == call for command in process.commands):
        return "exact"
    if any(_fits(command.argv, call) for command in process.commands):
        return "partial"
    return "unreadable" if process.unreadable else "missed"


def _fits(argv, call):
    pattern = ""
    for word, following in zip(argv, (*argv[1:], ""), strict=True):
        hole = ".*" if following == MORE and ANY in word else "[^\x1f]*"
        # Globs are left as they are, and a process substitution's number is the shell's choice.
        pieces = re.split(rf"{HOLE.pattern}|[*?]|(?<=/dev/fd/)\d+", word)
        pattern += "(?:.*\x1f)?" if word == MORE else hole.join(map(re.escape, pieces)) + "\x1f"
    return re.fullmatch(pattern, "".join(f"{word}\x1f" for word in call), re.DOTALL) is not None


def program(seed):
    return Programs(Random(seed)).script()


def jumble(seed):
    return soup(Random(seed))


def main(count, first=0):
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        for generate, share in ((program, 1), (jumble, 8)):
            totals = Counter()
            for seed in range(first, first + share * count):
                outcomes = sandbox.compare(text := generate(seed))
                totals.update(outcome for outcome, _, _ in outcomes)
                if misses := [miss for miss in outcomes if miss[0] == "missed"]:
                    print(seed, repr(text), misses[0])
            print(generate.__name__, dict(totals))
            missed += totals["missed"]
    return missed


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
