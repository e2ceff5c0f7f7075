from dataclasses import replace

import numpy as np
import pytest

from owleye import Graph, OwlEye, synthetic
from owleye.evaluation import evaluate
from owleye.training import curriculum, recipe

SMALL = {"width": 16, "patterns": 16, "steps": 60, "planted_graphs": 8}


@pytest.fixture(autouse=True)
def small_planted_graphs(monkeypatch):
    monkeypatch.setattr(curriculum, "NODES", (200, 400))
    monkeypatch.setattr(curriculum, "ACCOUNTS", (100, 200))


def small_spenders(seed):
    """Anomalies of a kind that is never planted."""
    graph = synthetic.background_log(600, layout="cards", seed=seed)
    log, customers = graph.log, graph.node_types() == "customer"
    spent, counts = (np.bincount(log.sources, by, graph.num_nodes) for by in (log.values["amount"], None))
    mean = spent / np.maximum(counts, 1)
    labels = np.where(customers & (counts > 0), mean < np.quantile(mean[customers], 0.1), -1)
    return replace(graph, labels=labels, name=f"small spenders {seed}")


def test_what_real_sets_have_in_common_is_found_and_named_in_another(planted, tmp_path):
    OwlEye(**SMALL).fit(planted.graph, real=[small_spenders(seed) for seed in (1, 2, 3)]).save(tmp_path / "m")
    detector, other = OwlEye.load(tmp_path / "m"), small_spenders(4)
    assert b"customer-" not in (tmp_path / "m").read_bytes()
    anomalies = other.node_ids()[other.labels == 1]
    said = [
        it.text for each in detector.explain(other, anomalies) for it in each.reasons if "known" in it.kind
    ]
    assert said and all("behaves like the known cases in small spenders" in text for text in said)
    assert any("unusually low: typical amount sent" in text for text in said)
    found = evaluate(detector, other).auroc
    for seed in 1, 2, 3:
        detector.remove_patterns(f"small spenders {seed}")
    assert found > evaluate(detector, other).auroc + 0.1


def test_a_log_with_features_is_one_dictionary_of_both_real_channels(planted):
    log = small_spenders(1)
    log = replace(log, features=np.random.default_rng(0).normal(size=(log.num_nodes, 3)))
    detector = OwlEye(**SMALL | {"steps": 2}).fit(replace(planted.graph, labels=None), real=log)
    (explanation,) = detector.explain(log, ["customer-1"])
    used = {each.channel for each in explanation.attention if each.dictionary == log.name}
    assert used == {"real events"}
    assert set(explanation.shares) == {"attributes", "structure", "events"}
    (explanation,) = detector.explain(Graph.from_edges([], [], log.num_nodes, log.features), [1])
    assert {each.channel for each in explanation.attention if each.dictionary == log.name} == {
        "real attributes"
    }


@pytest.mark.parametrize(
    ("preset", "labels", "cause"),
    [
        ("default", None, "no labels"),
        ("default", np.zeros(600), "one class"),
        ("paper", None, "default preset"),
    ],
)
def test_a_real_set_needs_both_classes_and_the_default_preset(planted, preset, labels, cause):
    with pytest.raises(ValueError, match=cause):
        OwlEye(preset).fit(planted.graph, real=replace(planted.graph, labels=labels))


def test_a_cache_gives_the_same_model_without_planting_again(planted, tmp_path, monkeypatch):
    def scores(graph, seed=0):
        detector = OwlEye(seed=seed, **SMALL | {"steps": 3}).fit(graph, cache=tmp_path / "cache")
        return detector.decision_function(planted.graph)

    first = scores(planted.graph)
    monkeypatch.setattr(recipe, "graph_pools", lambda *_: 1 / 0)
    np.testing.assert_array_equal(scores(planted.graph), first)
    for graph, seed in (planted.graph, 1), (replace(planted.graph, features=planted.graph.features + 1), 0):
        with pytest.raises(ZeroDivisionError):
            scores(graph, seed)
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged; delete it"):
        scores(planted.graph)
