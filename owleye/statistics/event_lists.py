"""A log free of its units, as a list of events for each node, and the reductions over those lists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from owleye.data.events import Events
from owleye.statistics import _events

LINEAR_BELOW = 0.01  # times the typical value; above that a level is a logarithm
TRIMMED = 0.01  # of the events at each end, so that a stray date does not stretch the log's duration


def duration(times: np.ndarray) -> float:
    """What windows are shares of. `times` has no NaN."""
    first, last = np.quantile(times, [TRIMMED, 1 - TRIMMED]) if len(times) else (0, 0)
    return float(last - first or (np.ptp(times) if len(times) else 0) or 1)


def typical_size(values: np.ndarray) -> float:
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def level_of(amounts: np.ndarray) -> np.ndarray:
    """The logarithm of amounts in typical sizes, continued smoothly through zero to negative ones."""
    return np.arcsinh(amounts / LINEAR_BELOW) - np.arcsinh(1 / LINEAR_BELOW)


def in_typical_sizes(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.clip(values / typical_size(values), -1e30, 1e30)


def grouped(owners: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """`starts, order`: a stable sort by owner, in linear time."""
    count = len(owners)
    matrix = sp.csc_matrix((np.ones(count, bool), owners, np.arange(count + 1)), (nodes, count)).tocsr()
    return matrix.indptr.astype(np.int64), matrix.indices


def _lexical_order(times: np.ndarray, sources: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """As `np.lexsort` with the most significant key first, but only the ties meet its slow stable sort."""
    order = np.argsort(times)
    moments = np.cumsum(np.diff(times[order], prepend=-np.inf) != 0)
    keys = moments << 32 | sources[order]
    by_key = np.argsort(keys)
    order, keys = order[by_key], keys[by_key]
    same = np.diff(keys) == 0
    places = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    tied = order[places]
    order[places] = tied[np.lexsort((*(each[tied] for each in others[::-1]), keys[places]))]
    return order


@dataclass(frozen=True, eq=False)
class EventLists:
    """Node i's events are `starts[i]` to `starts[i + 1]`. A reduction gives NaN for a node with none."""

    starts: np.ndarray
    events: np.ndarray  # each one's place in the log
    others: np.ndarray  # the node at its far end
    times: np.ndarray
    levels: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def addresses(self) -> tuple[int, int, int, int]:
        """For the compiled searches. They hold for as long as this object lives."""
        return (
            self.starts.ctypes.data,
            self.others.ctypes.data,
            self.times.ctypes.data,
            self.levels.ctypes.data,
        )

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        out, active = np.full(len(self), np.nan), self.counts > 0
        out[active] = operation.reduceat(values, self.starts[:-1][active])
        return out

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self.reduce(np.add, values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of the values that are not NaN, as in `max` and `min`."""
        known = ~np.isnan(values)
        counts = self.counts if known.all() else self.sum(known.astype(np.float64))
        return self.sum(np.where(known, values, 0)) / np.where(counts > 0, counts, np.nan)

    def max(self, values: np.ndarray) -> np.ndarray:
        return self.reduce(np.fmax, values)

    def min(self, values: np.ndarray) -> np.ndarray:
        return self.reduce(np.fmin, values)

    def nth(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The value at one place of each node's list."""
        out, valid = np.full(len(self), np.nan), (places >= 0) & (places < self.counts)
        out[valid] = values[(self.starts[:-1] + places)[valid]]
        return out

    def each(self, values: np.ndarray) -> np.ndarray:
        """A value of each node, repeated for its events."""
        return np.repeat(values, self.counts)

    def window_ends(self, positions: np.ndarray, window: float) -> np.ndarray:
        """For each event, where the run that lies within `window` of it ends. `positions` rise in a list."""
        ends, lists = np.empty(len(positions), np.int64), replace(self, times=positions)
        _events.window_ends(len(self), lists.addresses, window, ends.ctypes.data)
        return ends

    def window_counts(self, positions: np.ndarray, window: float) -> np.ndarray:
        return self.window_ends(positions, window) - np.arange(len(positions))


@dataclass(frozen=True, eq=False)
class Log:
    """Events in time order, none with a gap. Times that are not given are all 0, and values all 1."""

    nodes: int
    sources: np.ndarray
    targets: np.ndarray
    times: np.ndarray  # after the first, in shares of the duration
    amounts: np.ndarray  # in typical sizes

    @classmethod
    def of(cls, events: Events, nodes: int, timed: bool, column: str | None) -> "Log":
        """The events that have a time, if `timed`, and a value in `column`, if one is named."""
        times = events.times if timed and events.times is not None else np.zeros(len(events))
        values = np.ones(len(events)) if column is None else events.values[column]
        sources, targets = events.sources, events.targets
        if not (whole := ~(np.isnan(times) | np.isnan(values))).all():
            sources, targets, times, values = (each[whole] for each in (sources, targets, times, values))
        # Searches are cut off at hubs, so the order of simultaneous events must not be the file's.
        order = _lexical_order(times, sources, targets, values)
        times = times[order] - times[order[:1]]
        return cls(
            nodes, sources[order], targets[order], times / duration(times), in_typical_sizes(values[order])
        )

    @cached_property
    def levels(self) -> np.ndarray:
        return level_of(self.amounts)

    @cached_property
    def sent(self) -> EventLists:
        return self._lists(*grouped(self.sources, self.nodes), self.targets)

    @cached_property
    def received(self) -> EventLists:
        return self._lists(*grouped(self.targets, self.nodes), self.sources)

    @property
    def sides(self) -> tuple[tuple[str, EventLists, EventLists], ...]:
        """The name of each side, its lists, and those of the far ends."""
        return ("out", self.sent, self.received), ("in", self.received, self.sent)

    @cached_property
    def pairs(self) -> sp.csr_matrix:
        """[sources, targets] the number of events."""
        ones = np.ones(len(self.sources), np.int32)
        return sp.csr_matrix((ones, (self.sources, self.targets)), shape=(self.nodes, self.nodes))

    @cached_property
    def by_target(self) -> tuple[EventLists, np.ndarray]:
        """`sent` with each list ordered by target, and each of its events' place in `received`."""
        starts, places = grouped(self.received.others, self.nodes)
        return self._lists(starts, self.received.events[places], self.targets), places.astype(np.int64)

    @cached_property
    def between_two(self) -> "Log":
        """Without the events from a node to itself."""
        apart = self.sources != self.targets
        parts = self.sources, self.targets, self.times, self.amounts
        return self if apart.all() else Log(self.nodes, *(part[apart] for part in parts))

    @cached_property
    def sorted_levels(self) -> dict[str, np.ndarray]:
        """For each side, the levels with each node's list in rising order."""
        order = np.argsort(self.levels)
        sides = ("out", self.sources), ("in", self.targets)
        return {side: self.levels[order[grouped(ends[order], self.nodes)[1]]] for side, ends in sides}

    def medians(self, side: str, lists: EventLists) -> np.ndarray:
        levels = self.sorted_levels[side]
        return (lists.nth(levels, (lists.counts - 1) // 2) + lists.nth(levels, lists.counts // 2)) / 2

    def _lists(self, starts: np.ndarray, events: np.ndarray, others: np.ndarray) -> EventLists:
        return EventLists(starts, events, others[events], self.times[events], self.levels[events])
