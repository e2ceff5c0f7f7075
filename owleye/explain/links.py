"""Exact counts of the links around one node. A profile's own are cut off at hubs."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from owleye.arrays import lists
from owleye.statistics.groups import MIN_OVERLAP, MIN_SIZE, overlap_enough


@dataclass(frozen=True, eq=False)
class Links:
    adjacency: sp.csr_matrix
    node: int
    neighbours: np.ndarray
    triangles: np.ndarray  # on the edge to each neighbour
    most_shared: int  # neighbours, with any one other node

    @classmethod
    def of(cls, adjacency: sp.csr_matrix, node: int) -> "Links":
        neighbours = _neighbours(adjacency, np.array([node]))
        ends = _neighbours(adjacency, neighbours)
        if len(ends) < adjacency.shape[0] / 16:  # far fewer than the nodes, which are then not worth counting
            ends, shared = np.unique(np.r_[ends, neighbours], return_counts=True)
            places = ends.searchsorted(neighbours)
            shared[places] -= 1
            shared[ends == node] = 0
        else:
            shared, places = lists.counted(ends, adjacency.shape[0]), neighbours
            shared[node] = 0
        return cls(adjacency, node, neighbours, shared[places].astype(int), int(shared.max(initial=0)))

    @property
    def clustering(self) -> float:
        degree = len(self.neighbours)
        return float(self.triangles.sum() / max(degree * (degree - 1), 1))

    def group(self) -> tuple[int, float, float] | None:
        """The size, the density and the share of links inside, of the tight group that the node is in."""
        starts = self.adjacency.indptr
        longer = np.maximum(starts[self.neighbours + 1] - starts[self.neighbours], len(self.neighbours))
        core = np.r_[self.node, self.neighbours[overlap_enough(self.triangles, longer)]]
        if len(core) < 3:
            return None
        ends, links = np.unique(_neighbours(self.adjacency, core), return_counts=True)
        members = np.union1d(
            core, ends[links >= MIN_OVERLAP * np.maximum(len(core), starts[ends + 1] - starts[ends])]
        )
        ends, size = _neighbours(self.adjacency, members), len(members)
        within = int(np.isin(ends, members).sum())
        return (size, within / (size * (size - 1)), within / len(ends)) if size >= MIN_SIZE else None


def _neighbours(adjacency: sp.csr_matrix, nodes: np.ndarray) -> np.ndarray:
    """Their lists, end to end."""
    first = adjacency.indptr[nodes]
    return lists.slices(adjacency.indices, first, adjacency.indptr[nodes + 1] - first)[1]
