"""Statistics of a node's features: against the whole graph, and against its neighbours.

Each function yields `name, values`. NaN means that the statistic does not apply to a node.
"""

from collections.abc import Iterator

import numpy as np
import torch

from owleye.prepare.columns import Columns
from owleye.prepare.embedding import Embedding, lengths, row_sums, unit_rows
from owleye.prepare.messages import Adjacency
from owleye.prepare.motifs import Edges
from owleye.prepare.ordering import row_hashes

Statistics = Iterator[tuple[str, np.ndarray]]

ANCHOR_GROUPS = 16
ANCHORS_IN_GROUP = 32
CHUNK = 2048


def value_statistics(columns: Columns) -> Statistics:
    """How far out a node's values lie in their columns."""
    surprise, size = columns.surprise, columns.size
    nodes, width = surprise.shape
    rarity, distance = np.abs(surprise.data), np.abs(size.data)
    filled = row_sums(surprise, np.ones_like(rarity))
    each = 1 / np.where(filled > 0, filled, np.nan)
    yield "filled_columns", np.log1p(filled)
    yield "filled_share", filled / max(width, 1)
    yield "summed_rarity", np.log1p(row_sums(surprise, rarity))
    yield "mean_rarity", row_sums(surprise, rarity) * each
    yield "mean_size", row_sums(size, distance) * each
    yield "high_values", row_sums(surprise, surprise.data) * each
    yield "row_length", np.log1p(row_sums(size, np.sinh(np.minimum(distance, 20)) ** 2))
    for name, entries in ("top_rarity", rarity), ("top_size", distance):
        top = np.zeros(nodes, np.float32)
        np.maximum.at(top, surprise.indices, entries)
        yield name, top
    _, which, counts = np.unique(
        row_hashes(size, np.arange(width), 4096), return_inverse=True, return_counts=True
    )
    yield "copies", np.log(counts[which])


def isolation_statistics(embedding: Embedding, keys: np.ndarray) -> Statistics:
    """How far a node's features lie from other nodes', wherever those are in the graph."""
    yield "explained", embedding.explained
    yield "isolation", anchor_distance(embedding.surprise, keys)
    yield "size_isolation", anchor_distance(embedding.size, keys)
    yield "direction_isolation", anchor_distance(embedding.direction, keys)
    rows = embedding.surprise
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64) / len(rows))
    whitening = axes / np.sqrt(variances + 0.01 * variances.sum() / max(len(variances), 1) + 1e-6)
    yield "odd_combination", np.log1p(lengths(rows @ whitening.astype(np.float32)))


def context_statistics(
    embedding: Embedding, keys: np.ndarray, adjacency: Adjacency, edges: Edges, cosines: np.ndarray
) -> Statistics:
    """How unlike its neighbours a node's features are."""
    linked = np.where(adjacency.degree > 0, np.float32(1), np.float32(np.nan))
    near = adjacency.mean(embedding.size)
    yield "gap", np.log1p(lengths(embedding.size - near)) * linked
    yield "gap_isolation", anchor_distance(embedding.size - near, keys) * linked
    yield "far_gap", np.log1p(lengths(embedding.size - _beyond(adjacency, embedding.size, near))) * linked

    direction = embedding.direction
    near = adjacency.mean(direction)
    yield "coherence", lengths(near) * linked
    yield "cosine", np.einsum("ij,ij->i", direction, unit_rows(near)) * linked
    far = _beyond(adjacency, direction, near)
    yield "far_cosine", np.einsum("ij,ij->i", direction, unit_rows(far)) * linked
    yield "near_far_cosine", np.einsum("ij,ij->i", unit_rows(near), unit_rows(far)) * linked
    affinity = np.einsum("ij,ij->i", direction, near)
    yield "affinity", affinity * linked
    yield "relative_affinity", (affinity - adjacency.mean(affinity)) * linked
    yield "best_cosine", edges.largest(cosines)
    yield "worst_cosine", -edges.largest(-cosines)


def _beyond(adjacency: Adjacency, rows: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The mean row of a node's neighbours and their neighbours, leaving the node itself out."""
    share = 1 / (adjacency.degree + 1).astype(np.float32)
    far = adjacency.mean(rows * share[:, None] + near * (1 - share[:, None]))
    own = adjacency.mean(share)[:, None]
    far -= rows * own
    far /= 1 - own
    return far


def anchor_distance(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Log distance to the nearest node of a small sample, averaged over several samples.

    Small samples seldom hold a member of a rare group, so a tight group of outliers cannot hide itself.
    """
    groups = min(ANCHOR_GROUPS, len(rows) // 2)
    if not groups or not rows.shape[1]:
        return np.zeros(len(rows), np.float32)
    count = groups * min(ANCHORS_IN_GROUP, len(rows) // groups)
    chosen = np.argpartition(keys, count - 1)[:count]
    chosen = chosen[np.argsort(keys[chosen], kind="stable")]
    points = torch.from_numpy(rows)
    anchors = points[chosen]
    offsets = anchors.square().sum(1, keepdim=True)
    # A sampled node must not match itself, nor must its exact twins, or the choice among them would show.
    own = np.flatnonzero(np.isin(keys, keys[chosen]))
    out = points.new_empty(len(rows))
    for start in range(0, len(rows), CHUNK):
        chunk = points[start : start + CHUNK]
        squared = torch.addmm(offsets, anchors, chunk.T, alpha=-2)
        inside = own[slice(*np.searchsorted(own, [start, start + CHUNK]))]
        squared[(keys[chosen, None] == keys[inside]).argmax(0), inside - start] = torch.inf
        nearest = squared.view(-1, groups, len(chunk)).amin(0) + chunk.square().sum(1)
        out[start : start + CHUNK] = nearest.clamp_(min=0).add_(0.01).sqrt_().mean(0)
    return out.log_().numpy()
