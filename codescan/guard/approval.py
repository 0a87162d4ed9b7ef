"""Asking a person about an effect that the policy marks `ask`."""

import sys
import threading
from collections.abc import Callable
from typing import Literal

from codescan.printable import visible
from codescan.report import Finding

Answer = bool | Literal["always"]
Approver = Callable[[Finding], Answer]
"""True approves `finding.effect` once, and "always" approves that exact effect from now on. Anything else refuses."""

_terminal = threading.Lock()


def terminal_prompt(finding: Finding) -> Answer:
    """Ask on the terminal. Anything but a yes refuses, the end of input too."""
    with _terminal:
        print(f"\nThe agent {visible(str(finding.effect))}", file=sys.stderr)
        print(f"  {visible(finding.reason)} [{finding.rule}]", file=sys.stderr)
        print("Allow it? [y]es, [a]lways, [N]o: ", end="", file=sys.stderr, flush=True)
        try:
            answer = input().strip().lower()
        except EOFError:
            return False
    return "always" if answer in ("a", "always") else answer in ("y", "yes")
