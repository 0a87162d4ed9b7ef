import pytest

from codescan.holes import ANY, MORE
from codescan.shell.options import split


@pytest.mark.parametrize("options", ["-rf", "-r -f", "-fR", "--recursive --force", "--rec --for"])
def test_spellings_of_a_flag_are_alike(options):
    arguments = split(["rm", "a", *options.split()])
    assert arguments.has("-r") and arguments.has("--force")
    assert arguments.operands == ("a",)


@pytest.mark.parametrize(
    ("command", "operands"),
    [
        ("git -C push -c a=b status", "status"),
        ("git commit -am push", "commit"),
        ("git branch -C a b", "branch a b"),
        ("kubectl -n delete get pods -o=json", "get pods"),
        ("kubectl -n x logs -f pod", "logs pod"),
        ("terraform -chdir=x apply -var a=b", "apply"),
        ("sudo -uroot rm -rf /", "rm -rf /"),
        ("rm -- -f", "-f"),
    ],
)
def test_values_are_not_operands(command, operands):
    assert split(command.split()).operands == tuple(operands.split())


def test_values_are_found_under_any_name():
    assert split(["curl", "-sHa", "--header=b", "-H", "c"]).values("--header") == ["a", "b", "c"]


def test_an_operand_after_a_strange_option_is_doubtful():
    assert split(["tool", "--strange", "a", "b", "--other=1", "c"]).doubtful == {0}


@pytest.mark.parametrize(
    ("words", "open_ended"),
    [
        ([ANY], True),
        ([MORE], True),
        ([f"-{ANY}"], True),
        ([f"a{ANY}"], False),
        (["--", ANY], False),
        (["-o", ANY], False),
    ],
)
def test_an_unknown_word_may_be_an_option(words, open_ended):
    assert split(["git", "push", *words]).open_ended is open_ended
