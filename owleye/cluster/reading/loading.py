"""The workers load a table's files, a segment each, and its rows are then shared evenly among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.cluster.column import Column
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned
from owleye.cluster.reading.segments import Segments, segments_of
from owleye.cluster.tasks import outcome, raised, spans_of
from owleye.cluster.workers import Workers
from owleye.io import headings
from owleye.io.grid import Layout
from owleye.io.pieces import Piece
from owleye.io.table import FILE_SHIFT, Table, in_type
from owleye.io.table_formats import end_to_end, loaded, may_be_empty

_DROPPED = r"(not used \(.*\): row \d+)(?: and ([\d,]+) more)?"
_COUNTED = r"(cells .*: )([\d,]+)"


@dataclass(frozen=True)
class _Outline:
    """A segment, for the client: its number of rows, and a table with one cell of each of its columns."""

    rows: int
    table: Table


def load_pieces(workers: Workers, pieces: Sequence[Piece], layout: Layout) -> Table:
    """As `table_formats.load_pieces`. The columns and the rows' numbers are partitioned."""
    plans = segments_of(workers, pieces, layout)
    tasks = [
        partial(loaded, piece.source.name, piece.keys, read, may_be_empty(pieces, layout))
        for piece, plan in zip(pieces, plans, strict=True)
        for read in plan.readers
    ]
    held = workers.map(_load, tasks)
    outlines = raised(workers.results(itemgetter(0), held))
    spans = spans_of(len(it.readers) for it in plans)
    files = [
        _file(plan, own) if all(own := outlines[at]) else None for plan, at in zip(plans, spans, strict=True)
    ]
    whole = end_to_end(pieces, [file for file in files if file], layout)

    filled = [at for at, file in zip(spans, files, strict=True) if file and len(file.rows)]
    used = [(at, file) for file, span in enumerate(filled) for at in range(span.start, span.stop)]
    kinds = tuple((name, cells.type) for name, cells in whole.columns.items())
    homes = [(at + 0.5) / len(held) for at, _ in used]
    given = [held[at] for at, _ in used], [file for _, file in used]
    blocks = (
        workers.map(partial(_in_common, kinds), *given, homes=homes)
        if used
        else workers.map(_no_rows, [kinds])
    )
    del held, given
    length = Length(workers, [outlines[at].rows for at, _ in used] or [0])
    even = Partitioned(length, blocks).aligned(Length.for_rows(workers, length))
    rows, *columns = (workers.map(itemgetter(at), even.blocks) for at in range(len(kinds) + 1))
    whole.rows = Partitioned(even.length, rows)  # type: ignore[assignment]
    whole.columns = {name: Column(even.length, own) for name, own in zip(whole.columns, columns, strict=True)}
    return whole


def _load(read: Callable[[], Table | None]) -> tuple[Any, ...]:
    """The outline, or what is wrong. Then the rows' numbers and the columns."""
    table = outcome(read)
    if not isinstance(table, Table):
        return (table,)
    shown = np.arange(min(len(table.rows), 1))
    cells = {name: (it.drop_null() or it).take(shown) for name, it in table.columns.items()}
    outline = replace(table, columns=cells, rows=table.rows[shown], nodes=[])
    pa.default_memory_pool().release_unused()
    return _Outline(len(table.rows), outline), table.rows, table.columns


def _file(plan: Segments, outlines: list[_Outline]) -> Table:
    """One outline for all the segments of a file. A segment lacks a nameless column that is empty in it."""
    tables = sorted((it.table for it in outlines), key=lambda it: (-len(it.rows), -len(it.columns)))
    names = dict.fromkeys(chain(plan.names, *(it.columns for it in tables)))
    found = {name: [it.columns[name] for it in tables if name in it.columns] for name in names}
    columns = {name: max(own, key=lambda it: len(it.drop_null())) for name, own in found.items() if own}
    return replace(
        tables[0], columns=columns, notes=_summed([note for it in outlines for note in it.table.notes])
    )


def _summed(notes: list[str]) -> list[str]:
    """The notes of a file, from those of its segments."""
    firsts, counts = dict[str, str](), dict[str, int]()
    for note in notes:
        what = note.partition(": ")[0]
        firsts.setdefault(what, note)
        if found := re.fullmatch(_DROPPED, note) or re.fullmatch(_COUNTED, note):
            count = int((found[2] or "0").replace(",", "")) + (found.re.pattern == _DROPPED)
            counts[what] = counts.get(what, 0) + count
    for what, count in counts.items():
        more = f" and {count - 1:,} more" * (count > 1)
        firsts[what] = re.sub(_COUNTED, rf"\g<1>{count:,}", re.sub(_DROPPED, rf"\1{more}", firsts[what]))
    return [*firsts.values()]


def _in_common(kinds: tuple[tuple[str, pa.DataType], ...], segment: Any, file: int) -> tuple[Any, ...]:
    """The rows' numbers among all the files, and the columns in the order and the types of the whole."""
    (_, rows, own), names = segment, dict(kinds)
    own = {headings.find(names, name) or name: cells for name, cells in own.items()}
    if (
        headings.INDEX in names and headings.INDEX not in own
    ):  # here it is the one that pandas gives any table
        own[headings.INDEX] = pa.array(rows.astype(np.int64) - 1)
    columns = (in_type(kind, own.get(name, pa.nulls(len(rows)))) for name, kind in kinds)
    return rows.astype(np.int64) + (file << FILE_SHIFT), *columns


def _no_rows(kinds: tuple[tuple[str, pa.DataType], ...]) -> tuple[Any, ...]:
    return _in_common(kinds, (None, np.zeros(0, int), {}), 0)
