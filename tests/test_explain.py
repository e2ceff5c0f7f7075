import json
from collections import defaultdict
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp

from owleye import as_graph, synthetic
from owleye.explain import explain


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
    return logsumexp(evidence) + np.sum(rebuilt["cases", "cases"]) + explanation.history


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


def test_the_weights_shown_rebuild_the_score_of_each_type_in_a_log(frozen):
    graph = synthetic.generate_log(300, layout="cards", seed=1).graph
    linked = graph.ids[graph.adjacency()[graph.locate(["customer-1"])].indices]
    near = next(name for name in linked if name.startswith("merchant"))
    far = next(name for name in graph.ids if name.startswith("merchant") and name not in linked)
    explanations = frozen.explain(graph, [far, near, "customer-7"], {"customer-1": 1, "customer-2": 0})
    assert [each.type for each in explanations] == ["merchant", "merchant", "customer"]
    assert [list(each.shifts) for each in explanations] == [[], ["known nodes"], ["known nodes"]]
    assert all(it.dictionary != "known nodes" for it in explanations[1].resembles)
    assert (
        explanations[1].contributions[0].text.startswith("it is linked to 1 confirmed customer: customer-1")
    )
    for each in explanations:
        assert rebuilt_score(each, frozen.config) == pytest.approx(each.score, rel=1e-3, abs=1e-3)
        assert all(it.node.startswith(each.type) for it in each.resembles if it.dictionary == "this graph")


def test_reasons_use_the_users_names_and_numbers(frozen):
    graph = synthetic.background(800, features="vectors", width=8, seed=1)
    features = graph.features.copy()
    features[5, [2, 6]] = 12_345, -900
    names = ("a", "b", "amount", "d", "e", "f", "balance", "h")
    graph = replace(graph, features=features, columns=names, ids=[f"n{at}" for at in range(800)])
    (explanation,) = frozen.explain(graph, ["n5"])
    assert explanation.node == "n5"
    assert explanation.shares["attributes"] > 0.8
    assert "amount is 12,345" in explanation.reasons[0].text
    assert "balance is -900" in explanation.reasons[0].text


def test_triangles_are_compared_with_the_usual(frozen):
    network = nx.circulant_graph(400, [1, 2])  # every node is in 3 triangles
    others = range(80, 400, 36)
    network.add_edges_from((40, other) for other in others)
    network.add_edges_from((one, other) for one in others for other in others if one < other)  # 36 more
    network.add_edges_from((one, 400 + 20 * one + leaf) for one in others for leaf in range(10))
    (explanation,) = frozen.explain(as_graph(network), [40])
    assert (
        explanation.reasons[0].text == "has 13 neighbours (usually 4), with 39 links among them (usually 3)"
    )


def test_a_node_resembles_the_known_cases_of_its_kind(frozen, planted):
    clique, inflated = (np.flatnonzero(planted.families == family) for family in ("clique", "inflated"))
    known = dict.fromkeys([*clique[:3], *inflated[:3]], 1)
    for explanation in frozen.explain(planted.graph, clique[3:8], known):
        first = explanation.resembles[0]
        assert (first.dictionary, first.label) == ("known nodes", "anomalous")
        assert int(first.node) in clique


@pytest.fixture(scope="module")
def by_age():
    """Only a moderately high age makes a node anomalous."""
    features = np.random.default_rng(0).normal(40, 10, (2000, 6)).round()
    graph = synthetic.background(2000, features=None, seed=1)
    labels = (features[:, 2] > 50) & (features[:, 2] < 60)
    return replace(graph, features=features, labels=labels, columns=("a", "b", "age", "d", "e", "f"))


@pytest.mark.parametrize("source", ["known nodes", "march"])
def test_the_column_that_moved_the_score_is_named(frozen, by_age, source):
    ordinary = frozen.decision_function(by_age) < -2
    if source == "march":
        analysis = frozen.add_patterns(by_age, source).analyse(by_age)
    else:
        analysis = frozen.analyse(by_age, dict(enumerate(by_age.labels[:400])))
    nodes = 400 + np.flatnonzero((by_age.labels & ordinary)[400:])[:20]
    for node, explanation in zip(nodes, explain(analysis, nodes), strict=True):
        first, *others = explanation.contributions
        assert (first.name, first.text) == ("age", f"age is {by_age.features[node, 2]:g} (usually 40)")
        assert first.shift > 2 * max((abs(each.shift) for each in others), default=0)
        assert explanation.reasons[0].kind == "like confirmed nodes"
        assert explanation.reasons[0].text.startswith(first.text)
        assert (explanation.resembles[0].dictionary, explanation.resembles[0].label) == (source, "anomalous")
        assert first.text in str(explanation) and explanation.to_dict()["contributions"][0]["name"] == "age"


def test_a_contribution_is_what_the_usual_value_would_take_off(frozen, by_age):
    known = dict(enumerate(by_age.labels[:400]))
    nodes = 400 + np.flatnonzero(by_age.labels[400:])[:20]
    analysis, features = frozen.analyse(by_age, known), by_age.features.copy()
    features[nodes, 2] = 40
    fallen = analysis.scores - frozen.decision_function(replace(by_age, features=features), known)
    told = [each.contributions[0].shift for each in explain(analysis, nodes)]
    assert np.mean(told) == pytest.approx(fallen[nodes].mean(), rel=0.25)


def test_confirmed_neighbours_are_named(frozen, by_age):
    around = by_age.adjacency()[9].indices[:3]
    (explanation,) = frozen.explain(by_age, [9], dict.fromkeys(around, 1) | {1000: 0, 1001: 0})
    assert f"linked to 3 confirmed nodes: {', '.join(sorted(map(str, around)))}" in str(explanation)


def test_labels_of_another_kind_leave_a_reason_as_it_was(frozen, planted):
    clique, inflated = (np.flatnonzero(planted.families == family) for family in ("clique", "inflated"))
    explanations = frozen.explain(planted.graph, clique, dict.fromkeys(inflated[:5], 1))
    before = frozen.explain(planted.graph, clique)
    assert [each.reasons[0].text for each in explanations] == [each.reasons[0].text for each in before]


def test_close_numbers_are_told_apart(frozen):
    graph = synthetic.background(800, features=None)
    features = np.random.default_rng(0).normal(52.52, 0.001, (800, 4))
    features[5, 0] = 52.549
    (explanation,) = frozen.explain(replace(graph, features=features), [5])
    assert "column 0 is 52.55 (usually 52.52;" in str(explanation)
