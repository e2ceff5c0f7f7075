"""How each node is linked to the confirmed and the cleared ones, of whatever type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owleye.statistics.messages import Adjacency

LINKS, SHARED_NEIGHBOURS = "links to known nodes", "neighbours shared with known nodes"
NAMES = (*[LINKS] * 3, *[SHARED_NEIGHBOURS] * 3)  # of the statistics
IS_EXCESS = np.array([False, False, True] * 2)
CONFIRMED_SHARE = 1  # the place of that statistic, one step away


@dataclass(frozen=True, eq=False)
class KnownLinks:
    adjacency: Adjacency
    known: np.ndarray  # [nodes] 1, 0 or UNLABELLED

    @cached_property
    def statistics(self) -> np.ndarray:
        """[nodes, 6]. One and two steps away: the confirmed nodes, their share, and their excess.

        A node's own label never comes back to it, so a case looks as it would without one.
        """
        labels, near = self._labels, self.near
        degree = np.maximum(self.adjacency.degree, 1).astype(np.float32)
        onward = 1 / np.maximum(degree - 1, 1)[:, None]  # to share a hub says little
        sums = self.adjacency.sum(np.hstack([near * onward, onward]))
        far, own = sums[:, :2], labels * sums[:, 2:]
        far = np.where(far > own * (1 + 1e-4), far - own, 0)
        usual = np.float32((labels[:, 0].sum() + 1) / (labels.sum() + 2))
        columns = []
        for (confirmed, cleared), prior in (near.T, 1), (far.T, 0.1):
            excess = (confirmed - usual * (confirmed + cleared)) / (confirmed + cleared + prior)
            columns += [np.log1p(confirmed), confirmed / degree, excess]
        return np.column_stack(columns)

    def neighbours(self, node: int, label: int | None = None) -> np.ndarray:
        """All, or those with this label."""
        around = self.adjacency.nodes[self.adjacency.starts[node] : self.adjacency.starts[node + 1]]
        return around if label is None else around[self.known[around] == label]

    def shared(self, node: int) -> list[int]:
        """How many of its neighbours are linked to other confirmed nodes, and how many to cleared ones."""
        return (self.near[self.neighbours(node)] > self._labels[node]).sum(axis=0).tolist()

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.column_stack([self.known == 1, self.known == 0]).astype(np.float32)

    @cached_property
    def near(self) -> np.ndarray:
        """[nodes, 2]: its confirmed neighbours, and its cleared ones."""
        return self.adjacency.sum(self._labels)
