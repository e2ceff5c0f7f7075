"""Feature columns. Each is ranked whole by one worker, and its rows then go back to their partitions."""

from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, apply, form_of
from owleye.cluster.workers import Blocks
from owleye.statistics import columns
from owleye.statistics.columns import Columns, Entries
from owleye.statistics.totals import side_by_side


def by_rows_again(length: Length, whole_columns: Blocks, field: int) -> Partitioned:
    """From blocks whose `field` holds all the rows of some columns."""
    workers, bounds, count = length.workers, length.bounds.tolist(), len(whole_columns)
    pieces = [
        workers.map(
            lambda own, first, end: own[field][first:end].copy(),
            [block] * length.partitions,
            bounds[:-1],
            bounds[1:],
            homes=[(at + 0.5) / count] * length.partitions,
        )
        for at, block in enumerate(whole_columns)
    ]
    return Partitioned(length, workers.map(side_by_side, *pieces))


@form_of(columns.free_of_units)
def free_of_units(features: Partitioned) -> Columns:
    def measured(some: Any) -> tuple[Any, ...]:
        found = columns.free_of_units(some, width)
        return found.rarity, found.size, (found.counts, found.tails)

    workers, width = features.workers, features.shape[1]
    groups = min(width, 4 * features.length.partitions)
    cuts = pairwise(at * width // groups for at in range(groups + 1))
    found = workers.map(measured, [features[:, first:end].blocks for first, end in cuts])
    rarity: Any = by_rows_again(features.length, found, 0)
    size: Any = by_rows_again(features.length, found, 1)
    counts, tails = map(np.hstack, zip(*workers.results(itemgetter(2), found), strict=True))
    return Columns(rarity, size, counts, tails)


@form_of(Columns.by_rows)
def by_rows(own: Columns, function: Callable[[Entries], np.ndarray]) -> Partitioned:
    counts, tails = own.counts, own.tails
    return apply(
        lambda rarity, size: Columns(rarity, size, counts, tails).by_rows(function), own.rarity, own.size
    )
