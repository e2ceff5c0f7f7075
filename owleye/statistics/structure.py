"""Statistics of the edges around a node."""

import numpy as np

from owleye.statistics.catalogue import Statistics
from owleye.statistics.groups import closed_group, tight_groups
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import MAX_WALKED_NEIGHBOURS, Edges, two_step_walks

CORE_ROUNDS = 4
CORE_BUDGET = 10  # edges that a node can keep at full weight


def degree_statistics(adjacency: Adjacency, twins: np.ndarray) -> Statistics:
    degree = adjacency.degree.astype(np.float32)
    linked = np.where(degree > 0, np.float32(1), np.float32(np.nan))
    logged = np.log1p(degree)
    around = adjacency.mean(logged)
    yield "degree", logged
    yield "neighbour_degree", around * linked
    yield "relative_degree", (logged - around) * linked
    yield "degree_spread", (adjacency.mean(logged**2) - around**2) * linked
    yield "return_chance", np.log(adjacency.mean(1 / np.maximum(degree, 1)) * linked)
    walks, squares, most = two_step_walks(adjacency)
    # A hub's list may be cut between twins, and which of them it keeps must not show.
    beside_hub = np.flatnonzero(adjacency.sum((degree > MAX_WALKED_NEIGHBOURS).astype(np.float32)))
    _, twin = np.unique(twins[beside_hub], return_inverse=True)
    for name, counts in ("squares", 4 * squares / np.maximum(walks, 1)), ("shared_neighbours", most.copy()):
        highest = np.zeros(len(twin), np.float32)
        np.maximum.at(highest, twin, counts[beside_hub])
        counts[beside_hub] = highest[twin]
        yield name, np.log1p(counts) * linked


def triangle_statistics(
    adjacency: Adjacency, edges: Edges, dissimilar: np.ndarray, bridging: np.ndarray
) -> Statistics:
    """Triangles, plain and weighted by how unlikely their edges are.

    An edge is unlikely if its ends have unlike features (`dissimilar`), unlike neighbourhoods (`bridging`),
    or few other edges.
    """
    degree = adjacency.degree.astype(np.float32)
    both = np.sqrt(degree[edges.tails] * degree[edges.heads])
    scarce = 1 / (1 + both / (degree.mean() + 15))
    weights = np.stack([np.ones_like(scarce), dissimilar, bridging, dissimilar * scarce], axis=1)
    support = edges.support(weights)
    support *= weights

    plain = support[:, 0].copy()
    triangles = edges.total(plain) / 2
    yield "closed_group", closed_group(tight_groups(adjacency, edges, plain))
    yield "triangles", np.log1p(triangles)
    yield "triangles_per_edge", np.log1p(edges.mean(plain))
    yield "clustering", 2 * triangles / np.where(edges.degree > 1, edges.degree * (edges.degree - 1), np.nan)
    yield "top_support", np.log1p(edges.largest(plain))
    yield "loose_edges", edges.mean(plain == 0)
    yield "overlap", edges.mean(plain / both)
    yield "dissimilar_edges", edges.mean(dissimilar)
    yield "bridging_edges", edges.mean(bridging)
    yield "loose_dissimilar_edges", np.log1p(edges.total(dissimilar / (1 + plain)))
    yield "dissimilar_triangles", np.log1p(edges.total(support[:, 1]))
    yield "dissimilar_overlap", np.sqrt(edges.mean(support[:, 1] / both))
    yield "bridging_overlap", np.sqrt(edges.mean(support[:, 2] / both))
    yield "unlikely_per_edge", np.log1p(100 * edges.mean(support[:, 3]))
    del plain, both, support

    weights[:, 3] = np.sqrt(dissimilar * bridging)
    weights *= scarce[:, None]
    for kind, strength in zip(
        ("", "dissimilar_", "bridging_", "unlikely_"), _core_strength(edges, weights), strict=True
    ):
        yield f"{kind}core", np.log1p(30 * strength)


def _core_strength(edges: Edges, weights: np.ndarray) -> np.ndarray:
    """[weightings, nodes]: the weight of the tightest group that each node is in.

    Each round a node shares a fixed budget among its edges, by their triangles. Edges that merely pass
    through a dense region fade, and those of a clique keep their weight, however dense the graph is.
    """
    support = weights
    for round_ in range(CORE_ROUNDS):
        support = edges.support(support)
        support *= weights
        totals = edges.total(support)
        if round_ < CORE_ROUNDS - 1:
            share = np.sqrt(CORE_BUDGET / (totals + 1e-9))
            support *= share.take(edges.tails, axis=0)
            support *= share.take(edges.heads, axis=0)
            np.minimum(support, 1, out=support)
            support *= weights
    return totals.T
