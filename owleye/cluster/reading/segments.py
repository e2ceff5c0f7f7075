"""Cuts the files of a table into segments that a worker can hold. The client reads only footers and heads."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from owleye.cluster.length import Length
from owleye.cluster.reading import parquet, text
from owleye.cluster.workers import Workers
from owleye.io import sources
from owleye.io.errors import naming
from owleye.io.grid import Layout
from owleye.io.pieces import Piece
from owleye.io.sources import Source
from owleye.io.table import Table
from owleye.io.table_formats import read_piece

BYTES_PER_EVENT = 20  # of text, whose rows are not yet counted, and which takes many times its size to split


@dataclass(frozen=True)
class Segments:
    """Of one file, in order."""

    readers: list[Callable[[], Table]]
    names: Sequence[str] = ()  # of its columns, if a segment may lack some


def segments_of(workers: Workers, pieces: Sequence[Piece], layout: Layout) -> list[Segments]:
    sizes = [*map(_size, pieces)]
    each = max(sum(sizes), 1) / workers.partitions_for(sum(sizes))
    counts = (math.ceil(size / each - 0.01) for size in sizes)
    return [_cut(workers, piece, layout, count) for piece, count in zip(pieces, counts, strict=True)]


def require_visible(source: Source) -> None:
    if source.path and not source.path.exists():
        with naming(source.name):
            raise ValueError(
                f"a worker cannot see {source.path}; all must have the files under the same paths"
            )


def _size(piece: Piece) -> float:
    """In events, or 0 for a file that cannot be cut. Reading a damaged one will report it."""
    with suppress(ValueError, OSError):
        if (path := piece.source.path) and piece.source.is_plain_file:
            is_parquet = piece.source.kind == sources.PARQUET
            return parquet.size_of(piece) if is_parquet else path.stat().st_size / BYTES_PER_EVENT
    return 0


def _cut(workers: Workers, piece: Piece, layout: Layout, count: int) -> Segments:
    source = piece.source
    with naming(source.name):
        if source.path is None:
            return _held(workers, read_piece(piece, layout))
        piece = replace(piece, source=replace(source))  # without what it has loaded
        readers: list[Callable[[], Table]] = [partial(_read_whole, piece, layout)]
        names: list[str] = []
        if count > 1 and source.kind == sources.PARQUET:
            readers = parquet.readers(piece, count) or readers
        elif count > 1 and source.kind == sources.TEXT:
            scan = partial(_if_visible, source)
            readers, names = text.readers(workers, source, layout, count, scan) or (readers, names)
    return Segments([partial(_if_visible, piece.source, read) for read in readers], names)


def _if_visible(source: Source, read: Callable[[], Table]) -> Table:
    require_visible(source)
    return read()


def _read_whole(piece: Piece, layout: Layout) -> Table:
    return read_piece(replace(piece, source=replace(piece.source)), layout)


def _held(workers: Workers, table: Table) -> Segments:
    """A DataFrame or a sheet, which the client has."""
    spans = [*pairwise(Length.for_rows(workers, len(table.rows)).bounds.tolist())]
    readers: list[Callable[[], Table]] = []
    for at, (first, end) in enumerate(spans):
        columns = {name: pa.concat_arrays([cells[first:end]]) for name, cells in table.columns.items()}
        own = replace(
            table, columns=columns, rows=np.array(table.rows[first:end]), notes=table.notes * (not at)
        )
        readers.append(partial(_copied, own))
    return Segments(readers)


def _copied(table: Table) -> Table:
    return replace(table, columns=dict(table.columns))
