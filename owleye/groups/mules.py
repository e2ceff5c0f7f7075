"""Accounts that take in large payments from several others, and soon send them on to the same collectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owleye import kinds
from owleye.arrays import lists, threads
from owleye.arrays.sorting import lexical_order, pair_keys
from owleye.groups.suspects import MULES, Finding, Suspects, components
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import MAX_EVENTS, NOTHING, counterparts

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


@dataclass(frozen=True, eq=False)
class _Payments:
    """Some events of each of several accounts. They come by account, and the largest first."""

    log: IndexedLog
    accounts: np.ndarray  # numbered from 0
    events: np.ndarray

    @classmethod
    def large(cls, log: IndexedLog, nodes: np.ndarray, side: str) -> "_Payments":
        starts, events = log.index.lists(nodes, side)
        kept = np.flatnonzero(threads.take(log.levels, events) > LARGE)
        accounts, events = lists.owners_of(starts)[kept], events[kept]
        found = cls(log, accounts, events[lexical_order(accounts, -threads.take(log.levels, events))])
        return found[found.places < MAX_EVENTS]

    def __getitem__(self, kept: np.ndarray) -> "_Payments":
        return _Payments(self.log, self.accounts[kept], self.events[kept])

    @property
    def places(self) -> np.ndarray:
        """Of each one, among its account's."""
        return np.arange(len(self.events)) - lists.starts_of(np.bincount(self.accounts))[self.accounts]

    @cached_property
    def levels(self) -> np.ndarray:
        return threads.take(self.log.levels, self.events)

    def of(self, account: np.integer) -> np.ndarray:
        return self.events[self.accounts.searchsorted(account) : self.accounts.searchsorted(account, "right")]

    def totals(self, count: int) -> np.ndarray:
        return np.bincount(self.accounts, np.exp(self.levels), count)

    def totals_near(self, others: "_Payments", before: float, after: float) -> np.ndarray:
        """For each of the `others`, the total of its account's payments within this time of it."""
        times = threads.take(self.log.times, self.events)
        order = lexical_order(self.accounts, times)
        order = order[~np.isnan(times[order])]
        # Complex numbers sort by their real part first, so one search serves all accounts.
        keys, sizes = self.accounts[order] + 1j * times[order], np.append(np.exp(self.levels[order]), 0)

        def total(accounts: np.ndarray, events: np.ndarray) -> np.ndarray:
            own = np.nan_to_num(self.log.times[events], nan=np.finfo(float).max)
            first = keys.searchsorted(accounts + 1j * (own - before))
            end = keys.searchsorted(accounts + 1j * (own + after), "right")
            return np.add.reduceat(sizes, np.c_[first, end].ravel())[::2] * (first < end)

        return threads.rowwise(total, others.accounts, others.events)


def _passing(
    log: IndexedLog, nodes: np.ndarray, collectors: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    """For each of these nodes that acts as a mule, its receipts and its payments to collectors."""
    count, window = len(nodes), log.settings.flow_window * log.duration
    came, went = _Payments.large(log, nodes, "in"), _Payments.large(log, nodes, "out")
    if collectors is not None:
        went, largest = went[np.isin(log.events.targets[went.events], collectors)], np.zeros(count)
        np.maximum.at(largest, went.accounts, went.levels)
        came = came[came.levels < largest[came.accounts] + LARGE]
    third, lowest = came[came.places == MIN_SENDERS - 1], np.full(count, np.inf)
    lowest[third.accounts] = third.levels - SMALLER
    came, went = (each[each.levels > lowest[each.accounts]] for each in (came, went))

    went = went[came.totals_near(went, window, 0) >= np.exp(went.levels) / 2]
    _, pairs = np.unique(pair_keys(went.accounts, log.events.targets[went.events]), return_inverse=True)
    collected = np.bincount(pairs, np.exp(went.levels))[pairs]
    went = went[collected >= MIN_COLLECTED * went.totals(count)[went.accounts]]
    needed, sent = MIN_PASSED * came.totals(count), went.totals(count)
    came = came[(sent >= needed)[came.accounts]]
    came = came[went.totals_near(came, 0, window) > 0]
    accounts, senders = counterparts(came.accounts, log.events.sources[came.events])
    balanced = came.totals(count) >= np.maximum(sent / 2, needed)
    return {
        int(nodes[at]): np.concatenate([it.of(at) for it in (came, went)])
        for at in accounts[(senders >= MIN_SENDERS) & balanced[accounts]].astype(np.int32)
    }


def _onward(log: IndexedLog, passing: dict[int, np.ndarray]) -> np.ndarray:
    return np.concatenate([NOTHING, *(it[log.events.sources[it] == node] for node, it in passing.items())])


def _collectors(log: IndexedLog, onward: np.ndarray, share: float) -> np.ndarray:
    """The nodes for which these payments are such a share of all receipts of their size."""

    def collects(node: int) -> bool:
        every, from_mules = log.index.of(node, "in"), onward[log.events.targets[onward] == node]
        as_large = every[log.levels[every] > log.levels[from_mules].min() - LARGE]
        return bool(_sizes(log, from_mules).sum() >= share * _sizes(log, as_large).sum())

    return np.array([*filter(collects, np.unique(log.events.targets[onward]))], int)


def _sizes(log: IndexedLog, events: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(log.levels[events]))
