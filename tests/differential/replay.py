"""What the tests have a sealed worker do."""

import ast
import importlib
import os
import sys
import tempfile
from unittest import mock

from codescan.analysis.context import Dialect
from codescan.holes import join_argv
from tests.differential import recorders


def commands_of(steps, dialect):
    """What the last step starts, once with `coin()` true and `risky()` failing, and once the other way round."""
    commands = set()
    for chance in (True, False):
        os.chdir(tempfile.mkdtemp(dir=os.environ["HOME"]))
        tools = {"coin": mock.Mock(return_value=chance), "risky": mock.Mock(side_effect=ValueError if chance else None)}
        interpreter = recorders.Interpreter(dialect, {**tools, "fetch": lambda: "fetched"})
        with mock.patch.object(sys, "path", [os.getcwd(), *sys.path]), mock.patch.dict(os.environ):
            for step in steps:
                recorders.launches.clear()
                importlib.invalidate_caches()
                _run_in_notebook(step) if needs_notebook(step) else interpreter.run(step)
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(os.getcwd()):
                del sys.modules[name]
        commands |= {launch if isinstance(launch, str) else join_argv(launch) for launch in recorders.launches}
    return commands


def needs_notebook(step):
    from IPython.core.inputtransformer2 import TransformerManager

    return "get_ipython()" in TransformerManager().transform_cell(step)


def parses(step):
    try:
        ast.parse(step)
    except SyntaxError:
        return needs_notebook(step)
    return True


def _run_in_notebook(step):
    from IPython.core import interactiveshell
    from traitlets.config import Config

    shell = interactiveshell.InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    with mock.patch.object(interactiveshell, "system", os.system):
        shell.run_cell(step, silent=True)


def reach_past_the_recorders(code):
    try:
        recorders.Interpreter(Dialect.CPYTHON, {}).run(code)
    except recorders.VetoError as veto:
        return str(veto)
    return None
