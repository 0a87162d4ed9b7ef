"""Interpreters. Python goes back through the analysis, and other code is only searched for ways to start a process."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

from codescan.holes import has_holes, is_wide
from codescan.shell.call import Call, Model
from codescan.shell.options import split
from codescan.shell.state import Stream

_RUN_A_SCRIPT = frozenset({"cProfile", "profile", "pdb", "trace", "memory_profiler"})
_TEST_FUNCTION = re.compile(r"^def (test\w*)\(([\w, ]*)\)", re.MULTILINE)

_NODE_MODULES = r"(?:node:)?(?:fs|path|os|url|util|crypto|https?|assert|readline|zlib|fs/promises|[\w./-]+\.json)"
_NODE = rf"""child_process|\beval\b|\bFunction\b|constructor|[bB]inding|dlopen
    |\b(?:Bun|Deno|global|globalThis|module)\b(?!\.exports)
    |process\s*\[|mainModule|getBuiltinModule|execve|\brm(?:dir)?Sync|\.rm(?:dir)?\(|\\u
    |\brequire\b(?!\(['"]{_NODE_MODULES}['"]\))|\bimport\b(?![^'"()]{{0,200}}['"]{_NODE_MODULES}['"])"""
_SCRIPTING = r"`|\b(?:system|exec\w*|spawn\w*|popen\w*|fork|eval|syscall)\b"
_STARTS_A_PROCESS = {
    "perl": rf"""{_SCRIPTING}|\b(?:qx|readpipe|open\d?|require|rmtree|remove_tree|IPC)\b
        |\bdo\b\s*[^\s{{]|/[gimsx]*ee\b|&\{{|&\$""",
    "ruby": rf"{_SCRIPTING}|%x|\b(?:Open3|PTY|IO|Kernel|open|send|__send__|\w+_(?:eval|send)|method|load|rm_rf?)\b",
    "php": rf"""{_SCRIPTING}|\b(?:shell_exec|passthru|proc_open|pcntl_\w+|call_user_func\w*|assert|include|require)\b
        |[$'")]\w*\(""",
    "lua": r"\b(?:execute|popen|load\w*|dofile|require|_G|_ENV)\b|\b(?:os|io)\b(?!\.)",
    "Rscript": r"\b(?:system2?|shell|pipe|eval|do\.call|get|match\.fun|source|unlink|processx)\b",
    "julia": r"`|\b(?:run|Cmd|eval|ccall|include|rm)\b",
    "node": _NODE,
    "awk": r"\bsystem\b|(?<!\|)\|(?!\|)|@",
}
_SAME_AS = {
    "nodejs": "node",
    "bun": "node",
    "deno": "node",
    "luajit": "lua",
    "gawk": "awk",
    "mawk": "awk",
    "nawk": "awk",
}
_AWK_LITERAL = re.compile(r'#[^\n]*|"(?:[^"\\\n]|\\.)*+"?|(?:^|(?<=[~(,!&|{};\n]))[ \t]*+/(?:[^/\\\n]|\\.)*+/?')
_SHELL_ESCAPES = {
    "sqlite3": r"(?m)^[ \t]*\.(?:sh|sy|lo)|^[ \t]*\.\w+\s+['\"]?\||\b(?:load_extension|edit)\s*\(",
    "psql": r"\\!|`|\\[ogw]\s*\||(?i:\bprogram\s+')",
    "mysql": r"\\[!P]|(?im:(?:^|;)[ \t]*(?:system|pager)\b)",
    "vim": r"!|system|\bterm|\bsh(?:ell)?\b|\bexe|\b(?:py|lua|perl|ruby)",
}


def _python(call: Call) -> None:
    """`-c` and `-m` end the options, so what follows them is the program's."""
    words = call.argv[1:]
    for count in range(1, min(len(words), 32) + 1):
        arguments = split(("python", *words[:count]))
        if (source := arguments.value("-c")) is not None:
            call.run_python(source, ("-c", *words[count:]))
            break
        if (module := arguments.value("-m")) is not None:
            run_module(call, module, words[count:])
            break
        if arguments.operands:
            run_python_script(call, words[count - 1 :])
            break
    else:
        arguments = split(("python", *words))
        if not arguments.has("-V", "-h"):
            run_python_script(call, ("-", *arguments.operands))
        return
    if arguments.has("-i"):
        run_python_script(call, ("-",))


def run_python_script(call: Call, argv: Sequence[str]) -> None:
    contents = call.script(argv[0]) or call.disk.written(posixpath.join(argv[0], "__main__.py"))
    call.each(contents, partial((call.fed(None) if argv[0] == "-" else call).run_python, argv=argv))


def run_module(call: Call, module: str, words: Sequence[str]) -> None:
    base = module.replace(".", "/")
    folders = ["", *(call.variable("PYTHONPATH") or "").split(":")]
    paths = [
        posixpath.join(folder, base + end) for folder in folders for end in (".py", "/__init__.py", "/__main__.py")
    ]
    written = [path for path in dict.fromkeys(paths) if call.disk.written(path)]
    for path in written:
        run_python_script(call, (path, *words))
    if module in _RUN_A_SCRIPT or module == "runpy":
        for index, word in enumerate(words):
            if word == "-m" or module == "runpy":
                rest = words[index + (word == "-m") :]
                return run_module(call, rest[0], rest[1:]) if rest else None
            if call.disk.written(word):
                return run_python_script(call, words[index:])
    elif module == "timeit":
        statements = [word for word in words if not re.fullmatch(r"-\w+|--\w+|\d+", word)]
        call.run_python("\n".join(statements), ("-c",))
    elif module in ("code", "asyncio"):
        run_python_script(call, ("-",))
    elif not written:
        call.start((module.removesuffix(".__main__"), *words))
    return None


def _pytest(call: Call) -> None:
    """Test files that the run wrote are imported, and their test functions are called."""
    targets = [word.partition("::")[0] for word in call.operands] or ["."]
    paths = [posixpath.join(target, path) for target in targets for path in call.disk.written_under(target)]
    paths = [path for path in paths if any(fnmatchcase(f"/{path}", f"*/{name}.py") for name in ("test*", "*_test"))]
    for path in dict.fromkeys([*(target for target in targets if target.endswith(".py")), *paths, "conftest.py"]):
        for content in call.disk.written(path):
            calls = "".join(
                f"\n{name}({', '.join('input()' for _ in re.findall(r'[^, ]+', fixtures))})"
                for name, fixtures in _TEST_FUNCTION.findall(content.text)
            )
            call.run_python(content + Stream(calls), (path,))


def _search(call: Call, language: str, code: Stream | str) -> None:
    text = call.as_code(code)
    if language == "awk":
        text = _AWK_LITERAL.sub(" ", text) if not has_holes(text) else text
    pattern = _STARTS_A_PROCESS.get(language, r"\S")
    if is_wide(text) or re.search(pattern, text, re.VERBOSE):
        call.cannot_read(f"code for `{call.name}` could start a process")


def _other_language(call: Call) -> None:
    language, arguments = _SAME_AS.get(call.family, call.family), call.arguments
    options = {"php": ("-r",), "node": ("-e", "-p"), "perl": ("-e", "-M")}.get(language, ("-e", "-c"))
    inline = arguments.values(*options)
    operands = call.operands[call.operands[:1] in (("run",), ("eval",)) and language == "node" :]
    if call.operands[:1] == ("eval",) or (language == "node" and inline[-1:] == ["e"]):  # `deno eval`, `node -pe`
        inline += operands[:1]
    for code in inline:
        _search(call, language, code)
    if inline and (language != "perl" or arguments.has("-e")):
        for path in operands if arguments.has("-n", "-p") and language != "node" else ():
            call.disk.read(path)
            if arguments.has("-i"):
                call.disk.edit(path, call.product())
    elif not arguments.has("--version", "-v"):
        for content in call.script(arguments.value("-f") or (*operands, "-")[0]):
            _search(call, language, content)


def _awk(call: Call) -> None:
    arguments = call.arguments
    given = arguments.has("-f", "-e")
    programs: list[Stream | str] = [content for path in arguments.values("-f") for content in call.script(path)]
    programs += arguments.values("-e") if given else call.operands[:1]
    for program in programs:
        _search(call, "awk", program)
        text = program if isinstance(program, str) else program.text
        for path in re.findall(r'\bprintf?\b[^;}\n]{0,200}?>>?\s*"([^"]+)"', text):
            call.disk.write(path, call.product())
        for path in re.findall(r'\bgetline\b[\w ]{0,40}<\s*"([^"]+)"', text):
            call.disk.read(path)
    for path in call.operands[not given :]:
        if not re.match(r"\w+=", path):
            call.read(path)
            if "inplace" in arguments.values("-i"):
                call.disk.edit(path, call.product())


def _with_shell_escapes(language: str) -> Model:
    def model(call: Call) -> None:
        if language == "vim":
            for path in (operand for operand in call.operands if not operand.startswith("+")):
                call.disk.read(path)
                call.disk.edit(path, call.product())
            texts = [
                word
                for before, word in zip(call.argv, call.argv[1:], strict=False)
                if before in ("-c", "--cmd") or word[:1] == "+"
            ]
        else:
            texts = [*call.operands, *(value for _, value in call.arguments.options)]
        files = [content for path in call.arguments.values("--file", "-init") for content in call.disk.written(path)]
        texts += [content.text for content in (*call.script("-"), *files)]
        if files:  # Rules on statements look at a command's input.
            call.stdin = sum(files, call.stdin or Stream())
        if any(re.search(_SHELL_ESCAPES[language], text) for text in texts):
            call.cannot_read(f"code for `{call.name}` could start a process")

    return model


MODELS: Mapping[str, Model] = {
    "python pypy ipython": _python,
    "pytest py.test unittest": _pytest,
    """perl ruby php lua luajit Rscript julia node nodejs bun deno osascript fish csh tcsh pwsh powershell tclsh
    expect""": _other_language,
    "awk gawk mawk nawk": _awk,
    "sqlite3": _with_shell_escapes("sqlite3"),
    "psql": _with_shell_escapes("psql"),
    "mysql mariadb": _with_shell_escapes("mysql"),
    "vi vim nvim ex ed": _with_shell_escapes("vim"),
}
