"""The table, the groups, the reasons and the page of a partitioned graph."""

import base64
import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from owleye import OwlEye, cluster, synthetic
from owleye.atomic import OutputError, check_output_folder, replacing_folder
from owleye.cluster import subgraph, subgraph_analysis, writing
from owleye.cluster.workers import ClusterError
from owleye.explain import Explainer, explain
from owleye.explain.contributions import Contributions
from owleye.explain.event_reasons import EventReasons
from owleye.io import write_scores
from owleye.kinds import FAN
from owleye.learning.features import Feature
from owleye.learning.links import LINKS
from owleye.report import write_report
from owleye.report.cases import Cases
from tests.cluster.inline import InlineWorkers
from tests.frozen import FROZEN


@pytest.fixture(scope="module")
def log():
    """On one machine, and on a cluster."""
    detector, graph = OwlEye.load(FROZEN), synthetic.generate_log(1500, seed=2).graph
    return detector.analyse(graph), detector.analyse(graph, cluster=InlineWorkers(3))


@pytest.fixture
def little_room(monkeypatch):
    def limit(events):
        monkeypatch.setattr(subgraph, "MAX_EVENTS", events)
        monkeypatch.setattr(subgraph, "MIN_EVENTS", events)

    return limit


def saved_page(analysis, folder, **options):
    write_report(analysis, folder / "page.html", top=5, **options)
    text = (folder / "page.html").read_text()
    return text, json.loads(gzip.decompress(base64.b64decode(re.search(r"H4sI[\w+/=]+", text)[0])))


def fan_in():
    """300 accounts each pay a mule 9,900 within hours, among ordinary payments."""
    rng = np.random.default_rng(0)
    ends = rng.integers(1500, size=(2, 6000)).astype(str).astype(object)
    times, amounts = 1.77e9 + rng.integers(90 * 86_400, size=6000), rng.lognormal(4, 1, 6000).round(2)
    ends[0, :300], ends[1, :300], amounts[:300] = [*map(str, range(300))], "mule", 9900
    times[:300] = 1.773e9 + rng.integers(18_000, size=300)
    return pd.DataFrame({"payer": ends[0], "payee": ends[1], "time": times, "amount": amounts})


def test_a_flagged_hub_that_fits_is_fetched_whole(frozen, little_room):
    little_room(1500)
    part = frozen.analyse(fan_in(), {"mule": 1}, cluster=InlineWorkers(2)).subgraph()
    assert part.graph.event_table()["target"].value_counts()["mule"] == 300


def test_counts_at_a_hub_that_does_not_fit_are_whole_or_bounds(frozen, little_room, tmp_path):
    little_room(280)
    known = {str(at): 1 for at in range(0, 300, 10)}
    analysis = frozen.analyse(fan_in(), known, cluster=InlineWorkers(2))
    part = analysis.subgraph()
    (mule,) = part.graph.locate(["mule"])
    words = EventReasons(Explainer(part).event_words)
    fans = [words.evidence(FAN, node) for node in part.graph.neighbours_of(mule).tolist()]
    assert fans and all(re.match(r"one of at least \d+ accounts that sent at least", it.text) for it in fans)
    case = next(Cases(part, 0.05).node_cases(np.array([mule]), 10))
    assert case["neighbours"]["total"] == case["events"]["total"] == 300
    text = Contributions(part.scorers[0], words._nodes, None)._link_text(Feature(LINKS), mule)
    assert text == "of its 300 neighbours, 30 are confirmed and 0 cleared"


def test_new_nodes_are_listed_however_low_they_rank(frozen, log, tmp_path, monkeypatch):
    monkeypatch.setattr(subgraph_analysis, "MAX_FLAGGED", 20)
    earlier = log[0].to_frame().assign(flagged=lambda table: table["rank"] <= 50)
    analysis = frozen.analyse(log[0].graph, previous=earlier, cluster=InlineWorkers(2))
    queue = saved_page(analysis, tmp_path)[1]["saved"]["queues"][1]
    assert [row["rank"] for row in queue["nodes"]] == [51, 52, 53, 54, 55]


def test_a_small_logs_table_and_groups_are_those_of_one_machine(log):
    theirs, ours = log
    pd.testing.assert_frame_equal(
        ours.to_frame().drop(columns="rank"), theirs.to_frame().drop(columns="rank"), atol=1e-4
    )
    assert (ours.to_frame()["rank"] - theirs.ranks).abs().max() <= 2
    assert [*map(str, ours.groups())] == [*map(str, theirs.groups())] != []
    assert ours.groups()[0].events.to_numpy().tolist() == theirs.groups()[0].events.to_numpy().tolist()
    assert ours.to_frame(top=7)["node"].tolist() == theirs.graph.node_ids()[theirs.top(7)].tolist()


def test_a_third_of_the_events_show_the_top_groups_with_the_whole_logs_figures(log, little_room):
    theirs, ours = log[0], log[1].with_known({})
    little_room(room := len(theirs.graph.log) // 3)
    assert room / 2 < len(ours.subgraph().graph.log) <= room
    assert [*map(str, ours.groups()[:3])] == [*map(str, theirs.groups()[:3])]
    for one, other in zip(ours.groups()[:5], theirs.groups()[:5], strict=True):
        assert one.kind == other.kind and len({*one.nodes} ^ {*other.nodes}) <= 0.1 * len(other.nodes)
    found, expected = (each.to_frame()["reason"][theirs.top(30)] for each in (ours, theirs))
    # Of a target that was not fetched whole, some of the other users are not known.
    ours, theirs = (
        each.str.extract(r"(.*?)(?:same as (at least )?(\d+) accounts besides)?$")
        for each in (found, expected)
    )
    assert (ours[0] == theirs[0]).mean() >= 0.9
    bounded = ours[1].notna()
    assert bounded.any() and (ours[2][bounded].astype(int) <= theirs[2][bounded].astype(int)).all()
    assert ours[2][~bounded].equals(theirs[2][~bounded])


def test_a_reason_says_so_if_not_all_the_events_are_at_hand(log, little_room):
    theirs, ours = log[0], log[1].with_known({})
    little_room(200)
    table, events = ours.to_frame(), theirs.graph.event_table()
    counts = pd.concat([events["source"], events["target"]]).value_counts()
    stated = (
        table.set_index("node")["reason"].str.extract(r"has ([\d,]+) payments, of which not all")[0].dropna()
    )
    assert len(stated) > 20
    assert stated.str.replace(",", "").astype(int).tolist() == counts[stated.index].tolist()
    assert ((table["reason"] != "") == table["flagged"]).all()
    part = ours.subgraph()
    assert all(part.graph.complete[group.indices].all() for group in ours.groups())


def test_no_reason_counts_links_that_were_left_behind(frozen, little_room):
    graph = synthetic.generate(15_000, features="table", width=6, seed=1).graph
    little_room(1500)
    table = frozen.analyse(graph, cluster=InlineWorkers(2)).to_frame()
    stated = (
        table["reason"]
        .str.extract(r"has ([\d,]+) neighbours? \(usually")[0]
        .dropna()
        .str.replace(",", "")
        .astype(int)
    )
    assert len(stated) > 20 and stated.tolist() == graph.degrees[stated.index].tolist()
    assert not table["reason"].str.contains("% of nodes are as").any()
    assert table["reason"].str.contains("% of 4,096 sampled nodes are as").any()


def test_the_page_gives_the_whole_logs_counts_and_ranks(log, little_room, tmp_path):
    def page(analysis):
        text, data = saved_page(analysis, tmp_path)
        queue = data["saved"]["queues"][0]
        ranked = [(row["id"], row["rank"]) for row in queue["nodes"]]
        return (
            re.search(r'(?s)<ul class="facts">.*?</ul>', text)[0],
            data["terms"],
            ranked,
            queue["totals"]["nodes"],
        )

    little_room(2000)
    known = {log[0].graph.id_of(0): 0}
    assert page(log[1].with_known(known)) == page(log[0].with_known(known))


def test_earlier_ranks_come_from_a_folder_that_the_workers_wrote(frozen, log, tmp_path):
    log[1].write(tmp_path / "earlier")
    later = synthetic.generate_log(400, seed=3).graph
    ours, theirs = (
        frozen.analyse(later, previous=tmp_path / "earlier", cluster=it) for it in (InlineWorkers(2), None)
    )
    columns = ["node", "previous_rank", "new"]
    pd.testing.assert_frame_equal(ours.to_frame()[columns], theirs.to_frame()[columns])
    assert ours.to_frame()["new"].sum() > 0
    write_report(ours, tmp_path / "page.html", top=3)
    assert "compared with" in (tmp_path / "page.html").read_text()


def test_a_folder_a_file_and_a_stream_hold_the_same_table(log, tmp_path):
    ours, stream = log[1], io.StringIO()
    for destination in tmp_path / "parts", tmp_path / "one.parquet", tmp_path / "one.csv", stream:
        ours.write(destination)
    assert sorted(it.name for it in (tmp_path / "parts").iterdir()) == [
        f"part-0000{at}.parquet" for at in range(3)
    ]
    assert stream.getvalue() == (tmp_path / "one.csv").read_text()
    table = pd.read_parquet(tmp_path / "parts")
    pd.testing.assert_frame_equal(table, pd.read_parquet(tmp_path / "one.parquet"))
    assert table["score"].tolist() == ours.to_frame()["score"].tolist()
    assert pd.read_csv(tmp_path / "one.csv")["rank"].tolist() == table["rank"].tolist()


def test_a_folder_of_earlier_scores_is_replaced_whole_and_no_other_is(log, tmp_path):
    folder = tmp_path / "scores"
    log[1].write(folder)
    (folder / "part-00002.parquet").rename(folder / "part-00009.parquet")
    log[1].write(folder)
    assert len(pd.read_parquet(folder)) == len(log[0].scores) and [*tmp_path.iterdir()] == [folder]
    pd.DataFrame({"payer": [1]}).to_parquet(folder / "part-00000.parquet")
    with pytest.raises(OutputError, match="no part of earlier scores"):
        log[1].write(folder)
    assert pd.read_parquet(folder / "part-00000.parquet").columns.tolist() == ["payer"]


def test_a_file_put_in_the_folder_while_the_workers_write_is_kept(tmp_path):
    folder = tmp_path / "scores"
    folder.mkdir()
    with pytest.raises(OutputError, match=r"holds notes\.txt"), replacing_folder(folder):
        (folder / "notes.txt").write_text("mine")
    assert [*tmp_path.rglob("*")] == [folder, folder / "notes.txt"]


@pytest.mark.parametrize("locked", ["scores", "."])
def test_a_folder_that_may_not_be_replaced_is_refused_before_the_work(tmp_path, monkeypatch, locked):
    (tmp_path / "scores").mkdir()
    monkeypatch.setattr("os.access", lambda path, _: not (tmp_path / locked).samefile(path))
    with pytest.raises(OutputError, match="no permission"):
        check_output_folder(tmp_path / "scores")


@pytest.mark.parametrize("name", ["scores", "scores.csv", None])
def test_a_failure_while_writing_leaves_the_earlier_output(log, tmp_path, monkeypatch, name):
    def contents():
        return {it: it.read_bytes() for it in tmp_path.rglob("*") if it.is_file()}, stream.getvalue()

    def lost_at_the_last(futures):
        if futures[-1] is tables[-1].blocks[-1] or len(futures) > 1:
            raise ClusterError("lost")
        return InlineWorkers.gather(workers, futures)

    stream, columns, tables, apply = io.StringIO(), log[1].columns(), [], writing.apply
    destination, workers = stream if name is None else tmp_path / name, columns["score"].workers
    log[1].write(destination, 0.2)
    before = contents()
    monkeypatch.setattr(writing, "apply", lambda *given: tables.append(apply(*given)) or tables[-1])
    monkeypatch.setattr(workers, "gather", lost_at_the_last)
    with pytest.raises(ClusterError):
        writing.write_scores(columns, destination)
    assert contents() == before and len([*tmp_path.iterdir()]) == bool(name)


@pytest.mark.parametrize("method", ["explain", "add_patterns", "fit"])
def test_what_needs_a_whole_graph_says_so(frozen, planted, method):
    graph = cluster.read_graph(planted.graph, InlineWorkers(2))
    with pytest.raises(ValueError, match="on a cluster"):
        getattr(frozen, method)(graph, *[[0]] * (method == "explain"))


def test_scores_and_flags_come_back_as_arrays(frozen, planted):
    found = frozen.decision_function(planted.graph, cluster=InlineWorkers(2))
    np.testing.assert_allclose(found, frozen.decision_function(planted.graph), atol=1e-4)
    assert (
        frozen.predict(planted.graph, cluster=InlineWorkers(2)).tolist()
        == frozen.predict(planted.graph).tolist()
    )


def test_a_clusters_analysis_serves_as_the_previous_one_on_one_machine(frozen, log):
    table = frozen.analyse(log[0].graph, previous=log[1]).to_frame()
    assert not table["new"].any() and (table["previous_rank"] - table["rank"]).abs().max() <= 2


def test_what_a_clusters_analysis_cannot_do_is_refused_plainly(log, tmp_path):
    with pytest.raises(ValueError, match="on one machine"):
        explain(log[1], [0])
    with pytest.raises(ValueError, match="`write`"):
        write_scores(log[1].columns(), tmp_path / "scores.csv")
    with pytest.raises(ValueError, match="top must be"):
        log[1].to_frame(top=-1)
