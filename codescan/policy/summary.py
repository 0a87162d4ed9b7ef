"""A policy in a few lines, so that a model need not find its limits by running into them."""

from codescan.policy.schema import Definition, Rule
from codescan.report import Verdict

MAX_LISTED_PATTERNS = 40

_OUTCOMES = {Verdict.DENY: "Refused", Verdict.ASK: "Needs a person's approval"}
_KINDS = (
    ("process", "command", "starting a process"),
    ("file", "path", "using a file"),
    ("request", "host", "a network request"),
    ("kill", "kill", "ending a process"),
    ("tool", "tool", "calling a tool"),
)
_PLAIN_WORDS = {".": "the working folder", "$SCRATCH": "temporary folders"}


def summarise(definition: Definition) -> str:
    if definition.max_action not in _OUTCOMES:
        return "Your code is checked against a policy, which records what it does and refuses nothing."
    entries = [(rule.action, f"{rule.id}{_subjects(rule)}. {rule.reason}") for rule in definition.rules]
    for kind, key, phrase in _KINDS:
        allowed = [
            _PLAIN_WORDS.get(pattern, f"`{pattern}`")
            for rule in definition.rules
            if rule.action is Verdict.ALLOW and not rule.vouch_only
            for selector in (rule, *rule.also)
            for pattern in getattr(selector, key)
        ]
        exceptions = f", except {_listing(allowed)}" if allowed else ""
        entries.append((getattr(definition.defaults, kind), f"{phrase}{exceptions}."))
    entries.append((definition.defaults.unresolved, "commands and code that cannot be worked out. Spell them out."))
    lines = ["Your code is checked against a policy. It judges what the code does, so another spelling will not help."]
    for action, text in entries:
        if action in _OUTCOMES:
            lines.append(f"- {_OUTCOMES[action if definition.max_action is Verdict.DENY else Verdict.ASK]}: {text}")
    return "\n".join(lines)


def _subjects(rule: Rule) -> str:
    """A short rule's patterns say more than its id. A long one's would only fill the prompt."""
    patterns = [*rule.command, *rule.path, *rule.host, *rule.tool]
    qualified = rule.also or rule.text or rule.code_from or rule.arguments or rule.except_arguments or rule.via
    excepted = rule.except_command or rule.except_path or rule.except_host or rule.except_tool
    if qualified or excepted or not 0 < len(patterns) <= 3:
        return ""
    return f" ({_listing([f'`{pattern}`' for pattern in patterns])})"


def _listing(items: list[str]) -> str:
    more = len(items) - MAX_LISTED_PATTERNS
    return ", ".join(items[:MAX_LISTED_PATTERNS]) + (f" and {more} more" if more > 0 else "")
