"""Moves rows between partitions, as tasks that each cut some slices from one block."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from owleye.arrays import lists
from owleye.cluster.tasks import joined, rows_of
from owleye.cluster.workers import Blocks, Workers

WIDTH = 4  # events that a row may weigh as much as. What one group sends another is a partition's worth.


def exchange(workers: Workers, blocks: Blocks, counts: np.ndarray, field: int | None = None) -> Blocks:
    """Block i, or one `field` of it, holds `counts[i, j]` rows for each receiver j in turn.

    Each receiver gets a list of pieces, in the order of their senders.
    """
    senders, receivers = counts.shape
    groups = math.ceil(min(max(counts.shape), WIDTH * counts.sum() / workers.partition_size + 1) ** 0.5)
    if np.count_nonzero(counts) > 1.5 * groups * (senders + groups + receivers):
        return _in_two_steps(workers, blocks, counts, field, groups)
    ends = np.cumsum(counts, axis=1)
    spans = np.stack([ends - counts, ends], axis=2)[:, :, None]
    return _pieces(workers, blocks, {(i, j): spans[i, j] for i, j in _filled(counts)}, _homes(senders), field)


def shuffle(
    workers: Workers, function: Callable[..., tuple[np.ndarray, Any]], receivers: int, *columns: Any
) -> tuple[Blocks, np.ndarray]:
    """`function` gives some rows' receivers, and the rows. Returns the pieces, and how many rows each got."""

    def by_receiver(*given: Any) -> tuple[np.ndarray, Any]:
        to, rows = function(*given)
        starts, order = lists.grouped(to, receivers)
        return np.diff(starts), rows_of(rows, order)

    sent = workers.map(by_receiver, *columns)
    counts = np.array(workers.results(itemgetter(0), sent), np.int64)
    return exchange(workers, sent, counts, 1), counts.sum(axis=0)


def _in_two_steps(
    workers: Workers, blocks: Blocks, counts: np.ndarray, field: int | None, groups: int
) -> Blocks:
    """Through groups of senders and of receivers: for n partitions at most 2 n^1.5 tasks, and not n^2."""
    ones, others = (_groups(count, min(groups, count)) for count in counts.shape)
    ends = np.cumsum(np.pad(counts, ((0, 0), (1, 0))), axis=1)
    first = {
        (i, g * len(others) + h): np.array([[ends[i, to.start], ends[i, to.stop]]])
        for g, of in enumerate(ones)
        for h, to in enumerate(others)
        for i in range(of.start, of.stop)
    }
    pieces = _pieces(workers, blocks, first, _homes(len(counts)), field)
    # A group's rows wait at its receivers' worker, so that they cross the network once.
    homes = [(to.start + to.stop) / 2 / counts.shape[1] for _ in ones for to in others]
    between, second = workers.map(whole, pieces, homes=homes), dict[tuple[int, int], np.ndarray]()
    for g, of in enumerate(ones):
        for h, to in enumerate(others):
            stops = np.cumsum(counts[of, to]).reshape(counts[of, to].shape)
            spans = np.stack([stops - counts[of, to], stops], axis=2)
            second |= {(g * len(others) + h, j): spans[:, j - to.start] for j in range(to.start, to.stop)}
    return _pieces(workers, between, second, homes, None)


def _pieces(
    workers: Workers,
    blocks: Blocks,
    spans: dict[tuple[int, int], np.ndarray],
    homes: list[float],
    field: int | None,
) -> Blocks:
    """`spans` are [slices, 2] for each sender and receiver. Every receiver has some."""
    pairs = sorted(spans)
    given = [blocks[i] for i, _ in pairs], [spans[pair] for pair in pairs]
    cut = workers.map(partial(_cut, field), *given, homes=[homes[i] for i, _ in pairs])
    received: Blocks = [[] for _ in range(max(j for _, j in pairs) + 1)]
    for (_, j), piece in zip(pairs, cut, strict=True):
        received[j].append(piece)
    return received


def _filled(counts: np.ndarray) -> list[list[int]]:
    """A receiver with no rows gets an empty piece, which shows their type."""
    filled, idle = counts > 0, np.flatnonzero(~counts.any(axis=0))
    filled[idle * len(counts) // counts.shape[1], idle] = True
    return list(np.argwhere(filled).tolist())


def _groups(count: int, groups: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(at * count // groups for at in range(groups + 1))]


def _homes(count: int) -> list[float]:
    return [(at + 0.5) / count for at in range(count)]


def _cut(field: int | None, block: Any, spans: np.ndarray) -> Any:
    rows = block if field is None else block[field]
    return joined([rows_of(rows, slice(*span)) for span in spans.tolist()])


def whole(block: Any) -> Any:
    """As a task, it joins pieces and keeps them."""
    return block
