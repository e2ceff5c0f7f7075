"""`bench.fraud`, on small generated stand-ins for the real sets."""

from dataclasses import replace

import numpy as np
import pytest

from bench.fraud import __main__ as command
from bench.fraud import ablation, labels, rivals, sets
from owleye import OwlEye, synthetic
from owleye.training import curriculum

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def read(path):
        seed = len(path.name)
        if "logs" in path.parts:
            return synthetic.generate_log(60, rate=0.1, seed=seed).graph
        graph = synthetic.generate(80, rate=0.1, width=4, seed=seed).graph
        return replace(graph, labels=None) if "unlabelled" in path.parts else graph

    (tmp_path / "real" / "tables").mkdir(parents=True)
    for name in "ethereum_accounts", "wine", "yeast":
        (tmp_path / "real" / "tables" / f"{name}.mat").touch()
    monkeypatch.setattr(sets, "read", read)
    monkeypatch.setattr(command, "share_on_top", lambda score, seed: 0.5)
    monkeypatch.setattr(curriculum, "NODES", (200, 300))
    monkeypatch.setattr(curriculum, "ACCOUNTS", (100, 200))
    monkeypatch.setattr(rivals, "ROWS", 600)

    def run(*arguments):
        sizes = "--steps", "2", "--planted-graphs", "8", "--out", str(tmp_path / "out")
        command.main([str(tmp_path), *arguments, *sizes])
        rows = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
        return {name: cells for name, *cells in rows}

    return run


def test_no_fold_trains_on_a_family_that_it_scores_and_no_model_on_the_papers_test_graphs(run, tmp_path):
    fold = {each.name: each.fold for each in (*sets.SUITE, *sets.tables(tmp_path))}
    for one, other in (
        ("yelpchi", "yelp_chi"),
        ("reddit", "wikipedia"),
        ("ethereum_phishing", "ethereum_accounts"),
    ):
        assert fold[one] == fold[other]
    assert not any(
        "test" in path for path in (*sets.BACKGROUNDS, *(it.path for it in sets.SUITE if it.cases))
    )

    table = run("left-out", "--seeds", "0", "1")
    assert len(table["reddit"]) == 2 and "±" in table["OwlEye"][0]
    run("build", "-o", str(tmp_path / "m"))
    cases = {each.cases: each.fold for each in sets.SUITE if each.cases}

    def folds_trained_on(path):
        return tuple(sorted({cases[it.name] for it in OwlEye.load(path).dictionaries if it.name in cases}))

    assert folds_trained_on(tmp_path / "m") == (0, 1, 2)
    study = command.Study(tmp_path, tmp_path / "out", 2, 8)
    for left_out in range(sets.FOLDS):
        study.model(0, left_out).save(tmp_path / "m")
        assert folds_trained_on(tmp_path / "m") == tuple(np.delete(range(3), left_out))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_rivals_and_each_ablation_get_a_row(run, monkeypatch):
    monkeypatch.setattr(sets, "SUITE", sets.SUITE[4:])
    assert {"attention", "plain network", "boosted trees, with floors"} <= set(run("rivals", "--seeds", "0"))
    table = run("ablation", "--seeds", "0")
    assert {*ablation.IN_SCORING, *ablation.IN_TRAINING} <= set(table)
    assert table["shorter training"] == table["whole"] != table["no real channels"]


def test_labels_are_measured_on_the_nodes_that_were_not_given():
    truth = np.r_[np.ones(200, int), np.zeros(800, int), np.full(50, -1)]

    def parrot(nodes):
        scores = np.zeros(len(truth))
        scores[nodes] = 2 * truth[nodes] - 1
        return scores

    found = labels.figures(truth, parrot)
    assert [found[f"{name} 0"] for name in ("5 + 5", "20 + 80", "40%", "top 10 cleared")] == [50] * 4
    found = labels.figures(truth, lambda nodes: np.abs(truth) + 0.5 * (truth < 0))
    assert (found["review 0"], found["review 1"], found["40% 1"]) == (100, 100, 100)


def test_labels_get_a_row_beside_the_forests(run, monkeypatch):
    monkeypatch.setattr(sets, "SUITE", sets.SUITE[8:9])
    monkeypatch.setattr(sets, "PAPER", sets.PAPER[:1])
    monkeypatch.setattr(labels, "ROUNDS", 2)
    table = run("labels", "--seeds", "0")
    assert table["bitcoin_otc"] == table["fraud suite"] != table["six graphs"]
    assert float(table["six graphs, forest or boosting"][2].split()[0]) > 0
