import re

from hypothesis import given, settings
from hypothesis import strategies as st

from codescan.holes import ANY, PLAIN
from codescan.policy.globs import Glob

seeded = settings(max_examples=400, derandomize=True, deadline=None)
names = st.text("ab*?", min_size=1, max_size=3).filter(lambda name: "**" not in name)
patterns = st.lists(names | st.just("**"), min_size=1, max_size=4).map(lambda parts: "/".join(["", *parts, ""]))
paths = st.lists(st.text("ab", min_size=1, max_size=3), max_size=4).map(lambda parts: "/".join(["", *parts, ""]))


def by_regex(pattern, text):
    meanings = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    return re.fullmatch(re.sub(r"\*\*/|[*?]", lambda token: meanings[token[0]], pattern), text) is not None


@seeded
@given(patterns, paths)
def test_known_text_matches_as_a_regular_expression_does(pattern, path):
    assert Glob(pattern, is_path=True).surely(path) == by_regex(pattern, path)


@seeded
@given(patterns, paths, st.integers(0, 12), st.integers(0, 5))
def test_a_hole_never_hides_a_match_or_promises_a_false_one(pattern, path, start, length):
    hidden = path[start : start + length]
    template = path[:start] + (PLAIN if hidden.isalpha() else ANY) + path[start + length :]
    glob = Glob(pattern, is_path=True)
    assert glob.surely(template) <= by_regex(pattern, path) <= glob.could(template)


def test_many_stars_do_not_backtrack():
    assert not Glob("*a" * 30 + "*b*c").surely("bc" + "a" * 50_000)
