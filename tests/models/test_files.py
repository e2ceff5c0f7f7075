import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from scipy.stats import spearmanr

from owleye import Graph, OwlEye, read_graph, synthetic
from owleye.evaluation import measure
from owleye.models import files
from owleye.models.constants import Constants

RELEASED = Path(__file__).parents[1] / "released"


def test_a_saved_model_scores_the_same(detector, planted, tmp_path):
    detector.add_patterns(planted.graph, "märz").save(tmp_path / "m")
    loaded = OwlEye.load(tmp_path / "m")
    np.testing.assert_array_equal(
        loaded.decision_function(planted.graph), detector.decision_function(planted.graph)
    )
    assert (loaded.config, loaded.losses) == (detector.config, detector.losses)
    assert [(each.name, each.nodes, each.kind) for each in loaded.dictionaries] == [
        (each.name, each.nodes, each.kind) for each in detector.dictionaries
    ]


@pytest.mark.shipped
def test_the_shipped_model_is_small():
    assert files.SHIPPED.stat().st_size <= 5_000_000


def format_1(name):
    return OwlEye.load(RELEASED / f"format-1-{name}.safetensors")


def test_a_format_1_paper_model_scores_as_when_it_was_saved():
    saved = np.load(RELEASED / "format-1.npz")
    detector, graph = format_1("paper"), (saved["adjacency"], saved["features"])
    np.testing.assert_allclose(detector.decision_function(graph), saved["paper"], rtol=1e-3)
    without = detector.remove_patterns("march").decision_function(graph)
    assert not np.allclose(without, saved["paper"], rtol=1e-3, atol=0)


def test_a_format_1_default_model_keeps_its_cases():
    saved = np.load(RELEASED / "format-1.npz")
    detector, graph = format_1("default"), (saved["adjacency"], saved["features"])
    analysis, top = detector.analyse(graph), saved["default"] > np.quantile(saved["default"], 0.9)
    assert analysis.added["march"] > 0.99 and measure(top.astype(int), analysis.scores).auprc > 0.9
    assert measure(top.astype(int), detector.remove_patterns("march").decision_function(graph)).auprc < 0.7


def test_the_model_shipped_in_format_1_ranks_graphs_and_logs_as_it_did():
    saved, detector = np.load(RELEASED / "format-1-shipped.npz"), format_1("shipped")
    log = pd.DataFrame({name: saved[f"log_{name}"] for name in ("payer", "payee", "amount", "time")})
    log = read_graph(log, nodes=pd.DataFrame({"id": range(300)}))
    top = (saved["log_with_cases"] > np.quantile(saved["log_with_cases"], 0.9)).astype(int)
    assert measure(top, detector.decision_function(log)).auroc > 0.7  # by another learner than then
    assert measure(top, detector.remove_patterns("may").decision_function(log)).auroc < 0.4
    graph = Graph.from_edges(*saved["edges"], 500, saved["features"])
    for name, given in ("graph", graph), ("bare", replace(graph, features=None)), ("log", log):
        assert spearmanr(detector.decision_function(given), saved[name])[0] > 0.95, name


@pytest.mark.parametrize("name", ["default", "paper", "shipped"])
def test_a_format_1_model_opens_whole_and_can_be_saved_and_tuned(name, planted, tmp_path):
    detector = format_1(name)
    with safe_open(RELEASED / f"format-1-{name}.safetensors", "pt") as file:
        entries = json.loads(file.metadata()["dictionaries"])
        labels = [file.get_tensor(f"dictionary.{at}.labels").tolist() for at in range(len(entries))]
    detector.save(tmp_path / "m")
    again = OwlEye.load(tmp_path / "m")
    assert [each.labels.tolist() for each in again.dictionaries] == labels
    assert [
        (each.name, list(each.nodes), each.cases and list(each.cases.names)) for each in again.dictionaries
    ] == [(each["name"], each["nodes"], each["columns"]) for each in entries]
    assert [each.has_ids for each in again.dictionaries] == [each["nodes"][0].isdigit() for each in entries]
    np.testing.assert_array_equal(
        again.decision_function(planted.graph), detector.decision_function(planted.graph)
    )
    if name != "shipped":  # which would plant 60 graphs
        log = synthetic.generate_log(200, seed=0).graph
        assert np.isfinite(again.finetune(log, steps=2).decision_function(log)).all()


def test_a_file_names_its_statistics_and_holds_its_constants(frozen, tmp_path):
    log = synthetic.generate_log(300, seed=0).graph
    network, before = frozen.model.network, frozen.decision_function(log)
    assert network.constants == Constants()
    network.constants = replace(
        network.constants, profile=replace(network.constants.profile, burst_window=0.2)
    )
    frozen.save(tmp_path / "m")
    with safe_open(tmp_path / "m", "pt") as file:
        metadata = file.metadata()
    assert (
        metadata["format_version"] == "2" and "like_cycles" in json.loads(metadata["constants"])["statistics"]
    )
    after = OwlEye.load(tmp_path / "m").decision_function(log)
    np.testing.assert_array_equal(after, frozen.decision_function(log))
    assert not np.allclose(after, before, atol=0.1)


def test_only_the_statistics_that_a_model_names_are_computed(monkeypatch):
    monkeypatch.setattr("owleye.statistics.measuring.Log", None)
    log = synthetic.generate_log(200, seed=0).graph
    assert len(format_1("shipped").analyse(log).profiles[0].measured) == 50
    with pytest.raises(AttributeError):
        OwlEye.load().analyse(log)


def test_every_cut_or_flipped_file_is_refused(paper_file, tmp_path):
    whole, rng, path = paper_file.read_bytes(), np.random.default_rng(0), tmp_path / "damaged"
    header = 8 + int.from_bytes(whole[:8], "little")
    damaged = [whole[:size] for size in [0, 7, 8, header, len(whole) - 1, *rng.integers(len(whole), size=30)]]
    for place in [*range(8), *rng.integers(header, size=400), *rng.integers(len(whole), size=50)]:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        damaged.append(flipped)
    for content in [*damaged, whole + b"\0"]:
        path.write_bytes(content)
        with pytest.raises(files.ModelFileError, match="damaged"):
            OwlEye.load(path)


def test_other_files_are_refused(tmp_path):
    save_file({"weight": torch.ones(3)}, tmp_path / "other")
    for path, cause in (
        (tmp_path / "other", "not an OwlEye"),
        (tmp_path, "not a model"),
        (tmp_path / "x", "no such"),
    ):
        with pytest.raises(ValueError, match=cause):
            OwlEye.load(path)


def test_a_later_format_asks_for_an_upgrade(frozen, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT", files.FORMAT + 1)
        frozen.save(tmp_path / "m")
    with pytest.raises(ValueError, match="upgrade"):
        OwlEye.load(tmp_path / "m")


def test_a_full_disk_leaves_the_old_model_whole(frozen, tmp_path, monkeypatch):
    def fill(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(28, "No space left on device")

    frozen.save(tmp_path / "m")
    before = (tmp_path / "m").read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(ValueError, match="No space"):
        frozen.remove_patterns("planted: cycle").save(tmp_path / "m")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
