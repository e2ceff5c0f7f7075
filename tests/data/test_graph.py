import dataclasses

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from owleye._dgl import dgl
from owleye.arrays import threads
from owleye.data import checks
from owleye.data import graph as graph_module
from owleye.data.graph import Graph


def path_graph(**parts):
    return Graph.from_edges([0, 1, 2], [1, 2, 3], 4, **parts)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=40), st.sampled_from([2, 3, 1000]))
def test_neighbours_are_sorted_sets_without_the_node_itself(pairs, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "CHUNK", chunk)
        graph = Graph.from_edges([a for a, _ in pairs], [b for _, b in pairs], 8)
    starts, nodes = graph.neighbours()
    expected = [[j for j in range(8) if j != i and {(i, j), (j, i)} & set(pairs)] for i in range(8)]
    assert [nodes[starts[i] : starts[i + 1]].tolist() for i in range(8)] == expected
    assert starts.dtype == nodes.dtype == np.int32
    sums = dgl.ops.copy_u_sum(graph.dgl, torch.arange(8.0)[:, None])
    assert sums.ravel().tolist() == [sum(row) for row in expected]


def test_opposite_weights_do_not_cancel_and_stored_zeros_are_no_edges():
    adjacency = sp.coo_array(([2.0, -2.0, 0.0], ([0, 1, 1], [1, 0, 2])), shape=(3, 3))
    assert Graph.from_adjacency(adjacency).neighbours()[1].tolist() == [1, 0]


def test_the_constructor_makes_any_dgl_graph_undirected():
    graph = Graph(dgl.graph(([0, 0, 1], [1, 1, 1])), np.ones((2, 1)))
    assert graph.neighbours()[1].tolist() == [1, 0]


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int64, np.uint8, bool, ">f4"])
def test_features_become_float32(dtype):
    features = path_graph(features=np.eye(4, 2).astype(dtype, order="F")).features
    assert features.dtype == np.float32 and features.flags.c_contiguous
    assert features.tolist() == [[1, 0], [0, 1], [0, 0], [0, 0]]


def test_sparse_features_are_tidied_in_a_copy():
    given = sp.csr_array((np.float32([1, 0, 2, 3]), [2, 1, 0, 0], [0, 4, 4, 4, 4]), shape=(4, 3))
    features = path_graph(features=given).features
    assert isinstance(features, sp.csr_matrix)
    assert (features.indices.tolist(), features.data.tolist()) == ([0, 2], [5, 1])
    assert (given.indices.tolist(), given.data.tolist()) == ([2, 1, 0, 0], [1, 0, 2, 3])


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, torch.tensor])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e39])
def test_a_feature_that_is_not_finite_is_located(form, value):
    features = np.full((4, 3), 1e30)
    features[2, 1] = value
    with pytest.raises(ValueError, match=r"not finite.*node 2, column 1"):
        path_graph(features=form(features))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph.from_edges([0], [4], 4), "node 4, out of range"),
        (lambda: Graph.from_edges([-1], [0], 4), "node -1, out of range"),
        (lambda: Graph.from_edges([0.5], [1], 4), "whole numbers"),
        (lambda: Graph.from_edges([0, 1], [1], 4), "2 sources but 1 targets"),
        (lambda: Graph.from_edges([], [], 0), "no nodes"),
        (lambda: Graph.from_edges([0], [1], 2**40), "would need about"),
        (lambda: Graph.from_adjacency(np.ones((2, 3))), "square"),
        (lambda: Graph.from_adjacency(sp.csr_matrix(([1], [9], [0, 1, 1]), shape=(2, 2))), "out of range"),
        (lambda: path_graph(features=np.ones((3, 2))), "4 nodes"),
        (lambda: path_graph(features=np.ones((4, 2), complex)), "real numbers"),
        (lambda: path_graph(labels=[0, 1, 2, 0]), "labels must be"),
        (lambda: path_graph(labels=[0, 1]), "4 nodes"),
        (lambda: path_graph(ids=["a", "b", "a", "c"]), "'a' is repeated"),
        (lambda: path_graph(ids=["a"]), "1 node ids for 4 nodes"),
        (lambda: path_graph(columns=["a"]), "1 column names for 0"),
    ],
)
def test_wrong_parts_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_replace_checks_what_changed_and_nothing_else(monkeypatch):
    graph = path_graph(features=np.ones((4, 2)), ids=list("abcd"))
    with pytest.raises(ValueError, match="not finite"):
        dataclasses.replace(graph, features=np.full((4, 2), np.nan))
    monkeypatch.setattr(graph_module, "checked_structure", None)
    for check in "checked_features", "checked_ids":
        monkeypatch.setattr(checks, check, None)
    assert dataclasses.replace(graph, labels=[0, 1, np.nan, -1]).labels.tolist() == [0, 1, -1, -1]


@pytest.mark.parametrize("ids", [None, ["0", "1", "2", "3"], np.arange(4)])
def test_numbers_and_their_text_name_the_same_node(ids):
    graph = path_graph(ids=ids)
    assert graph.locate(["3", 3, np.int64(1), torch.tensor(2)]).tolist() == [3, 3, 1, 2]
    with pytest.raises(ValueError, match="no node '03', '-1', '4'"):
        graph.locate([0, "03", -1, 4])


def test_ids_take_the_place_of_indices():
    graph = path_graph(ids=[30, 20, 10, 0])
    assert graph.locate([0]).tolist() == [3]
    assert graph.find([1]).tolist() == [-1]


def test_a_subgraph_keeps_order_names_and_inner_edges():
    part = path_graph(features=sp.eye(4), labels=[0, 0, 1, -1]).subgraph([3, 0, 2])
    assert part.node_ids().tolist() == [3, 0, 2]
    assert [array.tolist() for array in part.neighbours()] == [[0, 1, 1, 2], [2, 0]]
    assert part.features.indices.tolist() == [3, 0, 2]
    assert part.labels.tolist() == [-1, 0, 1]
