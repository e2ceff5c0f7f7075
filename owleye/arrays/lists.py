"""Lists that lie end to end: list i is entries `starts[i]` to `starts[i + 1]`."""

from functools import reduce
from typing import Any

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Doubles, Floats, Ints, Words, compiled
from owleye.arrays.operations import operation

IN_PLACE = np.zeros(0, np.int32)  # in place of indices: each entry has its own value


@operation
def count_of(starts: np.ndarray) -> int:
    """How many lists there are."""
    return len(starts) - 1


@operation
def starts_of(counts: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


@operation
def grouped(owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`starts, order`: a stable sort by owner, in linear time. Owners run from 0 to `count` - 1."""
    owners = np.ascontiguousarray(owners, np.int32)
    parts = max(min(threads.count(), len(owners) // max(count, threads.CHUNK)), 1)
    spans = [slice(at * len(owners) // parts, (at + 1) * len(owners) // parts) for at in range(parts)]
    places, starts = np.zeros((parts, count), np.int32), np.empty(count + 1, np.int32)
    if any(threads.each(lambda at: _count_owners(spans[at], owners, count, places[at]), range(parts))):
        raise IndexError(f"an owner is out of the range of {count:,}")
    _first_places(parts, count, places, starts)
    order = np.empty(len(owners), np.int32)
    threads.each(lambda at: _place_entries(spans[at], owners, places[at], order), range(parts))
    return starts, order


@operation
def counted(owners: np.ndarray, count: int) -> np.ndarray:
    """How many entries each owner has. Those out of range, such as -1, are not counted."""
    owners, counts = (
        np.ascontiguousarray(owners, np.int32),
        threads.PerThread(lambda: np.zeros(count, np.int32)),
    )
    threads.each(lambda part: _count_owners(part, owners, count, counts()), threads.chunks(len(owners)))
    return reduce(np.add, counts.all())


@operation
def owners_of(starts: np.ndarray) -> np.ndarray:
    """The list that each entry is in."""
    out = np.empty(starts[-1], np.int32)
    threads.each(lambda lists: _name_owners(lists, starts, out), threads.list_chunks(starts))
    return out


@operation
def slices(entries: np.ndarray, first: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`starts, entries` of new lists: list i has `counts[i]` of these entries, from `first[i]` on."""
    starts = starts_of(counts)
    out = np.empty(starts[-1], np.int32)
    threads.each(lambda lists: _copy_slices(lists, starts, first, entries, out), threads.list_chunks(starts))
    return starts, out


@operation
def sums(starts: np.ndarray, values: np.ndarray, indices: np.ndarray = IN_PLACE) -> np.ndarray:
    """Of each list's values, or rows of them. Sums of uint32 wrap round, and so are exact."""
    loop: Any = {"f": _sum_floats, "d": _sum_doubles}.get(values.dtype.char, _sum_words)
    out, values = np.empty((len(starts) - 1, *values.shape[1:]), values.dtype), np.ascontiguousarray(values)
    source = len(indices), indices, int(np.prod(values.shape[1:])), values
    threads.each(lambda lists: loop(lists, starts, *source, out), threads.list_chunks(starts))
    return out


@operation
def largest(starts: np.ndarray, values: np.ndarray, indices: np.ndarray = IN_PLACE) -> np.ndarray:
    """Of each list's values, and NaN for an empty list."""
    loop = _largest_floats if values.dtype == np.float32 else _largest_doubles
    out, source = np.empty(len(starts) - 1, values.dtype), (len(indices), indices, values)
    threads.each(lambda lists: loop(lists, starts, *source, out), threads.list_chunks(starts))
    return out


@compiled
def _count_owners(entries: slice, owners: Ints, count: int, counts: Ints) -> int: ...  # type: ignore[empty-body]
@compiled
def _first_places(parts: int, count: int, places: Ints, starts: Ints) -> None: ...
@compiled
def _place_entries(entries: slice, owners: Ints, places: Ints, order: Ints) -> None: ...
@compiled
def _name_owners(lists: slice, starts: Ints, owners: Ints) -> None: ...
@compiled
def _copy_slices(lists: slice, starts: Ints, first: Ints, entries: Ints, out: Ints) -> None: ...
@compiled
def _sum_floats(
    lists: slice, starts: Ints, count: int, at: Ints, width: int, of: Floats, out: Floats
) -> None: ...
@compiled
def _sum_doubles(
    lists: slice, starts: Ints, count: int, at: Ints, width: int, of: Doubles, out: Doubles
) -> None: ...
@compiled
def _sum_words(
    lists: slice, starts: Ints, count: int, at: Ints, width: int, of: Words, out: Words
) -> None: ...
@compiled
def _largest_floats(lists: slice, starts: Ints, count: int, at: Ints, of: Floats, out: Floats) -> None: ...
@compiled
def _largest_doubles(lists: slice, starts: Ints, count: int, at: Ints, of: Doubles, out: Doubles) -> None: ...
