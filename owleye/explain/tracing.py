"""Finds the events behind a node's score. Each search returns their indices, or nothing."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from owleye.data.events import Events
from owleye.statistics.event_lists import duration, grouped, in_typical_sizes, level_of
from owleye.statistics.settings import ProfileSettings

MAX_EVENTS = 600  # of one node, the largest first
MAX_MEMBERS = 120  # a larger group of like events is the log's ordinary traffic
MAX_PATHS = 5000  # tried in the search for a cycle
SEEDS = 4
LIKE = 0.35  # between levels; wider than in the statistics, so that a whole group is found from any member
WINDOWS = (0.22, 0.06, 0.015)  # shares of the log's duration that a group may take, tried in turn
NOTHING = np.zeros(0, int)


class EventIndex:
    """Each node's events."""

    def __init__(self, events: Events, nodes: int) -> None:
        self.sources, self.targets = events.sources, events.targets
        self._lists = {"out": grouped(events.sources, nodes), "in": grouped(events.targets, nodes)}

    def of(self, node: int, side: str) -> np.ndarray:
        starts, order = self._lists[side]
        return order[starts[node] : starts[node + 1]]

    def others(self, events: np.ndarray, side: str) -> np.ndarray:
        return (self.targets if side == "out" else self.sources)[events]


@dataclass(frozen=True, eq=False)
class Tracer:
    """Searches by one column of values. A log without times has them all 0, and one without values all 1."""

    index: EventIndex
    types: np.ndarray
    times: np.ndarray
    values: np.ndarray
    levels: np.ndarray
    duration: float
    settings: ProfileSettings

    @classmethod
    def of(
        cls,
        index: EventIndex,
        types: np.ndarray,
        times: np.ndarray,
        values: np.ndarray,
        settings: ProfileSettings,
    ) -> "Tracer":
        levels = level_of(in_typical_sizes(values))
        return cls(index, types, times, values, levels, duration(times[~np.isnan(times)]), settings)

    def events(self, node: int, side: str) -> np.ndarray:
        """With other nodes, in time order.

        A row that names a merchant and a device is two events, so only those with one type are taken.
        """
        events = self.index.of(node, side)
        others = self.index.others(events, side)
        kept = (others != node) & ~np.isnan(self.times[events] + self.values[events])
        if kept.any():
            variety = np.bincount(self.types[np.unique(others[kept])])
            kept &= self.types[others] == variety.argmax()
        return events[kept][np.argsort(self.times[events[kept]], kind="stable")]

    def largest(self, node: int, side: str, count: int = MAX_EVENTS) -> np.ndarray:
        events = self.events(node, side)
        return events[np.argsort(-self.levels[events], kind="stable")[:count]]

    def like(self, events: np.ndarray, seed: int, window: float) -> np.ndarray:
        near = np.abs(self.times[events] - self.times[seed]) <= window * self.duration
        return events[near & (np.abs(self.levels[events] - self.levels[seed]) <= LIKE)]

    def like_run(self, node: int, side: str, window: float, distinct: bool) -> np.ndarray:
        """The like events in a window that stand out most, by number or counterparts and by size."""
        events, best, found = self.largest(node, side), 0.0, NOTHING
        for seed in events:
            run = self.like(events[self.times[events] >= self.times[seed]], seed, window)
            count = len(np.unique(self.index.others(run, side))) if distinct else len(run)
            if (weight := (count - 1) * (1 + abs(self.levels[seed]))) > best:
                best, found = weight, run
        return found

    def circles(self, node: int) -> Iterator[np.ndarray]:
        """Sets of like events that connect `node` and two or more others, each to each."""
        seeds = [
            *self.like_run(node, "out", WINDOWS[0], distinct=True)[:1],
            *self.largest(node, "out", SEEDS),
        ]
        for seed in seeds:
            for window in WINDOWS:
                if len(events := self._strongly_connected(node, self._reached(node, seed, window))):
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
        ends = np.r_[self.index.sources[events], self.index.targets[events], node]
        members, places = np.unique(ends, return_inverse=True)
        sources, targets = places[:-1].reshape(2, -1)
        links = sp.coo_matrix((np.ones(len(events)), (sources, targets)), shape=(len(members),) * 2)
        components = connected_components(links, connection="strong")[1]
        inside = components == components[places[-1]]
        return events[inside[sources] & inside[targets]] if inside.sum() >= 3 else NOTHING

    def cycle(self, node: int, events: np.ndarray) -> np.ndarray:
        """The shortest cycle of three or more of `events` that passes `node` and keeps to time order."""
        sources, targets = self.index.sources, self.index.targets
        leaving = defaultdict(list)
        for event in events.tolist():
            leaving[sources[event]].append(event)
        paths = deque([event] for event in events.tolist())
        for _ in range(MAX_PATHS):
            if not paths:
                break
            path = paths.popleft()
            visited, here = sources[path].tolist(), targets[path[-1]]
            if here == visited[0] and len(path) > 2 and node in visited:
                return np.array(path)
            if here not in visited:
                later = (event for event in leaving[here] if self.times[event] >= self.times[path[-1]])
                paths.extend([*path, event] for event in later)
        return NOTHING

    def passed_on(self, node: int) -> tuple[float, float, float]:
        """What it received, how much of that left within the flow window, and the longest delay."""
        received = self.events(node, "in")
        left, oldest, passed, longest = np.abs(self.values[received]), 0, 0.0, 0.0
        total = float(left.sum())
        for event in self.events(node, "out"):
            wanted = abs(self.values[event])
            while (
                wanted > 0
                and oldest < len(left)
                and (delay := self.times[event] - self.times[received[oldest]]) >= 0
            ):
                taken = min(wanted, left[oldest]) if delay <= self.settings.flow_window * self.duration else 0
                if taken:
                    passed, wanted, longest = passed + taken, wanted - taken, max(longest, delay)
                left[oldest] -= taken or left[oldest]
                oldest += left[oldest] <= 0
        return total, passed, longest

    def parallel_paths(self, node: int) -> tuple[int, np.ndarray]:
        """A sink to which the node sent a large value, and the like events that others sent there too."""
        best = 0, NOTHING
        for seed in self.largest(node, "out", SEEDS):
            sink = int(self.index.targets[seed])
            gathered = self.like(self.events(sink, "in"), seed, 2 * self.settings.flow_window)
            if len(np.unique(self.index.sources[gathered])) > len(best[1]) and self.levels[seed] > LIKE:
                best = sink, gathered
        return best

    def partners(self, node: int) -> dict[int, set[int]]:
        """For each node that acted on one of its targets within the burst window of it, those targets."""
        shared: dict[int, set[int]] = defaultdict(set)
        own = self.events(node, "out")[:MAX_EVENTS]
        for target in np.unique(self.index.targets[own]).tolist():
            theirs, ours = self.index.of(target, "in"), self.times[own[self.index.targets[own] == target]]
            after = np.searchsorted(ours, self.times[theirs])
            gaps = np.minimum(
                *(np.abs(self.times[theirs] - ours.take(at, mode="clip")) for at in (after - 1, after))
            )
            near = theirs[gaps <= self.settings.burst_window * self.duration]
            for other in np.unique(self.index.sources[near]).tolist():
                shared[other].add(target)
        shared.pop(node, None)
        return shared
