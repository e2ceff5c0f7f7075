"""How far a node's features lie beyond those of the ordinary nodes of its type."""

import numpy as np

from owleye.arrays.threads import rowwise
from owleye.statistics.catalogue import Statistics
from owleye.statistics.columns import NARROW, TAIL_SHARES, Columns, Entries
from owleye.statistics.embedding import Embedding, lengths
from owleye.statistics.sampling import Keys
from owleye.statistics.values import anchor_distance

FITTED_NODES = 8192
MIN_ENTRIES, MIN_FITTED_ENTRIES = 16, 32
LIGHT_TAIL = 5.5  # standard deviations, which a light-tailed column's values stay within
GAUSSIAN = 2.24, -1.4  # the line that the fitted tail of a Gaussian column gives, from deviations to surprise
# If this share of the nodes, or 10 of them, lie further out than chance allows, all of them count for less.
COMMON = 0.01
NEAREST = 8  # of the samples. The later ones see past a clump of outliers.


def extreme_value(columns: Columns) -> np.ndarray:
    """Minus the log chance of each node's farthest value, given as many tries as it has filled columns."""
    counts, tails, (nodes, width) = columns.counts, columns.tails, columns.size.shape
    # A sparse column has no tail to fit. In a wide graph it is a word, and is not measured at all.
    dense = 2 * counts >= nodes
    measured = (counts >= MIN_ENTRIES) & (dense | (width <= NARROW))
    start, fitted = np.where(measured, np.arcsinh(tails[1]), np.inf), np.where(dense, counts, 1)

    def surprise(entries: Entries) -> np.ndarray:
        distance, found = np.abs(entries.size), np.zeros(len(entries.size))
        beyond = np.flatnonzero(distance > start.take(entries.columns))
        at = entries.columns[beyond]
        found[beyond] = _surprise(np.sinh(distance[beyond], dtype=float), tails.take(at, 1), fitted[at])
        tries = entries.sums(entries.rarity != 0)
        return np.maximum(entries.largest(found) - np.log(np.maximum(tries, 1), dtype=float), 0)

    farthest = columns.by_rows(surprise)
    common = np.quantile(farthest, max(1 - max(COMMON, 10 / len(farthest)), 0))
    return np.log1p(farthest / max(common / -np.log(COMMON), 1))


def _surprise(distance: np.ndarray, tails: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of some values, each with its column's tail and the number of entries to fit it to.

    The tail is a generalised Pareto distribution through three quantiles (by Pickands): never lighter than
    exponential, and heavier only by what exceeds the estimate's error. That fit is rough in a short column,
    so if all but a few values are within a light tail, their standard deviation has a say too.
    """
    low, middle, high, runner_up, deviation = tails
    step, spacing = np.log(TAIL_SHARES[0] / TAIL_SHARES[1]), np.maximum(high - middle, 0.5)
    shape = np.maximum(np.log(spacing / np.maximum(middle - low, 0.5)) / step - 3 / np.sqrt(counts), 1e-3)
    scale = spacing * shape / -np.expm1(-shape * step)
    excess = np.log1p(shape * np.maximum(distance - high, 0) / scale) / shape
    # The chance of reaching the tail at all fades in, so that rounding cannot make a step at its start.
    fitted = (excess - np.minimum(excess, 1) * np.log(TAIL_SHARES[-1])) * (counts >= MIN_FITTED_ENTRIES)
    light = (deviation > 0) & (runner_up <= LIGHT_TAIL * deviation)
    plain = np.polyval(GAUSSIAN, distance / np.where(light, deviation, np.inf))
    return np.where(light & (plain > -2 * np.log(COMMON)), plain, fitted)


def outlier_statistics(embedding: Embedding, keys: Keys, distances: np.ndarray) -> Statistics:
    """`distances` are [nodes, samples], by size. The inliers are the half of the nodes with the shortest."""
    fitted = keys.sample(FITTED_NODES)
    sampled = distances[fitted]
    isolation = sampled.mean(axis=1)
    inliers = fitted[isolation <= np.median(isolation) * (1 + 1e-4)]
    rows = rowwise(lambda size, rarity: size + rarity / 3, embedding.size, embedding.rarity)
    yield "inlier_distance", anchor_distance(rows, keys, inliers)
    del rows

    def nearest(own: np.ndarray) -> np.ndarray:
        return np.sort(own)[:, :NEAREST]

    median, decile = np.quantile(nearest(sampled), [0.5, 0.9], axis=0)
    scale = decile - median + 0.05 * decile
    beyond = rowwise(lambda own: ((nearest(own) - decile) / scale).T.copy().max(axis=0), distances)
    length = lengths(embedding.size)  # rows far from the mean are remote too, and other statistics say so
    inside = length <= np.quantile(length[fitted], 0.75) * (1 + 1e-4)
    yield "remoteness", np.log1p(beyond.clip(min=0)) * inside
