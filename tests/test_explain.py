import json
from collections import defaultdict
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp

from owleye import as_graph, synthetic


def rebuilt_score(explanation, config):
    rebuilt = defaultdict(float)
    for each in explanation.attention:
        rebuilt[each.channel, each.role] += each.similarity * each.attention.astype(float) @ each.values
    errors = {
        (channel, role): np.square(explanation.embeddings[channel] - value).sum()
        for (channel, role), value in rebuilt.items()
        if role != "cases"
    }
    if config.preset == "paper":
        return errors["attributes", "normal"] + config.beta * errors["structure", "normal"]
    evidence = [
        errors[name, "normal"] - errors[name, "anomalous"] - cut
        for name, cut in explanation.discounts.items()
    ]
    return logsumexp(evidence) + np.sum(rebuilt["cases", "cases"])


@pytest.mark.parametrize("known", [None, {1: 1, 2: 0, 3: 1}])
def test_the_weights_shown_rebuild_the_score(detector, planted, known):
    if known:
        detector.add_patterns(planted.graph, "march")
    scores, nodes = detector.decision_function(planted.graph, known), list(range(10, 600, 13))
    for node, explanation in zip(nodes, detector.explain(planted.graph, nodes, known), strict=True):
        assert explanation.score == scores[node]
        assert explanation.rank == 1 + (scores > scores[node]).sum()
        assert rebuilt_score(explanation, detector.config) == pytest.approx(scores[node], rel=1e-3, abs=1e-3)
        assert sum(explanation.shares.values()) == pytest.approx(1)
        assert sum(explanation.dictionaries.values()) == pytest.approx(1)
        assert json.loads(json.dumps(explanation.to_dict()))["node"] == node


def test_the_weights_shown_rebuild_the_score_of_each_type_in_a_log(shipped):
    graph = synthetic.generate_log(300, layout="cards", seed=1).graph
    explanations = shipped.explain(graph, ["merchant-2", "customer-7"], {"customer-1": 1, "customer-2": 0})
    assert [(each.node, each.type) for each in explanations] == [
        ("merchant-2", "merchant"),
        ("customer-7", "customer"),
    ]
    assert [list(each.shifts) for each in explanations] == [[], ["known nodes"]]
    for each in explanations:
        assert rebuilt_score(each, shipped.config) == pytest.approx(each.score, rel=1e-3, abs=1e-3)
        assert all(it.node.startswith(each.type) for it in each.resembles if it.dictionary == "this graph")


def test_reasons_use_the_users_names_and_numbers(shipped):
    graph = synthetic.background(800, features="vectors", width=8, seed=1)
    features = graph.features.copy()
    features[5, [2, 6]] = 12_345, -900
    names = ("a", "b", "amount", "d", "e", "f", "balance", "h")
    graph = replace(graph, features=features, columns=names, ids=[f"n{at}" for at in range(800)])
    (explanation,) = shipped.explain(graph, ["n5"])
    assert explanation.node == "n5"
    assert explanation.shares["attributes"] > 0.8
    assert "amount is 12,345" in explanation.reasons[0].text
    assert "balance is -900" in explanation.reasons[0].text


def test_triangles_are_compared_with_the_usual(shipped):
    network = nx.circulant_graph(400, [1, 2])  # every node is in 3 triangles
    others = range(80, 400, 36)
    network.add_edges_from((40, other) for other in others)
    network.add_edges_from((one, other) for one in others for other in others if one < other)  # 36 more
    network.add_edges_from((one, 400 + 20 * one + leaf) for one in others for leaf in range(10))
    (explanation,) = shipped.explain(as_graph(network), [40])
    assert explanation.reasons[0].text == "in 13 times as many triangles as usual, with 13 edges (usually 4)"


def test_a_node_resembles_the_known_cases_of_its_kind(shipped, planted):
    clique, inflated = (np.flatnonzero(planted.families == family) for family in ("clique", "inflated"))
    known = dict.fromkeys([*clique[:3], *inflated[:3]], 1)
    for explanation in shipped.explain(planted.graph, clique[3:8], known):
        first = explanation.resembles[0]
        assert (first.dictionary, first.label) == ("known nodes", "anomalous")
        assert int(first.node) in clique


def test_close_numbers_are_told_apart(shipped):
    graph = synthetic.background(800, features=None)
    features = np.random.default_rng(0).normal(52.52, 0.001, (800, 4))
    features[5, 0] = 52.549
    (explanation,) = shipped.explain(replace(graph, features=features), [5])
    assert "column 0 is 52.55 (usually 52.52;" in str(explanation)
