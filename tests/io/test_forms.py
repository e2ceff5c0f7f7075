"""The same table in each kind of file."""

import gzip
import json
import os
import threading
import zipfile

import networkx as nx
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from owleye import read_graph

LOG = pd.DataFrame(
    {
        "payer": ["Zoë", "007", "Müller"],
        "payee": ["007", "Müller", "Zoë"],
        "time": pd.to_datetime(["2026-01-01 00:00", "2026-01-01 01:00", "2026-01-02 00:00"]),
        "amount": [1.234, 20, 1500.5],
    }
)
EVENTS = [
    ("Zoë", "007", 1767225600, 1.234),
    ("007", "Müller", 1767229200, 20),
    ("Müller", "Zoë", 1767312000, 1500.5),
]
NODES = pd.DataFrame({"id": ["007", "Müller", "Zoë"], "age": [30, 40, 50]})


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)


def archive(path, **members):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("README.txt", "About these files")
        file.writestr("__MACOSX/._x", b"\0")
        for name, frame in members.items():
            file.writestr(f"export/{name}.csv", frame.to_csv(index=False))


WRITERS = {
    "log.xlsx": lambda path: workbook(path, empty=pd.DataFrame(), March=LOG),
    "log.jsonl": lambda path: LOG.to_json(path, orient="records", lines=True, date_format="iso"),
    "log.jsonl.gz": lambda path: LOG.to_json(path, orient="records", lines=True, date_format="iso"),
    "log.json": lambda path: LOG.to_json(path, orient="records", date_format="iso", indent=1),
    "log.zip": lambda path: archive(path, march=LOG),
    "log.csv.xz": lambda path: LOG.to_csv(path, index=False),
    "windows.csv": lambda path: LOG.to_csv(path, index=False, encoding="cp1252", sep=";", decimal=","),
    "unicode.txt": lambda path: LOG.to_csv(path, index=False, encoding="utf-16", sep="\t"),
    "spaces.txt": lambda path: LOG.to_csv(path, index=False, sep=" "),
    "bare.txt": lambda path: LOG.to_csv(path, index=False, sep=" ", header=False),
    "with [index].csv": LOG.to_csv,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_form_gives_the_same_events(tmp_path, events_of, name):
    WRITERS[name](tmp_path / name)
    assert events_of(read_graph(tmp_path / name)) == EVENTS


@pytest.mark.parametrize(
    ("name", "save", "part"), [("b.xlsx", workbook, "{}"), ("a.zip", archive, "export/{}.csv")]
)
def test_the_parts_of_a_workbook_or_an_archive(tmp_path, events_of, name, save, part):
    save(path := tmp_path / name, Edges=LOG, nodes=NODES)
    assert read_graph(path).features.tolist() == [[30], [40], [50]]
    save(path, day1=LOG[:2], day2=LOG[2:], people=NODES)
    with pytest.raises(ValueError, match=f"name one, as in '.*{name}/{part.format('day1')}'"):
        read_graph(path)
    graph = read_graph(path / part.format("day*"), nodes=path / part.format("people"))
    assert (events_of(graph), graph.columns) == (EVENTS, ("age",))


def test_a_spreadsheets_long_numbers_are_no_ids(tmp_path):
    book = openpyxl.Workbook()
    for row in ["source", "target"], [4.00012341234123e17, 2]:
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(ValueError, match=r"row 2: .*lost digits"):
        read_graph(tmp_path / "b.xlsx")


def test_the_files_of_a_pattern_are_one_table(tmp_path, write, events_of):
    LOG[:1].to_csv(tmp_path / "day1.csv", index=False)
    LOG[1:2].iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "day2.csv.gz", index=False, sep="\t")
    LOG[2:].to_parquet(tmp_path / "day3.parquet", index=False)
    assert events_of(read_graph(tmp_path / "day*")) == EVENTS
    write("day4.csv", "payer,payee,time,amount\n\na,b,2026-01-03,1O\n")
    with pytest.raises(ValueError, match=r"row 3 of .*day4\.csv: '1O'"):
        read_graph(tmp_path / "day*")
    write("day4.csv", "payer,payee,time\na,b,2026-01-03\n")
    with pytest.raises(ValueError, match=r"day4\.csv: its columns are not those of .*'amount'"):
        read_graph(tmp_path / "day*")
    with pytest.raises(ValueError, match="no such file"):
        read_graph(tmp_path / "week*")


def test_a_pipe_is_read(tmp_path, events_of):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(
        target=pipe.write_bytes, args=[gzip.compress(LOG.to_csv().encode())], daemon=True
    ).start()
    assert events_of(read_graph(pipe)) == EVENTS


def test_json_keeps_long_ids_mixed_types_and_nested_keys(write, events_of):
    records = [{"from": {"id": 2**62 + 1}, "to": "b", "value": 10**30}, {"from": {"id": 5}, "to": 5.5}]
    graph = read_graph(write("e", "\n".join(map(json.dumps, records))))
    assert events_of(graph) == [(str(2**62 + 1), "b", 1e30), ("5", "5.5", None)]


@pytest.mark.parametrize("data", [True, False, ["time", "amount"]])
def test_the_edge_lists_that_networkx_writes(tmp_path, events_of, data):
    graph = nx.DiGraph([(1, 2, {"time": 1.7e9, "amount": 2.5}), (2, 3, {"time": 1.8e9, "amount": 4})])
    nx.write_edgelist(graph, tmp_path / "e.txt", data=data)
    expected = [("1", "2", 1.7e9, 2.5), ("2", "3", 1.8e9, 4)]
    assert events_of(read_graph(tmp_path / "e.txt")) == [row[: 4 if data else 2] for row in expected]


def test_graphml_keeps_attributes_repeats_and_defaults(tmp_path, events_of):
    graph = nx.MultiDiGraph([("a", "b", {"paid": 5}), ("a", "b", {"paid": 7})], node_default={"age": 9})
    graph.add_node("c", age=30, verdict="x")
    nx.write_graphml(graph, tmp_path / "g")
    found = read_graph(tmp_path / "g", label="verdict", anomalous="x")
    assert events_of(found) == [("a", "b", 5), ("a", "b", 7)]
    assert (found.features.tolist(), found.labels.tolist()) == ([[9], [9], [30]], [-1, -1, 1])


def test_matrix_market_nodes_keep_the_files_numbers(tmp_path, events_of):
    scipy.io.mmwrite(
        tmp_path / "g.mtx", sp.coo_matrix(([2.5, 2.5], ([0, 2], [2, 0])), (4, 4)), symmetry="symmetric"
    )
    graph = read_graph(tmp_path / "g.mtx")
    assert (graph.ids.tolist(), events_of(graph)) == ([1, 2, 3, 4], [(1, 3), (3, 1)])
    scipy.io.mmwrite(tmp_path / "g.mtx", sp.coo_matrix(([1, 1], ([0, 1], [0, 0])), (2, 3)))
    assert events_of(read_graph(tmp_path / "g.mtx")) == [("source:1", "target:1"), ("source:2", "target:1")]


@pytest.mark.parametrize(
    "last", ["Total,,17.5", "Gesamt:,,17.5", ",,17.5", "Printed by the bank,,", "Total (2 rows),,17.5\nEnd,,"]
)
def test_a_row_below_the_table_is_no_account(read, last):
    graph = read(f"Payments\nMarch,2026\npayer,payee,amount\n,,EUR\na,b,10\nb,Total,7.5\n{last}\n")
    assert (graph.ids.tolist(), graph.events.values["amount"].tolist()) == (["a", "b", "Total"], [10, 7.5])
    assert "not used (above the table): 2 rows" in graph.notes
    assert "row 4" in " ".join(graph.notes) and ("row 7" in " ".join(graph.notes) or last[0] == ",")


def test_a_workbooks_numbers_are_no_thousands_and_its_notes_no_table(tmp_path):
    frame = LOG[:2].assign(amount=[1.125, 4], fee=["2,50", "3,50"])
    workbook(tmp_path / "b.xlsx", **{"Read me": NODES, "Sheet1": frame})
    values = read_graph(tmp_path / "b.xlsx").events.values
    assert (values["amount"].tolist(), values["fee"].tolist()) == ([1.125, 4], [2.5, 3.5])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "Money from account,Money to account\nAnn Lee,Bob Ray\nBob Ray,Cy Dee\n",
            {"source": 1, "target": 2, "header": True},
        ),
        ("Lee, Ann\tRay, Bob\nRay, Bob\tDee, Cy\n", {}),
        ("# source target\n1\t2\n2\t3\n", {}),
        ("1::2\n2::3\n", {"separator": "::"}),
        ("\ufeffpayer,payee\na,b\n\ufeffpayer,payee\nb,c\n", {}),
        ("%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n", {}),
        ("source,target\n1e+05,2\n100000,3\n", {}),
    ],
    ids=range(7),
)
def test_layouts_that_could_add_a_node(read, text, options):
    graph = read(text, **options)
    assert (graph.num_nodes, graph.num_edges) == (3, 2)


@pytest.mark.parametrize("text", ["[1, 2]\n[2, 3]\n", '```\n{"source": 1, "target": 2}\n```\n'])
def test_json_is_never_split_at_its_commas(read, text):
    with pytest.raises(ValueError, match="row 1 is not a record"):
        read(text)


def test_a_header_that_is_shorter_than_its_rows_is_not_skipped(read):
    rows = "0,0,0.0,0,0.1,0.2,0.3\n1,1,36.0,0,0.3,0.1,0.4\n1,0,77.0,1,0.5,0.2,0.1\n"
    graph = read("user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n" + rows)
    assert (len(graph.events.values), graph.type_names, graph.labels.max()) == (3, ("user", "item"), 1)
    with pytest.raises(ValueError, match="row 2 has 7 of 3 cells"):
        read("payee,payer,amount\n" + rows)


def test_graphml_edges_with_one_id_are_all_kept(write):
    edges = '<edge id="e" source="a" target="b"/>' * 2
    text = f'<graphml><graph edgedefault="directed">{edges}</graph></graphml>'
    assert len(read_graph(write("g.graphml", text)).events) == 2


def test_folders_bring_their_node_tables_and_parts_their_empty_columns(tmp_path):
    for at, tags in enumerate([[[1], [2]], [None]]):
        (folder := tmp_path / f"m{at}").mkdir()
        LOG[2 * at : 2 * at + 2].assign(tags=tags).to_parquet(folder / "edges.parquet", index=False)
        NODES[2 * at : 2 * at + 2].to_csv(folder / "nodes.csv", index=False)
    for given in tmp_path / "m?", sorted(tmp_path.iterdir()):
        assert read_graph(given).features.tolist() == [[30], [40], [50]]
