"""Segments of a Parquet file, which need not end where its row groups do."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from owleye.io.errors import decoding
from owleye.io.pieces import Piece
from owleye.io.table import Table
from owleye.io.table_formats import from_arrow

BYTES_PER_EVENT = 100  # a wider row counts as several events
BATCH = 1 << 16  # rows
BUFFER = 1 << 20  # bytes of each column, without which Arrow loads that of a whole row group

Span = tuple[int, int, int]  # a row group, and the rows in it from and to


def size_of(piece: Piece) -> float:
    """In events."""
    footer, chosen = _footer(piece)
    groups = map(footer.row_group, chosen)
    return float(sum(max(it.num_rows, it.total_byte_size / BYTES_PER_EVENT) for it in groups))


def readers(piece: Piece, count: int) -> list[Callable[[], Table]]:
    """With as many rows each, and none without a row."""
    footer, chosen = _footer(piece)
    starts = np.cumsum([0, *(footer.row_group(at).num_rows for at in chosen)])
    found: list[Callable[[], Table]] = []
    for cut in pairwise(np.unique(np.arange(count + 1) * starts[-1] // count).tolist()):
        firsts, ends = ((end - starts[:-1]).clip(0, np.diff(starts)).tolist() for end in cut)
        spans = [span for span in zip(chosen, firsts, ends, strict=True) if span[1] < span[2]]
        found.append(partial(_read, piece, spans))
    return found


def _footer(piece: Piece) -> tuple[Any, list[int]]:
    with decoding("Parquet file"):
        footer = pq.read_metadata(piece.source.path)
    return footer, [*(range(footer.num_row_groups) if piece.row_groups is None else piece.row_groups)]


def _read(piece: Piece, spans: list[Span]) -> Table:
    options = {"page_checksum_verification": True, "buffer_size": BUFFER, "pre_buffer": False}
    with decoding("Parquet file"), pq.ParquetFile(piece.source.path, **options) as file:
        starts = np.cumsum([0, *(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))])
        rows = np.concatenate([np.arange(first, end) + starts[group] for group, first, end in spans])
        cells = pa.Table.from_batches(batch for span in spans for batch in _batches(file, *span))
        if len(cells) != len(rows):
            raise ValueError("it has fewer rows than its footer says")
        is_whole = piece.row_groups is None or len(piece.row_groups) == file.num_row_groups
        schema = _with_index(file.schema_arrow, rows, starts[-1] if is_whole else None)
        has_index = (schema.pandas_metadata or {}).get("index_columns")
        table = from_arrow(cells.replace_schema_metadata(schema.metadata), int(rows[0]) if has_index else 0)
    table.rows = rows + 1
    return table


def _batches(file: Any, group: int, first: int, end: int) -> Iterator[pa.RecordBatch]:
    """Parquet cannot seek to a row, so those before `first` are decoded and let go."""
    done = 0
    for batch in file.iter_batches(BATCH, [group], use_threads=False):
        if (rows := np.arange(max(first - done, 0), min(end - done, len(batch)))).size:
            yield batch if len(rows) == len(batch) else batch.take(rows)  # a slice would keep all its bytes
        if (done := done + len(batch)) >= end:
            return


def _with_index(schema: pa.Schema, rows: np.ndarray, total: int | None) -> pa.Schema:
    """pandas saves an index that counts as its ends, and drops it unless all the `total` rows are read."""
    if not (saved := schema.pandas_metadata):
        return schema
    for index in (it for it in saved["index_columns"] if isinstance(it, dict)):
        counted = range(index["start"], index["stop"], index["step"])
        if len(counted) == total:
            counted = counted[rows[0] : rows[-1] + 1]
        else:
            counted, index["name"] = range(rows[0], rows[0] + len(rows)), None
        index |= {"start": int(counted.start), "stop": int(counted.stop), "step": counted.step}
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(saved)})
