"""A mark names the same node on any later day, however that day's ids are written."""

import itertools

import pandas as pd
import pytest

from owleye import read_graph, synthetic
from owleye.io import read_known
from owleye.io.known import Change
from owleye.io.known_file import KnownFile
from owleye.review import Session
from tests.report.browser import eventually

# The customers and the terminals of a day.
CUSTOMER = [1, 2, 3], [7, 8, 9]
BOTH = [1, 2, 3], [1, 8, 9]
TERMINAL = [4, 2, 3], [1, 8, 9]


def log(ones, others, columns=("customer_id", "terminal_id"), date="2026-02-01"):
    rows = pd.DataFrame(itertools.product(ones, others), columns=list(columns))
    return rows.assign(time=pd.date_range(date, periods=len(rows), freq="min"))


def day(nodes, **options):
    return read_graph(log(*nodes), **options)


def labelled(path, graph):
    """The type, plain id and label of each node that the file labels."""
    known = read_known(path, graph)
    found = zip(graph.find(known), known.items(), strict=True)
    return {(graph.type_of(at), str(id).split(":")[-1], label) for at, (id, label) in found if at >= 0}


def mark(path, graph, node, label):
    KnownFile(path, graph).change({graph.id_of(graph.locate([node])[0]): Change(label)})
    return path.read_text("utf-8-sig").splitlines()[1:]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "known.csv"


@pytest.mark.parametrize("later_type", [None, "customer", "terminal"])
@pytest.mark.parametrize(("first", "first_type"), [(CUSTOMER, None), (BOTH, None), (BOTH, "customer")])
def test_a_mark_on_a_customer_never_goes_to_a_terminal(path, first, first_type, later_type):
    for node, label in ("customer:1", 1), ("terminal:8", 0):
        mark(path, day(first, node_type=first_type), node, label)
    assert labelled(path, day(TERMINAL, node_type=later_type)) == {("terminal", "8", 0)}
    for later in CUSTOMER, BOTH:
        assert labelled(path, day(later, node_type=later_type)) == {
            ("customer", "1", 1),
            ("terminal", "8", 0),
        }


def test_a_later_window_without_the_customer_labels_no_terminal(path):
    mark(path, read_graph(log(*CUSTOMER), since="2026-02-01"), 1, 1)
    both_days = pd.concat([log(*CUSTOMER), log(*TERMINAL, date="2026-02-02")])
    assert labelled(path, read_graph(both_days, since="2026-02-02")) == set()
    assert labelled(path, read_graph(both_days, until="2026-02-02")) == {("customer", "1", 1)}


def test_later_reviews_change_the_same_row_and_leave_those_of_absent_nodes(detector, path):
    def review(nodes, id, label):
        graph = day(nodes)
        Session(detector.analyse(graph), KnownFile(path, graph)).change([{"id": id, "label": label}])
        return path.read_text("utf-8-sig").splitlines()[1:]

    assert review(CUSTOMER, "1", 1) == ['"customer:1",1,']
    assert review(TERMINAL, "1", 0) == ['"customer:1",1,', '"terminal:1",0,']
    assert review(BOTH, "customer:1", 0) == ['"customer:1",0,', '"terminal:1",0,']
    assert review(CUSTOMER, "1", None) == ['"terminal:1",0,']


def test_a_plain_id_keeps_its_meaning_and_gains_its_type_when_its_mark_changes(path):
    path.write_text("node,label\n1,1\n2,1\n99,0\n")
    assert labelled(path, day(TERMINAL)) == {("terminal", "1", 1), ("customer", "2", 1)}
    assert mark(path, day(CUSTOMER), 2, 0) == ["1,1", '"customer:2",0', "99,0"]


def test_a_header_that_gives_the_type_keeps_its_plain_ids(path):
    path.write_text("customer_id,label\n1,1\n")
    for node in 1, 2, 8:
        rows = mark(path, day(CUSTOMER), node, 0)
    assert rows == ["1,0", "2,0", '"terminal:8",0']


@pytest.mark.parametrize(
    ("first", "later", "ids"),
    [("0xAB", "0xab", None), ("ann", "Ann", "loose"), ("customer:5", "customer:5", None)],
)
@pytest.mark.parametrize("terminals", [[8, 9], [2, 9]])
def test_a_mark_follows_the_spellings_of_its_id(path, first, later, ids, terminals):
    options = {"ids": ids, "types": ["customer", "terminal"]}
    mark(path, day(([first, "2"], terminals), **options), first, 1)
    for others in [8, 9], [2, 9]:
        graph = day(([later, "2"], others), **options)
        assert labelled(path, graph) == {("customer", later.split(":")[-1], 1)}


def test_a_mark_on_a_side_holds_when_the_sides_flip_or_are_not_found(path):
    columns = "payer", "payee"
    sided = read_graph(log("abcde", "vwxyz", columns))
    assert sided.types is not None and mark(path, sided, "a", 1) == ["a,1,"]
    for later in ("vwxyz", "abcde"), ("abc", "abc"):
        assert read_known(path, read_graph(log(*later, columns))) == {"a": 1}


def test_a_mark_holds_when_two_columns_turn_out_to_be_of_one_type(path):
    options = {"source": "left", "target": "hub"}
    apart, joined = (read_graph(log("abc", it, options.values()), **options) for it in ("xyz", "ayz"))
    assert (len(apart.type_names), joined.types) == (2, None)
    mark(path, apart, "a", 1)
    assert read_known(path, joined) == {"a": 1}
    assert mark(path, joined, "a", None) == []


def test_a_saved_page_keeps_and_downloads_a_mark_with_its_type(open_report, detector):
    def opened(nodes, known=None):
        return open_report(detector.analyse(day(nodes), known=known)).tab("nodes")

    def downloaded(page):
        return {it["node"]: it["label"] for it in page.downloaded_rows("#download")}

    page = opened(CUSTOMER, {8: 0, "customer:99": 1})
    page.click("#rows .name", page.names.index("1")).settle().press("c")
    eventually(lambda: page.text("#tally"), "2 confirmed, 1 cleared")
    assert downloaded(page) == {"terminal:8": "0", "customer:99": "1", "customer:1": "1"}

    # The next reports are at the same path, and find the change in the browser's storage.
    page = opened(TERMINAL)
    page.click("#rows .name", page.names.index("1")).settle().press("x")
    eventually(lambda: page.text("#tally"), "1 confirmed, 1 cleared")
    assert downloaded(opened(BOTH)) == {"customer:1": "1", "terminal:1": "0"}


@pytest.mark.parametrize("served", [False, True])
def test_exported_members_have_their_type(page, open_report, start_server, detector, tmp_path, served):
    events = synthetic.generate_log(300, seed=1).graph.event_table()
    events["source"], events["target"] = (f"{it[0]}" + events[it].astype(str) for it in ("source", "target"))
    events.rename(columns={"source": "customer_id", "target": "terminal_id"}).to_csv(
        file := tmp_path / "cards.csv", index=False
    )
    if served:
        page.open(start_server(file, "--known", tmp_path / "known.csv")[1])
    else:
        open_report(detector.analyse(read_graph(file)))
    shown = page.tab("groups").click("#rows .name").settle().texts(".nodes .link")
    expected = [{"s": "customer:", "t": "terminal:"}[it[0]] + it for it in shown]
    assert shown and [it["node"] for it in page.downloaded_rows(".nodes .action")] == expected


def test_a_label_added_to_a_table_of_scores_keeps_its_nodes_type(frozen, path):
    table = frozen.analyse(day(CUSTOMER)).to_frame()
    table.assign(label=table["node"].map({1: "anomalous", 8: "normal"})).to_csv(path, index=False)
    assert labelled(path, day(BOTH)) == {("customer", "1", 1), ("terminal", "8", 0)}
    assert labelled(path, day(TERMINAL)) == {("terminal", "8", 0)}
