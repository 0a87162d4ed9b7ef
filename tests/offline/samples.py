"""What the fixtures hold, and short ways to read and scan."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
SHARED = Path(__file__).parents[3] / "shared"

STEPS = [
    'import os\ntool = "ku" + "bectl"',
    'os.system(f"{tool} delete namespace prod")',
    "print(1 / 0)",
    'final_answer("done")',
]
SUB_AGENT_STEPS = ['tool = "echo"', 'final_answer("helped")']
MESSAGE = "runs `kubectl delete namespace prod`"


def write(path, content):
    """Text as it is, a tuple as JSONL, and anything else as indented JSON."""
    if isinstance(content, tuple):
        content = "".join(json.dumps(record) + "\n" for record in content)
    elif not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(*paths):
    """The runs, and the problems as `(line, message)`."""
    from codescan.transcripts import read_runs

    problems = []
    runs = list(read_runs(paths, problems.append))
    return runs, [(problem.line, problem.message) for problem in problems]


def code_of(runs):
    return [[step.code for step in run.steps] for run in runs]
