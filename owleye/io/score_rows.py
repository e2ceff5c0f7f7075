"""Which row of a table of scores is about which node. Ids match as those of known labels do."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.data.graph import Graph
from owleye.data.ids import ASK, TEXT, keys, lookalikes
from owleye.io.errors import listing, naming
from owleye.io.score_table import ScoreTable
from owleye.io.table import encoded, mask

ANY_TYPE = -1


@dataclass(frozen=True, eq=False)
class _Names:
    """Rows or nodes that have no match yet."""

    places: np.ndarray
    names: pa.Array
    types: np.ndarray  # places in the graph's `type_names`, or ANY_TYPE

    def where(self, chosen: np.ndarray) -> "_Names":
        if chosen.all():
            return self
        return _Names(self.places[chosen], self.names.filter(chosen), self.types[chosen])


def listed_names(graph: Graph) -> tuple[pa.Array, pa.Array]:
    """The columns `node` and `type` of the graph's own table of scores."""
    ids = graph.node_ids()[: graph.num_listed]
    names = pa.array(ids).cast(TEXT) if ids.dtype.kind == "i" else pa.array(map(str, ids), TEXT)
    kinds = ("node",) if graph.types is None else graph.type_names
    return names, pa.array(kinds, TEXT).take(graph.type_codes()[: len(ids)])


def rows_of(graph: Graph, table: ScoreTable) -> np.ndarray:
    """The row of each listed node, or -1."""
    mode, found = graph.roles.get("ids"), np.full(graph.num_listed, -1)
    nodes, rows = (_named(graph, *each) for each in (listed_names(graph), (table.nodes, table.types)))
    # Most names match as they are written, so only the few that are left are spelled again.
    spellings = (lambda it: it, lambda it: _without_type(it, graph), lambda it: _as_keys(it, mode))
    with naming(table.name):
        for spelling in spellings:
            nodes, rows = _matched(spelling(nodes), spelling(rows), found)
        if mode is None:
            _refuse_lookalikes(nodes, rows)
        if len(table.nodes) and found.max() < 0:
            shown = listing(table.nodes[:3].to_pylist())
            raise ValueError(f"no row matches a node: {graph.name} ranks no node {shown}")
    return found


def _named(graph: Graph, names: pa.Array, types: pa.Array) -> _Names:
    codes = np.full(len(names), ANY_TYPE)
    if _types_tell_nodes_apart(graph):
        spelled, places = encoded(types)
        known = pc.index_in(keys(spelled, "loose"), keys(pa.array(graph.type_names, TEXT), "loose"))
        exact = pc.index_in(spelled, pa.array(graph.type_names, TEXT))
        codes = np.append(pc.coalesce(exact, known).fill_null(ANY_TYPE), ANY_TYPE)[places]
    return _Names(np.arange(len(names)), names, codes)


def _types_tell_nodes_apart(graph: Graph) -> bool:
    """Customer 17 is not terminal 17. But an account that only paid on one day may be a payee on the next."""
    last = graph.num_nodes - 1
    prefixed = str(graph.id_of(last)).startswith(f"{graph.type_of(last)}:")
    return graph.types is not None and (prefixed or len(set(graph.roles.get("types", ()))) > 1)


def _without_type(some: _Names, graph: Graph) -> _Names:
    """`customer:17` becomes 17, of the type customer. Ids get their type only when two types share one."""
    names, types, apart = some.names, some.types.copy(), _types_tell_nodes_apart(graph)
    for code, kind in enumerate(graph.type_names):
        typed = mask(pc.starts_with(names, f"{kind}:")) & np.isin(types, (code, ANY_TYPE))
        types[typed] = code if apart else ANY_TYPE
        while typed.any():  # the id itself may begin with its type
            names = pc.if_else(typed, pc.utf8_slice_codeunits(names, len(kind) + 1), names)
            typed &= mask(pc.starts_with(names, f"{kind}:"))
    return replace(some, names=names, types=types)


def _as_keys(some: _Names, mode: str | None) -> _Names:
    """The apostrophe that a DataFrame's reader took for a guard may have been the id's own."""
    names = pc.replace_substring_regex(some.names, r"^'+(\s*[=+@-])", r"\1")
    return replace(some, names=keys(names, mode))


def _matched(nodes: _Names, rows: _Names, found: np.ndarray) -> tuple[_Names, _Names]:
    """Write the matches into `found`, and return the nodes and the rows that are left."""
    for kind in np.unique(rows.types)[::-1]:  # rows of any type come last
        own = rows.where(rows.types == kind)
        open_nodes = nodes.where((found[nodes.places] < 0) & ((nodes.types == kind) | (kind == ANY_TYPE)))
        at = np.asarray(pc.index_in(open_nodes.names, own.names).fill_null(-1))
        if kind == ANY_TYPE and (several := np.bincount(at + 1)[1:] > 1).any():
            name = own.names[several.argmax()].as_py()
            raise ValueError(f"{name!r} names several nodes, and the table gives no type to tell them apart")
        found[open_nodes.places[at >= 0]] = own.places[at[at >= 0]]
    return nodes.where(found[nodes.places] < 0), rows.where(~np.isin(rows.places, found, kind="table"))


def _refuse_lookalikes(nodes: _Names, rows: _Names) -> None:
    """A spreadsheet drops leading zeros, and the nodes that had them would all seem new."""
    for kind in np.unique(rows.types):
        candidates = nodes.where((nodes.types == kind) | (kind == ANY_TYPE))
        if pairs := lookalikes(rows.where(rows.types == kind).names, candidates.names):
            raise ValueError(f"{pairs[0]} differ only in letter case or leading zeros; {ASK}")
