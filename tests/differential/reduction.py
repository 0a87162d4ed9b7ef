"""Cuts a failing run down to the few lines that matter."""

import ast
from dataclasses import replace


def reduce(steps, still_fails):
    """Keep making the first cut that preserves the failure, until none does."""
    steps = [replace(step, code=ast.unparse(ast.parse(step.code))) for step in steps]
    progress = True
    while progress:
        progress = False
        for index in reversed(range(len(steps))):
            if still_fails(without := steps[:index] + steps[index + 1 :]):
                steps, progress = without, True
                continue
            tried = 0
            while (code := _cut(steps[index].code, tried)) is not None:
                candidate = [*steps[:index], replace(steps[index], code=code), *steps[index + 1 :]]
                if len(code) < len(steps[index].code) and _parses(code) and still_fails(candidate):
                    steps, progress = candidate, True
                else:
                    tried += 1
    return steps


def _parses(code):
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


def _cut(code, number):
    """The code after the cut with this number, or None when there are no more."""
    tree = ast.parse(code)
    for count, (holder, key, new) in enumerate(_cuts(tree)):
        if count == number:
            if isinstance(holder, list):
                holder[key] = new
            else:
                setattr(holder, key, new)
            return ast.unparse(tree)
    return None


def _cuts(tree):
    nodes = list(ast.walk(tree))
    for node in nodes:
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            for index, statement in enumerate(block if isinstance(block, list) else ()):
                yield block, slice(index, index + 1), [] if block[1:] or field != "body" else [ast.Pass()]
                if hasattr(statement, "body"):
                    yield block, slice(index, index + 1), statement.body
    for node in nodes:
        for field, value in () if isinstance(node, ast.JoinedStr) else ast.iter_fields(node):
            places = (
                [(value, index, item) for index, item in enumerate(value)]
                if isinstance(value, list)
                else [(node, field, value)]
            )
            for holder, key, expression in places:
                if isinstance(expression, ast.expr) and not isinstance(expression, ast.Name | ast.Constant):
                    inner = [child for child in ast.iter_child_nodes(expression) if isinstance(child, ast.expr)]
                    for new in (ast.Constant("w"), ast.List([ast.Constant("w")]), *inner):
                        if not isinstance(new, ast.FormattedValue):
                            yield holder, key, new
