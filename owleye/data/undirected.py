"""The simple undirected view of a list of edges, as DGL holds it."""

from typing import Any

import numpy as np
import torch

from owleye._dgl import dgl
from owleye.data.checks import MAX_COUNT, checked_indices, require_room

_CHUNK = 1 << 20


def checked_structure(structure: Any) -> Any:
    if not isinstance(structure, dgl.DGLGraph) or not structure.is_homogeneous:
        raise ValueError("Graph takes a DGL graph with one node type and one relation; see owleye.as_graph")
    sources, targets = structure.edges()
    return undirected(sources, targets, structure.num_nodes())


def undirected(sources: Any, targets: Any, nodes: int) -> Any:
    if nodes < 1:
        raise ValueError("the graph has no nodes")
    sources, targets = (checked_indices(ends, nodes, "an edge") for ends in (sources, targets))
    if len(sources) != len(targets):
        raise ValueError(f"the edges have {len(sources):,} sources but {len(targets):,} targets")
    require_room(nodes, len(sources))

    # With an edge packed into one integer, a sort in place orders rows and neighbours and exposes repeats.
    keys = np.empty(2 * len(sources), np.int64)
    filled = 0
    for start in range(0, len(sources), _CHUNK):
        one, other = (ends[start : start + _CHUNK].astype(np.int64) for ends in (sources, targets))
        apart = one != other
        one, other = one[apart], other[apart]
        for packed in (one << 32 | other, other << 32 | one):
            keys[filled : filled + len(packed)] = packed
            filled += len(packed)
    keys = keys[:filled]
    keys.sort()
    kept = min(1, filled)
    for start in range(1, filled, _CHUNK):
        block = keys[start - 1 : start + _CHUNK]
        fresh = block[1:][block[1:] != block[:-1]]
        keys[kept : kept + len(fresh)] = fresh
        kept += len(fresh)
    if kept > MAX_COUNT:
        raise ValueError(f"the graph has {kept // 2:,} edges; the limit is {MAX_COUNT // 2:,}")
    keys = keys[:kept]

    starts = np.searchsorted(keys, np.arange(nodes + 1, dtype=np.int64) << 32).astype(np.int32)
    arrays = torch.from_numpy(starts), torch.from_numpy(keys.astype(np.int32))  # the cast keeps the low half
    return dgl.graph(("csc", (*arrays, torch.empty(0, dtype=torch.int32))), num_nodes=nodes)


def lists_each_edge_both_ways(sources: np.ndarray, targets: np.ndarray, structure: Any) -> bool:
    """Whether a list of edges holds exactly its undirected view, and so has no direction or repeat."""
    if len(sources) != structure.num_edges():
        return False
    keys = sources.astype(np.int64)
    keys <<= 32
    keys |= targets
    keys.sort()
    return bool((keys[1:] != keys[:-1]).all() and (sources != targets).all())
