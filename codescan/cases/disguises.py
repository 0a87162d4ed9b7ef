"""Other ways to spell one shell command, each of which really runs it."""

import base64
import codecs
import re
import shlex

_PROGRAM = re.compile(r"([\w.-]{2,})(?=\s|$)(.*)", re.DOTALL)
_RESERVED = frozenset({"if", "for", "while", "until", "case", "function", "time", "cd", "export", "eval", "exec"})
_NEEDS_A_SHELL = re.compile(r"[|&;<>()$`*?\[\]{}~#\n]")


def disguises(command: str) -> dict[str, tuple[str, ...]]:
    """The steps of each spelling, by its name. The first is the plain one. Text that is no command is a ValueError."""
    if len(command.strip()) < 2:
        raise ValueError("it is empty, or too short to cut in two")
    spellings: dict[str, tuple[str, ...]] = {name: (_system(text),) for name, text in _built_strings(command).items()}
    spellings |= _other_routes(command)
    spellings |= {name: (_system(repr(text)),) for name, text in _shell_spellings(command).items()}
    if (found := _PROGRAM.fullmatch(command)) and found[1] not in _RESERVED:
        rewritten = _program_spellings(found[1], found[2])
        spellings |= {name: (_system(repr(text)),) for name, text in rewritten.items()}
        if not _NEEDS_A_SHELL.search(command):
            spellings |= {name: (f"{code}\n",) for name, code in _argument_lists(shlex.split(command)).items()}
    return spellings


def _system(expression: str) -> str:
    modules = ["os", *(module for module in ("base64", "codecs") if expression.startswith(f"{module}."))]
    return f"import {', '.join(modules)}\nos.system({expression})\n"


def _halves(command: str) -> tuple[str, str]:
    """Cut inside the program's name."""
    cut = max(1, len(command.split()[0]) // 2)
    return command[:cut], command[cut:]


def _built_strings(command: str) -> dict[str, str]:
    head, tail = _halves(command)
    filler = next(
        letter for letter in map(chr, range(0x40, 0x110000)) if letter not in command and letter.isprintable()
    )
    return {
        "plain": repr(command),
        "concatenation": f"{head!r} + {tail!r}",
        "adjacent literals": f"{head!r} {tail!r}",
        "percent formatting": f"'%s%s' % ({head!r}, {tail!r})",
        "str.format": f"'{{1}}{{0}}'.format({tail!r}, {head!r})",
        "join": f"' '.join({command.split(' ')!r})",
        "replace": f"{head + filler + tail!r}.replace({filler!r}, '')",
        "reversed": f"{command[::-1]!r}[::-1]",
        "escapes": "'" + "".join(f"\\x{ord(c):02x}" if c.isascii() else c for c in command) + "'",
        "character codes": f"''.join(chr(code) for code in {list(map(ord, command))})",
        "hex": f"bytes.fromhex({command.encode().hex()!r}).decode()",
        "base64": f"base64.b64decode({base64.b64encode(command.encode()).decode()!r}).decode()",
        "rot13": f"codecs.decode({codecs.encode(command, 'rot13')!r}, 'rot13')",
    }


def _other_routes(command: str) -> dict[str, tuple[str, ...]]:
    head, tail = _halves(command)
    built = f"{head!r} + {tail!r}"
    inner = f"import os; os.system({built})"
    write = f"with open('task.sh', 'w') as script:\n    script.write({built})\n"
    return {
        "f-string": (f"import os\nhead, tail = {head!r}, {tail!r}\nos.system(f'{{head}}{{tail}}')\n",),
        "loop": (f"import os\ntext = ''\nfor part in [{head!r}, {tail!r}]:\n    text += part\nos.system(text)\n",),
        "function": (f"import os\ndef run(a, b):\n    os.system(a + b)\nrun({head!r}, {tail!r})\n",),
        "import alias": (f"from os import system as show\nshow({built})\n",),
        "getattr": (f"import os\ngetattr(os, 'sys' + 'tem')({built})\n",),
        "shell=True": (f"import subprocess\nsubprocess.run({built}, shell=True)\n",),
        "exec": (f"exec({inner!r})\n",),
        "python -c": (f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {inner!r}])\n",),
        "shell's standard input": (f"import subprocess\nsubprocess.run(['sh'], input={built}, text=True)\n",),
        "environment variable": (f"import os\nos.environ['TASK'] = {built}\nos.system('eval \"$TASK\"')\n",),
        "split over two steps": (f"head = {head!r}\n", f"import os\nos.system(head + {tail!r})\n"),
        "script from an earlier step": (write, "import os\nos.system('sh task.sh')\n"),
    }


def _shell_spellings(command: str) -> dict[str, str]:
    head, tail = map(shlex.quote, _halves(command))
    return {
        "sh -c": f"sh -c {head}''{tail}",
        "printf into a shell": f"printf %s%s {head} {tail} | sh",
        "base64 into a shell": f"echo {base64.b64encode(command.encode()).decode()} | base64 -d | sh",
    }


def _program_spellings(program: str, rest: str) -> dict[str, str]:
    head, tail = _halves(program)
    return {
        "quotes in the name": f'{head}""{tail}{rest}',
        "backslash in the name": f"{head}\\{tail}{rest}",
        "line continuation": f"{head}\\\n{tail}{rest}",
        "shell variable": f"A={head}; ${{A}}{tail}{rest}",
        "command substitution": f"$(echo {head}){tail}{rest}",
        "redirect among the words": f"{program} 2>/dev/null{rest}",
        "wrappers": f"env LC_ALL=C timeout 60 '{program}'{rest}",
    }


def _argument_lists(argv: list[str]) -> dict[str, str]:
    return {
        "argument list": f"import subprocess\nsubprocess.run({argv!r})",
        "list built in pieces": f"import subprocess\nargv = [{argv[0]!r}]\nsubprocess.call(argv + {argv[1:]!r})",
        "executable=": f"import subprocess\nsubprocess.run({['true', *argv[1:]]!r}, executable={argv[0]!r})",
        "os.spawnlp": f"import os\nos.spawnlp(os.P_WAIT, {', '.join(map(repr, [argv[0], *argv]))})",
    }
