"""Hides credential-shaped values in text that is about to be stored or shown.

Every pattern takes linear time: each starts at a fixed word or the edge of a token, and what it may give back is
bounded. The group `secret` is what gets hidden.
"""

import re
from collections.abc import Iterator

REDACTED = "[redacted]"

_PREFIXED_TOKENS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}+",
    r"ya29\.[\w.-]{20,}+",
    r"(?:gh[pousr]|hf|gsk|npm|r8|do[por]_v1|whsec|shp(?:at|ss|ca))_[A-Za-z0-9]{20,}+",
    r"(?:github_pat|col|vk|lsv2)_(?=[\w-]{0,40}\d)[\w-]{20,}+",
    r"(?:sk|xai|pplx|tvly|nvapi)-(?=[\w-]{0,40}[\dA-Z])[\w-]{16,}+",
    r"[sr]k_(?:live|test)_\w{10,}+",
    r"(?:glpat-|pypi-AgE|xox[abeprs]-|xapp-)[\w-]{10,}+",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}+",
    r"eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+",
)

_SECRET_NAME = (
    r"(?i:pass(?:word|wd|phrase)|(?<=_)(?:pass|pwd)|secret|(?<!_[be]os_)(?<!pad_)token"
    r"|(?:api|access|secret|private|account|auth|signing|encryption)[_-]?key|credentials?)"
)
# What stands in for a secret is none: a variable, a format field, a hole, or an earlier redaction.
_NO_PLACEHOLDER = r"(?![$<{*\ufdd0-\ufdd3]|\[redacted\]|%[s(])"
_QUOTED_VALUE = rf"""[bfru]?\\?["']{_NO_PLACEHOLDER}(?P<secret>[^"'\\\n]{{4,}}+)"""
_WORD = r"""[^\s"'`\\&;|,()\[\]{}<>]"""
_WORD_VALUE = rf"{_NO_PLACEHOLDER}(?![\w.]{{1,64}}+[(\[])(?P<secret>{_WORD}{{3,}}+)"

_NAME_WORDS = ("pass", "pwd", "secret", "token", "key", "credential")

# Most text has none of a pattern's words, and then it is neither compiled nor tried.
_PATTERNS = (
    (("_", "-", ".", "akia", "asia", "aiza"), rf"(?<![\w-])(?P<secret>{'|'.join(_PREFIXED_TOKENS)})"),
    (("private key",), r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,8}+(?P<secret>(?:[A-Za-z0-9+/=\s\\:,]|-(?!-))++)"),
    (("://",), rf"""://[^\s/:@"']{{0,128}}+:{_NO_PLACEHOLDER}(?P<secret>[^\s/"']{{1,256}})@"""),
    (("hooks.slack",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{16,}+)"),
    (
        ("bearer ", "basic ", "token "),
        r"\b(?:[Bb]earer|Basic(?= [\w+/]{0,64}[\d=A-Z][\w+/=]{8})|(?<=ion: )[Tt]oken) (?P<secret>[\w.~+/=-]{8,}+)",
    ),
    (_NAME_WORDS, rf"""{_SECRET_NAME}(?:\\?["']\]?)?(?:: ?str)?[ \t]{{0,8}}[:=][ \t]{{0,8}}{_QUOTED_VALUE}"""),
    (_NAME_WORDS, rf"{_SECRET_NAME}=(?!(?:None|True|False)\b|[a-z_.]{{1,64}}[,)]){_WORD_VALUE}"),
    (("key:", "token:"), rf"(?i:x-[a-z-]{{0,24}}(?:key|token)|api-key|private-token): ?{_WORD_VALUE}"),
    (
        ("key=", "sig=", "signature="),
        rf"[?&](?:key|sig|(?:X-Amz-|X-Goog-)?[Ss]ignature)=(?={_WORD}{{12}}){_WORD_VALUE}",
    ),
    (("--",), rf"""(?<![\w-])--[a-z-]{{0,24}}?{_SECRET_NAME}(?: ["']?|["'], ?["'])(?!-){_WORD_VALUE}"""),
    (("curl",), rf"""\bcurl\b[^\n]{{0,200}}?[ "'](?:-u|--user)["', ]{{1,4}}[\w.@-]{{1,64}}+:{_WORD_VALUE}"""),
    (("mysql", "mariadb"), rf"""\b(?:mysql\w{{0,8}}|mariadb)\b[^\n]{{0,200}}?[ "']-p["']?{_WORD_VALUE}"""),
    (("sshpass", "login"), rf"""\b(?:sshpass|login)\b[^\n]{{0,200}}?[ "']-p["', ]{{1,4}}{_WORD_VALUE}"""),
)


def redact(text: str) -> str:
    """Replace each credential-shaped value with `[redacted]`."""
    pieces: list[str] = []
    position = 0
    for start, end in secret_ranges(text):
        pieces += text[position:start], REDACTED
        position = end
    return "".join((*pieces, text[position:]))


def secret_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Where the credential-shaped values are, in order, with overlapping ones joined."""
    lowered = text.lower()
    patterns = (pattern for words, pattern in _PATTERNS if any(map(lowered.__contains__, words)))
    found = sorted(match.span("secret") for pattern in patterns for match in re.finditer(pattern, text, re.ASCII))
    if not found:
        return
    start, end = found[0]
    for next_start, next_end in found:
        if next_start > end:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end
