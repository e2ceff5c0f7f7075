import shutil
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from typer.testing import CliRunner

from bench.experiments import trials
from bench.experiments.__main__ import app
from bench.experiments.baselines import residual_norm
from bench.experiments.catalogue import EXPERIMENTS
from bench.experiments.graphs import Folder
from bench.experiments.published import Figure, published
from bench.experiments.store import Store
from bench.experiments.tables import Row, Table, markdown
from owleye import Graph, OwlEye, synthetic
from tests.frozen import FROZEN

pytestmark = pytest.mark.slow

TRAINING = ["pubmed", "citeseer", "tolokers", "yelpchi"]
TINY = ["--width", "4", "--patterns", "12", "--steps", "1", "--seeds", "1"]


def write(path, seed):
    graph = synthetic.generate(80, width=6, families=["clique", "swapped"], rate=0.2, seed=seed).graph
    starts, nodes = graph.neighbours()
    network = sp.csr_matrix((np.ones(len(nodes)), nodes, starts), shape=(80, 80))
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        scipy.io.savemat(file, {"Network": network, "Attributes": graph.features, "Label": graph.labels})


@pytest.fixture
def graphs(tmp_path):
    for seed, name in enumerate([*TRAINING, "cora", "amazon"]):
        write(tmp_path / "graphs" / f"{name}.mat", seed)
    return tmp_path / "graphs"


@pytest.fixture
def command(graphs, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.experiments.__main__.SHIPPED", FROZEN)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, [str(graphs), "--out", str(tmp_path / "out"), *TINY, *arguments])
        assert result.exit_code == status, result.exception or result.stderr
        return result

    return invoke


@pytest.fixture
def work(monkeypatch):
    """What the library was asked to do: ("fit", graph names) and (preset, the graph scored)."""
    done, fit, score = [], OwlEye.fit, OwlEye.decision_function

    def fitting(self, graphs):
        if isinstance(graphs, list):  # not the warm-up
            done.append(("fit", [graph.name for graph in graphs]))
        return fit(self, graphs)

    def scoring(self, graph, *arguments, **options):
        done.append((self.config.preset, graph.name))
        return score(self, graph, *arguments, **options)

    monkeypatch.setattr(OwlEye, "fit", fitting)
    monkeypatch.setattr(OwlEye, "decision_function", scoring)
    return done


FIT = "fit", ["PubMed", "CiteSeer", "Tolokers", "YelpChi"]


def test_an_interrupted_call_resumes_and_gives_the_same_tables(command, work, monkeypatch, tmp_path):
    evaluate = trials.evaluate

    def interrupted(detector, graph, **options):
        if graph.name == "Amazon":
            raise KeyboardInterrupt
        return evaluate(detector, graph, **options)

    with monkeypatch.context() as patch:
        patch.setattr(trials, "evaluate", interrupted)
        command("own-patterns", status=130)
    assert work == [FIT, ("paper", "Cora")]
    work.clear()
    resumed = command("own-patterns").stdout
    assert work == [("paper", "Amazon"), ("paper", "Cora"), ("paper", "Amazon")]
    assert resumed == command("own-patterns", "--out", str(tmp_path / "fresh")).stdout
    assert resumed.strip() == (tmp_path / "out" / "own-patterns.md").read_text("utf-8").strip()


def test_tables_share_their_runs(command, work):
    command("own-patterns", "similarity", "domain-shift")
    assert [step for step in work if step[0] == "fit"] == [FIT, FIT, ("fit", FIT[1][:3])]
    assert work.count(("paper", "Cora")) == 4


def test_only_what_a_change_touches_is_run_again(command, work, graphs, tmp_path):
    def rerun(*arguments):
        work.clear()
        command("zero-shot", *arguments)
        return work

    paper, shipped = ([(preset, "Cora"), (preset, "Amazon")] for preset in ("paper", "default"))
    assert rerun() == [FIT, *paper, *shipped]
    (graphs / "cora.mat").rename(graphs / "CORA.MAT")
    assert rerun() == []
    assert rerun("--width", "5") == [FIT, *paper]
    write(graphs / "amazon.mat", seed=50)
    assert rerun() == [("paper", "Amazon"), ("default", "Amazon")]
    write(graphs / "pubmed.mat", seed=51)
    assert rerun() == [FIT, *paper]
    for seed in 1, 2:
        OwlEye.load(seed=seed).save(tmp_path / "model")
        assert rerun("--model", str(tmp_path / "model")) == shipped


def test_acm_weibo_and_questions_are_used_when_present(command, work, graphs):
    for seed, name in enumerate(["more/ACM.mat", "more/deeper/weibo.MAT", "Questions.mat"], 20):
        write(graphs / name, seed)
    page = command("own-patterns", "median-or-mean", "times").stdout
    fits = [names for step, names in work if step == "fit"]
    with_weibo = ["PubMed", "Weibo", "Questions", "YelpChi"]
    assert fits == [["PubMed", "CiteSeer", "Questions", "YelpChi"], with_weibo, with_weibo, ["ACM"]]
    assert "| Cora | ACM | Weibo | Amazon | mean |" in page
    assert "| Cora | ACM | Amazon | CiteSeer | mean |" in page
    assert "stands in" not in page


def test_a_published_mean_is_over_the_graphs_that_were_run(command):
    result = command("zero-shot")
    assert "| *OwlEye, quoted* | 43.94 ± 0.46 | 62.20 ± 3.18 | 53.07 |" in result.stdout
    assert "Flickr, ACM, BlogCatalog, Facebook, Weibo, Reddit" in result.stderr


def test_an_experiment_without_its_graphs_is_refused_if_named_and_otherwise_skipped(command, work, graphs):
    assert "it needs Flickr, BlogCatalog" in command("zero-shot", "continual", status=2).stderr
    (graphs / "tolokers.mat").unlink()
    result = command()
    assert "zero-shot is skipped: it needs Questions or Tolokers" in result.stderr
    assert "## row-norms" in result.stdout
    assert work == []


def test_every_experiment_fills_its_tables(command, graphs):
    for seed, name in enumerate(["flickr", "blogcatalog", "facebook", "reddit"], 30):
        write(graphs / f"{name}.mat", seed)
    page = command().stdout
    assert [line[3:] for line in page.splitlines() if line.startswith("## ")] == list(EXPERIMENTS)
    assert "nan" not in page
    split = page.split("## other-split")[1].split("##")[0]
    assert "| Flickr | CiteSeer | PubMed | Facebook | YelpChi | Amazon | injected | organic |" in split
    shipped = next(line for line in split.splitlines() if line.startswith("| shipped model"))
    assert [cell.strip(" .0123456789") for cell in shipped.split("|")[2:-1]] == [
        *["", "", "", "", "†", ""],
        *["", "†"],
    ]


def test_bad_input_gets_one_line(command, graphs, tmp_path):
    def refusal(*arguments):
        return command(*arguments, status=2).stderr.splitlines()[-1]

    assert "no experiment is named 'zero'" in refusal("zero")
    assert "width must be" in refusal("--width", "0")
    command("row-norms")
    damaged = next((tmp_path / "out" / "runs").iterdir())
    damaged.write_text("{")
    assert f"{damaged}: is damaged" in refusal("row-norms")
    write(graphs / "old" / "Cora.mat", seed=60)
    assert "both are named Cora" in refusal("row-norms")
    shutil.rmtree(graphs)
    assert "is not a folder" in refusal()


def test_only_the_paper_preset_reads_scaled_rows(command, monkeypatch):
    scaled, score = {}, OwlEye.decision_function

    def scoring(self, graph, *arguments, **options):
        scaled[self.config.preset, graph.name] = np.allclose(abs(graph.features).sum(axis=1), 1)
        return score(self, graph, *arguments, **options)

    monkeypatch.setattr(OwlEye, "decision_function", scoring)
    command("zero-shot")
    assert [key for key in scaled if scaled[key]] == [("paper", "Amazon")]
    command("as-stored")
    assert not any(scaled.values())


def test_ten_shot_training_sees_ten_labels_and_the_metrics_see_the_others(command, monkeypatch):
    given, measured, finetune, measure = [], [], OwlEye.finetune, trials.measure
    monkeypatch.setattr(OwlEye, "finetune", lambda *a: given.append(a[1].labels) or finetune(*a))
    monkeypatch.setattr(trials, "measure", lambda *a: measured.append(a[0]) or measure(*a))
    command("ten-shot")
    assert len(given) == 2 and len(measured) == 8  # two graphs: the paper preset, then three baselines
    for shown, held_out in zip(given * 4, measured, strict=True):
        assert np.bincount(shown + 1).tolist() == [70, 5, 5]
        assert ((shown == -1) != (held_out == -1)).all()


def test_planting_keeps_the_anomalies_that_a_graph_had(graphs):
    (source,) = Folder(graphs).every("Cora")
    before, after = source.read(0).labels, replace(source, planted=0.25).read(0).labels
    assert (after >= before).all()
    assert 20 <= after.sum() <= 36


def test_a_table_gives_means_spreads_and_paired_changes():
    runs = {"a": [10, 20], "b": [30, 50], "c": [12, 22], "d": [30, 54]}
    first = Row("first", {"X": "a", "Y": "b"}, {"X": Figure(1, 0.5), "Y": Figure(3), "Z": Figure(100)})
    second = Row("second", {"X": "c", "Y": "d"}, {"X": Figure(2)}, reference=first)
    table = Table("T", "m", ["X", "Y"], [first, second], {"mean": ["X", "Y"]})
    assert markdown(table, lambda trial: [{"m": value} for value in runs[trial]]).splitlines()[4:] == [
        "| first | 15.0 ± 7.1 (1.00) | 40.0 ± 14.1 (3.00) | 27.5 ± 10.6 (2.00) |  |",
        "| second | 17.0 ± 7.1 (2.00) | 42.0 ± 17.0 | 29.5 ± 12.0 | +2.00 ± 1.41 |",
    ]


def test_the_residual_norm_on_a_single_edge():
    # The centred rows are 1 and -1. They swap at each hop, so hops 1 and 3 are 2 away from hop 0.
    assert residual_norm(Graph.from_edges([0], [1], 2, [[0.0], [5.0]]), 0) == pytest.approx([8, 8])


@pytest.mark.parametrize(("table", "metric", "average"), [(1, "auprc", 36.17), (6, "auroc", 75.42)])
def test_the_quoted_figures_give_the_average_that_the_paper_prints(table, metric, average):
    figures = published(table, "OwlEye", metric).values()
    assert np.mean([figure.mean for figure in figures]) == pytest.approx(average, abs=0.01)


@pytest.mark.parametrize(
    ("name", "norm", "tolerance"),
    [
        ("PubMed", 0.24, 0.01),
        ("YelpChi", 0.07, 0.01),
        ("Cora", 2.41, 0.01),
        ("Flickr", 0.25, 0.01),
        ("BlogCatalog", 0.30, 0.01),
        ("Facebook", 2.38, 0.01),
        pytest.param(
            "CiteSeer", 2.81, 0.01, marks=pytest.mark.xfail(strict=True, reason="exact PCA gives 2.8201")
        ),
        ("Reddit", 0.02, 0.01),
        ("Amazon", 0.49, 0.08),  # the random projection moves it
    ],
)
def test_mean_row_norms_match_table_19(data, tmp_path, name, norm, tolerance):
    (source,) = Folder(data).every(name)
    measured = trials.RowNorm(source.as_in_paper()).measure(Store(tmp_path), seed=0)
    assert measured["norm"] == pytest.approx(norm, abs=tolerance)
