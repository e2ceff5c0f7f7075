from owleye import progress


def test_a_log_gets_lines_only_from_long_work(capsys, monkeypatch):
    assert list(progress.track("ab", "Counting")) == ["a", "b"]
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", -1)
    list(progress.track("ab", "Counting"))
    assert capsys.readouterr() == ("", "Counting: 1 of 2\nCounting: 2 of 2\n")


def test_a_terminal_gets_nested_bars(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.working("Outer"):
        assert sum(progress.track([1, 2], "Inner")) == 3
    out, err = capsys.readouterr()
    assert out == "" and "Outer" in err and "Inner" in err


def test_work_of_unknown_length_is_counted_too(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", -1)
    list(progress.track(iter("ab"), "Counting"))
    assert capsys.readouterr().err == "Counting: 1\nCounting: 2\n"
