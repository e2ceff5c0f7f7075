import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from owleye import Graph, as_graph
from owleye.statistics.columns import free_of_units
from owleye.statistics.outliers import extreme_value
from owleye.statistics.profile import Profiler


def statistic(name, graph):
    (profiles,) = Profiler((name,)).profiles(graph)
    return np.array([profiles.statistic(name, node)[0] for node in range(graph.num_nodes)])


def test_an_exponential_tail_gives_the_chance_of_a_value():
    half = -np.log((np.arange(5000) + 0.5) / 5000)  # a value d out is exceeded by exp(-d) of the column
    column = np.r_[half, 0, -half]
    column[0] = 30
    assert np.expm1(extreme_value(free_of_units(column[:, None]))[0]) == pytest.approx(30, rel=0.03)
    wide = np.column_stack([np.roll(column, 1000 * shift) for shift in range(4)])
    assert np.expm1(extreme_value(free_of_units(wide))[0]) == pytest.approx(30 - np.log(4), rel=0.03)


def test_a_heavy_tail_flags_and_sparse_columns_hold_no_extreme_value():
    rng = np.random.default_rng(0)
    heavy, flags = rng.pareto(1, (4000, 1)), rng.random((4000, 3)) < [0.01, 0.2, 0.5]
    assert heavy.max() > 1000 and np.expm1(extreme_value(free_of_units(heavy)).max()) < 15
    assert not extreme_value(free_of_units(flags.astype(float))).any()
    assert not extreme_value(free_of_units(sp.random(4000, 70, 0.1, random_state=0).power(-1).tocsr())).any()


def test_a_small_clump_of_outliers_cannot_hide_from_the_inliers():
    rows = np.random.default_rng(0).normal(size=(2000, 4))
    rows[:30] = 4 + 0.01 * rows[:30]
    distances = statistic("inlier_distance", Graph.from_edges([], [], 2000, rows))
    assert distances[:30].min() > distances[30:].max()


def test_closed_groups_by_hand():
    network = nx.disjoint_union_all([nx.complete_graph(20), nx.complete_graph(5), nx.cycle_graph(975)])
    network.add_edges_from((20 + at, 100 + 10 * at) for at in range(5))  # 20 of its 25 ends stay inside
    found = statistic("closed_group", as_graph(network))
    usual = 0.8**2 / 20  # no group counts for more than a twentieth, and the largest not at all
    np.testing.assert_allclose(found[:20], 1 - usual + np.log(20 / 5) / 4, atol=2e-3)
    np.testing.assert_allclose(found[20:25], 0.8**2 - usual, atol=2e-3)
    assert not found[25:].any()
