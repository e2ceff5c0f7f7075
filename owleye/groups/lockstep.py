"""Nodes that act on the same targets at the same times."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from owleye import kinds
from owleye.arrays import sorting, threads
from owleye.arrays.lists import grouped, owners_of
from owleye.groups.suspects import Finding, Suspects
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import NOTHING, counterparts, distinct_pairs

COMPARED = 8  # suspects' events that follow each one at its target
MIN_RUSH = 2.5  # times the usual pace of suspects at a target
MIN_MEMBERS = 3
MIN_TARGETS = 2
MIN_EVIDENCE = 5.0  # beyond the logarithm of the number of nodes
MIN_TURNOUT = 0.5  # of the members at a target, and of the targets for a member
MIN_SHARE = 0.25  # of all who acted on a target at that time; a busy shop ties nobody together


class Lockstep:
    def __init__(self, log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> None:
        self._log, self._suspects, self._window = log, suspects, log.settings.burst_window * log.duration
        self._free = suspects.candidates & ~taken
        self._sources, self._targets = log.events.sources, log.events.targets
        events = log.index.where(
            lambda sources, targets, times: (
                self._free.take(sources) & (sources != targets) & ~np.isnan(times)
            ),
            log.times,
        )
        order = sorting.lexical_order(threads.take(self._targets, events), threads.take(log.times, events))
        met = self._meetings(self._in_rushes(threads.take(events, order)))
        self._events = sorting.distinct(met)
        self._starts, self._order = grouped(self._sources[self._events], len(taken))
        self._partners = self._shared_targets(met, len(taken))

    def groups(self) -> Iterator[Finding]:
        """Each is grown from one node and its partners, so that a chance meeting joins no two."""
        counts, tried = np.diff(self._partners.indptr), ~self._suspects.flagged
        seeds = np.flatnonzero(counts >= MIN_MEMBERS - 1)
        for seed in seeds[np.lexsort((-self._suspects.scores[seeds], -counts[seeds]))]:
            if tried[seed]:
                continue
            members, events = np.r_[seed, self._partners[seed].indices], NOTHING
            for _ in range(2):
                members, events = self._taking_part(self._bursts(members[self._free[members]]))
            if len(members) >= MIN_MEMBERS and self._beyond_chance(members, events):
                tried[members], self._free[members] = True, False
                yield Finding(kinds.LOCKSTEP, members, events)

    def _in_rushes(self, events: np.ndarray) -> np.ndarray:
        """Those around which their target is far busier than on average. They come by target and time."""
        if not len(events):
            return events
        starts = sorting.run_starts(threads.take(self._targets, events)).astype(np.int32)
        places, times = owners_of(starts), threads.take(self._log.times, events)
        # In windows, with a gap after each target's events, so that one sorted array serves all targets.
        keys = places * 3e4 + ((times - sorting.median(times)) / self._window).clip(-1e4, 1e4)
        needed = 1 + MIN_RUSH * np.diff(starts) * 2 * self._window / self._log.duration

        def is_rush(own: np.ndarray, target: np.ndarray) -> np.ndarray:
            around = keys[starts[target[0]] : starts[target[-1] + 1]]
            return around.searchsorted(own + 1, "right") - around.searchsorted(own - 1) > needed[target]

        return events[threads.where(is_rush, keys, places)]

    def _meetings(self, events: np.ndarray) -> np.ndarray:
        """[2, pairs] events of different nodes at one target, within the window of each other."""
        sources, targets, times = self._sources[events], self._targets[events], self._log.times[events]
        pairs = []
        for step in range(1, COMPARED + 1):
            one, other = slice(-step), slice(step, None)
            met = (targets[one] == targets[other]) & (times[other] - times[one] <= self._window)
            places = np.flatnonzero(met & (sources[one] != sources[other]))
            pairs.append(events[np.stack([places, places + step])])
        return np.hstack(pairs)

    def _shared_targets(self, met: np.ndarray, nodes: int) -> sp.csr_matrix:
        """The pairs of nodes that met at several targets."""
        ends = np.sort(self._sources[met], axis=0)
        pairs, places = np.unique(sorting.pair_keys(*ends), return_inverse=True)
        counts = np.bincount(distinct_pairs(places, self._targets[met[0]])[0], minlength=len(pairs))
        pairs = pairs[counts >= MIN_TARGETS]
        half = sp.csr_matrix((np.ones(len(pairs), bool), (pairs >> 32, pairs & 0xFFFFFFFF)), (nodes, nodes))
        return half + half.T

    def _bursts(self, members: np.ndarray) -> list[np.ndarray]:
        """For each target that most members acted on at one time, everyone's events there and then."""
        if len(members) < MIN_MEMBERS:
            return []
        times, fewest = self._log.times, max(MIN_TURNOUT * len(members), MIN_MEMBERS)
        own = np.concatenate([self._order[self._starts[at] : self._starts[at + 1]] for at in members])
        own = self._events[own]
        targets, actors = counterparts(self._targets[own], self._sources[own])
        bursts = []
        for target in targets[actors >= fewest]:
            ours = self._log.in_time_order(own[self._targets[own] == target])
            ends = times[ours].searchsorted(times[ours] + 2 * self._window, "right")
            first = (ends - np.arange(len(ours))).argmax()
            ours = ours[first : ends[first]]
            if len(np.unique(self._sources[ours])) >= fewest:
                start, end = times[ours[[0, -1]]]
                every, margin = self._log.index.of(target, "in"), (end - start) / 2
                burst = every[(times[every] >= start - margin) & (times[every] <= end + margin)]
                flagged = self._suspects.flagged[np.unique(self._sources[burst])].mean()
                if flagged * self._share_at_hand(target) >= MIN_SHARE:
                    bursts.append(burst)
        return bursts

    def _share_at_hand(self, node: int) -> float:
        """Of its events. A cluster's subgraph lacks mostly those of nodes that are not flagged."""
        index = self._log.index
        return (len(index.of(node, "in")) + len(index.of(node, "out"))) / index.counts(np.array([node]))[0]

    def _taking_part(self, bursts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        events = np.concatenate([NOTHING, *bursts])
        nodes, counts = counterparts(self._sources[events], self._targets[events])
        members = nodes[(counts >= max(MIN_TURNOUT * len(bursts), MIN_TARGETS)) & self._free[nodes]]
        return members, events[np.isin(self._sources[events], members)]

    def _beyond_chance(self, members: np.ndarray, events: np.ndarray) -> bool:
        """Busy nodes meet at their regular targets. A member's or a target's first meeting is free."""
        own = self._log.index.of_all(members, "out")
        keys = [sorting.pair_keys(self._sources[each], self._targets[each]) for each in (events, own)]
        met, (pairs, visits) = np.unique(keys[0]), np.unique(keys[1], return_counts=True)
        chances = visits[pairs.searchsorted(met)] * 4 * self._window / self._log.duration
        # A first visit has to pick the target too, and picks a popular one sooner.
        popularity = self._log.index.counts(met & 0xFFFFFFFF) / len(self._log.whole.events)
        chances *= np.where(
            visits[pairs.searchsorted(met)] > 1, 1, (len(own) / len(members) * popularity).clip(max=1)
        )
        meetings = len(met) - len(members) - len(np.unique(self._targets[events])) + 1
        return bool(
            meetings * (-np.log(chances).mean() - 1) > np.log(len(self._log.whole.types)) + MIN_EVIDENCE
        )
