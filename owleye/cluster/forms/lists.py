"""Lists that lie end to end. Each list is whole in one partition, with its owner."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from owleye.arrays import lists, sorting
from owleye.cluster.exchange import shuffle
from owleye.cluster.forms.arrays import full
from owleye.cluster.length import Length, partition_of
from owleye.cluster.partitioned import Partitioned, Range, form_of, unpacked
from owleye.cluster.routes import changed_at
from owleye.cluster.workers import Blocks


@dataclass(frozen=True, eq=False)
class Starts:
    """Each block holds the starts of one partition's lists, among that partition's own entries."""

    lists: Length
    entries: Length
    blocks: Blocks
    is_partitioned = True

    def __len__(self) -> int:
        return self.lists + 1

    def __getitem__(self, rows: slice) -> Partitioned:
        assert rows == slice(-1)
        return self.of_lists(lambda starts: starts[:-1])

    def __array_function__(self, function: Any, *_: Any) -> Any:
        return self.of_lists(np.diff) if function is np.diff else NotImplemented

    def of_lists(self, function: Callable[..., np.ndarray], *columns: Any) -> Partitioned:
        return Partitioned(self.lists, self.lists.workers.map(function, self.blocks, *columns))

    def of_entries(self, function: Callable[..., np.ndarray], *columns: Any) -> Partitioned:
        return Partitioned(self.entries, self.lists.workers.map(function, self.blocks, *columns))


def at_owners(count: Length, owners: Partitioned, *columns: Partitioned) -> tuple[Blocks, Length]:
    """Each partition's entries, in their order: their owners, counted from its first, and their columns."""
    bounds = count.bounds

    def addressed(own: np.ndarray, *rows: np.ndarray) -> tuple[np.ndarray, Any]:
        receivers = partition_of(bounds, own)
        return receivers, ((own - bounds[receivers]).astype(np.int32), *rows)

    blocks = (each.aligned(owners.length).blocks for each in (owners, *columns))
    pieces, sizes = shuffle(count.workers, addressed, count.partitions, *blocks)
    return pieces, Length(count.workers, sizes)


@form_of(lists.count_of)
def count_of(starts: Starts) -> Length:
    return starts.lists


@form_of(lists.starts_of)
def starts_of(counts: Partitioned) -> Starts:
    workers = counts.workers
    entries = Length(workers, workers.results(np.sum, counts.blocks))
    return Starts(counts.length, entries, workers.map(lists.starts_of, counts.blocks))


@form_of(lists.grouped, sorting.sorted_lists)
def sorted_lists(owners: Partitioned, count: Length, *keys: Partitioned) -> tuple[Any, ...]:
    def listed(rows: tuple[np.ndarray, ...], size: int) -> tuple[np.ndarray, ...]:
        own, places, *by = rows
        starts, order, *taken = sorting.sorted_lists(own, size, *by) if by else lists.grouped(own, size)
        return starts, places[order], *(each[:] for each in taken)

    places = Range(owners.length).astype(np.int32 if len(owners) < 2**31 else np.int64)
    pieces, entries = at_owners(count, owners, places, *keys)
    found = count.workers.map(listed, pieces, count.sizes)
    starts = Starts(count, entries, count.workers.map(itemgetter(0), found))
    return starts, *unpacked(entries, found, range(1, len(keys) + 2))


@form_of(lists.counted)
def counted(owners: Partitioned, count: Length) -> Partitioned:
    def ones(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = own[own >= 0]
        return own, np.ones(len(own), np.int32)

    return Partitioned(count, changed_at(count, full(count, 0, np.int32).blocks, np.add, ones, owners.blocks))


@form_of(lists.owners_of)
def owners_of(starts: Starts) -> Partitioned:
    return starts.of_entries(lambda own, first: lists.owners_of(own) + first, starts.lists.firsts)


@form_of(lists.slices)
def slices(entries: Partitioned, first: Partitioned, counts: Partitioned) -> tuple[Starts, Partitioned]:
    """`first` counts from the start of each partition's entries, as `Starts` do."""
    starts = starts_of(counts)
    found = entries.workers.map(
        lambda *own: lists.slices(*own)[1], entries.blocks, first.blocks, counts.blocks
    )
    return starts, Partitioned(starts.entries, found)


def _reduced(function: Any, starts: Starts, values: Partitioned, indices: Any = None) -> Partitioned:
    if indices is None:
        return starts.of_lists(function, values.aligned(starts.entries).blocks)
    route = indices.route(values.length)
    return starts.of_lists(function, values.fetched(route), route.places)


form_of(lists.sums)(partial(_reduced, lists.sums))
form_of(lists.largest)(partial(_reduced, lists.largest))
