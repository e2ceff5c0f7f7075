"""A log with the indexes and summaries that searches need. Each is made once, when it is first asked for."""

from functools import cached_property, partial, reduce

import numpy as np

from owleye.arrays import lists, sorting, threads
from owleye.arrays.operations import full, length, of_blocks
from owleye.data.events import NO_SOURCE, NO_TARGET, Events, seconds_in_unit
from owleye.data.graph import Graph
from owleye.io.event_times import DAY
from owleye.io.headings import is_money
from owleye.ranking import highest_first
from owleye.statistics.event_lists import duration, in_typical_sizes, level_of, typical_size
from owleye.statistics.event_values import measured_values, quantities, without_currencies
from owleye.statistics.settings import ProfileSettings
from owleye.tracing.tracer import EventIndex, Tracer

SAME_LEVEL = 0.03  # values within 3% are as alike as can be
QUANTILES = 1 << 16
HUB = 10  # times as many events
MIN_HABIT = 4  # events


class IndexedLog:
    """Nodes from `graph.num_nodes` on stand for the events' empty ends.

    If the graph is part of a log, what is usual is measured in the `whole` one.
    """

    def __init__(self, graph: Graph, settings: ProfileSettings, whole: "IndexedLog | None" = None) -> None:
        self.graph, self.settings, self._whole = graph, settings, whole

    @property
    def whole(self) -> "IndexedLog":
        return self._whole or self

    @cached_property
    def _completed(self) -> tuple[Events, np.ndarray]:
        assert self.graph.log is not None
        return self.graph.log.completed(self.graph.num_nodes)

    @cached_property
    def events(self) -> Events:
        return self._completed[0]

    @cached_property
    def types(self) -> np.ndarray:
        return self.graph.type_codes()[self._completed[1]]

    @cached_property
    def index(self) -> EventIndex:
        return EventIndex(self.events, len(self.types))

    @cached_property
    def times(self) -> np.ndarray:
        """All 0 if they tell no events apart."""
        times = self.events.times
        return (
            times if times is not None and self.events.is_timed else np.zeros_like(self.events.sources, float)
        )

    @cached_property
    def duration(self) -> float:
        return self._whole.duration if self._whole else duration(self.times)

    @cached_property
    def seconds(self) -> float | None:
        """In the unit of the times, if they are dates."""
        if self._whole:
            return self._whole.seconds
        return seconds_in_unit(self.times) if self.events.is_timed else None

    @cached_property
    def is_by_day(self) -> bool:
        if self._whole:
            return self._whole.is_by_day
        return self.seconds is not None and all(of_blocks(partial(_are_days, self.seconds), self.times))

    @cached_property
    def quantities(self) -> dict[str, list[str]]:
        """The columns of each quantity that is measured, with money first. A currency is a column."""
        if self._whole:
            return self._whole.quantities
        measured = measured_values(without_currencies(self.events), self.settings.max_values)
        columns = quantities(self.events)
        return {name: columns[name] for name in sorted(measured, key=lambda name: not is_money(name))}

    @cached_property
    def tracers(self) -> dict[str, Tracer]:
        common, whole = (self.index, self.types, self.times), self.whole
        return {
            name: Tracer(
                name, *common, values, self._levels[name], self.duration, self.settings, whole._values[name]
            )
            for name, values in self._values.items()
        }

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        names = [name for columns in self.quantities.values() for name in columns]
        return {name: self.events.values[name] for name in names} or {"": full(length(self.times), 1.0)}

    @cached_property
    def _typical_sizes(self) -> dict[str, float]:
        if self._whole:
            return self._whole._typical_sizes
        return {name: typical_size(values) for name, values in self._values.items()}

    @cached_property
    def _levels(self) -> dict[str, np.ndarray]:
        return {name: _levels(values, self._typical_sizes[name]) for name, values in self._values.items()}

    @property
    def main(self) -> list[Tracer]:
        """Those of the first quantity, which groups are found and described by."""
        return [self.tracers[name] for name in next(iter(self.quantities.values()), [""])]

    @cached_property
    def levels(self) -> np.ndarray:
        """The logarithm of each event's main value, in typical sizes of its currency."""
        return reduce(np.fmax, (self._levels[name] for name in next(iter(self.quantities.values()), [""])))

    def share_between(self, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        """The share of all events whose level lies in each range."""
        levels = self._sorted_levels
        within = levels.searchsorted(high, "right") - levels.searchsorted(low)
        return np.asarray(np.maximum(within, 1) / max(len(levels), 1))

    @cached_property
    def _sorted_levels(self) -> np.ndarray:
        """Thinned evenly, so that a search among them stays in the cache."""
        if self._whole:
            return self._whole._sorted_levels
        levels = sorting.sort(threads.rowwise(np.copy, sorting.without_nan(self.levels)))
        return levels[np.arange(0, len(levels), len(levels) // QUANTILES + 1)]

    def others_alike(self, node: int, events: np.ndarray, within: float = SAME_LEVEL) -> np.ndarray:
        """Which of the node's other events, in the direction of these, have values like theirs."""
        own = self.index.of(node, "out" if self.events.sources[events[0]] == node else "in")
        levels, given = self.levels[own[~np.isin(own, events, assume_unique=True)]], self.levels[events]
        return np.asarray((levels >= given.min() - within) & (levels <= given.max() + within))

    def is_habit(self, node: int, events: np.ndarray) -> bool:
        """Whether it mostly has such values."""
        alike = self.others_alike(node, events)
        return bool(self.quantities and alike.sum() >= max(len(alike) / 2, MIN_HABIT))

    def hubs(self, events: np.ndarray) -> np.ndarray:
        """The ends of these events that are far busier than the others, and for which they are a sideline."""
        nodes, own = np.unique(
            np.r_[self.events.sources[events], self.events.targets[events]], return_counts=True
        )
        counts = self.index.counts(nodes)
        return (
            nodes[counts > HUB * np.maximum(np.sort(counts)[(len(counts) - 1) // 2], own)]
            if len(nodes)
            else nodes
        )

    def without_copies(self, events: np.ndarray) -> np.ndarray:
        """A row that names a merchant and a device is two events of its source. Of such, one is kept."""
        if self.graph.types is None or not len(events):
            return events
        keys = [threads.take(each, events) for each in (self.events.sources, self.times, self.levels)]
        types = self.types[self.events.targets[events]].astype(np.int32)
        order = sorting.lexical_order(*keys, types)
        new, types = np.r_[True, np.any([np.diff(each[order]) for each in keys], axis=0)], types[order]
        return np.sort(events[order][types == types[new][np.cumsum(new) - 1]])

    def in_time_order(self, events: np.ndarray) -> np.ndarray:
        return events[np.argsort(self.times[events], kind="stable")]

    def largest_first(self, events: np.ndarray) -> np.ndarray:
        return highest_first(events, self.levels)

    def totals(self, events: np.ndarray) -> dict[str, float]:
        """The sum of each measured column in which these events have a value."""
        columns = {name: self.events.values[name][events] for name in self.tracers if name}
        return {name: float(np.nansum(each)) for name, each in columns.items() if not np.isnan(each).all()}

    @cached_property
    def users(self) -> np.ndarray:
        """How many nodes acted on each node."""
        pairs = sorting.without_repeats(
            sorting.sort(sorting.pair_keys(self.events.targets, self.events.sources))
        )
        return lists.counted(
            threads.rowwise(lambda part: (part >> 32).astype(np.int32), pairs), len(self.types)
        )

    @cached_property
    def usual_users(self) -> np.ndarray:
        """The median for each type, among its nodes that have any."""
        if self._whole:
            return self._whole.usual_users
        used = (self.users[(self.types == at) & (self.users > 0)] for at in range(int(self.types.max()) + 1))
        return np.array([sorting.median(each.astype(float)) if len(each) else np.inf for each in used])

    def usual_earlier(self, side: str, column: str, node_type: int) -> float:
        """The median value that the nodes of a type sent or received in the history, else that of all."""
        if self._whole:
            return self._whole.usual_earlier(side, column, node_type)
        assert self.graph.history is not None
        events = self.graph.history.events
        ends, empty = (events.sources, NO_SOURCE) if side == "out" else (events.targets, NO_TARGET)
        values = events.values[column]
        values = values if events.missing is None else np.where(events.missing == empty, np.nan, values)
        own = sorting.without_nan(values[self.graph.type_codes()[ends] == node_type])
        return sorting.median(own if len(own) else values)


def _are_days(seconds: float, times: np.ndarray) -> bool:
    return not any(np.nan_to_num(times[part] * seconds % DAY).any() for part in threads.chunks(len(times)))


def _levels(values: np.ndarray, typical: float) -> np.ndarray:
    return threads.rowwise(lambda part: level_of(in_typical_sizes(part, typical)), values)
