"""The promises that the docs make about real graphs."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest

from owleye import OwlEye, read_graph, write_graph
from owleye.evaluation import evaluate, measure

NAMES = "cora", "flickr", "blogcatalog", "facebook", "reddit", "amazon"


@pytest.fixture(scope="module")
def graphs(data):
    return {name: read_graph(data / "test" / f"{name}.mat") for name in NAMES}


def percent(results):
    return 100 * np.mean([(each.auroc, each.auprc) for each in results], axis=0)


def test_zero_shot_accuracy(shipped, graphs):
    results = [evaluate(shipped, graph) for graph in graphs.values()]
    assert (percent(results) >= (86, 49)).all()
    assert (percent(results[3:]) >= (76, 25)).all()  # the organic ones
    for graph, result in zip(graphs.values(), results, strict=True):
        forest = -IsolationForest(random_state=0).fit(graph.features).score_samples(graph.features)
        assert result.auroc >= measure(graph.labels, forest).auroc - 0.03, graph.name


@pytest.mark.parametrize(("name", "auprc"), [("cards_may", 0.7), ("amlsim", 0.5)])
def test_zero_shot_accuracy_on_logs(shipped, data, name, auprc):
    folder = data.parent / "real" / "logs" / name
    if not folder.is_dir():
        pytest.skip(f"no real/logs/{name} beside OWLEYE_DATA")
    assert evaluate(shipped, folder).auprc >= auprc


def test_ten_shot_accuracy(shipped, graphs):
    assert (percent([evaluate(shipped, graph, shots=10) for graph in graphs.values()]) >= (86, 52)).all()


@pytest.mark.parametrize("path", ["test/amazon.mat", "train/yelpchi.mat"])
def test_a_labelled_half_helps_the_other_and_an_unrelated_graph_does_not_hurt(shipped, data, graphs, path):
    graph = read_graph(data / path)
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    first, second = graph.subgraph(order[::2]), graph.subgraph(order[1::2])
    alone = evaluate(shipped, second).auprc
    assert evaluate(shipped.add_patterns(graphs["cora"]), second).auprc > alone - 0.01
    assert evaluate(shipped.add_patterns(first), second).auprc > alone + 0.05


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_back_ends_give_the_same_ranking(graphs, preset, tmp_path):
    model, graph = tmp_path / "model", graphs["facebook"].subgraph(np.arange(200))  # the interpreter is slow
    write_graph(graph, tmp_path / "graph")
    paper = OwlEye("paper", width=8, patterns=50, steps=2)
    (paper.fit([graphs["cora"]]) if preset == "paper" else OwlEye.load()).save(model)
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
