"""Node features from the columns of a node table."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye import memory
from owleye.io import cells, headings
from owleye.io.errors import listing
from owleye.io.fields import NO_FEATURES, looks_like_ids
from owleye.io.table_file import Table

_MAX_CATEGORIES = 50
_EMPTY_SHARE = 0.05  # fewer empty cells are accidents, and a column for them would single out their nodes


class Features:
    """Feature columns as they are gathered, and what became of each column of the tables."""

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self.names: list[str] = []
        self._columns: list[np.ndarray] = []
        self._fates: dict[str, list[str]] = defaultdict(list)

    def matrix(self) -> np.ndarray:
        memory.require(4 * self.nodes * len(self.names), f"{self.nodes:,} x {len(self.names):,} features")
        matrix = np.empty((self.nodes, len(self.names)), np.float32)
        for position, values in enumerate(self._columns):
            matrix[:, position] = values
        return matrix

    def summary(self) -> list[str]:
        lines = [f"{fate}: {listing(names)}" for fate, names in self._fates.items() if "not used" not in fate]
        lines += [
            f"{fate}: {listing(names, None)}" for fate, names in self._fates.items() if "not used" in fate
        ]
        return lines if self.names else [*lines, NO_FEATURES]

    def record(self, fate: str, names: Iterable[str]) -> None:
        for name in names:
            self._fates[fate].append(name)

    def add_node_column(self, table: Table, name: str, ids: pa.ChunkedArray | None) -> None:
        copies_ids = ids is not None and table.columns[name].equals(ids)
        reason = "an id" if copies_ids else barred(table, name) or self._encode(table, name)
        if reason:
            self.record(f"node columns not used ({reason})", [name])

    def _add(self, name: str, values: np.ndarray) -> None:
        memory.require(8 * self.nodes, "another feature column")
        self.names.append(name)
        self._columns.append(values if values.dtype == bool else values.astype(np.float32))

    def _encode(self, table: Table, name: str) -> str | None:
        """Add the column's features, or say why there are none."""
        column = table.columns[name]
        if pa.types.is_nested(column.type):
            return self._add_vectors(table, name)
        coded = headings.is_code(name) or _has_leading_zeros(column)
        if not coded and (values := cells.numbers(table, name)) is not None:
            return _unfit_numbers(table, name, values) or self._add_numbers("numbers", name, values)
        if (values := cells.days(table, name)) is not None:
            return self._add_numbers("dates, as days after the earliest", name, values)
        if not (
            cells.is_text(column) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        ):
            return f"values of the type {column.type}"
        return "free text" if headings.is_free_text(name) else self._add_categories(name, column)

    def _add_numbers(self, kind: str, name: str, values: np.ndarray) -> str | None:
        empty = np.isnan(values)
        if empty.all():
            return "empty"
        self.record(kind, [name])
        self._add(name, np.where(empty, np.median(values[~empty]), values) if empty.any() else values)
        if empty.any():
            self.record("empty cells filled with the column's median", [name])
        if empty.sum() >= max(2, _EMPTY_SHARE * self.nodes):
            self._add(f"{name} is empty", empty)
        return None

    def _add_vectors(self, table: Table, name: str) -> str | None:
        if (values := cells.vectors(table, name)) is None:
            return "not lists of numbers of one length"
        self.record("lists of numbers", [name])
        for position in range(values.shape[1]):
            self._add(f"{name}[{position}]", values[:, position])
        return None

    def _add_categories(self, name: str, column: pa.ChunkedArray) -> str | None:
        text = cells.words(column).combine_chunks()
        encoded = pc.utf8_lower(cells.loosely(text)).dictionary_encode()
        codes = np.asarray(encoded.indices.fill_null(-1))
        counts = np.bincount(codes + 1)[1:]
        filled = counts.sum()
        if not filled:
            return "empty"
        order = np.asarray(pc.sort_indices(encoded.dictionary))
        common = order[np.argsort(-counts[order], kind="stable")][:_MAX_CATEGORIES]
        wordy = pc.mean(pc.count_substring(text, " ")).as_py() >= 3
        if (
            wordy
            or len(counts) == filled > 1
            or len(counts) > max(20, filled / 2)
            or counts[common].sum() < filled / 10
        ):
            return "free text, or too many different values"
        self.record("categories, one column for each value", [name])
        for code in order[np.isin(order, common)]:
            members = codes == code
            spellings = text.filter(members).value_counts().to_pylist()
            self._add(
                f"{name}={min(spellings, key=lambda s: (-s['counts'], s['values']))['values']}", members
            )
        if len(counts) > len(common):
            self.record(f"values beyond the {_MAX_CATEGORIES} commonest share one column", [name])
            self._add(f"{name}=(other)", (codes >= 0) & ~np.isin(codes, common))
        return None


def barred(table: Table, name: str) -> str | None:
    """Why a column's name keeps it from the features, if it does."""
    if not (headings.is_id(name) or headings.is_label(name, few_values=True)):
        return None
    column = table.columns[name]
    distinct = len(column) if pa.types.is_nested(column.type) else len(column.unique())
    if headings.is_id(name, few_values=distinct <= min(10, len(column) / 2)):
        return "an id"
    lone_y = headings.words(name) == ["y"] and headings.find(table.columns, "x") is None  # no coordinate
    return "like a label" if headings.is_label(name, few_values=distinct <= 4 or lone_y) else None


def _has_leading_zeros(column: pa.ChunkedArray) -> bool:
    """As in postcodes and account numbers: every cell is digits, and some begin with a zero."""
    if not cells.is_text(column) or not pc.any(pc.match_substring_regex(column, r"^0\d\d+$")).as_py():
        return False
    return bool(pc.all(pc.ascii_is_decimal(cells.words(column))).as_py())


def _unfit_numbers(table: Table, name: str, values: np.ndarray) -> str | None:
    if np.isnan(values).all():
        return "empty"
    return "an id" if looks_like_ids(name, values, lambda: len(table.columns[name].unique())) else None
