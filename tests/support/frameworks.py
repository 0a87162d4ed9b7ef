"""What the tests of the optional hosts share."""

import importlib
import os
import re
from pathlib import Path

import pytest

from codescan import Policy
from codescan.transcripts import read_runs, review_run

ROOT = Path(__file__).parents[2]

# Forbidden by `default`. Tests that could run it put a stand-in for git on PATH.
DISGUISED = "import subprocess\nsubprocess.run(['git', 'push', '--for' + 'ec'[::-1]])"
TWIN = "import subprocess\nsubprocess.run(['git', 'push', '--dry' + 'nur-'[::-1]])"


def require(module):
    """Skip without the module, except in CI."""
    return importlib.import_module(module) if os.environ.get("CI") == "true" else pytest.importorskip(module)


def add_image_allowlist(folder):
    """A gate takes any `git push` for a deploy, and refuses it in a repository that has none."""
    (folder / ".intutic").mkdir()
    (folder / ".intutic/image-allowlist.json").write_text("{}")


def scanned(path, policy="default", workdir=None):
    """The offline verdict on each step of a transcript, with its rules: "allow", "deny force-push"."""
    runs = read_runs([str(path)], lambda problem: pytest.fail(str(problem)))
    reports = [each.report for run in runs for each in review_run(run, Policy.load(policy), workdir=workdir)]
    return [" ".join([report.verdict, *dict.fromkeys(each.rule for each in report.findings)]) for report in reports]


def told(result):
    """The live verdict, in the same words, from what the model was told."""
    text = str(result)
    if "[Intutic Governance] BLOCKED:" not in text:
        return "allow"
    rules = dict.fromkeys(re.findall(r" \[([a-z.-]+)\](?:\n|\\n)", text))
    return " ".join(["ask" if "needs approval" in text else "deny", *rules])


def examples(page, language="python"):
    blocks = re.findall(rf"```{language}\n(.*?)\n```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    return blocks
