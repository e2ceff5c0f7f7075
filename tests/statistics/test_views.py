import networkx as nx
import numpy as np
import pytest
from scipy.stats import norm

from owleye import as_graph
from owleye.statistics.messages import Adjacency
from owleye.statistics.views import node_rows, normalise


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_ranks_and_z_scores_by_hand(kind):
    found = normalise(np.array([1, 2, 2, np.nan, 6, -np.inf], kind), absolute=False)
    spread = 1.25 * (1 + 4) / 4 + 0.02
    np.testing.assert_allclose(found.summary, [11 / 4, 2, spread], atol=1e-3)
    ranks, z_scores = (
        norm.ppf([1 / 8, 1 / 2, 1 / 2, np.nan, 7 / 8, np.nan]),
        np.array([-1, 0, 0, np.nan, 4, np.nan]),
    )
    np.testing.assert_allclose(found.views, [ranks, np.arcsinh(z_scores / spread)], atol=2e-3)
    assert normalise(np.full(3, np.nan, kind), absolute=False) is None


def test_rows_hold_each_half_unchanged_and_the_neighbours_mean_rounded_once():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.random.default_rng(0).permutation(halves[~np.isinf(halves)])
    views, network = (
        np.resize(halves, (37, 2, 1801)),
        nx.disjoint_union(nx.cycle_graph(1800), nx.empty_graph(1)),
    )
    places = np.r_[-1, np.arange(1800)[::-1]].astype(np.int32)
    ranks = np.nan_to_num(views[:, 0, :-1].astype(np.float32))
    around = np.pad((np.roll(ranks, 1, axis=1) + np.roll(ranks, -1, axis=1)) / 2, ((0, 0), (0, 1)))
    expected = np.vstack([views[:, 0], views[:, 1], around.astype(np.float16)]).T[:0:-1]
    np.testing.assert_array_equal(
        node_rows(views, Adjacency(*as_graph(network).neighbours()), places, 1800), expected
    )


def test_wide_rows_are_summed_over_long_lists():
    count, rows = 2000, np.random.default_rng(0).integers(9, size=(2000, 256)).astype(np.float32)
    everyone = Adjacency(
        count * np.arange(count + 1, dtype=np.int32), np.tile(np.arange(count, dtype=np.int32), count)
    )
    np.testing.assert_array_equal(everyone.sum(rows), np.tile(rows.sum(axis=0), (count, 1)))
