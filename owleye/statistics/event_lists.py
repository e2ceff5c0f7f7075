"""A log free of its units, as a list of events for each node."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from owleye.arrays import lists, sorting, threads
from owleye.arrays.compiled import Doubles, Ints, compiled
from owleye.arrays.operations import full, is_partitioned, length, operation
from owleye.data.events import Events
from owleye.statistics.catalogue import Statistics

LINEAR_BELOW = 0.01  # times the typical value; above that a level is a logarithm
TRIMMED = 0.01  # of the events at each end, so that a stray date does not stretch the log's duration
_TYPICAL = np.arcsinh(1 / LINEAR_BELOW)


def duration(times: np.ndarray) -> float:
    """What windows are shares of."""
    times = sorting.without_nan(times)
    first, last = sorting.quantiles(times, [TRIMMED, 1 - TRIMMED]) if len(times) else (0, 0)
    return float(last - first or (np.ptp(times) if len(times) else 0) or 1)


def typical_size(values: np.ndarray) -> float:
    sizes = threads.without(values, threads.where(lambda part: ~(np.abs(part) > 0), values))
    return sorting.median(threads.rowwise(np.abs, sizes) if sizes.min() < 0 else sizes) if len(sizes) else 1.0


def level_of(amounts: np.ndarray) -> np.ndarray:
    """The logarithm of amounts in typical sizes, continued smoothly through zero to negative ones."""
    return threads.rowwise(lambda part: np.arcsinh(part / LINEAR_BELOW) - _TYPICAL, amounts)


def in_typical_sizes(values: np.ndarray, typical: float | None = None) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip(values / (typical or typical_size(values)), -1e30, 1e30)


@dataclass(frozen=True, eq=False)
class EventLists:
    """Node i's events are `starts[i]` to `starts[i + 1]`, in time order."""

    starts: np.ndarray
    events: np.ndarray  # each one's place in the log
    others: np.ndarray  # the node at its far end
    times: np.ndarray  # after the first, in shares of the duration
    levels: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def is_partitioned(self) -> bool:
        return is_partitioned(self.others)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def order_statistics(self, same: float) -> np.ndarray:
        """[nodes, 5] of the levels: least, median, second largest, largest, and the most within `same`."""

        def summarise(nodes: slice) -> None:
            starts = self.starts[nodes.start : nodes.stop + 1]
            levels, starts = self.levels[starts[0] : starts[-1]], starts - starts[0]
            rising = levels.take(sorting.order_within(starts, levels))
            _summarise_order(len(starts) - 1, starts, rising, same, out[nodes])

        out = np.empty((len(self), 5))
        threads.each(summarise, threads.list_chunks(self.starts))
        return out

    def amounts(self, nodes: slice) -> np.ndarray:
        """Of some nodes' events, in typical sizes. They are quicker to work out again than to keep."""
        levels = self.levels[self.starts[nodes.start] : self.starts[nodes.stop]]
        return np.sinh(levels + _TYPICAL) * LINEAR_BELOW

    def measure(self, rows: int, loop: Callable[[slice, np.ndarray], None]) -> np.ndarray:
        """[rows, nodes], of which `loop` fills in some nodes at a time."""
        out = np.empty((rows, len(self)))
        threads.each(lambda nodes: loop(nodes, out), threads.list_chunks(self.starts))
        return out

    @operation
    def without_self_loops(self) -> "EventLists":
        """In the memory of these lists, which are no longer valid."""

        def find(nodes: slice) -> np.ndarray:
            first, owners = self.starts[nodes.start], np.arange(nodes.start, nodes.stop, dtype=np.int32)
            owners = owners.repeat(self.counts[nodes])
            return first + np.flatnonzero(self.others[first : first + len(owners)] == owners)

        loops = np.concatenate(threads.each(find, threads.list_chunks(self.starts)))
        starts = self.starts - lists.starts_of(lists.counted(self.others[loops], len(self)))
        columns = self.events, self.others, self.times, self.levels
        return EventLists(
            starts, *threads.each(lambda each: threads.without(each, loops, in_place=True), columns)
        )

    @classmethod
    def from_param(cls, own: "EventLists") -> Any:
        """As the compiled loops take it."""
        arrays = own.starts, own.others, own.times, own.levels
        return _Lists(len(own), (ctypes.c_void_p * 4)(*(each.ctypes.data for each in arrays)))


class _Lists(ctypes.Structure):
    _fields_ = (("nodes", ctypes.c_int64), ("arrays", ctypes.c_void_p * 4))


@dataclass(frozen=True, eq=False)
class Log:
    """Events of which none has a gap. Times that are not given are all 0, and values all 1."""

    nodes: int
    sent: EventLists
    received: EventLists

    @classmethod
    def of(cls, events: Events, nodes: int, timed: bool, column: str | None) -> "Log":
        """The events that have a time, if `timed`, and a value in `column`, if one is named."""
        times = events.times if timed and events.times is not None else full(length(events.sources), 0.0)
        values = full(length(events.sources), 1.0) if column is None else events.values[column]
        gaps = threads.where(lambda *both: np.isnan(both[0]) | np.isnan(both[1]), times, values)
        sources, targets, times, values = (
            threads.without(each, gaps) for each in (events.sources, events.targets, times, values)
        )
        first, span, typical = times.min(initial=np.inf), duration(times), typical_size(values)

        def listed(owners: np.ndarray, others: np.ndarray) -> EventLists:
            # Searches are cut off at hubs, so the order of simultaneous events must not be the file's.
            starts, order, when, whom, amounts = sorting.sorted_lists(owners, nodes, times, others, values)
            return EventLists(
                starts,
                order,
                threads.rowwise(np.asarray, whom),
                threads.rowwise(lambda part: (part - first) / span, when),
                threads.rowwise(lambda part: level_of(in_typical_sizes(part, typical)), amounts),
            )

        return cls(nodes, listed(sources, targets), listed(targets, sources))

    @property
    def is_partitioned(self) -> bool:
        return self.sent.is_partitioned

    @property
    def sides(self) -> tuple[tuple[str, EventLists, EventLists], ...]:
        """The name of each side, its lists, and those of the far ends."""
        return ("out", self.sent, self.received), ("in", self.received, self.sent)

    def between_two(self) -> "Log":
        """Without the events from a node to itself. This log is used up."""
        return replace(self, sent=self.sent.without_self_loops(), received=self.received.without_self_loops())

    @cached_property
    def places(self) -> np.ndarray:
        """Where each received event lies among the sent ones."""
        places = sorting.inverse(self.sent.events, int(self.sent.events.max(initial=-1)) + 1)
        return threads.take(places, self.received.events)

    @cached_property
    def by_target(self) -> np.ndarray:
        """The places of the sent events, with each node's ordered by target."""
        return sorting.order_within(self.sent.starts, self.sent.others)


@operation
def of_lists(measure: Callable[..., Statistics], *given: Any) -> Statistics:
    """`measure(*given)`: statistics that depend on a node's own lists, and on arrays at their far ends.

    Some `EventLists` are given first, and then any arrays with a row for every node.
    """
    return measure(*given)


@compiled
def _summarise_order(count: int, starts: Ints, rising: Doubles, same: float, out: Doubles) -> None: ...
