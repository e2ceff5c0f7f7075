"""The simple undirected view of a list of edges, as DGL holds it."""

from typing import Any

import numpy as np
import torch

from owleye._dgl import dgl
from owleye.arrays import sorting, threads
from owleye.data.checks import MAX_COUNT, checked_indices, require_room

_SELF_LOOP = np.iinfo(np.int64).max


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
    keys = np.empty((2, len(sources)), np.int64)

    def pack(part: slice) -> None:
        one, other = sources[part], targets[part]
        keys[0, part], keys[1, part] = sorting.pair_keys(one, other), sorting.pair_keys(other, one)
        keys[:, part][:, np.flatnonzero(one == other)] = _SELF_LOOP

    threads.each(pack, threads.chunks(len(sources)))
    rising = sorting.sort(keys.ravel())
    rising = sorting.without_repeats(rising[: rising.searchsorted(_SELF_LOOP)])
    if len(rising) > MAX_COUNT:
        raise ValueError(f"the graph has {len(rising) // 2:,} edges; the limit is {MAX_COUNT // 2:,}")

    starts = threads.rowwise(
        lambda part: rising.searchsorted(part << 32).astype(np.int32), np.arange(nodes + 1)
    )
    ends = threads.cast(rising, np.int32)  # which keeps the low half
    arrays = torch.from_numpy(starts), torch.from_numpy(ends)
    return dgl.graph(("csc", (*arrays, torch.empty(0, dtype=torch.int32))), num_nodes=nodes)


def lists_each_edge_both_ways(sources: np.ndarray, targets: np.ndarray, structure: Any) -> bool:
    """Whether a list of edges holds exactly its undirected view, and so has no direction or repeat."""
    if len(sources) != structure.num_edges():
        return False
    keys = sorting.sort(sorting.pair_keys(sources, targets))
    return not len(threads.where(np.equal, keys[1:], keys[:-1])) and not len(
        threads.where(np.equal, sources, targets)
    )
