"""What `owleye score --cluster` writes, and where."""

import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

from owleye import cli, synthetic
from tests.cluster.inline import InlineWorkers


@pytest.fixture
def score(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("owleye.cli.scoring.quieten_dask", lambda: None)
    monkeypatch.setattr("owleye.cluster.workers.workers_of", lambda *_: InlineWorkers(2))
    Path("days").mkdir()
    synthetic.generate_log(100).graph.event_table().to_csv("days/1.csv", index=False)

    def call(options):
        monkeypatch.setattr(sys, "argv", ["owleye", "score", "--cluster", "inline", *options.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_a_slash_asks_for_a_folder_whatever_its_name(score):
    assert score("days -o 2026.01.05/")[0] == 0
    assert pd.read_parquet("2026.01.05/part-00001.parquet").columns[0] == "node"
    status, out, _ = score("days")
    assert status == 0 and len(out.splitlines()) == 1 + len(pd.read_parquet("2026.01.05"))


def test_one_folder_can_be_both_yesterdays_scores_and_todays(score):
    Path("scores").mkdir()
    assert "no earlier scores" in score("days --previous scores -o scores")[2]
    assert pd.read_parquet("scores").eval("new == flagged").all()
    assert score("days --previous scores -o scores")[0] == 0
    assert pd.read_parquet("scores").eval("new == 0 and rank == previous_rank").all()


@pytest.mark.parametrize(
    "options, cause",
    [
        ("days -o .", "current folder"),
        ("days -o days", "holds an input"),
        ("days -o days/scores", "count as part of the input"),
        ("days -o days/1.csv/", "is a file"),
        ("days -o scores --report scores/page.html", "replaced whole"),
    ],
)
def test_a_folder_that_would_harm_other_files_is_refused(score, options, cause):
    status, _, errors = score(options)
    assert status == 2 and cause in errors and errors.count("\n") == 1
    assert sorted(map(str, Path().rglob("*"))) == ["days", "days/1.csv"]
