import networkx as nx
import numpy as np
import pytest

from owleye import as_graph
from owleye.statistics import motifs
from owleye.statistics.messages import Adjacency
from owleye.statistics.ordering import renumbered


def by_degree(network):
    adjacency = Adjacency(*as_graph(network).neighbours())
    order = np.argsort(adjacency.degree, kind="stable")
    return renumbered(adjacency, order), nx.to_numpy_array(network, weight=None)[order][:, order]


@pytest.mark.parametrize(("nodes", "density"), [(40, 0.1), (40, 0.25), (129, 0.95)])
def test_weighted_support_is_the_matrix_square_on_each_edge(nodes, density):
    adjacency, dense = by_degree(nx.gnp_random_graph(nodes, density, 0))
    triangles = motifs.Triangles(every := motifs.Edges.of(adjacency))
    edges = triangles.edges
    assert len(every.heads) == dense.sum() / 2
    weights = np.random.default_rng(0).random((len(edges.heads), 4))
    support = triangles.support(weights)
    assert len(edges.heads) == np.count_nonzero(dense @ dense * dense) / 2
    for channel in range(4):
        matrix = np.zeros_like(dense)
        matrix[edges.tails, edges.heads] = matrix[edges.heads, edges.tails] = weights[:, channel]
        np.testing.assert_allclose(
            support[:, channel], (matrix @ matrix)[edges.tails, edges.heads], rtol=1e-5
        )


@pytest.mark.parametrize(("nodes", "density"), [(50, 0.15), (25, 1), (9000, 0.001)])
def test_two_step_walks_match_the_matrix_square(nodes, density):
    network = nx.fast_gnp_random_graph(nodes, density, 1)
    adjacency = Adjacency(*as_graph(network).neighbours())
    assert adjacency.degree.max() <= motifs.MAX_WALKED_NEIGHBOURS
    matrix = nx.to_scipy_sparse_array(network)
    arrivals = (matrix @ matrix).tolil()
    arrivals.setdiag(0)
    arrivals = arrivals.tocsr()
    pairs = (arrivals * arrivals - arrivals) / 2
    expected = [arrivals.sum(1), pairs.sum(1), arrivals.max(1).toarray().ravel()]
    np.testing.assert_array_equal(motifs.two_step_walks(adjacency), expected)


def test_work_around_a_hub_is_bounded():
    adjacency, _ = by_degree(nx.star_graph(500))
    assert motifs.two_step_walks(adjacency)[0].max() == motifs.MAX_WALKED_NEIGHBOURS
    adjacency, _ = by_degree(nx.complete_graph(200))
    assert np.bincount(motifs.Edges.of(adjacency).tails).max() == motifs.MAX_LATER_NEIGHBOURS


def test_hops_are_powers_of_the_normalised_adjacency():
    adjacency, dense = by_degree(nx.disjoint_union(nx.karate_club_graph(), nx.empty_graph(1)))
    rows = np.random.default_rng(0).normal(size=(35, 3)).astype(np.float32)
    scale = np.maximum(dense.sum(1), 1) ** -0.5
    step = scale[:, None] * dense * scale
    expected = np.stack([np.linalg.matrix_power(step, hop) @ rows for hop in range(4)], axis=1)
    np.testing.assert_allclose(adjacency.hops(rows, 3), expected, atol=1e-5)
