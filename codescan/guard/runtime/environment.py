"""The environment that a process really gets."""

import os
import re
from typing import Any

from codescan.guard.runtime.events import text
from codescan.redaction import redact

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_INERT = re.compile(r"\w[\w.+/=-]*", re.ASCII)


class Environment:
    """Follows it from the start of a run."""

    def __init__(self) -> None:
        self._inherited = dict(os.environ)
        self._unlisted: dict[str, tuple[str | None, str]] = {}
        """What `os.putenv` set, which `os.environ` does not show, after what it went on showing."""

    def __reduce__(self) -> tuple[object, ...]:
        return Environment, ()  # It holds the host's secrets.

    def note(self, name: object, value: object = "") -> None:
        self._unlisted[text(name)] = (os.environ.get(text(name)), text(value))

    def known_to(self, command: str | tuple[str, ...], env: Any) -> dict[str, str]:
        """The variables that the run set, and those that the command reads. `env` is what the launch passes, if any."""
        real = {text(name): text(value) for name, value in (os.environ if env is None else env).items()}
        if env is None:
            real |= {name: value for name, (shown, value) in self._unlisted.copy().items() if real.get(name) == shown}
        known = {name: value for name, value in real.items() if self._inherited.get(name) != value}
        for name in _VARIABLE.findall(command if isinstance(command, str) else " ".join(command)):
            if name in real and name not in known:
                # The normalised command goes to the gate, which has no need of the host's secrets.
                secret = _INERT.fullmatch(real[name]) and redact(pair := f"{name}={real[name]}") != pair
                known[name] = "REDACTED" if secret else real[name]
        return known
