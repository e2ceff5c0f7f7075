"""Cuts the files of a table into segments that a worker can hold. The client reads only footers and heads."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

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
    texts = _text_sizes(workers, [it.source for it in pieces])
    sizes = [own / BYTES_PER_EVENT or _parquet_size(it) for it, own in zip(pieces, texts, strict=True)]
    each = max(sum(sizes), 1) / workers.partitions_for(sum(sizes))
    counts = (math.ceil(size / each - 0.01) for size in sizes)
    return [_cut(workers, layout, *own) for own in zip(pieces, counts, texts, strict=True)]


def require_visible(source: Source) -> None:
    if source.path and not source.path.exists():
        with naming(source.name):
            raise ValueError(
                f"a worker cannot see {source.path}; all must have the files under the same paths"
            )


def _file_of(kind: str, source: Source) -> Path | None:
    """Its path, if it is a whole file of that kind. Reading a damaged one will report it."""
    with suppress(ValueError, OSError):
        return source.file if source.file and source.kind == kind else None
    return None


def _text_sizes(workers: Workers, files: list[Source]) -> list[int]:
    """In bytes, or 0 for any other file. The workers measure the compressed ones, which takes unpacking."""
    paths = [_file_of(sources.TEXT, it) for it in files]
    compressed = [it for it in paths if it and sources.is_compressed(it)]
    measured = dict(zip(compressed, workers.results(text.size_of, compressed), strict=True))
    return [measured[it] if it in measured else text.size_of(it) if it else 0 for it in paths]


def _parquet_size(piece: Piece) -> float:
    """In events, or 0 for a file that cannot be cut."""
    with suppress(ValueError, OSError):
        if (path := _file_of(sources.PARQUET, piece.source)) and not sources.is_compressed(path):
            return parquet.size_of(piece)
    return 0


def _cut(workers: Workers, layout: Layout, piece: Piece, count: int, text_size: int) -> Segments:
    source = piece.source
    with naming(source.name):
        if source.path is None:
            return _held(workers, read_piece(piece, layout))
        piece = replace(piece, source=replace(source))  # without what it has loaded
        readers: list[Callable[[], Table]] = [partial(_read_whole, piece, layout)]
        names: list[str] = []
        if count > 1 and source.kind == sources.PARQUET:
            readers = parquet.readers(piece, count) or readers
        elif count > 1:
            scan = partial(_if_visible, piece.source)
            readers, names = text.readers(workers, source.path, text_size, layout, count, scan) or (
                readers,
                names,
            )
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
