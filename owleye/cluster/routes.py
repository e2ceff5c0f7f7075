"""Questions to the partitions that hold the answers. A partition asks about each key once, even a hub's."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from owleye.arrays import sorting
from owleye.cluster.exchange import exchange, shuffle, whole
from owleye.cluster.length import Length, partition_of
from owleye.cluster.workers import Blocks, Workers


class Route:
    """From blocks of keys to their owners, and back. `owner_of` must not fall as the keys rise."""

    def __init__(
        self, workers: Workers, keys: Blocks, owner_of: Callable[[np.ndarray], np.ndarray], owners: int
    ) -> None:
        def asked(own: np.ndarray) -> tuple[np.ndarray, ...]:
            found, places = sorting.numbered(own)
            return np.bincount(owner_of(found), minlength=owners), found, places

        found, self._workers = workers.map(asked, keys), workers
        self.places = workers.map(itemgetter(2), found)  # of each key, among its block's distinct ones
        self._counts = np.array(workers.results(itemgetter(0), found))
        self._keys = workers.map(whole, exchange(workers, found, self._counts, 1))

    def send(self, blocks: Blocks) -> Blocks:
        """A row for each distinct key of a block, to that key's owner."""
        return exchange(self._workers, blocks, self._counts)

    def fetch(self, answer: Callable[..., Any], *columns: Any) -> Blocks:
        """A row for each distinct key of a block. Each owner gives `answer(keys, *columns)`."""
        return exchange(self._workers, self._workers.map(answer, self._keys, *columns), self._counts.T)


def route_to(length: Length, indices: Blocks) -> Route:
    return Route(length.workers, indices, partial(partition_of, length.bounds), length.partitions)


def changed_at(
    length: Length, blocks: Blocks, ufunc: np.ufunc | None, changes: Callable[..., Any], *columns: Any
) -> Blocks:
    """`ufunc.at` on an array's blocks, or without one an assignment. `changes` gives indices and rows."""
    bounds = length.bounds

    def addressed(*given: Any) -> tuple[np.ndarray, Any]:
        indices, rows = changes(*given)
        if ufunc is not None:
            indices, places = sorting.numbered(indices)
            rows = reduced(ufunc, places, len(indices), rows)
        return partition_of(bounds, indices), (indices, rows)

    def changed(block: np.ndarray, first: int, received: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        out, (indices, rows) = block.copy(), received
        if ufunc is None:
            out[indices - first] = rows
        else:
            _apply_at(ufunc, out, indices - first, rows)
        return out

    pieces, _ = shuffle(length.workers, addressed, length.partitions, *columns)
    return length.workers.map(changed, blocks, length.firsts, pieces)


def reduced(ufunc: np.ufunc, places: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
    """The sum, or an extreme, of the rows at each of `count` places. None is without a row."""
    out = np.zeros((count, *rows.shape[1:]), rows.dtype)
    if ufunc is not np.add:
        out[places] = rows
    _apply_at(ufunc, out, places, rows)
    return out


def _apply_at(ufunc: np.ufunc, out: np.ndarray, places: np.ndarray, rows: np.ndarray) -> None:
    """A column at a time, for NumPy is only fast on one."""
    with np.errstate(invalid="ignore"):
        for column, own in [(out, rows)] if out.ndim == 1 else zip(out.T, rows.T, strict=True):
            ufunc.at(column, places, own.astype(out.dtype, copy=False))
