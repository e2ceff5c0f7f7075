"""What passes through several nodes: returns, cycles, parallel paths, and acting in lockstep.

One event follows another if it leaves the node that the other reached, no earlier and within the flow
window. In a log without times every event may follow every other.
"""

from dataclasses import replace

import numpy as np

from owleye.statistics import _events
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import Log, level_of
from owleye.statistics.settings import ProfileSettings
from owleye.statistics.timing import INSTANT

Step = tuple[float, float, int]  # the window, the tolerance between levels, and the events looked at


def path_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    log = log.between_two
    linked = log.pairs > 0
    mutual = np.diff(linked.multiply(linked.T).tocsr().indptr)
    counterparts = np.diff(linked.indptr) + np.bincount(linked.indices, minlength=log.nodes) - mutual
    yield "reciprocity", mutual / np.where(counterparts > 0, counterparts, np.nan)
    yield "mutual", np.log1p(mutual)
    step = settings.flow_window, np.inf, settings.max_candidates
    yield "cycles", np.log1p(_cycles(log, step, settings.max_cycle_length, settings.cycle_budget)[0])
    yield "scatter_gather", np.log(np.maximum(_parallel_paths(log, step), 1))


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

    step = settings.flow_window, settings.similar_value, settings.max_candidates
    delays = np.full(len(left), np.nan)
    _events.delays(log.nodes, log.received.addresses, log.sent.addresses, step, delays.ctypes.data)
    forwarded = ~np.isnan(delays)
    yield "forwarded", np.log1p(received.sum(forwarded.astype(np.float64)))
    yield "forwarded_level", received.max(np.where(forwarded, log.received.levels, np.nan))
    yield "forwarding_delay", np.log(received.min(delays) + INSTANT)

    cycles, level = _cycles(log, step, settings.max_like_cycle_length, settings.cycle_budget)
    yield "like_cycles", np.log1p(cycles)
    yield "like_cycle_level", np.where(cycles > 0, level, np.nan)
    yield "like_scatter_gather", np.log(np.maximum(_parallel_paths(log, step), 1))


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


def _cycles(log: Log, step: Step, longest: int, budget: int) -> np.ndarray:
    """[2, nodes]: the cycles of 3 to `longest` events through each node, and the highest level in them."""
    found = np.zeros((log.nodes, 2))
    _events.cycles(log.nodes, log.sent.addresses, step, longest, budget, found.ctypes.data)
    return found.T


def _parallel_paths(log: Log, step: Step) -> np.ndarray:
    most, scratch = np.zeros(log.nodes), np.zeros(3 * log.nodes, np.int32)
    lists = log.by_target[0].addresses, log.sent.addresses
    _events.parallel_paths(log.nodes, *lists, step, most.ctypes.data, scratch.ctypes.data)
    return most
