"""Which row of a table of scores is about which node. Ids match as those of known labels do."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays import lists
from owleye.arrays.arrow import computed, encoded, places_in
from owleye.arrays.operations import arange, blockwise, full, length, tallied
from owleye.arrays.threads import decoded
from owleye.data.graph import Graph
from owleye.data.ids import TEXT, keys, refuse_lookalikes, spelled_ids, types_tell_nodes_apart
from owleye.io.errors import listing, naming
from owleye.io.score_table import ScoreTable
from owleye.io.table import mask

ANY_TYPE = -1


@dataclass(frozen=True, eq=False)
class _Names:
    """Rows or nodes that have no match yet."""

    places: np.ndarray
    names: pa.Array
    types: np.ndarray  # places in the graph's `type_names`, or ANY_TYPE

    def kinds(self) -> list[int]:
        """The types that occur, rising."""
        return list((np.flatnonzero(tallied(self.types - ANY_TYPE)) + ANY_TYPE).tolist())

    def where(self, chosen: np.ndarray) -> "_Names":
        if chosen.all():
            return self
        return _Names(self.places[chosen], self.names.filter(chosen), self.types[chosen])


def listed_names(graph: Graph) -> tuple[pa.Array, pa.Array]:
    """The columns `node` and `type` of the graph's own table of scores."""
    kinds = pa.array(("node",) if graph.types is None else graph.type_names, TEXT)
    ids, codes = (each[: graph.num_listed] for each in (graph.node_ids(), graph.type_codes()))
    return spelled_ids(ids), computed(pc.take, kinds, codes)


def rows_of(graph: Graph, table: ScoreTable) -> np.ndarray:
    """The row of each listed node, or -1."""
    mode, found = graph.roles.get("ids"), full(graph.num_listed, -1)
    nodes, rows = (_named(graph, *each) for each in (listed_names(graph), (table.nodes, table.types)))
    # Most names match as they are written, so only the few that are left are spelled again.
    spellings = (lambda it: it, lambda it: _without_type(it, graph), lambda it: _as_keys(it, mode))
    with naming(table.name):
        for spelling in spellings:
            nodes, rows = _matched(spelling(nodes), spelling(rows), found, length(table.nodes))
        if mode is None:
            _refuse_lookalikes(nodes, rows)
        if len(table.nodes) and found.max() < 0:
            shown = listing(table.nodes[:3].to_pylist())
            raise ValueError(f"no row matches a node: {graph.name} ranks no node {shown}")
    return found


def _named(graph: Graph, names: pa.Array, types: pa.Array) -> _Names:
    codes = full(length(names), ANY_TYPE)
    if types_tell_nodes_apart(graph):
        codes = blockwise(_type_codes, types, pa.array(graph.type_names, TEXT))
    return _Names(arange(length(names)), names, codes)


def _type_codes(types: pa.Array, names: pa.Array) -> np.ndarray:
    spelled, places = encoded(types)
    exact, loose = places_in(spelled, names), places_in(keys(spelled, "loose"), keys(names, "loose"))
    return decoded(np.where(exact < 0, loose, exact), places, ANY_TYPE)


def _without_type(some: _Names, graph: Graph) -> _Names:
    """`customer:17` becomes 17, of the type customer. Ids get their type only when two types share one."""
    names, types, apart = some.names, some.types.copy(), types_tell_nodes_apart(graph)
    for code, kind in enumerate(graph.type_names):
        typed = mask(computed(pc.starts_with, names, f"{kind}:")) & np.isin(types, (code, ANY_TYPE))
        types[typed] = code if apart else ANY_TYPE
        names = computed(_without_prefix, names, typed, f"{kind}:")
    return replace(some, names=names, types=types)


def _without_prefix(names: pa.Array, chosen: np.ndarray, prefix: str) -> pa.Array:
    while chosen.any():  # the id itself may begin with its type
        names = pc.if_else(chosen, pc.utf8_slice_codeunits(names, len(prefix)), names)
        chosen = chosen & mask(pc.starts_with(names, prefix))
    return names


def _as_keys(some: _Names, mode: str | None) -> _Names:
    """The apostrophe that a DataFrame's reader took for a guard may have been the id's own."""
    names = computed(pc.replace_substring_regex, some.names, r"^'+(\s*[=+@-])", r"\1")
    return replace(some, names=keys(names, mode))


def _matched(nodes: _Names, rows: _Names, found: np.ndarray, count: int) -> tuple[_Names, _Names]:
    """Write the matches into `found`, and return the nodes that are left, and the rest of `count` rows."""
    if not (len(nodes.places) and len(rows.places)):
        return nodes, rows
    for kind in reversed(rows.kinds()):  # rows of any type come last
        own = rows.where(rows.types == kind)
        open_nodes = nodes.where((found[nodes.places] < 0) & ((nodes.types == kind) | (kind == ANY_TYPE)))
        at = places_in(open_nodes.names, own.names)
        if kind == ANY_TYPE and (several := lists.counted(at, length(own.names)) > 1).any():
            name = own.names[several.argmax()].as_py()
            raise ValueError(f"{name!r} names several nodes, and the table gives no type to tell them apart")
        found[open_nodes.places[at >= 0]] = own.places[at[at >= 0]]
    return nodes.where(found[nodes.places] < 0), rows.where(lists.counted(found, count)[rows.places] == 0)


def _refuse_lookalikes(nodes: _Names, rows: _Names) -> None:
    """A spreadsheet drops leading zeros, and the nodes that had them would all seem new."""
    for kind in rows.kinds():
        candidates = nodes.where((nodes.types == kind) | (kind == ANY_TYPE))
        refuse_lookalikes(rows.where(rows.types == kind).names, candidates.names)
