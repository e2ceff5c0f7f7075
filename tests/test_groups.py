"""Groups, on logs and graphs whose cases are written out here, and on generated ones."""

import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from bench.groups import logs, matched
from owleye import Graph, OwlEye, as_graph, read_graph
from owleye.explain import column, explain
from tests.frozen import FROZEN

START, HOUR, HUB = 1_800_000_000, 3600, "hub-0"


def ordinary(seed=0):
    """Two months among 1,000 accounts, of which a quarter goes to or from five hubs."""
    rng, count = np.random.default_rng(seed), 9000
    ends = np.char.add("acc-", rng.integers(1000, size=(2, count)).astype(str))
    ends[rng.integers(2, size=count // 4), np.arange(count // 4)] = np.char.add(
        "hub-", rng.integers(5, size=count // 4).astype(str)
    )
    times = START + rng.integers(1440 * HOUR, size=count)
    table = {
        "source": ends[0],
        "target": ends[1],
        "time": times,
        "amount": rng.lognormal(4, 0.8, count).round(2),
    }
    return pd.DataFrame(table).query("source != target")


def log_with(*cases):
    """A case is a list of `source, target, hour, amount`, where a number is an account."""
    rows = [
        (*(f"acc-{it}" if isinstance(it, int) else it for it in ends), START + int(hour * HOUR), amount)
        for case in cases
        for *ends, hour, amount in case
    ]
    return read_graph(
        pd.concat([ordinary(), pd.DataFrame(rows, columns=["source", "target", "time", "amount"])])
    )


def names(members):
    return {f"acc-{it}" for it in members}


def ring(members, hour, amount=9900):
    pairs = [(one, other) for one in members for other in members if one != other]
    return [(*pair, hour + at / 4, amount) for at, pair in enumerate(pairs)]


CASES = {
    "ring": (range(6), ring(range(6), 300)),
    "cycle": (range(10, 15), [(10 + at, 10 + (at + 1) % 5, 500 + at, 20_000 - 150 * at) for at in range(5)]),
    "fan-in": (range(20, 30), [(at, 20, 700 + at / 3, 4800 + at) for at in range(21, 30)]),
    "fan-out": (range(30, 39), [(30, at, 900 + at / 3, 2500) for at in range(31, 39)]),
    "pass-through": (
        range(40, 43),
        [
            (100 + 6 * mule + at, mule, 25 * mule + at, 1200 + 40 * at)
            for mule in range(40, 43)
            for at in range(6)
        ]
        + [(mule, 99, 25 * mule + 9, 7500) for mule in range(40, 43)],
    ),
    "lockstep": (
        range(50, 60),
        [
            (at, 80 + target, 200 * target + at / 50, 20 + at % 7 * 13)
            for at in range(50, 60)
            for target in range(1, 6)
        ],
    ),
}


@pytest.fixture(scope="module")
def analysis():
    return OwlEye.load(FROZEN).analyse(log_with(*(case for _, case in CASES.values())))


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_is_found_with_its_members_span_totals_and_events(analysis, kind):
    members, case = CASES[kind]
    (group,) = [each for each in analysis.groups() if names(members) & set(each.nodes)]
    assert (group.kind, set(group.nodes)) == (kind, names(members))
    planted = sorted(
        (f"acc-{one}", f"acc-{other}", START + int(hour * HOUR), it) for one, other, hour, it in case
    )
    assert sorted(group.events.itertuples(index=False, name=None)) == planted
    assert group.events.equals(analysis.graph.event_table().loc[group.events.index])
    assert group.span == (min(row[2] for row in planted), max(row[2] for row in planted))
    assert group.totals == {"amount": sum(row[3] for row in planted)}


def test_a_summary_says_who_did_what(analysis):
    summaries = {group.kind: group.summary().partition("; a usual")[0] for group in analysis.groups()[::-1]}
    assert (
        summaries["ring"] == "6 accounts paid each other: 30 payments of 9,900 within 8 hours, 297,000 in all"
    )
    assert summaries["fan-out"] == "acc-30 paid 8 accounts: 8 payments of 2,500 within 3 hours, 20,000 in all"
    assert (
        summaries["pass-through"]
        == "3 accounts received 23,400 from 18 accounts, and soon sent 22,500 on to acc-99"
    )


def test_the_table_and_the_explanations_agree_with_the_groups(analysis):
    groups, frame = analysis.groups(), analysis.to_frame().set_index("node")
    assert [each.score for each in groups] == sorted((each.score for each in groups), reverse=True)
    assert frame.group.dropna().to_dict() == {
        node: at for at, each in enumerate(groups, 1) for node in each.nodes
    }
    assert groups[0].score == pytest.approx(frame.score[groups[0].nodes].mean())
    assert ((frame.reason != "") == frame.flagged).all()
    (explanation,) = explain(analysis, analysis.graph.locate(["acc-10"]))
    assert frame.reason["acc-10"] == str(explanation.reasons[0])
    assert (explanation.group, set(explanation.partners)) == (frame.group["acc-10"], names(range(11, 15)))
    assert [(it.source, it.target, it.values) for it in explanation.events] == [
        ("acc-10", "acc-11", {"amount": 20_000}),
        ("acc-14", "acc-10", {"amount": 19_400}),
    ]
    assert "2027-02-05 04:00:00  acc-10 -> acc-11  amount 20,000" in str(explanation)
    assert json.loads(json.dumps(explanation.to_dict()))["events"][0]["time"] == START + 500 * HOUR


def test_flagged_nodes_beyond_the_highest_have_a_reason_too(analysis, monkeypatch):
    monkeypatch.setattr(column, "EXPLAINED", 3)
    frame = analysis.with_known({"acc-500": 1}).to_frame(0.2).set_index("node")
    assert ((frame.reason != "") == frame.flagged).all()
    assert frame.reason["acc-500"].startswith("confirmed")
    assert frame.reason.str.fullmatch(r"ring: one of the 6 members of group \d").sum() >= 3
    assert frame.reason.str.startswith("unusual activity: unusually high: ").any()


def test_a_cleared_node_leaves_its_group(analysis):
    groups = analysis.with_known({"acc-0": 0, "acc-1": 1}).groups()
    assert [set(each.nodes) for each in groups if "acc-1" in each.nodes] == [names(range(1, 6))]
    assert not any("acc-0" in each.nodes for each in groups)


def test_a_summary_counts_a_cleared_node_that_closes_a_cycle(analysis):
    (group,) = [each for each in analysis.with_known({"acc-10": 0}).groups() if "acc-11" in each.nodes]
    assert group.summary().startswith(
        "5 accounts, 4 of them members, paid each other in a circle: 5 payments"
    )


def test_groups_can_be_pickled(analysis):
    analysis.to_frame()
    assert str(pickle.loads(pickle.dumps(analysis)).groups()[0]) == str(analysis.groups()[0])


@pytest.mark.parametrize("senders", [15, 80])
def test_a_fan_in_is_found_though_its_collector_looks_ordinary(frozen, senders):
    fan = [(at, 0, 700 + at / 2, 5000 + 3 * at) for at in range(1, senders + 1)]
    group = frozen.analyse(log_with(fan)).groups()[0]
    assert (group.kind, set(group.nodes)) == ("fan-in", names(range(senders + 1)))


def test_a_slow_ring_of_unlike_amounts_is_found_whole(frozen):
    rng = np.random.default_rng(0)
    slow = [
        (one, other, rng.uniform(0, 1400), rng.uniform(1000, 30_000)) for one, other, *_ in ring(range(7), 0)
    ]
    group = frozen.analyse(log_with(slow)).groups()[0]
    assert (group.kind, set(group.nodes)) == ("ring", names(range(7)))


def test_a_hub_joins_no_rings_that_pass_their_own_amount_through_it(frozen):
    dealings = [(at, HUB, 302, 9900) for at in (0, 1, 6, 7)] + [(HUB, at, 304, 9900) for at in (2, 3, 8, 9)]
    groups = frozen.analyse(log_with(ring(range(6), 300), ring(range(6, 12), 300), dealings)).groups()
    assert {frozenset(each.nodes) for each in groups[:2]} == {
        frozenset(names(range(at, at + 6))) for at in (0, 6)
    }


@pytest.mark.parametrize("amount", [60, 9900])
def test_a_hub_that_two_rings_deal_with_joins_neither(frozen, amount):
    dealings = [
        (*ends, 100 * (at % 13), amount)
        for at in range(400)
        for ends in ((at, HUB), (HUB, at))[: 1 + (at < 12)]
    ]
    groups = frozen.analyse(log_with(ring(range(6), 300), ring(range(6, 12), 300), dealings)).groups()
    assert sorted(sorted(each.nodes) for each in groups[:2]) == sorted(
        map(sorted, (names(range(6)), names(range(6, 12))))
    )
    assert not any(HUB in each.nodes for each in groups)


def test_a_payroll_is_no_fan(frozen):
    wages = [(30, at, hour + at / 60, 2500) for at in range(31, 45) for hour in (100, 700, 1300)]
    assert not any("acc-30" in each.nodes for each in frozen.analyse(log_with(wages)).groups())


def test_an_honest_log_has_hardly_any_group(frozen):
    assert sum(len(frozen.analyse(ordinary(seed)).groups()) for seed in range(3)) <= 1


def test_the_order_of_the_rows_and_the_units_do_not_matter(frozen, analysis):
    table = analysis.graph.event_table().sample(frac=1, random_state=0)
    again = frozen.analyse(table.assign(amount=100 * table.amount, time=table.time / 60))
    assert {frozenset(each.nodes) for each in again.groups()} == {
        frozenset(each.nodes) for each in analysis.groups()
    }


def test_customers_on_one_device_are_a_group_and_those_of_one_shop_are_not(frozen):
    rng = np.random.default_rng(0)
    customers = rng.integers(600, size=5000)
    table = pd.DataFrame(
        {
            "customer": customers,
            "merchant": rng.zipf(1.6, 5000) % 80,
            "device": np.where(customers < 9, 999, customers),
            "amount": rng.lognormal(4, 0.7, 5000),
            "time": START + rng.integers(1440 * HOUR, size=5000),
        }
    )
    graph = read_graph(table, source="customer", target=["merchant", "device"], node_type="customer")
    (group,) = frozen.analyse(graph).groups()
    assert (group.kind, sorted(group.nodes)) == ("shared device", list(range(9)))
    assert set(group.events.target) == {"device:999"} and len(group.events) == (customers < 9).sum()


def test_a_graph_without_events_has_groups_too(frozen):
    network = nx.barabasi_albert_graph(1500, 3, seed=0)
    cliques, sides = [range(700, 712), range(900, 910)], (range(1100, 1107), range(1200, 1207))
    for members in cliques:
        network.add_edges_from(nx.complete_graph(members).edges)
        network.add_edges_from((0, member) for member in members)  # the largest hub knows them all
    network.add_edges_from((one, other) for one in sides[0] for other in sides[1])
    groups = frozen.analyse(as_graph(network)).groups()[:3]
    assert sorted(sorted(each.nodes) for each in groups) == [*map(list, cliques), [*sides[0], *sides[1]]]
    group = next(each for each in groups if 900 in each.nodes)
    assert (group.kind, group.span, group.totals, list(group.events)) == (
        "dense group",
        None,
        {},
        ["source", "target"],
    )
    assert len(group.events) == 45 and "100% of their pairs are linked" in str(group)


SMALL = {
    "one node": Graph.from_edges([], [], 1),
    "no edges": Graph.from_edges([], [], 60, np.arange(60.0)[:, None] ** 3),
    "self payments": pd.DataFrame(
        {"source": [*"abcd"] * 20, "target": [*"abcd"] * 19 + [*"bcda"], "amount": range(80)}
    ),
    "no times": ordinary().drop(columns="time")[:900],
    "no values": ordinary().drop(columns="amount")[:900],
    "gaps": ordinary()[:900].pipe(lambda it: it.mask(np.arange(it.size).reshape(it.shape) % 9 == 1)),
    "negative": ordinary()[:900].assign(amount=lambda it: 60 - it.amount),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", SMALL)
def test_any_graph_has_a_table_with_disjoint_groups(frozen, case):
    analysis = frozen.analyse(SMALL[case])
    members = [node for group in analysis.groups(0.5) for node in group.nodes]
    assert len(members) == len(set(members)) == analysis.to_frame(0.5).group.count()


def test_most_planted_groups_are_matched(frozen):
    hits = []
    for planted in logs(range(500, 504)):
        hits += matched([it for it in planted.groups if len(it) > 1], frozen.analyse(planted.graph).groups())
    assert len(hits) > 60 and np.mean(hits) >= 0.8
