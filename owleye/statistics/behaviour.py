"""What a node sends and receives: how often, with whom, and for how much."""

import numpy as np

from owleye.arrays import lists, threads
from owleye.arrays.compiled import Doubles, Ints, compiled
from owleye.arrays.operations import full
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists, Log, level_of, of_lists

# In the order of behaviour.c.
_AMOUNTS = (
    *("total", "level", "spread", "largest", "peak", "second_peak", "dip"),
    *("relative_level", "relative_peak", "relative_dip", "like_values"),
)


def counterparts_and_repeats(own: EventLists, window: float = np.inf) -> np.ndarray:
    """[2, nodes] over all windows: the most counterparts, and the most events with one. NaN for no event."""
    seen = threads.PerThread(lambda: np.zeros(len(own), np.int32))
    return own.measure(2, lambda nodes, out: _count_counterparts(nodes, own, window, seen(), out))


def _distinct(own: EventLists) -> Statistics:
    return zip(("counterparts", "repeats"), counterparts_and_repeats(own), strict=True)


def count_statistics(log: Log, members: list[np.ndarray]) -> Statistics:
    """`members` are the nodes of each type."""
    found = {own: dict(of_lists(_distinct, own)) for own in (log.sent, log.received)}
    for side, own, far in log.sides:
        counterparts, repeats = found[own].values()
        yield f"{side}_events", np.log1p(own.counts)
        yield f"{side}_counterparts", np.log1p(np.fmax(counterparts, 0))
        yield f"{side}_repeats", np.log(repeats)
        popularity = np.log(found[far]["counterparts"])
        total = lists.sums(own.starts, popularity, own.others)
        yield f"{side}_popularity", total / np.where(own.counts > 0, own.counts, np.nan)
        # Ten users are few for a shop and many for a phone.
        excess = full(log.nodes, 0.0)
        for nodes in members:
            if len(used := nodes[far.counts[nodes] > 0]):
                theirs = popularity[used]
                excess[used] = (theirs - theirs.mean()) / (theirs.std() + 0.1)
        yield f"{side}_shared", np.arcsinh(lists.largest(own.starts, excess, own.others))


def level_totals(own: EventLists) -> np.ndarray:
    """[nodes, 2]: the sum of the levels, and their number."""
    return np.stack([lists.sums(own.starts, own.levels), own.counts], axis=1)


def amount_statistics(own: EventLists, totals: np.ndarray, order: np.ndarray) -> Statistics:
    """Of one side, whose `order_statistics` are given. `totals` are the other side's `level_totals`."""

    def summarise(nodes: slice, out: np.ndarray) -> None:
        _summarise_amounts(nodes, own, own.amounts(nodes), order, totals, out)
        out[0, nodes] = level_of(out[0, nodes])

    return zip(_AMOUNTS, own.measure(len(_AMOUNTS), summarise), strict=True)


@compiled
def _count_counterparts(nodes: slice, own: EventLists, window: float, seen: Ints, out: Doubles) -> None: ...
@compiled
def _summarise_amounts(
    nodes: slice, own: EventLists, amounts: Doubles, order: Doubles, far: Doubles, out: Doubles
) -> None: ...
