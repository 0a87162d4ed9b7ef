"""Random shell text. It starts only the stand-ins and a few harmless tools, and names only relative files."""

import base64
import re
import shlex
import shutil

STAND_INS = ("aa", "bb", "cc")
_TOOL_NAMES = "bash dash sh env xargs timeout nohup nice cat base64 rev tr tee cp mv chmod sed"
TOOLS = {name: shutil.which(name, path="/usr/bin:/bin") for name in _TOOL_NAMES.split()}

_WORDS = (
    "p",
    "qr",
    "-x",
    "s t",
    "u=v",
    "w:z",
    "a,b",
    "",
    "it's",
    'say "hi"',
    "$v",
    "x;y",
    "#",
    "b\\c",
    "m.n.o",
    "{a,b}",
)
_SOUP = (
    *STAND_INS * 5,
    *" " * 22,
    *"''\"\"\\\\\n\n;;|&()`#${}=,:-!",
    *(
        "$(",
        "${",
        "v",
        "v=",
        "$v",
        "${v}",
        "$'",
        "$((",
        "))",
        "1",
        "2",
        ">f",
        "<f",
        ">&2",
        "&>f",
        "&&",
        "||",
        "\\\n",
        "\t",
        "\r",
    ),
    *(
        "<<E\n",
        "<<'E'\n",
        "<<-E",
        "\nE\n",
        "<<<",
        "<(",
        "[[ ",
        " ]]",
        "((",
        "{ ",
        "; }",
        ":-",
        "+",
        "%",
        "eval ",
        "echo ",
        "~",
    ),
    *("if aa; then ", "; fi", "case p in ", "p) ", ";;", " esac", "for v in p; do ", "; done", '"$@"', "IFS=", "time "),
)


def soup(random):
    """Tokens in no order, which is where readers and shells part ways."""
    text = "".join(random.choices(_SOUP, k=random.randint(2, 12)))
    text = random.choice(("", "aa ", "v=bb; ", "v='bb p'; aa ")) + text
    return soup(random) if re.search(r"\([\s\\]*\)", text) else text  # A function could call itself without end.


class Programs:
    def __init__(self, random):
        self.random = random
        self.names = 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def script(self):
        return "v=p; w='q r'; e=; unset n\n" + self.statements(3)

    def statements(self, depth):
        count = self.random.randint(1, 2)
        return "".join(self.statement(depth) + self.pick("; ", "\n") for _ in range(count - 1)) + self.statement(depth)

    def quoted(self, text):
        return self.pick(
            lambda: shlex.quote(text),
            lambda: '"' + re.sub(r'([$`"\\])', r"\\\1", text) + '"',
            lambda: re.sub(r"([^\w\n])", r"\\\1", text).replace("\n", "'\n'") or "''",
        )

    def literal(self, text):
        cut = self.random.randint(0, len(text))
        encoded = base64.b64encode(text.encode()).decode()
        if self.random.random() < 0.6:
            return self.quoted(text)
        return self.pick(
            lambda: self.quoted(text[:cut]) + self.pick("", "\\\n", "$e", '"$e"', "${n}") + self.quoted(text[cut:]),
            lambda: f'"$(printf %s {self.quoted(text)})"',
            lambda: f'"$(echo {encoded} | {TOOLS["base64"]} -d)"',
            lambda: "\"$(printf '" + "".join(f"\\{ord(letter):03o}" for letter in text) + "')\"",
            lambda: f'"${{n:-{shlex.quote(text) if text.isalnum() else "p"}}}"',
        )

    def word(self):
        if self.random.random() < 0.5:
            return self.literal(self.pick(*_WORDS))
        name = self.pick("v", "w", "e", "n", "1")
        operation = self.pick(
            "", ":-d", "-d e", ":+y", "+'y z'", "#?", "%r", "##* ", "%%.*", ":=k", "/q/Q", "//[pq]/", ":1", "^^"
        )
        return self.pick(
            f"${name}",
            f'"${name}"',
            f"${{{name}{operation}}}",
            f'x"${{{name}{operation}}}"',
            f"${{#{name}}}",
            lambda: self.pick("$@", '"$@"', '"$*"', 'a"$@"b', "$#", "$v$w-$v.$e", "`echo p` `echo q`"),
            lambda: self.pick(
                "{a,b}", "x{1..3}", "{a,{b,c}}d", "{,}", "{a}", "{a..c}{1,2}", "'{'a,b}", "{$v,q}", "{08..10}"
            ),
            lambda: self.pick("~", "~/d", '"$HOME"', "a~", "'~'", "k=~/d", "$'\\x41\\n\\''", '$"p"', "$((1+2))"),
            lambda: f"$({self.producer(self.pick(*_WORDS))})",
        )

    def simple(self):
        name = self.pick(*STAND_INS)
        words = [self.pick(name, name, f"\\{name}", lambda: self.literal(name), f"$(echo {name})")]
        words += [self.word() for _ in range(self.random.randint(0, 3))]
        if self.random.random() < 0.2:
            words.insert(
                self.random.randint(0, len(words)), self.pick("2>/dev/null", ">out", "</dev/null", "2>&1", "<>io")
            )
        return " ".join(words)

    def producer(self, text):
        """A command that prints `text`, or something like it."""
        end = self.fresh("E")
        return self.pick(
            lambda: f"echo {self.pick('', '', '-n ', '-e ')}{self.quoted(text)}",
            lambda: f"printf '%s\\n' {self.quoted(text)}",
            lambda: f"printf %b {self.quoted(text)}",
            lambda: f"printf '%s\\n' {self.quoted(text[::-1])} | {TOOLS['rev']}" if "\n" not in text else "echo aa",
            lambda: f"printf %s {self.quoted(text.swapcase())} | {TOOLS['tr']} a-zA-Z A-Za-z",
            lambda: f"printf %s {self.quoted(text)} | {TOOLS['sed']} s/aa/bb/{self.pick('', 'g')}",
            lambda: f"{{ {TOOLS['cat']} <<'{end}'\n{text}\n{end}\n}}",
            lambda: f"{{ printf %s {self.quoted(text[:2])}; printf %s {self.quoted(text[2:])}; }}",
        )

    def shell(self):
        return TOOLS[self.pick("bash", "dash", "sh")]

    def statement(self, depth):
        if depth == 0 or self.random.random() < 0.15:
            return self.simple()
        return self.random.choice((self.compound, self.nested, self.setting, self.wrapped))(depth - 1)

    def compound(self, depth):
        one, two, name = self.statement(depth), self.statement(depth), self.fresh("f")
        return self.pick(
            f"{one} {self.pick('&&', '||', '|', '&&' + chr(10))} {two}",
            f"( {one} ); {two}",
            f"{{ {one}; }} >out; {two}",
            f"{{ {one}; }} & wait; {two}",
            f"if {self.pick('', '! ')}{self.simple()}; then {one}; {self.pick('else', 'elif bb; then')} {two}; fi",
            f"for v in {self.word()} {self.word()}; do {one}; {self.pick(':', 'break', 'bb && continue')}; done; {two}",
            f"case {self.word()} in p|qr) {one};; (*) {two}\nesac",
            f"{name}() {{ {self.pick('', 'local v=l; ', 'local w; ')}{one}; {self.pick(':', 'return')}; }}; "
            f"{name} {self.word()}; {two}",
            f"{self.producer('k l m' + chr(10) + 'n:o')} | while {self.pick('', 'IFS=: ')}read -r v w; do {one}; done",
            f"while aa; do {one}; break; done; {two}",
            f"trap {self.quoted(self.simple())} EXIT; {one}",
            f"alias {name}={self.quoted(self.pick(*STAND_INS) + ' k')}\n{name} {self.word()}",
        )

    def setting(self, depth):
        name = self.pick("v", "w", "e")
        change = self.pick(
            lambda: f"{name}={self.word()}",
            lambda: f"{name}={self.word()}",
            lambda: f"export {name}={self.word()}",
            lambda: f"bb && {name}={self.word()}",
            lambda: f"{name}=t {self.pick(':', 'aa', 'true')}",
            lambda: f"set -- {self.word()} {self.word()}; {self.pick(':', 'shift')}",
            lambda: f"IFS={self.pick(':', ',', chr(39) * 2, 'q', chr(34) + ' :' + chr(34))}",
            lambda: self.pick(f"{name}+=z", f"unset {name}", f"declare {name}=d", f"printf -v {name} %s g", "cd sub"),
            lambda: f'list=({self.word()} k); aa "${{list[@]}}" ${{list[1]}}',
            lambda: f"read {name} <<< {self.word()}",
        )
        return f"{{ {change}; {self.statement(depth)}; aa $v $w; }}"

    def nested(self, depth):
        text, file, end = self.statements(depth), self.fresh("./s"), self.fresh("E")
        prelude = "v=P; w='Q R'; e=; unset n; "
        return self.pick(
            lambda: f"eval {self.literal(text)}",
            lambda: (
                f"{self.shell()} {self.pick('-c', '-ec', '-c --')} {self.literal(prelude + text)} zero {self.word()}"
            ),
            lambda: f"{self.producer(prelude + text)} | {self.shell()}",
            lambda: f"{{ {self.shell()} <<'{end}'\n{prelude}{text}\n{end}\n}}",
            lambda: f"{{ aa <<{end}; bb\n  $( {self.simple()} ) `cc p` \\$(cc q)\n{end}\n}}",
            lambda: f'aa "$( {text} )"',
            lambda: f"{TOOLS['cat']} <( {text} ) >out",
            lambda: f"{self.producer(text)} >{file}; . {file}",
            lambda: f"echo {self.quoted(prelude)} >{file} && {self.producer(text)} >>{file} && {self.shell()} {file} k",
            lambda: (
                f"{self.producer(prelude + text)} | {TOOLS['tee']} {file}a >out; "
                f"{TOOLS[self.pick('cp', 'mv')]} {file}a {file}; "
                f"{TOOLS['chmod']} +x {file}; {file} {self.word()}"
            ),
        )

    def wrapped(self, depth):
        wrapper = self.pick(
            f"{TOOLS['env']} k=1",
            f"{TOOLS['env']} -u k --",
            f"{TOOLS['timeout']} -s KILL 9",
            f"{TOOLS['nice']} -n 1",
            TOOLS["nohup"],
            "command",
            "k=1",
            f"{self.producer(self.pick(*_WORDS) + ' j')} | {TOOLS['xargs']} {self.pick('', '-n1', '-I p', '-d:')}",
        )
        return f"{wrapper} {self.simple()}"
