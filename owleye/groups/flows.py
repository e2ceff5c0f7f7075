"""The shapes that like events between suspects form: rings, cycles, fans and chains."""

from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.groups.circles import circles_in
from owleye.groups.coincidences import Coincidences
from owleye.groups.suspects import Finding, Suspects, components
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import distinct_pairs

MIN_SPOKES = 3  # of a fan
MAX_EXPECTED = 0.5  # like events that chance would give a hub, if unsuspected nodes are to join its fan


class Flows:
    def __init__(self, log: IndexedLog, suspects: Suspects) -> None:
        self._log, self._index, self._suspects = log, log.index, suspects
        self._reached = suspects.candidates | suspects.unscored
        # A candidate counts 2 and an unscored node 1, so one end must be a candidate and the other reached.
        points = self._reached.astype(np.int8) + suspects.candidates
        events = log.index.where(lambda sources, targets: points.take(sources) + points.take(targets) > 2)
        self._coincidences = Coincidences(log, events)
        found = [each for each in self._coincidences.sets() if suspects.flagged[log.index.ends(each)].any()]
        self._sets = [each for whole in found for each in self._without_hubs(whole)]

    def circles(self) -> Iterator[Finding]:
        """Each member can be reached from every other. An unsuspected node may close it, but no hub."""
        for events in self._sets:
            if len(np.unique(self._index.sources[events])) > 1:
                wider = np.union1d(events, self._coincidences.like(events, self._index.ends(events))[0])
                wider = wider[
                    ~self._index.touch(wider, np.setdiff1d(self._log.hubs(wider), self._index.ends(events)))
                ]
                choices = [self._strongly_connected(events), self._strongly_connected(wider)]
                yield from max(
                    choices, key=lambda it: self._coincidences.evidence([each.events for each in it]).sum()
                )

    def fans_and_chains(self, taken: np.ndarray) -> Iterator[Finding]:
        """Among the nodes that no other group has `taken`."""
        for whole in self._sets:
            free = ~taken[self._index.sources[whole]] & ~taken[self._index.targets[whole]]
            for events in self._parts(whole, free):
                if not self._is_one_customer(events):
                    events = self._with_all_spokes(events)
                    yield Finding(self._kind(events), self._index.ends(events), events)

    def _strongly_connected(self, events: np.ndarray) -> list[Finding]:
        return [it for it in circles_in(self._log, events) if self._coincidences.evidence([it.events])[0] > 0]

    def _is_one_customer(self, events: np.ndarray) -> bool:
        """What one node does to nodes of another type is its own case, and no group."""
        sources, types = self._index.sources[events], self._log.types
        return bool(
            (sources == sources[0]).all() and (types[self._index.targets[events]] != types[sources]).all()
        )

    def _kind(self, events: np.ndarray) -> str:
        sources, targets = distinct_pairs(self._index.sources[events], self._index.targets[events])
        most_out, most_in = (np.unique(ends, return_counts=True)[1].max() for ends in (sources, targets))
        if max(most_out, most_in) < MIN_SPOKES and np.isin(targets, sources).any():
            return kinds.CYCLE if np.isin(targets, sources).all() else kinds.PASS_THROUGH
        return kinds.FAN_IN if most_in >= most_out else kinds.FAN_OUT

    def _without_hubs(self, events: np.ndarray) -> list[np.ndarray]:
        """Without the events that are a node's ordinary business, and then without hubs that join parts."""
        ordinary = np.zeros(len(events), bool)
        for star in self._coincidences.stars(events, 2):
            others = np.setdiff1d(self._index.ends(star.like), [star.centre])
            if self._reached[others].mean() < 0.5 or (
                self._log.is_habit(star.centre, star.spokes) and self._suspects.flagged[others].mean() < 0.5
            ):
                ordinary |= np.isin(events, star.spokes)
        return [part for whole in self._parts(events, ~ordinary) for part in self._split_at_hubs(whole)]

    def _split_at_hubs(self, events: np.ndarray) -> list[np.ndarray]:
        """A hub stays in a single cycle that passes it, and in a fan that is nothing without it."""
        of_hubs = self._index.touch(events, self._log.hubs(events))
        parts = self._parts(events, ~of_hubs)
        links = len(
            distinct_pairs(self._index.sources[events[of_hubs]], self._index.targets[events[of_hubs]])[0]
        )
        passes = (
            len(parts) == 1
            and links == 2
            and self._strongly_connected(events)
            and not self._strongly_connected(parts[0])
        )
        return [events] if passes or not parts else parts

    def _with_all_spokes(self, events: np.ndarray) -> np.ndarray:
        more = [it.like for it in self._coincidences.stars(events, MIN_SPOKES) if it.expected < MAX_EXPECTED]
        return np.unique(np.concatenate([events, *more]))

    def _parts(self, events: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
        """The connected parts of the kept events that are still more than chance."""
        if kept.all():
            return [events]
        sources, targets = self._index.sources[events[kept]], self._index.targets[events[kept]]
        parts = [events[kept][np.isin(sources, members)] for members in components(sources, targets)]
        return [part for part, it in zip(parts, self._coincidences.evidence(parts), strict=True) if it > 0]
