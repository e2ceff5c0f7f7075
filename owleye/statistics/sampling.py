"""Samples that follow what the nodes are, not where they or their columns were stored.

A node's place in a sample comes from a hash of its own contents and little else. So a shuffled graph has
the same samples, and one more edge leaves nearly all of a sample as it was.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from owleye.statistics.columns import column_blocks


@dataclass(frozen=True, eq=False)
class Keys:
    draws: np.ndarray  # [nodes] random-looking and distinct; a sample is the nodes with the lowest
    twins: np.ndarray  # [nodes] equal for nodes that nothing tells apart

    @classmethod
    def of(cls, contents: np.ndarray, order: np.ndarray, twins: np.ndarray) -> "Keys":
        """Nodes with equal `contents` are told apart by how many of them come earlier in `order`."""
        order = order[np.argsort(contents[order], kind="stable")]
        ordered, places = contents[order], np.arange(len(order))
        first = np.maximum.accumulate(np.where(np.r_[True, ordered[1:] != ordered[:-1]], places, 0))
        draws = np.empty_like(contents)
        draws[order] = scramble(ordered + scramble(places - first))
        return cls(draws, twins)

    def __getitem__(self, nodes: np.ndarray) -> "Keys":
        return Keys(self.draws[nodes], self.twins[nodes])

    def sample(self, size: int) -> np.ndarray:
        size = min(size, len(self.draws))
        chosen = np.argpartition(self.draws, size - 1)[:size]
        return chosen[np.argsort(self.draws[chosen])]

    def disjoint_samples(self, count: int, size: int) -> np.ndarray:
        """[up to size, up to count] with two nodes or more in each column, padded with -1."""
        pool = self.sample(4 * count * size)
        groups = (pool[self.draws[pool] % np.uint64(count) == at][:size] for at in range(count))
        samples = [group for group in groups if len(group) > 1] or [pool]
        out = np.full((max(map(len, samples)), len(samples)), -1)
        for at, group in enumerate(samples):
            out[: len(group), at] = group
        return out


def scramble(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each integer (the SplitMix64 finaliser)."""
    hashed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        hashed ^= hashed >> shift
        hashed *= np.uint64(factor)
    return hashed ^ hashed >> 31


def row_hashes(matrix: sp.csc_matrix, column_salts: np.ndarray, steps: float) -> np.ndarray:
    """A hash of each row, whose values count to a precision of 1 / `steps`."""
    hashes = np.zeros(matrix.shape[0], np.uint64)
    salts = scramble(column_salts)
    for columns in column_blocks(matrix.indptr):
        starts = matrix.indptr[columns.start : columns.stop + 1]
        entries = slice(starts[0], starts[-1])
        levels = np.rint(matrix.data[entries] * steps).astype(np.int64).view(np.uint64)
        np.add.at(
            hashes, matrix.indices[entries], scramble(levels + np.repeat(salts[columns], np.diff(starts)))
        )
    return hashes
