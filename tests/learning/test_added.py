"""Graphs whose patterns and labels are added to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from owleye import OwlEye, read_graph, synthetic
from owleye.evaluation import evaluate, measure


def halves(graph):
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    return graph.subgraph(order[::2]), graph.subgraph(order[1::2])


def test_patterns_carry_to_a_like_graph_whatever_its_column_order(frozen, subtle, tmp_path):
    first, second = halves(subtle)
    before = evaluate(frozen, second)
    frozen.add_patterns(first, "march").save(tmp_path / "m")
    scores = OwlEye.load(tmp_path / "m").decision_function(second)
    assert measure(second.labels, scores).auprc > before.auprc + 0.2
    flipped = replace(second, features=second.features[:, ::-1] * 1000, columns=second.columns[::-1])
    np.testing.assert_allclose(frozen.decision_function(flipped), scores, atol=0.05)


def test_the_same_cases_twice_count_once(frozen, subtle):
    first, second = halves(subtle)
    once = frozen.add_patterns(first).decision_function(second)
    np.testing.assert_allclose(frozen.add_patterns(first).decision_function(second), once, atol=0.01)


def test_cases_of_an_unrelated_graph_change_nothing(frozen, subtle):
    before = frozen.decision_function(subtle)
    frozen.add_patterns(synthetic.generate(800, features="words", layout="teams", seed=3).graph)
    np.testing.assert_array_equal(frozen.decision_function(subtle), before)


def test_scores_come_from_the_dictionaries(frozen):
    graph = synthetic.generate(1500, features="words", families=["spammer"], seed=1).graph
    before = frozen.decision_function(graph)[graph.labels == 1].mean()
    after = frozen.remove_patterns("planted: stray edges").decision_function(graph)[graph.labels == 1].mean()
    assert after < before - 2


@pytest.mark.parametrize(
    ("old", "new"),
    [("shifted", "ring"), ("ring", "shifted"), ("clique", "outlier"), ("takeover", "structuring")],
)
def test_old_labels_do_not_hide_a_new_kind(frozen, old, new):
    if old in synthetic.LOG_FAMILIES and new in synthetic.LOG_FAMILIES:
        people = synthetic.background_log(1000, seed=7)
    else:
        people = synthetic.background(2000, features="table", seed=7)
    first, second = (
        synthetic.plant(people, [family], rate=0.03, seed=seed).graph
        for seed, family in enumerate((old, new))
    )
    before, after = evaluate(frozen, second), frozen.add_patterns(first, "march").analyse(second)
    assert after.added["march"] > 0.9
    assert measure(second.labels, after.scores).auprc > before.auprc - 0.1


def purchases(seed, days, scale=1):
    """Two a day by each of 600 cards. One card in 15 is misused, and spends somewhat less."""
    rng = np.random.default_rng(seed)
    cards, misused = rng.integers(600, size=1200 * days), rng.random(600) < 1 / 15
    events = {
        "card": [f"c{card}" for card in cards],
        "shop": [f"s{shop}" for shop in rng.integers(80, size=len(cards))],
        "time": rng.uniform(0, days * 86_400, len(cards)),
        "amount": scale * rng.lognormal(np.where(misused[cards], 2.8, 4), 0.5).round(2),
    }
    present = np.unique(cards)
    nodes = pd.DataFrame({"id": [f"c{card}" for card in present], "label": misused[present].astype(int)})
    return read_graph(pd.DataFrame(events), nodes=nodes, source="card", target="shop")


@pytest.mark.parametrize(("added", "scored"), [(30, 1), (1, 30)])
def test_labels_carry_to_a_window_of_another_length(frozen, added, scored):
    graph = purchases(1, scored)
    before, after = evaluate(frozen, graph), frozen.add_patterns(purchases(0, added), "may").analyse(graph)
    assert after.added["may"] > 0.9
    assert measure(graph.labels, after.scores).auprc > before.auprc + 0.3


def test_the_labels_of_another_log_do_not_count(frozen):
    frozen.add_patterns(purchases(0, 30), "may")
    assert frozen.analyse(purchases(1, 1, scale=40)).added == {"may": 0}
    assert frozen.analyse(synthetic.generate_log(600, layout="reviews", seed=0).graph).added == {"may": 0}


def test_each_added_graph_says_how_much_it_counted(frozen, subtle):
    first, second = halves(subtle)
    assert frozen.analyse(second).added == {}
    other = synthetic.generate(800, features="words", layout="teams", seed=3).graph
    frozen.add_patterns(first, "like").add_patterns(other, "unlike")
    added = frozen.add_patterns(replace(first, labels=None), "unlabelled").analyse(second).added
    assert added["like"] > 0.9 and added["unlike"] == 0 and 0.1 < added["unlabelled"] < 0.9


def test_a_few_known_nodes_do_not_overrule_an_added_graph(frozen, subtle):
    first, second = halves(subtle)
    alone = evaluate(frozen.add_patterns(first), second).auprc
    assert evaluate(frozen, second, shots=4).auprc > alone - 0.05
    few, many = (
        frozen.analyse(second, dict(zip(second.ids[:n], second.labels, strict=False))).added
        for n in (20, 1000)
    )
    assert few["synthetic"] > 0.45 > 0.25 > many["synthetic"] > 0


def test_a_new_kind_stays_high_beside_the_old_one(frozen):
    people = synthetic.background(3000, features="table", seed=2)
    planted = synthetic.plant(people, ["shifted", "ring"], rate=0.05, seed=3)
    rings, shifted = (
        np.where(planted.families == it, -1, planted.graph.labels) for it in ("shifted", "ring")
    )
    before = frozen.decision_function(planted.graph)
    frozen.add_patterns(synthetic.plant(people, ["shifted"], rate=0.03, seed=1).graph)
    after = frozen.decision_function(planted.graph)
    assert measure(rings, after).auprc > measure(rings, before).auprc - 0.1 > 0.5
    assert measure(shifted, after).auprc > measure(shifted, before).auprc - 0.1
