"""How far each node's window departs from its own earlier events, as log odds of an anomaly.

Only element-wise operations, sums and extremes by node, and quantiles are used, so that the same code runs
on partitioned arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from owleye.arrays import sorting, threads
from owleye.data.events import NO_SOURCE, NO_TARGET, Events
from owleye.data.history import History

SIDES = ("out", "in")


@dataclass(frozen=True, kw_only=True)
class HistorySettings:
    """A departure is a z-score above the median, divided by that of the log's `tail` quantile."""

    least_events: int = 20  # earlier ones of a type, for its history to count
    linear_below: float = 0.3  # times the typical value; above that a level is a logarithm
    top_rating: float = 100.0
    top_rating_share: float = 0.001  # of the events, which share the highest value if it is a rating
    # A node's own level and spread count as much as its type's once it has so many earlier events.
    max_events_for_level: float = 3.0
    events_for_spread: float = 32.0
    least_spread: float = 0.1  # of levels
    clip: float = 1.25  # spreads; earlier events beyond them count as no further, since they may be fraud too
    rounds: int = 3  # of clipping
    type_weight: float = 0.3  # of being large for the type as well
    tail: float = 0.998
    least_tail: float = 2.33  # in z-scores
    rate_variance: float = 0.05  # by which a node's rate of events varies, over what chance does
    least_age: float = 0.03  # share of the history that a new node counts as having been there for
    # The departures at which the odds are even.
    sent_start: float = 0.8
    received_start: float = 1.3
    count_start: float = 2.0
    new_node_start: float = 0.5  # is added for a node without earlier events, half of it with one, and so on
    gain: float = 40.0
    max_log_odds: float = 16.0  # so that whoever paid into a plain ring stays under its members
    trusted_cases: float = 4.0  # the history counts as having been right so often before any label


@dataclass(frozen=True, eq=False)
class Departures:
    log_odds: np.ndarray  # [nodes] -inf if nothing could be compared
    leading: np.ndarray  # [nodes] the place in `measures` of each one's largest departure
    measures: tuple[tuple[str, str | None], ...]  # a side, and a column or None for the count of events


def departures(
    events: Events, history: History, columns: Sequence[str], members: np.ndarray, settings: HistorySettings
) -> Departures:
    """For the nodes under the mask `members`, which are compared with each other."""
    best = np.full_like(members, -np.inf, np.float64)
    leading, nodes = np.zeros_like(members, np.int32), members.shape[0]
    measures: list[tuple[str, str | None]] = []
    for side in SIDES:
        now, before = _Side.of(events, side, members), _Side.of(history.events, side, members)
        for name in (*columns, None):
            if name is None:
                assert history.events.times is not None
                ages = (history.since - history.events.times[before.mask]) / (history.since - history.start)
                found = count_departures(now.ends, before.ends, ages, nodes, settings)
                start = settings.count_start
            else:
                found = value_departures(*now.having(name), *before.having(name), nodes, settings)
                start = settings.sent_start if side == "out" else settings.received_start
            if found is not None:
                leading = np.where(found - start > best, len(measures), leading)
                best = np.maximum(best, found - start)
                measures.append((side, name))
    log_odds = settings.gain * best
    return Departures(log_odds / (1 + np.maximum(log_odds, 0) / settings.max_log_odds), leading, (*measures,))


@dataclass(frozen=True, eq=False)
class _Side:
    """The events that some nodes sent, or those that they received."""

    events: Events
    mask: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, events: Events, side: str, members: np.ndarray) -> "_Side":
        ends, empty = (events.sources, NO_SOURCE) if side == "out" else (events.targets, NO_TARGET)
        mask = threads.take(members, ends)
        mask = mask if events.missing is None else mask & (events.missing != empty)
        return cls(events, mask, ends[mask])

    def having(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The ends and the sizes of the events with this value. A debit may be written with a minus."""
        values = self.events.values[name][self.mask]
        known = ~np.isnan(values)
        return self.ends[known], np.abs(values[known])


def value_departures(
    ends: np.ndarray,
    sizes: np.ndarray,
    earlier_ends: np.ndarray,
    earlier_sizes: np.ndarray,
    nodes: int,
    settings: HistorySettings,
) -> np.ndarray | None:
    """Of each node's largest value. A node without earlier events is compared with those of its type."""
    if not len(ends) or len(earlier_ends) < settings.least_events or not earlier_sizes.max():
        return None
    if sizes.max() <= earlier_sizes.max() and _are_ratings(earlier_sizes, settings):
        return None
    unit = settings.linear_below * float(sorting.quantiles(earlier_sizes[earlier_sizes > 0], [0.5])[0])
    levels, earlier = (
        threads.rowwise(lambda part: np.arcsinh(np.minimum(part, 1e30 * unit) / unit), each)
        for each in (sizes, earlier_sizes)
    )
    habits, clipped = _Habits.robust(earlier_ends, earlier, nodes, settings)
    z_scores = habits.z_scores(levels, *habits.at(ends))
    # How the log's own past fares shows how long its tail is: a bank's is longer than a shop's.
    past = habits.z_scores(earlier, *habits.without(earlier_ends, clipped))
    middle, tail = map(float, sorting.quantiles(past, [0.5, settings.tail]))
    drifted = max(middle, float(sorting.quantiles(z_scores, [0.5])[0]))  # on payday, everyone spends more
    highest = np.full_like(habits.counts, -np.inf, np.float64)
    np.maximum.at(highest, ends, z_scores)
    scaled = (highest - drifted) / max(tail - middle, settings.least_tail)
    return cast(np.ndarray, scaled - settings.new_node_start / (1 + habits.counts))


def count_departures(
    ends: np.ndarray, earlier_ends: np.ndarray, ages: np.ndarray, nodes: int, settings: HistorySettings
) -> np.ndarray | None:
    """Of the count of events, for nodes with earlier ones. `ages` are in shares of the history's length."""
    counts, earlier = np.bincount(ends, None, nodes), np.bincount(earlier_ends, None, nodes)
    known = (counts > 0) & (earlier > 0)
    if known.sum() < settings.least_events:
        return None
    oldest = np.full_like(counts, settings.least_age, np.float64)
    np.maximum.at(oldest, earlier_ends, ages)
    # The pace comes from the nodes themselves, so a busy day or a gap in the files makes no difference.
    expected = (earlier + 1) / oldest * float(counts[known].sum() / (earlier[known] + 1).sum())
    # Anscombe's transform gives a Poisson count a variance of 1.
    z_scores = 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8))
    z_scores = z_scores / np.sqrt(1 + settings.rate_variance * expected)
    middle, decile = map(float, sorting.quantiles(z_scores[known], [0.5, 0.9]))
    tail = settings.least_tail * max((decile - middle) / 1.28, 1)  # 1.28 is a Gaussian's top decile
    return np.where(known, (z_scores - max(middle, 0)) / tail, -np.inf)


def _are_ratings(sizes: np.ndarray, settings: HistorySettings) -> bool:
    """The top of a scale is no outlier, whoever gives it."""
    top = sizes.max()
    if top > settings.top_rating or (sizes % 0.5).max() > 0:
        return False
    tied = (sizes == top).sum() > max(settings.top_rating_share * len(sizes), 1)
    return bool(tied)


@dataclass(frozen=True, eq=False)
class _Habits:
    """Each node's earlier levels, and those of its type, which stand in while it has few."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # summed, about its own mean
    mean: float  # of the type
    variance: float
    pooled: float  # the variance within a node
    settings: HistorySettings

    @classmethod
    def robust(
        cls, ends: np.ndarray, levels: np.ndarray, nodes: int, settings: HistorySettings
    ) -> tuple["_Habits", np.ndarray]:
        """Also the levels as they were clipped for it."""
        mean, counts = float(levels.mean()), np.bincount(ends, None, nodes)
        variance = max(float(((levels - mean) ** 2).mean()), settings.least_spread**2)

        def fitted(clipped: np.ndarray) -> "_Habits":
            means = np.bincount(ends, clipped, nodes) / np.maximum(counts, 1)
            squares = np.bincount(ends, (clipped - threads.take(means, ends)) ** 2, nodes)
            freedom, prior = np.maximum(counts - 1, 0).sum(), settings.events_for_spread
            pooled = float((squares.sum() + prior * variance) / (freedom + prior))
            return cls(
                counts, means, squares, mean, variance, max(pooled, settings.least_spread**2), settings
            )

        habits, clipped = fitted(levels), levels
        for _ in range(settings.rounds):
            centres, spreads = habits.at(ends)
            clipped = np.clip(levels, centres - settings.clip * spreads, centres + settings.clip * spreads)
            habits = fitted(clipped)
        return habits, clipped

    def at(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expected level of a further event of each end, and its spread."""
        centres, spreads = self._expected(self.counts, self.means, self.squares)
        return threads.take(centres, ends), threads.take(spreads, ends)

    def without(self, ends: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for each earlier event, as if it had been left out."""
        counts, means, squares = (threads.take(it, ends) for it in (self.counts, self.means, self.squares))
        gaps, others = levels - means, np.maximum(counts - 1, 1)
        return self._expected(
            counts - 1, means - gaps / others, np.maximum(squares - gaps**2 * counts / others, 0)
        )

    def z_scores(self, levels: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """Being large for the type adds to being large for the node, but cannot replace it."""
        own, for_type = (levels - centres) / spreads, (levels - self.mean) / self.variance**0.5
        return cast(np.ndarray, own + self.settings.type_weight * np.minimum(own, for_type))

    def _expected(
        self, counts: np.ndarray, means: np.ndarray, squares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A normal model's prediction. A node is never expected to be smaller than it has been."""
        settings = self.settings
        weight = self.pooled / max(self.variance - self.pooled, self.pooled / settings.max_events_for_level)
        centres = (counts * means + weight * self.mean) / (counts + weight)
        prior = settings.events_for_spread
        variances = (squares + prior * self.pooled) / (np.maximum(counts - 1, 0) + prior)
        spreads = np.sqrt(variances + self.pooled / (counts + weight))
        return np.where(counts > 0, np.maximum(centres, means), centres), spreads
