"""Message passing with DGL."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.arrays.operations import is_partitioned, operation


@dataclass(frozen=True, eq=False)
class Adjacency:
    """An undirected graph as lists: node i's neighbours are `nodes[starts[i]:starts[i + 1]]`, ascending."""

    starts: np.ndarray
    nodes: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def is_partitioned(self) -> bool:
        return is_partitioned(self.nodes)

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def _divisors(self) -> torch.Tensor:
        return torch.from_numpy(np.maximum(self.degree, 1).astype(np.float32))

    @cached_property
    def _graph(self) -> Any:
        return dgl.graph(self._csc, num_nodes=len(self))

    @property
    def _csc(self) -> Any:
        """Where lists are long for the processor's cache, DGL copies the edges' ids, and crashes without any.

        A sum does not use them, so the neighbours stand in.
        """
        nodes = torch.from_numpy(self.nodes)
        return "csc", (torch.from_numpy(self.starts), nodes, nodes)

    @operation
    def sum(self, rows: np.ndarray) -> np.ndarray:
        """Each node's sum of its neighbours' rows."""
        if not len(self.nodes) or not rows.size:
            return np.zeros((len(self), *rows.shape[1:]), np.float32)
        messages = torch.from_numpy(np.ascontiguousarray(rows, np.float32))
        return dgl.ops.copy_u_sum(self._graph, messages).numpy()

    @operation
    def mean(self, rows: np.ndarray) -> np.ndarray:
        """Each node's mean of its neighbours' rows, and 0 where it has none."""
        total = self.sum(rows)
        torch.from_numpy(total).div_(self._divisors.view(-1, *[1] * (total.ndim - 1)))
        return total

    def hops(self, rows: np.ndarray, count: int) -> np.ndarray:
        """[nodes, count + 1, width]: `rows` after 0 to `count` symmetrically normalised steps."""
        # Scaling the rows before and after is four times as fast as weighting the edges.
        scale = np.maximum(self.degree, 1).astype(np.float32)[:, None] ** -0.5
        out = np.empty((len(self), count + 1, rows.shape[1]), np.float32)
        out[:, 0] = rows
        for hop in range(count):
            out[:, hop + 1] = self.sum(out[:, hop] * scale) * scale
        return out

    def among(self, nodes: np.ndarray) -> "Adjacency":
        """The edges between some nodes, which are ascending and are numbered anew from 0."""
        return self if len(nodes) == len(self) else self._among(nodes)

    @operation
    def _among(self, nodes: np.ndarray) -> "Adjacency":
        entries = np.ones(len(self.nodes), bool), self.nodes, self.starts
        matrix = sp.csr_matrix(entries, shape=(len(self), len(self)))[nodes][:, nodes].sorted_indices()
        return Adjacency(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))
