"""Few-shot and continual use."""

from dataclasses import replace

import numpy as np
import pytest

from owleye import OwlEye, synthetic
from owleye.evaluation import evaluate, measure


@pytest.fixture(scope="module")
def subtle():
    """Anomalies that no zero-shot model could know: moderately high values in one column."""
    graph = synthetic.background(3000, features="vectors", width=10, seed=2)
    signal = graph.features[:, 0]
    labels = (signal > np.quantile(signal, 0.87)) & (signal < np.quantile(signal, 0.97))
    return replace(graph, labels=labels, columns=tuple("abcdefghij"))


def halves(graph):
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    return graph.subgraph(order[::2]), graph.subgraph(order[1::2])


def test_a_few_labels_improve_the_ranking(shipped, subtle):
    draws = [evaluate(shipped, subtle, shots=10, seed=seed).auroc for seed in range(5)]
    assert np.mean(draws) > evaluate(shipped, subtle).auroc + 0.1


def test_known_anomalies_alone_improve_the_ranking(shipped, subtle):
    known = np.flatnonzero(subtle.labels)[:8]
    labels = subtle.labels.copy()
    labels[known] = -1
    after = measure(labels, shipped.decision_function(subtle, dict.fromkeys(known, 1)))
    assert after.auroc > measure(labels, shipped.decision_function(subtle)).auroc + 0.1


def test_cleared_nodes_alone_lower_their_likes(shipped):
    planted = synthetic.generate(1500, features="vectors", families=["clique", "outlier"], rate=0.08, seed=1)
    cleared, others = np.split(
        np.random.default_rng(0).permutation(np.flatnonzero(planted.families == "clique")), [8]
    )
    before = shipped.analyse(planted.graph)
    after = shipped.analyse(planted.graph, dict.fromkeys(cleared, 0))
    assert np.median(after.ranks[others]) > 2 * np.median(before.ranks[others])
    real = planted.families == "outlier"
    assert np.median(after.ranks[real]) < np.median(before.ranks[real])


def test_known_nodes_go_to_the_ends(detector, planted):
    top = detector.analyse(planted.graph).top(600)
    ranks = detector.analyse(planted.graph, {top[0]: 0, top[-1]: 1}).ranks
    assert (ranks[top[0]], ranks[top[-1]]) == (600, 1)


@pytest.mark.parametrize("known", [{600: 1}, {-1: 1}, {3: 2}, {3: "yes"}, {3: 1, "3": 0}, [3]])
def test_wrong_known_labels_are_refused(shipped, planted, known):
    with pytest.raises(ValueError, match=r"known|no node"):
        shipped.decision_function(planted.graph, known)


def test_patterns_carry_to_a_like_graph_whatever_its_column_order(shipped, subtle, tmp_path):
    first, second = halves(subtle)
    before = evaluate(shipped, second)
    shipped.add_patterns(first, "march").save(tmp_path / "m")
    scores = OwlEye.load(tmp_path / "m").decision_function(second)
    assert measure(second.labels, scores).auprc > before.auprc + 0.2
    flipped = replace(second, features=second.features[:, ::-1] * 1000, columns=second.columns[::-1])
    np.testing.assert_allclose(shipped.decision_function(flipped), scores, atol=0.05)


def test_the_same_cases_twice_count_once(shipped, subtle):
    first, second = halves(subtle)
    once = shipped.add_patterns(first).decision_function(second)
    np.testing.assert_allclose(shipped.add_patterns(first).decision_function(second), once, atol=0.01)


def test_cases_of_an_unrelated_graph_change_nothing(shipped, subtle):
    before = shipped.decision_function(subtle)
    shipped.add_patterns(synthetic.generate(800, features="words", layout="teams", seed=3).graph)
    np.testing.assert_array_equal(shipped.decision_function(subtle), before)


def test_scores_come_from_the_dictionaries(shipped):
    graph = synthetic.generate(1500, features="words", families=["spammer"], seed=1).graph
    before = shipped.decision_function(graph)[graph.labels == 1].mean()
    after = shipped.remove_patterns("planted: stray edges").decision_function(graph)[graph.labels == 1].mean()
    assert after < before - 2


@pytest.mark.parametrize("seed", range(3))
def test_clearing_the_worst_false_alarms_does_not_sink_the_true_ones(shipped, seed):
    graph = synthetic.generate(
        2000, features="words", families=["clique", "swapped"], rate=0.05, seed=seed
    ).graph
    before = shipped.analyse(graph)
    cleared = [node for node in before.top(2000) if graph.labels[node] == 0][:3]
    labels = graph.labels.copy()
    labels[cleared] = -1
    after = measure(labels, shipped.decision_function(graph, dict.fromkeys(cleared, 0)))
    assert after.auprc > measure(labels, before.scores).auprc - 0.03
