"""Statistics of the edges around a node."""

import numpy as np

from owleye.arrays.sorting import largest_among_equal
from owleye.arrays.threads import rowwise, take, taken
from owleye.statistics.catalogue import Statistics
from owleye.statistics.groups import closed_group, tight_groups
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import MAX_WALKED_NEIGHBOURS, Edges, Triangles, triangles_of, two_step_walks

CORE_ROUNDS = 4
CORE_BUDGET = 10  # edges that a node can keep at full weight


def degree_statistics(adjacency: Adjacency, twins: np.ndarray) -> Statistics:
    degree = adjacency.degree.astype(np.float32)
    linked = np.where(degree > 0, np.float32(1), np.float32(np.nan))
    logged = np.log1p(degree)
    beside = _columns(logged, logged**2, 1 / np.maximum(degree, 1), degree > MAX_WALKED_NEIGHBOURS)
    around, squared, inverse, hubs = adjacency.mean(beside).T
    yield "degree", logged
    yield "neighbour_degree", around * linked
    yield "relative_degree", (logged - around) * linked
    yield "degree_spread", (squared - around**2) * linked
    yield "return_chance", np.log(inverse * linked)
    walks, squares, most = two_step_walks(adjacency)
    # A hub's list may be cut between twins, and which of them it keeps must not show.
    nodes = np.flatnonzero(hubs)
    for name, counts in ("squares", 4 * squares / np.maximum(walks, 1)), ("shared_neighbours", most):
        counts[nodes] = largest_among_equal(twins[nodes], counts[nodes])
        yield name, np.log1p(counts) * linked


def triangle_statistics(
    adjacency: Adjacency, every: Edges, dissimilar: np.ndarray, bridging: np.ndarray
) -> Statistics:
    """Triangles, plain and weighted by how unlikely their edges are.

    An edge is unlikely if its ends have unlike features (`dissimilar`), unlike neighbourhoods (`bridging`),
    or few other edges.
    """
    links, unlike = np.where(every.degree > 0, every.degree, np.nan), every.total(dissimilar)
    yield "dissimilar_edges", unlike / links
    yield "bridging_edges", every.total(bridging) / links

    # An edge that is in no triangle adds nothing to any sum below.
    triangles, cut_degree = triangles_of(every), every.degree
    del every
    edges, degree = triangles.edges, adjacency.degree.astype(np.float32)
    dissimilar, bridging = (take(each, triangles.places) for each in (dissimilar, bridging))
    both = rowwise(_geometric_mean, taken(degree, edges.tails), taken(degree, edges.heads))
    usual = np.float32(degree.mean(dtype=float) + 15)
    scarce = rowwise(lambda part: 1 / (1 + part / usual), both)
    weights = rowwise(_weightings, dissimilar, bridging, scarce)
    support = _scaled(triangles.support(weights), weights)

    plain, totals = rowwise(np.copy, support[:, 0]), edges.total(support).T
    yield "closed_group", closed_group(tight_groups(adjacency, edges, cut_degree, plain))
    yield "triangles", np.log1p(totals[0] / 2)
    yield "triangles_per_edge", np.log1p(totals[0] / links)
    yield "clustering", totals[0] / np.where(links > 1, links * (links - 1), np.nan)
    yield "top_support", np.log1p(np.fmax(edges.largest(plain), 0 * links))
    yield "loose_edges", (links - edges.degree) / links
    yield "loose_dissimilar_edges", np.log1p((unlike - edges.total(dissimilar * plain / (1 + plain))).clip(0))
    yield "dissimilar_triangles", np.log1p(totals[1])
    yield "unlikely_per_edge", np.log1p(100 * totals[3] / links)
    totals = edges.total(rowwise(np.divide, support, both[:, None], out=support)).T
    yield "overlap", totals[0] / links
    yield "dissimilar_overlap", np.sqrt(totals[1] / links)
    yield "bridging_overlap", np.sqrt(totals[2] / links)
    rowwise(_core_weightings, dissimilar, bridging, scarce, out=weights)
    del plain, both, support, totals, dissimilar, bridging, scarce

    strengths = _core_strength(triangles, weights)
    for kind, strength in zip(("", "dissimilar_", "bridging_", "unlikely_"), strengths, strict=True):
        yield f"{kind}core", np.log1p(30 * strength)


def _columns(*columns: np.ndarray) -> np.ndarray:
    return np.stack(columns, axis=1)


def _weightings(dissimilar: np.ndarray, bridging: np.ndarray, scarce: np.ndarray) -> np.ndarray:
    return _columns(np.ones_like(scarce), dissimilar, bridging, dissimilar * scarce)


def _core_weightings(dissimilar: np.ndarray, bridging: np.ndarray, scarce: np.ndarray) -> np.ndarray:
    both = _geometric_mean(dissimilar, bridging)
    return _columns(np.ones_like(scarce), dissimilar, bridging, both) * scarce[:, None]


def _geometric_mean(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.sqrt(one * other)


def _scaled(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """In place."""
    return rowwise(np.multiply, values, factors, out=values)


def _core_strength(triangles: Triangles, weights: np.ndarray) -> np.ndarray:
    """[weightings, nodes]: the weight of the tightest group that each node is in.

    Each round a node shares a fixed budget among its edges, by their triangles. Edges that merely pass
    through a dense region fade, and those of a clique keep their weight, however dense the graph is.
    """

    def shared(support: np.ndarray, weights: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.minimum(support * one * other, 1) * weights

    support, edges = weights, triangles.edges
    for round_ in range(CORE_ROUNDS):
        support = _scaled(triangles.support(support), weights)
        totals = edges.total(support)
        if round_ < CORE_ROUNDS - 1:
            share = rowwise(lambda part: np.sqrt(CORE_BUDGET / (part + 1e-9)), totals)
            rowwise(
                shared, support, weights, taken(share, edges.tails), taken(share, edges.heads), out=support
            )
    return totals.T
