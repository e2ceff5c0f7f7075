import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch

from owleye import Events, Graph, as_graph
from owleye.arrays import threads
from owleye.statistics import columns
from owleye.statistics.catalogue import BLOCK_OF
from owleye.statistics.profile import Profiler
from owleye.statistics.sampling import Keys
from owleye.statistics.values import anchor_distance


def test_rarity_and_size_by_hand():
    # The median is 3, and the typical distance from it 2.
    measured = columns.free_of_units(np.array([[1], [2], [3], [5], [103]], np.float32))
    rarity = [-np.log(5), -np.log(5 / 3), 0, np.log(5 / 3), np.log(5)]
    np.testing.assert_allclose(measured.rarity[:, 0], rarity, rtol=1e-6)
    np.testing.assert_allclose(measured.size[:, 0], np.arcsinh([-1, -0.5, 0, 1, 50]), rtol=1e-6)


def test_sparse_columns_stay_sparse_and_blocks_do_not_show(monkeypatch):
    features = sp.random(300, 200, 0.02, "csr", np.float32, 0)
    whole = columns.free_of_units(features)
    monkeypatch.setattr(columns, "BLOCK_ENTRIES", 50)
    for split in columns.free_of_units(features), columns.free_of_units(features.toarray()):
        assert split.rarity.nnz == features.nnz
        assert (split.rarity != whole.rarity).nnz == (split.size != whole.size).nnz == 0


def test_a_sampled_node_does_not_match_itself():
    rows = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    rows[7] = 100
    distances = np.exp(anchor_distance(rows, Keys(*[np.arange(40, dtype=np.uint64)] * 2)))
    assert distances[7] == pytest.approx(100 * 3**0.5, rel=0.02)


def test_statistics_can_be_read_back():
    network = nx.karate_club_graph()
    (profiles,) = Profiler(("degree", "triangles")).profiles(as_graph(nx.to_scipy_sparse_array(network)))
    for name, expected in ("degree", dict(network.degree)), ("triangles", nx.triangles(network)):
        found = [round(np.expm1(profiles.statistic(name, node)[0])) for node in network]
        assert found == list(expected.values())


@pytest.mark.parametrize("width", [0, 5, 80])
def test_profiles_depend_on_neither_threads_nor_chunks(width, monkeypatch):
    rng, nodes = np.random.default_rng(0), 300
    ends = (rng.random((2, 4000)) ** 3 * nodes).astype(int)
    times = np.where(rng.random(4000) < 0.02, np.nan, rng.integers(500, size=4000))
    events = Events(*ends, times, {"a": rng.lognormal(size=4000).round(1), "b": rng.normal(size=4000)})
    features = rng.normal(size=(nodes, width)).round(1) * (rng.random((nodes, width)) < 0.7)
    types = {"types": np.arange(nodes) % 3 // 2, "type_names": "xy"}
    graph, profiler = Graph.from_events(events, nodes, features, **types), Profiler(tuple(BLOCK_OF))

    def profiled(count):
        monkeypatch.setattr(torch, "get_num_threads", lambda: count)
        return np.vstack([each.values for each in profiler.profiles(graph)])

    whole = profiled(1)
    monkeypatch.setattr(threads, "CHUNK", 256)
    monkeypatch.setattr(columns, "BLOCK_ENTRIES", 256)
    np.testing.assert_array_equal(profiled(1), profiled(3))
    np.testing.assert_allclose(profiled(3), whole, atol=0.02)


def test_narrow_and_wide_features_are_measured_alike():
    rng = np.random.default_rng(0)
    features = (rng.normal(3, size=(200, 70)).round(1) * (rng.random((200, 70)) < rng.random(70))).astype("f")
    narrow, wide = columns.free_of_units(features[:, :60]), columns.free_of_units(features)
    np.testing.assert_array_equal(narrow.rarity, wide.rarity[:, :60].toarray())
    np.testing.assert_array_equal(narrow.size, wide.size[:, :60].toarray())
    np.testing.assert_array_equal(narrow.tails, wide.tails[:, :60])
