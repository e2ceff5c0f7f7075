"""Who is who: the nodes that the edge table's ends and the node tables' ids name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays import lists, sorting, threads
from owleye.data.checks import MAX_COUNT
from owleye.data.ids import ASK, keys, lookalikes
from owleye.io import cells, headings
from owleye.io.ends import end_types
from owleye.io.errors import listing, naming
from owleye.io.node_table import listed_ids, row_types
from owleye.io.roles import Roles
from owleye.io.table import Table, comparable, encoded, is_text, matches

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
    used = _counts(codes, len(ids)) > 0
    given = roles.types or ("source", "target") * edges.bipartite
    of_ends, doubtful = end_types(ends, used, ids, given, bool(tables)), roles.ids is None and is_text(ids)
    if doubtful and len(set(given)) < 2 and headings.name_one_type(*ends[:2]) is not False:
        _refuse_lookalikes(ids, used[0], used[1], listing(ends[:2]))
    if doubtful and (alike := len(ids) - len(keys(ids, "loose").unique())):
        edges.notes.append(f"ids kept apart, without --ids loose, by letter case or leading zeros: {alike:,}")

    names = list(dict.fromkeys(of_ends))
    kinds = np.array([names.index(name) for name in of_ends])
    used, listed = np.stack([used[kinds == at].any(axis=0) for at in range(len(names))]), []
    for table, own in zip(tables, rows, strict=True):
        with naming(table.title):
            types = row_types(table, own, used, names)
            listed.append(own.astype(np.int64) * len(names) + types)
            _refuse_repeats(table, listed[-1])
            if doubtful:
                in_edges, in_table = used[np.unique(types)].any(axis=0), np.isin(np.arange(len(ids)), own)
                _refuse_lookalikes(ids, in_edges, in_table, "the edges and this table")
    order = _as_they_appear(listed, codes, kinds, len(ids))
    places = np.append(sorting.inverse(order, len(ids) * len(names)), np.full(len(names), -1, np.int32))
    at_ends = [threads.take(places[kind :: len(names)], own) for kind, own in zip(kinds, codes, strict=True)]
    which, types = np.divmod(order, len(names))
    return Nodes(ids.take(which), types, names, of_ends, at_ends, [places[each] for each in listed])


def _as_they_appear(listed: Rows, codes: Rows, kinds: np.ndarray, ids: int) -> np.ndarray:
    """The nodes, each as `id * types + type`: the `listed` ones, then those of the edges, row by row."""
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
    return first.argsort()[: np.count_nonzero(first < never)]


def _joined(edges: Table, tables: Sequence[Table], mode: str | None) -> tuple[pa.Array, Rows, Rows]:
    """The ids in one spelling each, then the place among them of each end's cell and each table's row."""
    ends = edges.having("source", "target")
    spelled, columns = _numbered([edges.columns[name] for name in ends]) or _encoded(
        *(cells.ids(edges, name, mode == "exact") for name in ends)
    )
    *listed, spelled = comparable(*(listed_ids(table, spelled, mode) for table in tables), spelled)
    # Spaces around an id are a slip, unless a node table shows that they tell two nodes apart.
    text = is_text(spelled) and mode != "exact"
    trim = text and all(len(pc.utf8_trim_whitespace(it).unique()) == len(it.unique()) for it in listed)
    spelled = pc.utf8_trim_whitespace(spelled) if trim else spelled
    if not listed and not is_text(spelled):  # a number has only one spelling
        return spelled, columns, []
    _, (*rows, named) = _encoded(*(keys(it, mode, trim) for it in (*listed, spelled)))
    if joined := len(spelled) - np.count_nonzero(np.bincount(named)):
        edges.notes.append(f"other spellings of an id, joined to its node: {joined:,}")
    # Codes are given in the order that ids appear, so a new one is the highest so far.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(np.concatenate([*rows, named])), prepend=-1))
    ids = pa.concat_arrays([*listed, spelled]).take(first)
    codes = _recoded(columns, named) if (named != np.arange(len(named))).any() else columns
    if text:
        counts = _counts(codes, len(ids))
        totals = counts.sum(axis=0)
        lopsided = (counts.max(axis=0) >= 0.9 * totals) | (totals == totals.max(initial=0))
        empty = matches(ids, _NO_ID) | (matches(ids, _MAYBE_NO_ID) & lopsided & (totals >= _OFTEN))
        empty &= first >= sum(map(len, listed))  # unless a node table lists it
        codes = _recoded(codes, np.where(empty, -1, np.arange(len(ids)))) if empty.any() else codes
    return ids, codes, rows


def _recoded(codes: Rows, new: np.ndarray) -> Rows:
    """-1 stays as it is."""
    return [threads.take(np.append(new, -1).astype(np.int32), column) for column in codes]


def _counts(codes: Rows, ids: int) -> np.ndarray:
    return np.stack([lists.counted(column, ids) for column in codes])


def _numbered(columns: list[pa.Array]) -> tuple[pa.Array, Rows] | None:
    """As `_encoded`, for whole numbers that lie close together, and so need no hashing."""
    if not all(pa.types.is_signed_integer(it.type) and len(it) and not it.null_count for it in columns):
        return None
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
    own, codes = zip(*threads.each(encoded, comparable(*columns)), strict=True)
    if len(own) == 1:
        return own[0], [*codes]
    distinct, places = encoded(pa.concat_arrays(own))
    later = np.split(places, np.cumsum([*map(len, own)])[:-1])[1:]
    return distinct, [codes[0], *(_recoded([it], new)[0] for it, new in zip(codes[1:], later, strict=True))]


def _refuse_repeats(table: Table, nodes: np.ndarray) -> None:
    _, first, places = np.unique(nodes, return_index=True, return_inverse=True)
    if (repeats := first[places] != np.arange(len(nodes))).any():
        more = f" ({repeats.sum():,} rows repeat an id)" * int(repeats.sum() > 1)
        cause = f"is repeated from {table.where(first[places[repeats.argmax()]])}{more}"
        raise table.fault(table.having("id")[0], repeats, cause)


def _refuse_lookalikes(ids: pa.Array, ones: np.ndarray, others: np.ndarray, where: str) -> None:
    if len(pairs := lookalikes(ids.filter(ones & ~others), ids.filter(others & ~ones))) >= _MANY:
        raise ValueError(f"{where} spell {len(pairs):,} ids differently, as in {pairs[0]}; {ASK}")
