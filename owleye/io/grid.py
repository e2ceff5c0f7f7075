"""Rows of cells as a `Table`: where its header is, and which rows are no data."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import multimode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye import memory
from owleye.io import headings
from owleye.io.errors import quote
from owleye.io.sources import EmptyFileError
from owleye.io.table import BYTES_PER_CELL, TEXT, Table, mask, matches

FIRST_ROWS = 200  # that the header is looked for among
_BATCH = 500  # rows; more would wake Python's garbage collector
COMMENT = r"^([#%]+(\s|$)|```|sep=)"


@dataclass(frozen=True)
class Layout:
    """What is known of a table before it is read."""

    is_header: Callable[[Sequence[str]], bool]  # whether a row holds the names that are expected
    header: bool | None = None
    separator: str | None = None
    of_edges: bool = False
    ignored: Sequence[str] = ()  # columns that some of its files may lack


@dataclass(frozen=True)
class Heading:
    """How a table begins."""

    above: int  # rows that are not empty, such as titles
    start: int  # the first row that can be data, from 0
    header: bool | None
    cells: list[str]  # of the header, or of the first row
    names: list[str]
    bipartite: bool


def gathered(rows: Iterable[Sequence[str]]) -> pa.Array:
    """A list for each row, so that an empty or a short one takes no room."""
    stream, kind = iter(rows), pa.large_list(TEXT)
    batches = iter(lambda: list(islice(stream, _BATCH)), [])
    return pa.concat_arrays([pa.array([], kind), *(pa.array(batch, kind) for batch in batches)])


def filled_cells(lists: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are not blank, and how many of them each row has."""
    filled = ~mask(pc.or_(pc.equal(lists.values, ""), pc.utf8_is_space(lists.values)))
    return filled, np.diff(np.r_[0, np.cumsum(filled)][np.asarray(lists.offsets, np.int64)])


def heading_of(lists: pa.Array, rows: np.ndarray, layout: Layout) -> Heading:
    """`rows` are those that are not empty. Only the `FIRST_ROWS` of them count."""
    if not len(rows):
        raise EmptyFileError
    top = [[cell.strip() for cell in row] for row in lists.take(rows[:FIRST_ROWS]).to_pylist()]
    at, header = _beginning(top, layout)
    first, width = _unmarked(top[at]), max(multimode(map(len, top[at + 1 :] or top)))
    if header is not False and headings.has(first[-1], "list"):  # JODIE names its last columns together
        first = first[:-1] + [f"feature {n}" for n in range(width - len(first) + 1)]
    names = [f"column {n + 1}" for n in range(width)] if header is False else headings.distinct(first)
    bipartite = bool(re.match(r"%\s*bip\b", " ".join(top[0])))  # as KONECT writes
    return Heading(at, int(rows[at]) + (header is not False), header, first, names, bipartite)


def from_rows(lists: pa.Array, layout: Layout, heading: Heading | None = None, before: int = 0) -> Table:
    """A row may leave out its last empty cells. A part of a file has its `heading`, and rows `before` it."""
    cells, starts, (filled, counts) = lists.values, np.asarray(lists.offsets, np.int64), filled_cells(lists)
    rows = np.flatnonzero(counts)
    heading, separator = heading or heading_of(lists, rows, layout), layout.separator
    names, rows = heading.names, rows[rows.searchsorted(heading.start - before) :]
    memory.require(BYTES_PER_CELL * len(rows) * len(names), f"{len(rows):,} x {len(names):,} cells")

    table = Table(
        {}, rows + before + 1, separator=separator, header=heading.header, bipartite=heading.bipartite
    )
    table.notes += [f"not used (above the table): {heading.above:,} rows"] * bool(heading.above)
    starts, lengths, left = starts[rows], np.diff(starts)[rows], counts[rows]
    reach, nulls = lengths.max(initial=0), pa.nulls(len(rows), TEXT)
    for position, name in enumerate(names[:reach]):
        places = np.minimum(starts + position, len(cells) - 1)
        there = (lengths > position) & filled[places]
        left -= there
        if there.any() or not headings.is_unnamed(name):
            table.columns[name] = cells.take(pa.array(places, mask=~there))
    table.columns |= {name: nulls for name in names[reach:] if not headings.is_unnamed(name)}

    odd = (left > 0) | ((lengths == 1) & (len(names) > 1) & (separator is not None))
    comments = (odd | (lengths < len(names)) | (separator == " ")) & matches(cells.take(starts), COMMENT)
    if (bad := odd & ~comments).any():
        row = lists[rows[bad.argmax()]].as_py()
        hint = f"; quote a cell that holds {separator!r}" if len(row) > len(names) and separator else ""
        raise ValueError(f"row {table.rows[bad][0]} has {len(row)} of {len(names)} cells: {quote(row)}{hint}")
    table.drop(comments, "a comment")
    if heading.header and len(table.columns) > 1:  # as when files are joined
        named = [(name, cell) for name, cell in zip(names, heading.cells, strict=True) if cell]
        same = [mask(pc.equal(table.columns[name], cell)) for name, cell in named]
        table.drop(np.logical_and.reduce(same), "the header again")
    return table


def _beginning(rows: list[list[str]], layout: Layout) -> tuple[int, bool | None]:
    """The row that the table begins at, and whether that is a header: None if nothing shows."""
    comments = [bool(re.match(COMMENT, row[0])) for row in rows]
    rows = list(map(_unmarked, rows))
    counts = [sum(map(bool, row)) for row in rows]
    usual = max(multimode([n for n, comment in zip(counts, comments, strict=True) if not comment] or counts))
    first = short = None  # the first full row, and a shorter one above it that holds the expected names
    for at, row in enumerate(rows):
        below = [other for other in rows[at + 1 :] if other != row]
        shapes = [[_shape(cell) for cell in other] for other in below[:30]]
        seen = {shape for other in shapes for shape in other}
        alike = [_shape(cell) in seen for cell in row if cell]
        recurs = counts[at] > 1 and not {*row[:2]}.isdisjoint(it for other in below for it in other[:2] if it)
        expected = layout.header is not False and layout.is_header(row)
        # One name may be missing, as over the index that pandas writes.
        full = counts[at] == usual if comments[at] else counts[at] >= usual - 1 and len(row) >= min(usual, 2)
        full &= counts[at] >= min(usual, 2) or not (below and layout.is_header(below[0]))
        if full and expected and not (any if first else all)(alike):
            return at, True
        if expected and counts[at] > 1 and not (comments[at] or any(alike)):
            short = short or (at, True)
        if not comments[at] and (full or recurs) and (any(alike) or row[0][:1] not in ("#", "%")):
            numeric = [{it[n] for it in shapes if it[n:]} - {""} == {"0"} for n in range(len(row))]
            named = any(over and _shape(it) not in ("", "0") for it, over in zip(row, numeric, strict=True))
            named |= row == ["", *map(str, range(len(row) - 1))]  # by pandas, for want of names
            data = (any(alike) and (recurs or not expected)) or row[0].isdigit()
            first = first or (at, True if named else False if data else None)
            if recurs or all(alike):
                break
    at, found = (short if first and first[1] is False else None) or first or (0, None)
    return at, found if layout.header is None else layout.header


def _unmarked(row: list[str]) -> list[str]:
    return row[1:] if row[0] in ("#", "%") and len(row) > 1 else row


def _shape(cell: str) -> str:
    """Alike for `user17` and `user4`, and for all numbers and dates."""
    return re.sub(r"^[-+$(]?\.?\d.*|\d+", "0", cell)
