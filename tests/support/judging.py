"""Effects and findings in few words. In their text `<?>` is any text, `<n>` a number and `<...>` further arguments."""

import shlex

from codescan.effects import Command, FileAccess, Process, Request, ToolCall
from codescan.holes import ANY, MORE, PLAIN


def holes(text):
    return text.replace("<?>", ANY).replace("<n>", PLAIN).replace("<...>", MORE)


def process(*commands, **details):
    listed = tuple(Command(tuple(shlex.split(holes(command))), **details) for command in commands)
    return Process("; ".join(commands), listed)


def file(action, path, **details):
    return FileAccess(action.removesuffix(" -r"), holes(path), action.endswith(" -r"), **details)


def request(url, **details):
    return Request(holes(url), **details)


def call(tool, **arguments):
    return ToolCall(tool, tuple(arguments.items()))


def cited(policy, effect, workdir="/project"):
    """The ids of the findings, with `?` after an unresolved one."""
    return " ".join(finding.rule + "?" * finding.unresolved for finding in policy.judge([effect], workdir))
