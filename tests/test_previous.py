import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from owleye.io import write_scores


@pytest.fixture
def days(planted):
    """Two graphs that share the nodes 100 to 499."""
    return planted.graph.subgraph(np.arange(500)), planted.graph.subgraph(np.arange(599, 99, -1))


def expected(before, after):
    both = after.iloc[:, :7].merge(before, "left", "node", suffixes=("", "_before"))
    return both["rank_before"].fillna(0).tolist(), (both["flagged"] & (both["flagged_before"] != 1)).tolist()


def changes(frame):
    return frame["previous_rank"].fillna(0).tolist(), frame["new"].tolist()


@pytest.mark.parametrize("form", ["analysis", "frame", "indexed frame", "path"])
def test_the_table_gains_the_earlier_rank_and_what_is_new(form, frozen, days, tmp_path):
    before, plain = frozen.analyse(days[0]), frozen.analyse(days[1]).to_frame(0.1)
    write_scores(before.columns(0.1), tmp_path / "s.csv")
    table = before.to_frame(0.1)
    given = {"analysis": before, "frame": table, "indexed frame": table.set_index("node")}
    frame = frozen.analyse(days[1], previous=given.get(form, tmp_path / "s.csv")).to_frame(0.1)
    assert list(frame) == [*plain, "previous_rank", "new"]
    pd.testing.assert_frame_equal(frame.iloc[:, :7], plain)
    assert changes(frame) == expected(table, plain)
    assert frame["previous_rank"].isna().tolist() == [True] * 100 + [False] * 400
    assert 0 < frame["new"].sum() < frame["flagged"].sum()


def test_new_labels_keep_the_comparison(frozen, days):
    before = frozen.analyse(days[0]).to_frame()
    lowest = before[100:].nsmallest(1, "score")["node"].item()
    frame = frozen.analyse(days[1], previous=before).with_known({lowest: 1}).to_frame()
    assert changes(frame) == expected(before, frame)
    assert frame.set_index("node").loc[lowest, "new"]


def test_an_earlier_analysis_is_not_kept_alive(frozen, days):
    before = frozen.analyse(days[0])
    after, alive = frozen.analyse(days[1], previous=before), weakref.ref(before)
    del before
    gc.collect()
    assert alive() is None and after.changes()["new"].any()


@pytest.mark.parametrize(
    ("previous", "message"),
    [({1: 2}, "not a dict"), (pd.DataFrame({"node": ["x"], "rank": 1, "flagged": 1}), "no row matches")],
)
def test_a_wrong_table_is_refused_before_the_scoring(previous, message, frozen, days, monkeypatch):
    monkeypatch.setattr("owleye.analysis.checked_tables", None)
    with pytest.raises(ValueError, match=message):
        frozen.analyse(days[1], previous=previous)
