"""Feature columns freed of their units.

A value is measured from its column's median. The median of a sparse column is zero, so sparse features
stay sparse, and words, counts and measurements all take the same path.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from owleye.arrays import lists, threads
from owleye.arrays.compiled import Doubles, Floats, Hashes, Ints, compiled
from owleye.arrays.operations import is_partitioned, operation
from owleye.statistics.sampling import scramble

BLOCK_ENTRIES = 1 << 18
NARROW = 64  # columns. Up to this many are held dense, and need no projection.
TAIL_SHARES = (1 / 2, 1 / 8, 1 / 32)
TRIMMED = 3  # a column's farthest values, which its deviation leaves out


@dataclass(frozen=True, eq=False)
class Entries:
    """Some rows of `Columns`, end to end. An entry whose rarity is 0 is at its median, and is not filled."""

    starts: np.ndarray
    columns: np.ndarray
    rarity: np.ndarray
    size: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        return lists.sums(self.starts, values.astype(np.float32, copy=False))

    def largest(self, values: np.ndarray) -> np.ndarray:
        return np.fmax(lists.largest(self.starts, values), 0)

    def hashes(self, values: np.ndarray, steps: float, salts: np.ndarray) -> np.ndarray:
        """Of each row, whose `values` count to a precision of 1 / `steps`. Each column has a salt."""
        levels = np.rint(values * steps).astype(np.int64).view(np.uint64)
        sums = np.zeros(len(values) + 1, np.uint64)
        np.cumsum(scramble(levels + salts.take(self.columns)) * (self.rarity != 0), out=sums[1:])
        return np.diff(sums[self.starts])


@dataclass(frozen=True, eq=False)
class Columns:
    """Two views of the features, [nodes, columns] each, with entries in the same places."""

    # -log of twice the share of nodes that lie further out, with the side's sign
    rarity: np.ndarray | sp.csr_matrix
    size: np.ndarray | sp.csr_matrix  # asinh of the distance from the median, in typical distances
    counts: np.ndarray  # [columns] of the values that are not at the median
    # [5, columns], in typical distances: those that the TAIL_SHARES of the entries exceed; and without the
    # TRIMMED values, the farthest and the root mean square.
    tails: np.ndarray

    @property
    def is_partitioned(self) -> bool:
        return is_partitioned(self.size)

    @operation
    def by_rows(self, function: Callable[[Entries], np.ndarray]) -> np.ndarray:
        """The results for all rows, which lie along the last axis."""
        rarity, size = cast(tuple[Any, Any], (self.rarity, self.size))

        def entries(rows: slice) -> Entries:
            if isinstance(rarity, np.ndarray):
                count, width = rarity[rows].shape
                starts, columns = (
                    np.arange(count + 1, dtype=np.int32) * width,
                    np.tile(np.arange(width), count),
                )
                return Entries(starts, columns, rarity[rows].ravel(), size[rows].ravel())
            starts = rarity.indptr[rows.start : rows.stop + 1]
            own, starts = slice(starts[0], starts[-1]), (starts - starts[0]).astype(np.int32)
            return Entries(starts, rarity.indices[own], rarity.data[own], size.data[own])

        parts = (
            threads.chunks(*rarity.shape)
            if isinstance(rarity, np.ndarray)
            else threads.list_chunks(rarity.indptr)
        )
        return np.concatenate(threads.each(lambda rows: function(entries(rows)), parts), axis=-1)

    def hashes(self) -> np.ndarray:
        """Of each row. Neither the order of the columns nor a small change to another row changes it."""
        salts = scramble(self.counts)
        return self.by_rows(lambda entries: entries.hashes(entries.rarity, 16, salts))


@operation
def free_of_units(features: np.ndarray | sp.csr_matrix, among: int = 0) -> Columns:
    """They may be just some columns of a table, which is then `among` so many."""
    nodes, width = features.shape
    logs = threads.rowwise(lambda part: np.log(nodes / part).astype(np.float32), np.arange(1, nodes + 1))
    return _narrow(features, logs) if max(width, among) <= NARROW else _wide(features, logs)


def _narrow(features: np.ndarray | sp.csr_matrix, logs: np.ndarray) -> Columns:
    nodes, width = features.shape
    size = _transposed(features if isinstance(features, np.ndarray) else features.toarray())
    rarity, counts, tails = np.empty_like(size), np.empty(width, int), np.empty((width, 5))

    def measure(block: slice) -> None:
        medians = np.partition(size[block], middle := (nodes - 1) // 2)[:, middle, None]
        centred = np.subtract(size[block], medians, dtype=np.float64)
        starts = np.arange(len(centred) + 1, dtype=np.int32) * nodes
        counts[block], tails[block] = _measure(centred.ravel(), starts, logs, rarity[block], size[block])

    threads.each(measure, _blocks(np.arange(width + 1) * nodes))
    rarity = _transposed(rarity)
    return Columns(rarity, _transposed(size), counts, tails.T)


def _wide(features: np.ndarray | sp.csr_matrix, logs: np.ndarray) -> Columns:
    nodes, width = features.shape
    if sp.issparse(features):
        features = sp.csc_matrix(features)

    def measure(columns: slice) -> tuple[np.ndarray, ...]:
        block = _centred(features[:, columns])
        views = np.empty((2, block.nnz), np.float32)
        return block.indices, *views, *_measure(block.data, block.indptr.astype(np.int32), logs, *views)

    blocks = _blocks(np.arange(width + 1) * nodes if isinstance(features, np.ndarray) else features.indptr)
    rows, *views, counts, tails = map(np.concatenate, zip(*threads.each(measure, blocks), strict=True))
    starts = np.r_[0, np.cumsum(counts)]
    rarity, size = threads.each(
        lambda view: sp.csc_matrix((view, rows, starts), (nodes, width)).tocsr(), views
    )
    return Columns(
        rarity, sp.csr_matrix((size.data, rarity.indices, rarity.indptr), size.shape), counts, tails.T
    )


def _blocks(starts: np.ndarray) -> list[slice]:
    """Runs of whole columns with about BLOCK_ENTRIES entries each."""
    cuts = np.searchsorted(starts, np.arange(BLOCK_ENTRIES, starts[-1], BLOCK_ENTRIES))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(starts) - 1}))]


def _transposed(matrix: np.ndarray) -> np.ndarray:
    """A copy in float32, a piece at a time so that both sides stay in the cache."""
    out = np.empty(matrix.shape[::-1], np.float32)
    long, copied = (matrix, out.T) if len(matrix) > len(out) else (matrix.T, out)
    threads.each(lambda part: np.copyto(copied[part], long[part]), threads.chunks(*long.shape))
    return out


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


def _measure(
    centred: np.ndarray, starts: np.ndarray, logs: np.ndarray, rarity: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fills in the views of some columns, which lie end to end. Returns their counts and tails."""
    keys, filled = np.empty(len(centred), np.uint64), np.empty_like(starts)
    _pack_entries(len(starts) - 1, starts, centred, filled, keys)
    for at in np.flatnonzero(np.diff(filled) > 1).tolist():
        keys[filled[at] : filled[at + 1]].sort()
    rising = np.empty(filled[-1])
    rarity.fill(0)
    _rank_entries(len(starts) - 1, filled, keys, logs, rarity, rising)
    tails = _tails(rising, filled)
    centred /= np.repeat(tails[:, 0], np.diff(starts))
    np.arcsinh(centred, out=size.reshape(-1))
    return np.diff(filled), tails / tails[:, :1]


def _tails(rising: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[columns, 5] from each column's distances, in rising order."""
    counts = np.diff(starts)
    tails, filled = np.ones((len(counts), 5)), counts > 0
    first, counts = starts[:-1][filled], counts[filled]
    tails[filled, :3] = rising[first[:, None] + (counts[:, None] * (1 - np.array(TAIL_SHARES))).astype(int)]
    rising[(first + counts)[:, None] - np.minimum(np.arange(1, TRIMMED + 1), counts[:, None])] = 0
    if len(first):
        tails[filled, 3] = np.maximum.reduceat(rising, first)
        tails[filled, 4] = np.sqrt(np.add.reduceat(np.square(rising, out=rising), first) / counts)
    return tails


@compiled
def _pack_entries(columns: int, starts: Ints, centred: Doubles, filled: Ints, keys: Hashes) -> None: ...
@compiled
def _rank_entries(
    columns: int, filled: Ints, keys: Hashes, logs: Floats, rarity: Floats, rising: Doubles
) -> None: ...
