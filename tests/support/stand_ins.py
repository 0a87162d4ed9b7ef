"""Harmless programs that record how they were called."""

import shlex


class StandIns:
    """Put `folder` first on PATH."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self._record = folder / ".calls"
        self._record.touch()

    def add(self, *names):
        for name in names:
            program = self.folder / name
            program.write_text(f'#!/bin/sh\necho {shlex.quote(name)} "$@" >> {shlex.quote(str(self._record))}\n')
            program.chmod(0o755)
        return self

    @property
    def calls(self):
        """Each call so far, such as "kubectl get pods"."""
        return self._record.read_text().splitlines()
