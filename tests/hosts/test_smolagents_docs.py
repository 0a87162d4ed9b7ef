"""The examples in the docs, and the demo, do what they say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model import ScriptedModel
from tests.support.snapshot import rule

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["smolagents.md", "intutic.md"])
def test_a_pages_examples_run_in_order(page, stand_ins, make_gate):
    stand_ins.add("git")
    make_gate(rule("git push"))
    model = ScriptedModel("import os\nos.system('git pu' + 'sh --force')", "final_answer('done')")
    names = {"model": model}
    blocks = re.findall(r"```(python|text)\n(.*?)\n```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        else:
            assert block in model.prompts[-1]
    assert {language for language, _ in blocks} == {"python", "text"}
    assert "git push --force" not in stand_ins.calls


def test_the_demo(scratch):
    upstream, ours = subprocess.check_output([sys.executable, ROOT / "examples/demo.py"], text=True).split("codescan's")
    assert "ran: kubectl apply -f prod.yaml; kubectl get pods" in upstream
    assert "Line 3 runs `kubectl apply -f prod.yaml`" in ours
    assert ours.endswith("ran: kubectl get pods\n")
