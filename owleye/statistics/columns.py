"""Feature columns freed of their units.

A value is measured from its column's median. The median of a sparse column is zero, so sparse features
stay sparse, and words, counts and measurements all take the same path.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

BLOCK_ENTRIES = 1 << 20
TAIL_SHARES = (1 / 2, 1 / 8, 1 / 32)
TRIMMED = 3  # a column's farthest values, which its deviation leaves out


@dataclass(frozen=True, eq=False)
class Columns:
    """Two views of the features, [nodes, columns] each, with entries in the same places."""

    rarity: sp.csc_matrix  # -log of twice the share of nodes that lie further out, with the side's sign
    size: sp.csc_matrix  # asinh of the distance from the median, in typical distances
    # [5, columns], in typical distances: those that the TAIL_SHARES of the entries exceed; and without the
    # TRIMMED values, the farthest and the root mean square.
    tails: np.ndarray


def free_of_units(features: np.ndarray | sp.csr_matrix) -> Columns:
    nodes, width = features.shape
    if not width:
        empty = sp.csc_matrix((nodes, 0), dtype=np.float32)
        return Columns(empty, empty, np.zeros((5, 0)))
    if sp.issparse(features):
        features = sp.csc_matrix(features)
        starts = features.indptr
    else:
        starts = np.arange(width + 1) * nodes
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        blocks = threads.map(lambda columns: _measure(_centred(features[:, columns])), column_blocks(starts))
        counts, rows, rarity, size, tails = map(np.concatenate, zip(*blocks, strict=True))
    first = sp.csc_matrix((rarity, rows, np.r_[0, np.cumsum(counts)]), shape=features.shape)
    return Columns(first, sp.csc_matrix((size, first.indices, first.indptr), shape=features.shape), tails.T)


def column_blocks(starts: np.ndarray) -> Iterator[slice]:
    """Runs of whole columns with about BLOCK_ENTRIES entries each."""
    cuts = np.searchsorted(starts, np.arange(BLOCK_ENTRIES, starts[-1], BLOCK_ENTRIES))
    cuts = np.unique(np.r_[0, cuts, len(starts) - 1])
    return map(slice, cuts[:-1], cuts[1:])


def _centred(columns: np.ndarray | sp.csc_matrix) -> sp.csc_matrix:
    nodes, block = columns.shape[0], sp.csc_matrix(columns, dtype=np.float64)
    full = np.flatnonzero(2 * np.diff(block.indptr) > nodes)
    if len(full):
        medians = np.quantile(block[:, full].toarray(), 0.5, axis=0, method="lower")
        counts = np.zeros(block.shape[1] + 1, np.int64)
        counts[full + 1] = nodes
        rows = np.tile(np.arange(nodes, dtype=np.int32), len(full))
        block = block - sp.csc_matrix((np.repeat(medians, nodes), rows, counts.cumsum()), block.shape)
    block.eliminate_zeros()
    return block


def _measure(block: sp.csc_matrix) -> tuple[np.ndarray, ...]:
    """Entries per column; each entry's row, rarity and size; and each column's tail."""
    nodes, counts = block.shape[0], np.diff(block.indptr)
    column = np.repeat(np.arange(len(counts), dtype=np.uint64), counts)
    below = (block.data < 0).astype(np.uint64)
    distance = np.minimum(np.abs(block.data), np.finfo(np.float32).max).astype(np.float32)
    # Positive floats sort like their bits, so one integer sort orders every column of the block.
    bits = distance.view(np.uint32).astype(np.uint64)
    rising = np.sort(column << 32 | bits).astype(np.uint32).view(np.float32)
    tails = _tails(rising.astype(np.float64), block.indptr)
    size = np.arcsinh(block.data / np.repeat(tails[:, 0], counts))

    values, which, equal = np.unique(
        column << 33 | below << 32 | bits, return_inverse=True, return_counts=True
    )
    up_to = np.cumsum(equal)
    _, in_side = np.unique(values >> 32, return_counts=True)
    further = np.repeat(up_to[np.cumsum(in_side) - 1], in_side) - up_to
    rarity = np.copysign(np.log(nodes / (2 * further + equal))[which], block.data)
    return counts, block.indices, rarity.astype(np.float32), size.astype(np.float32), tails / tails[:, :1]


def _tails(rising: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[columns, 5] from each column's distances, in rising order."""
    counts = np.diff(starts)
    tails, filled = np.ones((len(counts), 5)), counts > 0
    first, counts = starts[:-1][filled], counts[filled]
    tails[filled, :3] = rising[first[:, None] + (counts[:, None] * (1 - np.array(TAIL_SHARES))).astype(int)]
    rising[(first + counts)[:, None] - np.minimum(np.arange(1, TRIMMED + 1), counts[:, None])] = 0
    if len(first):
        tails[filled, 3] = np.maximum.reduceat(rising, first)
        tails[filled, 4] = np.sqrt(np.add.reduceat(rising**2, first) / counts)
    return tails
