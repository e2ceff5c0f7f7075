"""What the reader's rules need of whole columns, the order of the nodes, and their features."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.arrays import operations, sorting
from owleye.cluster.column import Column, computed
from owleye.cluster.exchange import shuffle
from owleye.cluster.forms.arrays import column_stack, full
from owleye.cluster.length import Length, partition_of
from owleye.cluster.partitioned import Partitioned, apply, form_of
from owleye.cluster.routes import changed_at
from owleye.cluster.tasks import outcome, raised
from owleye.data import features, ids, node_types
from owleye.io import dates, identity, table

CELLS_PER_EVENT = 4  # of a partition, that a worker takes of whole columns at a time
_NEVER = np.iinfo(np.int64).max

for _function in table.mask, table.matches, table.floats:
    form_of(_function)(partial(apply, _function))
for _text in table.plain, table.words, ids.keys, ids.spelled_ids:
    form_of(_text)(partial(computed, _text))


@form_of(operations.of_whole)
def of_whole(function: Callable[..., Any], *arrays: Partitioned) -> Any:
    return raised(arrays[0].workers.results(partial(outcome, function), *([it.blocks] for it in arrays)))[0]


@form_of(operations.of_columns)
def of_columns(function: Callable[[np.ndarray], np.ndarray], matrix: Partitioned) -> np.ndarray:
    step = max(CELLS_PER_EVENT * matrix.workers.partition_size // max(len(matrix), 1), 1)
    some = (matrix[:, first : first + step] for first in range(0, max(matrix.shape[1], 1), step))
    return np.concatenate([of_whole(function, columns) for columns in some])


@form_of(operations.length_beside)
def length_beside(values: Partitioned, count: int) -> Length:
    return Length.for_rows(values.workers, count)


@form_of(operations.rows_held)
def rows_held(_: Partitioned) -> int:
    return 0


@form_of(dates.parsed)
def parsed(text: Column, day_first: bool = False) -> Partitioned:
    first = text.drop_null()[:1]
    return apply(lambda own: dates.parsed(pa.concat_arrays([first, own]), day_first)[len(first) :], text)


@form_of(identity.of_type)
def of_type(values: Partitioned, kind: int, types: int) -> Partitioned:
    found = apply(identity.of_type, values, kind, types)
    return Partitioned(Length(values.workers, np.diff(values.length.bounds // types)), found.blocks)


@form_of(identity.as_they_appear)
def as_they_appear(listed: Any, codes: Any, kinds: np.ndarray, count: Length) -> tuple[Any, Any]:
    def first_cells(row: int, *own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.stack([it.astype(np.int64) * types + kind for it, kind in zip(own, kinds, strict=True)], 1)
        cells = np.flatnonzero(nodes >= 0)
        return nodes.ravel()[cells], before + row * len(own) + cells

    def addressed(own: np.ndarray, node: int) -> tuple[np.ndarray, Any]:
        found = np.flatnonzero(own < _NEVER)
        return partition_of(bounds, own[found]), (own[found], found + node)

    workers, types, rows = count.workers, int(kinds.max()) + 1, codes[0].length
    first, before, sizes = full(Length(workers, np.multiply(count.sizes, types)), _NEVER), 0, list[int]()
    for own in listed:
        first.change(np.minimum, own, operations.arange(own.length) + before)
        before, sizes = before + len(own), sizes + own.length.sizes
    columns = (each.aligned(rows).blocks for each in codes)
    first.hold(changed_at(first.length, first.blocks, np.minimum, first_cells, rows.firsts, *columns))
    # Each partition sorts the nodes that first appear in it, and so never more than it has cells.
    bounds = Length(workers, sizes + [size * len(codes) for size in rows.sizes]).bounds
    pieces, found = shuffle(workers, addressed, len(bounds) - 1, first.blocks, first.length.firsts)
    order = Partitioned(Length(workers, found), workers.map(lambda own: own[1][own[0].argsort()], pieces))
    even: Any = order.aligned(Length.for_rows(workers, len(order)))
    return even, sorting.inverse(even, first.length)


@form_of(node_types.distinct_ids)
def distinct_ids(plain: Any, types: Partitioned, names: Sequence[str], listed: int | None) -> Any:
    if len(ids.spelled_ids(plain).unique()) == len(plain):
        return plain
    typed: Any = apply(node_types.typed_ids, plain, types, tuple(names), listed)
    if len(ids.spelled_ids(typed).unique()) < len(typed):
        raise ValueError(
            "a node id is repeated once the types are put before the ids; rename them with --types"
        )
    return typed


@form_of(features.gathered)
def gathered(blocks: Sequence[tuple[features.Block, Any]], nodes: Length) -> Partitioned:
    tables = []
    for _, pairs in groupby(blocks, lambda pair: id(pair[1])):
        own, (places, *_) = zip(*pairs, strict=True)
        row = np.zeros(sum(len(block.names) for block in own), np.float32)
        if 0 < len(places) < nodes:
            row[:] = np.concatenate([*map(features.stand_ins, own)])
        rows = Partitioned(nodes, nodes.workers.map(partial(np.repeat, row[None], axis=0), nodes.sizes))
        rows[places] = column_stack([block.values for block in own])
        tables.append(rows)
    if tables:
        return column_stack(tables)
    return Partitioned(nodes, nodes.workers.map(lambda size: np.zeros((size, 0), np.float32), nodes.sizes))
