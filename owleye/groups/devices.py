"""Nodes that share something which others have to themselves: a device, a phone number, an address."""

from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.data.graph import Graph
from owleye.groups.suspects import Finding, Suspects
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import NOTHING

MAX_USUAL = 2  # users of the median node of a type that is personal
MIN_MEMBERS = 3
MIN_USERS = 4  # times that median


def shared_devices(graph: Graph, log: IndexedLog | None, suspects: Suspects) -> Iterator[Finding]:
    if graph.types is None:
        return
    degrees, suspected = graph.degrees, np.flatnonzero(suspects.flagged)
    used, flagged = np.unique(graph.adjacency()[suspected].indices, return_counts=True)
    for kind in np.unique(graph.types[used]):
        usual = graph.usual_degree(kind)
        shared = (
            (graph.types[used] == kind)
            & (degrees[used] >= MIN_USERS * usual)
            & (3 * flagged >= degrees[used])
        )
        for device in used[shared][np.argsort(-flagged[shared], kind="stable")] if usual <= MAX_USUAL else ():
            users = graph.neighbours_of(device)
            users = users[(graph.types[users] != kind) & suspects.eligible[users]]
            events = NOTHING if log is None else log.index.of(device, "in")
            events = events if log is None else events[np.isin(log.events.sources[events], users)]
            if len(users) >= MIN_MEMBERS and (log is None or len(events)):
                yield Finding(kinds.SHARED_DEVICE, users, events, np.array([device]))
