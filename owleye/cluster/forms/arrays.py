"""Making, combining and choosing from arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from owleye.arrays import operations, threads
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, Range, apply, form_of, unsupported
from owleye.cluster.tasks import joined

for _function in np.clip, np.nan_to_num, np.full_like, np.zeros_like, np.empty_like:
    form_of(_function)(partial(apply, _function))
form_of(operations.blockwise)(apply)
form_of(operations.arange)(Range)


@form_of(np.where)
def either(mask: Any, ones: Any, others: Any) -> Partitioned:
    return apply(np.where, mask, ones, others)


def _looked_up(function: Callable[..., Any], values: Any, *tables: Any, **named: Any) -> Partitioned:
    if any(isinstance(each, Partitioned) for each in tables):
        raise unsupported(f"being the table of {function.__name__}")
    return apply(function, values, *tables, **named)


form_of(np.isin)(partial(_looked_up, np.isin))
form_of(np.interp)(partial(_looked_up, np.interp))


@form_of(threads.rowwise)
def rowwise(function: Callable[..., np.ndarray], *arrays: Any, out: Partitioned | None = None) -> Partitioned:
    found = apply(partial(threads.rowwise, function), *arrays)
    if out is None:
        return found
    out.hold(found.aligned(out.length).blocks)
    return out


@form_of(operations.of_blocks)
def of_blocks(function: Callable[..., Any], *arrays: Partitioned) -> list[Any]:
    return arrays[0].workers.gather(apply(function, *arrays).blocks)


@form_of(operations.gathered)
def gathered(values: Partitioned) -> np.ndarray:
    return joined(values.workers.gather(values.blocks))


@form_of(operations.length)
def length(values: Partitioned) -> Length:
    return values.length


@form_of(operations.full)
def full(count: Length, value: Any, dtype: Any = None) -> Partitioned:
    return Partitioned(count, count.workers.map(partial(np.full, fill_value=value, dtype=dtype), count.sizes))


@form_of(threads.take, threads.taken)
def take(values: Partitioned, indices: Partitioned) -> Partitioned:
    return values[indices]


@form_of(np.flatnonzero)
def flatnonzero(values: Partitioned) -> Partitioned:
    found = values.workers.map(
        lambda own, first: np.flatnonzero(own) + first, values.blocks, values.length.firsts
    )
    return Partitioned(values.chosen(), found)


@form_of(np.count_nonzero)
def count_nonzero(values: Partitioned) -> int:
    return int(values.chosen())


@form_of(np.max)
def largest(values: Partitioned, **named: Any) -> Any:
    return values.max(**named)


@form_of(np.ptp)
def ptp(values: Partitioned) -> Any:
    return values.max() - values.min()


@form_of(threads.where)
def where(test: Callable[..., np.ndarray], *arrays: Partitioned) -> Partitioned:
    return flatnonzero(rowwise(test, *arrays))


@form_of(threads.without)
def without(values: Partitioned, places: Partitioned) -> Partitioned:
    if not len(places):
        return values
    kept = full(values.length, True)
    kept[places] = False
    return values[kept]


@form_of(np.stack)
def stack(arrays: Sequence[Partitioned], axis: int) -> Partitioned:
    assert axis == 1
    return apply(np.stack, [*arrays], axis=1)


@form_of(np.hstack)
def side_by_side(matrices: Sequence[Partitioned]) -> Partitioned:
    return apply(np.concatenate, [*matrices], axis=1)


@form_of(np.column_stack)
def column_stack(arrays: Sequence[Partitioned]) -> Partitioned:
    return apply(np.column_stack, [*arrays])


@form_of(np.concatenate)
def concatenate(arrays: Sequence[Partitioned]) -> Partitioned:
    if len(arrays) == 1:
        return arrays[0]
    filled = [pair for each in arrays for pair in zip(each.length.sizes, each.blocks, strict=True) if pair[0]]
    sizes, blocks = zip(*filled or [(0, arrays[0].blocks[0])], strict=True)
    return Partitioned(Length(arrays[0].workers, sizes), [*blocks])


@form_of(np.split)
def split(values: Partitioned, cuts: Sequence[int]) -> list[Partitioned]:
    """The cuts must lie between partitions, as they do where arrays were concatenated."""
    length, edges = values.length, [0, *values.length.bounds.searchsorted(cuts).tolist(), None]
    assert np.isin(cuts, length.bounds).all()
    parts = map(slice, edges[:-1], edges[1:])
    return [Partitioned(Length(values.workers, length.sizes[it]), values.blocks[it]) for it in parts]


@form_of(np.bincount)
def bincount(owners: Partitioned, weights: Partitioned | None = None, minlength: Any = 0) -> Partitioned:
    totals = full(minlength, 0, int if weights is None else float)
    totals.change(np.add, owners, 1 if weights is None else weights.astype(float))
    return totals
