"""Python source to effects, by abstract interpretation. docs/internals.md describes how."""

from codescan.analysis.analyser import Analyser
from codescan.analysis.context import Dialect, LiveState, Outcome

__all__ = ["Analyser", "Dialect", "LiveState", "Outcome"]
