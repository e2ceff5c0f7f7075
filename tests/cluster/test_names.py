"""Known labels and earlier scores find the same nodes on a cluster as on one machine."""

import numpy as np
import pandas as pd
import pytest

import owleye
from owleye.analysis import Labels, previous_of
from owleye.arrays.operations import full, gathered
from owleye.cluster.reading import read_graph
from owleye.data.ids import saved_names
from owleye.io.score_table import ScoreTable
from tests.cluster.inline import InlineWorkers

PEOPLE = pd.DataFrame(
    {"payer": ["ann", "0xAB", "007", "=x"], "payee": ["bob", "cy", "ann", "12"], "t": range(4)}
)
CARDS = pd.DataFrame({"customer_id": [1, 2, 3, 1], "terminal_id": [1, 8, 9, 9], "t": range(4)})


@pytest.fixture(params=[1, 3, 8])
def workers(request):
    return InlineWorkers(request.param)


def by_id(graph, values, empty):
    pairs = zip(gathered(graph.node_ids()).tolist(), gathered(values).tolist(), strict=False)
    return {id: value for id, value in pairs if value != empty}


def previous_columns(graph, previous):
    found = previous_of(graph, previous).columns(full(graph.num_listed, True), 0.05)
    return by_id(graph, found["previous_rank"], 0), [*by_id(graph, found["new"], True)]


def scores(nodes, **more):
    ranks = np.arange(1, len(nodes) + 1)
    return pd.DataFrame({"node": nodes, "rank": ranks, "flagged": (ranks == 1).astype(int), **more})


@pytest.mark.parametrize("form", [dict, pd.Series, "frame", "file"])
def test_known_labels_match_other_spellings_and_count_the_absent(workers, tmp_path, form):
    graph, given = read_graph(workers, PEOPLE), {" cy": 1, "0xab": 0, "12.0": 1, "nobody": 0}
    frame = pd.DataFrame({"node": [*given], "label": [*given.values()]})
    frame.to_csv(tmp_path / "known.csv", index=False)
    found = Labels.of(
        graph,
        {"frame": frame, "file": tmp_path / "known.csv"}[form] if isinstance(form, str) else form(given),
    )
    assert by_id(graph, found.known, -1) == {"0xAB": 0, "cy": 1, "12": 1}
    assert (found.absent, found.known.dtype) == ({"nobody": 0}, np.int8)
    assert found.known.length.sizes == graph.num_nodes.sizes


def test_known_labels_may_name_a_type_or_leave_it_out(workers):
    graph = read_graph(workers, CARDS)
    found = Labels.of(graph, {"terminal:1": 1, 8: 0, 2: 1})
    assert by_id(graph, found.known, -1) == {"terminal:1": 1, "customer:2": 1, "terminal:8": 0}
    found = Labels.of(graph, pd.DataFrame({"customer_id": [1], "label": [0], "note": ["called"]}))
    assert (by_id(graph, found.known, -1), found.notes) == ({"customer:1": 0}, {"customer:1": "called"})


def test_marks_are_saved_with_their_type_and_found_again(workers):
    graph = read_graph(workers, CARDS.assign(customer_id=["0xAB", "2", "3", "2"]))
    assert saved_names(graph, ["0xAB", 1, "gone"]) == {"0xAB": "customer:0xAB", "1": "terminal:1"}
    assert saved_names(read_graph(workers, PEOPLE), ["ann"]) == {}
    found = Labels.of(graph, {"customer:0xab": 1, "customer:1": 1, "terminal:8": 0, "terminal:2": 0})
    assert by_id(graph, found.known, -1) == {"0xAB": 1, "8": 0}
    assert found.absent == {"customer:1": 1, "terminal:2": 0}


def test_a_graph_without_ids_has_numbered_nodes(workers):
    graph = read_graph(workers, 1 - np.eye(4))
    assert gathered(Labels.of(graph, {3: 1, "0": 0, 4: 1}).known).tolist() == [0, -1, -1, 1]
    assert gathered(Labels.of(graph, {}).known).tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("log", "given", "cause"),
    [
        (PEOPLE, {"ANN": 1}, "'ANN' and 'ann' differ only in letter case"),
        (PEOPLE, {"cy": 1, "cy ": 0}, "is given both labels"),
        (PEOPLE, {"nobody": 1}, "no known label matches a node"),
        (PEOPLE, {"ann": 2}, "must be 1"),
        (CARDS, {1: 1}, "write 'customer:1' or 'terminal:1'"),
        (PEOPLE, scores(["ann", "7"]), "'7' and '007' differ only"),
        (
            PEOPLE,
            scores(["ann", "bob", "cy", "ann"]),
            "row 4: 'ann' in the column 'node' is repeated from row 1",
        ),
        (PEOPLE, scores(["nobody"]), "no row matches a node"),
        (PEOPLE, scores(["ann", "bob"], rank=[1, 0.5]), "row 2: '0.5' in the column 'rank'"),
        (CARDS, scores([2, 1]), "'1' names several nodes"),
    ],
)
def test_the_refusals_are_those_of_one_machine(tmp_path, log, given, cause):
    match = Labels.of if isinstance(given, dict) else previous_of
    if not isinstance(given, dict):
        given.to_parquet(given := tmp_path / "scores.parquet")
    with pytest.raises(ValueError, match=cause) as spread:
        match(read_graph(InlineWorkers(3), log), given)
    with pytest.raises(ValueError) as alone:
        match(owleye.read_graph(log), given)
    assert str(spread.value) == str(alone.value)


@pytest.mark.parametrize("form", ["frame", "csv", "folder"])
def test_earlier_scores_are_joined_to_the_nodes(workers, tmp_path, form):
    table = scores(["cy", "gone", "0xab", "=x", "007"])
    table.replace("=x", "'=x").to_csv(tmp_path / "scores.csv", index=False)
    table[:2].to_parquet(tmp_path / "part-00000.parquet", index=False)
    table[2:].to_parquet(tmp_path / "part-00001.parquet", index=False)
    given = {"frame": table, "csv": tmp_path / "scores.csv", "folder": tmp_path}[form]
    assert previous_columns(read_graph(workers, PEOPLE), given) == (
        {"cy": 1, "0xAB": 3, "=x": 4, "007": 5},
        ["cy"],
    )


def test_earlier_scores_are_matched_by_their_type_too(workers):
    table = scores(["terminal:1", "1", "9"], type=["terminal", "customer", "terminal"])
    assert previous_columns(read_graph(workers, CARDS, node_type="terminal"), table) == ({1: 1, 9: 3}, [1])


def test_on_the_first_day_every_node_is_new(workers):
    assert previous_columns(read_graph(workers, PEOPLE), ScoreTable.empty("scores.csv")) == ({}, [])


def test_a_window_of_one_type_may_lack_every_known_node(workers):
    graph = read_graph(workers, CARDS, since=2, node_type="terminal")
    assert Labels.of(graph, {8: 1}).absent == {"8": 1}
