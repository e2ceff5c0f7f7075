"""Statistics of a node's features, against those of its neighbours of the same type."""

from collections.abc import Collection

import numpy as np

from owleye.statistics.catalogue import Statistics
from owleye.statistics.embedding import Embedding, lengths, unit_rows
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import Edges
from owleye.statistics.sampling import Keys
from owleye.statistics.values import anchor_distance

NULL_NODES = 282  # whose halves make 20,000 pairs


def neighbour_statistics(
    embedding: Embedding,
    keys: Keys,
    adjacency: Adjacency,
    edges: Edges,
    cosines: np.ndarray,
    names: Collection[str],
) -> Statistics:
    """How unlike its neighbours a node's features are."""
    linked = np.where(adjacency.degree > 0, np.float32(1), np.float32(np.nan))
    near = adjacency.mean(embedding.size)
    yield "gap", np.log1p(lengths(embedding.size - near)) * linked
    if "gap_isolation" in names:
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


def dissimilarity(direction: np.ndarray, keys: Keys, cosines: np.ndarray) -> np.ndarray:
    """For each edge, 0 to 1: near 1 if its ends are no more alike than two nodes picked at random."""
    sample = direction[keys.sample(NULL_NODES)]
    half = len(sample) // 2
    null = (sample[:half] @ sample[half:].T).ravel()
    if not null.size or np.ptp(null) < 1e-4:
        return np.full(len(cosines), 0.5, np.float32)
    grid = np.linspace(-1, 1, 129)
    above = (1 / (1 + np.exp((grid[:, None] - np.quantile(null, np.linspace(0, 1, 256))) / 0.02))).mean(1)
    return np.interp(cosines, grid, np.minimum(2 * above, 1)).astype(np.float32)
