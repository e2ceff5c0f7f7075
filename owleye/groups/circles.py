"""Rings and cycles: among any events, and among large ones that are too slow or unlike to coincide."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.groups.suspects import Finding, Suspects, components
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import counterparts, distinct_pairs

LARGE = 1.0  # a level: nearly three times the typical value
BUSY = 5  # times the events of the median flagged node
MAX_MEMBERS = 40  # more are the log's busy core


def circles_in(log: IndexedLog, events: np.ndarray) -> Iterator[Finding]:
    """The parts of these events in which each node can be reached from every other."""
    sources, targets = log.events.sources[events], log.events.targets[events]
    for members in (
        components(sources, targets, connection="strong") if np.isin(sources, targets).any() else ()
    ):
        inside = np.isin(sources, members) & np.isin(targets, members) & (sources != targets)
        ends = sources[inside], targets[inside]
        # A shop and the customers that it refunds have one link fewer than members.
        if len(distinct_pairs(np.minimum(*ends), np.maximum(*ends))[0]) >= len(members):
            kind = kinds.CYCLE if len(distinct_pairs(*ends)[0]) == len(members) else kinds.RING
            yield Finding(kind, members, events[inside])


def large_circles(log: IndexedLog, suspects: Suspects) -> list[Finding]:
    """Busy nodes are left out, since their large payments form circles by chance."""
    flagged = np.flatnonzero(suspects.flagged)
    counts, quiet = log.index.counts(flagged), np.zeros(len(suspects.flagged), bool)
    quiet[flagged[counts <= BUSY * np.median(counts)]] = True
    events = log.index.where(lambda sources, targets: quiet.take(sources) & quiet.take(targets))
    found = circles_in(log, events[log.levels[events] > LARGE])
    return [_widened(log, suspects, circle) for circle in found if len(circle.members) <= MAX_MEMBERS]


def _widened(log: IndexedLog, suspects: Suspects, circle: Finding) -> Finding:
    """With the suspects that have large events with two or more of its members."""
    own = log.index.touching(circle.members)
    own = own[log.levels[own] > LARGE]
    ends = log.events.sources[own], log.events.targets[own]
    nodes, links = counterparts(np.r_[ends], np.r_[ends[::-1]])
    members = np.union1d(
        circle.members, np.setdiff1d(nodes[(links > 1) & suspects.candidates[nodes]], log.hubs(own))
    )
    if len(members) == len(circle.members):
        return circle
    return Finding(kinds.RING, members, own[np.isin(ends, members).all(axis=0)])


def completed(alike: list[Finding], large: list[Finding]) -> Iterator[Finding]:
    """A few of a ring's payments may be alike by chance. Two circles of like payments stay two, though."""
    around = {node: circle for circle in large for node in circle.members.tolist()}
    touched = [{around[node] for node in circle.members.tolist() if node in around} for circle in alike]
    counts = Counter(other for others in touched for other in others)
    for circle, others in zip(alike, touched, strict=True):
        wider = (it for it in others if counts[it] == 1 and len(it.members) >= 1.5 * len(circle.members))
        yield next((it for it in wider if np.isin(circle.members, it.members).all()), circle)
