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


@pytest.mark.parametrize("seed", range(3))
def test_weighted_support_is_the_matrix_square_on_each_edge(seed):
    adjacency, dense = by_degree(nx.gnp_random_graph(40, 0.25, seed))
    edges = motifs.Edges(adjacency)
    weights = np.random.default_rng(seed).random((len(edges.heads), 4))
    support = edges.support(weights)
    assert len(edges.heads) == dense.sum() / 2
    for channel in range(4):
        matrix = np.zeros_like(dense)
        matrix[edges.tails, edges.heads] = matrix[edges.heads, edges.tails] = weights[:, channel]
        np.testing.assert_allclose(
            support[:, channel], (matrix @ matrix)[edges.tails, edges.heads], atol=1e-5
        )


def test_two_step_walks_match_the_matrix_square():
    adjacency, dense = by_degree(nx.gnp_random_graph(50, 0.15, 1))
    arrivals = dense @ dense
    np.fill_diagonal(arrivals, 0)
    expected = [arrivals.sum(1), (arrivals * (arrivals - 1) / 2).sum(1), arrivals.max(1)]
    np.testing.assert_array_equal(motifs.two_step_walks(adjacency), expected)


def test_work_around_a_hub_is_bounded():
    adjacency, _ = by_degree(nx.star_graph(500))
    assert motifs.two_step_walks(adjacency)[0].max() == motifs.MAX_WALKED_NEIGHBOURS
    adjacency, _ = by_degree(nx.complete_graph(200))
    assert np.bincount(motifs.Edges(adjacency).tails).max() == motifs.MAX_LATER_NEIGHBOURS


def test_hops_are_powers_of_the_normalised_adjacency():
    adjacency, dense = by_degree(nx.disjoint_union(nx.karate_club_graph(), nx.empty_graph(1)))
    rows = np.random.default_rng(0).normal(size=(35, 3)).astype(np.float32)
    scale = np.maximum(dense.sum(1), 1) ** -0.5
    step = scale[:, None] * dense * scale
    expected = np.stack([np.linalg.matrix_power(step, hop) @ rows for hop in range(4)], axis=1)
    np.testing.assert_allclose(adjacency.hops(rows, 3), expected, atol=1e-5)
