"""Events and node types, by every route."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from owleye import as_graph, read_graph, synthetic, write_graph
from owleye._dgl import dgl
from owleye.io import read_known, write_scores

CARDS = (
    "CUSTOMER_ID,TERMINAL_ID,TX_AMOUNT,TX_TIME_SECONDS,TX_TIME_DAYS,TX_FRAUD\n"
    "1,1,12,86401,1,0\n1,2,25,86460,1,0\n2,1,31,90000,1,0\n3,2,950,180000,2,1\n3,3,14,180060,2,0\n"
)


def rows(graph):
    return sorted(map(tuple, graph.event_table().to_numpy().tolist()))


def tensors(log):
    return [torch.tensor(log[name].to_numpy()) for name in ("source", "target", "time", "amount")]


def in_dgl(log):
    sources, targets, times, amounts = tensors(log)
    graph = dgl.graph((sources, targets))
    graph.edata.update(
        timestamp=times, amount=amounts.float(), train_mask=times > 0, _ID=torch.arange(len(log))
    )
    return graph


def saved(graph, path, formats=None):
    dgl.save_graphs(str(path), [graph], formats=formats)
    return path


def in_pyg(log, temporal):
    data = pytest.importorskip("torch_geometric.data")
    sources, targets, times, amounts = tensors(log)
    if temporal:
        return data.TemporalData(src=sources, dst=targets, t=times.long(), msg=amounts[:, None])
    ends = torch.stack([sources, targets])
    return data.Data(edge_index=ends, edge_attr=amounts[:, None], time=times, num_nodes=int(ends.max()) + 1)


def as_file(log, path):
    dated = log.assign(time=pd.to_datetime(log.time, unit="s"))
    dated.to_parquet(path) if path.suffix == ".parquet" else dated.to_csv(path, index=False)
    return path


def converted(log, path):
    write_graph(log, path)
    return path


ROUTES = {
    "csv": lambda log, folder: as_file(log, folder / "log.csv"),
    "parquet": lambda log, folder: as_file(log, folder / "log.parquet"),
    "converted": lambda log, folder: converted(log, folder / "log.bin"),
    "converted, then DGL's": lambda log, folder: dgl.load_graphs(str(converted(in_dgl(log), folder / "b")))[
        0
    ][0],
    "dgl": lambda log, _: in_dgl(log),
    "dgl file": lambda log, folder: saved(in_dgl(log), folder / "log.bin"),
    "dgl file as csr": lambda log, folder: saved(in_dgl(log), folder / "log.bin", ["csr"]),
    "dgl file as csc": lambda log, folder: saved(in_dgl(log), folder / "log.bin", ["csc"]),
    "pyg": lambda log, _: in_pyg(log, temporal=False),
    "pyg temporal": lambda log, _: in_pyg(log, temporal=True),
    "networkx": lambda log, _: nx.from_pandas_edgelist(log, edge_attr=True, create_using=nx.MultiDiGraph),
}


def numbered(layout):
    """A generated log whose nodes are 0, 1, 2 and so on, and all have an event."""
    graph = synthetic.generate_log(200, layout=layout, seed=3).graph
    log = graph.event_table()[["source", "target", "time", "amount"]]
    log[["source", "target"]] = (
        pd.factorize(log[["source", "target"]].to_numpy().ravel("F"))[0].reshape(2, -1).T
    )
    return log


def by_node(detector, given, nodes):
    graph = as_graph(given)
    return detector.decision_function(graph)[graph.locate(nodes)]


@pytest.mark.parametrize("layout", ["payments", "cards"])
@pytest.mark.parametrize("route", ROUTES)
def test_the_same_log_gives_the_same_scores_by_every_route(frozen, tmp_path, route, layout):
    log = numbered(layout)
    nodes = np.unique(log[["source", "target"]])
    given = ROUTES[route](log, tmp_path)
    assert len(as_graph(given).events) == len(log)
    np.testing.assert_allclose(by_node(frozen, given, nodes), by_node(frozen, log, nodes), atol=0.02)


@pytest.mark.parametrize(
    "route", ["dgl", "dgl with reverse edges", "dgl file", "homogeneous", "pyg", "converted"]
)
def test_a_typed_log_gives_the_same_scores_by_every_route(frozen, tmp_path, route):
    log = numbered("cards")
    log["target"] -= log.target.min()
    sources, targets, times, amounts = tensors(log)
    table = read_graph(log.rename(columns={"source": "customer_id", "target": "shop_id"}))
    edges = {("customer", "pays", "shop"): (sources, targets)}
    if "reverse" in route:
        edges["shop", "paid-by", "customer"] = targets, sources
    given = dgl.heterograph(edges)
    given.edges["pays"].data.update(time=times, amount=amounts)
    nodes = table.ids
    if route == "pyg":
        given = pytest.importorskip("torch_geometric.data").HeteroData()
        given["customer"].num_nodes, given["shop"].num_nodes = int(sources.max()) + 1, int(targets.max()) + 1
        given["customer", "pays", "shop"].update(
            {"edge_index": torch.stack([sources, targets]), "edge_attr": amounts[:, None], "time": times}
        )
    elif route == "homogeneous":
        given = dgl.to_homogeneous(given, edata=["time", "amount"])
        nodes = [int(id.split(":")[1]) + (log.source.max() + 1) * id.startswith("shop") for id in nodes]
    elif route in ("dgl file", "converted"):
        given = saved(given, tmp_path / "g") if route == "dgl file" else converted(table, tmp_path / "g")
    np.testing.assert_allclose(by_node(frozen, given, nodes), frozen.decision_function(table), atol=0.02)


def test_a_table_keeps_every_event(write):
    text = "1,a,b,10,17,wire,rent\n2,a,b,30,18,wire,rent\n3,b,a,-5,19,cash,\n4,c,c,,20,cash,tip\n"
    graph = read_graph(write("t.csv", "txn_id,payer,payee,amount,timestamp,type,memo\n" + text))
    expected = {
        "source": list("aabc"),
        "target": list("bbac"),
        "time": [17.0, 18, 19, 20],
        "relation": ["wire", "wire", "cash", "cash"],
        "amount": [10, 30, -5, np.nan],
    }
    assert graph.event_table().equals(pd.DataFrame(expected))
    assert (graph.num_edges, graph.features.shape) == (1, (3, 0))
    unused = " ".join(note for note in graph.notes if "not used" in note)
    assert "'txn_id'" in unused and "'memo'" in unused


def test_convert_keeps_events_as_edge_data(write, tmp_path):
    graph = read_graph(
        write("t.csv", "customer,shop,amount,date,type\n1,1,5,2026-01-02,a\n1,1,7,2026-01-03,b\n")
    )
    write_graph(graph, tmp_path / "g.bin")
    (plain,), _ = dgl.load_graphs(str(tmp_path / "g.bin"))
    assert [ends.tolist() for ends in plain.edges()] == [[0, 0], [1, 1]]
    data = {key: values.tolist() for key, values in plain.edata.items()}
    assert data == {"amount": [5, 7], "time": [1767312000, 1767398400], "_TYPE": [0, 1]}
    back = read_graph(tmp_path / "g.bin")
    assert back.event_table().equals(graph.event_table())
    assert back.node_types().tolist() == ["customer", "shop"]


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("time", ["2026-01-01 00:00:00", "2026-01-01T01:00:00Z", "2026-01-02 02:00:00+01:00"], {}),
        ("booked", ["1 Jan 2026", "1 Jan 2026 01:00", "2 Jan 2026 01:00"], {}),
        ("date,time", ["2026-01-01,00:00", "2026-01-01,1:00 AM", "2026-01-02,01:00:00"], {}),
        ("time,date", ["00:00,2026-01-01", "01:00,2026-01-01", "01:00,2026-01-02"], {"time": "time"}),
        ("day,ts", ["0,0", "0,3600", "1,90000"], {}),
        ("Year,Month,Day,Time", ["2026,1,31,00:00", "2026,1,31,01:00", "2026,2,1,01:00"], {}),
        ("day,hour", ["0,0", "0,1", "1,1"], {}),
        ("date", ["20260131000000", "20260131010000", "20260201010000"], {}),
        ("date,hour", ["20260131,0", "20260131,1", "20260201,1"], {}),
        ("ts,payer_dob,chargeback_at", ["0,1990-01-01,", "3600,1991-01-01,", "90000,1992-01-01,7"], {}),
        ("ts,clock", ["1,0", "2,3600", "3,90000"], {"time": "clock"}),
    ],
)
def test_times_as_people_write_them(write, header, cells, options):
    text = f"source,target,{header}\n" + "".join(f"a,b,{cell}\n" for cell in cells)
    events = read_graph(write("t.csv", text), **options).events
    assert ((events.times - events.times[0]).tolist(), events.values) == ([0, 3600, 90000], {})


def test_times_as_pandas_holds_them():
    log = pd.DataFrame({"source": ["a"] * 3, "target": ["b"] * 3})
    moments = pd.to_datetime([0, 3600, 90000], unit="s") + pd.Timedelta(days=20_000)
    for given in (
        log.set_index(moments),
        log.assign(time=moments.to_period("h")),
        log.assign(time=moments.tz_localize("Asia/Tokyo")),
        log.assign(date=moments.normalize(), time=moments - moments.normalize()),
    ):
        times = read_graph(given).events.times
        assert (times - times[0]).tolist() == [0, 3600, 90000]


@pytest.mark.parametrize(
    ("names", "options", "values"),
    [
        ("amount fee", {}, "amount fee"),
        ("amount From_Bank device zipcodeOri", {}, "amount"),
        ("amount chargeback_amount", {}, "amount"),
        ("usd gas_price gas nonce fee", {}, "usd"),
        ("amount fee", {"value": "fee"}, "fee"),
        ("amount fee", {"value": ["amount", "age"]}, "amount age"),
        ("amount fee", {"ignore": "fee"}, "amount"),
    ],
)
@pytest.mark.parametrize("route", ["table", "dgl file"])
def test_codes_and_outcomes_are_no_values(names, options, values, route, tmp_path):
    columns = {name: [1.5, 2.5, 9.5] for name in names.split()} | {"age": [20, 30, 45]}
    given = pd.DataFrame({"source": [0, 0, 1], "target": [1, 2, 2], **columns})
    if route == "dgl file":
        graph = dgl.graph(([0, 0, 1], [1, 2, 2]))
        graph.edata.update({name: torch.tensor(each) for name, each in columns.items()})
        given = saved(graph, tmp_path / "g")
    graph = read_graph(given, **options)
    for each in graph, read_graph(converted(graph, tmp_path / "converted")):
        assert sorted(each.events.values) == sorted(values.split())


def test_customer_1_is_not_terminal_1(write):
    graph = read_graph(write("t.csv", CARDS))
    assert graph.ids.tolist() == [f"{kind}:{id}" for kind, id in [
        ("customer", 1), ("terminal", 1), ("terminal", 2), ("customer", 2), ("customer", 3), ("terminal", 3)
    ]]  # fmt: skip
    assert (list(graph.events.values), graph.events.times[0]) == (["TX_AMOUNT"], 86401)
    with pytest.raises(ValueError, match=r"no node '1'.*write 'customer:1' or 'terminal:1'"):
        graph.locate([1])


@pytest.mark.parametrize(
    ("ends", "ids", "options", "nodes"),
    [
        ("payer,payee", "12", {}, 2),
        ("user_id,friend_id", "12", {}, 2),
        ("rater,ratee", "12", {}, 2),
        ("ACCOUNT_ID,COUNTER_PARTY_ACCOUNT_NUM", "12", {}, 2),
        ("userId,movieId", "12", {}, 4),
        ("from_customer,to_merchant", "12", {}, 4),
        ("pilot,plane", "ab", {}, 2),
        ("pilot,plane", "12", {}, None),
        ("customer,merchant", "ab", {}, None),
        ("pilot,plane", "12", {"types": "pilot,plane"}, 4),
        ("pilot,plane", "12", {"types": "thing"}, 2),
        ("source,target", "12", {"types": ["user", "item"]}, 4),
    ],
)
def test_names_and_ids_settle_the_types_or_the_user_is_asked(write, ends, ids, options, nodes):
    path = write("t.csv", f"{ends}\n{ids[0]},{ids[1]}\n{ids[1]},{ids[0]}\n")
    options = options | dict(zip(("source", "target"), ends.split(","), strict=True))
    if nodes is None:
        with pytest.raises(ValueError, match=r"the same node.*--types"):
            read_graph(path, **options)
    else:
        assert read_graph(path, **options).num_nodes == nodes


def test_a_row_links_several_entities(write, edges_of):
    text = "customer,card,device,merchant,amount\nc1,k1,d1,m1,10\nc2,k2,d1,m2,20\nc3,k3,N/A,m1,30\n"
    graph = read_graph(write("t.csv", text), source="customer", target=["card", "device", "merchant"])
    assert graph.type_names == ("customer", "card", "device", "merchant")
    assert [row for row in rows(graph) if row[2] == "device"] == [
        ("c1", "d1", "device", 10),
        ("c2", "d1", "device", 20),
    ]
    assert (graph.num_nodes, len(graph.events)) == (9, 8)
    assert graph.locate(["device:d1"]) == graph.locate(["d1"])


def test_a_node_type_chooses_whom_to_list_and_changes_no_score(frozen, tmp_path, write):
    log = numbered("cards").rename(columns={"source": "customer_id", "target": "shop_id"})
    log["shop_id"] -= log.shop_id.min()
    whole, shops = read_graph(log), read_graph(log, node_type="SHOP_ID")
    assert (shops.num_nodes, shops.num_edges) == (whole.num_nodes, whole.num_edges)
    expected = frozen.analyse(whole).to_frame().query("type == 'shop'")
    analysis = frozen.analyse(shops)
    assert [f"shop:{id}" for id in analysis.to_frame().node] == expected.node.tolist()
    np.testing.assert_allclose(frozen.decision_function(shops), expected.score, atol=1e-3)
    assert analysis.ranks.min() == 1 and analysis.flags().sum() == max(round(0.05 * len(expected)), 1)

    write_scores(analysis.columns(), tmp_path / "s.csv")
    assert pd.read_csv(tmp_path / "s.csv").type.tolist() == ["shop"] * len(expected)
    assert read_known(write("k.csv", "node,label\n1,1\ncustomer:1,0\n"), shops) == {1: 1, "customer:1": 0}
    assert read_known(write("k.csv", "customer_id,label\n1,1\n"), shops) == {"customer:1": 1}
    with pytest.raises(ValueError, match="not of the chosen type"):
        frozen.explain(shops, ["customer:1"])


def test_a_node_table_describes_one_type(write):
    nodes = write("n.csv", "CUSTOMER_ID,age\n3,30\n2,20\n1,10\n4,40\n")
    graph = read_graph(write("t.csv", CARDS), nodes=nodes, node_type="customer")
    assert graph.ids.tolist() == ["3", "2", "1", "4", "terminal:1", "terminal:2", "terminal:3"]
    assert graph.features[:4, 0].tolist() == [30, 20, 10, 40]
    assert graph.labels.tolist() == [1, 0, 0, -1, -1, -1, -1]


def test_labels_on_events_serve_the_types_that_have_none(write):
    graph = read_graph(write("t.csv", CARDS), nodes=write("n.csv", "TERMINAL_ID,label\n1,1\n2,0\n3,0\n"))
    assert graph.labels[graph.locate(["terminal:1", "terminal:2", "customer:1", "customer:3"])].tolist() == [
        1,
        0,
        0,
        1,
    ]


def test_a_flattened_pyg_heterograph_keeps_its_types():
    given = pytest.importorskip("torch_geometric.data").HeteroData()
    given["user"].num_nodes, given["shop"].num_nodes = 2, 1
    given["user", "pays", "shop"].edge_index = torch.tensor([[0, 1], [0, 0]])
    assert as_graph(given.to_homogeneous()).node_types().tolist() == ["user", "user", "shop"]


def test_one_directed_value_makes_a_log_whatever_the_order_of_the_columns():
    both_ways = pd.DataFrame(
        {"source": [0, 1, 1, 2], "target": [1, 0, 2, 1], "distance": [3.5, 3.5, 4.5, 4.5]}
    )
    assert read_graph(both_ways).log is None
    assert read_graph(both_ways.assign(amount=[1, 2, 3, 4])).log is not None


def test_a_node_table_can_give_the_types():
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["x", "x"]})
    nodes = pd.DataFrame({"node_type": ["user", "ip", "user"], "age": [1, 2, 3]}, index=["a", "x", "b"])
    graph = read_graph(edges, nodes=nodes)
    assert (graph.node_types().tolist(), graph.columns) == (["user", "ip", "user"], ("age",))


def test_sides_are_two_types_unless_more_than_a_few_events_cross_back():
    log = pd.DataFrame(
        {"reviewer": np.arange(400) % 50, "target": 100 + np.arange(400) % 7, "time": range(400)}
    )
    log = log.rename(columns={"reviewer": "source"})
    back = log[:40].rename(columns={"source": "target", "target": "source"})
    assert read_graph(pd.concat([log, back[:2]])).type_names == ("source", "target")
    assert read_graph(pd.concat([log, back])).types is None
    assert read_graph(log, types="account", node_type="account").num_listed == 57


@pytest.mark.parametrize("route", ["table", "dgl", "networkx", "temporal"])
def test_labels_on_events_label_their_sources_and_are_no_values(route):
    log = pd.DataFrame(
        {"source": [0, 0, 1, 3], "target": [1, 2, 2, 0], "amount": [5, 6, 7, 8], "y": [0, 1, 0, 0]}
    )
    sources, targets, amounts, labels = (torch.tensor(log[name].to_numpy()) for name in log)
    given = {
        "table": log.rename(columns={"y": "Is Laundering"}),
        "dgl": dgl.graph((sources, targets)),
        "networkx": nx.from_pandas_edgelist(log, edge_attr=True, create_using=nx.DiGraph),
        "temporal": SimpleNamespace(src=sources, dst=targets, amount=amounts, y=labels),
    }[route]
    if route == "dgl":
        given.edata.update(amount=amounts, label=labels)
    graph = as_graph(given)
    assert graph.labels[graph.locate(range(4))].tolist() == [1, 0, -1, 0]
    assert list(graph.events.values) == ["amount"]
    assert any("the source of an anomalous event" in note for note in graph.notes)


def test_types_have_features_and_labels_of_their_own():
    given = dgl.heterograph(
        {("user", "follows", "user"): ([0], [2]), ("user", "buys", "item"): ([0, 1], [1, 1])}
    )
    given.nodes["user"].data.update(feat=torch.tensor([[1.0], [2], [3]]), label=torch.tensor([0, 1, 0]))
    given.nodes["item"].data["feat"] = torch.tensor([[4.0, 5], [6, 7]])
    graph = as_graph(given, node_type="user")
    assert graph.ids.tolist() == [0, 1, 2, "item:0", "item:1"]
    assert graph.features.toarray().tolist() == [[1, 0, 0], [2, 0, 0], [3, 0, 0], [0, 4, 5], [0, 6, 7]]
    assert graph.labels.tolist() == [0, 1, 0, -1, -1]
    assert sorted(rows(as_graph(given))) == [
        ("user:0", "item:1", "buys"), ("user:0", "user:2", "follows"), ("user:1", "item:1", "buys")
    ]  # fmt: skip
    assert as_graph(given, np.eye(3), labels=[1, 0, 0], node_type="user").features.shape == (5, 3)
    with pytest.raises(ValueError, match="'item', 'user'"):
        as_graph(given, node_type="shop")


def test_weights_that_say_nothing_of_events_leave_a_plain_graph(frozen):
    network = nx.karate_club_graph()  # undirected, with weights
    for _, data in network.nodes(data=True):
        data.clear()
    expected = frozen.decision_function(nx.to_scipy_sparse_array(network))
    ones = pd.DataFrame(list(network.edges), columns=["source", "target"]).assign(weight=1)
    for given in network, ones, pd.concat([ones] * 2).drop(columns="weight"):
        np.testing.assert_allclose(by_node(frozen, given, range(34)), expected, atol=1e-4)
        assert any("scored as an undirected graph" in note for note in as_graph(given).notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "when"}, "no column 'when' for --time"),
        ({"label": "TX_AMOUNT"}, "row 2: '12'.*not 1"),
        ({"types": "a,b,c"}, "--types needs one name"),
        ({"node_type": "card"}, "no node type 'card'.*'customer', 'terminal'"),
        ({"source": "CUSTOMER_ID", "target": ["TERMINAL_ID"] * 2}, "TERMINAL_ID"),
    ],
)
def test_wrong_options_are_named(write, options, message):
    with pytest.raises(ValueError, match=message):
        read_graph(write("t.csv", CARDS), **options)


def test_a_data_frame_is_left_as_it_was_and_its_faults_name_the_row():
    log = pd.DataFrame(
        {"payer": ["a", "b", None], "payee": pd.Categorical(["b", "a", "a"]), "amount": [1, 2, 3]}
    )
    before = log.copy()
    assert rows(read_graph(log[:2])) == [("a", "b", 1), ("b", "a", 2)]
    with pytest.raises(ValueError, match="the edge table: row 3: 'inf' in the column 'amount'"):
        read_graph(log.assign(amount=[1, 2, np.inf]))
    assert log.equals(before)
