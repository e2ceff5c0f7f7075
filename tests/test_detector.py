import copy
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import spearmanr
from sklearn.base import clone

from owleye import Events, Graph, OwlEye, memory, synthetic
from owleye._dgl import dgl
from owleye.evaluation import evaluate
from owleye.models import scorer

RNG = np.random.default_rng(0)
PATH = np.arange(29), np.arange(1, 30), 30
AWKWARD = {
    "three nodes": Graph.from_edges([0], [1], 3, RNG.normal(size=(3, 2))),
    "three wide nodes": Graph.from_edges([0], [1], 3, RNG.normal(size=(3, 300))),
    "one node": Graph.from_edges([], [], 1, [[1.0]]),
    "no edges": Graph.from_edges([], [], 30, RNG.normal(size=(30, 4))),
    "isolated nodes": Graph.from_edges([0, 1], [1, 2], 30, RNG.normal(size=(30, 4))),
    "constant columns": Graph.from_edges(*PATH, np.c_[np.ones(30), np.zeros(30), RNG.normal(size=30)]),
    "identical rows": Graph.from_edges(*PATH, np.full((30, 5), 7.0)),
    "wide and all zero": Graph.from_edges(*PATH, sp.csr_matrix((30, 500))),
    "wide, one entry": Graph.from_edges(*PATH, sp.csr_matrix(([1.0], ([3], [9])), (30, 500))),
    "one feature": Graph.from_edges(*PATH, RNG.normal(size=(30, 1))),
    "huge values": Graph.from_edges(*PATH, RNG.normal(size=(30, 4)) * 1e30),
    "one huge value": Graph.from_edges(*PATH, np.r_[RNG.normal(size=(29, 4)) * 1e-30, np.full((1, 4), 3e38)]),
    "tiny values": Graph.from_edges(*PATH, RNG.normal(size=(30, 4)) * 1e-40),
    "float16": Graph.from_edges(*PATH, (RNG.random((30, 4)) * 6e4).astype(np.float16)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_get_finite_scores_and_explanations(detector, name):
    graph = AWKWARD[name]
    for known in None, {0: 1}, {0: 0}:
        scores = detector.decision_function(graph, known)
        assert scores.shape == (graph.num_nodes,)
        assert np.isfinite(scores).all()
    assert "nan" not in str(detector.explain(graph, [graph.num_nodes - 1])[0])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.data())
def test_any_small_graph_gets_finite_scores(data):
    nodes = data.draw(st.integers(1, 12))
    edges = data.draw(arrays(int, (2, data.draw(st.integers(0, 30))), elements=st.integers(0, nodes - 1)))
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    features = data.draw(
        arrays(np.float32, (nodes, data.draw(st.sampled_from([0, 1, 3, 70]))), elements=values)
    )
    assert np.isfinite(OwlEye.load().decision_function(Graph.from_edges(*edges, nodes, features))).all()


@pytest.mark.parametrize("features", ["table", "words"])
def test_the_storage_of_edges_and_features_does_not_matter(detector, features):
    graph = synthetic.background(300, features=features, seed=2)
    counts = np.ceil(sp.csr_matrix(graph.features).toarray() * 3)
    one, other = (end.numpy() for end in graph.dgl.edges())
    expected = detector.decision_function(Graph.from_edges(one, other, 300, counts))
    up, loops = one < other, np.arange(300)
    for ends, values in [
        ((one[up], other[up]), counts.astype(np.int64)),
        ((np.r_[one, one, loops], np.r_[other, other, loops]), sp.csr_matrix(counts)),
    ]:
        np.testing.assert_array_equal(
            detector.decision_function(Graph.from_edges(*ends, 300, values)), expected
        )


@pytest.mark.parametrize("features", synthetic.FEATURES)
def test_node_order_column_order_and_units_do_not_matter(frozen, features):
    graph = synthetic.generate(900, features=features, degree=30, seed=5).graph
    scores, width = frozen.decision_function(graph), graph.features.shape[1]
    nodes, columns = RNG.permutation(900), RNG.permutation(width)
    assert spearmanr(scores[nodes], frozen.decision_function(graph.subgraph(nodes)))[0] > 0.999
    for changed in graph.features[:, columns], graph.features @ sp.diags(10.0 ** RNG.integers(-3, 4, width)):
        assert spearmanr(scores, frozen.decision_function(replace(graph, features=changed)))[0] > 0.995


def test_scoring_reads_no_labels_and_changes_nothing(detector, planted):
    graph = planted.graph
    bare = dgl.graph(graph.dgl.edges(), num_nodes=600)
    bare.ndata["feat"], bare.ndata["label"] = torch.tensor(graph.features), torch.tensor(1 - graph.labels)
    before = (
        copy.deepcopy(bare.ndata["feat"]),
        torch.get_rng_state(),
        torch.get_num_threads(),
        detector.dictionaries,
    )
    expected = detector.decision_function(replace(graph, labels=None))
    detector.decision_function(graph, {1: 1})
    np.testing.assert_array_equal(detector.decision_function(graph), expected)
    np.testing.assert_array_equal(detector.decision_function(bare), expected)
    assert torch.equal(bare.ndata["feat"], before[0]) and set(bare.ndata) == {"feat", "label"}
    assert torch.equal(torch.get_rng_state(), before[1])
    assert (torch.get_num_threads(), detector.dictionaries) == before[2:]


def test_chunks_do_not_show(detector, planted, monkeypatch):
    whole = detector.decision_function(planted.graph)
    monkeypatch.setattr(scorer, "CHUNK_VALUES", 256 * 77)
    np.testing.assert_allclose(detector.decision_function(planted.graph), whole, rtol=1e-4, atol=1e-4)


def test_twins_tie_and_a_tie_across_the_threshold_is_not_flagged(detector):
    star = Graph.from_edges(np.zeros(99, int), np.arange(1, 100), 100, np.r_[[[5.0, 1.0]], np.ones((99, 2))])
    found = detector.analyse(star)
    assert found.ranks.tolist() == [1] + [2] * 99
    assert detector.predict(star, 0.1).tolist() == [1] + [0] * 99


def test_predict_flags_the_top_share(detector, planted):
    scores, flags = (
        detector.decision_function(planted.graph),
        detector.predict(planted.graph, contamination=0.1),
    )
    assert flags.sum() == 60
    assert scores[flags == 1].min() > scores[flags == 0].max()
    with pytest.raises(ValueError, match="contamination"):
        detector.predict(planted.graph, contamination=0.9)


def test_structure_alone_and_features_alone_are_enough(frozen):
    assert (
        evaluate(frozen, synthetic.generate(1500, features=None, families=["clique"], seed=1).graph).auroc
        > 0.9
    )
    graph = synthetic.generate(1500, features="vectors", degree=0, families=["outlier"], seed=1).graph
    assert graph.num_edges == 0
    assert evaluate(frozen, graph).auroc > 0.9


def test_added_patterns_act_and_can_be_removed(detector, planted):
    before = detector.decision_function(planted.graph)
    detector.add_patterns(replace(planted.graph, labels=None), name="march")
    assert not np.allclose(detector.decision_function(planted.graph), before)
    with pytest.raises(ValueError, match="taken"):
        detector.add_patterns(planted.graph, name="march")
    np.testing.assert_array_equal(detector.remove_patterns("march").decision_function(planted.graph), before)
    with pytest.raises(ValueError, match="no dictionary 'march'"):
        detector.remove_patterns("march")


def test_the_last_anomalous_patterns_cannot_be_removed(frozen, planted):
    with pytest.raises(ValueError, match="would have no"):
        for dictionary in frozen.dictionaries:
            frozen.remove_patterns(dictionary.name)
    assert np.isfinite(frozen.decision_function(planted.graph)).all()


def test_an_untrained_detector_says_what_to_do(planted):
    with pytest.raises(ValueError, match=r"OwlEye\.load"):
        OwlEye().decision_function(planted.graph)


def test_a_graph_that_cannot_fit_is_refused_with_its_size(frozen, monkeypatch):
    graph = synthetic.background(30_000, features=None, degree=2)
    monkeypatch.setattr(memory, "available", lambda: 1_000_000)
    with pytest.raises(ValueError, match=r"30,000 nodes.*would need about \d+ MB"):
        frozen.decision_function(graph)


@pytest.mark.parametrize(
    ("how", "width"),
    [
        *(("huge in one column", width) for width in (2, 16, 100)),
        ("well out in all", 16),
        ("well out in all", 100),
    ],
)
def test_glaring_values_rank_first(frozen, width, how):
    rng = np.random.default_rng(width)
    features = rng.normal(size=(2000, width))
    features[:5] += 7 if how == "well out in all" else 1000 * (np.arange(width) == 1)
    ranks = frozen.analyse(Graph.from_edges(*rng.integers(2000, size=(2, 8000)), 2000, features)).ranks
    assert ranks[:5].max() <= 10


def test_a_hub_and_a_large_clique_stand_out_of_a_random_graph(frozen):
    rng = np.random.default_rng(0)
    hub = np.full(500, 60), rng.integers(2000, size=500)
    edges = np.c_[rng.integers(2000, size=(2, 8000)), np.triu_indices(60, 1), hub]
    flags = frozen.predict(Graph.from_edges(*edges, 2000, rng.normal(size=(2000, 8))))
    assert flags[:61].all()


@contextmanager
def doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("mode", [doubles, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_torch_mode_does_not_matter(detector, planted, mode, tmp_path):
    detector.save(tmp_path / "m")
    expected = detector.explain(planted.graph, [3], {1: 1})[0]
    with mode():
        found = OwlEye.load(tmp_path / "m").explain(planted.graph, torch.tensor(3), {1: 1})[0]
        assert len(OwlEye("paper", width=4, patterns=9, steps=1).fit([planted.graph]).losses) == 1
    assert found.score == pytest.approx(expected.score, abs=1e-3)


def test_new_labels_need_no_profiling_and_leave_the_analysis_as_it_was(detector, planted, monkeypatch):
    known = {1: 1, 2: 0, 3: 1}
    first, expected = (
        detector.analyse(planted.graph, {5: 1}),
        detector.decision_function(planted.graph, known),
    )
    before = first.scores.copy()
    monkeypatch.setattr(type(detector.model.network), "tabulator", None)
    np.testing.assert_array_equal(first.with_known(known).scores, expected)
    np.testing.assert_array_equal(first.scores, before)


def test_an_analysis_is_a_data_frame(frozen, planted):
    analysis = frozen.analyse(planted.graph)
    frame = analysis.to_frame(contamination=0.1)
    assert list(frame) == ["node", "score", "rank", "flagged", "type", "reason", "group"]
    assert frame.node.tolist() == list(range(600)) and frame.flagged.sum() == 60
    assert frame.sort_values("rank").node[:5].tolist() == analysis.top(5).tolist()


def test_parameters_work_as_in_scikit_learn(frozen, planted):
    paper = OwlEye("paper", width=8, seed=3)
    assert clone(paper).get_params() == paper.get_params() and clone(paper).config.width == 8
    assert paper.set_params(tau=2.0).config.tau == 2
    assert paper.set_params(preset="default").get_params() == OwlEye(seed=3).get_params()
    with pytest.raises(ValueError, match="wdth"):
        paper.set_params(wdth=3)
    scores = frozen.decision_function(planted.graph)
    np.testing.assert_allclose(
        frozen.set_params(backend="reference").decision_function(planted.graph), scores, atol=1e-2
    )
    for untrained in clone(frozen), frozen.set_params(width=8):
        with pytest.raises(ValueError, match="not trained"):
            untrained.decision_function(planted.graph)


def test_a_log_is_scored_alike_on_one_thread_and_on_three(frozen):
    rng, before, found = np.random.default_rng(0), torch.get_num_threads(), []
    events = Events(*rng.integers(9000, size=(2, 300_000)), rng.random(300_000), {"v": rng.random(300_000)})
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            found.append(frozen.analyse(Graph.from_events(events, 9000)))
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*(each.profiles[0].values for each in found))
    np.testing.assert_allclose(*(each.scores for each in found), atol=0.01)  # products may round otherwise
