"""Groups that links alone show: suspects that link to each other, far more than to other nodes."""

from collections.abc import Iterator
from math import lgamma

import numpy as np
import scipy.sparse as sp

from owleye import kinds
from owleye.data.graph import Graph
from owleye.groups.suspects import Finding, Suspects, components
from owleye.tracing.tracer import NOTHING

MAX_LISTED = 32  # of a node's suspected neighbours, when a first guess is made
HUB = 5  # times the degree of the node that a group is grown from; such a node is no part of that guess
BUSY = 200  # links
MIN_MEMBERS = 4
MIN_DENSITY = 0.35  # under a half, which is that of two sides linked each to each
MIN_LINKS = 0.5  # of a member to the others, against the median member's
MIN_INSIDE = 0.2  # and the share of its links that those are, likewise; this keeps hubs out
MIN_CLOSURE = 0.6  # the share of a closed ring's links that stay in it
MIN_FLAGGED = 0.5  # of the members, unless their links are many
ROUNDS = 4


class DenseGroups:
    def __init__(self, graph: Graph, suspects: Suspects, taken: np.ndarray) -> None:
        self._adjacency, self._suspects = graph.adjacency(), suspects
        self._starts, self._neighbours = graph.neighbours()
        self._degrees = np.diff(self._starts)
        # In a log the other searches have found the less obvious groups, and at less cost.
        self._guessed = guessed = (suspects.flagged if graph.log else suspects.candidates)[: graph.num_nodes]
        self._flagged_count = int(suspects.flagged.sum())
        self._free = (suspects.eligible & ~taken)[: graph.num_nodes]
        # A node with very many links is a hub, unless far more of them lead to suspects than others' do.
        busy, usual = (
            np.flatnonzero(self._degrees > BUSY),
            self._degrees[guessed].sum() / max(len(self._neighbours), 1),
        )
        shares = self._adjacency[busy] @ guessed.astype(np.float32) / self._degrees[busy]
        self._free[busy[shares < min(2 * usual, MIN_CLOSURE)]] = False

    def groups(self) -> Iterator[Finding]:
        """Each is grown from one node and those that share its neighbours, so that no link joins two."""
        nodes = self._suspects.highest_first(np.flatnonzero(self._guessed & self._free))
        links = _first_of_each_row(self._adjacency[nodes][:, nodes].sorted_indices(), MAX_LISTED)
        seeds = np.flatnonzero(self._suspects.flagged[nodes] & (np.diff(links.indptr) > 1))
        shared, tried = links[seeds] @ links + links[seeds], np.zeros(len(self._free), bool)
        for at, seed in enumerate(nodes[seeds]):
            row = slice(*shared.indptr[at : at + 2])
            others, counts = nodes[shared.indices[row]], shared.data[row]
            counts = counts * ((others != seed) & (self._degrees[others] <= HUB * self._degrees[seed]))
            if tried[seed] or counts.max() < 2:
                continue
            alike = np.r_[seed, others[counts >= max(0.6 * counts.max(), 2)]]
            members = self._settled(alike[self._free[alike]])
            tried[members] = True
            if self._suspects.are_suspicious(members) and self._is_dense(members):
                self._free[members] = False
                yield Finding(kinds.DENSE_GROUP, members)

    def closed_rings(self) -> Iterator[Finding]:
        """They may be sparse, but few of their links lead anywhere else."""
        nodes = np.flatnonzero(self._suspects.candidates[: len(self._free)] & self._free)
        for _ in range(ROUNDS):
            links = self._adjacency[nodes][:, nodes]
            inside = np.diff(links.indptr)
            nodes = nodes[(inside > 1) & (2 * inside >= self._degrees[nodes])]
        for members in components(*(nodes[ends] for ends in self._adjacency[nodes][:, nodes].nonzero())):
            closed = self._links_among(members) >= max(
                len(members), MIN_CLOSURE * self._degrees[members].sum() / 2
            )
            if closed and self._suspects.flagged[members].mean() >= MIN_FLAGGED:
                yield Finding(kinds.RING, members)

    def _settled(self, members: np.ndarray) -> np.ndarray:
        """Nodes join if they link to as many members as members do, and leave if they do not."""
        for turn in range(ROUNDS):
            if not len(members):
                break
            nodes, links = np.unique(self._around(members), return_counts=True)
            able = self._free[nodes] & (self._degrees[nodes] <= 2 * HUB * np.median(self._degrees[members]))
            nodes, links = nodes[able], links[able]
            # The first guess may be one side of a block, whose nodes do not link to each other.
            typical = np.isin(nodes, members) if turn else links >= max(len(members) / 2, 2)
            if not typical.any():
                return NOTHING
            inside = links / self._degrees[nodes]
            fits = links >= max(MIN_LINKS * np.median(links[typical]), 2)
            fits &= inside >= MIN_INSIDE * np.median(inside[typical])
            fits &= self._suspects.candidates[nodes] | (links >= max(0.8 * np.median(links[typical]), 3))
            members = nodes[fits] if turn else np.union1d(members, nodes[fits])
        return members if len(members) >= MIN_MEMBERS else NOTHING

    def _around(self, nodes: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [NOTHING, *(self._neighbours[self._starts[at] : self._starts[at + 1]] for at in nodes)]
        )

    def _links_among(self, members: np.ndarray) -> int:
        return int(np.isin(self._around(members), members).sum()) // 2

    def _is_dense(self, members: np.ndarray) -> bool:
        """Friends form small dense groups too, so a few links count only among flagged nodes."""
        size, links = len(members), self._links_among(members)
        fewest = size + 2 if self._suspects.flagged[members].mean() >= MIN_FLAGGED else 3 * size
        if links < max(fewest, MIN_DENSITY * size * (size - 1) / 2):
            return False
        # Among many busy suspects, some few are linked by chance.
        ends = float(self._degrees[members].sum())
        surprise = links * (np.log(links * 2 * len(self._neighbours) / ends**2) - 1)
        choices = size * np.log(self._flagged_count) - lgamma(size + 1)
        return bool(surprise > choices or 2 * links >= MIN_CLOSURE * ends)


def _first_of_each_row(matrix: sp.csr_matrix, most: int) -> sp.csr_matrix:
    places = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))
    cut = sp.csr_matrix(((places < most).astype(np.int32), matrix.indices, matrix.indptr), matrix.shape)
    cut.eliminate_zeros()
    return cut
