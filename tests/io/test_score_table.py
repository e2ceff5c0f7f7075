import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from owleye.data.graph import Graph
from owleye.io import guard, write_scores
from owleye.io.score_rows import rows_of
from owleye.io.score_table import read_scores

IDS = ["=cmd()", "-12.5", "007", 'a,"b"\n', "'=x", "=x", "NA", "é"]
COLUMNS = {
    "node": np.array(IDS, object),
    "score": np.linspace(3.5, -1, 8),
    "rank": np.arange(1, 9),
    "flagged": np.arange(8) < 2,
    "type": np.array(["@type"] * 8, object),
    "reason": np.array(['ring: paid "a"; then b', *[""] * 7], object),
    "group": np.array([3, *[0] * 7]),
    "previous_rank": np.array([0, *range(20, 27)]),
    "new": np.arange(8) < 1,
}


def contents(table):
    return table.nodes.to_pylist(), table.ranks.tolist(), table.flags.tolist()


def scores(*nodes, types=None):
    frame = pd.DataFrame({"node": nodes, "rank": np.arange(len(nodes)) + 1, "flagged": 0})
    return read_scores(frame if types is None else frame.assign(type=types))


def graph_of(*ids, **more):
    return Graph.from_edges([], [], len(ids), ids=ids, **more)


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.parquet", "s.csv.gz", "s.parquet.gz"])
def test_every_table_that_is_written_reads_back(name, tmp_path):
    write_scores(COLUMNS, tmp_path / name)
    table = read_scores(tmp_path / name)
    assert contents(table) == (IDS, [*range(1, 9)], [True, True, *[False] * 6])
    assert table.types.to_pylist() == ["@type"] * 8


def test_a_node_that_was_not_there_has_an_empty_previous_rank(tmp_path):
    for name in "s.csv", "s.parquet":
        write_scores(COLUMNS, tmp_path / name)
    for frame in pd.read_csv(tmp_path / "s.csv"), pd.read_parquet(tmp_path / "s.parquet"):
        assert frame["previous_rank"].fillna(-1).tolist() == [-1, *range(20, 27)]
        assert frame["new"].astype(str).tolist() == ["1", *"0" * 7]


def test_a_folder_of_parts_is_one_table(tmp_path):
    for at, rows in enumerate([slice(3), slice(0), slice(3, 8)]):
        write_scores({name: it[rows] for name, it in COLUMNS.items()}, tmp_path / f"part-{at}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert contents(read_scores(tmp_path))[:2] == (IDS, [*range(1, 9)])
    assert contents(read_scores(tmp_path / "part-1.parquet")) == ([], [], [])


@pytest.mark.parametrize(
    "text",
    [
        "node,score,rank,flagged\nb,2.5,1,1\na,0.5,1200,0\n",
        "Monday\r\n\r\nNode;Score;Rank;Flagged;Type\r\nb;2,5;1;TRUE;node\r\n;;;;\r\na;0,5;1.200;FALSE;node\r\n",
        'FLAGGED\tRANK\tNODE\tmy note\nyes\t1.0\tb\t"call; soon"\nno\t1200.0\ta\t\n',
        ",node,score,rank,flagged\n0,b,2.5,1,True\n1,a,0.5,1200,False\n",
    ],
)
def test_a_table_that_was_saved_again_reads_the_same(text, write):
    assert contents(read_scores(write("s.csv", text))) == (["b", "a"], [1, 1200], [True, False])


def test_a_workbook_reads_too(tmp_path):
    book = openpyxl.Workbook()
    for row in ["Scores"], [], ["node", "score", "rank", "flagged"], [17, 2.5, 1, True], ["'@a", 1, 2, False]:
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")
    assert contents(read_scores(tmp_path / "s.xlsx")) == (["17", "@a"], [1, 2], [True, False])


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("'=-+@ \t\xa01a.", min_size=1, max_size=4), min_size=1, max_size=4, unique=True))
def test_guarded_ids_come_back_as_they_were(names):
    assert scores(*map(guard, names)).nodes.to_pylist() == names


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,1\nb,2,0\na,3,0", "row 4: 'a' in the column 'node' is repeated from row 2$"),
        ("a,1,1\nb,two,0", "row 3: 'two' in the column 'rank' is not a number$"),
        ("a,1,1\nb,0.5,0", "row 3: '0.5' in the column 'rank' is not a whole number from 1"),
        ("a,1,1\nb,,0", "row 3: an empty cell in the column 'rank'"),
        ("a,1,1\nb,2,maybe", "row 3: 'maybe' in the column 'flagged' is not 1 or 0"),
        ("a,1,1\n,2,0", "row 3: an empty cell in the column 'node' names no node"),
        ("4.12346E+15,1,1\n17,2,0", "row 2: '4.12346E.15' in the column 'node' has lost digits"),
    ],
)
def test_a_wrong_row_is_named(rows, message, write):
    with pytest.raises(ValueError, match=f"s.csv: {message}"):
        read_scores(write("s.csv", f"node,rank,flagged\n{rows}\n"))


def test_other_tables_and_folders_are_refused(write, tmp_path):
    with pytest.raises(ValueError, match="node, rank and flagged, and this has 'node', 'label'"):
        read_scores(write("known.csv", "node,label\na,1\n"))
    with pytest.raises(ValueError, match="holds no part-"):
        read_scores(tmp_path)


def test_ids_match_as_text_in_any_order():
    assert rows_of(graph_of(17, 4, 9), scores("9", "gone", "17")).tolist() == [2, -1, 0]
    assert rows_of(graph_of("17", "017", "b"), scores(17.0, 3.0)).tolist() == [0, -1, -1]
    assert rows_of(graph_of("17", "0xAB", "a"), scores(" a", "17.0", "0xab")).tolist() == [1, 2, 0]
    assert rows_of(Graph.from_edges([], [], 3), scores(2, 0)).tolist() == [1, -1, 0]


def test_an_apostrophe_may_be_the_ids_own():
    assert rows_of(graph_of("'=x", "b"), scores("b", "'=x")).tolist() == [1, 0]
    assert rows_of(graph_of("'=x", "=x"), scores("=x", "'=x")).tolist() == [1, 0]


def test_lost_leading_zeros_are_a_question():
    table = scores("7", "120")
    with pytest.raises(ValueError, match=r"'7' and '007' differ only .* --ids loose"):
        rows_of(graph_of("007", "120"), table)
    assert rows_of(graph_of("007", "120", roles={"ids": "loose"}), table).tolist() == [0, 1]
    assert rows_of(graph_of("007", "120", roles={"ids": "exact"}), table).tolist() == [-1, 1]


def test_a_table_that_matches_no_node_is_refused():
    with pytest.raises(ValueError, match="no row matches a node: graph ranks no node 'x', 'y'"):
        rows_of(graph_of("a", "b"), scores("x", "y"))


def test_the_type_tells_nodes_apart_however_ids_are_spelled(read):
    apart, shared = (read(f"customer_id,terminal_id\n1,{shop}\n2,{shop}\n") for shop in (7, 1))
    assert apart.ids.tolist() == ["1", "7", "2"]
    assert shared.ids.tolist() == ["customer:1", "terminal:1", "customer:2"]
    types = ["terminal", "customer", "customer"]
    assert rows_of(shared, scores(1, 2, 5, types=types)).tolist() == [-1, 0, 1]
    assert rows_of(apart, scores(1, 2, 7, types=types)).tolist() == [-1, -1, 1]
    for kinds in types, None:
        table = scores("terminal:1", "customer:1", "customer:7", types=kinds)
        assert rows_of(apart, table).tolist() == [1, -1, -1]
    assert rows_of(shared, scores(2, 5)).tolist() == [-1, -1, 0]
    with pytest.raises(ValueError, match="'1' names several nodes"):
        rows_of(shared, scores(1, 2))


def test_only_the_listed_type_is_matched(read):
    graph = read("customer_id,terminal_id\n1,1\n2,1\n", node_type="customer")
    table = scores("terminal:1", "customer:1", "terminal:2", types=["terminal", "customer", "terminal"])
    assert rows_of(graph, table).tolist() == [1, -1]


def test_an_account_that_changes_sides_is_the_same_node(read, table):
    graph = read(table("payer,payee,amount", lambda at: (f"a{at % 7}", f"b{at % 6}", at + 0.5)))
    assert graph.type_names == ("payer", "payee")
    assert rows_of(graph, scores("a0", "b0", types=["payee", "node"]))[:2].tolist() == [0, 1]
