"""In a window, a node that departs from its own earlier events stands out, and its reason says how."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from owleye import OwlEye, as_graph, read_graph, synthetic
from owleye.explain import explain
from owleye.io import write_graph
from owleye.kinds import UNLIKE_HISTORY
from owleye.report.cases import Cases
from owleye.statistics.history import HistorySettings, departures
from tests.frozen import FROZEN
from tests.test_explain import rebuilt_score

DAY = 86_400
JUNE_1 = 1_780_272_000  # 2026
JUNE_15 = {"since": "2026-06-15", "until": "2026-06-16"}


def payments(customer, days, amounts):
    times = JUNE_1 + (np.array(days) - 0.5) * DAY + 60 * np.arange(len(days))
    shops = [f"s{at % 40}" for at in range(len(days))]
    return pd.DataFrame({"customer_id": customer, "shop_id": shops, "time": times, "amount": amounts})


def ordinary(count=9000):
    """300 customers, who typically pay from 10 to 200, over 16 days."""
    rng = np.random.default_rng(0)
    customers, typical = rng.integers(300, size=count), np.geomspace(10, 200, 300)
    return pd.DataFrame(
        {
            "customer_id": [f"c{it}" for it in customers],
            "shop_id": [f"s{it}" for it in rng.integers(40, size=count)],
            "time": JUNE_1 + rng.integers(16 * DAY, size=count),
            "amount": (typical[customers] * rng.lognormal(0, 0.3, count)).round(2),
        }
    )


BEFORE = [*range(1, 15)]
LOG = pd.concat(
    [
        ordinary(),
        payments(
            "robbed", [*BEFORE, 15], [*[8, 10] * 6, 10, 14, 112.5]
        ),  # less than a fifth of the others pay
        payments("rich", [*BEFORE, 15], [*[4000, 6000] * 7, 5500]),
        payments("new", [15], [45]),
        payments("new and large", [15], [90_000]),
        payments("busy", [*BEFORE, *[15] * 40], np.linspace(30, 60, 54)),
    ],
    ignore_index=True,
)


@pytest.fixture(scope="module")
def analysis():
    return OwlEye.load(FROZEN).analyse(read_graph(LOG, **JUNE_15, node_type="customer"))


def log_odds(graph, **settings):
    members, columns = graph.node_types() == "customer", list(graph.events.values)
    found = departures(graph.events, graph.history, columns, members, HistorySettings(**settings))
    return pd.Series(found.log_odds, graph.ids)[members]


def test_those_who_depart_from_their_history_lead_and_the_rich_and_the_new_do_not(analysis):
    odds = log_odds(analysis.graph)
    assert set(odds.index[odds > 10]) == {"robbed", "new and large", "busy"}
    assert (odds > 0).mean() < 0.05
    assert max(odds["rich"], odds["new"]) < -10


def test_a_modest_amount_on_a_frugal_card_is_flagged_only_with_the_history(analysis, frozen):
    (robbed,) = analysis.graph.locate(["robbed"])
    alone = frozen.analyse(replace(analysis.graph, history=None))
    assert analysis.ranks[robbed] <= 5 < 15 < alone.ranks[robbed]
    assert (analysis.scores >= alone.scores).all()


def test_without_history_a_window_scores_as_a_file_of_its_own(frozen):
    own = LOG[LOG.time.between(JUNE_1 + 14 * DAY, JUNE_1 + 15 * DAY, "left")].reset_index(drop=True)
    window = frozen.analyse(read_graph(LOG, **JUNE_15, history=0))
    assert window.to_frame().equals(frozen.analyse(own).to_frame())


@pytest.mark.parametrize(
    ("node", "text"),
    [
        ("robbed", "paid 112.50 on 2026-06-15, while its 14 earlier payments were typically 10, at most 14"),
        ("new and large", "paid 90,000 on 2026-06-15, while it has no earlier payments and those of others"),
        ("busy", "made 40 payments within 39 minutes, against 14 in the 14 days before"),
    ],
)
def test_the_reason_gives_the_numbers(analysis, node, text):
    graph = analysis.graph
    scorer = replace(
        analysis.scorers[0], history_shifts=np.full(graph.num_listed, 9.0)
    )  # whatever the model says
    (found,) = explain(replace(analysis, scorers=(scorer,)), graph.locate([node]))
    assert (found.reasons[0].kind, found.reasons[0].text[: len(text)]) == (UNLIKE_HISTORY, text)
    assert sum(found.shares.values()) == pytest.approx(1)


def test_the_table_the_explanation_and_the_page_tell_the_same(analysis):
    (found,) = explain(analysis, analysis.graph.locate(["robbed"]))
    reason = analysis.to_frame().set_index("node").reason["robbed"]
    assert reason == str(found.reasons[0]) and reason.startswith("unlike its history: paid 112.50")
    assert analysis.graph.event_table(found.rows).amount.tolist() == [112.5]
    (case,) = Cases(analysis, 0.05).node_cases(analysis.graph.locate(["robbed"]), most=20)
    assert (case["row"]["title"], case["row"]["text"]) == (UNLIKE_HISTORY, found.reasons[0].text)


def test_flagged_nodes_beyond_those_that_are_searched_get_the_reason_too(analysis, monkeypatch):
    monkeypatch.setattr("owleye.explain.column.EXPLAINED", 0)
    assert "paid 112.50" in analysis.to_frame().set_index("node").reason["robbed"]


def test_earlier_misuse_does_not_hide_more_of_it(frozen):
    log = pd.concat([LOG, payments("robbed", [12, 13, 14], [120, 130, 100])], ignore_index=True)
    frame = frozen.analyse(read_graph(log, **JUNE_15)).to_frame().set_index("node")
    assert frame.reason["robbed"].endswith(
        "its 17 earlier payments were typically 10, and 2 of them as large"
    )


def test_a_row_with_two_targets_is_one_earlier_payment(frozen):
    log = LOG.assign(device_id="d" + LOG.customer_id)
    graph = read_graph(log, **JUNE_15, source="customer_id", target=["shop_id", "device_id"])
    assert "its 14 earlier payments" in frozen.analyse(graph).to_frame().set_index("node").reason["robbed"]


@pytest.mark.parametrize(
    "changed",
    [
        LOG.sample(frac=1, random_state=0).reset_index(drop=True),
        LOG.assign(amount=LOG.amount * -100),
        LOG.assign(time=LOG.time * 1000),
        LOG[LOG.time < JUNE_1 + 15 * DAY].reset_index(drop=True),
    ],
)
def test_order_units_signs_and_later_events_do_not_matter(analysis, changed):
    expected = log_odds(analysis.graph)
    assert log_odds(read_graph(changed, **JUNE_15))[expected.index].to_numpy() == pytest.approx(
        expected.to_numpy()
    )


def test_a_day_on_which_everyone_pays_more_is_no_departure():
    log = ordinary()
    log.loc[log.time >= JUNE_1 + 14 * DAY, "amount"] *= 3
    assert (log_odds(read_graph(log, **JUNE_15)) > 0).mean() < 0.05


def test_a_top_rating_is_no_departure():
    log = ordinary().rename(columns={"amount": "rating"})
    log["rating"] = np.where(log.customer_id.isin(["c5", "c6", "c7"]), 10, 1 + log.index % 2)
    log = pd.concat([log, payments("c8", [15], 10).rename(columns={"amount": "rating"})], ignore_index=True)
    assert log_odds(read_graph(log, **JUNE_15))["c8"] < -10
    log.loc[len(log) - 1, "rating"] = 500  # so they were small whole amounts
    assert log_odds(read_graph(log, **JUNE_15))["c8"] > 10


def test_each_currency_is_compared_with_itself():
    log = pd.concat(
        [LOG.assign(currency="EUR"), ordinary().eval("amount = amount * 160").assign(currency="JPY")]
    )
    odds = log_odds(read_graph(log.reset_index(drop=True), **JUNE_15))
    assert set(odds.index[odds > 10]) == {"robbed", "new and large", "busy"}


def test_a_few_earlier_events_change_no_score(frozen):
    log = LOG[LOG.time >= JUNE_1 + 14 * DAY - 600].reset_index(drop=True)
    graph = read_graph(log, **JUNE_15)
    assert 0 < len(graph.history.events) < 20
    assert (frozen.decision_function(graph) == frozen.decision_function(replace(graph, history=None))).all()


def test_labels_about_other_nodes_keep_what_the_history_found(analysis):
    known = analysis.with_known({"busy": 1, "c100": 0, "c200": 0, "c250": 0})
    assert known.ranks[analysis.graph.locate(["robbed"])[0]] <= 4


@pytest.mark.parametrize("known", [{}, {"busy": 1, "c100": 0, "c200": 0}])
def test_an_explanation_adds_up_to_the_score_with_what_the_history_added(analysis, known):
    (found,) = explain(analysis.with_known(known), analysis.graph.locate(["robbed"]))
    assert found.history > 2 and f"Moved {found.history:+.2f} by its history" in str(found)
    assert rebuilt_score(found, analysis.model.network.config) == pytest.approx(found.score, abs=1e-2)


def test_a_saved_log_scores_the_same_window_alike(analysis, frozen, tmp_path):
    write_graph(read_graph(LOG), tmp_path / "log.bin")
    frame = frozen.analyse(read_graph(tmp_path / "log.bin", **JUNE_15, node_type="customer")).to_frame()
    expected = analysis.to_frame().set_index("node").score
    assert frame.set_index("node").score[expected.index].to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-4
    )


def test_every_preset_scores_and_explains_a_window(detector):
    whole = synthetic.generate_log(300, seed=0).graph
    found = detector.analyse(as_graph(whole, since=np.median(whole.events.times)))
    assert np.isfinite(found.scores).all() and all(found.to_frame().query("flagged").reason)


def test_a_bad_day_of_real_cards_stands_out(data, shipped):
    folder = data.parent / "real" / "logs" / "cards_june"
    graph, misuse = (
        read_graph(folder, since="2018-06-15", until="2018-06-16"),
        pd.read_parquet(folder / "misuse.parquet"),
    )
    misused = misuse.source[pd.to_datetime(misuse.time, unit="s").dt.day == 15]
    frame = shipped.analyse(graph).to_frame().query("type == 'source'")
    assert average_precision_score(frame.node.isin(misused), frame.score) > 0.614  # the largest amount's
