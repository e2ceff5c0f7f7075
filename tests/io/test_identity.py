"""One thing is one node, and two things are two."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from owleye import read_graph, synthetic, write_graph
from owleye.arrays import threads
from owleye.io import read_known

ADDRESS = "0x52908400098527886e0f7030069857d2e4169ee"
SPELLINGS = {
    "a trailing .0": (str, "{}.0".format),
    "numpy's floats": (str, "{:.18e}".format),
    "hex addresses": ((ADDRESS + "{}").format, lambda at: "0x" + f"{ADDRESS}{at}"[2:].upper()),
    "uuids": ("abcdef0{}-aaaa-bbbb-cccc-0123456789ab".format, "ABCDEF0{}-AAAA-BBBB-CCCC-0123456789AB".format),
    "spaces": ("n{}".format, " n{} ".format),
    "accents": ("Zo\u00eb {}".format, "Zoe\u0308 {}".format),
}
DOUBTFUL = {"letter case": ("ACC{}".format, "acc{}".format), "leading zeros": ("{:03}".format, str)}


def ring(table, source, target):
    return table("source,target", lambda at: (source(at), target((at + 1) % 9)), 9)


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_of_one_id_are_joined(read, table, write, name):
    one, other = SPELLINGS[name]
    assert (read(ring(table, one, other)).num_nodes, read(ring(table, one, other)).num_edges) == (9, 9)
    graph = read(ring(table, other, other), table("id,age", lambda at: (one(at), 20 + at), 9))
    assert (graph.ids.tolist(), graph.num_edges) == ([one(at) for at in range(9)], 9)
    assert read_known(write("k.csv", f"node,label\n{other(3)},1\n"), graph) == {one(3): 1}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_spellings_that_may_be_one_id_are_asked_about(read, table, name):
    one, other = DOUBTFUL[name]
    for tables in (
        [ring(table, one, other)],
        [ring(table, other, other), table("id", lambda at: [one(at)], 9)],
    ):
        with pytest.raises(ValueError, match=r"spell 9 ids differently.*--ids loose"):
            read(*tables)
        assert read(*tables, ids="loose").num_nodes == 9
        assert read(*tables, ids="exact").num_nodes == 18


def test_a_decimal_comma_is_joined_too(read):
    assert read("source;target\n1;2,0\n2;1,0\n").ids.tolist() == ["1", "2"]


def test_ids_that_only_look_alike_stay_apart(read):
    graph = read("source,target\n007,7\n7,ab\nab,AB\nAB,1.10\n1.10,1.1\n1.1,NA\nNA,null\n")
    assert graph.ids.tolist() == ["007", "7", "ab", "AB", "1.10", "1.1", "NA", "null"]
    assert any("letter case or leading zeros: 2" in note for note in graph.notes)


def test_floats_in_a_data_frame_name_the_same_nodes_as_integers_and_text():
    edges = pd.DataFrame({"source": ["1", "2", "3"], "target": [2, 3, None], "amount": [5, 6, 7]})
    assert read_graph(edges, nodes=pd.DataFrame({"id": [3.0, 2.0, 1.0]})).ids.tolist() == ["3", "2", "1"]


def test_ids_that_have_lost_digits_are_refused(read):
    with pytest.raises(ValueError, match=r"row 3: '4\.00012E\+15'.*lost digits"):
        read("source,target\n1,2\n4.00012E+15,2\n")
    with pytest.raises(ValueError, match=r"row 2: .*lost digits"):
        read_graph(pd.DataFrame({"source": [1, 2], "target": [2.0, 2.0**60]}))


def test_ids_that_begin_with_a_comments_mark_are_read(read, events_of):
    graph = read("# tags\n#x,ann\n#x,bob\nann,bob\n# the rest\n%y,#x\n")
    assert events_of(graph) == [("#x", "ann"), ("#x", "bob"), ("ann", "bob"), ("%y", "#x")]
    assert "not used (a comment): row 5" in graph.notes


def test_a_file_that_calls_itself_bipartite_has_two_types(read):
    assert read("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n").num_nodes == 4
    assert read("% sym unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n").num_nodes == 2


@pytest.mark.parametrize("empty", ["", " ", "N/A", "NULL", "-"])
def test_an_empty_end_leaves_an_event_of_the_other(read, events_of, tmp_path, empty):
    graph = read(f"payer,payee,amount\na,b,10\nb,{empty},500\n{empty},a,7\n{empty},{empty},517\nb,a,1\n")
    assert events_of(graph) == [("a", "b", 10), ("b", None, 500), (None, "a", 7), ("b", "a", 1)]
    assert graph.ids.tolist() == ["a", "b"]
    assert any("empty source or target" in note and note.endswith(": 2") for note in graph.notes)
    assert "not used (no source and no target): row 5" in graph.notes
    write_graph(graph, tmp_path / "g.bin")
    assert events_of(read_graph(tmp_path / "g.bin")) == events_of(graph)


def test_a_word_for_nothing_is_no_hub_unless_it_is_rare_or_listed(read, table):
    edges = table("payer,payee,amount", lambda at: (f"u{at % 7}", "NA" if at % 2 else f"u{(at + 1) % 7}", at))
    assert read(edges).num_nodes == read(edges + "NA,u1,5\n" * 20).num_nodes == 7
    assert read(edges.replace("NA", "u1", 16)).num_nodes == read(edges, "id\nu1\nNA\n").num_nodes == 8


def test_an_event_with_an_empty_payee_is_sent_and_not_received(frozen):
    log = synthetic.generate_log(300, layout="payments", seed=1).graph.event_table()
    log = log[["source", "target", "time", "amount"]].astype({"target": object})
    cash = log.iloc[:12].assign(source="cash", target=None, time=log.time.max(), amount=50 * log.amount.max())
    analysis = frozen.analyse(pd.concat([log, cash]))
    (node,), profiles = analysis.graph.locate(["cash"]), analysis.profiles[0]
    counts = [np.expm1(profiles.statistic(name, node)[0]) for name in ("out_events", "in_events")]
    assert counts == pytest.approx([12, 0], abs=0.1)
    (explanation,) = frozen.explain(analysis.graph, ["cash"])
    assert "12 payments" in explanation.reasons[0].text and "to cash" not in explanation.reasons[0].text


def test_empty_payees_do_not_make_a_group(frozen):
    log = synthetic.generate_log(500, layout="payments", seed=1).graph.event_table()
    log = log[["source", "target", "time", "amount"]].astype({"target": object})
    frame = frozen.analyse(log).to_frame()
    payers = frame.node[frame["rank"].between(200, 300)][:15].tolist()
    fees = pd.DataFrame({"source": payers, "time": log.time.median(), "amount": log.amount.median()})
    analysis = frozen.analyse(pd.concat([log, fees]))
    assert not analysis.flags()[analysis.graph.locate(payers)].any()


def test_stand_ins_for_unknown_features_change_no_score(frozen, planted):
    graph = replace(planted.graph, described=np.arange(planted.graph.num_nodes) % 5 > 0)
    other = sp.csr_matrix(graph.features).toarray()
    other[::5] = 99
    np.testing.assert_allclose(
        frozen.decision_function(replace(graph, features=other)), frozen.decision_function(graph), atol=1e-3
    )


def test_a_counterparty_that_the_node_table_lacks_has_unknown_columns(read, frozen, tmp_path):
    graph = read("payer,payee\na,b\nb,c\nc,ext1\n", "account,age,label\na,30,1\nb,40,0\nc,50,0\n")
    assert (graph.ids.tolist(), graph.labels.tolist()) == (["a", "b", "c", "ext1"], [1, 0, 0, -1])
    assert any(note.endswith("unknown: 1 ('ext1')") for note in graph.notes)
    write_graph(graph, tmp_path / "g.bin")
    assert read_graph(tmp_path / "g.bin").described.tolist() == [True, True, True, False]
    profiles = frozen.analyse(graph).profiles[0]
    assert np.isnan([profiles.z_score("top_size", node) for node in range(4)]).tolist() == [0, 0, 0, 1]
    assert not any("age" in reason.text for reason in frozen.explain(graph, ["ext1"])[0].reasons)


def test_node_tables_are_joined_by_id_and_each_type_may_have_its_own(read):
    graph = read("source,target\n1,2\n2,3\n", "3,0.5,7\n1,1.5,8\n2,2.5,9\n", "txId,label\n2,1\n3,0\n")
    assert (graph.features.tolist(), graph.labels.tolist()) == ([[0.5, 7], [1.5, 8], [2.5, 9]], [0, -1, 1])
    cards = "customer_id,shop_id\n1,1\n2,1\n3,2\n"
    for tables in (
        ["customer_id,age\n1,20\n2,30\n3,40\n", "id,age\n1,5\n2,6\n"],
        ["id,node_type,age\n1,customer,20\n2,customer,30\n3,customer,40\n1,shop,5\n2,shop,6\n"],
    ):
        graph = read(cards, *tables)
        assert graph.features[graph.locate(["customer:1", "shop:2"]), [0, -1]].tolist() == [20, 6]
    with pytest.raises(ValueError, match=r"row 2: .*conflicts"):
        read("source,target\n1,2\n", "id,label\n1,1\n", "id,label\n1,0\n")


def test_two_columns_that_could_both_name_the_nodes_are_asked_about(read):
    nodes = "id,account_no,age\n1,2,30\n2,1,40\n"
    with pytest.raises(ValueError, match=r"both 'id' and 'account_no'.*--id"):
        read("source,target\n1,2\n", nodes)
    assert read("source,target\n1,2\n", nodes, id=2).ids.tolist() == ["2", "1"]


def test_the_id_column_holds_the_most_nodes(read, tmp_path):
    graph = read("source,target\n10,11\n11,1\n", "wallet,branch_id\n10,1\n11,2\n1,3\n")
    assert graph.ids.tolist() == ["10", "11", "1"]
    edges = pd.DataFrame({"source": [1, 2], "target": [2, 3]})
    for index in pd.RangeIndex(1, 4, name="wallet"), pd.RangeIndex(1, 4):
        (nodes := pd.DataFrame({"cards": [3, 1, 2], "branch_id": [1, 8, 9]}, index)).to_parquet(
            tmp_path / "n"
        )
        for given in nodes, tmp_path / "n":
            graph = read_graph(edges, nodes=given)
            assert (graph.ids.tolist(), graph.columns) == ([1, 2, 3], ("cards",))
    assert read_graph(edges - 1, nodes=pd.DataFrame({"age": [1, 30, 40]})).ids.tolist() == [0, 1, 2]


def test_known_labels_of_absent_nodes_are_kept_apart(read, frozen, write):
    graph = read("source,target\na,b\nb,c\n")
    for known in {"a": 1, "gone": 0}, write("k.csv", "node,label\na,1\ngone,0\n"):
        analysis = frozen.analyse(graph, known)
        assert (analysis.known.tolist(), analysis.absent) == ([1, -1, -1], {"gone": 0})
    with pytest.raises(ValueError, match=r"names nodes of several types.*'customer:1' or 'shop:1'"):
        frozen.analyse(read("customer,shop\n1,1\n2,1\n"), {"customer:2": 0, 1: 1})


@pytest.mark.parametrize(
    ("kind", "lowest", "step"),
    [("int8", -128, 5), ("int32", 7, 1), ("int64", 2**63 - 60, 1), ("int64", -(2**62), 2**57)],
)
def test_whole_numbers_name_the_same_nodes_as_their_text(kind, lowest, step, monkeypatch):
    monkeypatch.setattr(threads, "CHUNK", 16)
    ends = (lowest + step * np.random.default_rng(0).integers(52, size=(200, 2))).astype(kind)
    frame = pd.DataFrame(ends, columns=["source", "target"])
    for graph in read_graph(frame), read_graph(frame.astype(str)):
        assert [*map(int, graph.ids)] == [*dict.fromkeys(ends.ravel().tolist())]
        assert graph.event_table().map(int).to_numpy().tolist() == ends.tolist()


def test_row_numbers_do_not_silently_take_the_place_of_an_id_column_with_gaps():
    edges = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
    nodes = pd.DataFrame({"terminal_id": [3, 2, 1, 9], "age": [30.5, 20.5, 10.5, 90.5]})
    with pytest.raises(ValueError, match=r"'terminal_id' lacks some .* give --id"):
        read_graph(edges, nodes=nodes)
    graph = read_graph(edges, nodes=nodes, id="terminal_id")
    assert graph.features[graph.locate([1, 3]), 0].tolist() == [10.5, 30.5]
