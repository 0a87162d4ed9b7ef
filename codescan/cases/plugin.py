"""The pytest plugin. Every project that installs codescan loads it, so it imports nothing before a case file."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

SUFFIX = ".cases.toml"


def pytest_collect_file(file_path: Path, parent: "pytest.Collector") -> "pytest.Collector | None":
    if not file_path.name.lower().endswith(SUFFIX):
        return None
    from codescan.cases.collector import CaseCollector

    return CaseCollector.from_parent(parent, path=file_path)
