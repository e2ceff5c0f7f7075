"""Graphs from other libraries' objects. PyG and networkx are recognised without importing them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.graph import Graph, adjacency_edges, as_array
from owleye.io.errors import listing, quote
from owleye.io.fields import FEATURE_KEYS, LABEL_KEYS, Field, choose, first_key
from owleye.io.typed import Edges, NodeType, Relation, reduce_types


def from_object(obj: Any, features: Any, labels: Any, node_type: str | None) -> Graph:
    if isinstance(obj, dgl.DGLGraph):
        return reduce_types(*_dgl_parts(obj), node_type, features, labels)
    if hasattr(obj, "node_types") and hasattr(obj, "edge_types"):
        types = {name: _pyg_nodes(obj[name]) for name in obj.node_types}
        relations = [_pyg_relation(obj[names], *names) for names in obj.edge_types]
        return reduce_types(types, relations, node_type, features, labels)
    if node_type is not None:
        raise ValueError(f"node_type={node_type!r} was given, but this graph has no node types")
    if hasattr(obj, "edge_index") or hasattr(obj, "adj_t"):
        return reduce_types({"": _pyg_nodes(obj)}, [_pyg_relation(obj, "", "", "")], None, features, labels)
    if hasattr(obj, "is_multigraph"):
        return _from_networkx(obj, features, labels)
    if sp.issparse(obj) or isinstance(obj, np.ndarray | torch.Tensor):
        sources, targets, nodes = adjacency_edges(obj)
        data = choose({}, nodes, features, labels)
        return Graph.from_edges(sources, targets, nodes, data.features, data.labels, notes=data.notes)
    raise ValueError(
        f"a {type(obj).__name__} is not a graph; give a path, a DGL, PyG or networkx graph, "
        "or an adjacency matrix with its features"
    )


def _dgl_parts(graph: Any) -> tuple[dict[str, NodeType], list[Relation]]:
    if graph.is_block:
        raise ValueError("this is a sampled block, with separate source and target nodes; give the graph")

    def edges(relation: tuple[str, str, str]) -> Edges:
        # A clone, because listing the edges caches them as COO in the graph that is asked.
        sources, targets = graph.formats("coo").edges(etype=relation)
        return as_array(sources), as_array(targets)

    types = {
        name: NodeType(
            graph.num_nodes(name), {k: Field.holding(v) for k, v in graph.nodes[name].data.items()}
        )
        for name in graph.ntypes
    }
    relations = [
        Relation(names[0], names[1], names[2], partial(edges, names), tuple(graph.edges[names].data))
        for names in graph.canonical_etypes
    ]
    return types, relations


def _pyg_arrays(store: Any) -> dict[str, Any]:
    keys = getattr(store, "keys", None) or [*getattr(store, "__dict__", ()), "x", "y"]
    values = {key: getattr(store, key, None) for key in (keys() if callable(keys) else keys)}
    return {key: value for key, value in values.items() if hasattr(value, "shape")}


def _pyg_edges(store: Any) -> Edges:
    if getattr(store, "edge_index", None) is not None:
        pairs = as_array(store.edge_index)
        if pairs.ndim != 2 or pairs.shape[0] != 2:
            raise ValueError(f"edge_index must have the shape (2, edges), not {pairs.shape}")
        return pairs[0], pairs[1]
    transposed = getattr(store, "adj_t", None)
    if transposed is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    targets, sources = transposed.coo()[:2] if hasattr(transposed, "coo") else as_array(transposed).nonzero()
    return as_array(sources), as_array(targets)


def _pyg_relation(store: Any, source: str, name: str, target: str) -> Relation:
    data = tuple(key for key in _pyg_arrays(store) if key.startswith("edge_") and key != "edge_index")
    return Relation(source, name, target, partial(_pyg_edges, store), data)


def _pyg_nodes(store: Any) -> NodeType:
    arrays = _pyg_arrays(store)
    fields = {key: Field.holding(arrays[key]) for key in arrays if not key.startswith(("edge_", "adj_t"))}
    count = getattr(store, "num_nodes", None)
    if count is None:
        count = fields["x"].shape[0] if "x" in fields else np.max(_pyg_edges(store), initial=-1) + 1
    return NodeType(int(count), fields)


def _from_networkx(graph: Any, features: Any, labels: Any) -> Graph:
    """Features are a vector attribute under a usual or given name; else the attributes form a node table."""
    names = list(graph)
    place = {name: i for i, name in enumerate(names)}
    pairs = np.fromiter((place[end] for edge in graph.edges() for end in edge), np.int64).reshape(-1, 2)
    records = [attributes for _, attributes in graph.nodes(data=True)]
    keys = {str(key): key for record in records for key in record}
    columns = {name: [record.get(key) for record in records] for name, key in keys.items()}
    ids = None if names == list(range(len(names))) else names
    notes = []
    if edge_keys := dict.fromkeys(key for *_, attributes in graph.edges(data=True) for key in attributes):
        notes.append(f"edge data not used: {listing(edge_keys, None)}")

    vectors = [key for key, values in columns.items() if any(np.ndim(value) for value in values[:100])]
    usual = first_key(columns, FEATURE_KEYS)
    if features is None and columns and not vectors and (usual or "x").lower() == "x":
        from owleye.io.tables import from_attributes

        return from_attributes(columns, pairs, ids, labels, notes)
    fields = {key: _attribute(key, columns, names) for key in columns}
    data = choose(fields, len(names), features, labels)
    return Graph.from_edges(
        pairs[:, 0], pairs[:, 1], len(names), data.features, data.labels, ids=ids, notes=(*notes, *data.notes)
    )


def _attribute(key: str, columns: Mapping[str, list[Any]], names: list[Any]) -> Field:
    def load() -> np.ndarray:
        values = columns[key]
        if key.lower() not in LABEL_KEYS:
            for name, value in zip(names, values, strict=True):
                if value is None:
                    raise ValueError(f"node {quote(name)} has no {quote(key)}")
        rows = [as_array(np.nan if value is None else value) for value in values]
        if len({row.shape for row in rows}) > 1:
            raise ValueError(f"{quote(key)} differs in length from node to node")
        return np.array(rows)

    return Field((len(names),), load)
