"""The workers of a Dask cluster. Dask schedules the tasks, moves their data, and repeats what is lost."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import is_dataclass
from importlib.metadata import version
from typing import Any

from owleye.cluster.tasks import Pickled, run

Blocks = list[Any]  # a future for each partition, or a list of futures that a task will join

CONNECT_SECONDS = 10
WAIT_SECONDS = 60  # for a first worker, or for one to come back when none is left
PAUSED_SECONDS = 300
POLL_SECONDS = 2
LARGE_FUNCTION = 1 << 16  # bytes; such a one is sent once, and not with each task
LIBRARY_BYTES = 450e6  # that a worker takes before any data
BYTES_PER_EVENT = 400  # of its partition, that a task may take
MIN_PARTITION, MAX_PARTITION = 100_000, 16_000_000  # events

_clients: dict[str, Any] = {}  # by address. Each stays connected, since it holds the results on the workers.


class ClusterError(ConnectionError):
    """The cluster could not be reached, or could not finish."""


class Workers:
    """Partition i of n stays with the worker that is i / n along the list, for as long as that one lives."""

    def __init__(self, client: Any, partition_size: int | None = None) -> None:
        self.client, self.address = client, str(client.scheduler.address)
        self._homes: list[str] = []
        self._turns = itertools.count()
        self._paused: dict[str, float] = {}  # since when
        with self._reporting():
            found = self._wait_for_workers().values()
            # The function is the standard library's, so that a worker without OwlEye can answer.
            for worker, theirs in client.run(version, "owleye", on_error="return").items():
                if theirs != (ours := version("owleye")):
                    raise ClusterError(f"{self.address}: the worker {worker} does not have OwlEye {ours}")
        self.count = len(found)
        room = min(_room(it["memory_limit"] or 8e9) / it["nthreads"] for it in found)
        fitting = min(max(int(room / BYTES_PER_EVENT), MIN_PARTITION), MAX_PARTITION)
        self.partition_size = partition_size or fitting
        self._threads = sum(it["nthreads"] for it in found)

    def partitions_for(self, events: float) -> int:
        """As many for each worker: enough to fit its memory, and to keep its threads busy with a long log."""
        wanted = max(events / self.partition_size, min(events / MIN_PARTITION, self._threads), 1)
        return int(-(-wanted // self.count)) * self.count

    def map(
        self, function: Callable[..., Any], *columns: Sequence[Any], homes: Sequence[float] | None = None
    ) -> Blocks:
        """Starts `function` on each row of the columns. `homes` say where, as shares of the workers."""
        import cloudpickle

        count, pickled = len(columns[0]), cloudpickle.dumps(function)
        rows_at, futures = defaultdict(list), dict[int, Any]()
        for row in range(count):
            share = (row + 0.5) / count if homes is None else homes[row]
            rows_at[self._homes[int(share * len(self._homes))]].append(row)
        with self._reporting():
            large = len(pickled) > LARGE_FUNCTION
            code = self.client.submit(bytes, pickled, pure=False) if large else pickled
            options = {"allow_other_workers": True, "pure": False, "key": _name(function)}
            # Later tasks go first, so that a result is used and let go before it would be spilled to disk.
            options["priority"] = next(self._turns)
            for home, rows in rows_at.items():
                own = ([_unread(column[row]) for row in rows] for column in columns)
                started = self.client.map(run, [code] * len(rows), *own, workers=home, **options)
                futures.update(zip(rows, started, strict=True))
        return [futures[row] for row in range(count)]

    def gather(self, futures: Blocks) -> list[Any]:
        with self._reporting():
            for future in futures:
                while not future.done():
                    try:
                        future.exception(POLL_SECONDS)
                    except asyncio.TimeoutError:
                        self._require_progress(self._wait_for_workers())
            return list(self.client.gather(futures))

    def results(self, function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """As `map`, for small results that this process waits for."""
        return self.gather(self.map(function, *columns))

    def _wait_for_workers(self) -> dict[str, Any]:
        deadline = time.monotonic() + WAIT_SECONDS
        while not (found := self.client.sync(self.client.scheduler.identity)["workers"]):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"{self.address}: the cluster has had no workers for {WAIT_SECONDS} seconds"
                )
            time.sleep(0.2)
        # A new worker takes the place of a lost one, so that the others keep their partitions.
        new, living = sorted(found.keys() - self._homes, reverse=True), sorted(found)
        homes = [it if it in found else new.pop() if new else "" for it in self._homes] + new[::-1]
        self._homes = [it or living[at % len(living)] for at, it in enumerate(homes)]
        return dict(found)

    def _require_progress(self, found: dict[str, Any]) -> None:
        """Dask pauses a worker that is short of memory. With nothing left to spill, it would never go on."""
        now = time.monotonic()
        self._paused = {it: self._paused.get(it, now) for it in found if found[it].get("status") == "paused"}
        if now - min(self._paused.values(), default=now) > PAUSED_SECONDS:
            raise ClusterError(f"{self.address}: a worker is stuck for lack of memory; give each thread more")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker as error:
            cause = "workers died repeatedly on one task, probably for lack of memory; give each thread more"
            raise ClusterError(f"{self.address}: {cause}") from error
        except (Exception, CancelledError) as error:
            if self.client.status != "running" or isinstance(error, CommClosedError):
                cause = "the scheduler was lost before the work was done"
            elif isinstance(error, CancelledError):
                cause = (
                    "the scheduler cancelled the work; its log says why. It needs this OwlEye installed too"
                )
            else:
                raise
            raise ClusterError(f"{self.address}: {cause}") from error


def workers_of(cluster: Any, partition_size: int | None = None) -> Workers:
    """`cluster` is a scheduler's address, a Dask cluster, or a `Client`."""
    if isinstance(cluster, Workers):
        return cluster
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("a cluster needs Dask: pip install 'owleye[cluster]'") from error
    if isinstance(cluster, Client):
        return Workers(cluster, partition_size)
    address = getattr(cluster, "scheduler_address", cluster)
    if not (isinstance(address, str) and address):
        raise ValueError(
            f"cluster must be a scheduler's address, a Dask cluster or a Client, not {cluster!r}"
        )
    if address not in _clients or _clients[address].status != "running":
        try:
            _clients[address] = Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"{address}: no Dask scheduler answers there") from error
    return Workers(_clients[address], partition_size)


def _room(limit: float) -> float:
    """For a worker's running tasks. Dask spills to disk from 70% of the limit, and restarts it at 95%."""
    return min(0.25 * limit, 0.75 * limit - LIBRARY_BYTES)


def _unread(argument: Any) -> Any:
    """The scheduler unpickles a task's arguments, and would import all that one of our objects needs."""
    import cloudpickle

    return Pickled(cloudpickle.dumps(argument)) if callable(argument) or is_dataclass(argument) else argument


def _name(function: Any) -> str:
    """For Dask's dashboard, and for its estimates of how long each kind of task takes."""
    function = getattr(function, "func", function)
    return "".join(filter(str.isidentifier, getattr(function, "__name__", "task"))).strip("_")
