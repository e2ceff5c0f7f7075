"""Triangles and squares, counted with bounded work around hubs.

Nodes must be numbered by rising degree. A cut list then keeps a node's least connected neighbours,
which are the ones that say most about it.
"""

import numpy as np
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.statistics import _edges
from owleye.statistics.messages import Adjacency

MAX_LATER_NEIGHBOURS = 128  # triangle work is at most this many steps an edge
MAX_WALKED_NEIGHBOURS = _edges.MAX_LISTED  # square work is at most this squared a node
CHANNELS = _edges.CHANNELS  # weightings counted in one pass


class Edges:
    """Every edge once, from its less connected end, and the triangles on them."""

    def __init__(self, adjacency: Adjacency) -> None:
        self.count = len(adjacency)
        owner = np.repeat(np.arange(self.count, dtype=np.int32), adjacency.degree)
        later = np.bincount(owner[adjacency.nodes > owner], minlength=self.count)
        kept = np.minimum(later, MAX_LATER_NEIGHBOURS)
        self._starts, self.heads = adjacency.slices(adjacency.starts[1:] - later, kept)
        self.tails = np.repeat(np.arange(self.count, dtype=np.int32), kept)
        ones, steps = np.ones(len(self.heads), np.float32), np.arange(len(self.heads) + 1, dtype=np.int32)
        self._at_tails, self._at_heads = (
            sp.csc_matrix((ones, ends, steps), shape=(self.count, len(ones)))
            for ends in (self.tails, self.heads)
        )
        self.degree = self.total(ones)

    def support(self, weights: np.ndarray) -> np.ndarray:
        """[edges, CHANNELS]: over each edge's triangles, the summed product of the other edges' weights."""
        weights = np.ascontiguousarray(weights, np.float32).reshape(len(self.heads), CHANNELS)
        out = np.zeros_like(weights)
        arrays = self._starts, self.heads, weights, out, np.zeros(self.count, np.int32)
        _edges.support(self.count, *(array.ctypes.data for array in arrays))
        return out

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each node's sum over its edges."""
        values = values.astype(np.float32, copy=False)
        return self._at_tails @ values + self._at_heads @ values

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean over its edges, and NaN where it has none."""
        return self.total(values) / np.where(self.degree > 0, self.degree, np.nan)

    def largest(self, values: np.ndarray) -> np.ndarray:
        """Each node's largest value on its edges, and NaN where it has none."""
        out = np.full(self.count, -np.inf, np.float32)
        for ends in self.tails, self.heads:
            np.maximum.at(out, ends, values)
        return np.where(self.degree > 0, out, np.nan)


def two_step_walks(adjacency: Adjacency) -> np.ndarray:
    """[3, nodes]: two-step walks, the squares that they close, and the most that end at one node."""
    lists = adjacency.slices(adjacency.starts[:-1], np.minimum(adjacency.degree, MAX_WALKED_NEIGHBOURS))
    out = np.zeros((len(adjacency), 3), np.float32)
    arrays = *lists, out, np.zeros(len(adjacency), np.uint8)
    _edges.walks(len(adjacency), *(array.ctypes.data for array in arrays))
    return out.T


def edge_dots(rows: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The dot product of the rows at each edge's two ends."""
    if not len(heads) or not rows.size:
        return np.zeros(len(heads), np.float32)
    graph = dgl.graph((torch.from_numpy(tails), torch.from_numpy(heads)), num_nodes=len(rows))
    ends = torch.from_numpy(rows)
    return dgl.ops.u_dot_v(graph, ends, ends).numpy().ravel()
