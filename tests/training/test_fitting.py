from dataclasses import replace

import numpy as np
import pytest
import torch

from owleye import OwlEye, synthetic
from owleye.evaluation import evaluate
from owleye.models.dictionary import CHANNELS
from owleye.training import curriculum

SMALL = {
    "default": {"width": 16, "patterns": 8, "steps": 3, "planted_graphs": 8},
    "paper": {"width": 8, "patterns": 20, "steps": 3},
}


@pytest.fixture(autouse=True)
def small_planted_graphs(monkeypatch):
    monkeypatch.setattr(curriculum, "NODES", (200, 400))
    monkeypatch.setattr(curriculum, "ACCOUNTS", (100, 200))


def test_default_training_learns_to_find_anomalies_in_another_graph(planted):
    settings = {"width": 32, "patterns": 16, "planted_graphs": 20}
    detector = OwlEye(steps=150, **settings).fit([planted.graph])
    other = synthetic.generate(800, features="words", families=["clique", "swapped"], seed=9).graph
    assert np.mean(detector.losses[-20:]) < 0.8 * np.mean(detector.losses[:20])
    assert evaluate(detector, other).auroc > 0.85


def test_default_training_learns_logs_and_a_labelled_log_becomes_a_dictionary(planted):
    ours, other = (synthetic.generate_log(500, families=["ring", "mule"], seed=seed).graph for seed in (1, 2))
    settings = {"width": 32, "patterns": 16, "planted_graphs": 20}
    trained, untrained = (OwlEye(steps=steps, **settings).fit([planted.graph, ours]) for steps in (150, 0))
    assert evaluate(trained, other).auprc > max(0.7, evaluate(untrained, other).auprc + 0.1)
    (added,) = (each for each in trained.dictionaries if each.name == "synthetic log")
    assert {CHANNELS[at] for at in added.channels[added.labels == 1]} == {"events"}


def test_paper_training_lowers_its_loss(planted):
    losses = OwlEye("paper", width=8, patterns=20, steps=40, learning_rate=3e-3).fit(planted.graph).losses
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) - 0.1


@pytest.mark.parametrize("preset", SMALL)
def test_training_is_seeded_and_leaves_global_state_alone(preset, planted):
    states = torch.get_rng_state(), np.random.get_state()[1].copy()
    one, same, other = (
        OwlEye(preset, seed=seed, **SMALL[preset]).fit([planted.graph]).decision_function(planted.graph)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(one, same)
    assert not np.allclose(one, other)
    assert torch.equal(states[0], torch.get_rng_state())
    np.testing.assert_array_equal(states[1], np.random.get_state()[1])


def test_paper_patterns_are_normal_nodes(planted):
    (dictionary,) = (
        OwlEye("paper", width=8, patterns=30, steps=1).fit(planted.graph, keep_ids=True).dictionaries
    )
    assert len(dictionary) == 30
    assert not planted.graph.labels[[int(node) for node in dictionary.nodes]].any()


def test_finetuning_changes_the_weights_and_keeps_the_old_patterns(detector, planted):
    old, before = detector.dictionaries, detector.analyse(planted.graph)
    detector.finetune([replace(planted.graph, name="april")], steps=2)
    assert detector.dictionaries[:-1] == old
    assert detector.dictionaries[-1].name == "april"
    after = detector.remove_patterns("april").decision_function(planted.graph)
    assert not np.allclose(after, before.scores)


@pytest.mark.parametrize("preset", SMALL)
@pytest.mark.parametrize(
    ("labels", "cause"), [(np.zeros(600), "one class"), (np.ones(600), "one class"), (None, "no labels")]
)
def test_training_needs_both_classes(preset, labels, cause, planted):
    with pytest.raises(ValueError, match=cause):
        OwlEye(preset, **SMALL[preset]).fit([replace(planted.graph, labels=labels)])


@pytest.mark.parametrize("preset", SMALL)
def test_labels_on_a_type_that_is_not_listed_do_not_train(preset):
    log = synthetic.generate_log(100, layout="cards", families=["shared_device"]).graph
    with pytest.raises(ValueError, match="no labels"):
        OwlEye(preset, **SMALL[preset]).fit(
            replace(log, labels=np.where(log.types, -1, log.labels)).listing("merchant")
        )


@pytest.mark.parametrize("preset", SMALL)
def test_a_tiny_graph_with_two_labels_trains(preset):
    graph = replace(synthetic.background(6, degree=2), labels=[1, 0, -1, -1, -1, -1])
    assert np.isfinite(OwlEye(preset, **SMALL[preset]).fit([graph]).decision_function(graph)).all()


@pytest.mark.parametrize(
    "settings",
    [{"preset": "best"}, {"width": 0}, {"width": 1.5}, {"truncation": 1}, {"temperature": 0}, {"beta": 0.1},
     {"wdth": 3}, {"seed": -1}, {"backend": "fast"}, {"device": "tpu"},
     {"preset": "paper", "projection": "ica"}],
)  # fmt: skip
def test_wrong_settings_are_named(settings):
    with pytest.raises(ValueError, match=list(settings)[-1]):
        OwlEye(**settings)
