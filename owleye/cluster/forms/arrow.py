"""Columns of cells. Equal cells meet at one owner, which compares the cells and not their hashes."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.arrays import arrow, lists, sorting, threads
from owleye.cluster.column import Column, computed, owners_of_cells
from owleye.cluster.exchange import exchange
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, Range, apply, form_of
from owleye.cluster.tasks import spans_of
from owleye.cluster.workers import Blocks
from owleye.io import identity

form_of(arrow.computed)(computed)


class _AtOwners:
    """The distinct cells of each block, each with its first place in the column. A hub is one such cell."""

    def __init__(self, cells: Column, owners: int) -> None:
        def by_owner(own: pa.Array, before: int) -> tuple[Any, ...]:
            distinct, codes = arrow.encoded(own)
            starts, order = lists.grouped(owners_of_cells(distinct, owners), owners)
            first = (arrow.first_places(codes) + before).astype(np.min_scalar_type(-rows))
            places = threads.decoded(sorting.inverse(order, len(order)), codes)
            return np.diff(starts), (distinct.take(order), first[order]), places

        self._workers, self._length, rows = cells.workers, cells.length, len(cells) + 1
        sent = self._workers.map(by_owner, cells.blocks, cells.length.firsts)
        self._counts = np.array(self._workers.results(itemgetter(0), sent), np.int64)
        self._places = self._workers.map(itemgetter(2), sent)
        self.received = exchange(self._workers, sent, self._counts, 1)

    def answered(self, answers: Blocks) -> Partitioned:
        """From a number for each cell that the owners received, to one for each of the column, or -1."""
        back = exchange(self._workers, answers, self._counts.T)
        return Partitioned(self._length, self._workers.map(threads.decoded, back, self._places))


def _first_among(own: tuple[pa.Array, np.ndarray], others: tuple[pa.Array, np.ndarray]) -> np.ndarray:
    return threads.decoded(others[1], arrow.places_in(own[0], others[0]))


@form_of(arrow.attempted)
def attempted(function: Callable[..., Any], cells: Column, refusal: type[Exception]) -> Any:
    found = apply(arrow.attempted, function, cells, refusal)
    kinds = cells.workers.results(type, found.blocks)
    if type(None) in kinds:
        return None
    return Column(found.length, found.blocks) if issubclass(kinds[0], pa.Array) else found


@form_of(arrow.concatenated)
def concatenated(*columns: Column) -> Column:
    sizes = [size for each in columns for size in each.length.sizes]
    return Column(Length(columns[0].workers, sizes), [block for each in columns for block in each.blocks])


@form_of(arrow.encoded)
def encoded(cells: Column) -> tuple[Column, Partitioned]:
    def numbers(is_first: np.ndarray, before: int) -> np.ndarray:
        return np.cumsum(is_first, dtype=np.int32) + np.int32(before - 1)

    workers, sent = cells.workers, _AtOwners(cells, cells.workers.partitions_for(len(cells)))
    first = sent.answered(workers.map(lambda own: _first_among(own, own), sent.received))
    is_first = first == Range(cells.length)
    counted = Partitioned(cells.length, workers.map(numbers, is_first.blocks, is_first.chosen().firsts))
    return cells.filter(is_first).evened(), decoded(counted, first)


@form_of(arrow.encoded_together)
def encoded_together(*columns: Column) -> tuple[Column, list[Partitioned]]:
    distinct, codes = encoded(concatenated(*columns))
    spans = spans_of(len(each.blocks) for each in columns)
    return distinct, [Partitioned(it.length, codes.blocks[at]) for it, at in zip(columns, spans, strict=True)]


@form_of(identity.numbered)
def numbered(*columns: Column) -> tuple[Column, list[Partitioned]]:
    """In the order of their owners, which takes half the exchanges that `encoded` does."""
    workers, length, count = columns[0].workers, columns[0].length, len(columns)
    ends = apply(lambda *own: pa.concat_arrays([it.cast(pa.int64()) for it in own]), *columns).blocks
    sent = _AtOwners(Column(Length(workers, np.multiply(length.sizes, count)), ends), length.partitions)
    found = workers.map(lambda own: arrow.encoded(own[0]), sent.received)
    distinct = Column.of(workers, workers.map(itemgetter(0), found))
    codes = sent.answered(workers.map(lambda own, before: own[1] + before, found, distinct.length.firsts))
    parts = (workers.map(partial(_part, at, count), codes.blocks) for at in range(count))
    return distinct, [Partitioned(length, blocks) for blocks in parts]


def _part(at: int, count: int, values: np.ndarray) -> np.ndarray:
    return np.split(values, count)[at]


@form_of(arrow.first_places)
def first_places(codes: Partitioned) -> Partitioned:
    def found(own: np.ndarray, highest: int, before: int) -> np.ndarray:
        return np.flatnonzero(np.diff(np.maximum.accumulate(own).clip(min=highest), prepend=highest)) + before

    workers = codes.workers
    earlier = np.maximum.accumulate([-1, *workers.results(partial(np.max, initial=-1), codes.blocks)])
    return Partitioned.of(
        workers, workers.map(found, codes.blocks, earlier[:-1].tolist(), codes.length.firsts)
    )


@form_of(arrow.places_in)
def places_in(cells: Any, others: Any) -> Any:
    """Either may be a short array in this process. If `cells` is, so is the result."""
    if not isinstance(others, Column):
        return apply(arrow.places_in, cells, others)
    workers = others.workers
    if not isinstance(cells, Column):
        found = np.full(len(cells), -1)
        hits = workers.results(partial(_hits, cells), others.blocks, others.length.firsts)
        for which, places in reversed(hits):
            found[which] = places
        return found
    owners = workers.partitions_for(max(len(cells), len(others)))
    asked, held = _AtOwners(cells, owners), _AtOwners(others, owners)
    return asked.answered(workers.map(_first_among, asked.received, held.received))


def _hits(cells: pa.Array, others: pa.Array, before: int) -> tuple[np.ndarray, np.ndarray]:
    which = np.flatnonzero((places := arrow.places_in(cells, others)) >= 0)
    return which, places[which] + np.int64(before)


@form_of(threads.decoded)
def decoded(values: Any, codes: Partitioned, empty: Any = -1) -> Partitioned:
    if not isinstance(values, Partitioned):
        return apply(threads.decoded, values, codes, empty)

    def answer(at: np.ndarray, own: np.ndarray, first: int) -> np.ndarray:
        return threads.decoded(own, np.where(at < 0, -1, at - first), empty)

    route = codes.route(values.length)
    found = route.fetch(answer, values.blocks, values.length.firsts)
    return Partitioned(codes.length, values.workers.map(np.take, found, route.places))
