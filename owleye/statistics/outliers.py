"""How far a node's features lie beyond those of the ordinary nodes of its type."""

import numpy as np
import scipy.sparse as sp

from owleye.statistics.catalogue import Statistics
from owleye.statistics.columns import TAIL_SHARES, Columns, column_blocks
from owleye.statistics.embedding import Embedding, lengths
from owleye.statistics.sampling import Keys
from owleye.statistics.values import anchor_distance

FITTED_NODES = 8192
MIN_ENTRIES = 32  # a column with fewer has no tail to speak of, nor has a sparse one, such as a word
# If this share of the nodes, or 10 of them, lie further out than chance allows, all of them count for less.
COMMON = 0.01
NEAREST = 8  # of the samples. The later ones see past a clump of outliers.


def extreme_value(columns: Columns) -> np.ndarray:
    """Minus the log chance of each node's farthest value, given as many tries as it has filled columns.

    A column's tail is a generalised Pareto distribution through three of its quantiles (Pickands 1975). It is
    never lighter than exponential, and heavier only by what exceeds the estimate's error.
    """
    size, (low, middle, high) = columns.size, columns.tails
    counts = np.diff(size.indptr)
    step, spacing = np.log(TAIL_SHARES[0] / TAIL_SHARES[1]), np.maximum(high - middle, 0.5)
    shape = np.log(spacing / np.maximum(middle - low, 0.5)) / step - 3 / np.sqrt(np.maximum(counts, 1))
    shape = np.maximum(shape, 1e-3)
    scale = spacing * shape / -np.expm1(-shape * step)
    start = np.where(counts >= max(MIN_ENTRIES, size.shape[0] / 2), np.arcsinh(high), np.inf)

    farthest, tries = np.zeros(size.shape[0]), np.bincount(size.indices, minlength=size.shape[0])
    for block in column_blocks(size.indptr):
        entries = sp.coo_matrix(size[:, block])
        beyond = np.abs(entries.data) > start[block][entries.col]
        at, distance = entries.col[beyond] + block.start, np.abs(entries.data[beyond], dtype=np.float64)
        excess = np.log1p(shape[at] * np.maximum(np.sinh(distance) - high[at], 0) / scale[at]) / shape[at]
        # The chance of reaching the tail at all fades in, so that rounding cannot make a step at its start.
        np.maximum.at(
            farthest, entries.row[beyond], excess + np.minimum(excess, 1) * -np.log(TAIL_SHARES[-1])
        )
    farthest = np.maximum(farthest - np.log(np.maximum(tries, 1)), 0)
    common = np.quantile(farthest, max(1 - max(COMMON, 10 / len(farthest)), 0))
    return np.log1p(farthest / max(common / -np.log(COMMON), 1))


def outlier_statistics(embedding: Embedding, keys: Keys, distances: np.ndarray) -> Statistics:
    """`distances` are [samples, nodes], by size. The inliers are the half of the nodes with the shortest."""
    fitted = keys.sample(FITTED_NODES)
    isolation = distances[:, fitted].mean(axis=0)
    inliers = fitted[isolation <= np.median(isolation) * (1 + 1e-4)]
    yield "inlier_distance", anchor_distance(embedding.size + embedding.rarity / 3, keys, inliers)

    nearest = np.sort(distances, axis=0)[:NEAREST]
    median, decile = np.quantile(nearest[:, fitted], [0.5, 0.9], axis=1, keepdims=True)
    beyond = (nearest - decile) / (decile - median + 0.05 * decile)
    length = lengths(embedding.size)  # rows far from the mean are remote too, and other statistics say so
    inside = length <= np.quantile(length[fitted], 0.75) * (1 + 1e-4)
    yield "remoteness", np.log1p(beyond.max(axis=0).clip(min=0)) * inside
