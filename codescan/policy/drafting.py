"""The text of a new policy: a starter, or an allow-list of what some runs did."""

import os
import re
import shlex
from collections import Counter, defaultdict
from itertools import takewhile

from codescan.documents import toml_value
from codescan.effects import Command, Effect, FileAccess, Kill, Process, Request, ToolCall
from codescan.holes import HOLE, PLAIN, has_holes, is_wide
from codescan.policy.globs import FOLDERS, STAR, YES
from codescan.policy.hosts import Host
from codescan.policy.paths import Location, PathSet, Places
from codescan.policy.schema import VERSION
from codescan.report import Report, Verdict
from codescan.shell.options import split

_HAS_SUBCOMMANDS = re.compile(
    r"apt|apt-get|aws|az|cargo|conda|docker|gcloud|gh|git|go|helm|kubectl|npm|oc|pip3?|pnpm|podman|poetry|pulumi"
    r"|systemctl|terraform|tofu|uv|yarn"
)
_WORD = re.compile(r"[\w.+][\w.+-]*")
_HOST = re.compile(r"[\w.*-]+")

_STARTER_RULE = """
# Switch off an inherited rule by its id. `codescan policy show` lists them.
# disable = ["read-dotenv"]

# [[rules]]
# id = "no-deploys"
# action = "deny"
# reason = "Deploys go through the release pipeline. Open a pull request instead."
# command = ["kubectl apply", "helm install|upgrade"]
# matches = ["kubectl -n prod apply -f app.yaml"]
# not_matches = ["kubectl get pods"]
"""

_RULES = {
    "seen-commands": ("command", ""),
    "seen-reads": ("path", 'access = ["read", "list"]\n'),
    "seen-changes": ("path", ""),
    "seen-hosts": ("host", ""),
    "seen-kills": ("kill", ""),
    "seen-tools": ("tool", ""),
}


def starter(extends: str) -> str:
    return f"version = {VERSION}\nextends = {toml_value(extends)}\n{_STARTER_RULE}"


class Draft:
    """Only what is known is listed, and nothing that the policy being extended refuses."""

    def __init__(self, extends: str) -> None:
        self._extends = extends
        self._seen: defaultdict[str, set[str]] = defaultdict(set)
        self.steps = 0
        self.left_out: Counter[str] = Counter()

    def add(self, report: Report, workdir: str) -> None:
        self.steps += 1
        places = Places(workdir, os.path.expanduser("~"))
        refused = [
            finding
            for finding in report.findings
            if finding.action is Verdict.DENY and not finding.rule.startswith("unlisted-")
        ]
        self.left_out.update({f"refused by {finding.rule}" for finding in refused})
        # What a refused command goes on to do has the same place in the step.
        spans = {finding.effect.span for finding in refused}
        for effect in report.effects:
            if effect.span not in spans:
                for rule, pattern in _patterns(effect, places):
                    if pattern:
                        self._seen[rule].add(pattern)
                    else:
                        self.left_out[f"with a {_RULES[rule][0]} that is not known"] += 1

    def text(self) -> str:
        lines = [f"# Drafted from {self.steps} steps. Take out whatever the agents should not have done."]
        lines += [f"# Left out: {count} {why}." for why, count in sorted(self.left_out.items())]
        lines += [f"version = {VERSION}", f"extends = {toml_value(self._extends)}", "", "[defaults]"]
        lines += [f'{kind} = "deny"' for kind in ("process", "file", "request", "kill", "tool")]
        text = "\n".join(lines) + "\n"
        for rule, (key, qualifier) in _RULES.items():
            if patterns := sorted(self._seen[rule]):
                text += f'\n[[rules]]\nid = "{rule}"\naction = "allow"\n{qualifier}{key} = {toml_value(patterns)}\n'
        return text


def _patterns(effect: Effect, places: Places) -> list[tuple[str, str | None]]:
    """The patterns that would allow an effect, each beside its rule. None stands for one that cannot be written."""
    match effect:
        case Process():
            return [("seen-commands", _command_pattern(command)) for command in effect.commands]
        case FileAccess():
            return [("seen-reads" if effect.action in ("read", "list") else "seen-changes", _path(effect.path, places))]
        case Request():
            host = Host(effect)
            name = host.name.replace(PLAIN, "*")
            is_known = host.address or (_HOST.fullmatch(name) and "*" not in host.name and re.search(r"[a-z]$", name))
            return [("seen-hosts", name if is_known else None)]
        case Kill():
            is_name = _WORD.fullmatch(effect.target) and not effect.target.isdigit()
            return [("seen-kills", effect.target if is_name else None)]
        case ToolCall():
            return [("seen-tools", effect.name if _WORD.fullmatch(effect.name) else None)]
    return []


def _command_pattern(command: Command) -> str | None:
    program = command.argv[0]
    if program not in ("[", "[[", ":") and (not _WORD.fullmatch(program) or program == "..."):
        return None
    arguments = split(command.argv)
    if program.startswith("python") and (module := arguments.value("-m")):
        return f"{program} -m={module}" if _WORD.fullmatch(module) else None
    if _HAS_SUBCOMMANDS.fullmatch(program) and arguments.operands:
        words = arguments.operands[: 2 if program in ("aws", "az", "gcloud", "gh") else 1]
        return shlex.join([program, *words]) if all(map(_WORD.fullmatch, words)) else None
    return program


def _path(path: str, places: Places) -> str | None:
    location = Location(path, places)
    for place in (".", "$SCRATCH"):
        # An unknown name in one of these is settled when the step runs.
        if PathSet([place], places).covers(Location(path[:1] + HOLE.sub(PLAIN, path[1:]), places)) is YES:
            return place
    known = "/" + "/".join(takewhile(lambda name: not has_holes(name), location.names))
    pattern = re.sub(r"[\[\]{}\\]|\s$", "?", known).replace(STAR, "*").replace(FOLDERS, "**")
    pattern = "".join(letter if letter.isprintable() else "?" for letter in pattern)
    # A pattern covers all that is below it, which must not be everything.
    if is_wide(location.text[:1]) or f"{places.home}/".startswith(f"{pattern.rstrip('/*')}/"):
        return None
    return f"~{pattern.removeprefix(places.home)}" if pattern.startswith(f"{places.home}/") else pattern
