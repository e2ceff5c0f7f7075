"""What a model file tells of people, and edits that happen at once."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open

from owleye import OwlEye, read_graph, write_graph
from owleye.models import files


@pytest.fixture(scope="module")
def people(planted):
    graph = planted.graph
    columns = (*(f"c{at}" for at in range(11)), "manager=boss@example.org")
    return replace(graph, ids=[f"u{at}@example.org" for at in range(600)], columns=columns)


def names(detector):
    return [each.name for each in detector.dictionaries]


@pytest.mark.parametrize("labelled", [True, False])
def test_ids_are_stored_only_on_request(detector, people, labelled, tmp_path):
    graph, scores = people if labelled else replace(people, labels=None), []
    for keep_ids in False, True:
        copy.copy(detector).add_patterns(graph, "march", keep_ids=keep_ids).save(tmp_path / "m")
        loaded = OwlEye.load(tmp_path / "m")
        assert (
            (b"example.org" in (tmp_path / "m").read_bytes()) == loaded.dictionaries[-1].has_ids == keep_ids
        )
        (explanation,) = loaded.explain(people, ["u3@example.org"])
        stored = [node for each in explanation.attention if each.dictionary == "march" for node in each.nodes]
        assert {"@" in node for node in stored} == {keep_ids}
        scores.append(loaded.decision_function(people))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("keep_ids", [False, True])
@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"planted_graphs": 8}])
def test_training_stores_ids_only_on_request(people, settings, keep_ids, tmp_path):
    OwlEye(**settings, width=8, patterns=8, steps=1).fit(people, keep_ids=keep_ids).save(tmp_path / "m")
    assert (b"example.org" in (tmp_path / "m").read_bytes()) == keep_ids


def test_the_order_of_the_cases_is_not_the_graphs(frozen, people):
    stored = frozen.add_patterns(people, keep_ids=True).dictionaries[-1]
    assert abs(np.corrcoef(people.locate(stored.nodes), np.arange(len(stored)))[0, 1]) < 0.2


def test_threads_on_one_detector_lose_no_edit(detector, planted, tmp_path):
    detector.add_patterns(planted.graph, "old").save(tmp_path / "m")
    detector, before = OwlEye.load(tmp_path / "m"), names(detector)[:-1]
    with ThreadPoolExecutor(5) as threads:
        jobs = [
            threads.submit(lambda: detector.add_patterns(planted.graph).save(tmp_path / "m")) for _ in "abcd"
        ]
        jobs.append(threads.submit(lambda: detector.remove_patterns("old").save(tmp_path / "m")))
    assert [job.exception() for job in jobs] == [None] * 5
    saved = names(OwlEye.load(tmp_path / "m"))
    assert saved == names(detector) and saved[:-4] == before and len(set(saved)) == len(saved)


def test_of_threads_that_add_one_name_all_but_one_fail(frozen, planted):
    with ThreadPoolExecutor(3) as threads:
        jobs = [threads.submit(frozen.add_patterns, planted.graph, "march") for _ in range(3)]
    assert sorted("is taken" in str(job.exception()) for job in jobs) == [False, True, True]
    assert names(frozen).count("march") == 1


def test_an_edit_during_training_is_not_undone(paper_file, planted):
    detector = OwlEye.load(paper_file)

    def graphs():
        detector.add_patterns(planted.graph, "meanwhile")
        yield planted.graph

    with pytest.raises(ValueError, match="during training"):
        detector.finetune(graphs(), steps=1)
    assert "meanwhile" in names(detector)


def test_a_file_that_changed_since_it_was_loaded_is_not_replaced(frozen, planted, tmp_path):
    frozen.save(path := tmp_path / "m")
    (tmp_path / "link").symlink_to(path)
    one, other = OwlEye.load(path), OwlEye.load(tmp_path / "link")
    one.add_patterns(planted.graph, "one").save(path)
    one.add_patterns(planted.graph, "two").save(path)
    with pytest.raises(ValueError, match="changed by somebody else"):
        other.add_patterns(planted.graph, "other").save(path)
    other.save(tmp_path / "elsewhere")
    assert names(OwlEye.load(path))[-2:] == ["one", "two"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["elsewhere", "link", "m"]


def test_a_file_that_is_being_saved_is_waited_for(frozen, tmp_path, monkeypatch):
    frozen.save(tmp_path / "m")
    monkeypatch.setattr(files, "LOCK_SECONDS", 0.1)
    with files.SoftFileLock(tmp_path / "m.lock"), ThreadPoolExecutor(1) as thread:
        refusal = thread.submit(OwlEye.load(tmp_path / "m").save, tmp_path / "m").exception()
    assert "being saved by another program" in str(refusal)


def test_commands_at_once_all_land(frozen, planted, tmp_path):
    frozen.save(tmp_path / "m")
    write_graph(planted.graph, tmp_path / "g.bin")
    command = [sys.executable, "-m", "owleye", "patterns", "add", "g.bin", "--model", "m", "--name"]
    running = [subprocess.Popen([*command, name], cwd=tmp_path) for name in "abc"]
    assert [each.wait() for each in running] == [0, 0, 0]
    assert sorted(names(OwlEye.load(tmp_path / "m"))[-3:]) == ["a", "b", "c"]


def test_a_detector_can_be_pickled(frozen):
    assert names(pickle.loads(pickle.dumps(frozen))) == names(frozen)


def test_the_currencies_of_a_log_are_not_stored(frozen, tmp_path):
    rng = np.random.default_rng(0)
    ends = {"payer": rng.integers(50, size=900), "payee": rng.integers(50, size=900)}
    values = {"time": range(900), "amount": rng.random(900), "currency": rng.choice(["XTS", "XXB"], 900)}
    graph = read_graph(pd.DataFrame(ends | values))
    assert any("XTS" in name for name in graph.log.values)
    frozen.add_patterns(replace(graph, labels=np.arange(50) < 5), "may").save(tmp_path / "m")
    with safe_open(tmp_path / "m", "pt") as file:
        assert "XTS" not in str(file.metadata())
    assert OwlEye.load(tmp_path / "m").analyse(graph).added["may"] == pytest.approx(1)
