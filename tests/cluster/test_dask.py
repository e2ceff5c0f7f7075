"""The command, on a scheduler and workers that are processes of this machine."""

import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from bench.cluster.loopback import kill, loopback
from owleye import OwlEye, cluster, read_graph, synthetic
from owleye.cluster import workers
from tests.frozen import FROZEN

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """A folder of daily files, known labels, and the scores that one machine gives them."""
    folder, graph = tmp_path_factory.mktemp("cluster"), synthetic.generate_log(800, seed=1).graph
    (folder / "days").mkdir()
    table = graph.event_table()
    for day, rows in table.groupby(pd.cut(table["time"], 5, labels=False)):
        rows.to_parquet(folder / "days" / f"{day}.parquet", index=False)
    (folder / "known.csv").write_text(f"node,label\n{graph.id_of(graph.labels.argmax())},1\n")
    return folder, OwlEye.load(FROZEN).analyse(folder / "days", folder / "known.csv").to_frame()


def start(folder, address, output):
    arguments = "days", "--known", "known.csv", "--model", FROZEN, "--cluster", address, "-o", output
    command = [sys.executable, "-m", "owleye", "score", *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for_tasks(running, command, count):
    while running.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) < count:
        assert command.poll() is None, command.communicate()
        time.sleep(0.05)


def test_a_worker_that_is_killed_changes_no_score(log, tmp_path):
    folder, expected = log
    with loopback(2) as running:
        command = start(folder, running.address, tmp_path / "scores")
        wait_for_tasks(running, command, 3000)
        held = running.client.has_what()
        kill(running.workers[0])
        assert all(held.values()) and command.poll() is None and not [*tmp_path.iterdir()]
        errors = command.communicate(timeout=600)[1]
        assert command.returncode == 0, errors
        assert len(running.client.nthreads()) == 1
    found = pd.read_parquet(tmp_path / "scores")
    assert [it.name for it in tmp_path.iterdir()] == ["scores"]
    assert found["node"].tolist() == expected["node"].tolist()
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-3)
    assert found["reason"].tolist() == expected["reason"].tolist()


def test_a_scheduler_that_dies_gives_one_line_and_no_output(log, tmp_path):
    with loopback(1) as running:
        command = start(log[0], running.address, tmp_path / "scores")
        wait_for_tasks(running, command, 500)
        kill(running.scheduler)
        printed = command.communicate(timeout=300)
    assert printed == ("", f"owleye: {running.address}: the scheduler was lost before the work was done\n")
    assert command.returncode == 2 and not [*tmp_path.iterdir()]


def test_an_address_with_no_scheduler_gives_one_line(log, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        command = start(log[0], address, tmp_path / "scores.csv")
        assert command.communicate(timeout=300) == (
            "",
            f"owleye: {address}: no Dask scheduler answers there\n",
        )
    assert command.returncode == 2 and not [*tmp_path.iterdir()]


def test_a_cluster_with_no_workers_is_not_waited_for_for_ever(log, monkeypatch):
    monkeypatch.setattr(workers, "WAIT_SECONDS", 0)
    with loopback(0) as running, pytest.raises(ConnectionError, match="no workers"):
        cluster.read_graph(log[0] / "days", running.client)


@pytest.mark.parametrize(
    "count, name",
    [(1, "../real/logs/wikipedia"), (2, "../real/graphs/fdcompcn.mat"), (3, "../real/logs/bitcoin_otc")],
)
def test_real_graphs_get_the_scores_of_one_machine(data, frozen, count, name):
    if not (data / name).exists():
        pytest.skip("the real sets are not beside the graphs")
    with loopback(count) as running:
        graph = cluster.read_graph(data / name, running.address, partition_size=100_000)
        found = frozen.decision_function(graph)
        loaded = running.client.run_on_scheduler(lambda: [*__import__("sys").modules])
        assert "owleye.cluster.tasks" in loaded and "torch" not in loaded
        assert len([held for held in running.client.has_what().values() if held]) == count
    assert spearmanr(found, frozen.decision_function(read_graph(data / name)))[0] >= 0.999


def test_dask_is_not_imported_without_the_option(log):
    code = "import atexit, sys, owleye.cli; atexit.register(lambda: print(*sys.modules)); owleye.cli.main()"
    arguments = "score", "days", "--model", str(FROZEN), "-o", "alone.csv"
    loaded = subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=log[0], text=True).split()
    assert "owleye.analysis" in loaded and not {"dask", "distributed", "owleye.cluster.forms"} & {*loaded}
