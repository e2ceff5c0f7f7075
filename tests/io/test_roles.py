"""Which column is which: inferred when one reading is plausible, else asked."""

import json

import numpy as np
import pandas as pd
import pytest

from owleye import read_graph, synthetic


def ends(at):
    return at % 23, (7 * at + 3) % 23 + (at == 11)


def used(graph, side="edges"):
    roles = graph.roles["edges"] if side == "edges" else graph.roles["nodes"][0]
    return {name: role for name, role in roles.items() if not role.startswith("not used")}


def ends_of(graph):
    return [name for name, role in used(graph).items() if role in ("source", "target")]


@pytest.mark.parametrize(
    ("header", "others", "expected"),
    [
        (
            "payer,payee,source,destination",
            lambda at: (["app", "web"][at % 2], ["DE", "FR"][at % 3 % 2]),
            None,
        ),
        ("from,to,source,target", lambda at: (["app", "web"][at % 2], "DE"), None),
        ("ACCOUNT_ID,COUNTER_PARTY_ACCOUNT_NUM,start,end", lambda at: (at, at + 1), None),
        ("user_id,item_id,from,to", lambda at: ("2026-01-01", "2026-02-01"), None),
        ("sender,receiver,source,target", lambda at: (at + 0.5, at + 0.25), None),
        ("from_id,to_id,from_name,to_name", lambda at: [f"n{end % 20}" for end in ends(at)], None),
        ("from_wallet,to_wallet,source,destination", lambda at: (["app", "web"][at % 2], "web"), None),
        ("Account,Account,Bank,Bank", lambda at: (1, 2), ["Account (column 1)", "Account (column 2)"]),
    ],
)
def test_contents_settle_which_pair_is_the_ends(read, table, header, others, expected):
    graph = read(table(header, lambda at: (*ends(at), *others(at))))
    assert ends_of(graph) == (expected or header.split(",")[:2])


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("payer,payee,src,dst", lambda at: (*ends(at), at % 13, at % 17), "could be .*--source and --target"),
        ("acct,cpty,source,target", lambda at: (*(f"u{end}" for end in ends(at)), "app", "DE"), "--source"),
        ("tx_id,acct_id,start,end", lambda at: (at, at % 9, at, at + 1), "--source"),
        ("from,to", lambda at: ("2026-01-01", f"2026-02-{at % 9 + 1:02}"), "dates.*--source"),
        ("source,target", lambda at: (at, at), "self loop.*--source"),
        ("source,target,amount", lambda at: (at, "", 5), "lacks an end"),
        ("", lambda at: (at, f"C{at % 7}", f"M{at % 3}", 1.5), "--source"),
        ("", lambda at: (1385982020 + at // 3, *ends(at)), "--source"),
        ("", lambda at: (f"u{at % 9}", "knows", f"u{at % 7}"), "--source"),
        ("", lambda at: [int(at + 1 == other) for other in range(40)], "--source"),
        (",0,1", lambda at: (at, *ends(at)), "--source"),
        ("from,to,holder", lambda at: (20240101, 20240201 + at % 9, at % 5), "--source"),
        (
            "customer_id,card_id,origin,destination",
            lambda at: (*ends(at), "US", ["US", "DE"][at % 2]),
            "--source",
        ),
        ("", lambda at: (1000 + at, *ends(at), 5), "--source"),
    ],
)
def test_an_unclear_or_absurd_reading_is_refused(read, table, header, row, message):
    with pytest.raises(ValueError, match=message):
        read(table(header, row))


def test_dates_are_no_nodes_even_if_named(read):
    with pytest.raises(ValueError, match="'day' holds dates"):
        read("who,day\na,2026-01-01\nb,2026-01-02\n", source="who", target="day")


def test_a_table_without_a_header(read, table, events_of):
    graph = read(table("", lambda at: (*ends(at), at % 5 - 2, 1_300_000_000.5 + at)))
    assert (len(graph.events), events_of(graph)[0]) == (40, ("0", "3", 1_300_000_000.5, -2))
    assert events_of(read("2026-01-01,ann,bob,2.5\n2026-01-02,cy,dee,3\n"))[0] == (
        "ann",
        "bob",
        1767225600,
        2.5,
    )
    assert read("user1,user2\nuser2,user4\n").num_edges == 2
    assert events_of(read("9,ann,bob,4\n8,bob,cy,5\n", source=2, target=3, time=1))[0] == ("ann", "bob", 9, 4)


def test_a_first_row_that_may_be_an_edge_is_asked_about(read):
    with pytest.raises(ValueError, match="--no-header"):
        read("ann,bob\ncy,dee\n", source=1, target=2)
    with pytest.raises(ValueError, match="--header or --no-header"):
        read("node1,node2\nnode7,node8\n")
    assert read("ann,bob\ncy,dee\n", header=False).num_edges == 2
    assert read("ann,bob\ncy,dee\n", source=1, target=2, header=True).num_edges == 1


def test_every_role_can_be_named_by_position(read):
    graph = read(
        "a,b,c,d,e,f\n7,x,y,1.5,12,3.5\n8,y,x,2.5,13,4.5\n",
        "k,l,m,n\n3,x,1,10\n4,y,0,20\n",
        **{"source": 2, "target": 3, "time": 1, "value": 4, "id": 2, "label": 3, "code": [1, "edges:5"]},
        ignore=4,
    )
    assert used(graph) == {"b": "source", "c": "target", "a": "time", "d": "value", "e": "code"}
    assert (used(graph, "nodes"), graph.columns) == ({"l": "id", "m": "label", "k": "code"}, ("k=3", "k=4"))
    assert "edge columns: source 'b'; target 'c'; time 'a'; value 'd'; code 'e'" in graph.notes


def test_a_record_holds_for_a_file_that_would_be_read_otherwise(read, write):
    today = read(
        "user,item,when,qty,zone,is_fraud\n1,1,13/01/2026,2,7,1\n2,1,14/01/2026,3,8,0\n", code="zone"
    )
    saved = write("roles.json", json.dumps(today.roles))
    tomorrow = "Zone,Qty,Item,User,When,extra\n7,4,5,1,01/02/2026,1.5\n8,5,6,1,02/02/2026,2.5\n"
    for roles in today.roles, saved:
        graph = read(tomorrow, roles=roles)
        assert (list(graph.events.values), graph.events.times[0]) == (["Qty"], 1769904000)
        assert graph.type_names == ("user", "item")
    assert list(read(tomorrow, roles=saved, value="extra").events.values) == ["extra"]
    with pytest.raises(ValueError, match="lack 'qty', the value in --roles"):
        read(tomorrow.replace("Qty", "Other"), roles=saved)


@pytest.mark.parametrize(
    "text", ["[1]", "{", '{"edges": {"a": "sauce"}}', '{"edges": 3}', '{"colour": 1}', '{"separator": 5}']
)
def test_a_faulty_record_is_named(read, write, text):
    with pytest.raises(ValueError, match=r"roles\.json: "):
        read("source,target\na,b\n", roles=write("roles.json", text))


def test_a_record_keeps_its_tables_apart(read):
    edges = "source;target;amount\na;b;2,5\nb;c;3,5\n"
    nodes = "id,size,x\na,1,1.125\nb,2,2.375\nc,4,3.001\n", "id,size\na,s\nb,s\nc,l\n"
    first = read(edges, *nodes, scale_rows=True)
    again = read(edges, *nodes, roles=json.loads(json.dumps(first.roles)))
    assert (again.columns, again.features.tolist()) == (
        ("size", "x", "size=l", "size=s"),
        first.features.tolist(),
    )
    today = read("source;target;amount\na;b;12.5\n")
    assert read("source;target;amount\na;b;1.775\n", roles=today.roles).events.values["amount"] == [1.775]


@pytest.mark.parametrize(
    "text",
    [
        "payer,payee\n20-12-55 1234,20-12-55 1235\n20-12-55 1235,10-11-12 1236\n",
        "edge_id,from,to,tx_hash\n1,1,2,x\n2,2,3,y\n",
        "from,to\n700000000,700000001\n700000001,700000002\n",
        'source,target\n"(0, 1)","(1, 1)"\n"(1, 1)","(1, 2)"\n',
        '{"source": 0, "target": 1, "tag_ids": [1]}\n{"source": 1, "target": 2, "tag_ids": [2, 3]}\n',
    ],
    ids=range(5),
)
def test_plain_ends_are_not_asked_about(read, text):
    assert read(text).num_nodes == 3


COUNTS = (
    "hash_rate calls_by_phone id_checks_failed fraud_reports outlier_count login_attempts_no lines_of_code "
    "order_num unique_ids n_labels_printed prior_fraud_cases"
)


@pytest.mark.parametrize("most", [2, 30])
@pytest.mark.parametrize("name", COUNTS.split())
def test_counts_are_features_whatever_words_their_names_hold(read, table, name, most):
    graph = read("source,target\n", table(f"id,{name}", lambda at: (f"n{at}", at**3 % (most + 1))))
    assert graph.columns == (name,)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("fraud_score", lambda at: at % 30),
        ("TX_FRAUD_SCENARIO", lambda at: at % 4),
        ("isFlaggedFraud", lambda at: at % 2),
        ("banned_on", lambda at: f"2026-01-{at % 28 + 1:02}"),
        ("alert_type", lambda at: ["cycle", "fan", ""][at % 3]),
        ("FRAUDSCORE", lambda at: at / 7),
        ("y_true", lambda at: at % 2),
        ("branch_id", lambda at: at % 5),
    ],
)
def test_leaks_and_ids_stay_out_unless_they_are_kept(read, table, name, cell):
    nodes = table(f"id,{name}", lambda at: (f"n{at}", cell(at)))
    assert read("source,target\n", nodes).columns == ()
    assert read("source,target\n", nodes, keep=name).columns[0].startswith(name)


def test_large_counts_stay_too(read):
    assert read("source,target\n", "id,fraud_reports\na,1200\nb,3400\nc,5\n").columns == ("fraud_reports",)


def test_a_copy_of_the_label_stays_out_under_any_name(read, table):
    nodes = table("id,label,state,plan", lambda at: (f"n{at}", int(at < 5), "shut" * (at < 5), at % 2))
    assert read("source,target\n", nodes).columns == ("plan",)
    edges = table("source,target,label,blocked", lambda at: (*ends(at), int(at < 5), int(at < 5)))
    assert not read(edges).events.values


def test_letters_that_could_be_truth_values_are_categories(read, table):
    nodes = table("id,gender", lambda at: (f"n{at}", "F" if at else "M"))
    assert read("source,target\n", nodes).columns == ("gender=F", "gender=M")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-02", "13/01/2024"],
        ["2024-01-02 02:00:00 GMT+0200", "2024-01-13 00:00:00 GMT"],
        ["Tue Jan 02 00:00:00 +0000 2024", "Sat Jan 13 00:00:00 +0000 2024"],
        ["20240102T000000Z", "20240113T000000Z"],
    ],
)
def test_dates_in_other_forms(read, cells):
    times = read("source,target,date\n" + "".join(f"a,b,{cell}\n" for cell in cells)).events.times
    assert times.tolist() == [1704153600, 1705104000]


def test_a_short_year_that_may_come_first_is_refused_and_a_date_beats_a_time_of_day(read):
    with pytest.raises(ValueError, match="four digits"):
        read("source,target,date\na,b,24-01-02\na,b,24-01-13\n")
    assert (
        read("source,target,date,time\na,b,45292,0.5\na,b,45292,0.7\na,b,45293,0.1\n").events.times[2]
        == 45293
    )


@pytest.mark.parametrize("header", ["Betrag,Currency", "Debit,currency_id", "sum,Paid Currency Code"])
def test_any_value_beside_a_currency_is_kept_apart(read, header):
    assert len(read(f"source,target,{header}\na,b,3,1\nb,c,4000,2\n").events.values) == 2
    assert len(read("source,target,value,token_address\na,b,3,0xaa\nb,c,4,0xbb\n").events.values) == 2


def test_keep_adds_to_the_values_of_the_events(read):
    text = "source,target,amount,gas,chargeback\na,b,1.5,3,0\nb,c,2.5,4,9\n"
    assert list(read(text).events.values) == ["amount"]
    assert sorted(read(text, keep="gas,chargeback").events.values) == ["amount", "chargeback", "gas"]


@pytest.mark.parametrize("form", ["{}, {}, {}", "[{},{},{}]", "[{} {}  {}]", "{};{};{}", "({}, {}, {})"])
def test_a_list_in_a_cell_is_a_feature_for_each_place(read, table, form):
    nodes = table("id,feat", lambda at: (at, '"' + form.format(at + 0.5, -1e-7, 3) + '"'), 8)
    assert read("source,target\n", nodes).features[1] == pytest.approx([1.5, -1e-7, 3])
    with pytest.raises(ValueError, match=r"row 10: .* does not hold 3 numbers"):
        read("source,target\n", nodes + '9,"0.5, 1.5"\n')


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("payer;payee;amount\na;b;1.200\nb;c;15.000\n", {}, "row 2: '1.200'.*--decimal"),
        ("payer\tpayee\tamount\na\tb\t1.200\nb\tc\t950\n", {}, "--decimal"),
        ("payer;payee;amount\na;b;1.200\nb;c;15.000\n", {"decimal": ","}, [1200, 15000]),
        ("payer;payee;amount\na;b;1.200\nb;c;15.000\n", {"decimal": "."}, [1.2, 15]),
        ("payer;payee;amount;fee\na;b;1.200;0,5\nb;c;15.000;1\n", {}, [1200, 15000]),
        ("payer,payee,amount\na,b,1.200\nb,c,15.000\n", {}, [1.2, 15]),
        ("payer,payee,amount\na,b,1.250\nb,c,2\n", {}, [1.25, 2]),
        ("payer,payee,amount\na,b,00012050\nb,c,00000999\n", {}, [12050, 999]),
        ("payer,payee,amount\na,b,9OOO\nb,c,5\n", {}, "row 2: '9OOO'"),
        ("payer,payee,fee\na,b,5O\n" + "b,c,5\nb,c,6\n" * 2000, {}, "row 2: '5O'"),
        ("payer,payee,amount\na,b,$5\nb,c,€5\n", {}, "row 3: '€5'.*currency"),
        (f"payer,payee,amount\na,b,{2**256 - 1}\nb,c,5\n", {}, [2.0**256, 5]),
    ],
    ids=range(12),
)
def test_amounts_are_read_right_or_asked_about(read, text, options, expected):
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read(text, **options)
    else:
        assert read(text, **options).events.values["amount"].tolist() == expected


@pytest.mark.filterwarnings("error")
def test_a_huge_value_is_scored_and_explained(read, table, frozen):
    edges = table("source,target,value", lambda at: (*ends(at), 2**256 if at == 5 else 10**16 + at))
    graph = read(edges, table("id,balance", lambda at: (at, 10**60 if at == 5 else at % 7), 24))
    assert np.isfinite(frozen.decision_function(graph)).all()
    assert frozen.explain(graph, [5])[0].rank <= 2
    assert any("lowered to float32's limit" in note for note in graph.notes)


def test_each_amount_is_kept_apart_by_its_own_currency(read, events_of):
    header = (
        "From Bank,Account,To Bank,Account,Receiving Currency,Amount Received,Payment Currency,Amount Paid"
    )
    graph = read(f"{header}\n001,A1,20,B2,Yen,900,Euro,6\n20,B2,3,A1,Yen,150,Yen,150\n")
    assert list(graph.events.values) == ["Amount Received", "Amount Paid (Euro)", "Amount Paid (Yen)"]
    assert events_of(graph) == [("A1", "B2", 900, 6, None), ("B2", "A1", 150, None, 150)]
    assert used(graph)["From Bank"] == used(graph)["To Bank"] == "code"


def test_the_rates_of_currencies_change_no_score(frozen):
    log = synthetic.generate_log(300, layout="payments", seed=2).graph.event_table()
    codes = pd.factorize(log.source)[0] % 6
    log = log[["source", "target", "time", "amount"]].assign(currency=[f"C{code}" for code in codes])
    scores = [frozen.decision_function(log.assign(amount=log.amount * rate**codes)) for rate in (1, 16)]
    np.testing.assert_allclose(*scores, atol=1e-3)
    assert frozen.explain(read_graph(log), [log.source[0]])[0].reasons
