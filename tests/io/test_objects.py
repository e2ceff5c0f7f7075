from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.io import as_graph

PAIRS = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 2]])
A = sp.coo_array((np.ones(4), PAIRS.numpy()), shape=(4, 4))
X = torch.arange(8.0).reshape(4, 2)
Y = torch.tensor([0, 1, 0, 0])


def in_dgl():
    graph = dgl.graph(tuple(PAIRS), num_nodes=4)
    graph.ndata.update(feat=X.clone().requires_grad_(), label=Y)
    return graph


def in_networkx():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((i, {"x": X[i].tolist(), "y": int(Y[i])}) for i in range(4))
    graph.add_edges_from(PAIRS.T.tolist())
    return graph


@pytest.mark.parametrize(
    "convert",
    [
        lambda: as_graph(in_dgl()),
        lambda: as_graph(in_dgl().formats("csr")),
        lambda: as_graph(dgl.graph(tuple(PAIRS), num_nodes=4), X, labels=Y),
        lambda: as_graph(in_networkx()),
        lambda: as_graph(SimpleNamespace(edge_index=PAIRS, x=X, y=Y.bool())),
        lambda: as_graph(SimpleNamespace(adj_t=torch.tensor(A.toarray().T).to_sparse(), x=X, y=Y)),
        lambda: as_graph(A, X.numpy(), labels=Y.tolist()),
        lambda: as_graph((A.toarray(), X.tolist()), labels=Y),
        lambda: as_graph((A.tolil(), X, Y)),
        lambda: as_graph(as_graph(A), X, labels=Y),
    ],
)
def test_every_library_gives_the_same_graph(edges_of, convert):
    graph = convert()
    assert edges_of(graph) == {(0, 1), (1, 2)}
    assert (graph.features.tolist(), graph.labels.tolist(), graph.ids) == (X.tolist(), Y.tolist(), None)
    assert as_graph(graph) is graph


def test_the_callers_dgl_graph_is_left_as_it_was():
    given = dgl.graph(("csr", ([0, 1, 2], [1, 1], [])))
    as_graph(given)
    assert (given.formats()["created"], given.num_edges(), dict(given.ndata)) == (["csr"], 2, {})


def test_plain_networkx_attributes_read_like_a_node_table():
    given = nx.Graph([("ann", (1, 2)), ((1, 2), 7)])
    nx.set_node_attributes(given, {"ann": 30, 7: 50}, "age")
    nx.set_node_attributes(given, {"ann": "FR", (1, 2): "DE", 7: "FR"}, "country")
    nx.set_node_attributes(given, {"ann": True, 7: False}, "is_fraud")
    graph = as_graph(given)
    assert graph.node_ids().tolist() == ["ann", (1, 2), 7]
    assert graph.columns == ("age", "country=DE", "country=FR")
    assert graph.features.tolist() == [[30, 0, 1], [40, 1, 0], [50, 0, 1]]
    assert graph.labels.tolist() == [1, -1, 0]
    assert graph.locate([(1, 2)]).tolist() == [1]


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda: as_graph({"a": 1}), "a dict is not a graph"),
        (lambda: as_graph(None), "not a graph"),
        (lambda: as_graph(nx.Graph()), "no nodes"),
        (lambda: as_graph(SimpleNamespace(edge_index=PAIRS, x=X[:2])), "node 2, out of range"),
        (lambda: as_graph(SimpleNamespace(edge_index=PAIRS.T, x=X)), r"\(2, edges\)"),
        (lambda: as_graph(dgl.graph(([0], [-1]), num_nodes=2)), "node -1, out of range"),
        (lambda: as_graph(A, X, labels=[0, 1, 2, 3]), "classes"),
        (lambda: as_graph(in_networkx(), "h"), "no features under 'h'"),
    ],
)
def test_wrong_objects_raise_value_errors(convert, message):
    with pytest.raises(ValueError, match=message):
        convert()


def test_later_edits_to_a_dgl_graph_do_not_reach_ours():
    sources, targets = torch.tensor([[0, 1, 2], [1, 2, 0]], dtype=torch.int32)
    given = dgl.graph((sources, targets))
    given.edata["time"] = torch.arange(3.0)
    graph = as_graph(given)
    sources[:] = 1
    assert graph.log.sources.tolist() == [0, 1, 2]
