"""The page as an analyst uses it, in Chromium."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from owleye import Graph
from owleye.explain import explain
from owleye.io import read_known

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


def names(page):
    return page.locator("#nodes tbody tr:visible .name").all_text_contents()


def mark(page, row, label):
    page.locator("#nodes tbody tr").nth(row).locator(f"[data-mark='{label}']").click()


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path()


def test_it_lists_the_top_nodes_and_explains_the_one_clicked(open_report, analysis):
    page, top = open_report(analysis, top=12), analysis.top(12)
    assert names(page) == [str(node) for node in top]
    page.locator(".name").nth(4).click()
    (explanation,) = explain(analysis, top[4:5])
    assert page.inner_text("#detail h2") == str(top[4])
    assert explanation.reasons[0].text in page.inner_text(".reasons")
    assert page.locator(".resembles li").count() == len(explanation.resembles)
    assert page.locator(".map").count() == 4
    assert page.locator(".neighbourhood line.own").count() == min(analysis.graph.dgl.in_degrees(top[4]), 36)
    assert "this graph" in page.inner_text("#similarity")
    assert page.locator("line.threshold").count() == 1


def test_headings_sort_both_ways(open_report, analysis):
    page, top = open_report(analysis, top=30), analysis.top(30)
    page.click("[data-order=name]")
    assert names(page) == [str(node) for node in sorted(top)]
    page.click("[data-order=name]")
    assert names(page) == [str(node) for node in sorted(top, reverse=True)]
    page.click("[data-order=degree]")
    degrees = np.diff(analysis.graph.neighbours()[0])
    assert [degrees[int(name)] for name in names(page)] == sorted(degrees[top], reverse=True)
    assert page.locator("[aria-sort]").all_text_contents() == ["Edges"]


def test_marks_follow_their_nodes_through_sorting_and_filtering(open_report, analysis):
    page, top = open_report(analysis, top=10), analysis.top(10)
    assert page.is_disabled("#save")
    mark(page, 0, 1)
    page.click("[data-order=rank]")
    for row, label in (0, 1), (0, 0), (1, 1), (1, 1):  # one changed, one taken back
        mark(page, row, label)
    page.select_option("#show", "Cleared")
    assert names(page) == [str(top[9])]
    page.fill("#search", "no such node")
    assert page.is_visible("#nothing")
    assert page.inner_text("#tally") == "1 confirmed, 1 cleared, not saved yet"
    assert read_known(saved(page), analysis.graph) == {top[0]: 1, top[9]: 0}
    assert page.inner_text("#tally") == "1 confirmed, 1 cleared"


def test_the_keyboard_alone_marks_and_saves(open_report, analysis):
    page, top = open_report(analysis, top=10), analysis.top(10)
    page.focus("[data-order=mark]")
    for key in "Tab", "c", "ArrowDown", "ArrowDown", "x", "End", "Control+c", "ArrowUp", "Tab", "Enter":
        page.keyboard.press(key)
    with page.expect_download() as download:
        for key in "Tab", "Tab", "Enter":
            page.keyboard.press(key)
    assert read_known(download.value.path(), analysis.graph) == {top[0]: 1, top[2]: 0, top[8]: 1}


def test_leaving_asks_first_only_while_marks_are_unsaved(open_report, analysis):
    page = open_report(analysis, top=3)
    leaves = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(leaves)
    page.click("#detail [data-mark='1']")
    assert not page.evaluate(leaves)
    saved(page)
    assert page.evaluate(leaves)


@pytest.mark.parametrize("model", ["detector", "paper_detector"])
def test_a_second_round_shows_new_nodes_and_keeps_every_earlier_mark(open_report, graph, model, request):
    known = {node: int(node < 20) for node in range(60)} | {"absent this month": 1}
    analysis = request.getfixturevalue(model).analyse(graph, known)
    page = open_report(analysis, top=5)
    listed = list(map(int, names(page)))
    assert [known.get(node) for node in listed] == [1] * 5 + [None] * 5 + [0] * 5
    assert page.locator("#nodes [aria-pressed=true]").count() == 10
    assert page.inner_text("#detail h2") == str(listed[5])
    assert f"{roc_auc_score(graph.labels[60:], analysis.scores[60:]):.1%}" in page.inner_text("#roc")
    mark(page, 5, 1)
    mark(page, 0, 0)
    assert read_known(saved(page), graph) == known | {listed[5]: 1, listed[0]: 0}


def test_hostile_names_stay_text_and_come_back_whole(open_report, detector, graph):
    columns = [f"{HOSTILE[1]} {at}" for at in range(6)]
    graph = replace(graph.subgraph(np.arange(len(HOSTILE))), ids=HOSTILE, columns=columns, name=HOSTILE[0])
    page = open_report(detector.analyse(graph))
    assert {HOSTILE[0], HOSTILE[1], "two\\nlines", "{{ 7 * 7 }}", "Zoë 🦉\\u202e"} < set(names(page))
    page.focus(".name")
    said = ""
    for _ in HOSTILE:
        said += page.inner_text(".reasons")
        page.keyboard.press("c")
        page.keyboard.press("ArrowDown")
    assert HOSTILE[1] in said
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title() == f"{HOSTILE[0]}: OwlEye report"
    path = saved(page)
    assert '\n"\'=cmd()",1\n' in path.read_text("utf-8")
    assert read_known(path, graph) == dict.fromkeys(HOSTILE, 1)

    page = open_report(detector.analyse(graph, read_known(path, graph)), top=1)
    assert read_known(saved(page), graph) == dict.fromkeys(HOSTILE, 1)


def test_a_narrow_window_needs_no_sideways_scrolling(open_report, detector, graph):
    graph = replace(graph, ids=[f"{'w' * 200}{node}" for node in range(300)], name="w" * 200)
    page = open_report(detector.analyse(graph), top=5)
    for width in 1400, 1000, 700, 360:
        page.set_viewport_size({"width": width, "height": 800})
        for selector in "html", ".ranking .scroll":
            assert page.eval_on_selector(selector, "box => box.scrollWidth - box.clientWidth") == 0, width


UNUSUAL = {
    "one node": (Graph.from_edges([], [], 1), False),
    "three nodes": (Graph.from_edges([0, 1], [1, 2], 3, [[1.0], [2.0], [9.0]], [0, 0, 1]), True),
    "no edges, one class": (Graph.from_edges([], [], 9, np.arange(18).reshape(9, 2), [0] * 9), False),
    "no features, some labels": (Graph.from_edges([0, 0, 0], [1, 2, 3], 5, None, [1, -1, 0, -1, 0]), True),
    "all tied": (Graph.from_edges(range(6), np.roll(range(6), 1), 6, np.ones((6, 2)), [1, 0] * 3), True),
}


@pytest.mark.parametrize("case", UNUSUAL)
def test_unusual_graphs_get_a_whole_page(open_report, detector, case):
    graph, curves = UNUSUAL[case]
    page = open_report(detector.analyse(graph))
    assert len(names(page)) == graph.num_nodes
    assert page.locator("polyline.curve").count() == 2 * curves
    assert page.locator("rect.bar").count() > 0
    assert not {"nan", "NaN", "undefined", "null", "inf"} & set(page.inner_text("body").split())


def test_the_policy_allows_only_the_pages_own_script_and_style(open_report, analysis):
    page = open_report(analysis, top=1)
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none';")
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert {source for source in sources if not source.startswith("'sha256-")} == {"'none'", "data:"}


def test_it_says_what_the_labels_did(open_report, detector, graph):
    graph = replace(graph, columns=tuple(f"<b>{at}" for at in range(6)))
    analysis = copy.copy(detector).add_patterns(graph, "<i>march").analyse(graph)
    page, (first,) = open_report(analysis), explain(analysis, analysis.top(1))
    assert "added graph '<i>march': its labels count 100%" in page.inner_text("header")
    shown = page.locator(".contributions div").all_text_contents()
    assert shown and shown == [each.text for each in first.contributions]
