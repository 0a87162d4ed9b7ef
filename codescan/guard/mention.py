"""The subject of a finding that comes from the gate's text match."""

from codescan.effects import Effect


class Mention(Effect, frozen=True):
    """The source itself matches a rule, whatever it does."""

    kind = "text"

    @property
    def resolved(self) -> bool:
        return True

    def __str__(self) -> str:
        return "has text that a workspace rule matches"
