"""Effects in, findings out."""

from codescan.policy.policy import Policy
from codescan.policy.schema import PolicyError, Rule

__all__ = ["Policy", "PolicyError", "Rule"]
