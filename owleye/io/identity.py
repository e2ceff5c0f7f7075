"""Who is who: the nodes that the edge table's ends and the node tables' ids name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    ends: np.ndarray  # [ends, rows] the node in each cell of the edge table, or -1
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
    every = np.concatenate([*listed, (codes * np.int64(len(names)) + kinds[:, None]).clip(-1).T.ravel()])
    first = np.full(len(ids) * len(names) + 1, len(every))  # where each appears; the last is for empty cells
    np.minimum.at(first, every, np.arange(len(every)))
    order = first[:-1].argsort()[: np.count_nonzero(first[:-1] < len(every))]
    places = np.full(len(first), -1, np.int32)
    places[order] = np.arange(len(order))
    at_ends = places[every[len(every) - codes.size :]].reshape(-1, len(ends)).T
    which, types = np.divmod(order, len(names))
    return Nodes(ids.take(which), types, names, of_ends, at_ends, [places[each] for each in listed])


def _joined(edges: Table, tables: Sequence[Table], mode: str | None) -> tuple[pa.Array, np.ndarray, Rows]:
    """The ids in one spelling each, then the place among them of each end's cell and each table's row."""
    ends = edges.having("source", "target")
    spelled, columns = _encoded(*(cells.ids(edges, name, mode == "exact") for name in ends))
    *listed, spelled = comparable(*(listed_ids(table, spelled, mode) for table in tables), spelled)
    # Spaces around an id are a slip, unless a node table shows that they tell two nodes apart.
    text = is_text(spelled) and mode != "exact"
    trim = text and all(len(pc.utf8_trim_whitespace(it).unique()) == len(it.unique()) for it in listed)
    spelled = pc.utf8_trim_whitespace(spelled) if trim else spelled
    _, (*rows, named) = _encoded(*(keys(it, mode, trim) for it in (*listed, spelled)))
    if joined := len(spelled) - len(np.unique(named)):
        edges.notes.append(f"other spellings of an id, joined to its node: {joined:,}")
    first = np.unique(np.concatenate([*rows, named]), return_index=True)[1]
    ids = pa.concat_arrays([*listed, spelled]).take(first)
    codes = np.r_[named, -1].astype(np.int32)[np.stack(columns)]
    if text:
        counts = _counts(codes, len(ids))
        totals = counts.sum(axis=0)
        lopsided = (counts.max(axis=0) >= 0.9 * totals) | (totals == totals.max(initial=0))
        empty = matches(ids, _NO_ID) | (matches(ids, _MAYBE_NO_ID) & lopsided & (totals >= _OFTEN))
        empty &= first >= sum(map(len, listed))  # unless a node table lists it
        codes[np.r_[empty, False][codes]] = -1
    return ids, codes, rows


def _counts(codes: np.ndarray, ids: int) -> np.ndarray:
    return np.stack([np.bincount(column + 1, minlength=ids + 1)[1:] for column in codes])


def _encoded(*columns: pa.Array) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct values of all the columns, and each column's places among them."""
    distinct, codes = encoded(pa.concat_arrays(comparable(*columns)))
    return distinct, np.split(codes, np.cumsum(list(map(len, columns)))[:-1])


def _refuse_repeats(table: Table, nodes: np.ndarray) -> None:
    _, first, places = np.unique(nodes, return_index=True, return_inverse=True)
    if (repeats := first[places] != np.arange(len(nodes))).any():
        more = f" ({repeats.sum():,} rows repeat an id)" * int(repeats.sum() > 1)
        cause = f"is repeated from {table.where(first[places[repeats.argmax()]])}{more}"
        raise table.fault(table.having("id")[0], repeats, cause)


def _refuse_lookalikes(ids: pa.Array, ones: np.ndarray, others: np.ndarray, where: str) -> None:
    if len(pairs := lookalikes(ids.filter(ones & ~others), ids.filter(others & ~ones))) >= _MANY:
        raise ValueError(f"{where} spell {len(pairs):,} ids differently, as in {pairs[0]}; {ASK}")
