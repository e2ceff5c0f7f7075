"""Graphs from other libraries' objects. PyG and networkx are recognised without importing them."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.data.checks import as_array
from owleye.data.graph import Graph
from owleye.io.fields import FEATURE_KEYS, Field
from owleye.io.matrices import from_fields
from owleye.io.roles import Roles
from owleye.io.typed import Edges, NodeType, Relation, merge_types

_PYG_ENDS = ("edge_index", "adj_t", "adj", "src", "dst")


def from_object(obj: Any, roles: Roles) -> Graph:
    if isinstance(obj, dgl.DGLGraph):
        return merge_types(*_dgl_parts(obj), roles)
    if hasattr(obj, "node_types") and hasattr(obj, "edge_types"):
        types = {name: _pyg_nodes(obj[name], _pyg_arrays(obj[name])) for name in obj.node_types}
        relations = [_pyg_relation(obj[names], names, _pyg_arrays(obj[names])) for names in obj.edge_types]
        return merge_types(types, relations, roles)
    if hasattr(obj, "is_multigraph"):
        from owleye.io.networkx_graph import from_networkx  # pyarrow loads only for tables

        return from_networkx(obj, roles)
    if any(hasattr(obj, key) for key in _PYG_ENDS):
        return merge_types(*_pyg_parts(obj), roles, getattr(obj, "_node_type_names", None) or ())
    if sp.issparse(obj) or isinstance(obj, np.ndarray | torch.Tensor):
        return from_fields({"adj": Field.holding(obj)}, roles)
    raise ValueError(
        f"a {type(obj).__name__} is not a graph; give a path, a DataFrame, a DGL, PyG or networkx graph, "
        "or an adjacency matrix with its features"
    )


def _dgl_parts(graph: Any) -> tuple[dict[str, NodeType], list[Relation]]:
    if graph.is_block:
        raise ValueError("this is a sampled block, with separate source and target nodes; give the graph")

    def edges(relation: tuple[str, str, str]) -> Edges:
        # A clone, because listing the edges caches them as COO in the graph that is asked.
        sources, targets = graph.formats("coo").edges(etype=relation)
        return as_array(sources), as_array(targets)

    types = {name: NodeType(graph.num_nodes(name), _fields(graph.nodes[name].data)) for name in graph.ntypes}
    relations = [
        Relation(names[0], names[1], names[2], partial(edges, names), _fields(graph.edges[names].data))
        for names in graph.canonical_etypes
    ]
    return types, relations


def _fields(arrays: Any) -> dict[str, Field]:
    return {key: Field.holding(values) for key, values in arrays.items()}


def _pyg_parts(store: Any) -> tuple[dict[str, NodeType], list[Relation]]:
    """`Data` and `TemporalData` keep the arrays of nodes and of edges side by side."""
    arrays, edges = _pyg_arrays(store), len(_pyg_edges(store)[0])
    nodes, temporal = _pyg_nodes(store, arrays).count, getattr(store, "src", None) is not None

    def on_edges(key: str) -> bool:
        unclear = edges == nodes and not temporal and key not in ("time", "t")
        fits = arrays[key].shape[:1] == (edges,) and key not in (*FEATURE_KEYS, "node_type")
        return key.startswith("edge_") or (fits and not unclear)

    types = {"": _pyg_nodes(store, {key: arrays[key] for key in arrays if not on_edges(key)})}
    return types, [_pyg_relation(store, ("", "", ""), {key: arrays[key] for key in arrays if on_edges(key)})]


def _pyg_arrays(store: Any) -> dict[str, Any]:
    keys = getattr(store, "keys", None) or [*getattr(store, "__dict__", ()), "x", "y"]
    values = {key: getattr(store, key, None) for key in (keys() if callable(keys) else keys)}
    return {key: value for key, value in values.items() if hasattr(value, "shape") and key not in _PYG_ENDS}


def _pyg_edges(store: Any) -> Edges:
    if getattr(store, "edge_index", None) is not None:
        pairs = as_array(store.edge_index)
        if pairs.ndim != 2 or pairs.shape[0] != 2:
            raise ValueError(f"edge_index must have the shape (2, edges), not {pairs.shape}")
        return pairs[0], pairs[1]
    if getattr(store, "src", None) is not None:  # TemporalData
        return as_array(store.src), as_array(store.dst)
    for key, step in ("adj_t", -1), ("adj", 1):
        if (matrix := getattr(store, key, None)) is not None:
            ends = matrix.coo()[:2] if hasattr(matrix, "coo") else as_array(matrix).nonzero()
            if len(ends) != 2:
                raise ValueError(f"{key} must be one matrix, and it has the shape {tuple(matrix.shape)}")
            return as_array(ends[::step][0]), as_array(ends[::step][1])
    return np.empty(0, np.int64), np.empty(0, np.int64)


def _pyg_relation(store: Any, names: tuple[str, str, str], arrays: dict[str, Any]) -> Relation:
    return Relation(*names, partial(_pyg_edges, store), _fields(arrays))


def _pyg_nodes(store: Any, arrays: dict[str, Any]) -> NodeType:
    count = getattr(store, "num_nodes", None)
    if count is None:
        count = arrays["x"].shape[0] if "x" in arrays else np.max(_pyg_edges(store), initial=-1) + 1
    return NodeType(int(count), _fields(arrays))
