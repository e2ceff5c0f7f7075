"""Nodes that act on the same targets at the same times. The log must have no self loops."""

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Doubles, Hashes, Ints, compiled
from owleye.arrays.operations import operation
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists, Log
from owleye.statistics.settings import ProfileSettings

# As in coordination.c.
MEETING = np.dtype([("first", np.int32), ("end", np.int32), ("crowding", np.float64)])
_NAMES = ("lockstep", "lockstep_share", "lockstep_partners", "crowding", "peak_crowding")


@operation
def coordination_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    meetings = meetings_at(log.received, log.places, settings)
    return meeting_statistics(log.sent, log.by_target, log.received.others, meetings)


def meetings_at(received: EventLists, places: np.ndarray, settings: ProfileSettings) -> np.ndarray:
    """For each received event, at its place: the run of received events that are near it, and the rush."""
    meetings = np.empty(len(places), MEETING)
    near = received, places, settings.burst_window, settings.max_candidates, meetings.view(np.uint64)
    threads.each(lambda nodes: _find_meetings(nodes, *near), threads.list_chunks(received.starts))
    return meetings


def meeting_statistics(
    sent: EventLists, by_target: np.ndarray, senders: np.ndarray, meetings: np.ndarray
) -> Statistics:
    """Each sent event has a meeting, which is a run of the `senders`."""
    partners = threads.PerThread(lambda: np.zeros((len(sent), 2), np.int32))
    met = threads.PerThread(lambda: np.empty(len(sent) + 1, np.int32))
    given = sent, by_target, senders, meetings.view(np.uint64)
    found = sent.measure(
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
