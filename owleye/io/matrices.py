"""Graphs from the named arrays of .mat and .npz files, in the layouts that public data sets use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import adjacency_edges, require_room
from owleye.data.graph import Graph
from owleye.io.errors import listing, quote
from owleye.io.fields import FEATURE_KEYS, LABEL_KEYS, Field, choose, first_key
from owleye.io.roles import Roles
from owleye.io.typed import NodeType, Relation, merge_types

_ADJACENCY_KEYS = ("network", "homo", "adj", "adjacency", "adj_matrix", "a", "w", "net", "graph")
_EDGE_LIST_KEYS = ("edge_index", "edges", "edge_list", "edgelist")
_END_KEYS = (("src", "dst"), ("source", "target"), ("row", "col"))
_RELATION_PREFIX = "net_"  # the Amazon and Yelp fraud graphs: net_upu, net_rur and so on


def from_fields(fields: Mapping[str, Field], roles: Roles) -> Graph:
    square = {key for key, field in fields.items() if len(field.shape) == 2 and len(set(field.shape)) == 1}
    relations = sorted(key for key in square if key.lower().startswith(_RELATION_PREFIX))
    adjacency = first_key(square, _ADJACENCY_KEYS)
    if not (keys := [adjacency] if adjacency else relations):
        return _from_edge_list(fields, roles)
    if roles.names_columns:
        raise ValueError("an adjacency matrix has no columns for the options to name")
    nodes = fields[keys[0]].shape[0]
    require_room(nodes, 0)
    if any(fields[key].shape[0] != nodes for key in keys):
        raise ValueError(f"the adjacency matrices {listing(keys)} differ in size")
    sources, targets = np.hstack([adjacency_edges(fields[key].load())[:2] for key in keys])
    spare = [key for key in relations if key not in keys]
    data = choose({k: v for k, v in fields.items() if k not in keys + spare}, nodes, roles)
    notes = f"edges: {listing(keys)}" + (f" (not used: {listing(spare, None)})" if spare else ""), *data.notes
    return Graph.from_edges(
        sources, targets, nodes, data.features, data.labels, notes=notes, roles=roles.record()
    )


def _from_edge_list(fields: Mapping[str, Field], roles: Roles) -> Graph:
    """Arrays with a row for each edge, such as `edge_timestamp`, are the events' columns."""
    keys, sources, targets = _edge_list(fields)
    nodes = _node_count(fields, roles.features, sources, targets)
    rest = {key: field for key, field in fields.items() if key not in keys}
    rows = [key for key in rest if rest[key].shape[:1] == (len(sources),) and "mask" not in key.lower()]
    data = {key: rest.pop(key) for key in rows if len(sources) != nodes or key.startswith("edge_")}
    edges = Relation("", "", "", lambda: (sources, targets), data)
    graph = merge_types({"": NodeType(nodes, rest)}, [edges], roles)
    return replace(graph, notes=(f"edges: {listing(keys)}", *graph.notes))


def _edge_list(fields: Mapping[str, Field]) -> tuple[list[str], Any, Any]:
    if key := first_key(fields, _EDGE_LIST_KEYS + _ADJACENCY_KEYS):
        shape = fields[key].shape
        if key.lower() in _ADJACENCY_KEYS:
            fields[key].load()  # says so if it is pickled, or not numbers
            raise ValueError(f"the adjacency matrix {quote(key)} has the shape {shape}, which is not square")
        pairs = fields[key].load()
        if len(shape) != 2 or 2 not in shape or sp.issparse(pairs):
            raise ValueError(f"{quote(key)} has the shape {shape}, which is not a list of node pairs")
        by_rows = shape[0] == 2 and (shape[1] != 2 or key.lower() == "edge_index")
        sources, targets = pairs if by_rows else pairs.T
        return [key], sources, targets
    for names in _END_KEYS:
        source, target = (first_key(fields, [name]) for name in names)
        if source and target:
            return [source, target], np.ravel(fields[source].load()), np.ravel(fields[target].load())
    raise ValueError(
        f"no edges under a usual name (Network, adj, A, edge_index, edges); the keys are {listing(fields)}"
    )


def _node_count(fields: Mapping[str, Field], features: str | None, *ends: np.ndarray) -> int:
    """An edge list does not say how many nodes there are, so the features or labels do."""
    if key := first_key(fields, [features.lower()] if features else FEATURE_KEYS + LABEL_KEYS):
        shape = fields[key].shape
        if shape:
            return shape[1] if len(shape) == 2 and shape[0] == 1 else shape[0]
    if any(side.dtype.kind not in "iuf" or not np.isfinite(side).all() for side in ends):
        raise ValueError("an edge needs whole numbers as node indices")
    return max(int(side.max()) + 1 if side.size else 0 for side in ends)
