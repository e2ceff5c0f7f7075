"""A cluster reads the graph that one machine does, however the files are cut."""

import gzip
import os
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import owleye
from owleye.arrays.operations import gathered
from owleye.cluster import column
from owleye.cluster.forms import arrow
from owleye.cluster.reading import read_graph, text
from owleye.io import sources
from tests.cluster.comparing import assert_same_graph
from tests.cluster.inline import InlineWorkers

DAY = 86_400


def payments(rows=240, accounts=40, seed=0):
    rng = np.random.default_rng(seed)
    payer, payee = rng.integers(accounts, size=(2, rows))
    times = pd.Timestamp("2026-03-01") + pd.to_timedelta(np.sort(rng.integers(20 * DAY, size=rows)), "s")
    return pd.DataFrame(
        {"payer": payer, "payee": payee, "time": times, "amount": rng.lognormal(4, 1, rows).round(2)}
    )


def named(log):
    return log.assign(payer="a" + log.payer.astype(str), payee="a" + log.payee.astype(str))


def cards():
    return payments().rename(columns={"payer": "customer_id", "payee": "terminal_id"})


def accounts():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": rng.permutation(90)[:80],
            "age": np.where(rng.random(80) < 0.2, np.nan, rng.integers(18, 90, 80)),
            "country": rng.choice(["FR", "fr", "DE", None], 80),
            "zip": np.arange(80) % 60,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=80), "D"),
            "vector": [f"[{one}, {other}]" for one, other in rng.random((80, 2))],
            "bio": [f"likes the number {at} best" for at in range(80)],
            "is_fraud": rng.integers(2, size=80),
        }
    )


def with_last(log, **cells):
    """Only the last partition has these cells."""
    log = log.astype(dict.fromkeys(cells, object))
    log.loc[len(log) - 1, [*cells]] = [*cells.values()]
    return log


def save(table, path, **options):
    if path.suffix == ".parquet":
        table.to_parquet(path, **options)
    else:
        table.to_csv(path, index=False, **options)
    return path


def read_both(path, partitions=3, **options):
    found = read_graph(InlineWorkers(partitions), path, **options)
    assert_same_graph(found, owleye.read_graph(path, **options))
    return found


def refusal(path, partitions=3, **options):
    with pytest.raises(ValueError) as alone:
        owleye.read_graph(path, **options)
    with pytest.raises(ValueError) as spread:
        read_graph(InlineWorkers(partitions), path, **options)
    assert str(spread.value) == str(alone.value)
    return str(spread.value)


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_nodes_come_as_they_first_appear_whatever_the_partitions(tmp_path, partitions):
    (path := tmp_path / "log.csv").write_text("payer,payee,amount\ncy,bob,1\nann,cy,2\n,dan,3\nbob,ann,4\n")
    graph = read_both(path, partitions)
    assert gathered(graph.ids).tolist() == ["cy", "bob", "ann", "dan"]
    assert gathered(graph.events.sources).tolist() == [0, 2, 3, 1]
    assert gathered(graph.events.missing).tolist() == [0, 0, 1, 0]


def _mirrored():
    log = payments().drop(columns="time")
    return pd.concat([log, log.rename(columns={"payer": "payee", "payee": "payer"})], ignore_index=True)


LOGS = {
    "whole numbers": (payments, {}),
    "far apart": (lambda: payments().eval("payer = (payer - 20) * 10**17"), {}),
    "floats with gaps": (lambda: with_last(payments(), payee=None).astype({"payee": float}), {}),
    "two spellings": (lambda: with_last(named(payments()), payer=" a3 ", payee="N/A"), {}),
    "a common placeholder": (lambda: named(payments()).replace({"payee": {"a1": "none", "a2": "none"}}), {}),
    "loose ids": (lambda: with_last(named(payments()), payer="A3"), {"ids": "loose"}),
    "two sides": (lambda: payments().eval("payee = payee + 100"), {}),
    "types that share ids": (cards, {}),
    "one listed type": (cards, {"node_type": "terminal"}),
    "several targets": (
        lambda: cards().assign(device=[f"d{at % 9}" if at % 4 else None for at in range(240)], type="pos"),
        {"source": "customer_id", "target": ["terminal_id", "device"]},
    ),
    "a currency that comes late": (lambda: with_last(payments().assign(currency="EUR"), currency="CHF"), {}),
    "labels and their copy": (lambda: payments().eval("is_fraud = payer < 4\nrisk = is_fraud * 2.5"), {}),
    "row numbers": (lambda: payments().drop(columns="amount").assign(n1=np.arange(240), size=1.5), {}),
    "packed dates": (lambda: payments().assign(time=20260301 + np.arange(240) // 10, hour=3), {}),
    "mirrored weights": (_mirrored, {}),
    "a weight of one": (lambda: payments()[["payer", "payee"]].drop_duplicates().assign(weight=1), {}),
    "plain edges": (lambda: cards().iloc[:, :2], {"node_type": "terminal"}),
    "a window": (payments, {"since": "2026-03-19", "history": "5d"}),
    "a window of one type": (cards, {"since": "2026-03-19", "until": "2026-03-20", "node_type": "terminal"}),
}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("case", LOGS)
def test_a_log_is_read_as_on_one_machine(tmp_path, case, suffix):
    make, options = LOGS[case]
    read_both(save(make(), tmp_path / f"log{suffix}"), **options)


def test_ids_are_told_apart_even_if_all_have_one_hash(tmp_path, monkeypatch):
    for module in column, arrow:
        monkeypatch.setattr(module, "owners_of_cells", lambda cells, _: np.zeros(len(cells), np.int32))
    assert read_both(save(named(payments()), tmp_path / "log.csv")).num_nodes == 40


@pytest.mark.parametrize("form", ["csv", "parquet", "index", "counted index", "frame"])
def test_a_node_table_gives_the_same_features(tmp_path, form):
    nodes = {
        "csv": lambda: save(accounts(), tmp_path / "n.csv"),
        "parquet": lambda: save(accounts(), tmp_path / "n.parquet", row_group_size=7),
        "index": lambda: save(accounts().set_index("id").rename_axis(None), tmp_path / "n.parquet"),
        "counted index": lambda: save(accounts().iloc[5:, 1:].rename_axis("id"), tmp_path / "n.parquet"),
        "frame": accounts,
    }[form]()
    log = save(payments(), tmp_path / "log.parquet")
    graph = read_both(log, nodes=nodes, code="zip", scale_rows=form == "csv")
    assert {"age is empty", "vector[1]", "zip=(other)"} <= set(graph.columns)
    assert not [name for name in graph.columns if "fraud" in name or "bio" in name]


def test_each_type_may_have_a_node_table(tmp_path):
    tables = [accounts()[["id", "age"]].rename(columns={"id": f"{it}_id"}) for it in ("terminal", "customer")]
    graph = read_both(save(cards(), tmp_path / "log.csv"), nodes=tables, id=["terminal_id", "customer_id"])
    assert graph.id_of(0) == f"terminal:{accounts().id[0]}"


def test_a_column_may_give_the_types(tmp_path):
    nodes = accounts()[["id", "age"]].assign(node_type=["shop", "person"] * 40)
    graph = read_both(save(payments(), tmp_path / "log.csv"), nodes=nodes, node_type="person")
    assert (graph.type_names, graph.num_listed) == (("shop", "person", "other"), 40)


@pytest.mark.parametrize("partitions", [2, 9])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_text_is_not_cut_inside_a_quoted_cell(tmp_path, partitions, newline):
    memos = ['"a\n1,2,3,b\n' + '""\n' * 20 + '"', '5" disk', '"x,""y"""', '"\n"']
    rows = [f"{at % 7},{at % 5},{at}.5,{memos[at % 4]}" for at in range(40)]
    lines = [
        "Payments in March",
        "",
        "payer,payee,amount,memo",
        *rows[:30],
        "# a remark",
        *rows[30:],
        "# end",
    ]
    (path := tmp_path / "log.csv").write_bytes("\n".join(lines).replace("\n", newline).encode())
    graph = read_both(path, partitions)
    assert gathered(graph.events.values["amount"]).tolist() == [at + 0.5 for at in range(40)]
    assert "not used (a comment): row 34 and 1 more" in graph.notes


def test_the_last_rows_settle_how_the_first_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "HEAD", 64)
    rows = ["payer;payee;time;amount", *["a;b;01/02/2026;1.200", "b;c;02/02/2026;2.500"] * 150]
    (path := tmp_path / "log.csv").write_bytes("\n".join([*rows, "é;a;13/02/2026;7,25\n"]).encode("cp1252"))
    graph = read_both(path)
    assert graph.events.times[0] == pd.Timestamp("2026-02-01").timestamp()
    assert (graph.events.values["amount"][0], graph.id_of(3)) == (1200, "é")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,2026-03-01,oops", "row 202: 'oops' in the column 'amount' is not a number"),
        ("1,2,soon,1", "row 202: 'soon' in the column 'time' is not a date"),
        ("1,2,2026-03-01,1,2", "row 202 has 5 of 4 cells"),
        ('1,"2,2026-03-01,1', "row 202 opens a quote"),
        ("4.1E+15,2,2026-03-01,1", "row 202: '4.1E+15' in the column 'payer' has lost digits"),
    ],
)
def test_a_fault_is_named_by_its_row_in_the_file(tmp_path, row, cause):
    lines = payments().to_csv(index=False).splitlines()
    (path := tmp_path / "log.csv").write_text("\n".join([*lines[:201], row, *lines[201:], ""]))
    assert refusal(path, 8).startswith(f"{path}: {cause}")


def test_faults_that_no_one_partition_shows_are_refused(tmp_path):
    log, lower = save(payments(), tmp_path / "log.parquet"), named(payments())
    assert "is repeated from row 1" in refusal(log, nodes=with_last(accounts(), id=accounts().id[0]))
    assert "spell 39 ids" in refusal(save(lower.assign(payee=lower.payee.str.upper()), tmp_path / "l.csv"))
    assert "no event lies in the window" in refusal(log, since="2027-01-01")
    assert "no rows below the header" in refusal(save(payments()[:0], tmp_path / "empty.csv"))


@pytest.fixture
def days(tmp_path):
    (folder := tmp_path / "days").mkdir()
    for day, rows in (log := payments()).groupby(log.time.dt.date):
        save(rows, folder / f"{day}{('.csv', '.parquet', '.csv.gz')[day.day % 3]}")
    (folder / "2026-03-21.csv").touch()
    return folder


def test_many_files_become_a_few_even_partitions(days):
    assert read_both(days, 4).events.sources.length.sizes == [60] * 4


def test_a_window_leaves_the_other_days_unread(days):
    (days / "2026-03-03.csv").write_text("payer,payee,time,amount\n1,2,3,4,5\n")
    assert len(read_both(days, since="2026-03-19", history="3d").history.events)
    assert refusal(days).startswith(f"{days / '2026-03-03.csv'}: row 2 has 5 of 4 cells")


def test_a_late_event_in_a_far_text_file_is_found(days):
    window = {"since": "2026-03-10", "until": "2026-03-11", "history": 0}
    before = len(read_both(days, **window).events)
    save(payments().query("'2026-03-10' <= time < '2026-03-11'")[:1], days / "2026-03-25.csv")
    assert len(read_both(days, **window).events) == before + 1


def test_a_window_reads_some_row_groups_of_a_file(tmp_path):
    path = save(payments(), tmp_path / "log.parquet", row_group_size=10)
    assert read_both(path, since="2026-03-12", until="2026-03-15", history="2d").is_window


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".csv.gz", ".csv.bz2", ".csv.xz"])
def test_no_task_holds_much_of_one_long_file_even_with_a_hub(tmp_path, suffix):
    log = payments(40_000, 2000).assign(payee=7)
    graph = read_graph(workers := InlineWorkers(10), save(log, tmp_path / f"log{suffix}"))
    assert graph.events.sources.length.sizes == [4000] * 10
    assert workers.largest < 200 * 4000


@pytest.mark.parametrize("members", [1, 3])
def test_a_compressed_text_is_cut_as_a_plain_one_is(tmp_path, members):
    data = payments().assign(memo='a "b"\r\nc').to_csv(index=False, lineterminator="\r\n").encode()
    parts = np.array_split(np.frombuffer(data, np.uint8), members)
    (path := tmp_path / "log.csv.gz").write_bytes(b"".join(gzip.compress(it.tobytes()) for it in parts))
    assert len(read_both(path, 7).events) == 240


@pytest.mark.parametrize("damage", [lambda data: data[:-900], lambda data: data[:-8] + bytes(8)])
def test_a_damaged_compressed_text_loses_no_rows_silently(tmp_path, damage):
    path = save(payments(), tmp_path / "log.csv.gz")
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged or truncated gzip file" in refusal(path, 4)


def test_the_client_unpacks_no_compressed_file(tmp_path, monkeypatch):
    data = payments().to_csv(index=False).encode()
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(data))
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("edges.csv", data)
    found = sources.gather([tmp_path / "a.csv.gz", tmp_path / "b.zip"], "edges")
    monkeypatch.setattr(sources, "gather", lambda *_: found)
    assert len(read_graph(InlineWorkers(2), tmp_path).events) == 480
    assert not any("content" in vars(part) for part in found.parts)


class _Elsewhere(InlineWorkers):
    """Its tasks run in another folder, and while a file is away."""

    def __init__(self, away=None):
        super().__init__(2)
        self.away = away

    def map(self, *given, **named):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(os.sep)
            if self.away:
                self.away.rename(hidden := self.away.with_name("hidden"))
            try:
                return super().map(*given, **named)
            finally:
                if self.away:
                    hidden.rename(self.away)


@pytest.mark.parametrize("name", ["log.csv", "log.parquet", "log.csv.gz", "log.bin"])
def test_workers_need_the_clients_files_but_not_its_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / name
    owleye.write_graph(payments(), path) if name == "log.bin" else save(payments(), path)
    assert len(read_graph(_Elsewhere(), name).events) == 240
    with pytest.raises(ValueError, match=f"^{name}: a worker cannot see {path};"):
        read_graph(_Elsewhere(path), name)


def test_standard_input_is_refused():
    with pytest.raises(ValueError, match="cannot read standard input"):
        read_graph(InlineWorkers(2), "-")


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (cards, {"since": "2026-03-19", "node_type": "customer"}),
        (payments, {"nodes": accounts()}),
        (lambda: owleye.read_graph(named(payments())), {}),
        (nx.karate_club_graph, {}),
        (lambda: (1 - np.eye(4), sp.csr_matrix(np.eye(4))), {}),
    ],
)
def test_an_object_is_cut_up_by_the_client(make, options):
    assert_same_graph(read_graph(InlineWorkers(5), make(), **options), owleye.as_graph(make(), **options))


def test_a_file_without_parts_is_read_by_one_worker(tmp_path):
    owleye.write_graph(owleye.read_graph(payments(), nodes=accounts()), path := tmp_path / "log.bin")
    assert read_both(path).num_nodes > 80
    assert "--nodes does not apply" in refusal(path, nodes=accounts())
