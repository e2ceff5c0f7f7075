"""Features and labels apart from their graph: arrays in node order, or pandas objects by node id."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED, checked_features
from owleye.data.features import gathered
from owleye.data.graph import Graph
from owleye.data.labels import described
from owleye.io import headings
from owleye.io.errors import listing, quote
from owleye.io.fields import NO_FEATURES
from owleye.io.roles import Roles, summary
from owleye.io.sources import has_default_index


def with_features(graph: Graph, given: Any, roles: Roles, label: Any) -> Graph:
    """The columns of a DataFrame are read as those of a node table, in which `label` holds the labels."""
    given, places, notes = _aligned(graph, given, "features")
    names = None
    if hasattr(given, "iloc"):
        from owleye.io.node_table import feature_blocks  # pyarrow loads only for tables
        from owleye.io.table import from_columns

        given, places = given[places >= 0], places[places >= 0]
        table = from_columns(given.items() if given.ndim == 2 else [(given.name or 0, given)], len(given))
        roles.assign([], [table])
        table.roles |= {name: "label" for name in table.free() if name == label}
        blocks = feature_blocks(table, roles)
        names = tuple(name for block in blocks for name in block.names)
        rows = gathered([(block, places) for block in blocks], graph.num_nodes)
        notes += [*summary("node columns", table.roles), *(note for block in blocks for note in block.notes)]
    else:
        rows = checked_features(given, len(places))
        if others := graph.num_nodes - len(places):
            rows = sp.vstack([sp.csr_matrix(rows), sp.csr_matrix((others, rows.shape[1]))])
    every = *(note for note in graph.notes if note != NO_FEATURES), *notes
    covered = np.bincount(places, minlength=graph.num_nodes) > 0
    return replace(graph, features=rows, described=covered, columns=names, notes=every)


def with_labels(graph: Graph, given: Any, roles: Roles) -> Graph:
    given, places, notes = _aligned(graph, given, "labels")
    labels = np.full(graph.num_nodes, UNLABELLED)
    labels[places[places >= 0]] = roles.classes.of_array(given, len(places))[places >= 0]
    return replace(graph, labels=labels, notes=(*graph.notes, *notes, described("labels", labels)))


def _aligned(graph: Graph, given: Any, what: str) -> tuple[Any, np.ndarray, list[str]]:
    """The values without any column of ids, the node of each row or -1, and notes."""
    rows = (np.shape(given) or (0,))[0]
    in_order = np.arange(graph.num_listed if rows == graph.num_listed else graph.num_nodes)
    if not hasattr(given, "iloc"):
        return given, in_order, []
    from owleye.data.ids import locate

    counted = has_default_index(given)
    columns = list(getattr(given, "columns", ())) if counted else []
    texts = [
        it for it in columns[:1] if (graph.find(given[it][:100]) >= 0).all() and given[it].dtype.kind == "O"
    ]
    if named := headings.node_ids(map(str, columns)) + texts:
        given, counted = given.set_index(named[0]), False
    places = locate(graph, list(map(str, given.index)), "exact" if counted else graph.roles.get("ids"))
    if (places < 0).any() and rows == len(in_order) and (counted or graph.ids is None):
        return given, in_order, [f"{what}: in node order, as the index does not name the nodes"]
    found = places[places >= 0]
    if not len(found) or (counted and len(found) < graph.num_listed):
        raise ValueError(
            f"the index of the {what} ({listing(given.index[:3])}) does not name the graph's nodes "
            f"({listing(graph.node_ids()[:3])}); set it to their ids, or give an array in node order"
        )
    if (counts := np.bincount(found)).max() > 1:
        raise ValueError(f"the index of the {what} repeats {quote(graph.node_ids()[counts.argmax()])}")
    lacking, spare = max(graph.num_listed - len(found), 0), rows - len(found)
    return given, places, [f"{what}: by their index, which lacks {lacking:,} nodes and has {spare:,} others"]
