"""Runs: like events in quick succession between two nodes, as when a sum is split or a card tested."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from owleye import kinds
from owleye.arrays import threads
from owleye.arrays.sorting import lexical_order
from owleye.groups.suspects import RUNS, Finding, Suspects
from owleye.tracing.log import IndexedLog

MIN_EVENTS = 3
LIKE = 0.3  # between the levels of one event and the next
MIN_MEMBERS = 3
SAME = 0.06  # between the median levels of two runs
MIN_RANGE = 4  # of the levels that runs could have: a factor of 50
MAX_CHANCE = 0.01  # that so many runs would have one value anyway


def runs(log: IndexedLog, events: np.ndarray) -> list[np.ndarray]:
    sources, targets = log.events.sources, log.events.targets
    events = events[lexical_order(sources[events], targets[events], log.times[events])]
    follows = (np.diff(sources[events]) == 0) & (np.diff(targets[events]) == 0)
    follows &= np.abs(np.diff(log.levels[events])) < LIKE
    follows &= np.diff(log.times[events]) < 2 * log.settings.burst_window * log.duration
    bounds = np.flatnonzero(np.r_[True, ~follows, True])
    return [events[bounds[at] : bounds[at + 1]] for at in np.flatnonzero(np.diff(bounds) >= MIN_EVENTS)]


def like_runs(log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> Iterator[Finding]:
    """Customers who each make a run with the same rare value, though each at a shop of their own."""
    sources, targets = log.events.sources, log.events.targets
    events = threads.where((suspects.flagged & ~taken).take, sources)
    found = runs(log, events[log.types[sources[events]] != log.types[targets[events]]])
    found = [each for each in found if len(each) > MIN_EVENTS]
    if len(found) < MIN_MEMBERS:
        return
    levels = np.array([np.median(log.levels[each]) for each in found])
    order = np.argsort(levels, kind="stable")
    clusters = np.split(order, 1 + np.flatnonzero(np.diff(levels[order]) > SAME))
    for alike in clusters:
        events = np.concatenate([found[at] for at in alike])
        members, low, high = (
            np.unique(sources[events]),
            levels[alike[0]] - SAME / 4,
            levels[alike[-1]] + SAME / 4,
        )
        # Runs may fall anywhere in their range, or where the log's values mostly are.
        share = max((high - low) / max(np.ptp(levels), MIN_RANGE), float(log.share_between(low, high)))
        expected = share * max(len(clusters), len(found) / 4)
        if (
            len(members) >= MIN_MEMBERS
            and high - low < 4 * SAME
            and pdtrc(len(members) - 2, expected) < MAX_CHANCE
        ):
            yield Finding(kinds.LOCKSTEP, members, events, variety=RUNS)
