"""Nodes that act on the same targets at the same times. The log must have no self loops."""

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Doubles, Hashes, Ints, compiled
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists, Log
from owleye.statistics.settings import ProfileSettings

_NAMES = (
    "lockstep",
    "lockstep_share",
    "lockstep_partners",
    "crowding",
    "peak_crowding",
)  # as in coordination.c


def coordination_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    meetings = np.empty((len(log.places), 2), np.uint64)
    near = log.received, log.places, settings.burst_window, settings.max_candidates
    threads.each(
        lambda nodes: _find_meetings(nodes, *near, meetings), threads.list_chunks(log.received.starts)
    )
    partners = threads.PerThread(lambda: np.zeros((log.nodes, 2), np.int32))
    met = threads.PerThread(lambda: np.empty(log.nodes + 1, np.int32))
    given = log.sent, log.by_target, log.received.others, meetings
    found = log.sent.measure(
        len(_NAMES), lambda nodes, out: _summarise_meetings(nodes, *given, partners(), met(), out)
    )
    return zip(_NAMES, found, strict=True)


@compiled
def _find_meetings(
    nodes: slice, received: EventLists, places: Ints, window: float, most: int, meetings: Hashes
) -> None: ...
@compiled
def _summarise_meetings(
    nodes: slice,
    sent: EventLists,
    by_target: Ints,
    senders: Ints,
    meetings: Hashes,
    partners: Ints,
    met: Ints,
    out: Doubles,
) -> None: ...
