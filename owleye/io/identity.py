"""Who is who: the nodes that the edge table's ends and the node tables' ids name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays import lists, sorting, threads
from owleye.arrays.arrow import computed, concatenated, encoded_together, first_places
from owleye.arrays.operations import arange, length, operation, tallied
from owleye.data.checks import MAX_COUNT
from owleye.data.ids import ASK, keys, lookalikes
from owleye.io import cells, headings
from owleye.io.ends import end_types
from owleye.io.errors import listing, naming
from owleye.io.node_table import listed_ids, row_types
from owleye.io.roles import Roles
from owleye.io.table import Table, comparable, is_text, matches

Rows = list[np.ndarray]

_MANY = 3  # pairs of ids that look alike; fewer are a coincidence, or a slip
_NO_ID = "^(N/A|n/a|#N/A|#REF!|#VALUE!|<NA>|NULL|NaN|\\\\N|--?|[\u2013\u2014?])?$"
_MAYBE_NO_ID = r"(?i)^(na|nan|null|none|unknown|\(blank\))$"
_OFTEN = 5  # times that one of those must occur, nearly all at one end or more than any id, to be no node


@dataclass(frozen=True)
class Nodes:
    """The rows of the node tables, then the nodes that only the edges name, as they first appear."""

    ids: pa.Array  # two types may share one
    types: np.ndarray  # places in `type_names`
    type_names: list[str]
    end_types: list[str]  # of each end column
    ends: Rows  # the node in each cell of each end column, or -1
    rows: Rows  # the node of each row of each node table


def identify(edges: Table, tables: Sequence[Table], roles: Roles) -> Nodes:
    """A node is an id and a type."""
    ends = edges.having("source", "target")
    ids, codes, rows = _joined(edges, tables, roles.ids)
    used = [lists.counted(column, length(ids)) > 0 for column in codes]
    given = roles.types or ("source", "target") * edges.bipartite
    of_ends, doubtful = end_types(ends, used, ids, given, bool(tables)), roles.ids is None and is_text(ids)
    if doubtful and len(set(given)) < 2 and headings.name_one_type(*ends[:2]) is not False:
        _refuse_lookalikes(ids, used[0], used[1], listing(ends[:2]))
    if doubtful and (alike := len(ids) - len(keys(ids, "loose").unique())):
        edges.notes.append(f"ids kept apart, without --ids loose, by letter case or leading zeros: {alike:,}")

    names = list(dict.fromkeys(of_ends))
    kinds = np.array([names.index(name) for name in of_ends])
    used = [reduce(np.logical_or, compress(used, kinds == at)) for at in range(len(names))]
    listed = []
    for table, own in zip(tables, rows, strict=True):
        with naming(table.title):
            types = row_types(table, own, used, names)
            listed.append(own.astype(np.int64) * len(names) + types)
            table.refuse_repeats(table.having("id")[0], computed(pa.array, listed[-1]), counting=True)
            if doubtful and len(own):
                in_edges = reduce(np.logical_or, compress(used, tallied(types)))
                in_table = lists.counted(own, length(ids)) > 0
                _refuse_lookalikes(ids, in_edges, in_table, "the edges and this table")
    order, places = as_they_appear(listed, codes, kinds, length(ids))
    of_kinds = (of_type(places, kind, len(names)) for kind in kinds)
    at_ends = [*map(threads.decoded, of_kinds, codes)]
    which, types = order // len(names), order % len(names)
    return Nodes(ids.take(which), types, names, of_ends, at_ends, [places[each] for each in listed])


@operation
def of_type(values: np.ndarray, kind: int, types: int) -> np.ndarray:
    """From a value for each `id * types + type`, to one for each id."""
    return values[kind::types]


@operation
def as_they_appear(listed: Rows, codes: Rows, kinds: np.ndarray, ids: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, each as `id * types + type`: the `listed` ones, then those of the edges, row by row.

    Also the place among them of each such number, or -1.
    """
    types, never = kinds.max() + 1, np.iinfo(np.int64).max
    before = np.concatenate([np.zeros(0, int), *listed])
    firsts = threads.PerThread(lambda: np.full((ids + 1) * types, never))  # the last id is for empty cells

    def note(rows: slice) -> None:
        cells = len(before) + len(codes) * np.arange(rows.start, rows.stop)
        for column, (own, kind) in enumerate(zip(codes, kinds, strict=True)):
            np.minimum.at(firsts(), own[rows] * types + kind, cells + column)

    threads.each(note, threads.chunks(len(codes[0])))
    first = np.min(firsts.all(), axis=0)[: ids * types]
    np.minimum.at(first, before, np.arange(len(before)))
    order = first.argsort()[: np.count_nonzero(first < never)]
    return order, sorting.inverse(order, len(first))


def _joined(edges: Table, tables: Sequence[Table], mode: str | None) -> tuple[pa.Array, Rows, Rows]:
    """The ids in one spelling each, then the place among them of each end's cell and each table's row."""
    ends = edges.having("source", "target")
    spelled, columns = _numbers(edges, ends) or _encoded(
        *(cells.ids(edges, name, mode == "exact") for name in ends)
    )
    *listed, spelled = comparable(*(listed_ids(table, spelled, mode) for table in tables), spelled)
    # Spaces around an id are a slip, unless a node table shows that they tell two nodes apart.
    text = is_text(spelled) and mode != "exact"
    trim = text and all(len(_trimmed(it).unique()) == len(it.unique()) for it in listed)
    spelled = _trimmed(spelled) if trim else spelled
    if not listed and not is_text(spelled):  # a number has only one spelling
        return spelled, columns, []
    _, (*rows, named) = _encoded(*(keys(it, mode, trim) for it in (*listed, spelled)))
    first = first_places(np.concatenate([*rows, named]))
    ids = concatenated(*listed, spelled).take(first)
    if joined := len(spelled) - np.count_nonzero(lists.counted(named, length(ids))):
        edges.notes.append(f"other spellings of an id, joined to its node: {joined:,}")
    codes = _recoded(columns, named) if (named != arange(length(named))).any() else columns
    if text and (empty := _name_no_node(ids, codes) & (first >= sum(map(len, listed)))).any():
        codes = _recoded(codes, np.where(empty, -1, arange(length(ids))).astype(np.int32))
    return ids, codes, rows


def _name_no_node(ids: pa.Array, codes: Rows) -> np.ndarray:
    """Which ids stand for an empty cell, unless a node table lists them."""
    sure, doubtful = matches(ids, _NO_ID), matches(ids, _MAYBE_NO_ID)
    if not doubtful.any():
        return sure
    counts = [lists.counted(column, length(ids)).astype(int) for column in codes]
    totals = reduce(np.add, counts)
    lopsided = (reduce(np.maximum, counts) >= 0.9 * totals) | (totals == totals.max())
    return sure | (doubtful & lopsided & (totals >= _OFTEN))


def _trimmed(text: pa.Array) -> pa.Array:
    return computed(pc.utf8_trim_whitespace, text)


def _recoded(codes: Rows, new: np.ndarray) -> Rows:
    """-1 stays as it is."""
    return [threads.decoded(new, column) for column in codes]


def _numbers(edges: Table, ends: list[str]) -> tuple[pa.Array, Rows] | None:
    columns = [edges.columns[name] for name in ends]
    whole = all(pa.types.is_signed_integer(it.type) and len(it) and not it.null_count for it in columns)
    return numbered(*columns) if whole else None


@operation
def numbered(*columns: pa.Array) -> tuple[pa.Array, Rows] | None:
    """As `_encoded` but in any order, for whole numbers that lie close together, and so need no hashing."""
    numbers = [*map(np.asarray, columns)]
    lowest, *_, highest = sorted(extreme for own in numbers for extreme in threads.extremes(own))
    if highest - lowest >= min(2 * len(numbers[0]), MAX_COUNT):
        return None
    present = np.zeros(highest - lowest + 1, bool)

    def offsets(part: np.ndarray) -> np.ndarray:
        return np.subtract(part, lowest, dtype=np.int64)

    for own in numbers:
        parts = (own[rows] for rows in threads.chunks(len(own)))
        threads.each(lambda part: present.put(offsets(part), True), parts)
    places = np.cumsum(present, dtype=np.int32) - 1
    codes = [threads.rowwise(lambda part: places.take(offsets(part)), own) for own in numbers]
    return pa.array(np.flatnonzero(present) + lowest), codes


def _encoded(*columns: pa.Array) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct values of all the columns, and each column's places among them."""
    return encoded_together(*comparable(*columns))


def _refuse_lookalikes(ids: pa.Array, ones: np.ndarray, others: np.ndarray, where: str) -> None:
    count, pair = lookalikes(ids.filter(ones & ~others), ids.filter(others & ~ones))
    if count >= _MANY:
        raise ValueError(f"{where} spell {count:,} ids differently, as in {pair}; {ASK}")
