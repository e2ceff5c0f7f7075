"""What passes through several nodes: returns, cycles, parallel paths, and acting in lockstep.

One event follows another if it leaves the node that the other reached, no earlier and within the flow
window. In a log without times every event may follow every other.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from owleye.statistics import _events
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import Log, level_of
from owleye.statistics.settings import ProfileSettings

MAX_THREADS = 8  # each needs its own counts for all the nodes


def path_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    log = log.between_two
    linked = log.pairs > 0
    mutual = np.diff(linked.multiply(linked.T).tocsr().indptr)
    counterparts = np.diff(linked.indptr) + np.bincount(linked.indices, minlength=log.nodes) - mutual
    yield "reciprocity", mutual / np.where(counterparts > 0, counterparts, np.nan)
    yield "cycles", np.log1p(_Paths(log, settings, np.inf).cycles(settings.max_cycle_length)[0])


def flow_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    log = log.between_two
    sent, received = (
        replace(lists, levels=np.abs(log.amounts[lists.events])) for lists in (log.sent, log.received)
    )
    came, went = received.sum(received.levels), sent.sum(sent.levels)
    yield "balance", level_of(went) - level_of(came)
    left, passed = received.levels.copy(), np.zeros(log.nodes)
    lists = received.addresses, sent.addresses
    _events.passed_on(log.nodes, *lists, settings.flow_window, left.ctypes.data, passed.ctypes.data)
    yield "pass_through", passed / np.where(came > 0, came, np.nan)
    yield "passed_total", np.where(came > 0, np.log1p(passed), np.nan)

    paths = _Paths(log, settings, settings.similar_value)
    cycles, level = paths.cycles(settings.max_like_cycle_length)
    yield "like_cycles", np.log1p(cycles)
    yield "like_cycle_level", level
    yield "like_scatter_gather", np.log(paths.parallel())


def coordination_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    log, window = log.between_two, settings.burst_window
    (pairs, places), received = log.by_target, log.received
    found, scratch = np.zeros((log.nodes, 2)), np.zeros(3 * log.nodes, np.int32)
    lists = pairs.addresses, places.ctypes.data, received.addresses
    step = window, np.inf, settings.max_candidates
    _events.lockstep(log.nodes, *lists, step, found.ctypes.data, scratch.ctypes.data)
    found[pairs.counts == 0] = np.nan
    yield "lockstep", np.log1p(found[:, 0])
    yield "lockstep_share", found[:, 0] / np.diff(log.pairs.indptr)
    yield "lockstep_partners", np.log1p(found[:, 1])

    # The target's events within a window on either side, against what its pace at other times would give.
    ends = received.window_ends(received.times, window)
    near = ends - np.searchsorted(ends, np.arange(len(ends)), "right")
    lifetime = received.each(received.max(received.times) - received.min(received.times))
    expected = 1 + (received.each(received.counts) - near) * 2 * window / (lifetime + 2 * window)
    crowding = np.log(near / expected)[places]
    yield "crowding", pairs.mean(crowding)
    yield "peak_crowding", pairs.max(crowding)


class _Paths:
    """Searches along events that follow one another with levels within `tolerance`."""

    def __init__(self, log: Log, settings: ProfileSettings, tolerance: float) -> None:
        self._log, self._budget = log, settings.cycle_budget
        self._step = settings.flow_window, tolerance, settings.max_candidates
        self._lists = log.received.addresses, log.sent.addresses
        # A pair of int32 for each event of `received`: the run of `sent` that may follow it.
        self._following = np.empty(len(log.sources), np.int64)
        _events.following(log.nodes, *self._lists, self._step, self._following.ctypes.data)

    def cycles(self, longest: int) -> tuple[np.ndarray, np.ndarray]:
        """The cycles of 3 to `longest` events through each node, and the highest level in them."""
        log, by_event = self._log, np.empty_like(self._following)
        by_event[log.received.events] = self._following
        following, parts = by_event[log.sent.events], min(torch.get_num_threads(), MAX_THREADS)
        found = np.zeros((parts, log.nodes, 2))

        def search(part: int) -> None:
            lists = *self._lists, following.ctypes.data
            out = found[part].ctypes.data
            _events.cycles(log.nodes, (part, parts), *lists, self._step, longest, self._budget, out)

        with ThreadPoolExecutor(parts) as threads:
            list(threads.map(search, range(parts)))
        counts, levels = found[..., 0], found[..., 1]
        return counts.sum(axis=0), np.fmax.reduce(np.where(counts > 0, levels, np.nan))

    def parallel(self) -> np.ndarray:
        """The most middle nodes between one origin and one sink, on the paths that each node is on."""
        log, (pairs, places) = self._log, self._log.by_target
        most, scratch, following = (
            np.ones(log.nodes),
            np.zeros(3 * log.nodes, np.int32),
            self._following[places],
        )
        lists = pairs.addresses, following.ctypes.data, log.sent.addresses
        _events.parallel_paths(log.nodes, *lists, self._step, most.ctypes.data, scratch.ctypes.data)
        return most
