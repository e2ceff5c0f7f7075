import numpy as np
import pytest
import scipy.sparse as sp

from owleye import synthetic


def matrices(graph):
    starts, nodes = graph.neighbours()
    adjacency = sp.csr_matrix((np.ones(len(nodes)), nodes, starts), (graph.num_nodes,) * 2)
    return adjacency.toarray(), sp.csr_matrix(graph.features).toarray()


@pytest.mark.parametrize("layout", synthetic.LAYOUTS)
@pytest.mark.parametrize("features", [*synthetic.FEATURES, None])
def test_graphs_are_seeded_and_as_asked(layout, features):
    one, same, other = (
        synthetic.generate(400, layout=layout, features=features, width=40, rate=0.05, seed=seed)
        for seed in (1, 1, 2)
    )
    assert all(map(np.array_equal, matrices(one.graph), matrices(same.graph)))
    assert not np.array_equal(matrices(one.graph)[0], matrices(other.graph)[0])
    assert one.graph.features.shape == (400, 40 if features else 0)
    assert one.graph.labels.sum() == 20
    np.testing.assert_array_equal(one.graph.labels, one.families != "")
    assert 4 < 2 * one.graph.num_edges / 400 < 14


@pytest.mark.parametrize("family", synthetic.FAMILIES)
@pytest.mark.parametrize("features", ["table", "words"])
def test_a_family_changes_its_nodes_and_no_others(family, features):
    graph = synthetic.background(300, features=features, width=50, seed=3)
    before = matrices(graph)
    planted = synthetic.plant(graph, [family], rate=0.1, seed=1)
    edges, values = (old != new for old, new in zip(before, matrices(planted.graph), strict=True))
    normal = planted.graph.labels == 0
    assert not edges[normal][:, normal].any() and not values[normal].any()
    assert (values if synthetic.FAMILIES[family].needs_features else edges)[~normal].any(axis=1).mean() > 0.8
    assert all(map(np.array_equal, before, matrices(graph)))


@pytest.mark.parametrize("wrong", [{"layout": "grid"}, {"families": ["ufo"]}, {"rate": 0}, {"nodes": 1}])
def test_wrong_requests_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        synthetic.generate(**wrong)
