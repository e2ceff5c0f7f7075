"""What a model finds in logs, and what it says about it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bench.obvious.logs import events
from owleye import Events, Graph, OwlEye, read_graph, synthetic
from owleye.evaluation import evaluate
from owleye.explain import explain
from owleye.report import write_report
from owleye.statistics.profile import Profiler

HOUR, START = 3600, 1.77e9


def among_hubs(planted, seed=0):
    """A log made without `owleye.synthetic`. Accounts 0 to 7 pay a fifth of it, and 8 to 15 get a fifth."""
    rng = np.random.default_rng(seed)
    ends = [
        np.where(
            rng.random(10_000) < 0.2, first + rng.integers(8, size=10_000), rng.integers(1200, size=10_000)
        )
        for first in (0, 8)
    ]
    honest = events(
        *ends, rng.lognormal(4, 1, 10_000).round(2), START + rng.uniform(-1000, 1000, 10_000) * HOUR
    )
    return read_graph(pd.concat([honest, planted]))


GROUP, RNG = np.arange(100, 109), np.random.default_rng(0)
PAIRS = GROUP[np.array(np.nonzero(1 - np.eye(9)))]
CASES = {
    "ring": (
        events(*PAIRS, 9900, START + np.linspace(0, 9.5, 72) * HOUR),
        GROUP,
        "one of 9 accounts that sent each other 72 payments of 9,900 within 10 hours; usually 5",
    ),
    "cycle": (
        events(GROUP[:4], np.roll(GROUP[:4], -1), [9000, 8900, 8800, 8700], START + np.arange(4) * HOUR),
        GROUP[:4],
        "the route is 100 -> 101 -> 102 -> 103 -> 100",
    ),
    "pass-through": (
        pd.concat(
            [
                events(GROUP[1:], 100, 1500, START + np.arange(8) * HOUR),
                events(100, 200, 11_800, [START + 9 * HOUR]),
            ]
        ),
        GROUP[:1],
        "received 12,916 in all from 20 accounts",
    ),
    "out of character": (
        events(100, 300 + np.arange(8), np.linspace(2000, 5000, 8), START + np.arange(8) * 600),
        GROUP[:1],
        "made 8 payments of between 2,000 and 5,000 within 70 minutes; its other 7",
    ),
    "structuring": (
        events(100, 101, np.linspace(9500, 9990, 12), START + np.arange(12) * 12 * HOUR),
        GROUP[:1],
        "12 payments of between 9,500 and 9,990 to 101",
    ),
    "lockstep": (
        events(GROUP[:, None], 300 + np.arange(6), 50, START + RNG.random((9, 6)) * HOUR),
        GROUP,
        "; two or more of the same as ",
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_plain_fraud_ranks_above_honest_hubs_and_the_reason_gives_its_facts(frozen, kind):
    planted, members, text = CASES[kind]
    graph = among_hubs(planted)
    analysis, nodes = frozen.analyse(graph), graph.locate(members)
    involved = len(np.unique(planted[["payer", "payee"]]))
    assert analysis.ranks[nodes].max() <= involved
    assert analysis.ranks[nodes].max() < analysis.ranks[graph.locate(range(16))].min()
    for explanation in explain(analysis, nodes):
        assert explanation.shares["events"] > 0.9
        assert explanation.reasons[0].kind == kind and text in explanation.reasons[0].text


@pytest.mark.parametrize("layout", synthetic.LOG_LAYOUTS)
def test_planted_logs_are_ranked_well(frozen, layout):
    results = [
        evaluate(frozen, synthetic.generate_log(1000, layout=layout, seed=seed).graph) for seed in range(3)
    ]
    assert np.mean([each.auprc for each in results]) > 0.7


def test_a_cycle_among_customers_who_otherwise_pay_only_shops(frozen):
    rng = np.random.default_rng(0)
    shopping = events(
        rng.integers(300, size=3000),
        rng.integers(1000, 1040, 3000),
        rng.lognormal(4, 1, 3000),
        START + rng.uniform(-1000, 1000, 3000) * HOUR,
    )
    graph = read_graph(pd.concat([shopping, CASES["cycle"][0]]))
    analysis = frozen.analyse(graph)
    assert graph.type_names == ("payer", "payee")
    assert sorted(graph.ids[analysis.top(4)]) == [100, 101, 102, 103]
    assert explain(analysis, analysis.top(1))[0].reasons[0].kind == "cycle"


def test_a_shared_device_connects_its_customers(frozen):
    rng = np.random.default_rng(0)
    customers = rng.integers(500, size=5000)
    log = pd.DataFrame(
        {"customer": customers, "merchant": rng.integers(60, size=5000), "amount": rng.lognormal(3, 1, 5000)}
    )
    log["device"] = np.where((customers < 10) & (rng.random(5000) < 0.5), 999, customers)
    graph = read_graph(log, source="customer", target=["merchant", "device"], node_type="customer")
    analysis = frozen.analyse(graph)
    assert sorted(graph.ids[analysis.top(10)]) == list(range(10))
    text = explain(analysis, analysis.top(1))[0].reasons[0].text
    assert text == "uses device:999, which is used by 10 customers; usually 1"


def test_each_type_is_measured_against_its_own_kind():
    rng = np.random.default_rng(0)
    log = Events(rng.integers(300, size=3000), 300 + rng.integers(10, size=3000), rng.random(3000))
    features = np.r_[rng.normal(size=300), rng.normal(1000, 1, 10)]
    customers, shops = Profiler(("degree", "top_size")).profiles(Graph.from_events(log, 310, features))
    assert (
        np.expm1(customers.statistic("degree", 0)[1]) < 10 < 150 < np.expm1(shops.statistic("degree", 0)[1])
    )
    assert max(shops.statistic("top_size", node)[0] for node in range(10)) < 3  # not 1000 deviations out


def changed(graph, log, features=None):
    return Graph.from_events(log, graph.num_nodes, features, types=graph.types, type_names=graph.type_names)


@pytest.mark.parametrize("layout", synthetic.LOG_LAYOUTS)
def test_order_units_and_the_calendar_change_nothing(frozen, layout):
    rng, graph = np.random.default_rng(0), synthetic.generate_log(600, layout=layout, seed=1).graph
    (value,) = graph.log.values.values()
    fee = rng.lognormal(size=len(value))
    log = replace(graph.log, times=graph.log.times // 86_400, values={"a": value, "b": fee})  # many ties
    expected = frozen.decision_function(changed(graph, log))
    log = replace(log, times=(log.times + 12_345) * 86.4e6, values={"b": fee * 1e-3, "a": value * 107})
    nodes = rng.permutation(graph.num_nodes)
    found = frozen.decision_function(changed(graph, log.take(rng.permutation(len(log)))).subgraph(nodes))
    np.testing.assert_allclose(found, expected[nodes], atol=0.01)


def test_direction_repeats_and_times_all_count(frozen):
    graph = synthetic.generate_log(400, seed=1).graph
    log, scores = graph.log, frozen.decision_function(graph)
    for other in (
        replace(log, sources=log.targets, targets=log.sources),
        log.take(np.r_[np.arange(len(log)), np.zeros(30, int)]),
        replace(log, times=np.random.default_rng(0).permutation(log.times)),
    ):
        assert np.abs(frozen.decision_function(changed(graph, other)) - scores).max() > 2


GRAPHS = {
    "payments": lambda: synthetic.generate_log(3000, seed=2).graph,
    "cards": lambda: synthetic.generate_log(3000, layout="cards", seed=2).graph,
    "reviews": lambda: synthetic.generate_log(5000, layout="reviews", events=8000, seed=2).graph,
    "table": lambda: synthetic.generate(5000, seed=2).graph,
    "words": lambda: synthetic.generate(3000, features="words", width=500, seed=2).graph,
    "no features": lambda: (
        synthetic.generate(5000, features=None, layout="communities", degree=5, seed=2).graph
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_one_more_edge_keeps_the_flags(frozen, name):
    rng, graph = np.random.default_rng(0), GRAPHS[name]()
    flags, old = frozen.predict(graph), graph.directed_edges()
    for _ in range(3):
        more = old.take(np.r_[np.arange(len(old)), rng.integers(len(old))])
        more.targets[-1] = rng.choice(old.targets)
        assert (frozen.predict(changed(graph, more, graph.features)) & flags).sum() >= 0.98 * flags.sum()


@pytest.mark.filterwarnings("error")
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_small_log_gets_finite_scores_and_reasons(data):
    nodes, count = data.draw(st.integers(1, 8)), data.draw(st.integers(0, 25))
    ends = data.draw(arrays(int, (2, count), elements=st.integers(0, nodes - 1)))
    numbers = arrays(float, count, elements=st.sampled_from([0, 1, 1, 2, -3, 9900, 1e-300, 1e300, np.nan]))
    log = Events(
        *ends, data.draw(st.none() | numbers), data.draw(st.dictionaries(st.sampled_from("ab"), numbers))
    )
    types = data.draw(st.none() | arrays(int, nodes, elements=st.integers(0, 2)))
    graph = Graph.from_events(log, nodes, types=types, type_names=("x", "y", "z"))
    analysis = OwlEye.load().analyse(graph, data.draw(st.sampled_from([None, {0: 1}])))
    assert np.isfinite(analysis.scores).all()
    assert not any("nan" in str(each) for each in explain(analysis, range(nodes)))


def test_labels_of_one_month_help_the_next(frozen):
    def month(seed):
        graph = among_hubs(events([], [], [], []).astype({"payer": int, "payee": int}), seed)
        received = np.bincount(graph.log.targets, graph.log.values["amount"], graph.num_nodes)
        return replace(graph, labels=received < np.quantile(received, 0.1))

    before = evaluate(frozen, month(2)).auprc
    assert evaluate(frozen.add_patterns(month(1)), month(2)).auprc > before + 0.3


def test_the_paper_preset_reads_a_log_as_totals(paper_file):
    log = pd.DataFrame({"payer": [0, 0, 1, 1], "payee": [1, 1, 2, 2], "amount": [10, 30, -5, None]})
    totals = [[2, 0, 40, 30, 0, 0], [2, 2, -5, -5, 40, 30], [0, 2, 0, 0, -5, -5]]
    detector = OwlEye.load(paper_file)
    expected = detector.decision_function(Graph.from_edges([0, 1], [1, 2], 3, totals))
    np.testing.assert_array_equal(detector.decision_function(log), expected)


def test_a_report_on_one_type_draws_the_others_too(detector, tmp_path):
    graph = synthetic.generate_log(200, layout="cards", seed=1).graph.listing("merchant")
    write_report(detector.analyse(graph, {"merchant-1": 1, "customer-1": 0}), tmp_path / "r.html")
    assert f"<b>{len(graph.log):,}</b> payments" in (tmp_path / "r.html").read_text()


def test_a_closed_group_with_ordinary_payments_ranks_first_and_is_named(frozen):
    rng, members = np.random.default_rng(0), 2000 + np.arange(40)
    pairs = members[np.array(np.triu_indices(40, 1))]
    times = START + rng.uniform(-1000, 1000, pairs.shape[1]) * HOUR
    graph = among_hubs(events(*pairs, rng.lognormal(4, 1, len(times)), times))
    analysis = frozen.analyse(graph)
    assert sorted(graph.ids[analysis.top(40)]) == members.tolist()
    assert any("one of 40 accounts" in each.reasons[0].text for each in explain(analysis, analysis.top(40)))
