"""pandas objects beside a graph."""

import uuid
from datetime import date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from owleye import Graph, as_graph, read_graph

EDGES = pd.DataFrame({"source": ["c", "a"], "target": ["a", "b"]})
AGES = pd.DataFrame({"age": [10, 20, 30]}, index=["a", "b", "c"])


def by_id(graph, values):
    return dict(zip(graph.node_ids().tolist(), np.ravel(values).tolist(), strict=True))


@pytest.mark.parametrize("given", [nx.Graph([("c", "a"), ("a", "b")]), EDGES, as_graph(EDGES)])
@pytest.mark.parametrize(
    "features", [AGES, AGES.age, *(AGES.rename_axis(it).reset_index() for it in ("id", "wallet"))]
)
def test_rows_go_to_the_nodes_that_their_index_names(given, features):
    graph = as_graph(given, features, labels=pd.Series({"b": True, "a": False, "gone": True}))
    assert by_id(graph, graph.features) == {"a": 10, "b": 20, "c": 30}
    assert by_id(graph, graph.labels) == {"a": 0, "b": 1, "c": -1}


def test_an_index_of_numbers_is_aligned_too():
    ages = pd.DataFrame({"age": [10, 20, 30]})
    graph = as_graph(nx.Graph([(2, 0), (0, 1)]), ages)
    assert (by_id(graph, graph.features), graph.columns) == ({0: 10, 1: 20, 2: 30}, ("age",))
    assert as_graph(np.eye(3), ages[::-1]).features.ravel().tolist() == [10, 20, 30]


def test_rows_are_in_node_order_only_where_there_are_no_ids_to_match():
    assert as_graph(EDGES, AGES.reset_index(drop=True)).features.ravel().tolist() == [10, 20, 30]
    assert as_graph(np.eye(3), AGES).features.ravel().tolist() == [10, 20, 30]
    for index, message in (list("xyz"), "does not name the graph's nodes"), (list("aab"), "repeats"):
        with pytest.raises(ValueError, match=message):
            as_graph(EDGES, AGES.set_axis(index))


def test_a_node_without_a_row_has_unknown_features():
    graph = as_graph(EDGES, AGES[:2])
    assert by_id(graph, graph.described) == {"a": True, "b": True, "c": False}


@pytest.mark.parametrize("dtype", ["boolean", "Int64", "Float64", object])
def test_nullable_labels(dtype):
    labels = pd.Series([True, None, False], dtype=dtype)
    assert as_graph(np.eye(3), labels=labels).labels.tolist() == [1, -1, 0]
    assert as_graph(np.eye(3), labels=labels.array).labels.tolist() == [1, -1, 0]
    assert Graph.from_edges([], [], 3, labels=labels).labels.tolist() == [1, -1, 0]
    assert read_graph(EDGES, nodes=AGES.assign(label=labels.array)).labels.tolist() == [1, -1, 0]


def test_an_adjacency_frame_and_a_frame_without_names(events_of):
    graph = as_graph(nx.to_pandas_adjacency(nx.Graph([("c", "a"), ("a", "b")])), AGES)
    assert (by_id(graph, graph.features), graph.num_edges) == ({"a": 10, "b": 20, "c": 30}, 2)
    assert events_of(as_graph(pd.DataFrame([[1, 2, 0.5], [2, 3, 1.5], [3, 1, 2.5]]))) == [
        (1, 2, 0.5), (2, 3, 1.5), (3, 1, 2.5)
    ]  # fmt: skip


@pytest.mark.parametrize("sparse", [False, True])
def test_pyg_data_with_an_adjacency_matrix(events_of, sparse):
    adjacency = torch.tensor([[0, 1.0, 0], [0, 0, 1], [0, 0, 0]])
    data = pytest.importorskip("torch_geometric.data").Data(
        x=torch.eye(3), adj=adjacency.to_sparse() if sparse else adjacency
    )
    assert events_of(as_graph(data)) == [(0, 1), (1, 2)]


def test_the_detector_takes_frames_for_graphs_and_known_labels(frozen):
    frame = pd.DataFrame({"node": ["b", "c", "a"], "label": pd.array([True, False, None])})
    expected = frozen.decision_function(as_graph(EDGES, AGES), {"b": 1, "c": 0})
    for known in frame, frame.set_index("node"), frame.set_index("node").label:
        found = frozen.analyse((EDGES, AGES), known).to_frame()
        assert (found.node.tolist(), found.score.tolist()) == (["c", "a", "b"], expected.tolist())


def test_a_frame_of_features_is_read_as_a_node_table():
    frame = AGES.assign(plan=["x", "y", "x"], is_fraud=[0, 1, 0])
    assert as_graph(nx.path_graph("abc"), frame).columns == ("age", "plan=x", "plan=y")
    assert as_graph(EDGES, frame, keep="is_fraud", ignore="plan").columns == ("age", "is_fraud")


@pytest.mark.parametrize("shape", [(1,), (3,), (2, 2)])
def test_tensors_on_a_networkx_graph(shape):
    given = nx.path_graph(3)
    nx.set_node_attributes(given, {at: torch.full(shape, at / 2) for at in given}, "feat")
    assert as_graph(given).features.tolist() == [[at / 2] * np.prod(shape) for at in range(3)]


def test_a_column_that_is_passed_as_labels_is_no_feature():
    frame = AGES.assign(churned=[0, 1, 0])
    assert as_graph(EDGES, frame, labels=frame.churned).columns == ("age",)


def test_columns_of_pandas_own_types():
    edges = EDGES.map(lambda name: uuid.uuid5(uuid.NAMESPACE_DNS, name)).assign(band=pd.cut([1, 5], 2))
    assert read_graph(edges).ids[0] == str(edges.source[0])
    assert len(read_graph(EDGES, nodes=AGES.assign(age=pd.cut(AGES.age, 2))).columns) == 2


def test_a_datetime_after_a_date_keeps_its_hour():
    times = read_graph(EDGES.assign(time=[date(1970, 1, 2), datetime(1970, 1, 2, 1)])).events.times
    assert times.tolist() == [86400, 90000]
