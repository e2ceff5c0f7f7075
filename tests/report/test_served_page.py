"""`owleye review` as an analyst uses it: the real command, in a real browser."""

import pytest
from selenium.webdriver import Keys

from owleye.io import read_known
from owleye.io.known import Mark, read_marks
from tests.report.browser import eventually


@pytest.fixture(scope="module")
def server(start_server, transfers, tmp_path_factory):
    known = tmp_path_factory.mktemp("marks") / "known.csv"
    return known, start_server(transfers, "--known", known, "--top", 40)[1]


@pytest.fixture
def known(server):
    server[0].write_text("node,label\n")
    return server[0]


@pytest.fixture
def review(page, server, known):
    return page.open(server[1])


def wait_for(page, tally):
    eventually(lambda: page.text("#tally"), tally)
    return page.settle()


def test_a_mark_is_written_at_once_and_ranks_the_queue_around_the_analyst(review, known, log_analysis):
    before = review.tab("nodes").click("#rows .name", 25).settle().names
    position = review.each("#rows [aria-current=true]", "it.getBoundingClientRect().top")
    wait_for(review.press("c"), "1 confirmed, 0 cleared")
    assert read_known(known, log_analysis.graph) == {before[25]: 1}
    ranked = log_analysis.with_known(known)
    expected = ranked.graph.node_ids()[ranked.top(41)[1:]].tolist()
    expected.insert(25, before[25])
    assert review.names == expected and expected[:40] != before
    assert review.title == review.text("#rows [aria-current=true] .name") == before[25]
    assert review.each("#rows [aria-current=true]", "it.getBoundingClientRect().top") == pytest.approx(
        position, abs=1
    )
    assert review.press(Keys.DOWN).title == expected[26]


def test_a_group_is_marked_with_a_note_and_that_can_be_undone(review, known, log_analysis):
    members, note = log_analysis.groups()[0].nodes, '=<img src=x>, "really"'
    review.click("#note").press(note).click("#verdict-buttons [data-mark='0']")
    wait_for(review, f"0 confirmed, {len(members)} cleared")
    assert read_marks(known, log_analysis.graph) == dict.fromkeys(members, Mark(0, note))
    assert review.title.endswith("earlier ranking") and review.texts(".nodes .link") == members
    assert note in review.tab("marks").text("#rows") and review.count("img") == 0
    wait_for(review.click("#undo"), "0 confirmed, 0 cleared")
    assert read_known(known, log_analysis.graph) == {}


def test_a_group_keeps_its_members_while_it_is_open(review, known, log_analysis):
    for at in range(len(review.names))[-3:]:
        members = review.click("#rows .name", min(at, len(review.names) - 1)).settle().texts(".nodes .link")
        wait_for(review.press("c"), f"{len(members)} confirmed, 0 cleared")
        assert (
            sorted(review.texts(".nodes .link"))
            == sorted(members)
            == sorted(read_known(known, log_analysis.graph))
        )
        wait_for(review.press("c"), "0 confirmed, 0 cleared")


@pytest.mark.parametrize("choice", ["#rows th.rank", "#show [value=null]", "h1"])
def test_working_down_the_list_skips_no_row(review, choice):
    review.tab("nodes").click(choice).click("#rows .name")
    for count in 1, 2, 3:
        wait_for(review.press("c"), f"{count} confirmed, 0 cleared")
        if choice == "h1":
            review.reload()
        unmarked = review.texts("#rows tbody tr:not(:has([aria-pressed=true])) .name")
        assert review.press(Keys.DOWN).title == unmarked[0]


def test_a_note_without_a_mark_is_shown_and_undo_keeps_it(review, known):
    known.write_text(before := f"node,label,note\n{review.tab('nodes').title},,waiting\n")
    eventually(lambda: review.each("#note", "it.value"), ["waiting"])
    wait_for(review.click("#note").press(Keys.END, " too long", Keys.ENTER, "c"), "1 confirmed, 0 cleared")
    assert "waiting too long" in known.read_text("utf-8-sig")
    wait_for(review.press("u"), "0 confirmed, 0 cleared")
    assert known.read_text("utf-8-sig") == before


def test_fast_keys_mark_the_rows_that_they_were_pressed_on(review, known, log_analysis):
    names = review.tab("nodes").names
    event = "new KeyboardEvent('keydown', {key, bubbles: true})"
    keys = f"for (const key of arguments[0]) document.body.dispatchEvent({event})"
    review.run(keys, ["c", "ArrowDown", "x", "ArrowDown", "c", "c", "ArrowDown", "x", "u", "ArrowDown", "x"])
    expected = {names[0]: 1, names[1]: 0, names[4]: 0}
    eventually(lambda: read_known(known, log_analysis.graph), expected)


def test_a_reload_a_second_tab_and_an_editor_lose_nothing(review, known, server, log_analysis):
    names, first = review.tab("nodes").names, review.driver.current_window_handle
    wait_for(review.press(Keys.DOWN, "c"), "1 confirmed, 0 cleared")
    assert "token" not in review.driver.current_url
    assert (review.reload().title, review.text("#tally")) == (names[1], "1 confirmed, 0 cleared")
    assert review.names[1] == names[1] and review.press(Keys.DOWN, Keys.UP).title == names[1]
    review.driver.switch_to.new_window("tab")
    review.resize(1400)
    review.open(server[1]).search(names[7])
    eventually(lambda: review.title, names[7])
    wait_for(review.press("x"), "1 confirmed, 1 cleared")
    with open(known, "a") as file:
        file.write(f"{names[9]},1\n")
    review.driver.switch_to.window(first)
    wait_for(review, "2 confirmed, 1 cleared")
    wait_for(review.press("x"), "1 confirmed, 2 cleared")
    assert read_known(known, log_analysis.graph) == {names[1]: 0, names[7]: 0, names[9]: 1}


def test_a_broken_file_is_named_and_no_mark_seems_saved(review, known):
    known.write_text(broken := "node,label\nsomeone,perhaps\n")
    review.press("c")
    eventually(lambda: "not saved" in review.text("#problem") and "'perhaps'" in review.text("#problem"))
    assert review.count("[aria-pressed=true]") == 0 and known.read_text() == broken
    review.driver.refresh()
    eventually(lambda: "'perhaps'" in review.text("#connection"))
    known.write_text("node,label\n")
    assert review.settle().title and not review.shows("#connection")


def test_any_account_can_be_found_walked_from_and_exported_whole(review, log_analysis):
    table = log_analysis.graph.event_table()
    hub, last = table.source.mode()[0], log_analysis.graph.id_of(log_analysis.top(3000)[-1])
    review.tab("nodes").search(last.lower())
    eventually(lambda: review.title, last)
    assert "rank 3,000 of 3,000" in review.settle().text("#case-title")
    neighbour = review.text(".nodes .link")
    assert review.click(".nodes .link").settle().title == neighbour and review.count(".events tr") > 1
    review.search(hub)
    eventually(lambda: review.title, hub)
    own = ((table.source == hub) | (table.target == hub)).sum()
    assert (
        review.settle().count(".events tbody tr")
        == 300
        < own
        == len(review.downloaded_rows(".events .action"))
    )
    review.search("")
    eventually(lambda: len(review.names), 40)
    review.click("#more")
    eventually(lambda: len(review.names), 240)


def test_a_killed_server_has_lost_nothing(page, start_server, transfers, tmp_path, log_analysis):
    process, address = start_server(transfers, "--top", 5, folder=tmp_path)
    first = page.open(address).tab("nodes").title
    wait_for(page.press("c"), "1 confirmed, 0 cleared")
    process.kill()
    process.wait()
    page.press("x")
    eventually(lambda: "not saved" in page.text("#problem"))
    assert read_known(tmp_path / "known-transfers.csv", log_analysis.graph) == {first: 1}
    page.open(start_server(transfers, "--top", 5, folder=tmp_path)[1])
    assert page.tab("marks").names == [first]
