import json
from types import SimpleNamespace

import pytest

from codescan.cli import main


@pytest.fixture
def command(scratch, capsys):
    """Runs the command line in this process, in an empty working folder."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def scan_json(command):
    """The JSON report, with the exit status added."""

    def run(*arguments):
        result = command("scan", "--format", "json", *arguments)
        return SimpleNamespace(status=result.status, **json.loads(result.out))

    return run
