"""Any table file or DataFrame as a `Table`. Text stays text: `cells` says what it means."""

import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from owleye import memory
from owleye.data.checks import require_room
from owleye.io import headings, sources
from owleye.io.errors import decoding, listing, naming
from owleye.io.grid import Layout, from_rows, gathered
from owleye.io.partitions import Keys
from owleye.io.pieces import Piece
from owleye.io.sources import Source
from owleye.io.table import BYTES_PER_CELL, FILE_SHIFT, TEXT, Table, comparable, from_columns

# Gives the pieces end to end, as `load_pieces` does. A cluster has its own.
Load = Callable[[Sequence[Piece], Layout], Table]


def load_pieces(pieces: Sequence[Piece], layout: Layout) -> Table:
    lenient = may_be_empty(pieces, layout)
    tables = [loaded(it.source.name, it.keys, partial(read_piece, it, layout), lenient) for it in pieces]
    return end_to_end(pieces, [table for table in tables if table], layout)


def read_table(parts: Sequence[Source], layout: Layout, load: Load = load_pieces) -> Table:
    """The parts, end to end."""
    return load([*map(Piece, parts)], layout)


def may_be_empty(pieces: Sequence[Piece], layout: Layout) -> bool:
    return layout.of_edges and (len(pieces) > 1 or bool(pieces[0].keys))


def loaded(name: str, keys: Keys, read: Callable[[], Table], may_be_empty: bool) -> Table | None:
    """What `read` gives of a file, with the columns that its path gives."""
    with naming(name), suppress(*[sources.EmptyFileError] * may_be_empty):
        return _with_keys(read(), name, keys)
    return None


def end_to_end(pieces: Sequence[Piece], tables: list[Table], layout: Layout) -> Table:
    tables = _filled(pieces, tables)
    # pandas saves its index with only some slices of a frame.
    if layout.of_edges and not all(headings.INDEX in it.columns for it in tables):
        for table in tables:
            table.columns.pop(headings.INDEX, None)
            table.index = [name for name in table.index if name in table.columns]
    for name in filter(None, [headings.find(table.columns, it) for it in layout.ignored for table in tables]):
        for table in (it for it in tables if not headings.find(it.columns, name)):
            table.columns[name] = pa.nulls(len(table.rows), TEXT)
    return _joined(tables)


def _filled(pieces: Sequence[Piece], tables: list[Table]) -> list[Table]:
    """Those with rows, if any has some."""
    tables = tables or [Table({}, np.zeros(0, int), [pieces[0].source.name])]
    filled = [table for table in tables if len(table.rows)] or tables[:1]
    if empty := sorted({it.source.name for it in pieces} - {table.files[0] for table in filled}):
        filled[0].notes.append(f"other files, which have no rows: {listing(empty, 3, whole=True)}")
    return filled


def _with_keys(table: Table, file: str, keys: Keys) -> Table:
    table.files = [file]
    table.keys = [name for name in keys if not headings.find(table.columns, name)]
    table.columns |= {it: pa.repeat(pa.scalar(keys[it], TEXT), len(table.rows)) for it in table.keys}
    return table


def _joined(tables: list[Table]) -> Table:
    first = tables[0]
    for table in tables[1:]:
        with naming(table.title):
            table.columns = {headings.find(first.columns, k) or k: v for k, v in table.columns.items()}
            if odd := sorted(table.columns.keys() ^ first.columns.keys()):
                raise ValueError(f"its columns are not those of {first.title}: only one has {listing(odd)}")
    whole = replace(first, files=[table.title for table in tables])
    if len(tables) > 1:
        for name in whole.columns:
            whole.columns[name] = pa.concat_arrays(comparable(*(table.columns[name] for table in tables)))
        whole.separator = whole.separator if len({table.separator for table in tables}) == 1 else None
        whole.rows = np.concatenate(
            [table.rows.astype(int) + (at << FILE_SHIFT) for at, table in enumerate(tables)]
        )
        whole.notes = [f"{whole.files[at]}: {note}" for at, it in enumerate(tables) for note in it.notes]
    return whole


def read_piece(piece: Piece, layout: Layout) -> Table:
    source = piece.source
    if source.kind == sources.FRAME:
        return from_frame(source.content)
    if source.kind == sources.SHEET:
        with decoding("workbook"):
            rows = gathered([*map(_sheet_cell, row)] for row in source.content.values)
        return from_rows(rows, replace(layout, separator=None))
    if source.kind not in (sources.TEXT, sources.PARQUET, sources.MATRIX_MARKET):
        raise ValueError(f"this is {source.kind}, and not a table")
    with source.open() as file:
        if source.kind == sources.PARQUET:
            return _parquet(file, piece.row_groups)
        memory.require(sources.BYTES_PER_BYTE * file.seek(0, io.SEEK_END), "this table")
        file.seek(0)
        data = file.read()
    if source.kind == sources.MATRIX_MARKET:
        return _matrix_market(data)
    from owleye.io.text_table import read_text  # its libraries take a while to load

    return read_text(data, layout)


def _sheet_cell(cell: Any) -> str:
    """A number is written so that 1.125 is no thousands, and so that it shows if only 15 digits were kept."""
    if isinstance(cell, float):
        return f"{cell:.14e}" if abs(cell) >= 1e15 else re.sub(r"\.\d{3}$", r"\g<0>0", str(cell))
    return "" if cell is None else str(cell)


def from_frame(frame: Any, before: int = 0) -> Table:
    """The index follows the columns, unless it is the one that pandas gives the rows after so many."""
    index, levels = frame.index, {}
    if not sources.has_default_index(frame, before):
        unnamed = "time" if index.dtype.kind == "M" else headings.INDEX
        levels = {name or unnamed: index.get_level_values(at) for at, name in enumerate(index.names)}
    table = from_columns([*frame.items(), *(it for it in levels.items() if it[0] not in frame)], len(frame))
    table.header = list(frame.columns) != list(range(frame.shape[1]))
    table.index = list(table.columns)[frame.shape[1] :]
    return table


def _parquet(file: Any, chosen: Sequence[int] | None) -> Table:
    import pyarrow.parquet as pq

    with decoding("Parquet file"):
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
        every = [parquet.metadata.row_group(at) for at in range(parquet.metadata.num_row_groups)]
        groups = every if chosen is None else [every[at] for at in chosen]
        rows = max(parquet.metadata.num_rows * (chosen is None), sum(group.num_rows for group in groups))
        size = BYTES_PER_CELL * rows * parquet.metadata.num_columns + sum(g.total_byte_size for g in groups)
        memory.require(size, f"a table of {rows:,} rows")
        read = parquet.read if chosen is None else partial(parquet.read_row_groups, chosen)
        table = from_arrow(read(use_threads=False))
        if chosen:
            starts = np.cumsum([1, *(group.num_rows for group in every)])
            table.rows = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in chosen])
        return table


def from_arrow(table: pa.Table, before: int = 0) -> Table:
    table.validate(full=True)
    if table.schema.pandas_metadata:  # which may hold the index
        import pandas as pd

        return from_frame(table.to_pandas(types_mapper=pd.ArrowDtype), before)
    return from_columns(zip(table.column_names, table.columns, strict=True), len(table))


def _matrix_market(data: bytes) -> Table:
    """Nodes keep the file's numbers, which begin at 1. Rows and columns of unequal number are two types."""
    import scipy.io
    import scipy.sparse as sp

    with decoding("Matrix Market file"):
        height, width, entries, *_ = scipy.io.mminfo(io.BytesIO(data := b"%%" + data.lstrip(b"%")))
        require_room(max(height, width), entries)
        ends = sp.coo_matrix(scipy.io.mmread(io.BytesIO(data))).nonzero()
    table = from_columns({"source": ends[0] + 1, "target": ends[1] + 1}.items(), len(ends[0]))
    nodes = [from_columns([("id", np.arange(1, height + 1))], height)] * (height == width)
    return replace(table, bipartite=not nodes, nodes=nodes, notes=["not used: the values of the entries"])
