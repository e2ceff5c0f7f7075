"""A numbering of the nodes that depends on what they are, not on where they or their columns were stored.

Every sample and every cut list follows it, so a shuffled graph gets the same profiles.
"""

import numpy as np
import scipy.sparse as sp

from owleye.prepare.columns import column_blocks
from owleye.prepare.messages import Adjacency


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


def node_keys(adjacency: Adjacency, surprise: sp.csc_matrix, salt: int) -> np.ndarray:
    """A random-looking key for each node, from its features and the degrees within two hops."""
    keys = scramble(adjacency.degree)
    linked = adjacency.degree > 0
    for _ in range(2):
        around = np.add.reduceat(keys.astype(np.uint32)[adjacency.nodes], adjacency.starts[:-1][linked])
        keys[linked] += around
        keys = scramble(keys)
    return scramble(keys + row_hashes(surprise, np.diff(surprise.indptr), 16) + scramble(np.array([salt])))


def renumbered(adjacency: Adjacency, order: np.ndarray) -> Adjacency:
    """The same graph with node `order[i]` called i."""
    count = len(adjacency)
    number = np.empty(count, np.int32)
    number[order] = np.arange(count, dtype=np.int32)
    entries = np.ones(len(adjacency.nodes), np.int8), number[adjacency.nodes], adjacency.starts
    # The matrix is symmetric, so transposing only sorts each list.
    matrix = sp.csr_matrix(entries, shape=(count, count))[order].tocsc()
    return Adjacency(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32, copy=False))
