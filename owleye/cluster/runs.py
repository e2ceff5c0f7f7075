"""Runs of list entries that a search needs from other partitions, in shares that are small enough to hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from owleye.arrays import sorting
from owleye.cluster.exchange import exchange, whole
from owleye.cluster.length import Length, partition_of
from owleye.cluster.tasks import rows_of
from owleye.cluster.workers import Blocks

T = TypeVar("T")

BYTES_PER_EVENT = 200  # of a partition, that may be spent on what is fetched for it
BYTES_TO_NUMBER = 30  # each entry, while its node is given a number within the partition


@dataclass(frozen=True)
class Share:
    """Of each partition's searches. Each entry of its own lists may lead to `fan_out` others."""

    start: float
    stop: float
    fan_out: int

    def of_entries(self, starts: np.ndarray) -> slice:
        return slice(round(self.start * int(starts[-1])), round(self.stop * int(starts[-1])))

    def of_lists(self, starts: np.ndarray) -> slice:
        entries = self.of_entries(starts)
        first, end = starts[:-1].searchsorted([entries.start, entries.stop]).tolist()
        return slice(first, len(starts) - 1 if self.stop == 1 else end)


class _TooManyError(Exception):
    """By the factor that is its argument."""


def in_shares(search: Callable[[Share], T], fan_out: int) -> Iterator[T]:
    """The results of shares that make up the whole, in order. One that would fetch too much is split."""
    waiting = [Share(0, 1, fan_out)]
    while waiting:
        share = waiting.pop()
        try:
            yield search(share)
        except _TooManyError as error:
            ends = np.linspace(share.start, share.stop, int(1.5 * error.args[0]) + 2).tolist()
            waiting += reversed([*map(Share, ends[:-1], ends[1:], [fan_out] * len(ends))])


class Runs:
    """Each block of `wanted` begins with the runs' first entries and their lengths. Runs may overlap.

    `spent` is the bytes that this share has fetched already, and `size` those of an entry.
    """

    def __init__(self, entries: Length, wanted: Blocks, share: Share, size: int, spent: float = 0) -> None:
        self._entries, workers, bounds = entries, entries.workers, entries.bounds
        merged = workers.map(lambda own: _merged(bounds, own[0], own[1]), wanted)
        counts, self._sizes = np.array(workers.results(itemgetter(0), merged)).transpose(1, 0, 2)
        asked, given = (self._sizes.sum(axis=axis).max() for axis in (1, 0))
        self.spent = spent + asked * (size + BYTES_TO_NUMBER)
        excess = max(self.spent, given * (size + 16)) / (BYTES_PER_EVENT * workers.partition_size)
        # In a share this small only a hub can want too much, and a further split would not divide its list.
        if excess > 1 and (share.stop - share.start) * share.fan_out > 1:
            raise _TooManyError(excess)
        self.is_empty, self._runs = not asked, exchange(workers, merged, counts, 1)
        self.places = workers.map(itemgetter(2), merged)  # where each run begins in what is fetched, or -1

    def fetch(self, *columns: Blocks) -> Blocks:
        """A tuple of these columns' entries for each block."""

        def entries(runs: tuple[np.ndarray, np.ndarray], first: int, *own: np.ndarray) -> Any:
            return rows_of(own, indices_in(runs[0] - first, runs[1]))

        workers = self._entries.workers
        answers = workers.map(entries, self._runs, self._entries.firsts, *columns)
        return workers.map(whole, exchange(workers, answers, self._sizes.T))


def indices_in(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of the entries in these runs."""
    indices = np.repeat(first - (np.cumsum(counts) - counts), counts)
    indices += np.arange(len(indices), dtype=np.int32)
    return indices


def renumbered(*nodes: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct nodes, and the same arrays with those numbered from 0 in the same order."""
    found, places = sorting.numbered(np.concatenate(nodes, dtype=np.int32))
    return found, np.split(places, np.cumsum([*map(len, nodes)])[:-1])


def _merged(bounds: np.ndarray, first: np.ndarray, counts: np.ndarray) -> tuple[Any, ...]:
    """How many runs and entries each partition is asked for, those runs, and the place of each wanted one."""
    order = np.flatnonzero(counts)
    order = order[first[order].argsort()]
    starts, reached = first[order], np.maximum.accumulate((first + counts)[order])
    is_new = starts >= np.r_[-1, reached][:-1]
    run, begins = np.cumsum(is_new) - 1, starts[is_new]
    sizes = reached[np.roll(is_new, -1)] - begins
    places = np.full(len(first), -1, np.int32)
    places[order] = (np.cumsum(sizes) - sizes - begins)[run] + starts
    owners, partitions = partition_of(bounds, begins), len(bounds) - 1
    asked = [np.bincount(owners, each, partitions) for each in (None, sizes)]
    return np.array(asked, np.int64), (begins, sizes.astype(np.int32)), places
