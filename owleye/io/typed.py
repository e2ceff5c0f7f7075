"""Reduce a graph with several relations or node types to the nodes that are to be scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye import memory
from owleye.graph import Graph, require_room
from owleye.io.errors import listing, quote
from owleye.io.fields import Field, choose

Edges = tuple[np.ndarray, np.ndarray]

# Joining the nodes that share a neighbour is quadratic in its degree, so it gets a budget of pairs.
_PAIRS_PER_EDGE = 20
_PAIRS_AT_LEAST = 1_000_000


@dataclass(frozen=True)
class NodeType:
    count: int
    fields: Mapping[str, Field]


@dataclass(frozen=True)
class Relation:
    source: str
    name: str
    target: str
    load: Callable[[], Edges]
    data: tuple[str, ...] = ()  # the keys of its edge data


def reduce_types(
    types: Mapping[str, NodeType],
    relations: Sequence[Relation],
    node_type: str | None = None,
    features: Any = None,
    label: Any = None,
) -> Graph:
    """The graph on one node type.

    The relations within that type are merged. If they hold no edge, nodes that share a neighbour of
    another type are joined.
    """
    if node_type is None and len(types) == 1:
        (node_type,) = types
    if node_type is None:
        raise ValueError(f"the graph has the node types {listing(types)}: name one with --node-type")
    if node_type not in types:
        raise ValueError(f"no node type {quote(node_type)}; the types are {listing(types)}")
    nodes = types[node_type].count
    require_room(nodes, 0)
    data = choose(types[node_type].fields, nodes, features, label)
    notes = [f"nodes: the type {quote(node_type)}"] if len(types) > 1 else []

    used = [relation for relation in relations if relation.source == relation.target == node_type]
    edges = _joined([relation.load() for relation in used])
    across = [r for r in relations if (r.source == node_type) != (r.target == node_type)]
    if across and not len(edges[0]):
        used = across
        edges, note = _through_neighbours(across, node_type, types)
        notes.append(note)
    elif len(relations) > 1:
        notes.append(f"edges: the relations {listing(relation.name for relation in used)}")
    if unused := [relation.name for relation in relations if relation not in used]:
        notes.append(f"relations not used: {listing(unused, None)}")
    if edge_data := dict.fromkeys(key for relation in used for key in relation.data):
        notes.append(f"edge data not used: {listing(edge_data, None)}")
    return Graph.from_edges(*edges, nodes, data.features, data.labels, notes=(*notes, *data.notes))


def _joined(parts: Sequence[Edges]) -> Edges:
    if len(parts) == 1:
        return parts[0]
    sources, targets = zip((np.empty(0, np.int32),) * 2, *parts, strict=True)
    return np.concatenate(sources), np.concatenate(targets)


def _through_neighbours(
    relations: Sequence[Relation], node_type: str, types: Mapping[str, NodeType]
) -> tuple[Edges, str]:
    by_type: dict[str, list[Edges]] = {}
    for relation in relations:
        ends = relation.load()
        other = relation.target if relation.source == node_type else relation.source
        by_type.setdefault(other, []).append((ends[1], ends[0]) if other == relation.target else ends)
    blocks = []
    for other, parts in by_type.items():
        shared, members = _joined(parts)
        require_room(types[other].count, len(shared))
        shape = types[other].count, types[node_type].count
        blocks.append(sp.csr_matrix((np.ones(len(shared), bool), (shared, members)), shape=shape))
    membership = sp.vstack(blocks, format="csr")  # [neighbours of other types, nodes]

    degrees = np.diff(membership.indptr)
    sizes, counts = np.unique(degrees, return_counts=True)
    pairs = np.cumsum(counts * sizes.astype(np.float64) * (sizes - 1) / 2)
    affordable = pairs <= max(_PAIRS_AT_LEAST, _PAIRS_PER_EDGE * membership.nnz)
    largest = sizes[affordable].max(initial=0)
    memory.require(50 * pairs[affordable].max(initial=0), "joining the nodes that share a neighbour")
    membership = membership[degrees <= largest]
    joined = sp.triu(membership.T @ membership, 1, format="coo")
    note = f"edges: nodes are joined where they share a neighbour of the type {listing(by_type)}"
    if hubs := np.count_nonzero(degrees > largest):
        note += f", leaving out {hubs:,} neighbours that more than {largest:,} nodes share"
    return (joined.row, joined.col), note
