"""A table as it was read: its cells, where they came from, and the roles that its columns have been given."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye import memory
from owleye.arrays import threads
from owleye.arrays.arrow import computed, encoded, first_places
from owleye.arrays.operations import full, length, operation
from owleye.data.checks import as_array
from owleye.data.ids import TEXT
from owleye.data.labels import NO_NUMBER, NO_WORD
from owleye.io import headings
from owleye.io.errors import quote

BYTES_PER_CELL = 32
SAMPLE = 1000  # cells that show what a column holds
FILE_SHIFT = 40
MEND = "mend it, or leave the column out with --ignore"


@dataclass
class Table:
    columns: dict[str, pa.Array]  # an empty cell is null
    rows: np.ndarray  # each row's number as a spreadsheet shows it, plus its file's << FILE_SHIFT
    files: list[str] = field(default_factory=lambda: ["the graph"])
    separator: str | None = None  # of a text file
    header: bool | None = True  # None if the first row was taken for one, and could be data
    index: list[str] = field(default_factory=list)  # the columns that were a DataFrame's index
    keys: list[str] = field(default_factory=list)  # the columns that came from the files' paths
    bipartite: bool = False  # the file says that sources and targets are numbered apart
    nodes: list["Table"] = field(default_factory=list)  # a table of them, if the file says which there are
    labels: np.ndarray | None = None  # of the rows, once a column has that role
    roles: dict[str, str] = field(default_factory=dict)
    style: dict[str, str] = field(default_factory=dict)  # the options `decimal` and `dates`
    shown: dict[str, str] = field(default_factory=dict)  # the same, as the cells turned out to be written
    notes: list[str] = field(default_factory=list)
    cache: dict[Any, Any] = field(default_factory=dict)  # for `cells`

    @property
    def title(self) -> str:
        return self.files[0] + (f" and {len(self.files) - 1:,} more" if len(self.files) > 1 else "")

    def having(self, *roles: str) -> list[str]:
        return [name for role in roles for name, its in self.roles.items() if its == role]

    def free(self) -> list[str]:
        return [name for name in self.columns if name not in self.roles]

    def sample(self, name: str) -> pa.Array:
        if (name, "sample") not in self.cache:
            cells = self.columns[name].drop_null()
            count = min(len(cells), SAMPLE)
            self.cache[name, "sample"] = cells.take(np.arange(count) * len(cells) // max(count, 1))
        return self.cache[name, "sample"]

    def where(self, at: int) -> str:
        file, row = divmod(int(self.rows[at]), 1 << FILE_SHIFT)
        return f"row {row}" + (f" of {self.files[file]}" if len(self.files) > 1 else "")

    def fault(self, name: str, bad: np.ndarray, cause: str) -> ValueError:
        at = int(bad.argmax())
        cell = self.columns[name][at].as_py()
        shown = "an empty cell" if cell is None else quote(cell)
        return ValueError(f"{self.where(at)}: {shown} in the column {quote(name)} {cause}")

    def require_filled(self, name: str) -> None:
        if self.columns[name].null_count:
            raise self.fault(name, mask(self.columns[name].is_null()), "names no node")

    def refuse_repeats(self, name: str, cells: pa.Array, counting: bool = False) -> None:
        """`cells` are what a column's own stand for."""
        distinct, codes = encoded(cells)
        if count := len(cells) - len(distinct):
            first, repeats = first_places(codes), full(length(codes), True)
            repeats[first] = False
            more = f" ({count:,} rows repeat an id)" * (counting and count > 1)
            cause = f"is repeated from {self.where(first[codes[repeats.argmax()]])}{more}"
            raise self.fault(name, repeats, cause)

    def drop(self, rows: np.ndarray, why: str) -> None:
        if count := int(rows.sum()):
            more = f" and {count - 1:,} more" if count > 1 else ""
            self.notes.append(f"not used ({why}): {self.where(int(rows.argmax()))}{more}")
            self.keep(~rows)

    def keep(self, rows: np.ndarray) -> None:
        self.columns = {name: cells.filter(rows) for name, cells in self.columns.items()}
        self.rows, self.cache = self.rows[rows], {}


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == TEXT)


@operation
def mask(hits: pa.Array) -> np.ndarray:
    return np.asarray(hits.fill_null(False), bool)


@operation
def matches(text: pa.Array, pattern: str) -> np.ndarray:
    parts = threads.chunks(len(text))
    return np.concatenate(
        threads.each(lambda part: mask(pc.match_substring_regex(text[part], pattern)), parts)
    )


def as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_nested(cells.type):
        raise ValueError(f"a column of {cells.type} holds no ids or categories")
    return cells.cast(TEXT)


@operation
def plain(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(words(cells, NO_NUMBER))


@operation
def floats(cells: pa.Array) -> np.ndarray:
    if (pa.types.is_integer(cells.type) or cells.type == pa.float64()) and not cells.null_count:
        return threads.cast(np.asarray(cells), np.float64)
    return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan))


@operation
def words(cells: pa.Array, empty: list[str] = NO_WORD) -> pa.Array:
    """Trimmed text, null where the cell is empty. `NA` is kept: it is also a country and a continent."""
    text = pc.utf8_trim_whitespace(as_text(cells))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(empty)), pa.scalar(None, TEXT), text)


def comparable(*columns: pa.Array) -> list[pa.Array]:
    """Columns in one type, which is text unless they have it already."""
    kinds = {column.type for column in columns if column.null_count < len(column)} or {columns[0].type}
    if len(kinds) > 1:
        return list(map(as_text, columns))
    return [it if it.null_count < len(it) else computed(partial(in_type, *kinds), it) for it in columns]


def in_type(kind: pa.DataType, cells: pa.Array) -> pa.Array:
    """An empty column can be of any type."""
    return cells.cast(kind) if cells.null_count < len(cells) else pa.nulls(len(cells), kind)


def from_columns(named: Iterable[tuple[Any, Any]], rows: int) -> Table:
    """From `name, values` pairs. An object in a cell gives a column for each of its keys."""
    pairs = [(str(name), _arrow(values)) for name, values in named]
    columns: dict[str, pa.Array] = {}
    for name, (_, cells) in zip(headings.distinct(name for name, _ in pairs), pairs, strict=True):
        if pa.types.is_struct(cells.type):
            parts = zip(cells.type, cells.flatten(), strict=True)
            columns |= {f"{name}.{key.name}": _tidied(part) for key, part in parts}
        else:
            columns[name] = cells
    return Table(columns, np.arange(1, rows + 1, dtype=np.uint32))


def from_records(records: Sequence[Mapping[Any, Any]]) -> Table:
    keys = dict.fromkeys(key for record in records for key in record)
    memory.require(BYTES_PER_CELL * len(records) * len(keys), f"a table of {len(keys):,} columns")
    return from_columns(((key, [record.get(key) for record in records]) for key in keys), len(records))


def _arrow(values: Any) -> pa.Array:
    if str(getattr(values, "dtype", "")).startswith("period"):
        values = values.array.to_timestamp()
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    try:
        typed = isinstance(values, pa.ChunkedArray)
        cells = values if typed else pa.array(values, from_pandas=True)
        # Among Python's own objects, Arrow would cut a datetime down to the dates before it.
        cut = cells.type == "date32" and not typed and getattr(values, "dtype", "O") == "O"
        if cut or "extension" in str(cells.type):
            raise TypeError
    except (pa.ArrowException, OverflowError, TypeError):  # tensors, intervals, mixed types, huge integers
        if any(getattr(value, "ndim", 0) for value in values):
            return pa.array([it if it is None else as_array(it).ravel().tolist() for it in values])
        plain = (str(value.item() if hasattr(value, "item") else value) for value in values)
        cells = pa.array([None if text in ("None", "nan", "<NA>") else text for text in plain], TEXT)
    return _tidied(cells)


def _tidied(cells: Any) -> pa.Array:
    """In one piece, with text in one type and with null for an empty cell."""
    cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
    if str(cells.type) in ("string", "large_string", "string_view", "binary", "null"):
        with suppress(pa.ArrowInvalid):
            cells = cells.cast(TEXT)
    if is_text(cells) or pa.types.is_floating(cells.type):
        empty = pc.equal(cells, "") if is_text(cells) else pc.is_nan(cells)
        cells = pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()  # which would copy even one
