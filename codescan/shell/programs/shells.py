"""Shells, and the other ways to have shell text run: a script's first line, `at`, `crontab`, `make` and `npm run`."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial

from codescan.holes import ANY, MORE, QUOTED, join_argv
from codescan.shell.call import Call, Model
from codescan.shell.limits import MAX_PATTERN, MAX_TEXT
from codescan.shell.state import Stream

_IS_BASH = {"sh": None, "dash": False, "ash": None}
_PROFILES = (".profile", ".bash_profile", ".bashrc", ".zshrc")
_SHEBANG = re.compile(r"#![ \t]*(\S+)[ \t]*([^\n]*?)[ \t\r]*(?:\n|$)")
_CRON_ENTRY = re.compile(r"^[ \t]*(?:@\w+|[\d*]\S*(?:[ \t]+\S+){4})[ \t]+(.+)", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(?:export +)?(\w+) *[:?]?= *(.*)", re.MULTILINE)
_MAKE_REFERENCE = re.compile(r"\$(?:\((\w+)\)|\{(\w+)\}|(.))")
_MAKE_RECIPE = re.compile(r"^(?:\t[@+ \t-]*|[^\s#][^\n:=;]*:[^\n=;]*;)((?:[^\\\n]|\\[\s\S])*+)", re.MULTILINE)


def _shell(call: Call) -> Stream | None:
    letters, words = _shell_options(call.argv[1:])
    if "n" in letters or "--version" in call.argv[1:2]:
        return None
    bash = _IS_BASH.get(call.family, True)
    if "k" in letters or "lastpipe" in call.argv or "xpg_echo" in call.argv:
        call.cannot_read("it sets an option that changes how commands are read")
    if "e" in letters:
        call.ledger.certain = False
    for path in filter(None, [call.variable("BASH_ENV"), call.variable("ENV") if "i" in letters else None]):
        if call.script(path) or "$(" in path or "`" in path:
            call.cannot_read("the environment gives a shell code to run first")
    if {"i", "l"} & set(letters) or "--login" in call.argv:
        profiles = [f"{call.variable('HOME') or call.ledger.world.home}/{name}" for name in _PROFILES]
        for path in (*profiles, *call.arguments.values("--rcfile")):
            call.each(call.disk.written(path), partial(call.fed(None).run_shell, bash=bash))
    if "c" in letters:
        return call.run_shell(words[0], words[1:] or (call.name,), bash=bash) if words else None
    if "s" in letters or not words:
        return call.each(call.script("-"), partial(call.fed(None).run_shell, arguments=(call.name, *words), bash=bash))
    return call.each(call.script(words[0]), partial(call.run_shell, arguments=words, bash=bash))


def _shell_options(words: Sequence[str]) -> tuple[str, Sequence[str]]:
    letters = ""
    while words and words[0].startswith(("-", "+")):
        option, words = words[0], words[1:]
        if option in ("-", "--"):
            break
        if option.startswith("--"):
            words = words[option in ("--rcfile", "--init-file") :]
        else:
            letters += option.replace(ANY, "c").replace(QUOTED, "c") if option[0] == "-" else "c" * ("c" in option)
            words = words[option.lower().count("o") :]
    return letters, words


def run_file(call: Call, content: Stream) -> Stream:
    """Start a file that the run wrote."""
    if content.file:
        return call.start((call.ledger.absolute(content.file), *call.argv[1:]))
    found = _SHEBANG.match(content.text[:MAX_PATTERN])
    if not found:
        return call.run_shell(content, call.argv)
    call.as_code(content)
    # The interpreter opens the file by its path, which a look-up in PATH does not give.
    path = call.argv[0] if "/" in call.argv[0] else f"/dev/fd/{call.name}"
    if path != call.argv[0]:
        call.disk.remember(path, (content,))
    return call.start((found[1], *filter(None, [found[2]]), path, *call.argv[1:]))


def _at(call: Call) -> None:
    with call.perhaps():
        call.each(call.script(call.arguments.value("-f") or "-"), call.fed(None).run_shell)


def _crontab(call: Call) -> None:
    for content in () if call.arguments.has("-l", "-r") else call.script((*call.operands, "-")[0]):
        # `(crontab -l; echo ...) | crontab -` keeps entries that are not the run's.
        text = content.text.removeprefix(ANY) if "crontab" in content.origins else content.text
        if ANY in text or MORE in text:
            call.as_code(content)
            call.cannot_read("an unknown part of a crontab could be any command")
        with call.perhaps():
            for command in _CRON_ENTRY.findall(text):
                call.fed(None).without_environment().run_shell(command)


def _make(call: Call) -> None:
    """Every recipe of a makefile that the run wrote may run, whichever target is asked for."""
    inside = call.within(call.arguments.value("-C"))
    paths = call.arguments.values("-f") or ["GNUmakefile", "makefile", "Makefile"]
    given = [Stream(text) for text in call.arguments.values("--eval")]
    for content in (*given, *(content for path in paths for content in inside.script(path))):
        text = call.as_code(content)
        if re.search(
            rf"[{ANY}{MORE}{QUOTED}]|\$[({{](shell|eval)\b|!=|^\.?(SHELL|RECIPEPREFIX|ONESHELL)\b", text, re.M
        ):
            call.cannot_read("a makefile computes what it runs")
        settings: dict[str, str] = {}
        appended = set(re.findall(r"(?m)^(?:export +)?(\w+) *\+=", text))
        for name, value in _MAKE_VARIABLE.findall(text):
            settings[name] = ANY if name in settings or "$" in value or name in appended else value
        settings = (
            {"MAKE": "true", "CC": "cc", "CXX": "c++", "RM": "rm -f", "$": "$"}
            | dict.fromkeys("@<^", QUOTED)
            | settings
        )
        settings |= {name: value for name, _, value in (word.partition("=") for word in call.operands if "=" in word)}
        for recipe in _MAKE_RECIPE.findall(text):
            with call.perhaps():
                inside.run_shell(_fill_in(recipe, settings))


def _fill_in(recipe: str, settings: Mapping[str, str]) -> str:
    if recipe.count("$") * max(map(len, settings.values())) > MAX_TEXT:
        return ANY
    return _MAKE_REFERENCE.sub(lambda found: settings.get(found[1] or found[2] or found[3], ANY), recipe)


def run_package_script(call: Call) -> None:
    """`npm run NAME`, where the run wrote package.json."""
    wanted = {
        "test" if word == "t" else "install" if word in ("i", "ci") else word for word in call.operands or ["install"]
    }
    for content in call.script("package.json"):
        try:
            scripts = dict(json.loads(call.as_code(content)).get("scripts", {}))
        except (ValueError, TypeError, AttributeError, RecursionError):
            if ANY in content.text and wanted & {"run", "run-script", "test", "start"}:
                call.cannot_read("the scripts in package.json are unknown")
            continue
        for name, command in scripts.items():
            if wanted & {name, re.sub("^(pre|post)", "", name), ANY, MORE} or (
                name == "prepare" and "install" in wanted
            ):
                extra = call.argv[call.argv.index("--") + 1 :] if "--" in call.argv else ()
                with call.perhaps():
                    call.run_shell(f"{command} {join_argv(extra)}")


MODELS: Mapping[str, Model] = {
    "sh bash dash zsh ksh ash mksh rbash": _shell,
    "at batch": _at,
    "crontab": _crontab,
    "make gmake": _make,
}
