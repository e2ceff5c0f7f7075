"""Runs of list entries that a search needs from other partitions, in shares that are small enough to hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from owleye.arrays import sorting
from owleye.cluster.exchange import exchange, whole
from owleye.cluster.length import Length, partition_of
from owleye.cluster.tasks import joined, rows_of, spans_of
from owleye.cluster.workers import Blocks

T = TypeVar("T")

BYTES_PER_EVENT = 200  # of a partition, that may be spent on what is fetched for it
AIM = 0.8  # the load that a share is sized for
BYTES_TO_NUMBER = 30  # each entry, while its node is given a number within the partition


@dataclass
class Share:
    """Of each partition's searches."""

    start: float
    stop: float
    is_least: bool  # whether it is too small to be split
    load: float = 0  # the most that a partition has fetched for it, as a share of what it may

    def of_entries(self, starts: np.ndarray) -> slice:
        return slice(round(self.start * int(starts[-1])), round(self.stop * int(starts[-1])))

    def of_lists(self, starts: np.ndarray) -> slice:
        entries = self.of_entries(starts)
        first, end = starts[:-1].searchsorted([entries.start, entries.stop]).tolist()
        return slice(first, len(starts) - 1 if self.stop == 1 else end)


class _TooManyError(Exception):
    pass


def in_shares(search: Callable[[Share], T], fan_out: int) -> Iterator[T]:
    """The results of shares that make up the whole, in order. The load of each gives the size of the next.

    An entry of a partition's own lists leads to at most `fan_out` others. So in a share of 1 / `fan_out` only
    a hub can want too much, and a smaller share would not divide its list.
    """
    start, size = 0.0, 1.0
    while start < 1:
        share = Share(start, 1 if start + 1.1 * size >= 1 else start + size, size <= 1 / fan_out)
        size = share.stop - start
        try:
            found = search(share)
        except _TooManyError:
            size = max(size * AIM / share.load / 1.5, 1 / fan_out)  # a part has fewer repeats than the whole
        else:
            start, size = share.stop, max(size * AIM / max(share.load, AIM / 3), 1 / fan_out)
            yield found


class Runs:
    """Each block of `wanted` begins with the runs' first entries and their lengths. Runs may overlap."""

    def __init__(self, entries: Length, wanted: Blocks, share: Share, entry_bytes: int) -> None:
        self._entries, workers, bounds = entries, entries.workers, entries.bounds
        merged = workers.map(lambda own: _merged(bounds, own[0], own[1]), wanted)
        self._counts, self._sizes = np.array(workers.results(itemgetter(0), merged)).transpose(1, 0, 2)
        room = BYTES_PER_EVENT * workers.partition_size
        share.load += self._sizes.sum(axis=1).max() * (entry_bytes + BYTES_TO_NUMBER) / room
        if share.load > 1 and not share.is_least:
            raise _TooManyError
        # All the partitions want the hubs' lists, and those answers together would be too large to hold.
        self._is_busy = self._sizes.sum(axis=0) * (entry_bytes + 8) > room
        self.is_empty = not self._sizes.any()
        self._runs = [] if self.is_empty else exchange(workers, merged, self._counts, 1)
        self.places = workers.map(itemgetter(2), merged)  # where each run begins in what is fetched, or -1

    def fetch(self, *columns: Blocks) -> Blocks:
        """A tuple of these columns' entries for each block."""
        workers, (askers, owners) = self._entries.workers, self._sizes.shape
        if self.is_empty:
            return workers.map(lambda *own: rows_of(own, slice(0)), *columns)
        runs = workers.map(whole, self._runs) if self._is_busy.any() else self._runs
        spans = [slice(0 if is_busy else None) for is_busy in self._is_busy]
        answers = workers.map(_entries, runs, spans, self._entries.firsts, *columns)
        pieces, apart = exchange(workers, answers, (self._sizes * ~self._is_busy).T), []
        for owner in np.flatnonzero(self._is_busy).tolist():
            spans = spans_of(self._counts[:, owner])
            asked, first, *own = ([each[owner]] * askers for each in (runs, self._entries.firsts, *columns))
            apart.append(
                workers.map(_entries, asked, spans, first, *own, homes=[(owner + 0.5) / owners] * askers)
            )
        return workers.map(partial(_in_order, self._is_busy), self._sizes, pieces, *apart)


def _entries(runs: tuple[np.ndarray, np.ndarray], span: slice, first: int, *columns: np.ndarray) -> Any:
    return rows_of(columns, indices_in(runs[0][span] - first, runs[1][span]))


def _in_order(is_busy: np.ndarray, sizes: np.ndarray, together: Any, *apart: Any) -> Any:
    """Of their owners, from the answers of the busy ones and those of all the others."""
    if not apart:
        return together
    spans, own = spans_of(sizes * ~is_busy), iter(apart)
    return joined(
        [next(own) if busy else rows_of(together, span) for busy, span in zip(is_busy, spans, strict=True)]
    )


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
