"""When a node acts: its bursts, gaps and lifetime, and its runs of unusual values.

Only durations and order are read, never a date: data is often collected by class, and dates give that away.
"""

import numpy as np

from owleye.statistics import _events
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import Log
from owleye.statistics.settings import ProfileSettings

INSTANT = 1e-5  # of the log's duration; added to gaps, which may be 0, before their logarithm


def time_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    window = settings.burst_window
    for side, lists, _ in log.sides:
        lifetime = lists.max(lists.times) - lists.min(lists.times)
        yield f"{side}_lifetime", np.log(lifetime + window)
        gaps = np.diff(lists.times, prepend=0)
        gaps[lists.starts[:-1][lists.counts > 0]] = np.nan
        gaps = np.log(gaps + INSTANT)
        yield f"{side}_shortest_gap", lists.min(gaps)
        yield f"{side}_typical_gap", lists.mean(gaps)
        burst = lists.max(lists.window_counts(lists.times, window))
        yield (
            f"{side}_burst_excess",
            np.log(burst / (1 + (lists.counts - burst) * window / (lifetime + window))),
        )
        most, seen = np.zeros((log.nodes, 2)), np.zeros(log.nodes, np.int32)
        _events.window_counts(log.nodes, lists.addresses, window, most.ctypes.data, seen.ctypes.data)
        most[lists.counts == 0] = np.nan
        yield f"{side}_fan", np.log(most[:, 0])
        yield f"{side}_pair_burst", np.log(most[:, 1])


def trend_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    for side, lists, _ in log.sides:
        levels = lists.levels
        # Squares let a few large values outweigh many that are a little above the median.
        excess = np.clip(levels - lists.each(log.medians(side, lists)), 0, 10) ** 2
        sums = np.r_[0, np.cumsum(excess)]
        surge = lists.max(sums[lists.window_ends(lists.times, settings.flow_window)] - sums[:-1])
        yield f"{side}_surge_share", surge / (lists.sum(excess) + 1)

        # A two-sample statistic, which holds even if a burst outnumbers the rest and so sets the median.
        ends = lists.window_ends(lists.times, settings.burst_window)
        inside, counts = ends - np.arange(len(ends)), lists.each(lists.counts)
        sums = np.r_[0, np.cumsum(levels - lists.each(lists.mean(levels)))]
        balance = np.where(inside < counts, inside * (1 - inside / counts), np.nan)
        yield f"{side}_shift", np.arcsinh(lists.max((sums[ends] - sums[:-1]) / np.sqrt(balance)))

        alike = np.zeros(len(levels))
        step = settings.burst_window, settings.similar_value, settings.max_like_events
        _events.like_events(log.nodes, lists.addresses, step, alike.ctypes.data)
        most = lists.max(alike)
        yield f"{side}_like_burst", np.log(most)
        fullest = (alike == lists.each(most)) & (alike > 1)
        yield f"{side}_like_burst_level", lists.max(np.where(fullest, levels, np.nan))
