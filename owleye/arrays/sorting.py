"""Sorts, and what follows from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Hashes, Ints, compiled
from owleye.arrays.lists import grouped, largest, owners_of
from owleye.arrays.operations import operation

_KEY_TYPES = [np.dtype(each) for each in (np.int32, np.uint64, np.float64)]  # as sorting.c numbers them
_MARGIN = 1024  # places of the sample on each side of a quantile: over five standard errors
_WORDS_PER_KEY = 16  # of a bitmap, beyond which a sort is faster
_LISTED = 64  # hashes in each list, when they are grouped by their first bits


@operation
def sort(values: np.ndarray) -> np.ndarray:
    """In place, and also returned."""
    parts = [values]
    while len(parts) < threads.count() and len(parts[0]) > 4 * threads.CHUNK:
        threads.each(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    threads.each(np.ndarray.sort, parts)
    return values


def without_nan(values: np.ndarray) -> np.ndarray:
    return threads.without(values, threads.where(np.isnan, values))


def median(values: np.ndarray) -> float:
    return float(quantiles(values, [0.5])[0])


@operation
def quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """As `np.nanquantile`. A sample shows which of them need to be sorted."""
    if not len(values := without_nan(values)):
        return np.full(len(shares), np.nan)
    places = np.multiply(shares, len(values) - 1)
    sample = np.sort(values[:: len(values) // threads.CHUNK + 1])

    def around(place: float) -> float:
        def near(part: slice) -> tuple[int, np.ndarray]:
            own = values[part]
            return int(np.count_nonzero(own < low)), own[(own >= low) & (own <= high)]

        middle = int(place * len(sample) / len(values))
        low, high = sample.take([middle - _MARGIN, middle + _MARGIN], mode="clip")
        below, between = zip(*threads.each(near, threads.chunks(len(values))), strict=True)
        first, pool = int(place) - sum(below), np.concatenate(between)
        if not 0 <= first < len(pool) - 1:  # the sample misled, as it may where the values have a rhythm
            first, pool = int(place), np.append(values, values.max())
        return float(np.quantile(np.partition(pool, [first, first + 1])[first : first + 2], place % 1))

    return np.quantile(sample, shares) if len(sample) == len(values) else np.array([*map(around, places)])


@operation
def inverse(order: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` items its place in `order`, or -1."""
    places = np.full(count, -1, np.int32)
    threads.each(
        lambda part: places.put(order[part], np.arange(part.start, part.stop, dtype=np.int32)),
        threads.chunks(len(order)),
    )
    return places


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins, and then their number."""
    changes = threads.where(np.not_equal, values[1:], values[:-1]) + 1
    return np.r_[0, changes, len(values)] if len(values) else np.zeros(1, int)


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes, and is far slower on long arrays."""
    return without_repeats(sort(values.flatten()))


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with `return_inverse`. Indices that lie close enough together need no sort."""
    if keys.dtype in (np.int32, np.int64) and len(keys):
        lowest, highest = threads.extremes(keys)
        if (words := (highest - lowest) // 64 + 1) < min(_WORDS_PER_KEY * len(keys), 2**25):
            found, places = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
            offsets = (keys - keys.dtype.type(lowest)).astype(np.int32, copy=False)
            table = words, np.zeros(words, np.uint64), np.empty(words, np.int32)
            count = _number_keys(len(keys), offsets, *table, found, places)
            return found[:count].astype(keys.dtype) + keys.dtype.type(lowest), places
    rising, inverse = np.unique(keys, return_inverse=True)
    return rising, inverse.astype(np.int32)


def without_repeats(rising: np.ndarray) -> np.ndarray:
    """The first of each run of equal values, moved to the front of `rising`."""

    def compact(part: slice) -> int:
        own, fresh = rising[part], np.empty(part.stop - part.start, bool)
        fresh[:1] = part.start not in continued
        np.not_equal(own[1:], own[:-1], out=fresh[1:])
        kept = own[fresh]
        own[: len(kept)] = kept
        return len(kept)

    parts, filled = threads.chunks(len(rising)), 0
    continued = {part.start for part in parts[1:] if rising[part.start] == rising[part.start - 1]}
    for part, count in zip(parts, threads.each(compact, parts), strict=True):
        if filled < part.start:
            rising[filled : filled + count] = rising[part.start : part.start + count]
        filled += count
    return rising[:filled]


def pair_keys(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """An int64 for each pair of indices, which sorts as the pairs do."""
    return threads.rowwise(lambda high, low: high.astype(np.int64) << 32 | low, ones, others)


def order_within(starts: np.ndarray, *keys: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """Sorts each list of `order` stably and in place, by the first key, then the next. NaN comes last."""
    entries = np.arange(starts[-1], dtype=np.int32) if order is None else order
    keys = tuple(map(np.ascontiguousarray, keys))
    described = np.array([(key.ctypes.data, _KEY_TYPES.index(key.dtype)) for key in keys], np.uint64)

    def sort_lists(lists: slice) -> None:
        longest = np.diff(starts[lists.start : lists.stop + 1]).max(initial=0)
        _sort_lists(lists, starts, len(keys), described, entries, np.empty((2, longest, 2), np.uint64))

    threads.each(sort_lists, threads.list_chunks(starts))
    return entries


@operation
def sorted_lists(owners: np.ndarray, count: int, *keys: np.ndarray) -> tuple[Any, ...]:
    """`starts, order, *keys`: a list for each owner, sorted by the keys, which come back `taken` so."""
    starts, order = grouped(owners, count)
    order_within(starts, *keys, order=order)
    return starts, order, *(threads.taken(key, order) for key in keys)


@operation
def lowest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of a few distinct values, lowest first."""
    count = min(count, len(values))
    chosen = np.argpartition(values, count - 1)[:count]
    return chosen[np.argsort(values[chosen])]


@operation
def lexical_order(owners: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """As `np.lexsort`, but with the most significant key first. That one is a count or an index."""
    highest = int(owners.max(initial=0))
    if shift := (highest // (4 * len(owners) + 1)).bit_length():  # a few entries do not pay for many lists
        owners, keys = owners >> shift, (owners.astype(np.int32), *keys)
    starts, order = grouped(owners, (highest >> shift) + 1)
    return order_within(starts, *keys, order=order)


def equal_hashes(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`starts, order`: a list for each distinct hash, of the places that have it, ascending."""
    bits = (len(hashes) // _LISTED + 1).bit_length()
    order = lexical_order(
        threads.rowwise(lambda part: (part >> (64 - bits)).astype(np.int32), hashes), hashes
    )
    return run_starts(threads.take(hashes, order)).astype(np.int32), order


@operation
def copies(hashes: np.ndarray) -> np.ndarray:
    """How often each one occurs."""
    starts, order = equal_hashes(hashes)
    counts = np.empty(len(hashes), np.int32)
    counts[order] = np.diff(starts)[owners_of(starts)]
    return counts


@operation
def earlier_copies(hashes: np.ndarray) -> np.ndarray:
    """How often each one occurs before its own place."""
    starts, order = equal_hashes(hashes)
    counts = np.empty(len(hashes), int)
    counts[order] = np.arange(len(order)) - starts[owners_of(starts)]
    return counts


@operation
def largest_among_equal(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each entry, the largest value of those with its hash."""
    (starts, order), out = equal_hashes(hashes), np.empty_like(values)
    out[order] = largest(starts, values, order)[owners_of(starts)]
    return out


def places_among(hashes: np.ndarray, few: np.ndarray) -> np.ndarray:
    """Where `hashes` has one of a few. Their low bits rule out most places."""
    possible = np.zeros(1 << 16, bool)
    possible[few.astype(np.uint16)] = True
    places = threads.where(lambda part: possible.take(part.astype(np.uint16)), hashes)
    return places[np.isin(hashes[places], few)]


@compiled
def _sort_lists(
    lists: slice, starts: Ints, count: int, keys: Hashes, order: Ints, scratch: Hashes
) -> None: ...
@compiled
def _number_keys(  # type: ignore[empty-body]
    count: int, keys: Ints, words: int, bits: Hashes, before: Ints, found: Ints, places: Ints
) -> int: ...
