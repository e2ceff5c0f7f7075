"""Segments of a delimited text, which end where its rows do.

The bytes are first cut at line ends. A line may end inside a quoted cell, and only the text before it can
tell. So a worker counts the rows of each part both ways, and the client follows the counts from the first.
"""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from owleye import memory
from owleye.cluster.tasks import outcome, raised
from owleye.cluster.workers import Workers
from owleye.io import grid, text_table
from owleye.io.grid import Heading, Layout
from owleye.io.sources import BYTES_PER_BYTE, streamed
from owleye.io.table import Table
from owleye.io.text_table import Dialect

HEAD = 1 << 18  # bytes that are read at first, to find the header in
MAX_HEAD = 1 << 26
_LINE_END = re.compile(rb"\r\n|\r|\n")


@dataclass(frozen=True)
class _Count:
    """Of the rows that end in some bytes."""

    rows: int
    first_end: int  # the byte after the first of them
    ends_quoted: bool


def size_of(path: Path) -> int:
    """In bytes, once unpacked. 0 for a damaged file, which reading it will report."""
    with suppress(ValueError, OSError), streamed(path) as file:
        return file.seek(0, io.SEEK_END)
    return 0


def readers(
    workers: Workers, path: Path, size: int, layout: Layout, count: int, guarded: Callable[..., Any]
) -> tuple[list[Any], list[str]] | None:
    """Also the columns' names. None if the file is to be read whole. `guarded` runs a task that opens it."""
    if not (found := _beginning(path, size, layout)):
        return None
    find_ends = partial(_line_ends, path, [at * size // count for at in range(1, count)])
    (line_ends,) = raised(workers.results(partial(outcome, guarded), [find_ends]))
    cuts = [*pairwise(sorted({0, *line_ends, size}))]
    scan = partial(_scan, path, found[0])
    scans = raised(workers.results(lambda cut: outcome(guarded, partial(scan, *cut)), cuts))
    encoding = "utf_8" if all(is_utf_8 for is_utf_8, *_ in scans) else "cp1252"
    if not (found := _beginning(path, size, layout, encoding)):
        return None
    starts, rows, quoted = [(0, 0)], 0, False
    for (first, _), (_, *counts) in zip(cuts, scans, strict=True):
        own = counts[quoted]
        start = first + own.first_end if quoted else first
        if 0 < start < size and (own.rows or not quoted):
            starts.append((start, rows + quoted))
        rows, quoted = rows + own.rows, own.ends_quoted
    if quoted and starts[-1][0] < cuts[-1][0]:  # the last segment might be most of the file
        raise text_table.open_quote(rows + 1)
    starts = sorted(set(starts))
    read, ends = partial(_read, path, encoding, layout, *found), [start for start, _ in starts[1:]] + [size]
    return [partial(read, *start, end) for start, end in zip(starts, ends, strict=True)], found[1].names


def _beginning(path: Path, size: int, layout: Layout, encoding: str = "") -> tuple[Dialect, Heading] | None:
    """As the whole file would give them. None for UTF-16, for records, and for a fault that reading shows."""
    most = HEAD
    with suppress(ValueError):
        while most <= MAX_HEAD:
            data = _bytes(path, 0, end := _line_ends(path, [most])[0])
            text, found = text_table.decoded(data)
            if found == "utf_16" or text_table.reader_of_records(text):
                break
            dialect = text_table.dialect_of(text := _decoded(data, encoding or found), layout)
            if len(dialect.separator) > 1 or not dialect.separator.isascii():
                break
            lines = io.StringIO(text, newline="")
            lists = grid.gathered(_rows(lines, dialect))
            rows = np.flatnonzero(grid.filled_cells(lists)[1])
            if end == size or len(rows) > grid.FIRST_ROWS:
                return dialect, grid.heading_of(lists, rows, layout)
            most *= 4
    return None


def _line_ends(path: Path, starts: list[int]) -> list[int]:
    with streamed(path) as file:
        return [_line_end(file, start) for start in starts]


def _line_end(file: BinaryIO, start: int) -> int:
    """The byte after the first line end from `start` on, or the file's size."""
    file.seek(start)
    while block := file.read(1 << 16):
        block += file.read(block.endswith(b"\r"))
        if found := _LINE_END.search(block):
            return start + found.end()
        start += len(block)
    return file.seek(0, io.SEEK_END)


def _bytes(path: Path, start: int, end: int) -> bytes:
    memory.require(BYTES_PER_BYTE * (end - start), "a part of this table")
    with streamed(path) as file:
        file.seek(start)
        data = file.read(end - start)
    if len(data) < end - start:
        raise ValueError("it is shorter on a worker, or was cut while it was read")
    return data


def _decoded(data: bytes, encoding: str) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode(encoding).replace("\ufeff", "")
    raise ValueError(text_table.NOT_TEXT)


def _rows(lines: Any, dialect: Dialect) -> Any:
    return csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.padded)


def _scan(path: Path, dialect: Dialect, start: int, end: int) -> tuple[bool, _Count, _Count]:
    """Whether the bytes are UTF-8, their rows, and their rows if they begin inside a quoted cell."""
    data, is_utf_8 = _bytes(path, start, end), False
    with suppress(UnicodeDecodeError):
        is_utf_8 = data.isascii() or bool(data.decode())
    if b'"' in data:
        return is_utf_8, _count(data, dialect, quoted=False), _count(data, dialect, quoted=True)
    lines = data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
    return is_utf_8, _Count(lines, 0, False), _Count(0, 0, True)


def _count(data: bytes, dialect: Dialect, quoted: bool) -> _Count:
    """A line is put after the others. It is a row of its own unless a quote is still open."""
    lines = data.splitlines(keepends=True)
    texts = (line.removeprefix(b"\xef\xbb\xbf").decode("latin-1") for line in lines)
    reader = _rows(chain(['"'] * quoted, texts, ["\n"]), dialect)
    ends = np.fromiter((reader.line_num - quoted for _ in reader), np.int64)
    return _Count(len(ends) - 1, sum(map(len, lines[: ends[0]])), len(lines) not in ends)


def _read(
    path: Path,
    encoding: str,
    layout: Layout,
    dialect: Dialect,
    heading: Heading,
    start: int,
    before: int,
    end: int,
) -> Table:
    text = _decoded(_bytes(path, start, end), encoding)
    return text_table.with_encoding(text_table.delimited(text, dialect, layout, heading, before), encoding)
