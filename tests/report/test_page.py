"""The saved page as an analyst uses it, opened from its file."""

import copy
import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import Keys
from sklearn.metrics import roc_auc_score

from owleye import Graph, as_graph, synthetic
from owleye.explain import explain
from owleye.io import read_known
from owleye.io.known import Mark, read_marks
from owleye.report import rendering, writing
from tests.report.browser import eventually

HOSTILE = [
    "</script><script>document.title = 'taken'</script>",
    "<img src=x onerror=\"document.title = 'taken'\">",
    "=cmd()",
    "'=cmd()",
    "-5",
    "@home",
    'say "hi", then; go',
    "two\nlines",
    "two\r\nlines",
    " padded ",
    "#hash",
    "007",
    "{{ 7 * 7 }}",
    "Zoë 🦉\u202e",
    "x" * 5000 + "a" + "x" * 5000,
    "x" * 5000 + "b" + "x" * 5000,
]


@pytest.fixture
def report(page, log_report):
    return page.open(log_report.as_uri())


def open_group(page, kind):
    return page.click("#rows .name", [it.split()[0].lower() for it in page.names].index(kind)).settle()


@pytest.fixture
def fan(log_analysis):
    """One account pays seven, which all pay a ninth."""
    return next(each for each in log_analysis.groups() if each.kind == "fan-in")


def test_it_leads_with_groups_and_a_case_shows_who_paid_whom(report, log_analysis):
    groups = log_analysis.groups()
    assert report.names == [f"{each.kind.capitalize()} of {len(each.nodes)}" for each in groups]
    cycle = next(each for each in groups if each.kind == "cycle")
    open_group(report, "cycle")
    assert report.title == f"Group {cycle.number}: cycle"
    assert report.texts(".nodes .link") == cycle.nodes
    assert sorted(report.texts(".drawing .amount")) == sorted(f"{it:,.0f}" for it in cycle.events.amount)
    arrows = {text.partition(":")[0] for text in report.texts(".arrow[marker-end] title")}
    assert arrows == set(cycle.events.source + " → " + cycle.events.target)
    assert report.count(".timeline circle") == 6
    amounts = [f"{it:,.2f}" for it in cycle.events.amount]
    assert report.texts(".events td.number") == amounts
    report.click(".events th.number").click(".events th.number")
    assert report.texts(".events td.number") == amounts[::-1]


def test_a_case_is_exported_as_csv_and_printed_alone(report, log_analysis):
    ring = next(each for each in log_analysis.groups() if each.kind == "ring")
    open_group(report, "ring").click("#note").press("Case 17", Keys.ENTER, "c")
    times = pd.to_datetime(ring.events.time, unit="s").astype(str)
    expected = ring.events.assign(time=times, amount="9900").rename(
        columns={"source": "from", "target": "to"}
    )
    assert report.downloaded_rows(".events .action") == expected.rename(columns={"time": "time UTC"}).to_dict(
        "records"
    )
    members = report.downloaded_rows(".nodes .action")
    assert [(it["node"], it["label"], it["note"]) for it in members] == [
        (it, "confirmed", "Case 17") for it in ring.nodes
    ]
    assert {(it["payments sent"], it["total amount received"]) for it in members} == {("4", "39600")}
    assert read_known(next(report.downloads.iterdir()), log_analysis.graph) == dict.fromkeys(ring.nodes, 1)
    report.run("window.print = () => {}")
    sheets = report.click("#print").printed()
    printed = " ".join(sheets)
    assert "5 of 5 confirmed. Note: Case 17" in printed and all(time in printed for time in times)
    assert len(sheets) == 2 and all("amount" in sheet.lower() for sheet in sheets)
    assert "Cycle of" not in printed and "Export" not in printed


def test_every_row_is_printed_and_nothing_lies_over_one(report):
    names = report.tab("nodes").names
    sheets = report.printed()
    first = next(at for at, text in enumerate(sheets) if "Why it stands out" in text)
    assert all(name in "".join(sheets[:first]) for name in names)


def test_it_speaks_plainly_and_keeps_the_model_under_its_own_heading(report):
    report.tab("nodes")
    assert not re.search(
        "cosine|edge|attention|dictionar|pattern", report.run("return document.body.innerText"), re.I
    )
    report.click("#workings summary")
    assert {"pattern", "dictionary", "attention", "similarity"} <= set(report.texts("#workings dt"))
    assert report.shows("#workings .map .axes") and report.count("#workings .scale") == 2
    assert "this graph" in report.text("#workings #similarity")


def test_an_account_leads_to_its_partners_and_its_group_and_back(report, log_analysis, fan):
    (payer,) = log_analysis.graph.locate(fan.events.source.mode())
    highest, first = explain(log_analysis, [*log_analysis.top(1), payer])
    assert report.tab("nodes").title == highest.node
    report.click("#rows .name", report.names.index(first.node)).settle()
    assert report.title == first.node and first.reasons[0].text in report.text(".reasons")
    assert report.count(".events tr.telling") == len(first.rows) == 7
    partner = report.text(".nodes .link")
    report.click(".nodes .link").settle()
    assert report.title == partner and partner in first.partners
    report.click("#case-title .link")
    eventually(lambda: report.title.startswith(f"Group {first.group}"))
    for title in partner, first.node:
        report.click("#back")
        eventually(lambda: report.title, title)


def test_ibans_of_one_bank_differ_wherever_they_are_shown(report):
    labels = open_group(report, "fan-in").texts(".dot text")
    assert len(set(labels)) == len(labels) == 9
    report.tab("nodes")
    for width in 1400, 390:
        report.resize(width)
        assert len(set(report.names)) == 150 and {*map(len, report.names)} == {22}
        assert not any(report.each("#rows .name", "it.scrollWidth > it.closest('td').clientWidth"))


def test_it_lists_every_flagged_node_or_as_many_as_were_asked_for(report, open_report, detector):
    assert len(report.tab("nodes").names) == 150
    analysis = detector.analyse(synthetic.background(1600, features=None, degree=2))
    assert len(open_report(analysis, top=1500).tab("nodes").names) == 1500


def test_a_search_gives_any_rank_or_says_where_to_get_it(
    report, log_analysis, open_report, analysis, monkeypatch
):
    node = log_analysis.graph.id_of(log_analysis.top(2000)[-1])
    report.search(node[-6:])
    eventually(lambda: report.title, node)
    assert "rank 2,000 of 3,000" in report.text("#case-title") and "owleye explain" in report.settle().text(
        "#case"
    )
    for module in rendering, writing:
        monkeypatch.setattr(module, "MAX_RANKED", 10)
    page = open_report(analysis, top=3).search(str(max(analysis.top(250)[200:])))
    eventually(lambda: page.shows("#nothing"))
    assert "owleye review" in page.text("#nothing") and not page.shows("#case")
    assert page.press("c").text("#tally") == "0 confirmed, 0 cleared"


def test_keys_mark_after_loading_and_after_any_click(open_report, log_analysis):
    analysis = log_analysis
    page, top = open_report(analysis, top=10).press("c"), analysis.graph.ids[analysis.top(10)]
    assert page.text("#tally") == f"{len(analysis.groups()[0].nodes)} confirmed, 0 cleared"
    page.press("u").tab("nodes").press("c", Keys.DOWN, Keys.DOWN).click("h1").press("x")
    page.click(".reasons").press(Keys.END, Keys.UP, "c").click("#rows td.reason", 5).press("x")
    page.click("#search").press("c")
    assert read_known(page.download("#download"), analysis.graph) == {
        top[0]: 1,
        top[2]: 0,
        top[8]: 1,
        top[5]: 0,
    }


def test_marks_outlive_a_reload_and_a_download_holds_them_all(open_report, detector, analysis):
    page, top = open_report(analysis, top=10).tab("nodes"), analysis.top(10)
    page.press("c").click("#note").press("seen, twice", Keys.ENTER, Keys.DOWN)
    page.download("#download")
    page.reload()
    assert (page.title, page.text("#tally")) == (str(top[1]), "1 confirmed, 0 cleared")
    marks = read_marks(page.press("x").download("#download"), analysis.graph)
    assert marks == {top[0]: Mark(1, "seen, twice"), top[1]: Mark(0)}
    # The browser may have refused the download, so they are still kept, and a new report finds them.
    assert page.text("#whereabouts").startswith("2 changes kept in this browser")
    next_day = detector.analyse(analysis.graph.subgraph(np.arange(299)))
    assert open_report(next_day, top=5).text("#tally") == "1 confirmed, 1 cleared"
    assert open_report(analysis.with_known({top[0]: 0})).text("#tally") == "0 confirmed, 2 cleared"


def test_two_tabs_keep_each_others_marks(report, log_report):
    first = report.tab("nodes").driver.current_window_handle
    report.driver.switch_to.new_window("tab")
    report.resize(1400)
    report.open(log_report.as_uri()).tab("nodes").press(Keys.DOWN, "x")
    report.driver.switch_to.window(first)
    eventually(lambda: report.text("#tally"), "0 confirmed, 1 cleared")
    assert report.press("c").text("#tally") == "1 confirmed, 1 cleared"


def test_without_storage_it_says_so_and_asks_before_leaving(report):
    leaves = "return dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    report.run("Storage.prototype.setItem = () => { throw new Error('full') }")
    assert report.run(leaves)
    assert "this tab only" in report.press("c").text("#whereabouts") and not report.run(leaves)
    assert report.press("u").run(leaves)


def test_a_group_mark_leaves_the_members_that_were_judged_alone(report, log_analysis, fan):
    members = fan.nodes
    open_group(report, "fan-in")
    report.click(".nodes .link").settle().press("c").click("#note").press("leader", Keys.ENTER).click("#back")
    eventually(lambda: report.count(".nodes [data-mark='0']"), 9)
    for row in range(1, 7):
        report.click(".nodes [data-mark='0']", row)
    report.press("c").click("#note").press("case 77").click_slowly("#verdict-buttons [data-mark='1']")
    alone = {members[0]: Mark(1, "leader")} | dict.fromkeys(members[1:7], Mark(0))
    assert read_marks(report.download("#download"), log_analysis.graph) == alone | dict.fromkeys(
        members[7:], Mark(1, "case 77")
    )
    assert report.reload().each("#verdict-buttons [aria-pressed=true]", "it.dataset.mark") == ["1"]
    assert read_marks(report.press("c").download("#download"), log_analysis.graph) == alone


def test_undo_and_a_second_press_keep_a_group_together(report):
    open_group(report, "fan-in")
    report.press("c", "c").click(".nodes [data-mark='1']").press("c", "u", "u", "u")
    assert report.text("#tally") == "9 confirmed, 0 cleared"
    assert report.click(".nodes [data-mark='1']").press("c", "x").text("#tally") == "0 confirmed, 9 cleared"


def test_the_button_of_a_row_takes_its_note_along(report, log_analysis):
    report.tab("nodes").click("#note").press("mule").click_slowly("#rows [data-mark='1']")
    assert read_marks(report.download("#download"), log_analysis.graph) == {report.title: Mark(1, "mule")}


def test_a_reload_keeps_the_search(report):
    name = report.tab("nodes").names[9]
    eventually(lambda: report.search(name).title, name)
    assert report.reload().text("#rows [aria-current=true] .name") == name == report.title


def test_a_note_stays_with_its_case(report):
    report.tab("nodes").click(".nodes .link").settle().click("#note").press("about the neighbour")
    report.driver.back()
    eventually(lambda: report.each("#note", "it.value"), [""])
    report.driver.forward()
    eventually(lambda: report.each("#note", "it.value"), ["about the neighbour"])


def test_a_search_and_a_change_of_list_keep_the_place(report):
    names = report.tab("nodes").click("#rows .name", 40).names
    eventually(lambda: report.search(names[3]).title, names[3])
    eventually(lambda: report.search("").title, names[40])
    assert report.tab("groups").tab("nodes").press(Keys.DOWN).title == names[41]
    report.press("c", Keys.DOWN, "c", Keys.DOWN, "c").tab("marks").press(Keys.DOWN, "c", Keys.DOWN)
    assert report.title == names[41]
    eventually(lambda: report.tab("groups").search("cycle").names, ["Cycle of 6"])


def test_each_currency_has_its_own_timeline(open_report, detector):
    table = pd.DataFrame(
        {"payer": "a", "payee": [*"bcdb"], "amount": [5, 9, 7e5, 8e5], "currency": ["EUR"] * 2 + ["JPY"] * 2}
    )
    page = open_report(detector.analyse(table.assign(time=range(4)))).search("a").settle()
    assert page.each(".timeline figure > svg", "it.querySelectorAll('circle').length") == [2, 2]
    assert page.texts(".timeline svg > text:first-child") == ["amount (EUR)", "amount (JPY)"]


@pytest.mark.parametrize("model", ["detector", "paper_detector"])
def test_a_second_round_shows_new_nodes_and_every_earlier_mark(open_report, graph, model, request):
    known = {node: int(node < 40) for node in range(80)} | {"absent this month": 1}
    analysis = request.getfixturevalue(model).analyse(graph, known)
    page = open_report(analysis, top=5).tab("nodes")
    assert len(page.names) == 5 and not known.keys() & set(map(int, page.names))
    assert f"{roc_auc_score(graph.labels[80:], analysis.scores[80:]):.1%}" in page.text("#roc")
    assert sorted(page.tab("marks").names) == sorted(map(str, known))
    page.click("#rows [data-mark='1']", page.names.index("39"))
    del known[39]
    assert read_known(page.download("#download"), graph) == known


def test_the_last_mark_can_be_taken_back(open_report, analysis):
    page = open_report(analysis.with_known({7: 1}), top=3).tab("marks").press("c")
    assert (
        "taken back" in page.text("#rows")
        and analysis.with_known(page.download("#download")).known.max() == -1
    )


def test_sorting_and_filtering_keep_marks_with_their_nodes(open_report, analysis):
    page, top = open_report(analysis, top=30).tab("nodes"), analysis.top(30)
    assert page.click("#rows th.title").names == [str(node) for node in sorted(top)]
    assert page.click("#rows th.title").names == [str(node) for node in sorted(top, reverse=True)]
    page.click("#rows [data-mark='0']", 1).click("#show [value='0']")
    assert page.names == [str(sorted(top)[-2])] == [page.title]


def test_a_phone_reaches_everything(report):
    report.resize(390, 700)
    overflow = "it.scrollWidth - it.clientWidth"
    report.tab("nodes")
    assert all(report.each("#rows tr:first-child :is(td, th)", "it.checkVisibility()"))
    assert report.each("html, #rows", overflow) == [0, 0]
    name = report.names[40]
    report.click("#rows .name", 40).settle()
    assert report.title == name and not report.shows("#queue")
    assert 0 < report.each("#verdict-buttons", "it.getBoundingClientRect().bottom")[0] < 700
    assert set(report.each("html, #case .scroll", overflow)) == {0}
    report.click("#back")
    eventually(lambda: report.shows("#queue"))
    assert report.text("#rows [aria-current=true] .name") == name


def test_the_count_of_flagged_neighbours_is_exact(open_report, detector):
    network = nx.random_regular_graph(4, 1400, seed=0)
    network.add_edges_from(nx.complete_graph(54).edges)
    analysis = detector.analyse(as_graph(network))
    page = open_report(analysis, top=3).tab("nodes")
    around = list(network[int(page.title)])
    flagged = analysis.flags()[analysis.graph.locate(around)].sum()
    assert flagged >= 53 and f"{len(around)} neighbours, {flagged} of them flagged" in page.text(".nodes h3")


def test_hostile_names_stay_text_and_come_back_whole(open_report, detector, graph):
    columns = [f"{HOSTILE[1]} {at}" for at in range(6)]
    graph = replace(graph.subgraph(np.arange(len(HOSTILE))), ids=HOSTILE, columns=columns, name=HOSTILE[0])
    page, said = open_report(detector.analyse(graph)).tab("nodes"), ""
    assert {HOSTILE[0], HOSTILE[1], "two\\nlines", "{{ 7 * 7 }}", "Zoë 🦉\\u202e"} < set(page.names)
    page.click("#note").press("=1+<img src=x>", Keys.ENTER)
    for _ in HOSTILE:
        said += page.text(".reasons")
        page.press("c", Keys.DOWN)
    assert HOSTILE[1] in said and "=1+<img src=x>" in page.tab("marks").text("#rows")
    assert (page.count("img"), page.count("script")) == (0, 2)
    assert page.driver.title == f"{HOSTILE[0]}: OwlEye report"
    saved = page.download("#download").read_bytes()
    assert b'\n"\'=cmd()",1,' in saved and b',"\'=1+<img src=x>"\n' in saved
    again = detector.analyse(graph, next(page.downloads.iterdir()))
    assert again.known.all() and again.known.min() == 1
    page.run("localStorage.clear()")
    assert sorted(open_report(again, top=1).download("#download").read_bytes()) == sorted(saved)


UNUSUAL = {
    "one node": (Graph.from_edges([], [], 1), False),
    "three nodes": (Graph.from_edges([0, 1], [1, 2], 3, [[1.0], [2.0], [9.0]], [0, 0, 1]), True),
    "no edges, one class": (Graph.from_edges([], [], 9, np.arange(18).reshape(9, 2), [0] * 9), False),
    "no features, some labels": (Graph.from_edges([0, 0, 0], [1, 2, 3], 5, None, [1, -1, 0, -1, 0]), True),
    "all tied": (Graph.from_edges(range(6), np.roll(range(6), 1), 6, np.ones((6, 2)), [1, 0] * 3), True),
    "a log with gaps": (
        as_graph(
            pd.DataFrame(
                {
                    "payer": [*"aabbcd"],
                    "payee": [*"abac", None, "a"],
                    "amount": [1, -5, None, 0, 9, 1e30],
                    "time": [1, 2, 3, None, 3, 4],
                }
            )
        ),
        False,
    ),
}


@pytest.mark.parametrize("case", UNUSUAL)
def test_unusual_graphs_get_a_whole_page(open_report, detector, case):
    graph, curves = UNUSUAL[case]
    page = open_report(detector.analyse(graph)).tab("nodes")
    assert len(page.names) == graph.num_nodes
    assert page.count("polyline.curve") == 2 * curves and page.count("rect.bar") > 0
    for _ in page.names:
        assert not re.search(
            r"\b(nan|NaN|undefined|null|inf|Infinity)\b", page.each(".reading", "it.innerHTML")[0]
        )
        assert not page.press(Keys.DOWN).shows("#problem")


def test_the_policy_allows_only_the_pages_own_script_and_style(log_report):
    policy = re.search('Security-Policy" content="(.*)"', log_report.read_text())[1]
    assert policy.startswith("default-src 'none';")
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert {source for source in sources if not source.startswith("'sha256-")} == {"'none'", "data:"}


def test_it_says_what_the_labels_did(open_report, detector, graph):
    graph = replace(graph, columns=tuple(f"<b>{at}" for at in range(6)))
    analysis = copy.copy(detector).add_patterns(graph, "<i>march").analyse(graph)
    page, (first,) = open_report(analysis, top=2).tab("nodes"), explain(analysis, analysis.top(1))
    assert "added graph '<i>march': its labels count 100%" in page.text("header")
    shown = page.texts(".contributions li div")
    assert shown and shown == [each.text for each in first.contributions]
