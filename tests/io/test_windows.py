"""A folder of daily files is one log, and a window of it reads only what it needs."""

import datetime
import json

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from owleye import as_graph, read_graph
from owleye.atomic import check_output
from owleye.io import sources, table_formats, write_graph
from owleye.io.pieces import choose_pieces
from owleye.io.roles import Roles
from owleye.io.window import Window

DAY = 86_400
JUNE_1 = 1_780_272_000  # 2026
JUNE_15 = {"since": "2026-06-15", "until": "2026-06-16"}
# Four events a day for 20 days, from midnight on. An amount tells the day and the event: 15.2.
LOG = pd.DataFrame(
    {"payer": f"a{(day + at) % 7}", "payee": f"a{(day + at + 1) % 7}"}
    | {"time": pd.Timestamp(2026, 6, day, 6 * at), "amount": day + (at + 1) / 10}
    for day in range(1, 21)
    for at in range(4)
)
OF_JUNE_15 = [15.1, 15.2, 15.3, 15.4]


def amounts(graph):
    return sorted(graph.events.values["amount"].tolist())


def earlier_days(graph):
    return sorted({int(it) for it in graph.history.events.values["amount"]}) if graph.history else []


def save(folder, name, log=LOG, days=None, drop=()):
    """A file for each day. `name` is a pattern for strftime."""
    for day, rows in log.groupby(log.time.dt.floor("D") if days is None else days):
        (path := folder / day.strftime(name)).parent.mkdir(parents=True, exist_ok=True)
        rows = rows.drop(columns=list(drop))
        rows.to_csv(path, index=False) if ".csv" in name else rows.to_parquet(path)
    return folder


def in_unit(per_second):
    return LOG.assign(time=(LOG.time - pd.Timestamp(0)) // pd.Timedelta(seconds=1) * per_second)


def chosen(path, **window):
    choice = choose_pieces(sources.gather([path], "edges"), Roles(window=Window.of(**window)))
    return [(piece.source.name.removeprefix(f"{path}/"), piece.row_groups) for piece in choice.pieces]


@pytest.mark.parametrize("log", [LOG, in_unit(1), in_unit(1000), in_unit(10**9), LOG.astype({"time": str})])
@pytest.mark.parametrize(
    ("since", "until"),
    [
        ("2026-06-15", "2026-06-16"),
        ("2026-06-15", "2026-06-15"),
        (JUNE_1 + 14 * DAY, str(JUNE_1 + 15 * DAY)),
        (20260615, "20260616"),
        (datetime.date(2026, 6, 15), np.datetime64("2026-06-16")),
        ("2026-06-15T02:00+02:00", pd.Timestamp("2026-06-15 20:00", tz="America/New_York")),
    ],
)
def test_a_day_is_the_same_however_it_is_written(log, since, until):
    graph = read_graph(log, since=since, until=until)
    assert (amounts(graph), earlier_days(graph)) == (OF_JUNE_15, [*range(1, 15)])
    assert graph.notes[0] == (
        "window: from 2026-06-15 00:00 UTC up to but not including 2026-06-16 00:00 UTC (4 events)"
    )


def test_either_end_may_be_left_open():
    assert amounts(read_graph(LOG, since="2026-06-20 06:00")) == [20.2, 20.3, 20.4]
    first = read_graph(LOG, until="2026-06-01 12:00")
    assert (amounts(first), first.history) == ([1.1, 1.2], None)


@pytest.mark.parametrize(
    ("history", "days"),
    [(0, []), ("0", []), ("2d", [13, 14]), ("1 week", [*range(8, 15)]), (pd.Timedelta(hours=24), [14])],
)
def test_the_history_is_as_long_as_asked(history, days):
    assert earlier_days(read_graph(LOG, **JUNE_15, history=history)) == days


def test_the_look_back_is_thirty_days_or_thirty_windows():
    log = pd.DataFrame({"payer": "a", "payee": "b", "step": range(100), "amount": range(100)})
    assert earlier_days(read_graph(log, since=70, until=72)) == [*range(10, 70)]
    assert earlier_days(read_graph(log, since=70, until=72, history=3)) == [67, 68, 69]
    assert amounts(instant := read_graph(log, since=70, until=70)) == [70]
    assert earlier_days(instant) == [*range(40, 70)]
    dated = log.assign(step=JUNE_1 + log.step * DAY)
    assert earlier_days(read_graph(dated, since=JUNE_1 + 70 * DAY)) == [*range(40, 70)]
    assert earlier_days(read_graph(dated, since=JUNE_1 + 70 * DAY, history="all")) == [*range(70)]


def test_the_nodes_are_those_of_the_window_and_others_are_empty_ends_of_its_history(events_of):
    log = pd.DataFrame({"payer": [*"axxa"], "payee": [*"xbyb"], "step": [1, 2, 3, 4]})
    nodes = pd.DataFrame({"id": [*"zbaxy"], "age": [1, 2, 3, 4, 5], "label": [1, 0, 1, 0, 0]})
    graph = read_graph(log, nodes=nodes, since=4)
    assert (graph.ids.tolist(), graph.features.ravel().tolist()) == (["b", "a"], [2, 3])
    assert (graph.labels.tolist(), events_of(graph)) == ([0, 1], [("a", "b", 4)])
    earlier = graph.history.events
    assert (earlier.sources.tolist(), earlier.missing.tolist(), earlier.times.tolist()) == (
        [1, 0],
        [2, 1],
        [1, 2],
    )
    assert "not scored (no event in the window): 3 nodes" in graph.notes


def test_the_history_follows_its_nodes_when_one_type_is_listed():
    log = pd.DataFrame({"customer_id": ["c1", "c2", "c1", "c2"], "shop_id": "s", "step": [1, 2, 5, 5]})
    graph = read_graph(log, since=5, node_type="shop")
    earlier = graph.history.events
    assert (graph.ids[earlier.sources].tolist(), earlier.targets.tolist()) == (["c1", "c2"], [0, 0])


def test_only_the_labels_of_the_windows_events_count():
    log = pd.DataFrame({"payer": [*"abab"], "payee": [*"cccc"], "step": [1, 1, 2, 2], "fraud": [1, 0, 0, 1]})
    graph = read_graph(log, since=2)
    assert graph.labels[graph.locate(["a", "b"])].tolist() == [0, 1]


def test_graph_files_and_objects_have_windows_too(tmp_path):
    write_graph(whole := read_graph(LOG), tmp_path / "log.bin")
    linked = nx.from_pandas_edgelist(in_unit(1), "payer", "payee", True, nx.MultiDiGraph)
    for given in tmp_path / "log.bin", whole, linked, LOG:
        graph = as_graph(given, **JUNE_15, history="2d")
        assert (amounts(graph), earlier_days(graph)) == (OF_JUNE_15, [13, 14])
        assert sorted(graph.ids) == ["a1", "a2", "a3", "a4", "a5"]


def test_the_window_is_not_saved_with_the_roles():
    assert read_graph(LOG, **JUNE_15, history="2d").roles == read_graph(LOG).roles


def test_dates_are_read_as_the_whole_file_shows(read):
    text = "payer,payee,date,amount\na,b,01/02/2026,1\nb,c,02/02/2026,2\nc,a,,3\nc,a,13/02/2026,4\n"
    graph = read(text, since="2026-02-02", until="2026-02-02")
    assert (amounts(graph), earlier_days(graph)) == ([2], [1])
    assert "not used (no time, so in no window): row 4" in graph.notes


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG.drop(columns="time"), JUNE_15, "need the events' times"),
        (
            LOG,
            {"since": "2026-07-01"},
            "no event lies in the window.*2026-06-01 00:00 UTC to 2026-06-20 18:00",
        ),
        (LOG, {"since": "2026-06-16", "until": "2026-06-15"}, r"--since \(2026-06-16 00:00 UTC\) is later"),
        (LOG, {"since": "01/02/2026"}, "--since is a number, or a date as in"),
        (LOG, {"until": "2026-06-31"}, "--until is a number, or a date as in"),
        (LOG, {"since": 2026}, "write --since in full"),
        (LOG, {"history": "9d"}, "--since, which was not given"),
        (LOG, JUNE_15 | {"history": 90}, "give --history a unit, as in 90d"),
        (LOG, JUNE_15 | {"history": "-3d"}, "--history is a length"),
        (LOG.assign(time=range(80)), JUNE_15, "give --since as a number"),
        (LOG.assign(time=range(80)), {"since": 9, "history": "9d"}, "give --history as a number"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(log, options, message):
    with pytest.raises(ValueError, match=message):
        read_graph(log, **options)


LAYOUTS = [
    *("%Y-%m-%d.csv", "edges_%Y%m%d.csv.gz", "%Y/%m/%d/log.parquet", "%Y-%m-%d/edges.csv"),
    *("date=%Y-%m-%d/part-0.parquet", "year=%Y/month=%-m/day=%-d/000000_0", "edges.parquet/dt=%Y%m%d/a.pq"),
]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_folder_or_a_pattern_of_daily_files_is_one_log(tmp_path, write, name):
    save(tmp_path, name)
    for marker in "_SUCCESS", "_metadata", ".part-0.parquet.crc", "README.md":
        write(marker, "x")
    pd.DataFrame({"id": [f"a{at}" for at in range(7)], "age": range(7)}).to_csv(
        tmp_path / "nodes.csv", index=False
    )
    expected = read_graph(LOG).event_table()
    for given in tmp_path, tmp_path / "*", tmp_path / "**", [*tmp_path.iterdir()]:
        whole, day = read_graph(given), read_graph(given, **JUNE_15, history="2d")
        assert whole.event_table().sort_values("time", ignore_index=True).equals(expected)
        assert whole.columns == day.columns == ("age",)
        assert (amounts(day), earlier_days(day)) == (OF_JUNE_15, [13, 14])


@pytest.mark.parametrize("name", LAYOUTS)
def test_far_days_are_not_loaded(tmp_path, name):
    save(tmp_path, name)
    for day in 1, 11, 17, 20:
        (tmp_path / datetime.date(2026, 6, day).strftime(name)).write_bytes(b"PAR1\0 cut off")
    assert amounts(read_graph(tmp_path, **JUNE_15, history="2d")) == OF_JUNE_15
    with pytest.raises(ValueError, match="damaged"):
        read_graph(tmp_path, **JUNE_15, history="4d")


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_path_gives_the_time_to_rows_without_one(tmp_path, name):
    graph = read_graph(save(tmp_path, name, drop=["time"]), **JUNE_15, history="2d")
    assert (amounts(graph), earlier_days(graph)) == (OF_JUNE_15, [13, 14])
    assert set(graph.events.times) == {JUNE_1 + 14 * DAY}


def test_a_partition_that_is_the_only_time_spares_opening_the_others(tmp_path, monkeypatch):
    save(tmp_path, "ds=%Y-%m-%d/0.parquet", LOG.assign(hour=LOG.time.dt.hour), drop=["time"])
    opened, plain = set(), sources._opened
    monkeypatch.setattr(sources, "_opened", lambda path: opened.add(path.parent.name) or plain(path))
    graph = read_graph(tmp_path, since="2026-06-15 12:00", until="2026-06-16", history="1d")
    assert (amounts(graph), opened) == ([15.3, 15.4], {"ds=2026-06-14", "ds=2026-06-15"})


def test_other_partition_keys_are_columns_and_numbered_days_are_times(tmp_path):
    log = LOG.assign(day=LOG.time.dt.day, currency=["EUR", "JPY"] * 40, bucket=[1, 1, 2, 2] * 20)
    log.drop(columns="time").to_parquet(tmp_path, partition_cols=["day", "currency", "bucket"])
    graph = read_graph(tmp_path, since=15, until=16, history=0)
    assert (set(graph.events.times), list(graph.events.values)) == ({15}, ["amount (EUR)", "amount (JPY)"])
    assert "files read for the window and its history: 4 of 80" in graph.notes


@pytest.mark.parametrize(
    "times",
    [
        LOG.time,
        LOG.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        LOG.time.dt.date,
        LOG.time.astype(str),
        LOG.time.dt.strftime("%Y%m%d").astype(int),
        in_unit(1000).time,
    ],
)
def test_only_the_row_groups_of_the_window_and_its_history_are_chosen(tmp_path, times):
    LOG.assign(time=times, seconds_tx=range(80)).to_parquet(
        path := tmp_path / "log.parquet", row_group_size=4
    )
    assert chosen(path, since="2026-06-15 00:00", until="2026-06-15 23:59", history="2d") == [
        (str(path), (12, 13, 14))
    ]
    graph = read_graph(path, **JUNE_15, history="2d")
    assert (amounts(graph), earlier_days(graph)) == (OF_JUNE_15, [13, 14])


def test_an_error_names_the_row_as_the_whole_file_has_it(tmp_path):
    log = LOG.assign(amount=LOG.amount.replace(15.2, np.inf))
    log.to_parquet(tmp_path / "log.parquet", row_group_size=4)
    with pytest.raises(ValueError, match="row 58: 'inf'"):
        read_graph(tmp_path / "log.parquet", **JUNE_15, history=0)


def test_a_late_event_in_a_far_partition_is_found(tmp_path):
    arrived = LOG.time.dt.floor("D").mask(LOG.amount == 15.2, pd.Timestamp("2026-06-20"))
    save(tmp_path, "date=%Y-%m-%d/0.parquet", days=arrived)
    assert chosen(tmp_path, **JUNE_15, history=0) == [
        (f"date=2026-06-{day}/0.parquet", (0,)) for day in (15, 20)
    ]
    assert amounts(read_graph(tmp_path, **JUNE_15, history=0)) == OF_JUNE_15


@pytest.mark.parametrize("late", [15.2, 14.2])
@pytest.mark.parametrize("name", ["%Y-%m-%d.csv", "date=%Y-%m-%d/log.csv.gz"])
@pytest.mark.parametrize("written", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
def test_a_late_event_in_a_far_text_file_is_found(tmp_path, name, written, late):
    arrived = LOG.time.dt.floor("D").mask(LOG.amount == late, pd.Timestamp("2026-06-20"))
    save(tmp_path, name, LOG.assign(time=LOG.time.dt.strftime(written)), arrived)
    graph = read_graph(tmp_path, **JUNE_15, history="1d")
    assert (amounts(graph), len(graph.history.events)) == (OF_JUNE_15, 4)


def test_a_file_named_for_the_first_of_its_days_is_found(tmp_path):
    days = LOG.time.dt.floor("D")
    save(tmp_path, "%Y-%m-%d.csv", days=days.mask(days.dt.day.between(5, 15), pd.Timestamp("2026-06-05")))
    graph = read_graph(tmp_path, since="2026-06-15", until="2026-06-17", history=0)
    assert amounts(graph) == [*OF_JUNE_15, 16.1, 16.2, 16.3, 16.4]


def test_old_text_files_are_not_parsed_and_later_ones_are_not_kept(tmp_path, monkeypatch):
    save(tmp_path, "%Y-%m-%d.csv", LOG.assign(time=LOG.time.dt.strftime("%d/%m/%Y %H:%M")), LOG.time.dt.date)
    parsed, plain = [], table_formats.read_piece
    monkeypatch.setattr(table_formats, "read_piece", lambda it, how: parsed.append(it) or plain(it, how))
    graph = read_graph(tmp_path, since="2026-06-14", until="2026-06-15", history=0)
    assert sorted(int(it.keys["date"][-2:]) for it in parsed) == [*range(12, 21)]
    assert "files read for the window and its history: 3 of 20" in graph.notes
    assert not any("damaged" in note or "names do not give" in note for note in graph.notes)


def test_a_later_text_file_that_is_damaged_is_named(tmp_path, write):
    save(tmp_path, "%Y-%m-%d.csv")
    write("2026-06-20.csv", "payer,payee,time,amount\na1,a2,2026-06-20 00:00,1,2\n")
    notes = read_graph(tmp_path, **JUNE_15).notes
    assert sum(it.startswith("not used (damaged") and "06-20" in it for it in notes) == 1


def test_a_later_text_file_that_is_too_large_to_search_is_not_skipped(tmp_path, monkeypatch):
    save(tmp_path, "%Y-%m-%d.csv")
    pd.concat([LOG] * 3000).to_csv(tmp_path / "2026-06-20.csv", index=False)
    monkeypatch.setattr("owleye.memory.available", lambda: 10**7)
    with pytest.raises(ValueError, match=r"2026-06-20\.csv: this table"):
        read_graph(tmp_path, **JUNE_15)


@pytest.mark.parametrize("hours", [-11, 13, 5 * 24])
@pytest.mark.parametrize("name", ["%Y-%m-%d.csv", "date=%Y-%m-%d/0.parquet"])
def test_files_named_for_another_zone_or_day_lose_no_event(tmp_path, name, hours):
    save(tmp_path, name, days=(LOG.time + pd.Timedelta(hours=hours)).dt.floor("D"))
    assert amounts(read_graph(tmp_path, **JUNE_15, history=0)) == OF_JUNE_15


def test_a_backfill_is_read_whatever_its_date(tmp_path):
    save(tmp_path, "%Y-%m-%d.csv", LOG[LOG.amount != 15.2])
    LOG[LOG.amount == 15.2].to_csv(tmp_path / "2026-06-20-late.csv", index=False)
    assert amounts(read_graph(tmp_path, **JUNE_15, history=0)) == OF_JUNE_15


def test_a_time_of_day_in_another_column_keeps_its_row_group(tmp_path):
    log = LOG.assign(date=LOG.time.dt.date, time=LOG.time.dt.strftime("%H:%M"))
    log.to_parquet(tmp_path / "log.parquet", row_group_size=4)
    graph = read_graph(tmp_path / "log.parquet", since="2026-06-15 12:00", until="2026-06-16", history=0)
    assert amounts(graph) == [15.3, 15.4]


@pytest.mark.parametrize("drop", [[], ["time"]])
@pytest.mark.parametrize("name", ["%Y-%m-%d.csv", "date=%Y-%m-%d/0.parquet"])
def test_an_empty_window_of_a_folder_says_when_there_are_events(tmp_path, name, drop):
    with pytest.raises(ValueError, match=r"no event lies in the window.*from 2026-06-01.*to 2026-06-20"):
        read_graph(save(tmp_path, name, drop=drop), since="2027-01-01", history=0)


def test_days_without_events_are_fine(tmp_path, write):
    save(tmp_path, "%Y-%m-%d.csv")
    write("2026-05-28.csv", "")
    write("2026-05-29.csv", "\ufeff\r\n")
    write("2026-05-30.csv", "payer,payee,time,amount\n")
    pq.write_table(pa.table({}), tmp_path / "2026-05-31.parquet")
    assert len(read_graph(tmp_path).events) == 80
    assert amounts(read_graph(tmp_path, **JUNE_15)) == OF_JUNE_15
    with pytest.raises(ValueError, match="no event lies in the window"):
        read_graph(tmp_path, since="2026-05-28", until="2026-05-28", history=0)


def test_our_own_outputs_in_the_folder_are_no_events(tmp_path, write):
    save(tmp_path, "%Y-%m-%d.csv")
    write("scores.csv", "node,score,rank,flagged\na1,0.5,1,1\n")
    write("known.csv", "node,label\na1,1\n")
    write("report.html", "<!doctype html>")
    write("roles.json", json.dumps(read_graph(LOG).roles, indent=2))
    pd.DataFrame({"node": ["a1"], "score": 0.5, "rank": 1}).to_parquet(tmp_path / "old.parquet")
    graph = read_graph(tmp_path)
    assert len(graph.events) == 80
    assert (
        "not used (scores, labels or roles): 'known.csv', 'old.parquet', 'roles.json', 'scores.csv'"
        in graph.notes
    )
    assert amounts(read_graph(tmp_path, **JUNE_15)) == OF_JUNE_15


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("accounts.csv", "accounts.csv: its columns are not those of"),
        ("2026-06-01.csv.gz", "may hold the same rows"),
        ("_delta_log", "Delta Lake table"),
    ],
)
def test_a_folder_that_is_not_just_one_log_is_refused(tmp_path, write, name, message):
    write(name, "id,age\na1,5\na2,6\n")
    with pytest.raises(ValueError, match=message):
        read_graph(save(tmp_path, "%Y-%m-%d.csv"))


def test_a_column_that_only_later_days_have_can_be_ignored(tmp_path):
    save(tmp_path, "%Y-%m-%d.csv")
    save(tmp_path, "%Y-%m-%d.csv", LOG[LOG.amount > 10].assign(remarks="none"))
    with pytest.raises(ValueError, match="only one has 'remarks'"):
        read_graph(tmp_path)
    assert len(read_graph(tmp_path, ignore="remarks").events) == 80


@pytest.mark.parametrize("name", ["2026-06-15.csv", "2026-06-20.csv"])
def test_a_day_whose_times_a_spreadsheet_turned_into_numbers_is_named(tmp_path, write, name):
    save(tmp_path, "%Y-%m-%d.csv")
    write(name, "payer,payee,time,amount\n" + "a1,a2,46188.25,15.2\n" * 4)
    with pytest.raises(ValueError, match=rf"row 2 of .*{name}: '46188.25' .* is not a date like the rest"):
        read_graph(tmp_path, **JUNE_15, history=0)


def test_a_link_to_the_latest_day_does_not_count_it_twice(tmp_path):
    save(tmp_path, "%Y-%m-%d/log.csv")
    (tmp_path / "0-latest").symlink_to(tmp_path / "2026-06-20")
    assert len(read_graph(tmp_path).events) == 80


def test_an_output_may_not_land_among_the_days(tmp_path):
    save(tmp_path, "date=%Y-%m-%d/0.parquet")
    for name in "scores.csv", "nodes.csv", "date=2026-06-01/scores.parquet", "date=2026-06-01/0.parquet":
        with pytest.raises(ValueError, match="names a table of the input folder"):
            check_output(tmp_path / name, [tmp_path])
    (tmp_path / "_out").mkdir()
    for name in "report.html", "_out/scores.csv", "../scores.csv":
        check_output(tmp_path / name, [tmp_path])
