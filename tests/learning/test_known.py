"""Labels for nodes of the graph that is scored."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingClassifier

from owleye import Graph, memory, synthetic
from owleye.evaluation import evaluate, measure


def given(analysis, labels, nodes):
    """The metrics of the other nodes, once these have their labels."""
    rest = np.array(labels, int)
    rest[nodes] = -1
    return measure(rest, analysis.with_known({node: int(labels[node]) for node in nodes}).scores)


def test_a_few_labels_improve_the_ranking(frozen, subtle):
    draws = [evaluate(frozen, subtle, shots=10, seed=seed).auroc for seed in range(5)]
    assert np.mean(draws) > evaluate(frozen, subtle).auroc + 0.1


def test_known_anomalies_alone_improve_the_ranking(frozen, subtle):
    known = np.flatnonzero(subtle.labels)[:8]
    labels = subtle.labels.copy()
    labels[known] = -1
    after = measure(labels, frozen.decision_function(subtle, dict.fromkeys(known, 1)))
    assert after.auroc > measure(labels, frozen.decision_function(subtle)).auroc + 0.1


def test_cleared_nodes_alone_lower_their_likes(frozen):
    planted = synthetic.generate(1500, features="vectors", families=["clique", "outlier"], rate=0.08, seed=1)
    cleared, others = np.split(
        np.random.default_rng(0).permutation(np.flatnonzero(planted.families == "clique")), [8]
    )
    before = frozen.analyse(planted.graph)
    after = frozen.analyse(planted.graph, dict.fromkeys(cleared, 0))
    assert np.median(after.ranks[others]) > 2 * np.median(before.ranks[others])
    real = planted.families == "outlier"
    assert np.median(after.ranks[real]) < np.median(before.ranks[real])


@pytest.mark.parametrize("seed", range(3))
def test_clearing_the_worst_false_alarms_does_not_sink_the_true_ones(frozen, seed):
    graph = synthetic.generate(
        2000, features="words", families=["clique", "swapped"], rate=0.05, seed=seed
    ).graph
    before = frozen.analyse(graph)
    cleared = [node for node in before.top(2000) if graph.labels[node] == 0][:3]
    labels = graph.labels.copy()
    labels[cleared] = -1
    after = measure(labels, frozen.decision_function(graph, dict.fromkeys(cleared, 0)))
    assert after.auprc > measure(labels, before.scores).auprc - 0.03


@pytest.mark.parametrize("seed", range(3))
def test_clearing_the_very_top_raises_only_a_few_and_keeps_the_ranking(frozen, seed):
    graph = synthetic.generate(1500, seed=seed).graph
    before = frozen.analyse(graph)
    after = before.with_known(dict.fromkeys(before.top(10), 0))
    assert 0 < (after.scores > before.scores + 1e-6).sum() <= 10
    assert spearmanr(after.scores, before.scores)[0] > 0.85


def test_a_graph_with_nothing_to_read_takes_a_cleared_node(frozen):
    assert frozen.analyse(Graph.from_edges([], [], 30), {0: 0}).ranks.tolist() == [30] + [1] * 29


def test_known_nodes_go_to_the_ends(detector, planted):
    top = detector.analyse(planted.graph).top(600)
    ranks = detector.analyse(planted.graph, {top[0]: 0, top[-1]: 1}).ranks
    assert (ranks[top[0]], ranks[top[-1]]) == (600, 1)


@pytest.mark.parametrize("known", [{600: 1}, {-1: 1}, {3: 2}, {3: "yes"}, {3: 1, "3": 0}, [3]])
def test_wrong_known_labels_are_refused(frozen, planted, known):
    with pytest.raises(ValueError, match=r"known|no node"):
        frozen.decision_function(planted.graph, known)


def test_more_labels_keep_helping_and_match_boosting(frozen):
    graph = synthetic.background(4000, features="vectors", width=12, seed=5)
    ranks = graph.features.argsort(axis=0).argsort(axis=0) / 4000
    labels = ((ranks[:, 0] > 0.7) != (ranks[:, 1] > 0.7)) & (np.abs(ranks[:, 2] - 0.5) < 0.15)
    analysis, order = frozen.analyse(graph), np.random.default_rng(0).permutation(4000)
    few, some, many = (given(analysis, labels, order[:count]).auprc for count in (60, 400, 1600))
    rival = HistGradientBoostingClassifier(random_state=0).fit(
        graph.features[order[:1600]], labels[order[:1600]]
    )
    rivals = measure(labels[order[1600:]].astype(int), rival.decision_function(graph.features[order[1600:]]))
    assert few + 0.1 < some < many
    assert many > rivals.auprc - 0.05


def test_a_link_to_a_confirmed_node_is_evidence(frozen):
    graph, rng = synthetic.background(2000, features="vectors", seed=3), np.random.default_rng(0)
    adjacency, labels = graph.adjacency(), np.zeros(2000, int)
    seeds = rng.choice(2000, 12, replace=False)
    labels[seeds] = labels[adjacency[seeds].indices] = 1
    graph = replace(graph, features=rng.normal(size=(2000, 6)))
    known = np.r_[seeds, rng.choice(np.flatnonzero(labels == 0), 12, replace=False)]
    assert given(frozen.analyse(graph), labels, known).auroc > 0.72
    assert given(frozen.analyse(Graph.from_edges([], [], 2000, graph.features)), labels, known).auroc < 0.6


@pytest.mark.parametrize("cleared", [{}, {"merchant-3": 0}])
def test_a_confirmed_customer_raises_its_merchants(frozen, cleared):
    graph = synthetic.generate_log(300, layout="cards", seed=1).graph
    before, customer = frozen.analyse(graph), graph.locate(["customer-1"])[0]
    shifts = before.with_known(cleared | {"customer-1": 1}).scores - before.with_known(cleared).scores
    merchants = np.flatnonzero((graph.node_types() == "merchant") & (graph.ids != "merchant-3"))
    linked = np.isin(merchants, graph.adjacency()[customer].indices)
    assert (shifts[merchants[linked]] > 0).all() and not shifts[merchants[~linked]].any()


@pytest.mark.parametrize("cleared", [0, 10, 200])
def test_labels_of_one_kind_do_not_sink_another(frozen, cleared):
    people = synthetic.background(3000, features="table", layout="communities", seed=2)
    planted = synthetic.plant(people, ["shifted", "ring"], rate=0.05, seed=3)
    shifted, normal = (np.flatnonzero(planted.families == family) for family in ("shifted", ""))
    before = frozen.analyse(planted.graph)
    after = before.with_known(dict.fromkeys(shifted[:20], 1) | dict.fromkeys(normal[:cleared], 0))
    rings = np.where(planted.families == "ring", 1, -1)
    rings[normal[cleared:]] = 0
    assert measure(rings, after.scores).auprc > measure(rings, before.scores).auprc - 0.1 > 0.7


@pytest.mark.parametrize("confirmed", [5, 30, 200])
def test_the_flag_quota_is_for_nodes_that_are_not_known(detector, planted, confirmed):
    top = detector.analyse(planted.graph).top(confirmed + 4)
    known = dict.fromkeys(top[:confirmed], 1) | dict.fromkeys(top[confirmed:], 0)
    flags = detector.predict(planted.graph, 0.05, known)
    assert flags[top[:confirmed]].all() and not flags[top[confirmed:]].any()
    assert flags.sum() == confirmed + 30


def test_with_every_node_known_the_confirmed_are_flagged(frozen, planted):
    labels = planted.graph.labels
    np.testing.assert_array_equal(frozen.predict(planted.graph, 0.5, dict(enumerate(labels))), labels)


def test_new_labels_profile_nothing_and_replace_the_old(frozen, subtle, monkeypatch):
    known = dict(enumerate(subtle.labels[:80]))
    expected, analysis = frozen.decision_function(subtle, known), frozen.analyse(subtle, {5: 1})
    monkeypatch.setattr("owleye.statistics.profile.Measurement", None)
    monkeypatch.setattr("owleye.models.scorer.ZeroShotScorer.score", None)
    np.testing.assert_array_equal(analysis.with_known(known).scores, expected)


def test_the_order_of_nodes_and_columns_and_their_units_do_not_matter(frozen, subtle):
    known, order = dict(enumerate(subtle.labels[:100])), np.random.default_rng(1).permutation(3000)
    scores, shuffled = frozen.decision_function(subtle, known), subtle.subgraph(order)
    flipped = replace(shuffled, features=shuffled.features[:, ::-1] * 1024, columns=subtle.columns[::-1])
    assert spearmanr(frozen.decision_function(flipped, known), scores[order])[0] > 0.999


@pytest.mark.parametrize("count", [8, 400])
def test_equal_nodes_keep_equal_scores(frozen, count):
    features = np.random.default_rng(0).normal(size=(2500, 5))
    features[500::7] = features[500]
    known = dict(enumerate(features[:count, 0] > np.median(features[:count, 0])))
    scores = frozen.decision_function(Graph.from_edges([], [], 2500, features), known)
    assert len(set(scores[500::7])) == 1


def test_many_labels_find_the_telling_columns_of_a_wide_table(frozen):
    graph, rng = synthetic.background(2000, features=None, seed=1), np.random.default_rng(0)
    words, labels = rng.random((2000, 3000)) < 0.01, rng.random(2000) < 0.15
    words[:, 1234] = labels
    analysis = frozen.analyse(replace(graph, features=sp.csr_matrix(words)))
    assert given(analysis, labels, np.arange(600)).auprc > 0.95


@pytest.mark.parametrize("nodes", [1, 2, 3, 8])
def test_any_labels_of_a_tiny_graph_give_finite_scores(frozen, nodes):
    rng = np.random.default_rng(nodes)
    analysis = frozen.analyse(Graph.from_edges([0], [nodes - 1], nodes, rng.normal(size=(nodes, 2))))
    for labels in np.ones(nodes, int), np.zeros(nodes, int), *rng.integers(-1, 2, (6, nodes)):
        scores = analysis.with_known({at: label for at, label in enumerate(labels) if label >= 0}).scores
        assert np.isfinite(scores).all()
        assert scores[labels == 1].min(initial=np.inf) > scores[labels != 1].max(initial=-np.inf)


def test_many_labels_do_not_sink_a_small_plain_group_that_they_passed_over(shipped):
    """The group must be plain to the model, which takes a better one than the frozen model."""
    people = synthetic.background(2000, features="table", seed=7)
    planted = synthetic.plant(people, ["outlier", "spammer"], rate=0.05, seed=1)
    outliers, normal = (np.flatnonzero(planted.families == family) for family in ("outlier", ""))
    labels = np.where(planted.families == "spammer", 1, -1)
    labels[normal[700:]] = 0
    known = dict.fromkeys(outliers[:40], 1) | dict.fromkeys(normal[:700], 0)
    assert measure(labels, shipped.decision_function(planted.graph, known)).auprc > 0.8


def test_columns_that_would_not_fit_in_memory_are_refused(frozen, monkeypatch):
    analysis = frozen.analyse(synthetic.background(5000, features="vectors", width=200, degree=2))
    monkeypatch.setattr(memory, "available", lambda: 100_000)
    with pytest.raises(ValueError, match="learning from 200 columns"):
        analysis.with_known({0: 1})
