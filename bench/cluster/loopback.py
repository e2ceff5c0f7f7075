"""A Dask scheduler and its workers on this machine, each started by Dask's own command."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from distributed import Client

START_SECONDS = 120


@dataclass(frozen=True)
class Cluster:
    address: str
    client: Client
    scheduler: psutil.Process
    workers: list[psutil.Process]  # each is a nanny, which runs the worker and restarts it


def kill(process: psutil.Process) -> None:
    """With its children, and without warning."""
    with suppress(psutil.NoSuchProcess):
        for each in process, *process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                each.kill()


@contextmanager
def loopback(workers: int, memory: str = "2GB") -> Iterator[Cluster]:
    started: list[psutil.Process] = []

    def start(*arguments: object) -> psutil.Process:
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        started.append(psutil.Popen([*map(str, command)], stdout=log, stderr=subprocess.STDOUT))
        return started[-1]

    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "dask.log"), "w") as log:
        try:
            file = Path(folder, "scheduler.json")
            scheduler = start(
                "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
            )
            options = "--scheduler-file", file, "--nthreads", 1, "--memory-limit", memory
            nannies = [start("worker", *options, "--local-directory", folder) for _ in range(workers)]
            with Client(address := _address(file), set_as_default=False) as client:
                if workers:
                    client.wait_for_workers(workers, START_SECONDS)
                yield Cluster(address, client, scheduler, nannies)
        finally:
            for process in reversed(started):
                kill(process)
                process.wait()


def _address(file: Path) -> str:
    for _ in range(10 * START_SECONDS):
        with suppress(OSError, ValueError):
            return str(json.loads(file.read_text())["address"])
        time.sleep(0.1)
    raise TimeoutError("the scheduler did not start")
