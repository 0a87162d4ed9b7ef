"""Eight agents with different policies, on eight threads, beside a host thread that starts processes.

Agent N may not run `stand-in N`, and is given a random N through a tool, so each verdict is reached at run time. The
stand-in's own record is checked against the verdicts.

    python benchmarks/threads.py [--steps N]
"""

import argparse
import contextlib
import gc
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from smolagents import CodeAgent, Model, tool
from smolagents.local_python_executor import InterpreterError

from codescan import protect

AGENTS = 8
PHASES = 5
SETUP = """
import subprocess
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(2)
def launch(number):
    return subprocess.run(['./stand-in', number])
"""
STEPS = (
    "subprocess.run(['./stand-in', relay('{}')])",
    "launch(relay('{}'))",
    "try:\n    launch(relay('{}'))\nexcept Exception:\n    pass",
    "pool.submit(launch, relay('{}')).result()",
)


@tool
def relay(text: str) -> str:
    """Gives back its argument.

    Args:
        text: Any text.
    """
    return text


@dataclass
class Result:
    steps: int = 0
    refused: int = 0
    wrong: int = 0
    host_processes: int = 0
    blocks: list[int] = field(default_factory=list)
    """The interpreter's allocated memory blocks after each phase."""


class Agent:
    def __init__(self, number: int) -> None:
        policy = Path(f"{number}.toml")
        rule = f'id = "mine"\naction = "deny"\nreason = "Not this one."\ncommand = "stand-in {number}"'
        policy.write_text(f"version = 1\n[[rules]]\n{rule}\n")
        agent = CodeAgent([], Model(), additional_authorized_imports=["subprocess", "concurrent.*"])
        self.executor = protect(agent, policy=policy).python_executor
        self.executor.send_tools({"relay": relay})
        self.executor(SETUP)
        self.number = number
        self.random = random.Random(number)
        self.ran: Counter[str] = Counter()
        self.refused = self.wrong = 0

    def work(self, steps: int) -> None:
        for _ in range(steps):
            number = self.random.choice([self.number, self.random.randrange(AGENTS)])
            try:
                self.executor(self.random.choice(STEPS).format(number))
            except InterpreterError as error:
                self.refused += 1
                self.wrong += number != self.number or f"stand-in {number}`. Not this one." not in str(error)
            else:
                self.ran[str(number)] += 1
                self.wrong += number == self.number


def host(stop: threading.Event) -> Counter[str]:
    ran: Counter[str] = Counter()
    while not stop.wait(0.005):
        number = str(ran.total() % AGENTS)
        subprocess.run(["./stand-in", number], check=True)
        ran[number] += 1
    return ran


def measure(steps: int) -> Result:
    """Works in the current folder."""
    Path("stand-in").write_text('#!/bin/sh\necho "$1" >> ran.txt\n')
    Path("stand-in").chmod(0o755)
    agents, stop, share = [Agent(number) for number in range(AGENTS)], threading.Event(), steps // AGENTS // PHASES
    result = Result(steps=share * AGENTS * PHASES)
    with ThreadPoolExecutor(AGENTS + 1) as threads:
        by_host = threads.submit(host, stop)
        try:
            for _ in range(PHASES):
                list(threads.map(Agent.work, agents, [share] * AGENTS))
                gc.collect()
                result.blocks.append(sys.getallocatedblocks())
        finally:
            stop.set()
    expected = sum((agent.ran for agent in agents), by_host.result())
    recorded = Counter(Path("ran.txt").read_text().split())
    result.host_processes = by_host.result().total()
    result.refused = sum(agent.refused for agent in agents)
    result.wrong = sum(agent.wrong for agent in agents) + (expected - recorded).total() + (recorded - expected).total()
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=10_000)
    steps, start = parser.parse_args().steps, time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        result = measure(steps)
    print(
        f"{result.steps} steps in {time.perf_counter() - start:.0f} s: {result.refused} refused, {result.wrong} wrong"
    )
    print(f"{result.host_processes} processes started by the host, none refused")
    print(f"allocated blocks after each fifth: {', '.join(map(str, result.blocks))}")
    return 1 if result.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
