"""Blanking the text in a step that only a reader would see, so that the gate's text match does not trip over it."""

from collections import defaultdict
from collections.abc import Sequence

import libcst as cst

_OUTPUTS = frozenset({"print", "final_answer"})
_TEXT_METHODS = frozenset({"format", "join", "strip", "lstrip", "rstrip"})
# Nodes whose value is made of their children's, and which hand those to no other code.
_CARRIERS = (
    cst.BinaryOperation,
    cst.ConcatenatedString,
    cst.Dict,
    cst.DictElement,
    cst.Element,
    cst.FormattedString,
    cst.FormattedStringExpression,
    cst.List,
    cst.Set,
    cst.Tuple,
)


def blank_prose(code: str, approved: Sequence[str] = ()) -> str:
    """Blank comments, and strings that reach only `print` or `final_answer`. Code that does not parse is unchanged.

    A string that is part of an `approved` text is blanked too.
    """
    try:
        module = cst.parse_module(code)
        uses = _Uses()
        module.visit(uses)
        return module.visit(_Blanker(uses, approved)).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, UnicodeEncodeError):
        return code


class _Uses(cst.CSTVisitor):
    """Where the value of each expression goes."""

    def __init__(self) -> None:
        self._parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._names: defaultdict[str, list[cst.Name]] = defaultdict(list)
        self._path: list[cst.CSTNode] = []
        self._printed_names: dict[str, bool] = {}

    def on_visit(self, node: cst.CSTNode) -> bool:
        if self._path:
            parent = self._parents[node] = self._path[-1]
            if isinstance(node, cst.Name) and not (isinstance(parent, cst.Arg) and parent.keyword is node):
                self._names[node.value].append(node)
        self._path.append(node)
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self._path.pop()

    def only_printed(self, node: cst.CSTNode) -> bool:
        parent = self._parents[node]
        if isinstance(parent, _CARRIERS) or (isinstance(parent, cst.IfExp) and node is not parent.test):
            return self.only_printed(parent)
        if isinstance(parent, cst.Arg):
            call = self._parents[parent]
            return isinstance(call, cst.Call) and (self._is_output(call) or self._printed_text_method(call))
        if isinstance(parent, cst.Attribute):
            call = self._parents[parent]
            return isinstance(call, cst.Call) and self._printed_text_method(call)
        if isinstance(parent, cst.Assign):
            return all(self._printed_variable(target.target) for target in parent.targets)
        return isinstance(parent, cst.AugAssign) and self._printed_variable(parent.target)

    def _is_output(self, call: cst.Call) -> bool:
        if not isinstance(call.func, cst.Name) or call.func.value not in _OUTPUTS:
            return False
        if any(arg.star == "**" or (arg.keyword and arg.keyword.value == "file") for arg in call.args):
            return False
        # Any use but a call could be a new meaning for the name.
        return all(isinstance(self._parents[name], cst.Call) for name in self._names[call.func.value])

    def _printed_text_method(self, call: cst.Call) -> bool:
        method = call.func
        return (
            isinstance(method, cst.Attribute)
            and isinstance(method.value, cst.BaseString)
            and method.attr.value in _TEXT_METHODS
            and self.only_printed(call)
        )

    def _printed_variable(self, target: cst.BaseExpression) -> bool:
        if not isinstance(target, cst.Name):
            return False
        if target.value not in self._printed_names:
            self._printed_names[target.value] = False  # What a variable that feeds itself comes to.
            reads = [name for name in self._names[target.value] if not self._is_target(name)]
            self._printed_names[target.value] = bool(reads) and all(map(self.only_printed, reads))
        return self._printed_names[target.value]

    def _is_target(self, name: cst.Name) -> bool:
        parent = self._parents[name]
        return isinstance(parent, cst.AssignTarget | cst.AugAssign) and parent.target is name


class _Blanker(cst.CSTTransformer):
    def __init__(self, uses: _Uses, approved: Sequence[str]) -> None:
        self._uses = uses
        self._approved = approved

    def leave_Comment(self, original_node: cst.Comment, updated_node: cst.Comment) -> cst.Comment:
        return cst.Comment("#")

    def leave_SimpleString(self, original_node: cst.SimpleString, updated_node: cst.SimpleString) -> cst.SimpleString:
        if self._is_approved(original_node.raw_value) or self._uses.only_printed(original_node):
            return updated_node.with_changes(value=original_node.prefix + original_node.quote * 2)
        return updated_node

    def leave_FormattedString(
        self, original_node: cst.FormattedString, updated_node: cst.FormattedString
    ) -> cst.FormattedString:
        printed = self._uses.only_printed(original_node)
        parts = [
            part
            for part in updated_node.parts
            if not (isinstance(part, cst.FormattedStringText) and (printed or self._is_approved(part.value)))
        ]
        return updated_node.with_changes(parts=parts)

    def _is_approved(self, text: str) -> bool:
        return any(text in approved for approved in self._approved)
