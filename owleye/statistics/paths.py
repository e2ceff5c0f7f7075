"""Searches along events that follow one another.

One event follows another if it leaves the node that the other reached, no earlier and within the flow
window. In a log without times every event may follow every other.
"""

from dataclasses import dataclass

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Bytes, Doubles, Ints, compiled
from owleye.arrays.operations import operation
from owleye.statistics.event_lists import EventLists, Log
from owleye.statistics.settings import ProfileSettings


@dataclass(frozen=True, eq=False)
class Paths:
    """Along a path, each event's level is within a `tolerance` of the one before."""

    log: Log  # with no self loops
    settings: ProfileSettings
    steps: np.ndarray  # for each sent event: its target, and the run of sent events which may follow it

    def cycles(
        self, longest: int, tolerance: float, followed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cycles of 3 to `longest` events through each node, and the highest level in them.

        An event gets a 1 in `followed` if the search looks at those which follow it.
        """
        log, settings = self.log, self.settings
        returns = threads.PerThread(lambda: np.zeros(log.nodes, np.uint8))
        found = threads.PerThread(lambda: np.zeros((log.nodes, 2)))
        given = log.sent, log.received, self.steps, settings.flow_window, tolerance, longest
        marks = (0, np.zeros(0, np.uint8)) if followed is None else (1, followed)

        def search(nodes: slice) -> None:
            starts = np.empty((log.sent.starts[nodes.stop] - log.sent.starts[nodes.start], 2), np.int32)
            _count_cycles(nodes, *given, settings.cycle_budget, returns(), starts, found(), *marks)

        threads.each(search, threads.list_chunks(log.sent.starts))
        counts, levels = np.zeros(log.nodes), np.full(log.nodes, np.nan)
        for own in found.all():
            nodes = np.flatnonzero(own[:, 0])
            counts[nodes] += own[nodes, 0]
            levels[nodes] = np.fmax(levels[nodes], own[nodes, 1])
        return counts, levels

    def parallel(self, tolerance: float) -> np.ndarray:
        """The most middle nodes between one origin and one sink, on the paths that each node is on."""
        log, given = self.log, (self.log.sent, self.log.by_target, self.steps, tolerance)
        sinks = threads.PerThread(lambda: np.zeros((log.nodes, 2), np.int32))
        reached = threads.PerThread(lambda: np.empty(log.nodes, np.int32))
        most = threads.PerThread(lambda: np.ones(log.nodes, np.int32))
        threads.each(
            lambda nodes: _count_parallel_paths(nodes, *given, sinks(), reached(), most()),
            threads.list_chunks(log.sent.starts),
        )
        return np.max(most.all(), axis=0)


@operation
def paths_of(log: Log, settings: ProfileSettings) -> Paths:
    return Paths(log, settings, steps_at(log.sent, log.received, log.places, settings))


def steps_at(
    sent: EventLists, received: EventLists, places: np.ndarray, settings: ProfileSettings
) -> np.ndarray:
    """The step of each received event, at its place."""
    steps = np.empty((len(places), 3), np.int32)
    given = sent, received, places, settings.flow_window, settings.max_candidates, steps
    threads.each(lambda nodes: _find_steps(nodes, *given), threads.list_chunks(received.starts))
    return steps


@compiled
def _find_steps(
    nodes: slice, sent: EventLists, received: EventLists, places: Ints, window: float, most: int, steps: Ints
) -> None: ...
@compiled
def _count_cycles(
    nodes: slice,
    sent: EventLists,
    received: EventLists,
    steps: Ints,
    window: float,
    tolerance: float,
    longest: int,
    budget: int,
    returns: Bytes,
    starts: Ints,
    found: Doubles,
    marking: int,
    followed: Bytes,
) -> None: ...
@compiled
def _count_parallel_paths(
    nodes: slice,
    sent: EventLists,
    by_target: Ints,
    steps: Ints,
    tolerance: float,
    sinks: Ints,
    reached: Ints,
    most: Ints,
) -> None: ...
