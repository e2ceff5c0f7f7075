import csv
import io
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from owleye import OwlEye, cli, read_graph, synthetic, write_graph
from owleye._dgl import dgl


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, planted):
    """Run a command in a folder that holds `g.bin`; return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    write_graph(planted.graph, "g.bin")

    def call(line):
        monkeypatch.setattr(sys, "argv", ["owleye", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_pipe_and_a_file_get_the_librarys_scores(run, frozen, planted):
    status, out, _ = run("score g.bin --contamination 0.1")
    assert status == 0 and out.startswith("node,score,rank")
    assert [row["node"] for row in rows(out)] == list(map(str, range(600)))
    assert [float(row["score"]) for row in rows(out)] == frozen.decision_function(planted.graph).tolist()
    assert [int(row["flagged"]) for row in rows(out)] == frozen.predict(planted.graph, 0.1).tolist()
    assert run("score g.bin --contamination 0.1 -o s.csv")[:2] == (0, "")
    assert Path("s.csv").read_text() == out


def test_a_pipe_gets_utf_8_in_any_locale(run, monkeypatch):
    Path("e.csv").write_bytes("source,target\nZoë,b\n".encode())
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert run("score e.csv")[0] == 0
    assert "Zoë".encode() in pipe.buffer.getvalue()


def test_a_terminal_gets_the_top_nodes_without_control_codes(run, planted, monkeypatch):
    write_graph(replace(planted.graph, ids=[f"\x1b[2J{at}" for at in range(600)]), "ids.bin")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    nodes, groups = run("score ids.bin --top 3")[1].split("\n\n")
    lines = nodes.splitlines()
    assert [line.split()[0] for line in lines] == ["rank", "1", "2", "3"]
    assert groups.splitlines()[1].split()[:3] == ["1", "dense", "group"]
    assert "\\x1b[2J" in lines[1] and "\x1b" not in "".join(lines)


def test_one_file_can_be_both_yesterdays_scores_and_todays(run, planted):
    write_graph(planted.graph.subgraph(np.arange(400)), "monday.bin")
    status, _, err = run("score monday.bin -o s.csv --previous s.csv")
    assert status == 0 and "no earlier scores in s.csv, so all 20 flagged nodes are new" in err
    monday = rows(Path("s.csv").read_text())
    assert all(row["new"] == row["flagged"] and not row["previous_rank"] for row in monday)

    err = run("score g.bin -o s.csv --previous ./s.csv")[2]
    today, before = rows(Path("s.csv").read_text()), {row["node"] for row in monday if row["flagged"] == "1"}
    assert [row["previous_rank"] for row in today] == [row["rank"] for row in monday] + [""] * 200
    new = {row["node"] for row in today if row["flagged"] == "1"} - before
    assert {row["node"] for row in today if row["new"] == "1"} == new
    unranked = sum(int(node) >= 400 for node in new)
    assert f"new since s.csv: {len(new)} of 30 flagged nodes, of which {unranked} had no rank\n" in err
    assert "0 of 30 flagged nodes; no rank has changed" in run("score g.bin --previous s.csv")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--previous typo.csv -o s.csv", "typo.csv: no such file"),
        ("--previous s.csv --report s.csv", "s.csv: is also an input"),
        ("--previous s.csv -o s.csv", "s.csv: a table of scores has the columns node, rank and flagged"),
    ],
)
def test_a_wrong_previous_table_replaces_nothing(run, options, message):
    Path("s.csv").write_text("node,label\n1,1\n")
    status, _, err = run(f"score g.bin {options}")
    assert status == 2 and message in err and err.count("\n") == 1
    assert Path("s.csv").read_text() == "node,label\n1,1\n"


@pytest.mark.parametrize(
    "daily", ["--since 2026-01-02", "--since 2026-01-02 --history 0", "--previous s.csv"]
)
def test_a_daily_run_may_hold_none_of_the_known_nodes(run, daily):
    Path("e.csv").write_text("payer,payee,time\na,b,2026-01-01\nb,c,2026-01-02\nc,d,2026-01-03\n")
    Path("k.csv").write_text("node,label\ngone,1\nlost,0\n")
    assert "no known label matches a node" in run("score e.csv --known k.csv")[2]
    run("score e.csv -o s.csv")
    status, out, err = run(f"score e.csv {daily} --known k.csv")
    assert status == 0 and "known labels: not used, since none of the 2 is in the graph" in err
    assert out == run(f"score e.csv {daily}")[1]


def test_a_terminal_says_what_is_new(run, frozen, planted, monkeypatch):
    first, second, _ = frozen.analyse(planted.graph).top(3)
    Path("s.csv").write_text(f"node,score,rank,flagged\n{first},9,4,1\n{second},1,77,0\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    nodes, groups = run("score g.bin --top 3 --previous s.csv")[1].split("\n\n")
    starts = [" ".join(line[:19].split()) for line in nodes.splitlines()]
    assert starts == ["rank previous new", "1 4", "2 77 new", "3 new"]
    assert groups.startswith("group  new members  kind")


def test_tables_known_labels_and_formula_ids(run):
    Path("e.csv").write_text("payer,payee,amount\n=cmd(),007,5\n007,NA,7\nNA,b,900\nb,007,2\n")
    Path("k.csv").write_text("node,label\n'=cmd(),1\n")
    status, out, err = run("score e.csv --known k.csv")
    assert status == 0 and "apostrophe" in err
    assert [row["node"] for row in rows(out)] == ["'=cmd()", "007", "NA", "b"]
    assert rows(out)[0]["rank"] == "1"
    assert run("convert e.csv e.bin")[0] == 0
    assert run("score e.bin --known k.csv")[1] == out
    assert json.loads(run("explain e.bin '=cmd() 007 --json")[1])[1]["node"] == "007"


def test_evaluate_gives_the_mean_over_trials(run, paper_file, planted):
    detector = OwlEye.load(paper_file)
    result = json.loads(run(f"evaluate g.bin --model {paper_file} --trials 2 --json")[1])
    each = [
        roc_auc_score(planted.graph.labels, detector.decision_function(planted.graph, seed=seed))
        for seed in (0, 1)
    ]
    assert result["graphs"][0]["auroc"] == result["mean"]["auroc"] == pytest.approx(np.mean(each))
    assert f"{100 * each[0]:.1f}" in run(f"evaluate g.bin --model {paper_file}")[1]


def test_train_finetune_and_edit_patterns(run):
    def names(model):
        return [entry["name"] for entry in json.loads(run(f"patterns list --model {model} --json")[1])]

    assert run("train g.bin -o m --preset paper --width 4 --patterns 9 --steps 1 --seed 3")[0] == 0
    assert (OwlEye.load("m").config.width, OwlEye.load("m").seed) == (4, 3)
    assert run("train g.bin -o tuned --from m --steps 1")[0] == 0
    assert names("tuned") == ["g", "g-2"]
    assert run("patterns add g.bin --model m --name march")[0] == 0
    assert run("patterns remove g --model m -o less")[0] == 0
    assert (names("m"), names("less")) == (["g", "march"], ["march"])


def test_demo_writes_a_log_its_scores_and_report_and_a_dgl_binary(run):
    status, out, _ = run("demo")
    assert status == 0 and "23 are flagged" in out
    assert sorted(file.name for file in Path("owleye-demo").iterdir()) == [
        "report.html",
        "scores.csv",
        "shop.bin",
        "transfers.csv",
    ]
    scores = Path("owleye-demo/scores.csv").read_text()
    assert run("score owleye-demo/transfers.csv")[1] == scores
    assert scores.startswith("node,score,rank,flagged,type,reason,group\n")
    kinds = {line.split()[1] for line in out.split("\n\n")[1].splitlines()[1:5]}
    assert kinds == {"ring", "cycle", "fan-in", "pass-through"}
    assert dgl.load_graphs("owleye-demo/shop.bin")[0][0].num_nodes() == 3000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score absent.bin -o out", "absent.bin"),
        ("score cut.bin -o out", "cut.bin"),
        ("score nan.bin -o out", "not finite"),
        ("score g.bin --features nope -o out", "nope"),
        ("score g.bin --model g.bin -o out", "not an OwlEye model"),
        ("score g.bin --known g.bin -o out", "g.bin"),
        ("score g.bin -o g.bin", "also an input"),
        ("score g.bin -o out --report out", "both"),
        ("score g.bin -o nowhere/out", "does not exist"),
        ("score g.bin -o out --contamination 2", "contamination"),
        ("score g.bin -o out --device cuda:99", "not available"),
        ("score g.bin -o out.xlsx", ".parquet"),
        ("score g.bin --report out -o /dev/full", "No space"),
        ("evaluate g.bin g.bin --nodes g.bin", "one graph"),
        ("convert g.bin out.csv", "DGL binary"),
        ("explain g.bin 600", "no node '600'"),
        ("evaluate normal.bin", "0 anomalous"),
        ("train normal.bin -o out", "one class"),
        ("train g.bin -o out --from shipped --width 3", "only --steps"),
        ("patterns add g.bin", "-o"),
        ("patterns remove nope -o out", "no dictionary"),
        ("convert g.bin g.bin", "also an input"),
        ("fetch nope", "cora"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, planted, line, cause):
    Path("cut.bin").write_bytes(Path("g.bin").read_bytes()[:5000])
    write_graph(replace(planted.graph, labels=np.zeros(600)), "normal.bin")
    broken = dgl.graph(([0], [1]))
    broken.ndata["feat"] = torch.tensor([[1.0], [torch.nan]])
    dgl.save_graphs("nan.bin", [broken])
    before = {file: file.read_bytes() for file in Path().iterdir()}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_help_loads_no_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "owleye", "--help"], capture_output=True, text=True
    )
    assert "score" in done.stdout
    assert "typer" in done.stderr and "torch" not in done.stderr


def test_standard_input_a_pattern_and_several_files_are_one_table(run, monkeypatch):
    Path("d1.csv").write_text("payer,payee,amount\na,b,5\nb,c,7\n")
    Path("d2.csv").write_text("payer,payee,amount\nc,d,900\n")
    whole = b"payer,payee,amount\na,b,5\nb,c,7\nc,d,900\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(whole)))
    out = run("score -")[1]
    assert [row["node"] for row in rows(out)] == list("abcd")
    assert run("score d*.csv")[1] == run("score d1.csv d2.csv")[1] == out
    for line, cause in ("score d*.csv -o d3.csv", "matches the input"), ("score - --known -", "only one"):
        status, _, err = run(line)
        assert status == 2 and cause in err


def test_roles_are_saved_and_read_tomorrows_file(run):
    Path("today.csv").write_text("who;whom;paid;on;bad\na;b;1.200,5;13/01/2026;x\nb;c;3;14/01/2026;-\n")
    Path("next.csv").write_text("on;paid;whom;who\n01/02/2026;1.500;c;a\n02/02/2026;2.000;b;c\n")
    assert run("score today.csv --source 1 --target 2 --save-roles r.json")[0] == 0
    assert run("score next.csv")[0] == 2
    assert run("convert next.csv n.bin --roles r.json")[0] == 0
    first = read_graph("n.bin").event_table().iloc[0].tolist()
    assert first == ["a", "c", 1769904000, 1500]  # 1 February 2026
    assert "also an input" in run("score today.csv --save-roles today.csv")[2]


@pytest.mark.parametrize(
    "line",
    ["score e.csv", "explain e.csv 1", "evaluate e.csv", "convert e.csv o.bin", "patterns add e.csv -o m",
     "train e.csv -o m --preset paper --width 4 --patterns 3 --steps 1"],
)  # fmt: skip
def test_every_command_counts_its_labels_and_asks_about_minus_one(run, line):
    Path("e.csv").write_text("source,target\n" + "".join(f"{at},{(at + 1) % 12}\n" for at in range(12)))
    Path("n.csv").write_text(
        "id,a,label\n" + "".join(f"{at},{at**2},{1 if at > 2 else -1}\n" for at in range(12))
    )
    status, _, err = run(f"{line} --nodes n.csv")
    assert (status, err.count("\n")) == (2, 1) and "--anomalous -1" in err
    status, _, err = run(f"{line} --nodes n.csv --anomalous -1")
    assert status == 0 and "3 anomalous, 9 normal" in err


@pytest.mark.parametrize("line", ["score g.bin", "explain g.bin 3"])
def test_known_labels_are_counted_with_those_of_absent_nodes(run, line):
    Path("k.csv").write_text("node,label\n3,1\n4,0\n5,0\ngone,1\n")
    status, _, err = run(f"{line} --known k.csv")
    assert status == 0 and "known labels: 1 anomalous, 2 normal; 1 more are not in the graph" in err


def test_adding_says_what_the_file_holds_and_scoring_how_much_it_counted(run, planted):
    write_graph(replace(planted.graph, ids=[f"u{at}@example.org" for at in range(600)]), "march.bin")
    write_graph(synthetic.generate(400, features="words", layout="teams", seed=3).graph, "other.bin")
    err = run("patterns add march.bin -o m")[2]
    assert "no node ids" in err and "its label" in err and "12 columns" in err
    assert "example.org" not in run("explain g.bin 3 --model m --json")[1]
    assert "node ids of 'other'" in run("patterns add other.bin --model m --keep-ids")[2]
    for line in "score g.bin", "explain g.bin 3", "evaluate g.bin":
        err = run(f"{line} --model m")[2]
        assert "'march': its labels count 100%" in err and "'other': its labels count 0%" in err


def test_an_edit_is_made_again_if_another_command_saved_first(run, frozen, monkeypatch):
    frozen.save("m")
    save = OwlEye.save

    def overtaken(detector, path):
        monkeypatch.setattr(OwlEye, "save", save)
        OwlEye.load("m").add_patterns("g.bin", "first").save("m")
        save(detector, path)

    monkeypatch.setattr(OwlEye, "save", overtaken)
    assert run("patterns add g.bin --model m --name second")[0] == 0
    assert [each.name for each in OwlEye.load("m").dictionaries[-2:]] == ["first", "second"]


def test_an_output_that_another_command_wrote_in_the_meantime_is_kept(run, monkeypatch):
    add = OwlEye.add_patterns

    def overtaken(detector, *arguments, **options):
        add(OwlEye.load(), "g.bin", "first").save("m")
        return add(detector, *arguments, **options)

    with monkeypatch.context() as patched:
        patched.setattr(OwlEye, "add_patterns", overtaken)
        status, _, err = run("patterns add g.bin -o m --name second")
    assert status == 2 and "changed by somebody else" in err
    assert OwlEye.load("m").dictionaries[-1].name == "first"
    assert run("patterns add g.bin -o m --name second")[0] == run("patterns add g.bin -o /dev/null")[0] == 0
