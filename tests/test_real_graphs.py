"""Guards against regressions on real data. None reads `test/`, whose graphs must not steer the model.

The shipped model was trained on those in `real/`, so their bounds say nothing of its accuracy.
"""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import spearmanr

from bench.added import cards
from owleye import OwlEye, read_graph, write_graph
from owleye.evaluation import evaluate
from owleye.explain import explain


@pytest.fixture
def real(data):
    if not (data.parent / "real").is_dir():
        pytest.skip("no real/ beside OWLEYE_DATA")
    return data.parent / "real"


@pytest.mark.parametrize("name", ["citeseer", "pubmed"])
def test_injected_anomalies_are_found_and_ten_labels_do_no_harm(shipped, data, name):
    graph = read_graph(data / "train" / f"{name}.mat")
    assert min(evaluate(shipped, graph, shots=shots).auprc for shots in (0, 10)) > 0.85


@pytest.mark.parametrize(
    ("name", "auroc", "auprc"),
    [("cards_june", 0.9, 0.7), ("amlsim", 0.75, 0.5), ("bitcoin_otc", 0.8, 0.8), ("wikipedia", 0.55, 0.03)],
)
def test_loud_and_quiet_fraud_in_logs(shipped, real, name, auroc, auprc):
    found = evaluate(shipped, real / "logs" / name)
    assert found.auroc >= auroc and found.auprc >= auprc


def test_the_labels_of_a_month_help_the_next_month_and_one_day_of_it(shipped, real):
    (_, may, june), (_, _, day) = cards(real / "logs")
    alone = evaluate(shipped, day).auprc
    assert evaluate(shipped.add_patterns(may), june).auprc > 0.95
    assert evaluate(shipped, day).auprc > alone + 0.1


def test_tables(shipped, real):
    results = [evaluate(shipped, path) for path in sorted((real / "tables").glob("*.mat"))]
    assert (np.mean([(each.auroc, each.auprc) for each in results], axis=0) >= (0.75, 0.4)).all()


def test_a_phishing_account_resembles_known_ones(shipped, real):
    graph = read_graph(real / "logs" / "ethereum_phishing")
    reasons = [it.reasons[0] for it in explain(shipped.analyse(graph), np.flatnonzero(graph.labels == 1))]
    alike = ["phishing accounts" in each.text for each in reasons if each.kind == "like known cases"]
    assert len(alike) > 50 and np.mean(alike) > 0.5


def test_a_labelled_half_helps_the_other_and_an_unrelated_graph_does_not_hurt(shipped, data):
    graph = read_graph(data / "train" / "yelpchi.mat")
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    first, second = graph.subgraph(order[::2]), graph.subgraph(order[1::2])
    alone = evaluate(shipped, second).auprc
    assert evaluate(shipped.add_patterns(data / "train" / "citeseer.mat"), second).auprc > alone - 0.01
    assert evaluate(shipped.add_patterns(first), second).auprc > alone + 0.05


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_back_ends_give_the_same_ranking(data, preset, tmp_path):
    whole = read_graph(data / "train" / "citeseer.mat")
    busiest = np.argsort(np.diff(whole.neighbours()[0]))[-200:]  # the interpreter is slow
    model, graph = tmp_path / "model", whole.subgraph(busiest)
    write_graph(graph, tmp_path / "graph")
    paper = OwlEye("paper", width=8, patterns=50, steps=2)
    (paper.fit([whole]) if preset == "paper" else OwlEye.load()).save(model)
    command = [sys.executable, "-m", "owleye", "score", tmp_path / "graph", "--model", model]
    command += ["--backend", "triton", "-o", tmp_path / "scores.csv"]
    if torch.cuda.is_available():
        subprocess.run([*command, "--device", "cuda"], check=True)
    else:
        subprocess.run(command, check=True, env=os.environ | {"TRITON_INTERPRET": "1"})
    reference = OwlEye.load(model, backend="reference").decision_function(graph)
    fused = OwlEye.load(model, backend="cpu").decision_function(graph)
    for scores in fused, pd.read_csv(tmp_path / "scores.csv")["score"]:
        assert spearmanr(scores, reference)[0] >= 0.999
