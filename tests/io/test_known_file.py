"""Marks are written into the user's own file, and nothing else in it changes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owleye import Graph
from owleye.io import read_known
from owleye.io.known import Change, Mark, read_marks
from owleye.io.known_file import KnownFile

GRAPH = Graph.from_edges([], [], 5, ids=["ann", "bob", "Zoë", "=cmd()", "007"])


def test_the_first_mark_makes_the_file_and_the_last_can_be_taken_back(tmp_path):
    file = KnownFile(path := tmp_path / "known.csv", GRAPH)
    assert file.read().marks == {} and not path.exists()
    file.change({"=cmd()": Change(1, "@seen, twice"), "007": Change(0)})
    assert path.read_text("utf-8-sig") == 'node,label,note\n"\'=cmd()",1,"\'@seen, twice"\n007,0,\n'
    assert file.change({"=cmd()": Change(0)}).marks["=cmd()"] == Mark(0, "@seen, twice")
    file.change({"=cmd()": Change(None), "007": Change(None)})
    assert read_known(path, GRAPH) == {}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("node,label\nann,1\nbob,1\ngone,0", "node,label,note\nbob,1\ngone,0\nZoë,0,why\n"),
        ("ann,1\nbob,1\n", "node,label,note\nbob,1\nZoë,0,why\n"),
        (
            'In May\r\n\r\nLabel;ID;Comment;By\r\nfraud;ann;x;kim\r\n\r\nok;bob;"a\r\nb";\r\n;Zoë;;lee\r\n',
            'In May\r\n\r\nLabel;ID;Comment;By\r\n;ann;x;kim\r\n\r\nok;bob;"a\r\nb";\r\nok;Zoë;why;lee\r\n',
        ),
        (
            "\tnode\tlabel\n0\tann\t1\n1\tbob\t0\n",
            "\tnode\tlabel\tnote\n0\tann\t\t\n1\tbob\t0\n\tZoë\t0\twhy\n",
        ),
        ("node,label\nann,1\n# keep me\nann,1\n", "node,label,note\n# keep me\nZoë,0,why\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_only_the_marked_rows_change(tmp_path, before, after, encoding):
    (path := tmp_path / "known.csv").write_bytes(before.encode(encoding))
    KnownFile(path, GRAPH).change({"ann": Change(None), "Zoë": Change(0, "why")})
    assert path.read_bytes().decode("utf-8-sig") == after


@pytest.mark.parametrize("before", ["", "node,label\nann,2\nbob,1\n"])
def test_marks_mean_the_same_under_other_label_values(tmp_path, before):
    graph = replace(GRAPH, roles={"anomalous": ["2"], "normal": ["1"]})
    (path := tmp_path / "known.csv").write_text(before)
    for node, label in ("Zoë", 1), ("007", 0):
        KnownFile(path, graph).change({node: Change(label)})
        assert read_known(path, graph)[node] == label


def test_no_note_is_lost(tmp_path):
    (path := tmp_path / "known.csv").write_text("node,label,note\nann,,waiting\nbob,1,first\nbob,1,second\n")
    KnownFile(path, GRAPH).change({"ann": Change(1), "bob": Change(None)})
    assert path.read_text("utf-8-sig") == "node,label,note\nann,1,waiting\nbob,,first\nbob,,second\n"


def test_a_file_about_customers_takes_a_mark_on_a_terminal(tmp_path):
    graph = Graph.from_edges(
        [], [], 2, ids=["customer:1", "terminal:1"], types=[0, 1], type_names=["customer", "terminal"]
    )
    (path := tmp_path / "known.csv").write_text("customer_id,label\n1,1\n")
    assert KnownFile(path, graph).change({"terminal:1": Change(0)}).marks == {
        "customer:1": Mark(1),
        "terminal:1": Mark(0),
    }


def test_an_outside_edit_is_kept_and_a_broken_file_is_left_alone(tmp_path):
    file = KnownFile(path := tmp_path / "known.csv", GRAPH)
    file.change({"ann": Change(1)})
    path.write_text("node,label\nann,0\nbob,1\n")
    assert file.change({"007": Change(1)}).marks == {"ann": Mark(0), "bob": Mark(1), "007": Mark(1)}
    path.unlink()
    assert len(file.change({"Zoë": Change(1)}).marks) == len(read_known(path, GRAPH)) == 4
    path.write_text(broken := "node,label\nann,perhaps\n")
    with pytest.raises(ValueError, match="row 2: 'perhaps'"):
        file.change({"bob": Change(1)})
    assert path.read_text() == broken


def test_an_edit_that_lands_during_a_mark_is_kept(tmp_path, monkeypatch):
    file, waiting = KnownFile(path := tmp_path / "known.csv", GRAPH), ["node,label\nbob,0\n"]
    edited = file._edited

    def interrupted(*given):
        if waiting:
            path.write_text(waiting.pop())
        return edited(*given)

    monkeypatch.setattr(file, "_edited", interrupted)
    file.change({"ann": Change(1)})
    assert read_known(path, GRAPH) == {"bob": 0, "ann": 1}


def test_two_servers_on_one_file_lose_no_mark(tmp_path):
    graph = Graph.from_edges([], [], 40)
    files = [KnownFile(tmp_path / "known.csv", graph) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda node: files[node % 2].change({node: Change(1)}), range(40)))
    assert read_known(tmp_path / "known.csv", graph) == dict.fromkeys(range(40), 1)


@pytest.mark.parametrize("name", ["known.parquet", "known.csv.gz", "known.json", "packed.csv"])
def test_a_file_that_is_no_text_table_is_refused(tmp_path, name):
    pd.DataFrame({"node": ["ann"], "label": [1]}).to_csv(tmp_path / "packed.csv", compression="gzip")
    with pytest.raises(ValueError, match="only to a text table"):
        KnownFile(tmp_path / name, GRAPH)


TEXT = st.text("'\"=-#%,;| \t\r\n1.0aé", min_size=1, max_size=5).filter(str.strip)


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(st.dictionaries(TEXT, st.tuples(st.sampled_from([0, 1]), TEXT), min_size=1, max_size=4))
def test_any_id_and_note_come_back_as_they_were(tmp_path_factory, marks):
    graph = Graph.from_edges([], [], len(marks) + 1, ids=[*marks, "other"])
    file = KnownFile(path := tmp_path_factory.mktemp("marks") / "known.csv", graph)
    for node, (label, note) in marks.items():
        file.change({node: Change(label, note)})
    assert read_marks(path, graph) == {
        node: Mark(label, note.strip()) for node, (label, note) in marks.items()
    }
