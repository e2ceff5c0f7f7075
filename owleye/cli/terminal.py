"""Printing. Ids and names come from users' files, so nothing is read as markup or control codes."""

import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len


def inert(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(*lines: str) -> None:
    print(*map(inert, lines), sep="\n", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> None:
    """`align` has an l or an r for each column."""
    lines = [[inert(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (
            cell + gap if side == "l" else gap + cell
            for cell, gap, side in zip(line, gaps, align, strict=True)
        )
        print("  ".join(cells).rstrip())
