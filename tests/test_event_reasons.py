"""A reason states only what the events hold."""

import numpy as np
import pytest

from owleye import Events, Graph
from owleye.explain.event_reasons import EventReasons
from owleye.explain.wording import within
from owleye.statistics.settings import ProfileSettings


def reason(kind, *rows, types=None):
    """Node 0's, with `source, target, time, amount` rows beside the payments of 50 between 20 and 21."""
    others = [(20, 21, time, 50 + time % 2) for time in range(0, 1001, 1)]
    sources, targets, times, amounts = np.array([*rows, *others], float).T
    names = (
        {"types": [types.get(at, 0) for at in range(22)], "type_names": "abc"}
        if types
        else {"types": [0] * 22, "type_names": ["account"]}
    )
    graph = Graph.from_events(Events(sources, targets, times, {"amount": amounts}), 22, **names)
    return EventReasons(graph, ProfileSettings(), str).text(kind, 0)


def test_a_cycle_is_found_however_often_it_goes_round():
    laps = [(at % 6, (at + 1) % 6, at / 100, 9900) for at in range(600)]
    assert reason("cycle", *laps).endswith("0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 0")
    assert reason("cycle", (0, 1, 3, 900), (1, 2, 2, 900), (2, 0, 1, 900)) is None  # against time


def test_a_shop_that_refunds_its_customers_is_no_ring():
    refunds = [row for at in range(1, 9) for row in ((at, 0, 1, 900), (0, at, 2, 900))]
    assert reason("ring", *refunds) is None
    assert reason("ring", *refunds, (1, 2, 2, 900)).startswith("one of a ring of 9 accounts")


def test_a_total_covers_every_event_or_is_not_given():
    mule = (1, 0, 1, 600), (2, 0, 2, 400), (0, 3, 4, 900)
    assert reason("pass-through", *mule) == (
        "received a total amount of 1,000 from 2 accounts, and sent on 90%, each part within 3 time units"
    )
    assert reason("pass-through", *mule, (4, 0, 500, 1e6), types={4: 1}) is None
    assert reason("pass-through", *mule, (4, 0, np.nan, 1e6)) is None
    assert reason("pass-through", (1, 0, 1, -10), (0, 3, 4, -10)) is None


def test_a_row_with_two_targets_counts_once():
    rows = [(0, 1 + at % 2, 100 * at, amount) for at, amount in enumerate([40, 50, 60, 900])]
    copies = [(0, 9, time, amount) for _, _, time, amount in rows]
    expected = "sent 1 event with amount 900 (its other 3 events: 40 to 60)"
    assert reason("out of character", *rows, *copies, types={1: 1, 2: 1, 9: 2}) == expected
    assert reason("out of character", *rows[:3], (0, 5, 300, 900), types={1: 1, 2: 1}) == expected


def test_one_small_payment_does_not_make_the_others_large():
    assert (
        reason("out of character", *((0, 1, 100 * at, x) for at, x in enumerate([1, 50, 52, 48, 55]))) is None
    )


def test_payments_to_itself_are_named():
    assert reason("structuring", *((0, 0, at / 10, 9000) for at in range(20))).startswith(
        "sent 20 events with amount 9,000"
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
