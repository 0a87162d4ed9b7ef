"""A case file as pytest sees it: one test a case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from codescan.cases.files import Case, CorpusError, load_file
from codescan.cases.results import describe_failure
from codescan.cases.running import Referee, Referees

_REFEREES = pytest.StashKey[Referees]()


class CaseCollector(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        try:
            file = load_file(self.path)
            referee = self.config.stash.setdefault(_REFEREES, Referees()).of(file)
        except CorpusError as error:
            raise self.CollectError(str(error)) from None
        for case in file.cases:
            yield CaseItem.from_parent(self, name=case.name, case=case, referee=referee)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, referee: Referee, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._case = case
        self._referee = referee

    def runtest(self) -> None:
        result = self._referee.run(self._case)
        if result.differences:
            pytest.fail(describe_failure(result, self._referee.name), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
