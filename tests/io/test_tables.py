import bz2
import csv
import datetime
import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owleye.io import read_graph

EDGES = "source,target\n007,NA\nNA,1234567890123456789\n"
NODES = "id,age,country,label\nNA,30.5,FR,1\n007,,DE,0\n1234567890123456789,41.5,FR,\n7,20,FR,0\n"


@pytest.fixture
def pair(write):
    return lambda edges=EDGES, nodes=NODES, **options: read_graph(
        write("edges.csv", edges), nodes=write("nodes.csv", nodes), **options
    )


@pytest.fixture
def column(pair):
    """The features, by name, that one column of a node table gives."""

    def column(name, cells, separator=","):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(
            [("id", name), *((f"n{i}", c) for i, c in enumerate(cells))]
        )
        graph = pair("source,target\n", text.getvalue())
        return dict(zip(graph.columns, graph.features.T.tolist(), strict=True))

    return column


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


FORMS = {
    "clean": str,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "all quoted": by_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted after spaces": by_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "spare separators": by_line(lambda line: line + ",,"),
    "last empty cells left out": by_line(lambda line: line.rstrip(",")),
    "empty rows": by_line(lambda line: line + "\n\n,\n  "),
    "title": lambda text: "Export of 1 May, 2024\n\n" + text,
    "comment": lambda text: "# made by a script\n" + text,
    "header again": lambda text: text + text.splitlines()[0],
    "bzip2": lambda text: bz2.compress(text.encode()),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "two kinds of line end": lambda text: text.replace("\n", "\r\n", 1),
    "excel's separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "totals": lambda text: text + "Total,\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_people_save_them_give_the_same_graph(pair, edges_of, form):
    graph = pair(FORMS[form](EDGES), FORMS[form](NODES))
    assert graph.ids.tolist() == ["NA", "007", "1234567890123456789", "7"]
    assert edges_of(graph) == {(0, 1), (0, 2)}
    assert graph.columns == ("age", "country=DE", "country=FR")
    assert graph.features.tolist() == [[30.5, 0, 1], [30.5, 1, 0], [41.5, 0, 1], [20, 0, 1]]
    assert graph.labels.tolist() == [1, 0, -1, 0]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    ids=st.lists(
        st.text(" \t\r\n,;|\"'#=\\0aé", min_size=1).filter(str.strip), min_size=2, max_size=6, unique=True
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_ids_are_kept_exactly(tmp_path_factory, ids, separator, quoting):
    folder = tmp_path_factory.mktemp("graph")
    tables = {
        "edges": [("source", "target"), *((ids[0], name) for name in ids[1:])],
        "nodes": [["id"], *zip(ids)],
    }
    for stem, rows in tables.items():
        with open(folder / f"{stem}.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator if stem == "edges" else ",", quoting=quoting).writerows(rows)
    graph = read_graph(folder)
    assert graph.ids.tolist() == ids
    assert graph.neighbours()[0][:2].tolist() == [0, len(ids) - 1]


@pytest.mark.parametrize(
    "text",
    [
        "SRC,DST\n5,3\n3,8\n",
        "to_account,from_account\n3,5\n8,3\n",
        "txId1,txId2\n5,3\n3,8\n",
        "source,nameOrig,nameDest\nweb,5,3\napp,3,8\n",
        "from,to,Payer ID,Payee ID\nMay,June,5,3\nMay,July,3,8\n",
        ",source,target\n0,5,3\n1,3,8\n",
        "5,3\n3,8\n",
        "5,5\n5,3\n3,8\n",
        "5  3\n 3 8 \n",
        "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n5\t3\n3\t8\n",
        "# a comment with words\n5 3\n3 8\n",
    ],
)
def test_edge_ends_are_found_and_nodes_come_in_order_of_appearance(write, edges_of, text):
    graph = read_graph(write("links.txt", text))
    assert (graph.ids.tolist(), edges_of(graph), graph.columns) == (["5", "3", "8"], {(0, 1), (1, 2)}, ())


def test_rows_of_data_are_not_taken_for_a_header(pair, write):
    assert read_graph(write("e.csv", "a,b\nu,v\nb,u\n")).num_edges == 3
    graph = pair("source,target\nann,bob\n", "handle,role\nann,admin\nbob,user\ncy,user\n")
    assert graph.ids.tolist() == ["ann", "bob", "cy"]
    assert pair("source,target\n", "Customer,,\nid,age,size\na,1,2\nb,3,4\n").ids.tolist() == ["a", "b"]


def test_options_name_the_columns(pair, edges_of):
    graph = pair(
        "who,whom,fee\na,b,1\n",
        "handle,score,age,verdict\nb,1,20,yes\na,2,30,no\n",
        **{"source": "Who", "target": "whom", "id": "handle", "label": "verdict", "ignore": ["score,fee"]},
    )
    assert (edges_of(graph), graph.columns, graph.labels.tolist()) == ({(0, 1)}, ("age",), [1, 0])


def test_the_id_column_is_the_one_that_the_edges_use(pair):
    graph = pair(
        "source,target\na,b\n", "id,account_id,age\n1,b,20\n2,a,30\nTotal,Total,50\n", id="account_id"
    )
    assert graph.ids.tolist() == ["b", "a"]
    assert pair("source,target\na,b\n", "id,account_id,age\n1,b,20\n2,a,30\n").ids.tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["1,5", "2", "1.234,25"], [1.5, 2, 1234.25]),
        (";", ["1,250", "2", "3"], [1.25, 2, 3]),
        (";", ["1.5", "2", "1.250"], [1.5, 2, 1.25]),
        (",", ["1,250", "2", "3"], [1250, 2, 3]),
        (",", ["$1,234.50", "(2.00)", "3 000 €"], [1234.5, -2, 3000]),
        (",", ["50%", "25%", "1e2%"], [0.5, 0.25, 1]),
        (",", ["TRUE", "false", "Yes"], [1, 0, 1]),
        (",", ["1", "NA", "3"], [1, 2, 3]),
        (",", ["2024-02-28", "2024-03-01T12:00:00Z", "2024-02-29 02:00:00+02:00"], [0, 2.5, 1]),
        (",", ["2024-01-01", "9999-12-31", "2024-01-05"], [0, 2, 4]),
        (",", ["02/01/2024", "13/01/2024", "01/02/2024"], [0, 11, 30]),
        (",", ["01/02/2024", "01/13/2024", "02/01/2024"], [0, 11, 30]),
        (";", ["02.01.2024", "03.01.2024", "01.02.2024"], [0, 1, 30]),
        (",", ["2 Jan 2024", "January 13, 2024", "01-Feb-2024"], [0, 11, 30]),
    ],
)
def test_numbers_and_dates_as_people_write_them(column, separator, cells, expected):
    assert column("value", cells, separator) == {"value": expected}


def test_a_column_that_is_often_empty_says_where(column):
    assert column("age", [10, "", 20, "", 60]) == {
        "age": [10, 20, 20, 20, 60],
        "age is empty": [0, 1, 0, 1, 0],
    }


def test_categories_ignore_case_and_spaces(column):
    assert column("country", ["FR", "fr. ", "FR", "NA", ""]) == {
        "country=FR": [1, 1, 1, 0, 0],
        "country=NA": [0, 0, 0, 1, 0],
    }
    assert list(column("card", ["visa", "amex"] * 2)) == ["card=amex", "card=visa"]
    assert list(column("zip", [75001, 10115, 75001])) == ["zip=10115", "zip=75001"]


def test_rare_categories_share_a_column(column):
    features = column("city", [f"c{i}" for i in range(50)] * 3 + ["x", "y"])
    assert len(features) == 51
    assert features["city=(other)"] == [0] * 150 + [1, 1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(
            (name, [5, 9, 5])
            for name in ("customer_id", "UserID", "deviceid", "Account No", "", "Unnamed: 0")
        ),
        *((name, [0, 1, 0]) for name in ("is_fraud", "isFlaggedFraud", "y", "Class", "train_mask", "banned")),
        *((name, list(range(7))) for name in ("label", "class", "y", "anomaly_score")),
        ("position", list(range(30))),
        ("pan", [4000_0000_0000_0000 + i * i for i in range(30)]),
        ("nick", ["ann", "bob", "cy"]),
        ("comment", ["fine", "fine", "late"]),
        ("status", ["called the bank about it today"] * 2 + ["no answer at this number"]),
        ("spare", ["", "", ""]),
    ],
)
def test_ids_labels_and_free_text_never_become_features(column, name, cells):
    assert column(name, cells) == {}


@pytest.mark.parametrize(
    "name", ["paid", "number_of_logins", "spam_reports", "credit_index", "valid", "friends_num", "has_id"]
)
def test_numbers_with_names_like_ids_or_labels_are_kept(column, name):
    assert column(name, [3, 1, 4, 15, 9]) == {name: [3, 1, 4, 15, 9]}


def test_unusable_labels_do_not_stop_the_reading(pair):
    graph = pair(nodes=NODES.replace("FR,1", "FR,maybe"))
    assert (graph.labels, graph.features.shape) == (None, (4, 3))
    assert any("row 2: 'maybe'" in note for note in graph.notes)


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "message"),
    [
        (
            EDGES,
            "Title\n" + NODES + "007,1,FR,0\n",
            {},
            r"nodes\.csv: row 7: '007' in the column 'id' is repeated from row 4",
        ),
        (EDGES + "7\n", NODES, {}, "row 4 has 1 of 2 cells"),
        (EDGES, NODES + ",3,FR,0\n", {}, "row 6: an empty cell in the column 'id'"),
        (EDGES + "7,NA,3\n", NODES, {}, "row 4 has 3 of 2 cells"),
        (EDGES, NODES + "8,3", {}, "row 6 has 2 of 4 cells"),
        (EDGES + '7,"NA\n7,007\n', NODES, {}, "row 4 opens a quote"),
        (EDGES, NODES + "8,old,FR,0\n", {}, "row 6: 'old' in the column 'age' is not a number"),
        (EDGES, NODES + "8,inf,FR,0\n", {}, "row 6: 'inf' in the column 'age' is not finite"),
        ("source,target\n", "id;n\na;1.234\nb;987\n", {}, r"row 2: '1\.234'.*decimal or thousands"),
        ("source,target\n", "id,d\na,01/02/2024\n", {}, "row 2: '01/02/2024'.*day/month"),
        ("who,whom\na,b\n", NODES, {}, "'who', 'whom'.*--source and --target"),
        ("1,2,5\n2,3,5\n", NODES, {}, "'id' names none of the edges' nodes"),
        (EDGES, NODES, {"ignore": ["agee"]}, "no column 'agee' for --ignore"),
        (EDGES, NODES, {"label": "verdict"}, "no column 'verdict' for --label"),
        (EDGES, NODES, {"id": "key"}, "no column 'key' for --id"),
    ],
)
def test_faults_are_reported_by_file_and_row(pair, edges, nodes, options, message):
    with pytest.raises(ValueError, match=message):
        pair(edges, nodes, **options)


def test_parquet_keeps_its_types(tmp_path, edges_of):
    big = 2**63 - 1
    pq.write_table(pa.table({"src": [big], "dst": [2.0]}), tmp_path / "edges.parquet")
    nodes = {
        "id": [2, 3, big],
        "joined": [datetime.date(2024, 1, day) for day in (1, 2, 11)],
        "active": [True, False, False],
        "plan": pa.array(["a", None, "a"]).dictionary_encode(),
        "emb": [[1, 2], [3, 4], [5, 6]],
        "blob": [b"\xff", b"", b""],
        "label": [1.0, None, 0.0],
    }
    pq.write_table(pa.table(nodes), tmp_path / "nodes.parquet")
    graph = read_graph(tmp_path)
    assert (graph.ids.tolist(), edges_of(graph), graph.labels.tolist()) == ([2, 3, big], {(0, 2)}, [1, -1, 0])
    assert graph.columns == ("joined", "active", "plan=a", "emb[0]", "emb[1]")
    assert graph.features.tolist() == [[0, 1, 1, 1, 2], [1, 0, 0, 3, 4], [10, 0, 1, 5, 6]]


def test_a_folder_with_two_edge_tables_is_ambiguous(tmp_path, write):
    write("edges.csv", EDGES)
    write("edges.csv.bak", "old")
    assert read_graph(tmp_path).name == tmp_path.name
    write("edges.tsv", EDGES)
    with pytest.raises(ValueError, match=r"'edges\.csv', 'edges\.tsv'"):
        read_graph(tmp_path)
