"""Samples that follow what the nodes are, not where they or their columns were stored.

A node's place in a sample comes from a hash of its own contents and little else. So a shuffled graph has
the same samples, and one more edge leaves nearly all of a sample as it was.
"""

from dataclasses import dataclass

import numpy as np

from owleye.arrays import sorting, threads


@dataclass(frozen=True, eq=False)
class Keys:
    draws: np.ndarray  # [nodes] random-looking and distinct; a sample is the nodes with the lowest
    twins: np.ndarray  # [nodes] equal for nodes that nothing tells apart

    @classmethod
    def of(cls, contents: np.ndarray, order: np.ndarray, twins: np.ndarray) -> "Keys":
        """Nodes with equal `contents` are told apart by how many of them come earlier in `order`."""
        draws, contents = np.empty_like(contents), contents[order]
        draws[order] = scramble(contents + scramble(sorting.earlier_copies(contents)))
        return cls(draws, twins)

    def __getitem__(self, nodes: np.ndarray) -> "Keys":
        return Keys(self.draws[nodes], self.twins[nodes])

    def sample(self, size: int) -> np.ndarray:
        return sorting.lowest(self.draws, size)

    def disjoint_samples(self, count: int, size: int) -> np.ndarray:
        """[up to size, up to count] with two nodes or more in each column, padded with -1."""
        pool = self.sample(4 * count * size)
        columns = self.draws[pool] % np.uint64(count)
        groups = (pool[columns == at][:size] for at in range(count))
        samples = [group for group in groups if len(group) > 1] or [pool]
        out = np.full((max(map(len, samples)), len(samples)), -1)
        for at, group in enumerate(samples):
            out[: len(group), at] = group
        return out


def scramble(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each integer (the SplitMix64 finaliser)."""

    def hashes(part: np.ndarray) -> np.ndarray:
        hashed = part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            hashed ^= hashed >> shift
            hashed *= np.uint64(factor)
        return hashed ^ hashed >> 31

    return threads.rowwise(hashes, values)
