"""Python source, in a file or a pipe."""

import ast
import io
import re
import warnings
from importlib.util import decode_source
from typing import IO

from codescan.transcripts.limits import MAX_RECORD_SIZE, TOO_LARGE
from codescan.transcripts.model import Problem, Run, Step


def decoded(stream: IO[bytes], encoding: str) -> IO[str]:
    """A byte that is not of the encoding stays apparent, and spoils only the step that holds it."""
    return io.TextIOWrapper(stream, encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def is_python(text: str) -> bool:
    """A word or a heading parses too, so it must also do something."""
    if re.match(r"#!.*python", text):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            return any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def read_script(source: bytes, encoding: str) -> Run | Problem:
    if len(source) > MAX_RECORD_SIZE:
        return Problem(TOO_LARGE)
    try:
        # Python obeys a `coding` comment, which can hide code from any other reading.
        code = decode_source(source) if encoding.startswith("utf-8") else decoded(io.BytesIO(source), encoding).read()
    except (SyntaxError, ValueError, LookupError) as error:
        return Problem(f"it cannot be decoded: {error}")
    return script_run(code)


def script_run(code: str, path: str = "") -> Run:
    return Run(steps=[Step(code=code, number=1, line=1, verbatim=True)], path=path, is_script=True)
