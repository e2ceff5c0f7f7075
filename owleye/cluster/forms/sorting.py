"""Sorts, and what follows from them. Equal values are shared among partitions, so no tie overloads one."""

from collections.abc import Callable, Sequence
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from owleye import ranking
from owleye.arrays import lists, sorting
from owleye.cluster.exchange import exchange, shuffle
from owleye.cluster.forms.arrays import full
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, Range, apply, form_of, unsupported
from owleye.cluster.routes import Route, reduced

SAMPLED = 64  # rows for each partition, from which its bounds are chosen


def _sample(length: Length) -> np.ndarray:
    count = min(SAMPLED * length.partitions, length)
    return np.sort(np.random.default_rng(0).choice(int(length), count, replace=False))


@form_of(np.sort, sorting.sort)
def sort(values: Partitioned) -> Partitioned:
    workers, partitions = values.workers, values.length.partitions
    if not len(values):
        return values
    sample = np.sort(values[_sample(values.length)])
    places = np.arange(1, partitions) * len(sample) // partitions
    bounds = sample[places]
    below, within = sample.searchsorted(bounds), sample.searchsorted(bounds, "right")
    shares = (places - below) / (within - below)  # of the values that equal a bound, which go before it

    def cut(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rising = np.sort(own)
        first, end = rising.searchsorted(bounds), rising.searchsorted(bounds, "right")
        return np.diff(first + (shares * (end - first)).astype(int), prepend=0, append=len(own)), rising

    sent = workers.map(cut, values.blocks)
    counts = np.array(workers.results(itemgetter(0), sent))
    return Partitioned(
        Length(workers, counts.sum(axis=0)), workers.map(np.sort, exchange(workers, sent, counts, 1))
    )


@form_of(np.partition)
def partition(values: Partitioned, _: int) -> Partitioned:
    return sort(values)


@form_of(np.unique)
def unique(values: Partitioned) -> Partitioned:
    workers = values.workers
    rising = sort(Partitioned.of(workers, workers.map(np.unique, values.blocks)))
    if not len(rising):
        return rising
    firsts = np.array(rising.length.firsts)
    lasts = rising[firsts - 1]
    before = [lasts[at : at + bool(first)] for at, first in enumerate(firsts)]
    return Partitioned.of(workers, workers.map(np.setdiff1d, rising.blocks, before))


@form_of(np.searchsorted)
def searchsorted(rising: Partitioned, values: Partitioned, side: Any = "left") -> Partitioned:
    length, filled = rising.length, np.flatnonzero(rising.length.sizes)
    lasts = rising[length.bounds[filled + 1] - 1]
    route = Route(
        rising.workers,
        values.blocks,
        lambda keys: filled[lasts[:-1].searchsorted(keys, side)],
        length.partitions,
    )
    found = route.fetch(
        lambda keys, own, first: first + own.searchsorted(keys, side), rising.blocks, length.firsts
    )
    return Partitioned(values.length, rising.workers.map(getitem, found, route.places))


@form_of(np.quantile)
def quantile(values: Partitioned, shares: Any, method: Any = "linear") -> Any:
    places = np.multiply(np.ravel(shares), len(values) - 1)
    if method == "nearest":
        return sort(values)[np.rint(places).astype(int)].reshape(np.shape(shares))
    if method != "linear":
        raise unsupported(f"quantiles by the method {method!r}")
    around = np.minimum(places.astype(int)[:, None] + [0, 1], len(values) - 1)
    pairs = sort(values)[around.ravel()].reshape(-1, 2)
    return np.reshape([*map(np.quantile, pairs, (places % 1).tolist())], np.shape(shares))[()]


@form_of(sorting.quantiles)
def quantiles(values: Any, shares: Sequence[float]) -> np.ndarray:
    values = sorting.without_nan(values)
    return np.asarray(quantile(values, shares) if len(values) else np.full(len(shares), np.nan))


@form_of(ranking.ranks)
def ranks(scores: Partitioned) -> Partitioned:
    return searchsorted(sort(-scores), -scores) + 1


@form_of(sorting.inverse)
def inverse(order: Partitioned, count: Length) -> Partitioned:
    places = full(count, -1, np.int32 if len(order) < 2**31 else np.int64)
    places[order] = Range(order.length)
    return places


@form_of(sorting.lowest)
def lowest(values: Partitioned, count: int) -> np.ndarray:
    def own_lowest(own: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        places = sorting.lowest(own, count) if len(own) else np.zeros(0, int)
        return first + places, own[places]

    found = values.workers.results(own_lowest, values.blocks, values.length.firsts)
    places, least = map(np.concatenate, zip(*found, strict=True))
    return np.asarray(places[sorting.lowest(least, count)])


@form_of(sorting.lexical_order)
def lexical_order(*keys: Partitioned) -> Partitioned:
    length, workers = keys[0].length, keys[0].workers
    keys, partitions = (*keys, Range(length).astype(np.uint64)), length.partitions
    sample = [key[_sample(length)] for key in keys]
    chosen = sorting.lexical_order(*sample)[np.arange(1, partitions) * len(sample[0]) // partitions]
    bounds = [key[chosen] for key in sample]

    def addressed(*own: np.ndarray) -> tuple[np.ndarray, Any]:
        order = sorting.lexical_order(*map(np.concatenate, zip(own, bounds, strict=True)))
        receivers = np.empty(len(order), np.int32)
        receivers[order] = np.cumsum(order >= len(own[0]))
        return receivers[: len(own[0])], own

    pieces, sizes = shuffle(workers, addressed, partitions, *(key.aligned(length).blocks for key in keys))
    order = workers.map(lambda own: own[-1][sorting.lexical_order(*own)].astype(np.int32), pieces)
    return Partitioned(Length(workers, sizes), order)


def _among_equal(
    hashes: Partitioned,
    values: Partitioned,
    ufunc: np.ufunc,
    combined: Callable[..., np.ndarray] | None = None,
) -> Partitioned:
    """Each partition reduces the values of its equal hashes. One worker then combines those of a hash."""
    workers, partitions = hashes.workers, hashes.length.partitions
    route = Route(
        workers, hashes.blocks, lambda keys: ((keys >> 32) * partitions >> 32).astype(int), partitions
    )

    def reduce(places: np.ndarray, own: np.ndarray) -> np.ndarray:
        return reduced(ufunc, places, places.max(initial=-1) + 1, own)

    def of_all(keys: np.ndarray, own: np.ndarray) -> np.ndarray:
        places = sorting.numbered(keys)[1]
        return reduce(places, own)[places]

    parts = route.send(workers.map(reduce, route.places, values.aligned(hashes.length).blocks))
    return Partitioned(
        hashes.length, workers.map(getitem, route.fetch(combined or of_all, parts), route.places)
    )


@form_of(sorting.copies)
def copies(hashes: Partitioned) -> Partitioned:
    return _among_equal(hashes, full(hashes.length, 1, np.int32), np.add)


@form_of(sorting.largest_among_equal)
def largest_among_equal(hashes: Partitioned, values: Partitioned) -> Partitioned:
    return _among_equal(hashes, values, np.maximum)


@form_of(sorting.earlier_copies)
def earlier_copies(hashes: Partitioned) -> Partitioned:
    def in_earlier_partitions(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
        (starts, order), out = sorting.equal_hashes(keys), np.empty_like(counts)
        before = np.cumsum(counts[order]) - counts[order]
        out[order] = before - before[starts[lists.owners_of(starts)]]
        return out

    before = _among_equal(hashes, full(hashes.length, 1), np.add, in_earlier_partitions)
    return before + apply(sorting.earlier_copies, hashes)
