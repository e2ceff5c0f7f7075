"""Accounts that take in large payments from several others, and soon send them on to the same collectors."""

from collections.abc import Iterator

import numpy as np

from owleye import kinds
from owleye.arrays import lists, threads
from owleye.groups.suspects import MULES, Finding, Suspects, components
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import MAX_EVENTS, NOTHING

LARGE = 0.3  # the level of a payment that counts: a third above the typical one
SMALLER = 1.6  # and how far it may lie under the account's third largest receipt
MIN_SENDERS = 3
MIN_PASSED = 0.35  # of the large receipts; a mule has wages too
MIN_COLLECTED = 0.15  # of what a mule passes on, for an account to be its collector
MIN_FROM_MULES = 0.25  # of a collector's receipts of that size; an exchange that many use joins nobody


def mules(log: IndexedLog, suspects: Suspects, taken: np.ndarray) -> Iterator[Finding]:
    sources, targets = log.events.sources, log.events.targets
    large = log.index.where(lambda one, other, level: (level > LARGE) & (one != other), log.levels)
    sent, received = (lists.counted(threads.take(ends, large), len(taken)) for ends in (sources, targets))
    able = suspects.candidates & ~taken & (sent > 0) & (received >= MIN_SENDERS) & (received <= MAX_EVENTS)
    passing = _passing(log, np.flatnonzero(able & suspects.flagged))
    # Of others who pay the same collectors, only those payments count: wages may dwarf a mule's cut.
    collectors = _collectors(log, _onward(log, passing), MIN_FROM_MULES / 3)
    paid = log.index.of_all(collectors, "in")
    others = np.setdiff1d(sources[paid[log.levels[paid] > LARGE]], [*passing])
    passing |= _passing(log, others[able[others]], collectors)
    onward = _onward(log, passing)
    onward = onward[np.isin(targets[onward], _collectors(log, onward, MIN_FROM_MULES))]
    for nodes in components(sources[onward], targets[onward]):
        members = [node for node in nodes.tolist() if node in passing]
        events = np.unique(np.concatenate([passing[node] for node in members]))
        yield Finding(kinds.PASS_THROUGH, np.array(members), events, variety=MULES)


def _passing(
    log: IndexedLog, nodes: np.ndarray, collectors: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    passing = {}
    for node in nodes.tolist():
        own = (log.index.of(node, side) for side in ("in", "out"))
        came, went = (log.largest_first(each[log.levels.take(each) > LARGE])[:MAX_EVENTS] for each in own)
        if collectors is not None:
            went = went[np.isin(log.events.targets[went], collectors)]
            came = came[log.levels[came] < log.levels[went].max(initial=0) + LARGE]
        if len(came) >= MIN_SENDERS and len(events := _passed_on(log, came, went)):
            passing[node] = events
    return passing


def _onward(log: IndexedLog, passing: dict[int, np.ndarray]) -> np.ndarray:
    return np.concatenate([NOTHING, *(it[log.events.sources[it] == node] for node, it in passing.items())])


def _passed_on(log: IndexedLog, came: np.ndarray, went: np.ndarray) -> np.ndarray:
    """The receipts and the payments to collectors, if these are a mule's. Both come largest first."""
    lowest = max(log.levels[came[MIN_SENDERS - 1]] - SMALLER, LARGE)
    came, went = (each[log.levels[each] > lowest] for each in (came, went))
    receipts, payments = _sizes(log, came), _sizes(log, went)
    if payments.sum() < MIN_PASSED * receipts.sum():
        return NOTHING
    delays = log.times[went] - log.times[came, None]  # [came, went]
    soon = (delays >= 0) & (delays <= log.settings.flow_window * log.duration)
    funded = receipts @ soon >= payments / 2
    targets = log.events.targets[went]
    places = np.sort(targets).searchsorted(targets)
    collected = np.bincount(places, payments * funded)
    funded &= (collected >= MIN_COLLECTED * collected.sum())[places]
    if (sent := payments[funded].sum()) < MIN_PASSED * receipts.sum():
        return NOTHING
    used = soon[:, funded].any(axis=1)
    balanced = receipts[used].sum() >= max(sent / 2, MIN_PASSED * receipts.sum())
    senders = len(np.unique(log.events.sources[came[used]]))
    return np.r_[came[used], went[funded]] if balanced and senders >= MIN_SENDERS else NOTHING


def _collectors(log: IndexedLog, onward: np.ndarray, share: float) -> np.ndarray:
    """The nodes for which these payments are such a share of all receipts of their size."""

    def collects(node: int) -> bool:
        every, from_mules = log.index.of(node, "in"), onward[log.events.targets[onward] == node]
        as_large = every[log.levels[every] > log.levels[from_mules].min() - LARGE]
        return bool(_sizes(log, from_mules).sum() >= share * _sizes(log, as_large).sum())

    return np.array([*filter(collects, np.unique(log.events.targets[onward]))], int)


def _sizes(log: IndexedLog, events: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(log.levels[events]))
