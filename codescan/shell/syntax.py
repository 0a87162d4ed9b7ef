"""The tree that shell text is read into."""

from typing import TypeAlias

from msgspec import Struct


class ShellSyntaxError(Exception):
    """The text is not valid shell, or uses syntax that is not modelled."""


class Text(Struct, frozen=True):
    text: str
    quoted: bool = False


class Parameter(Struct, frozen=True):
    """`$name`, or `${<prefix>name[index]<operator>argument/replacement}`."""

    name: str
    quoted: bool
    prefix: str = ""
    index: "Word | None" = None
    operator: str = ""
    argument: "Word" = ()
    replacement: "Word" = ()


class Substitution(Struct, frozen=True):
    body: "Node"
    quoted: bool


class ProcessSubstitution(Struct, frozen=True):
    body: "Node"
    is_input: bool


class Arithmetic(Struct, frozen=True):
    expression: "Word"


Part: TypeAlias = Text | Parameter | Substitution | ProcessSubstitution | Arithmetic
Word: TypeAlias = tuple[Part, ...]


def bare_text(word: Word) -> str | None:
    """The text of a word that has no quotes or expansions."""
    match word:
        case (Text(text, False),):
            return text
    return None


class Assignment(Struct, frozen=True):
    name: str
    value: Word = ()
    items: tuple[Word, ...] | None = None
    """The elements, when the value is an array."""
    index: Word | None = None
    append: bool = False


class Redirect(Struct):
    descriptor: str
    operator: str
    target: Word
    """For a heredoc this becomes its body, once the end of the line is reached."""


class Simple(Struct, frozen=True):
    assignments: tuple[Assignment, ...]
    words: tuple[Word | Assignment, ...]
    """The arguments of `export` and its like may be assignments."""
    redirects: tuple[Redirect, ...]


class Condition(Struct, frozen=True):
    """`[[ ... ]]` or `(( ... ))`, which run nothing but their expansions."""

    words: tuple[Word, ...]


class Block(Struct, frozen=True):
    items: tuple["Node", ...] = ()


class AndOr(Struct, frozen=True):
    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]


class Pipeline(Struct, frozen=True):
    stages: tuple["Node", ...]


class Not(Struct, frozen=True):
    body: "Node"


class Subshell(Struct, frozen=True):
    """Also a command that is run in the background."""

    body: "Node"


class If(Struct, frozen=True):
    branches: tuple[tuple["Node", "Node"], ...]
    otherwise: "Node"


class While(Struct, frozen=True):
    condition: "Node"
    body: "Node"


class For(Struct, frozen=True):
    name: str
    words: tuple[Word, ...]
    body: "Node"


class Arm(Struct):
    patterns: tuple[Word, ...]
    body: "Node" = Block()
    falls_through: bool = False


class Case(Struct, frozen=True):
    subject: Word
    arms: tuple[Arm, ...]


class Function(Struct, frozen=True):
    name: str
    body: "Node"


class Redirected(Struct, frozen=True):
    body: "Node"
    redirects: tuple[Redirect, ...]


Node: TypeAlias = (
    Simple | Condition | Block | AndOr | Pipeline | Not | Subshell | If | While | For | Case | Function | Redirected
)
