"""When a node acts: its bursts, gaps and lifetime, and its runs of unusual values.

Only durations and order are read, never a date: data is often collected by class, and dates give that away.
"""

import numpy as np

from owleye.arrays.compiled import Doubles, compiled
from owleye.statistics.behaviour import counterparts_and_repeats
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists
from owleye.statistics.settings import ProfileSettings


def time_statistics(own: EventLists, window: float) -> Statistics:
    """Of one side."""
    found = own.measure(4, lambda nodes, out: _summarise_times(nodes, own, window, out))
    yield from zip(("lifetime", "shortest_gap", "typical_gap", "burst_excess"), found, strict=True)
    yield from zip(("fan", "pair_burst"), np.log(counterparts_and_repeats(own, window)), strict=True)


def trend_statistics(own: EventLists, order: np.ndarray, settings: ProfileSettings) -> Statistics:
    """Of one side, whose `order_statistics` are given."""
    windows, alike = (settings.burst_window, settings.flow_window), settings.similar_value
    given = own, order, *windows, alike, settings.max_like_events
    found = own.measure(4, lambda nodes, out: _summarise_trends(nodes, *given, out))
    np.arcsinh(found[1], out=found[1])
    yield from zip(("surge_share", "shift", "like_burst", "like_burst_level"), found, strict=True)


@compiled
def _summarise_times(nodes: slice, own: EventLists, window: float, out: Doubles) -> None: ...
@compiled
def _summarise_trends(
    nodes: slice,
    own: EventLists,
    order: Doubles,
    burst_window: float,
    flow_window: float,
    similar: float,
    most_compared: int,
    out: Doubles,
) -> None: ...
