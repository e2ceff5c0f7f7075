"""Partitioned graphs get the profiles and scores of one machine."""

from dataclasses import replace

import numpy as np
import pytest

from owleye import Events, Graph, OwlEye, cluster, read_graph, synthetic
from owleye.arrays.operations import gathered
from owleye.statistics.catalogue import BLOCK_OF
from owleye.statistics.profile import Profiler
from tests.cluster.inline import InlineWorkers
from tests.frozen import FROZEN


def awkward_log(seed, nodes=70, count=1500):
    """Dense enough for cut searches, with hubs, ties, gaps, self loops, empty ends and two currencies."""
    rng = np.random.default_rng(seed)
    sources, targets = (rng.random((2, count)) ** 2 * nodes).astype(int)
    missing = rng.choice(3, count, p=[0.94, 0.03, 0.03])
    targets = np.where(missing, sources, targets)
    times, amounts = rng.integers(60, size=count) * 1.0, rng.choice([10, 11, 12, 50, 900.0], count)
    times[:30], amounts[20:60], euros = np.nan, np.nan, rng.random(count) < 0.7
    values = {
        "amount (EUR)": np.where(euros, amounts, np.nan),
        "amount (JPY)": np.where(euros, np.nan, 150 * amounts),
    }
    events = Events(sources, targets, times, values | {"fee": rng.random(count)}, missing=missing)
    types = {"types": np.arange(nodes + 5) % 2, "type_names": ("firm", "person")}
    described = rng.random(nodes + 5) < 0.9
    return Graph.from_events(events, nodes + 5, rng.random((nodes + 5, 3)), described=described, **types)


def dense_graph(seed):
    """Its lists of neighbours are cut."""
    rng = np.random.default_rng(seed)
    return Graph.from_adjacency(np.triu(rng.random((200, 200)) < 0.8), rng.random((200, 4)))


GRAPHS = {
    "payments": lambda: synthetic.generate_log(300, seed=1).graph,
    "cards": lambda: synthetic.generate_log(300, layout="cards", seed=2).graph,
    "awkward log": lambda: awkward_log(0),
    "untimed log": lambda: Graph.from_events(replace(awkward_log(1, 200, 600).events, times=None), 200),
    "table features": lambda: synthetic.generate(400, features="table", width=40, seed=3).graph,
    "words": lambda: synthetic.generate(400, features="words", seed=4).graph,
    "no features": lambda: synthetic.generate(400, features=None, families=["clique"], seed=5).graph,
    "dense": lambda: dense_graph(6),
    "no edges": lambda: Graph.from_edges([], [], 50, np.random.default_rng(7).random((50, 3))),
    "one edge": lambda: Graph.from_edges([0], [1], 2),
}


def assert_same_profiles(graph, workers):
    profiler = Profiler(tuple(BLOCK_OF))
    found = profiler.profiles(cluster.read_graph(graph, workers))
    for ours, theirs in zip(found, profiler.profiles(graph), strict=True):
        assert ours.measured == theirs.measured
        np.testing.assert_array_equal(ours.sample, theirs.sample)
        np.testing.assert_allclose(ours.means, theirs.means, atol=1e-4)
        # Sums in another order may round a value into the next step, which moves some ranks.
        differ = ~np.isclose(gathered(ours.values), theirs.values, 0, 0.002, equal_nan=True)
        counts = dict(zip(ours.measured * 3, differ.sum(axis=0), strict=True))
        assert differ.sum() <= 6, counts


@pytest.mark.parametrize("name", GRAPHS)
def test_every_statistic_is_that_of_one_machine(name):
    assert_same_profiles(GRAPHS[name](), InlineWorkers(3))


@pytest.mark.parametrize("name, size", [("awkward log", 200), ("dense", 600)])
def test_searches_that_would_fetch_too_much_are_split(name, size):
    roomy, tight = InlineWorkers(2), InlineWorkers(2, partition_size=size)
    for workers in roomy, tight:
        assert_same_profiles(GRAPHS[name](), workers)
    assert tight.tasks > 1.1 * roomy.tasks


@pytest.mark.parametrize("name", ["payments", "cards", "awkward log", "words", "no edges", "one edge"])
def test_labels_move_the_scores_as_on_one_machine(frozen, name):
    graph = GRAPHS[name]()
    ours, theirs = frozen.analyse(graph, cluster=InlineWorkers(2)), frozen.analyse(graph)
    top = [*map(graph.id_of, theirs.top(12))]
    for known in {}, dict.fromkeys(top, 0), {node: at % 2 for at, node in enumerate(top)}:
        found, expected = ours.with_known(known), theirs.with_known(known)
        np.testing.assert_allclose(gathered(found.scores), expected.scores, atol=1e-3)


@pytest.mark.parametrize("labelled", [True, False])
def test_added_patterns_count_as_on_one_machine(frozen, labelled):
    graph, earlier = (synthetic.generate_log(300, seed=1, rate=rate).graph for rate in (0.04, 0.06))
    before = frozen.decision_function(graph)
    frozen.add_patterns(earlier if labelled else replace(earlier, labels=None), "earlier")
    ours, theirs = frozen.analyse(graph, cluster=InlineWorkers(3)), frozen.analyse(graph)
    assert np.abs(theirs.scores - before).max() > 0.1
    np.testing.assert_allclose(gathered(ours.scores), theirs.scores, atol=1e-3)
    assert ours.added == pytest.approx(theirs.added, abs=1e-4)


def test_a_window_is_scored_against_its_history(frozen):
    table = synthetic.generate_log(300, seed=1).graph.event_table()
    window = {"since": float(table["time"].quantile(0.8))}
    graph, partitioned = read_graph(table, **window), cluster.read_graph(table, InlineWorkers(3), **window)
    theirs = frozen.analyse(graph)
    assert theirs.scorers[0].history_shifts.max() > 1
    for known in {}, {graph.id_of(node): at % 2 for at, node in enumerate(theirs.top(8))}:
        found, expected = frozen.analyse(partitioned, known).to_frame(), theirs.with_known(known).to_frame()
        np.testing.assert_allclose(found["score"], expected["score"], atol=1e-3)
        assert found["reason"].tolist() == expected["reason"].tolist()


def test_a_model_of_the_first_format_runs_too():
    detector, graph = (
        OwlEye.load(FROZEN.parents[1] / "released" / "format-1-shipped.safetensors"),
        GRAPHS["cards"](),
    )
    found, expected = (
        detector.analyse(graph, cluster=InlineWorkers(2)).to_frame(),
        detector.analyse(graph).to_frame(),
    )
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-3)
    assert found["reason"].tolist() == expected["reason"].tolist()


def test_the_paper_preset_is_refused(paper_file):
    with pytest.raises(ValueError, match="paper preset"):
        OwlEye.load(paper_file).analyse(GRAPHS["one edge"](), cluster=InlineWorkers(2))


@pytest.mark.parametrize("hub", [False, True])
def test_no_task_grows_with_the_log(frozen, hub):
    """Four times the events in four times the partitions. A hub has a partition's worth of them."""

    def largest_task(partitions):
        rng, count = np.random.default_rng(0), 4000 * partitions
        sources, targets = (rng.random((2, count)) ** 2 * count / 10).astype(int)
        sources[: 2000 * hub] = targets[2000 : 4000 * hub] = 0
        events = Events(sources, targets, rng.random(count), {"amount": rng.lognormal(size=count)})
        workers = InlineWorkers(partitions, partition_size=4000)
        graph = cluster.read_graph(Graph.from_events(events, count // 10), workers)
        workers.largest = 0
        Profiler(tuple(BLOCK_OF)).profiles(graph)
        return workers.largest

    assert largest_task(12) < 1.6 * largest_task(3)
