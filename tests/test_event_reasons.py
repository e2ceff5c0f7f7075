"""A reason states only what the events hold."""

import numpy as np
import pytest

from owleye import Events, Graph, synthetic
from owleye.explain import explain
from owleye.explain.event_reasons import EventReasons
from owleye.statistics.settings import ProfileSettings
from owleye.tracing.log import IndexedLog
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords, within


def reason(kind, *rows, **options):
    found = evidence(kind, *rows, **options)
    return found and found.text


def evidence(kind, *rows, types=None, column="amount", start=0, unit=1):
    """Node 0's, with `source, target, time, amount` rows beside the payments of 50 between 20 and 21."""
    others = [(20, 21, time, 50 + time % 2) for time in range(0, 1001, 1)]
    sources, targets, times, amounts = np.array([*rows, *others], float).T
    names = (
        {"types": [types.get(at, 0) for at in range(22)], "type_names": "abc"}
        if types
        else {"types": [0] * 22, "type_names": ["account"]}
    )
    graph = Graph.from_events(Events(sources, targets, start + unit * times, {column: amounts}), 22, **names)
    return EventReasons(EventWords(IndexedLog(graph, ProfileSettings()), NodeWords(graph))).evidence(kind, 0)


def test_a_cycle_is_found_however_often_it_goes_round():
    laps = [(at % 6, (at + 1) % 6, at / 100, 9900) for at in range(600)]
    assert reason("cycle", *laps).endswith("0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 0")
    assert reason("cycle", (0, 1, 3, 900), (1, 2, 2, 900), (2, 0, 1, 900)) is None  # against time


def test_a_shop_that_refunds_its_customers_is_no_ring():
    refunds = [row for at in range(1, 9) for row in ((at, 0, 1, 900), (0, at, 2, 900))]
    assert reason("ring", *refunds) is None
    assert reason("ring", *refunds, (1, 2, 2, 900)).startswith("one of 9 accounts")


def test_a_total_covers_every_event_or_is_not_given():
    mule = (1, 0, 1, 600), (2, 0, 2, 400), (0, 3, 4, 900)
    assert reason("pass-through", *mule) == (
        "received 1,000 in all from 2 accounts, and sent on 90%, each part within 3 time units"
    )
    assert reason("pass-through", *mule, (4, 0, 500, 1e6), types={4: 1}) is None
    assert reason("pass-through", *mule, (4, 0, np.nan, 1e6)) is None
    assert reason("pass-through", (1, 0, 1, -10), (0, 3, 4, -10)) is None


def test_a_row_with_two_targets_counts_once():
    rows = [(0, 1 + at % 2, 100 * at, amount) for at, amount in enumerate([40, 50, 60, 900])]
    copies = [(0, 9, time, amount) for _, _, time, amount in rows]
    expected = "made 1 payment of 900; its other 3 were between 40 and 60"
    assert reason("out of character", *rows, *copies, types={1: 1, 2: 1, 9: 2}) == expected
    assert reason("out of character", *rows[:3], (0, 5, 300, 900), types={1: 1, 2: 1}) == expected


def test_one_small_payment_does_not_make_the_others_large():
    assert (
        reason("out of character", *((0, 1, 100 * at, x) for at, x in enumerate([1, 50, 52, 48, 55]))) is None
    )


def test_payments_to_itself_are_named():
    assert reason("structuring", *((0, 0, at / 10, 9000) for at in range(20))).startswith(
        "made 20 payments of 9,000"
    )


@pytest.mark.parametrize(
    ("length", "seconds", "text"),
    [
        (3601, 1, "61 minutes"),
        (7201, 1, "3 hours"),
        (259_200_000, 1e-3, "3 days"),
        (12.341, None, "12.4 time units"),
    ],
)
def test_durations_are_rounded_up(length, seconds, text):
    assert within(length, seconds) == f"within {text}"


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("amount", "paid 9,900 to each of 8 accounts within 7 seconds; usually 51"),
        ("amount (EUR)", "paid 9,900 EUR to each of 8 accounts within 7 seconds; usually 51"),
        ("seconds", "sent 8 events with seconds 9,900 to 8 accounts within 7 seconds; usually 51"),
    ],
)
def test_a_reason_uses_the_words_and_units_of_the_log(column, text):
    rows = [(0, 1 + at, at, 9900) for at in range(8)]
    assert reason("fan-in or fan-out", *rows, column=column, start=1_800_000_000) == text


def test_a_run_of_the_amount_that_it_always_pays_is_not_the_reason():
    habit = [(0, 1 + at % 9, 50 * at, 12) for at in range(20)] + [(0, 1 + at, 500.5, 12) for at in range(9)]
    assert "9,900" in reason(
        "fan-in or fan-out", *habit, *((at, 0, 700 + 9 * at, 9900) for at in range(1, 5))
    )


def test_days_count_whole_if_the_hours_are_not_known():
    rows = [(0, 1 + at, at // 4, 9900) for at in range(8)]
    assert "within 2 days" in reason("fan-in or fan-out", *rows, start=20_000 * 86_400, unit=86_400)


def test_only_the_meetings_stand_behind_a_lockstep():
    meetings = [(node, target, 100 * target + node, 50) for node in (0, 1) for target in (5, 6)]
    assert sorted(evidence("lockstep", *meetings, (0, 5, 900, 50)).events) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("layout", "labels"), [("payments", 0), ("cards", 0), ("reviews", 0), ("payments", 4)]
)
def test_the_table_has_the_first_reason_of_each_full_explanation(frozen, layout, labels):
    analysis = frozen.analyse(synthetic.generate_log(800, layout=layout, rate=0.04, seed=3).graph)
    analysis = analysis.with_known(
        {analysis.graph.id_of(it): at % 2 for at, it in enumerate(analysis.top(labels))}
    )
    nodes = np.flatnonzero(analysis.flags(0.1) & (analysis.known != 1))
    expected = [str(each.reasons[0]) for each in explain(analysis, nodes)]
    assert analysis.columns(0.1)["reason"][nodes].tolist() == expected
