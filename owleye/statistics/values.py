"""Statistics of a node's features, against those of all the nodes of its type."""

from collections.abc import Collection
from functools import partial

import numpy as np
import torch

from owleye.arrays import products, sorting, threads
from owleye.arrays.operations import blockwise, of_blocks
from owleye.precision import plain_torch
from owleye.statistics.catalogue import Statistics
from owleye.statistics.columns import Columns, Entries
from owleye.statistics.embedding import Embedding, lengths
from owleye.statistics.sampling import Keys, scramble

ANCHOR_GROUPS = 16
ANCHORS_IN_GROUP = 32
CHUNK = 4096


def value_statistics(columns: Columns) -> Statistics:
    """How far out a node's values lie in their columns."""
    width = len(columns.counts)

    def measure(entries: Entries) -> np.ndarray:
        tails, distance = np.abs(entries.rarity), np.abs(entries.size)
        filled, rarity = entries.sums(tails > 0), entries.sums(tails)
        each = 1 / np.where(filled > 0, filled, np.nan)
        found = {
            "filled_columns": np.log1p(filled),
            "filled_share": filled / width,
            "summed_rarity": np.log1p(rarity),
            "mean_rarity": rarity * each,
            "mean_size": entries.sums(distance) * each,
            "high_values": entries.sums(entries.rarity) * each,
            "row_length": np.log1p(entries.sums(np.sinh(np.minimum(distance, 20)) ** 2)),
            "top_rarity": entries.largest(tails),
            "top_size": entries.largest(distance),
        }
        return np.rec.fromarrays([*found.values()], [(name, np.float32) for name in found])

    found = columns.by_rows(measure)
    yield from ((name, found[name]) for name in found.dtype.names or ())
    salts = scramble(np.arange(width))
    hashes = columns.by_rows(lambda entries: entries.hashes(entries.size, 4096, salts))
    yield "copies", np.log(sorting.copies(hashes))


def isolation_statistics(
    embedding: Embedding, keys: Keys, by_size: np.ndarray, names: Collection[str]
) -> Statistics:
    """How far a node's features lie from other nodes', wherever those are in the graph."""
    yield "explained", embedding.explained
    yield "size_isolation", _log_mean(by_size)
    for name, rows in ("isolation", embedding.rarity), ("direction_isolation", embedding.direction):
        if name in names:
            yield name, anchor_distance(rows, keys)
    rarity = embedding.rarity
    variances, axes = np.linalg.eigh(np.sum(of_blocks(_products, rarity), axis=0) / len(rarity))
    scaled = axes / np.sqrt(variances + 0.01 * variances.sum() / max(len(variances), 1) + 1e-6)
    whitening = torch.from_numpy(scaled).float()
    whitened = blockwise(lambda rows: (torch.from_numpy(rows) @ whitening).numpy(), rarity)
    yield "odd_combination", np.log1p(lengths(whitened))


def _products(rows: np.ndarray) -> np.ndarray:
    """Of the columns. NumPy's own threads would spin on after a product, and hold up the next statistics."""
    parts = (part.double() for part in torch.from_numpy(rows).split(CHUNK))
    return np.sum([(it.T @ it).numpy() for it in parts], axis=0)


def anchor_distance(rows: np.ndarray, keys: Keys, among: np.ndarray | None = None) -> np.ndarray:
    """Log distance to the nearest node of a small sample, averaged over several samples.

    Small samples seldom hold a member of a rare group, so a tight group of outliers cannot hide itself.
    """
    return _log_mean(anchor_distances(rows, keys, among))


def _log_mean(distances: np.ndarray) -> np.ndarray:
    return threads.rowwise(lambda part: np.log(part.mean(axis=1)), distances)


def anchor_distances(rows: np.ndarray, keys: Keys, among: np.ndarray | None = None) -> np.ndarray:
    """[nodes, samples]: the distance to the nearest node of each sample, drawn from all or `among` some."""
    if len(rows if among is None else among) < 2 or not rows.shape[1]:
        return blockwise(lambda own: np.ones((len(own), 1), np.float32), rows)
    samples = (keys if among is None else keys[among]).disjoint_samples(ANCHOR_GROUPS, ANCHORS_IN_GROUP)
    chosen = samples.ravel() if among is None else np.append(among, -1)[samples.ravel()]
    anchors = rows[chosen], keys.twins[chosen], (chosen >= 0).reshape(samples.shape)
    return blockwise(partial(_nearest_anchors, *anchors), rows, keys.twins)


@plain_torch()
def _nearest_anchors(
    chosen: np.ndarray, their_twins: np.ndarray, filled: np.ndarray, rows: np.ndarray, twins: np.ndarray
) -> np.ndarray:
    """`filled` is [size, samples], and tells which of the `chosen` rows are no padding."""
    points, anchors = torch.from_numpy(rows), torch.from_numpy(chosen)
    offsets = anchors.square().sum(1)
    offsets[torch.from_numpy(~filled.ravel())] = torch.inf
    # A sampled node must not match itself, nor must its twins, or the choice among them would show.
    own = sorting.places_among(twins, their_twins[filled.ravel()])
    out, anchors = points.new_empty(len(rows), filled.shape[1]), -2 * anchors
    for start in range(0, len(rows), CHUNK):
        chunk = points[start : start + CHUNK]
        squared = products.linear(chunk, anchors, offsets)
        inside = own[slice(*np.searchsorted(own, [start, start + CHUNK]))]
        itself = (their_twins[:, None] == twins[inside]) & filled.reshape(-1, 1)
        squared[inside - start, itself.argmax(0)] = torch.inf
        nearest = squared.unflatten(1, filled.shape)
        while (count := nearest.shape[1]) > 1:  # `amin` is ten times as slow along a middle axis
            nearest = torch.minimum(nearest[:, : (count + 1) // 2], nearest[:, count // 2 :])
        torch.add(nearest[:, 0], chunk.square().sum(1, keepdim=True), out=out[start : start + CHUNK])
    return out.clamp_(min=0).add_(0.01).sqrt_().numpy()
