"""Fans that one flagged node leads: many events with a rare value at one time, whoever the others are."""

from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.groups.coincidences import Coincidences
from owleye.groups.suspects import Finding, Suspects
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import distinct_pairs

MIN_SPOKES = 5
LIKE = 0.15  # between levels
STEP = 0.01  # between the levels whose rarity is looked up
MAX_SHARE = 0.02  # of all events that are like a rare one
LONGEST = 0.1  # share of the log's duration


def led_fans(log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> Iterator[Finding]:
    sources, targets, leading = log.events.sources, log.events.targets, suspects.flagged & ~taken
    events = np.flatnonzero((leading[sources] | leading[targets]) & ~np.isnan(log.levels))
    if not len(events):
        return
    steps = np.rint(log.levels[events] / STEP).astype(np.int32)
    levels = STEP * np.arange(steps.min(), steps.max() + 1)
    events = events[(log.share_between(levels - LIKE, levels + LIKE) < MAX_SHARE)[steps - steps.min()]]
    events = events[~taken[sources[events]] & ~taken[targets[events]]]
    coincidences = Coincidences(log, events[log.types[sources[events]] == log.types[targets[events]]])
    for found in coincidences.sets():
        for kind, near, far in (kinds.FAN_OUT, sources, targets), (kinds.FAN_IN, targets, sources):
            nodes, spokes = np.unique(distinct_pairs(near[found], far[found])[0], return_counts=True)
            hub = int(nodes[spokes.argmax()])
            own = found[near[found] == hub]
            if (
                spokes.max() >= MIN_SPOKES
                and leading[hub]
                and _is_one_off(log, hub, own)
                and coincidences.evidence([own])[0] > 0
            ):
                yield Finding(kind, log.index.ends(own), own, is_led=True)


def _is_one_off(log: IndexedLog, hub: int, events: np.ndarray) -> bool:
    """A payroll comes again, and a shop with one price takes it all the time."""
    again = log.others_alike(hub, events, LIKE).sum()
    return bool(again < len(events) / 2 and np.ptp(log.times[events]) <= LONGEST * log.duration)
