"""The page with `--previous`, saved and served."""

import pytest
from selenium.webdriver import Keys

from owleye import read_graph
from owleye.io import read_known
from owleye.report import write_report
from tests.report.browser import eventually

TOP = 20
ROWS = "#rows tbody tr"


@pytest.fixture(scope="module")
def ring(log_analysis):
    return next(each for each in log_analysis.groups() if each.kind == "ring")


@pytest.fixture(scope="module")
def previous(log_analysis, ring, tmp_path_factory):
    """Ranks were 1,000 lower. Two of the ring and 25 loners were not flagged, and one of those not there."""
    table = log_analysis.to_frame().sort_values("rank").set_index("node")
    loners = table.index[table["flagged"] & table["group"].isna()][-25:]
    table.loc[[*ring.nodes[:2], *loners], "flagged"] = False
    path = tmp_path_factory.mktemp("previous") / "<b>monday.csv"
    table.assign(rank=table["rank"] + 1000).drop(ring.nodes[0]).to_csv(path)
    return path


@pytest.fixture(scope="module")
def compared(detector, transfers, previous):
    return detector.analyse(read_graph(transfers), previous=previous)


@pytest.fixture(scope="module")
def saved(compared, tmp_path_factory):
    write_report(compared, path := tmp_path_factory.mktemp("report") / "report.html", top=TOP)
    return path.as_uri()


@pytest.fixture(scope="module")
def server(start_server, transfers, previous, tmp_path_factory):
    known = tmp_path_factory.mktemp("marks") / "known.csv"
    return known, start_server(transfers, "--known", known, "--previous", previous, "--top", TOP)[1]


@pytest.fixture
def review(page, server):
    server[0].write_text("node,label\n")
    return page.open(server[1])


@pytest.fixture(params=["saved", "served"])
def either(request, page):
    if request.param == "served":
        return request.getfixturevalue("review")
    return page.open(request.getfixturevalue("saved"))


def new_nodes(analysis):
    table = analysis.to_frame()[analysis.known < 0]
    return table[table["new"]].sort_values("rank", kind="stable")["node"].tolist()


def only_new(page, names):
    page.press("n")
    eventually(lambda: (page.names, bool(page.title) and page.shows("#case")), (names, True))
    return page.settle()


def test_new_members_and_previous_ranks_are_shown_and_exported(either, compared, ring):
    assert either.text(".facts .remark") == "compared with <b>monday.csv"
    assert either.texts("#rows .new") == ["2 new"]
    only_new(either, ["Ring of 5"])
    assert either.text("#extent") == "1 listed, of 1 group with new members."
    assert either.texts(".nodes tr:has(.new) .link") == ring.nodes[:2]
    ranks = compared.ranks[ring.indices] + 1000
    assert either.texts(".nodes td:nth-child(3)") == ["", *(f"{it:,}" for it in ranks[1:])]
    members = either.downloaded_rows(".nodes .action")
    assert [it["previous_rank"] for it in members] == ["", *map(str, ranks[1:])]
    assert [it["new"] for it in members] == [*"11000"]
    for at, text in (0, "no previous rank"), (1, f"previous rank {ranks[1]:,}"):
        either.click(".nodes .link", at).settle()
        assert text in either.text("#case-title") and either.text("#case-title .new") == "new"
        either.click("#back")
        eventually(lambda: either.texts(".nodes .link"), ring.nodes)


def test_only_new_lists_nodes_beyond_the_queues_end_and_prints_them(either, compared):
    every, new = either.tab("nodes").names, new_nodes(compared)
    assert len(new) == 27 and not set(new[2:]) & set(every)
    assert either.text("#extent") == "20 listed, of 3,000 accounts with 150 flagged and 27 new."
    assert either.text(f"{ROWS} .previous") == "previous rank 1,001"
    only_new(either, new[:TOP])
    assert either.count("#rows .new") == TOP and either.text("#extent") == "20 listed, of 27 new accounts."
    assert either.press(Keys.END).settle().title == new[TOP - 1] and either.count(".reasons li")
    sheets = either.printed()
    queue = "".join(sheets[: next(at for at, text in enumerate(sheets) if "Why it stands out" in text)])
    assert all(name in queue for name in new[:TOP]) and queue.count("previous rank") == TOP
    assert "27 new accounts" in queue
    only_new(either, every)


def test_a_search_keeps_to_the_new_nodes(either, compared):
    new = new_nodes(compared)
    old = next(name for name in either.tab("nodes").names if name not in new)
    only_new(either, new[:TOP]).search("DE89")
    eventually(lambda: either.names, new)
    either.search(old)
    eventually(lambda: either.shows("#nothing-new") and not either.shows("#nothing"))
    either.press("n")
    eventually(lambda: (either.names[:1], either.shows("#case"), either.title), ([old], True, old))
    assert not either.shows("#nothing-new")


def test_a_reload_and_back_keep_the_choice(either, compared):
    every, new = either.tab("nodes").names, new_nodes(compared)[:TOP]
    either.click("#only-new")
    eventually(lambda: either.names, new)
    assert either.settle().press(Keys.DOWN, Keys.DOWN).title == new[2]
    assert (either.reload().names, either.title) == (new, new[2])
    only_new(either.click(".nodes .link").settle(), every).click("#back")
    eventually(lambda: (either.names, either.title), (new, new[2]))
    assert either.each("#only-new", "it.checked") == [True]


def test_a_mark_ranks_the_new_nodes_again(review, server, compared):
    new = new_nodes(compared)
    only_new(review.tab("nodes"), new[:TOP]).press(Keys.DOWN, Keys.DOWN, "x")
    eventually(lambda: review.text("#tally"), "0 confirmed, 1 cleared")
    expected = new_nodes(compared.with_known({new[2]: 0}))[:TOP]
    expected.insert(2, new[2])
    eventually(lambda: review.names, expected)
    assert review.settle().press(Keys.DOWN).title == expected[3]
    assert review.tab("marks").names == [new[2]] and read_known(server[0], compared.graph) == {new[2]: 0}


def test_every_mark_is_downloaded_whatever_is_shown(page, saved, compared):
    new, every = new_nodes(compared), page.open(saved).tab("nodes").names
    at = next(at for at, name in enumerate(every) if name not in new)
    only_new(page.click("#rows .name", at).press("c"), new[:TOP]).press("x")
    eventually(lambda: page.text("#tally"), "1 confirmed, 1 cleared")
    assert read_known(page.download("#download"), compared.graph) == {every[at]: 1, new[0]: 0}


def test_the_page_says_so_when_nothing_is_new(open_report, detector, graph, analysis):
    page = open_report(detector.analyse(graph, previous=analysis)).tab("nodes").press("n")
    eventually(lambda: page.text("#extent"), "No unmarked node is new.")
    assert page.tab("groups").text("#extent") == "No group has a new member." and not page.shows("#case")


def test_without_an_earlier_table_nothing_speaks_of_one(page, log_report):
    names = page.open(log_report.as_uri()).tab("nodes").names
    assert page.press("n").settle().names == names and page.count("#only-new, .new") == 0
    assert "previous" not in page.run("return document.body.innerText").lower()
