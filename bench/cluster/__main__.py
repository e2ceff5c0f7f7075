"""Runs `owleye score --cluster` on worker processes of this machine, against the same command without it.

    python -m bench.cluster agreement DATA    real logs and graphs, on 1, 2 and 3 workers
    python -m bench.cluster sizes             generated logs of two sizes, on workers that are short of memory
    python -m bench.cluster hub               a log in which one account has a million events

Peaks are of resident memory, and need Linux.
"""

import argparse
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.cluster.loopback import loopback
from bench.scale.__main__ import Run, print_row, run

SETS = (
    *(f"real/logs/{name}" for name in ("amlsim", "bitcoin_otc", "cards_may", "ethereum_phishing")),
    *(f"real/logs/{name}" for name in ("weibo_hashtags", "wikipedia", "yelp_chi")),
    *("graphs/train/tolokers.mat", "real/graphs/sichuan_telecom.mat"),
)


@dataclass(frozen=True)
class ClusterRun:
    client: Run
    peaks: list[float]  # GB, of each worker
    scheduler_peak: float
    moved: float  # bytes that workers sent to each other and to the client
    spilled: float  # bytes that they wrote to disk
    busy: float  # CPU seconds of all workers
    scheduling: float  # and of the scheduler and the client
    tasks: int
    restarts: int


def on_cluster(path: Path, output: Path, workers: int, memory: str) -> ClusterRun:
    with loopback(workers, memory) as cluster:
        before = cluster.client.run(_usage)
        own = run(1, "-m", "owleye", "score", path, "-o", output, "--cluster", cluster.address)
        usage = cluster.client.run(_usage)
        tasks = cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        return ClusterRun(
            own,
            [_peak(each["pid"]) for each in usage.values()],
            _peak(cluster.scheduler.pid),
            *(sum(each[name] for each in usage.values()) for name in ("moved", "spilled", "busy")),
            sum(cluster.scheduler.cpu_times()[:2]) + own.busy,
            tasks,
            len(usage.keys() - before.keys()),
        )


def _usage(dask_worker: Any) -> dict[str, float]:
    import os

    return {
        "pid": os.getpid(),
        "moved": dask_worker.transfer_outgoing_bytes_total,
        "spilled": dask_worker.data.cumulative_metrics.get(("disk-write", "bytes"), 0),
        "busy": sum(os.times()[:2]),
    }


def _peak(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e9


def compared(one: Path, other: Path) -> list[str]:
    """Spearman's correlation, the largest difference, and how many of the top groups are the same."""
    return run(1, "-m", "bench.cluster.comparing", one, other).printed.decode().split()


def agreement(data: Path, folder: Path) -> None:
    print_row("set", "workers", "Spearman", "largest difference", "same top groups", "seconds")
    for at, name in enumerate(SETS):
        run(2, "-m", "owleye", "score", data / name, "-o", folder / f"{at}.parquet")
    for workers in 1, 2, 3:
        with loopback(workers) as cluster:
            for at, name in enumerate(SETS):
                command = "score", data / name, "-o", folder / "scores", "--cluster", cluster.address
                seconds = run(1, "-m", "owleye", *command).seconds
                found = compared(folder / f"{at}.parquet", folder / "scores")
                print_row(Path(name).stem, str(workers), *found, f"{seconds:.0f}")


def generated(folder: Path, events: int, hub: int, workers: int, memory: str) -> None:
    if not (path := folder / f"log-{events}-{hub}.parquet").exists():
        run(1, "-m", "bench.cluster.logs", events, hub, path)
    alone = run(2, "-m", "owleye", "score", path, "-o", folder / "alone.parquet")
    found = on_cluster(path, folder / "scores", workers, memory)
    spearman, difference, _ = compared(folder / "alone.parquet", folder / "scores")
    total = events + hub
    print(f"{total:,} events, {workers} workers of {memory}")
    for name, value in {
        "one machine": f"{alone.seconds:.0f} s, {alone.peak:.2f} GB",
        "cluster": f"{found.client.seconds:.0f} s, {found.tasks:,} tasks, {found.restarts} restarts",
        "CPU seconds": f"workers {found.busy:.0f}, scheduler and client {found.scheduling:.0f}",
        "peak GB": f"workers {', '.join(f'{it:.2f}' for it in found.peaks)}; "
        f"client {found.client.peak:.2f}; scheduler {found.scheduler_peak:.2f}",
        "bytes an event": f"moved {found.moved / total:,.0f}, spilled {found.spilled / total:,.0f}",
        "agreement": f"Spearman {spearman}, largest difference {difference}",
    }.items():
        print(f"  {name}: {value}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["agreement", "sizes", "hub"])
    parser.add_argument("data", nargs="?", type=Path, help="the folder with real/ and graphs/")
    parser.add_argument("--folder", type=Path, help="keep the generated logs here for the next run")
    parser.add_argument("--events", type=int, nargs="+", default=[3_000_000, 30_000_000])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="2GB", help="each worker's limit")
    given = parser.parse_args()
    if given.job == "agreement" and not given.data:
        parser.error("agreement needs DATA")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.folder or Path(scratch)).resolve()
        if given.job == "agreement":
            return agreement(given.data.resolve(), folder)
        for events, hub in (
            [(2_000_000, 1_000_000)] if given.job == "hub" else [(it, 0) for it in given.events]
        ):
            generated(folder, events, hub, given.workers, given.memory)


if __name__ == "__main__":
    main()
