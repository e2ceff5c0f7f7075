"""Exact counts of the links around one node. A profile's own are cut off at hubs."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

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
        neighbours = adjacency[node].indices
        ends, shared = np.unique(np.r_[adjacency[neighbours].indices, neighbours], return_counts=True)
        places = ends.searchsorted(neighbours)
        shared[places] -= 1
        return cls(adjacency, node, neighbours, shared[places], int(shared[ends != node].max(initial=0)))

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
        ends, links = np.unique(self.adjacency[core].indices, return_counts=True)
        members = np.union1d(
            core, ends[links >= MIN_OVERLAP * np.maximum(len(core), starts[ends + 1] - starts[ends])]
        )
        ends, size = self.adjacency[members].indices, len(members)
        within = int(np.isin(ends, members).sum())
        return (size, within / (size * (size - 1)), within / len(ends)) if size >= MIN_SIZE else None
