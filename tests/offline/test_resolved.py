import pytest

from codescan.engine import Engine
from codescan.output.resolved import resolved_view
from codescan.policy import Policy


def view(code, **options):
    return resolved_view(code, Engine(Policy.load("default")).folded_values(code), **options)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('x  =  "a" + "b"  # why\n\nf( x )\n', "x  =  'ab'  # why\n\nf( 'ab' )\n"),
        ('é = "é"; f("é" + é)', "é = \"é\"; f('éé')"),
        ('f(("a" + "b"))', "f(('ab'))"),
        ('f(["a" + "b",\n   "c"])', "f(['ab',\n   \"c\"])"),
        ('f("rm " + input())', "f('rm <?>')"),
        ("a = ['x']\na.append('y')\nf(a)", "a = ['x']\na.append('y')\nf(['x', 'y'])"),
        ("n = 0 - 2\nf(n ** g())", "n = (-2)\nf((-2) ** g())"),
        ('a = "x"\nf(a +  # kept\n  "y")', 'a = "x"\nf(\'x\' +  # kept\n  "y")'),
        ('a = "x"\r\nf(a)\r\n', "a = \"x\"\r\nf('x')\r\n"),
    ],
)
def test_values_are_put_in(code, expected):
    assert view(code) == expected


@pytest.mark.parametrize(
    "code",
    ["f(input())", "for x in 'ab':\n    f(x)\n", "f('a' * 1000)", "def (", "!ls\nf('a' + 'b')", 'f("a", 1, -1, None)'],
)
def test_what_is_left_alone(code):
    assert view(code) == code


def test_lines_can_keep_their_numbers():
    assert view('f("a" +\n  "b")\ng()', keep_lines=True) == "f(('ab'\n))\ng()"
