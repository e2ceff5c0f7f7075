import csv
import gzip
import io

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owleye.arrays import threads
from owleye.data.graph import Graph
from owleye.io import guard, read_known, unguard, write_scores

IDS = ["=cmd()", "-12.5", "007", 'a,"b"\n', "'=x", "x;=1", "é"]
GUARDED = ["'=cmd()", "-12.5", "007", 'a,"b"\n', "''=x", "x;=1", "é"]
GRAPH = Graph.from_edges([], [], 7, ids=IDS)
SCORES = np.random.default_rng(0).normal(size=7) ** 9
RANKS = np.arange(1, 8)
COLUMNS = {
    "node": GRAPH.ids,
    "score": SCORES,
    "rank": RANKS,
    "flagged": RANKS < 2,
    "type": np.array(["=type"] * 7, object),
    "reason": np.array(['ring: paid "a", then b', *[""] * 6], object),
    "group": np.array([3, 0, 0, 0, 0, 0, 0]),
}


@pytest.mark.parametrize(
    "name", ["=1+1", "+cmd", "-1+1", "@SUM(A1)", "\tx", "\rx", "  =1", "-", "-1\n", "+1e"]
)
def test_a_formula_gets_an_apostrophe(name):
    assert guard(name) == "'" + name


@pytest.mark.parametrize("name", ["-17", "+33123456789", "-1.5e-3", "a=b", "'quoted", "007", ""])
def test_plain_text_and_signed_numbers_do_not(name):
    assert guard(name) == unguard(name) == name


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.text("'=-+@ \t1a.", max_size=5))
def test_the_guard_can_always_be_undone(name):
    assert unguard(guard(name)) == name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["s.csv", "s.TSV", "s.csv.gz", "s"])
def test_text_output_holds_guarded_ids_and_exact_scores(tmp_path, name, dtype):
    assert write_scores(COLUMNS | {"score": SCORES.astype(dtype)}, tmp_path / name) == 2
    with (gzip.open if name.endswith(".gz") else open)(
        tmp_path / name, "rt", encoding="utf-8", newline=""
    ) as file:
        header, *rows = csv.reader(file, delimiter="\t" if "TSV" in name else ",")
    assert header == ["node", "score", "rank", "flagged", "type", "reason", "group"]
    assert [row[0] for row in rows] == GUARDED
    assert [float(row[1]) for row in rows] == SCORES.astype(dtype).tolist()
    assert [row[2:] for row in rows[:2]] == [
        ["1", "1", "'=type", 'ring: paid "a", then b', "3"],
        ["2", "0", "'=type", "", ""],
    ]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.text("'=-+@ \t\r\n\xa0\u2003,;\"1a.é", min_size=1, max_size=4),
        min_size=1,
        max_size=30,
        unique=True,
    )
)
def test_any_ids_are_written_whole_and_in_order_across_chunks(names):
    columns = {name: np.resize(cells, len(names)) for name, cells in COLUMNS.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "CHUNK", 28)
        patch.setattr("owleye.io.scores._BATCH", 3)
        count = write_scores(columns | {"node": np.array(names, object)}, stream := io.StringIO(newline=""))
    stream.seek(0)
    assert [row[0] for row in csv.reader(stream)] == ["node", *map(guard, names)]
    assert count == sum(guard(name) != name for name in names)
    assert all(
        f'\n"{guard(it)}",' in stream.getvalue() for it in names if it != it.rstrip() and '"' not in it
    )


def test_a_stream_gets_csv():
    stream = io.StringIO()
    last = {name: cells[-1:] for name, cells in COLUMNS.items()}
    assert write_scores(last | {"node": np.array([0]), "score": np.array([0.5])}, stream) == 0
    assert stream.getvalue() == "node,score,rank,flagged,type,reason,group\n0,0.5,7,0,'=type,,\n"


def test_parquet_keeps_every_id_exact(tmp_path):
    assert write_scores(COLUMNS, tmp_path / "s.parquet") == 0
    table = pq.read_table(tmp_path / "s.parquet").to_pydict()
    assert (table["node"], table["score"], table["group"]) == (IDS, SCORES.tolist(), [3, *[None] * 6])


def test_known_labels_that_a_report_saved_open_whole(write):
    ids = ["# note", "177.0", "NULL", "sep=;", "Total"]
    path = write("k.csv", "node,label\n" + "".join(f'"{name}",1\n' for name in ids))
    assert read_known(path, Graph.from_edges([], [], 5, ids=ids)) == dict.fromkeys(ids, 1)


def test_a_table_of_scores_with_labels_added_names_the_same_nodes(tmp_path, write):
    write_scores(COLUMNS | {"flagged": RANKS < 4}, tmp_path / "s.csv")
    path = write("known.csv", (tmp_path / "s.csv").read_bytes().replace(b"flagged", b"label"))
    assert read_known(path, GRAPH) == dict(zip(IDS, [1, 1, 1, 0, 0, 0, 0], strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "node,label\n17,1\n4,0\n17,1\n9,\n",
        "Reviewed in May\n\nLabel;ID;Note\nTRUE;17;x\nno; 4 ;\n",
        "account,is_fraud\n17,1.0\n4,0.0\n",
        "17,1\n4,0\n",
        "Account ID,Fraud (Y/N),Notes\n17,Y,\n4,N,\n",
        "node,label\n17,confirmed\n4,cleared\n",
    ],
)
def test_known_labels_as_people_save_them(write, text):
    assert read_known(write("k.csv", text), Graph.from_edges([], [], 20)) == {17: 1, 4: 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,label\nann,1\nbob,0\n", "no known label matches a node.*'ann', 'bob'"),
        ("node,label\né,1\n7,0\n", "'7' and '007' differ only in.*--ids loose"),
        ("node,label\n007,1\né,-1\n", "only -1 and 1.*--anomalous"),
        ("node,label\n007,1\né,0\n007,0\n", "row 4: node '007' is given both labels"),
        ("node,label\n007,2\n", "row 2: '2' in the column 'label'"),
        ("Konto,Betrug,Notiz\nA-1,Y,\n", "must be node and label"),
        ("node,score\n007,1\n", "must be node and label"),
        ("node,label\n007,\n", "no row labels a node"),
    ],
)
def test_faults_in_known_labels_are_reported_by_row(write, text, message):
    with pytest.raises(ValueError, match=rf"k\.csv: .*{message}"):
        read_known(write("k.csv", text), GRAPH)


def test_a_header_alone_is_a_file_whose_marks_were_all_taken_back(write):
    assert read_known(write("k.csv", "\ufeffnode,label,note\n"), GRAPH) == {}
