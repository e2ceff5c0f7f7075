"""Sets of events that are too alike, in value and in time, to be chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from owleye.arrays import sorting, threads
from owleye.groups.runs import runs
from owleye.groups.suspects import components
from owleye.tracing.log import SAME_LEVEL, IndexedLog
from owleye.tracing.tracer import NOTHING, counterparts, distinct_pairs

CHANCES = (0.1, 0.02, 0.004, 0.0008)  # under which two events of a node are linked; each is tried
RUN_CHANCE = 0.4  # and two of its runs, which are rare enough in themselves
COMPARED = 4  # events that follow each one at a node, by time and by value
SAME_TIME = 0.002  # times within this share of the log's duration are as near as can be
MIN_EVENTS = 3
MIN_EVIDENCE = 6.0  # beyond the logarithm of the number of events that were searched
REPEAT_DISCOUNT = 2.0  # off the evidence of each repeat, since honest events come in sessions too


@dataclass(frozen=True, eq=False)
class Star:
    centre: int
    is_out: bool
    spokes: np.ndarray  # events
    like: np.ndarray  # all the centre's events in that direction that are like them
    expected: float  # how many of those chance would give


class Coincidences:
    def __init__(self, log: IndexedLog, events: np.ndarray) -> None:
        """`events` are those to search."""
        self._log, self._sources, self._targets = log, log.events.sources, log.events.targets
        events = events[self._sources[events] != self._targets[events]]
        self._events = log.without_copies(events[~np.isnan(log.levels[events] + log.times[events])])
        self._needed = np.log(len(self._events) + 1) + MIN_EVIDENCE
        # Times that are whole days make many events simultaneous.
        steps = np.diff(sorting.distinct(log.times[self._events])) / log.duration
        self._resolution = max(float(steps.min(initial=1.0)), SAME_TIME)

    def sets(self) -> Iterator[np.ndarray]:
        """The strongest first. One that stray events have widened is weaker than its core, and gives way."""
        pairs, chances = self._links(self._events)
        linked = (pairs[:, chances < limit] for limit in CHANCES)
        found = [*chain(*threads.each(lambda some: components(*some, fewest=MIN_EVENTS), linked))]
        pairs, chances = self._links(np.concatenate([NOTHING, *runs(self._log, self._events)]))
        found += components(*pairs[:, chances < RUN_CHANCE], fewest=MIN_EVENTS)
        evidence, used = self.evidence(found), np.zeros(len(self._sources), bool)
        for at in np.argsort(-evidence, kind="stable")[: (evidence > 0).sum()]:
            if not used[found[at]].any():
                used[found[at]] = True
                yield found[at]

    def evidence(self, sets: list[np.ndarray]) -> np.ndarray:
        """For each set, the log odds against chance, less what is needed.

        Each pair of nodes beyond the first counts by how seldom the members would have an event in the
        set's range of values and times. So does each quick repeat, and each link that closes a loop.
        """
        log, count = self._log, len(sets)
        events, owners = np.concatenate([NOTHING, *sets]), np.repeat(np.arange(count), [*map(len, sets)])
        if not count:
            return np.zeros(0)
        order = sorting.lexical_order(owners, self._sources[events], self._targets[events], log.times[events])
        events, starts = events[order], owners.searchsorted(np.arange(count))
        sources, targets, times = self._sources[events], self._targets[events], log.times[events]
        (low, high), (first, last) = (
            [extreme.reduceat(each, starts) for extreme in (np.minimum, np.maximum)]
            for each in (log.levels[events], times)
        )
        of_members, members = distinct_pairs(np.r_[owners, owners], np.r_[sources, targets])
        sizes = np.bincount(of_members)
        others = np.bincount(of_members, log.index.counts(members)) - 2 * np.bincount(owners)
        expected = log.share_between(low - SAME_LEVEL, high + SAME_LEVEL) * (others / sizes + 1)

        repeats = 1 + np.flatnonzero(
            (np.diff(owners) == 0) & (np.diff(sources) == 0) & (np.diff(targets) == 0)
        )
        quick = -np.log(expected[owners[repeats]] * self._near(times[repeats] - times[repeats - 1]))
        pairs = np.bincount(owners) - np.bincount(owners[repeats], minlength=count)
        links = sorting.pair_keys(np.minimum(sources, targets), np.maximum(sources, targets))
        loops = np.bincount(distinct_pairs(owners, np.unique(links, return_inverse=True)[1])[0]) - sizes + 1
        return np.asarray(
            (pairs - 1) * (-np.log(expected * self._near(last - first)) - 1)
            + np.bincount(owners[repeats], np.maximum(quick - REPEAT_DISCOUNT, 0), count)
            + loops.clip(min=0) * np.log(np.maximum(len(log.whole.types) / (sizes * (others / sizes + 1)), 1))
            - self._needed
        )

    def like(self, events: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, float]:
        """The events of `nodes` that are like these, suspects' or not, and how many chance would give."""
        log, own = self._log, self._log.index.touching(nodes)
        low, high = log.levels[events].min() - 3 * SAME_LEVEL, log.levels[events].max() + 3 * SAME_LEVEL
        first, last = log.times[events].min(), log.times[events].max()
        margin = (last - first) / 2 + self._resolution * log.duration
        alike = (
            (log.levels[own] >= low) & (log.levels[own] <= high) & (self._sources[own] != self._targets[own])
        )
        alike &= (log.times[own] >= first - margin) & (log.times[own] <= last + margin)
        return own[alike], float((~alike).sum() * log.share_between(low, high) * self._near(last - first))

    def stars(self, events: np.ndarray, fewest: int) -> Iterator[Star]:
        """Around each node that these events lead from, or to, with that many others."""
        for is_out, near, far in (True, self._sources, self._targets), (False, self._targets, self._sources):
            nodes, spokes = counterparts(near[events], far[events])
            for centre in nodes[spokes >= fewest].tolist():
                own = events[near[events] == centre]
                like, expected = self.like(own, np.array([centre]))
                yield Star(centre, is_out, own, like[near[like] == centre], expected)

    def _links(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[2, pairs] events that share a node, and the chance that it would have two so alike anyway."""
        log, count = self._log, len(events)
        sources, targets, times, levels = (
            threads.take(each, events) for each in (self._sources, self._targets, log.times, log.levels)
        )
        below, above = (
            threads.rowwise(partial(log.share_between, -np.inf), levels + side * SAME_LEVEL)
            for side in (-1, 1)
        )
        nodes, both = np.r_[sources, targets], (np.tile(times, 2), np.tile(levels, 2))
        partners = np.bincount(distinct_pairs(nodes, np.r_[targets, sources])[0])

        def linked(order: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
            """Each of these ends with the next few, leaving the last few to be first in another chunk."""
            at, own, found = nodes.take(order), order % max(count, 1), []
            time, low, high, tries = times.take(own), below.take(own), above.take(own), partners.take(at)
            for step in range(1, COMPARED + 1):
                one = slice(max(min(len(order) - step, threads.CHUNK), 0))
                other = slice(step, step + one.stop)
                alike = np.maximum(high[one], high[other]) - np.minimum(low[one], low[other])
                chance = tries[one] * alike * self._near(np.abs(time[one] - time[other]))
                kept = np.flatnonzero((chance < RUN_CHANCE) & (at[one] == at[other]))
                found.append((events[np.stack([own[kept], own[kept + step]])], chance[kept]))
            return found

        orders = sorting.lexical_order(nodes, *both), sorting.lexical_order(nodes, *both[::-1])
        parts = (
            order[part.start : part.stop + COMPARED] for order in orders for part in threads.chunks(2 * count)
        )
        pairs, chances = zip(*chain.from_iterable(threads.each(linked, parts)), strict=True)
        return np.hstack(pairs), np.concatenate(chances)

    def _near(self, gaps: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.minimum(2 * gaps / self._log.duration + self._resolution, 1))
