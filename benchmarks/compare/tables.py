from collections.abc import Sequence
from itertools import zip_longest

NOT_RUN = "not run"


def print_table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (heads, *rows)]
    first, *widths = (max(map(len, column)) for column in zip_longest(*lines, fillvalue=""))
    print(f"\n{title}")
    for name, *cells in lines:
        print(f"  {name:{first}}" + "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=False)))


def against(ratio: float, *, at_most: float = float("inf"), at_least: float = 0) -> tuple[str, str, str]:
    """A ratio, its target, and whether that is met."""
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    return f"{ratio:.2f}", target, "met" if at_least <= ratio <= at_most else "MISSED"
