"""Finds the events behind a node's score. Each search returns their indices, or nothing."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from owleye.arrays import sorting, threads
from owleye.arrays.lists import grouped, slices
from owleye.arrays.sorting import distinct
from owleye.data.events import Events
from owleye.statistics.settings import ProfileSettings

T = TypeVar("T")

MAX_EVENTS = 600  # of one node, the largest first
MAX_MEMBERS = 120  # a larger group of like events is the log's ordinary traffic
MAX_STARTS = 60  # of the search for a cycle
MAX_MATCHED = 20_000  # events of one node that are matched, in against out
SEEDS = 4
LIKE = 0.35  # between levels; wider than in the statistics, so that a whole group is found from any member
WINDOWS = (0.22, 0.06, 0.015)  # shares of the log's duration that a group may take, tried in turn
NOTHING = np.zeros(0, int)


def distinct_pairs(ones: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pairs = sorting.without_repeats(sorting.sort(sorting.pair_keys(ones, others)))
    return pairs >> 32, pairs & 0xFFFFFFFF


def counterparts(ones: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of `ones`, and how many distinct `others` it is paired with."""
    return np.unique(distinct_pairs(ones, others)[0], return_counts=True)


class EventIndex:
    """Each node's events."""

    def __init__(self, events: Events, nodes: int) -> None:
        self.sources, self.targets = events.sources, events.targets
        self._lists = {"out": grouped(events.sources, nodes), "in": grouped(events.targets, nodes)}

    def of(self, node: int, side: str) -> np.ndarray:
        starts, order = self._lists[side]
        return order[starts[node] : starts[node + 1]]

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        """Of their events, out and in together."""
        return np.asarray(sum(starts[nodes + 1] - starts[nodes] for starts, _ in self._lists.values()))

    def lists(self, nodes: np.ndarray, side: str) -> tuple[np.ndarray, np.ndarray]:
        """`starts, events`: those of each of these nodes."""
        starts, order = self._lists[side]
        return slices(order, starts[nodes], starts[nodes + 1] - starts[nodes])

    def of_all(self, nodes: np.ndarray, side: str) -> np.ndarray:
        return self.lists(nodes, side)[1].astype(int)

    def touching(self, nodes: np.ndarray) -> np.ndarray:
        """The events with an end among `nodes`, ascending."""
        return distinct(np.concatenate([self.of_all(nodes, "out"), self.of_all(nodes, "in")]))

    def where(self, test: Callable[..., np.ndarray], *columns: np.ndarray) -> np.ndarray:
        """The events for which `test(sources, targets, *columns)` holds."""
        return threads.where(test, self.sources, self.targets, *columns)

    def touch(self, events: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Which of these events have an end among `nodes`."""
        return np.isin(self.sources[events], nodes) | np.isin(self.targets[events], nodes)

    def ends(self, events: np.ndarray) -> np.ndarray:
        return distinct(np.concatenate([self.sources[events], self.targets[events]]))

    def others(self, events: np.ndarray, side: str) -> np.ndarray:
        return (self.targets if side == "out" else self.sources)[events]


@dataclass(frozen=True, eq=False)
class Tracer:
    """Searches by one column of values. A log without times has them all 0, and one without values all 1."""

    name: str  # of the column, or "" if there is none
    index: EventIndex
    types: np.ndarray
    times: np.ndarray
    values: np.ndarray
    levels: np.ndarray
    duration: float
    settings: ProfileSettings
    all_values: np.ndarray  # of the whole log, if `values` are those of a part
    _last: dict[tuple[str, str], tuple[int, Any]] = field(default_factory=dict)

    @cached_property
    def usual(self) -> float:
        return sorting.median(self.all_values)

    def events(self, node: int, side: str) -> np.ndarray:
        return self._remembered(self._events, node, side)

    def _remembered(self, find: Callable[[int, str], T], node: int, side: str) -> T:
        """Each search of one node asks for the same things again."""
        last, found = self._last.get((find.__name__, side), (-1, None))
        if last != node:
            self._last[find.__name__, side] = node, (found := find(node, side))
        return cast(T, found)

    def _events(self, node: int, side: str) -> np.ndarray:
        """Those that have a time and a value, in time order.

        A row that names a merchant and a device is two events of its source. Of such copies one is taken.
        """
        events = self.index.of(node, side)
        events = events[~np.isnan(self.times[events] + self.values[events])]
        others = self.index.others(events, side)
        types = self.types[others]
        variety = np.bincount(self.types[distinct(others)])
        order = np.lexsort((types, -variety[types], self.values[events], self.times[events]))
        events, types = events[order], types[order]
        if side == "in" or not len(events):
            return events
        new = np.r_[True, (np.diff(self.times[events]) != 0) | (np.diff(self.values[events]) != 0)]
        return events[types == types[new][np.cumsum(new) - 1]]

    def is_whole(self, node: int, side: str) -> bool:
        """Whether each of its events has a time and a value, as a total over them needs."""
        events = self.index.of(node, side)
        return not np.isnan(self.times[events] + self.values[events]).any()

    def largest(self, node: int, side: str, count: int = MAX_EVENTS) -> np.ndarray:
        events = self.events(node, side)
        return events[np.argsort(-self.levels[events], kind="stable")[:count]]

    def like(self, events: np.ndarray, seed: int, window: float) -> np.ndarray:
        events = events[np.abs(self.times.take(events) - self.times[seed]) <= window * self.duration]
        return events[np.abs(self.levels[events] - self.levels[seed]) <= LIKE]

    def like_run(self, node: int, side: str, window: float, by_counterparts: bool) -> np.ndarray:
        """The like events in a window that stand out most, by number or counterparts and by size."""
        events, delays, to_counterparts = self._remembered(self._like_delays, node, side)
        if not len(events):
            return NOTHING
        counts = np.count_nonzero(
            (to_counterparts if by_counterparts else delays) <= window * self.duration, axis=0
        )
        weights = (counts - 1) * (1 + np.abs(self.levels[events]))
        return events[delays[:, weights.argmax()] <= window * self.duration] if weights.max() > 0 else NOTHING

    def _like_delays(self, node: int, side: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The node's largest events, and from each of them the delays to later like ones, or infinity.

        Those are [events, first events], and then the shortest for each counterpart.
        """
        events = self.largest(node, side)
        levels, times = self.levels[events], self.times[events]
        delays = times[:, None] - times
        np.putmask(delays, (delays < 0) | (np.abs(levels[:, None] - levels) > LIKE), np.inf)
        _, firsts, counterpart = np.unique(
            self.index.others(events, side), return_index=True, return_inverse=True
        )
        shortest = delays[firsts]
        for at in np.flatnonzero(firsts[counterpart] != np.arange(len(events))):
            np.minimum(shortest[counterpart[at]], delays[at], out=shortest[counterpart[at]])
        return events, delays, shortest

    def extended(self, node: int, side: str, run: np.ndarray) -> np.ndarray:
        """`run`, with the like events that carry on at its pace beyond its window."""
        events = self.events(node, side)
        events = events[
            np.isin(events, run) | (np.abs(self.levels[events] - np.median(self.levels[run])) <= LIKE / 2)
        ]
        pause = 1.5 * np.diff(np.sort(self.times[run])).max()
        spells = np.cumsum(np.diff(self.times[events], prepend=-np.inf) > pause)
        return events[spells == spells[np.isin(events, run).argmax()]]

    def circles(self, node: int) -> Iterator[np.ndarray]:
        """Sets of like events that connect `node` and two or more others, each to each."""
        seeds = [
            *self.like_run(node, "out", WINDOWS[0], by_counterparts=True)[:1],
            *self.largest(node, "out", SEEDS),
        ]
        tried = {NOTHING.tobytes()}
        for seed in seeds:
            for window in WINDOWS:
                events = np.sort(self._strongly_connected(node, self._reached(node, seed, window)))
                if events.tobytes() not in tried:
                    tried.add(events.tobytes())
                    yield events

    def _reached(self, node: int, seed: int, window: float) -> np.ndarray:
        seen, waiting, found = {node}, [node], []
        while waiting:
            found.append(self.like(self.index.of(waiting.pop(), "out"), seed, window))
            new = set(self.index.targets[found[-1]].tolist()) - seen
            seen |= new
            waiting += new
            if len(seen) > MAX_MEMBERS:
                return NOTHING
        events = np.concatenate(found)
        return events[self.index.sources[events] != self.index.targets[events]]

    def _strongly_connected(self, node: int, events: np.ndarray) -> np.ndarray:
        if node not in self.index.targets[events]:
            return NOTHING
        ends = np.r_[self.index.sources[events], self.index.targets[events], node]
        members, places = np.unique(ends, return_inverse=True)
        sources, targets = places[:-1].reshape(2, -1)
        links = sp.coo_matrix((np.ones(len(events)), (sources, targets)), shape=(len(members),) * 2)
        components = connected_components(links, connection="strong")[1]
        inside = components == components[places[-1]]
        return events[inside[sources] & inside[targets]] if inside.sum() >= 3 else NOTHING

    def cycle(self, node: int, events: np.ndarray, in_time_order: bool) -> np.ndarray:
        """A short cycle of three or more of `events` that passes `node`."""
        # For each node and each of its targets, the times and the events, in time order.
        leaving: dict[int, dict[int, list[tuple[float, int]]]] = defaultdict(lambda: defaultdict(list))
        for event in events[np.argsort(self.times[events], kind="stable")].tolist():
            source, target = int(self.index.sources[event]), int(self.index.targets[event])
            leaving[source][target].append((self.times[event] * in_time_order, event))
        starts = [(source, each[0]) for source in leaving for each in leaving[source].values()]
        for source, (time, event) in sorted(starts, key=lambda it: it[0] != node)[:MAX_STARTS]:
            waiting = deque([([source, int(self.index.targets[event])], [event], time)])
            seen = set()
            while waiting:
                visited, path, time = waiting.popleft()
                for target, steps in leaving[visited[-1]].items():
                    # The earliest step leaves the most room for the rest.
                    for later, step in steps[bisect_left(steps, (time, -1)) :][:1]:
                        if target == source and len(path) > 1 and node in visited:
                            return np.array([*path, step])
                        if target not in visited and (target, node in visited) not in seen:
                            seen.add((target, node in visited))
                            waiting.append(([*visited, target], [*path, step], later))
        return NOTHING

    def transfers(self, node: int, side: str) -> np.ndarray:
        events = self.events(node, side)
        return events[self.index.others(events, side) != node]

    def passed_on(self, received: np.ndarray, sent: np.ndarray) -> tuple[float, float]:
        """How much of what came in left within the flow window, oldest first, and the longest delay."""
        left, oldest, passed, longest = self.values[received], 0, 0.0, 0.0
        for event in sent:
            wanted = self.values[event]
            while wanted > 0 and oldest < len(left) and self.times[received[oldest]] <= self.times[event]:
                delay = self.times[event] - self.times[received[oldest]]
                taken = min(wanted, left[oldest]) if delay <= self.settings.flow_window * self.duration else 0
                if taken:
                    passed, wanted, longest = passed + taken, wanted - taken, max(longest, delay)
                left[oldest] -= taken or left[oldest]
                oldest += left[oldest] <= 0
        return passed, longest

    def gathered(self, node: int) -> np.ndarray:
        """Like events to one sink, among them a large one of the node's, from the most senders."""
        window = 2 * self.settings.flow_window
        seeds = (seed for seed in self.largest(node, "out", SEEDS) if self.levels[seed] > LIKE)
        found = (self.like(self.index.of(self.index.targets[seed], "in"), seed, window) for seed in seeds)
        most = max(found, key=lambda events: len(distinct(self.index.sources[events])), default=NOTHING)
        return most[np.lexsort((self.values[most], self.times[most]))]

    def partners(self, node: int) -> dict[int, set[int]]:
        """For each node that acted on one of its targets within the burst window of it, those targets."""
        shared: dict[int, set[int]] = defaultdict(set)
        own = self.largest(node, "out")
        for target in np.unique(self.index.targets[own]).tolist():
            near = self.near(self.index.of(target, "in"), own[self.index.targets[own] == target])
            for other in np.unique(self.index.sources[near]).tolist():
                shared[other].add(target)
        shared.pop(node, None)
        return shared

    def near(self, events: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Those of `events` that lie within the burst window of one of the `others`."""
        times, moments = self.times[events], np.sort(self.times[others])
        after = np.searchsorted(moments, times)
        gaps = np.fmin(*(np.abs(times - moments.take(at, mode="clip")) for at in (after - 1, after)))
        return events[gaps <= self.settings.burst_window * self.duration]
