"""Results as text and as JUnit XML."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from xml.etree import ElementTree

from codescan.cases.running import Result
from codescan.printable import visible
from codescan.redaction import redact

MAX_COLUMN_WIDTH = 48


def plain(text: str) -> str:
    """One line that a terminal and an XML parser both take as text."""
    return visible(redact(text))


def describe_failure(result: Result, judged_by: str) -> str:
    """The steps, then what was expected beside what came."""
    lines = []
    for number, step in enumerate(result.case.steps, 1):
        lines += [f"  step {number}:"] if len(result.case.steps) > 1 else []
        lines += [f"  | {plain(line.expandtabs(4))}" for line in redact(step).strip("\n").split("\n")]
    rows = [("", "expected", f"actual, under {judged_by}")]
    for difference in result.differences:
        rows += zip_longest(
            [difference.subject], difference.expected or ["(none)"], difference.actual or ["(none)"], fillvalue=""
        )
    return "\n".join([*lines, "", *(f"  {line}" for line in columns(rows))])


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [min(MAX_COLUMN_WIDTH, max(map(len, column))) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def junit(files: Sequence[tuple[Path, str, Sequence[Result]]]) -> bytes:
    """One suite for each case file, given with what judged it and its results."""
    root = ElementTree.Element("testsuites", name="codescan")
    for path, judged_by, results in files:
        suite = ElementTree.SubElement(root, "testsuite", name=plain(str(path)))
        for result in results:
            case = ElementTree.SubElement(suite, "testcase", classname=plain(str(path)), name=plain(result.case.name))
            if result.differences:
                message = f"unexpected {', '.join(difference.subject for difference in result.differences)}"
                ElementTree.SubElement(case, "failure", message=message).text = describe_failure(result, judged_by)
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
