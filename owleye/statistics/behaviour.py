"""What a node sends and receives: how often, with whom, and for how much."""

import numpy as np

from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import Log, level_of
from owleye.statistics.settings import ProfileSettings


def count_statistics(log: Log, members: list[np.ndarray]) -> Statistics:
    """`members` are the nodes of each type."""
    pairs = {"out": log.pairs, "in": log.pairs.T.tocsr()}
    for (side, lists, _), far_side in zip(log.sides, ("in", "out"), strict=True):
        yield f"{side}_events", np.log1p(lists.counts)
        yield f"{side}_counterparts", np.log1p(np.diff(pairs[side].indptr))
        repeats = pairs[side].max(axis=1).toarray()[:, 0]
        yield f"{side}_repeats", np.log(np.where(repeats > 0, repeats, np.nan))
        popularity = np.log(np.maximum(np.diff(pairs[far_side].indptr), 1))
        yield f"{side}_popularity", lists.mean(popularity[lists.others])
        # Ten users are few for a shop and many for a phone.
        excess = np.zeros(log.nodes)
        for nodes in members:
            if len(used := nodes[np.diff(pairs[far_side].indptr)[nodes] > 0]):
                excess[used] = (popularity[used] - popularity[used].mean()) / (popularity[used].std() + 0.1)
        yield f"{side}_shared", np.arcsinh(lists.max(excess[lists.others]))


def amount_statistics(log: Log, settings: ProfileSettings) -> Statistics:
    for side, lists, far in log.sides:
        levels, rising, median = lists.levels, log.sorted_levels[side], log.medians(side, lists)
        mean, largest, smallest = lists.mean(levels), lists.max(levels), lists.min(levels)
        several = np.where(lists.counts > 1, 1, np.nan)
        yield f"{side}_total", level_of(lists.sum(log.amounts[lists.events]))
        yield f"{side}_level", mean
        yield f"{side}_spread", np.sqrt(lists.mean((levels - lists.each(mean)) ** 2)) * several
        yield f"{side}_largest", largest
        yield f"{side}_peak", (largest - median) * several
        second = lists.nth(rising, np.where(lists.counts > 3, lists.counts - 2, -1))
        yield f"{side}_second_peak", second - median
        yield f"{side}_dip", (median - smallest) * several

        # Against the mean of the counterpart's other events.
        others = np.where(far.counts > 1, far.counts - 1, np.nan)[lists.others]
        excess = levels - (far.sum(far.levels)[lists.others] - levels) / others
        yield f"{side}_relative_level", lists.mean(excess)
        yield f"{side}_relative_peak", lists.max(excess)
        yield f"{side}_relative_dip", -lists.min(excess)
        yield f"{side}_like_values", np.log(lists.max(lists.window_counts(rising, settings.same_value)))
