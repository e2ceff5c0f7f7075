"""Shares work among as many threads as PyTorch has.

Where a chunk begins never depends on the number of threads, so neither does any rounding. A chunk's
temporary arrays also stay in the cache, which makes this faster than whole arrays even on one thread.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from owleye.arrays.operations import operation

T = TypeVar("T")

CHUNK = 1 << 17  # values
MAX_THREADS = 16  # some loops take memory for every node on each

_is_shared = ContextVar("is_shared", default=False)


def count() -> int:
    """1 inside work that is being shared already."""
    return 1 if _is_shared.get() else min(torch.get_num_threads(), MAX_THREADS)


def alone(work: Callable[..., T], *given: Any) -> T:
    """`work(*given)` on this thread only, for a caller that has threads of its own."""

    def run() -> T:
        _is_shared.set(True)
        return work(*given)

    return copy_context().run(run)


def each(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """`work(item)` for every item, in their order. Threads take one item at a time, and the caller is one."""
    items = list(items)
    if (threads := min(count(), len(items))) < 2:
        return [*map(work, items)]
    waiting, results = iter(range(len(items))), dict[int, T]()

    def drain() -> None:
        _is_shared.set(True)
        try:
            for at in waiting:
                results[at] = work(items[at])
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, the others stop too

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(copy_context().run, drain) for _ in range(threads - 1)]
        copy_context().run(drain)
    for other in others:
        other.result()
    return [results[at] for at in range(len(items))]


def chunks(rows: int, width: int = 1) -> list[slice]:
    """At least one, which may be empty."""
    size = max(CHUNK // max(width, 1), 1)
    return [slice(start, min(start + size, rows)) for start in range(0, max(rows, 1), size)]


def list_chunks(starts: np.ndarray) -> list[slice]:
    """Runs of whole lists with about a chunk of entries. List i is `starts[i]` to `starts[i + 1]`."""
    size, lists = CHUNK, len(starts) - 1
    by_entries = starts.searchsorted(np.arange(size, starts[-1], size, dtype=starts.dtype)).tolist()
    cuts = sorted({*by_entries, *range(0, lists, size // 2), lists})
    return [slice(*ends) for ends in pairwise(cuts)] or [slice(0, 0)]


@operation
def rowwise(function: Callable[..., np.ndarray], *arrays: Any, out: np.ndarray | None = None) -> np.ndarray:
    """`function(*arrays)`, for a function whose every row depends on the same row of the arrays alone.

    `out` may be one of the arrays.
    """
    parts = chunks(len(arrays[0]), max(array[:1].size for array in arrays))
    if out is None:
        if len(parts) == 1:
            return function(*(array[:] for array in arrays))
        first = function(*(array[:1] for array in arrays))
        out = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)
    each(lambda part: np.copyto(out[part], function(*(array[part] for array in arrays))), parts)
    return out


def extremes(values: np.ndarray) -> tuple[Any, Any]:
    """The least and the largest, as Python's numbers. There must be a value."""
    found = np.array(each(lambda part: (values[part].min(), values[part].max()), chunks(len(values))))
    return found.min().item(), found.max().item()


def cast(values: np.ndarray, dtype: type) -> np.ndarray:
    """As `astype`, and no copy if they have that type."""
    return values if values.dtype == dtype else rowwise(lambda part: part.astype(dtype), values)


@operation
def take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[indices]`. The indices must be in range, counting from either end."""
    out, values = np.empty((len(indices), *values.shape[1:]), values.dtype), np.ascontiguousarray(values)
    parts = chunks(len(indices), values[:1].size)
    each(lambda part: values.take(indices[part], 0, out[part], "wrap"), parts)
    return out


@operation
def decoded(values: np.ndarray, codes: np.ndarray, empty: Any = -1) -> np.ndarray:
    """`values[codes]`, and `empty` where the code is -1."""
    return take(np.append(values, np.array(empty, values.dtype)), codes)


@dataclass(frozen=True, eq=False)
class _Taken:
    values: np.ndarray
    indices: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, part: slice) -> np.ndarray:
        return self.values.take(self.indices[part], 0)


@operation
def taken(values: np.ndarray, indices: np.ndarray) -> Any:
    """`values[indices]` for `rowwise` and `where`, which then take it a chunk at a time."""
    return _Taken(np.ascontiguousarray(values), indices)


@operation
def where(test: Callable[..., np.ndarray], *arrays: Any) -> np.ndarray:
    """The rows for which `test(*arrays)` holds."""

    def found(part: slice) -> np.ndarray:
        return np.flatnonzero(test(*(array[part] for array in arrays))) + part.start

    return np.concatenate(each(found, chunks(len(arrays[0]))))


@operation
def without(values: np.ndarray, places: np.ndarray, in_place: bool = False) -> np.ndarray:
    """`np.delete(values, places)` for ascending places. With none, it is no copy."""
    if not len(places):
        return values
    out = (values if in_place else np.empty_like(values))[: len(values) - len(places)]

    def copy(part: slice) -> None:
        first, end = places.searchsorted([part.start, part.stop])
        kept = np.delete(values[part], places[first:end] - part.start) if first < end else values[part]
        out[part.start - first : part.stop - end] = kept

    list((map if in_place else each)(copy, chunks(len(values))))
    return out


class PerThread(Generic[T]):
    """A value that each thread makes for itself, when it first calls this."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._values = make, dict[int, T]()

    def __call__(self) -> T:
        if (thread := threading.get_ident()) not in self._values:
            self._values[thread] = self._make()
        return self._values[thread]

    def all(self) -> list[T]:
        return [*self._values.values()]
