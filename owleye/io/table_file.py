"""A text table, Parquet file or DataFrame as named columns. Text stays text: `cells` says what it means."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from owleye import memory
from owleye.data.checks import as_array
from owleye.io.errors import quote
from owleye.io.headings import unnamed
from owleye.io.table_layout import HeaderTest, find_layout

if TYPE_CHECKING:
    import pandas as pd

_BYTES_PER_BYTE = 6  # the text, its columns, and what is made of them
_BYTES_PER_CELL = 32


@dataclass(frozen=True)
class Table:
    columns: dict[str, pa.ChunkedArray]
    rows: np.ndarray  # each row's number as a spreadsheet shows it
    separator: str | None = None  # None where the columns came with types
    header: tuple[str, ...] = ()  # as written, in a text file
    header_row: int = 0

    def only(self, keep: np.ndarray) -> "Table":
        columns = {name: column.filter(keep) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[keep])


def with_header_as_data(table: Table, names: Sequence[str]) -> Table:
    """A table that turned out to have no header, under the given column names."""
    parts = zip(names, table.header, table.columns.values(), strict=True)
    columns = {name: pa.chunked_array([pa.array([first]), *rest.chunks]) for name, first, rest in parts}
    return Table(columns, np.insert(table.rows, 0, table.header_row), table.separator)


def from_columns(named: Iterable[tuple[Any, Any]], rows: int) -> Table:
    """A table from `name, values` pairs, such as the columns of a DataFrame."""
    names, columns = [], []
    for name, values in named:
        if str(getattr(values, "dtype", "")).startswith("period"):
            values = values.array.to_timestamp()
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # mixed types, tensors
            plain = (as_array(value).tolist() for value in values)
            column = pa.array([None if it is None or it != it else str(it) for it in plain], pa.string())
        names.append(str(name))
        columns.append(
            _decoded(pa.chunked_array(column if isinstance(column, pa.ChunkedArray) else [column]))
        )
    return Table(_named(names, columns), np.arange(1, rows + 1))


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def read_table(path: "Path | pd.DataFrame", is_header: HeaderTest) -> Table:
    """The header is the first row that passes `is_header`, else the first row that is not a title."""
    if not isinstance(path, Path):
        index = [
            (name, path.index.get_level_values(name))
            for name in path.index.names
            if name and name not in path
        ]
        if path.index.name is None and path.index.dtype.kind == "M" and "time" not in path:
            index = [("time", path.index)]
        return from_columns([*index, *path.items()], len(path))
    data = _contents(path)
    if data.startswith(b"PAR1"):
        return _parquet(data)
    if path.name.lower().removesuffix(".gz").endswith((".parquet", ".pq")):
        raise ValueError("not a Parquet file, or its first bytes are damaged")
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        pa.array([data], pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        raise ValueError(
            "not UTF-8 text, Parquet, a DGL binary, .mat or .npz; if it is a table, save it as CSV UTF-8"
        ) from None
    if b"\0" in data:
        raise ValueError("it holds NUL bytes, so it is damaged or is not a UTF-8 table")
    return _delimited(data, is_header)


def _contents(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise ValueError("is a folder, not a table" if path.is_dir() else "not a regular file")
    memory.require(_BYTES_PER_BYTE * path.stat().st_size, "this table")
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        blocks: list[bytes] = []
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
                while block := stream.read(1 << 24):
                    blocks.append(block)
                    memory.require(_BYTES_PER_BYTE * sum(map(len, blocks)), "the part unpacked so far")
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"damaged or truncated gzip file ({error})") from error
        data = b"".join(blocks)
    return data


def _parquet(data: bytes) -> Table:
    import pyarrow.parquet as pq

    def parse(step: Callable[[], pa.Table]) -> pa.Table:
        try:
            return step()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise ValueError(f"damaged or truncated Parquet file ({str(error).strip()})") from error

    file = parse(lambda: pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True))
    groups = [file.metadata.row_group(i) for i in range(file.metadata.num_row_groups)]
    rows = max(file.metadata.num_rows, sum(group.num_rows for group in groups))
    size = _BYTES_PER_CELL * rows * file.metadata.num_columns + sum(g.total_byte_size for g in groups)
    memory.require(size, f"a table of {rows:,} rows")
    table = parse(lambda: file.read(use_threads=False))
    parse(lambda: table.validate(full=True))
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Table(_named(names, [*map(_decoded, table.columns)]), np.arange(1, len(table) + 1))


def _named(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    names = [" ".join(name.split()) or unnamed(i) for i, name in enumerate(names)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {quote(name)}; rename or remove the others")
    return dict(zip(names, columns, strict=True))


def _delimited(data: bytes, is_header: HeaderTest) -> Table:
    layout = find_layout(data, is_header)
    separator, header, width = layout.separator, layout.header, layout.width
    body = data[layout.start :]
    # Spaces belong to a cell, unless the header shows that they are layout.
    padded = separator != " " and sum(cell != cell.strip() for cell in header) >= max(1, len(header) - 1)
    if separator == " ":
        header = [cell for cell in header if cell]
        width = len(header)
        if any(run in body for run in (b"  ", b"\n ", b" \n", b" \r")) or body != body.strip(b" "):
            body = re.sub(rb"(?m)^ +| +(?= |\r|$)", b"", body)
    elif padded and b'"' in data:
        body = re.sub(rb'("[^"]*")| *([%s\r\n]) *' % separator.encode(), rb"\1\2", body.lstrip(b" "))
        header = [cell.strip().strip('"') for cell in header]
    columns, rows = _split(body, separator, width, layout.row)
    if padded:
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    header = [cell.strip() for cell in header] + [""] * (width - len(header))

    wanted = []
    for position, (name, column) in enumerate(zip(header, columns, strict=True)):
        if name or not _blank(column).all():
            wanted.append(position)
            if position >= len(layout.header):
                row = rows[_blank(column).argmin()]
                raise ValueError(
                    f"row {row} has more cells than the header; quote a cell that holds {separator!r}"
                )
    header, columns = [header[i] for i in wanted], [columns[i] for i in wanted]

    # Empty rows go, and so do copies of the header, which come from joining files.
    blank = repeated = np.ones(len(rows), bool)
    for name, column in zip(header, columns, strict=True):
        blank = blank & _blank(column) if blank.any() else blank
        repeated = repeated & np.asarray(pc.equal(column, name)) if repeated.any() else repeated
    keep = ~(blank | (repeated & (len(header) > 1 and is_header(header))))
    # A first row of data, such as the self loop 1,1, may hold a value twice.
    names = header if is_header(header) or len(header) != 2 or header[0] != header[1] else [header[0], ""]
    table = Table(_named(names, columns), rows, separator, tuple(header), layout.row)
    return table if keep.all() else table.only(keep)


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)), bool)


def _split(body: bytes, separator: str, width: int, above: int) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns of the rows that lie below row `above`, and those rows' numbers."""
    names = [str(position) for position in range(width)]
    odd: list[tuple[int, str]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append((above + row.number, row.text))
        return "skip"

    def parse(text: bytes) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 25),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    if b'"' in body:
        _check_quotes(body, separator, above)
    table = parse(body)
    rows = np.arange(above + 1, above + 1 + len(table) + len(odd))
    if not odd:
        return table.columns, rows

    # A row may leave out its last empty cells, or end in spare separators.
    last, rows = rows[-1], np.delete(rows, [number - above - 1 for number, _ in odd])
    mended: dict[int, list[str]] = {}
    for number, text in odd:
        try:
            cells = next(csv.reader([text], delimiter=separator))
        except csv.Error as error:
            raise ValueError(f"row {number}: {error}") from None
        if text.startswith("#") or not "".join(cells).strip():
            continue
        cut = number == last and not body.endswith((b"\n", b"\r"))
        if "".join(cells[width:]).strip() or len(cells) == 1 or (cut and len(cells) < width):
            hint = f"; quote a cell that holds {separator!r}" if len(cells) > width else ""
            raise ValueError(f"row {number} has {len(cells)} of {width} cells: {quote(text)}{hint}")
        mended[number] = (cells + [""] * width)[:width]
    if mended:
        table = pa.concat_tables([table, pa.table(list(zip(*mended.values(), strict=True)), names=names)])
        rows = np.concatenate([rows, list(mended)])
        table, rows = table.take(rows.argsort()), np.sort(rows)
    return table.columns, rows


def _check_quotes(body: bytes, separator: str, above: int) -> None:
    """A quote that is never closed would swallow the rows after it without a word."""
    bare = rf'(?:[^"{separator}\r\n][^{separator}\r\n]*)?'
    cell = rf'(?:"(?:[^"]|"")*" *|"[^"\r\n]*"{bare}|{bare})'
    text = pa.array([body], pa.large_binary())
    if not pc.match_substring_regex(text, rf"\A(?:{cell}[{separator}\r\n])*{cell}\z")[0].as_py():
        rest = pc.replace_substring_regex(text, rf"\A(?:{cell}[{separator}\r\n])*", "", max_replacements=1)
        row = above + 1 + body.count(b"\n", 0, len(body) - pc.binary_length(rest)[0].as_py())
        raise ValueError(f'row {row} opens a quote (") that is not closed')
