"""Fans of which one side is enough: like events at one time, with a flagged centre or flagged far ends."""

from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.groups.coincidences import Coincidences
from owleye.groups.suspects import Finding, Suspects
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import MAX_EVENTS

MIN_SPOKES = 5
MIN_FLAGGED = 1 / 3  # of the far ends, unless the centre is
LARGE = 1.0  # the level of a value that is searched; a smaller one must be rare
LIKE = 0.15  # between levels
STEP = 0.01  # between the levels whose rarity is looked up
MAX_SHARE = 0.02  # of all events that are like a rare one
MAX_EXPECTED = 0.1  # of the centre's like events that chance would give, if all are to count
LONGEST = 0.15  # share of the log's duration


def one_sided_fans(log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> Iterator[Finding]:
    coincidences = Coincidences(log, _searched(log, suspects, taken))
    for found in coincidences.sets():
        for star in coincidences.stars(found, MIN_SPOKES):
            own = star.like if star.expected < MAX_EXPECTED * len(star.spokes) else star.spokes
            far = np.unique(log.index.others(own, "out" if star.is_out else "in"))
            flagged = suspects.flagged[star.centre] or suspects.flagged[far].mean() >= MIN_FLAGGED
            if flagged and _is_one_off(log, star.centre, own) and coincidences.evidence([own])[0] > 0:
                kind = kinds.FAN_OUT if star.is_out else kinds.FAN_IN
                yield Finding(kind, log.index.ends(own), own, is_one_sided=True)


def _searched(log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> np.ndarray:
    """The large or rare events of flagged nodes with their own type. A busy node has too many by chance."""
    sources, targets, leading = log.events.sources, log.events.targets, suspects.flagged & ~taken
    leading[leading] = log.index.counts(np.flatnonzero(leading)) <= MAX_EVENTS
    events = log.index.where(
        lambda one, other, level: (leading.take(one) | leading.take(other)) & ~np.isnan(level), log.levels
    )
    steps = np.rint(log.levels[events] / STEP).astype(np.int32)
    lowest = steps.min(initial=0)
    levels = STEP * np.arange(lowest, steps.max(initial=0) + 1)
    events = events[
        ((levels > LARGE) | (log.share_between(levels - LIKE, levels + LIKE) < MAX_SHARE))[steps - lowest]
    ]
    events = events[~taken[sources[events]] & ~taken[targets[events]]]
    return events[log.types[sources[events]] == log.types[targets[events]]]


def _is_one_off(log: IndexedLog, centre: int, events: np.ndarray) -> bool:
    """A payroll comes again, and a shop with one price takes it all the time."""
    again = log.others_alike(centre, events, LIKE).sum()
    return bool(again < len(events) / 2 and np.ptp(log.times[events]) <= LONGEST * log.duration)
