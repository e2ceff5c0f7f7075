"""An array whose rows lie on the workers. It does as much of what NumPy's does as the statistics use.

Whatever has a row for each of its rows is partitioned too. Indexing by a NumPy array brings those rows to
this process, and so does `gathered`. Nothing else does: any other attempt is a `TypeError`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import getitem, itemgetter, methodcaller
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.lib.mixins import NDArrayOperatorsMixin

from owleye.arrays.operations import PARTITIONED_FORMS
from owleye.cluster.exchange import exchange, whole
from owleye.cluster.length import Length, partition_of
from owleye.cluster.routes import Route, changed_at, route_to
from owleye.cluster.tasks import joined, rows_of
from owleye.cluster.workers import Blocks, Workers

F = TypeVar("F", bound=Callable[..., Any])
REDUCIBLE = np.add, np.minimum, np.maximum, np.fmin, np.fmax, np.logical_or, np.logical_and  # by partitions


def form_of(*operations: Callable[..., Any]) -> Callable[[F], F]:
    """Makes a function the partitioned form of some operations, or of some of NumPy's functions."""

    def register(form: F) -> F:
        PARTITIONED_FORMS.update(dict.fromkeys(operations, form))
        return form

    return register


def unsupported(what: str) -> TypeError:
    return TypeError(f"a partitioned array does not support {what}")


class Partitioned(NDArrayOperatorsMixin):
    is_partitioned = True

    def __init__(self, length: Length, blocks: Blocks) -> None:
        self.length, self.workers = length, length.workers
        self.hold(blocks)

    @classmethod
    def of(cls, workers: Workers, blocks: Blocks) -> "Partitioned":
        """From blocks whose sizes are not known yet."""
        return cls(Length(workers, workers.results(lambda block: block.shape[0], blocks)), blocks)

    def hold(self, blocks: Blocks) -> None:
        """How it changes in place. The old blocks stay as they are."""
        self.blocks, self._routes, self._chosen = blocks, dict[bytes, Route](), list[Length]()

    def __len__(self) -> int:
        return int(self.length)

    def __repr__(self) -> str:
        return f"<{len(self):,} rows on a cluster>"

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a partitioned array is not to be held by one process")

    __iter__ = __reduce__ = __bool__ = __array__

    @cached_property
    def _no_rows(self) -> Any:
        return self.workers.results(lambda block: block[:0], self.blocks[:1])[0]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self._no_rows.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length, *self._no_rows.shape[1:])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> list["Partitioned"]:
        """Its columns."""
        return [self[:, at] for at in range(self.shape[1])]

    def aligned(self, length: Length) -> "Partitioned":
        """Its first rows, in those partitions."""
        ours, theirs = self.length.bounds, length.bounds
        if np.array_equal(ours, theirs):
            return self
        shared = np.minimum.outer(ours[1:], theirs[1:]) - np.maximum.outer(ours[:-1], theirs[:-1])
        return Partitioned(
            length, self.workers.map(whole, exchange(self.workers, self.blocks, shared.clip(0)))
        )

    def route(self, length: Length) -> Route:
        """For these indices into arrays of that length."""
        if (key := length.bounds.tobytes()) not in self._routes:
            self._routes[key] = route_to(length, self.blocks)
        return self._routes[key]

    def fetched(self, route: Route) -> Blocks:
        """Its rows for each block's distinct indices."""
        return route.fetch(lambda at, block, first: block[at - first], self.blocks, self.length.firsts)

    def chosen(self) -> Length:
        """How many of each partition are true."""
        if not self._chosen:
            self._chosen.append(Length(self.workers, self.workers.results(np.count_nonzero, self.blocks)))
        return self._chosen[0]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Range):
            return self.aligned(key.length)
        if isinstance(key, Partitioned) and key.dtype == bool:
            return Partitioned(key.chosen(), apply(lambda mask, block: block[mask], key, self).blocks)
        if isinstance(key, Partitioned):
            route = key.route(self.length)
            return Partitioned(key.length, self.workers.map(getitem, self.fetched(route), route.places))
        if isinstance(key, slice):
            return self._slice(key)
        if isinstance(key, str):
            return apply(itemgetter(key), self)
        if isinstance(key, tuple):
            return apply(itemgetter((slice(None), *key[1:])), self)[key[0]]
        return self._rows(np.ravel(key))[0] if np.ndim(key) == 0 else self._rows(np.asarray(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, slice | Range):
            assert isinstance(key, Range) or key == slice(None)
            self.hold(apply(lambda block, own: _assigned(block, ..., own), self, value).blocks)
        elif isinstance(key, Partitioned) and key.dtype == bool:
            mask = key.aligned(self.length)
            values = _column(value, mask.chosen())
            self.hold(self.workers.map(_assigned, self.blocks, mask.blocks, values))
        elif isinstance(key, Partitioned):
            self.change(None, key, value)
        else:
            owners, rows = self._owners(key), np.broadcast_to(value, (len(key), *np.shape(value)[1:]))
            places = [key[own] - first for own, first in zip(owners, self.length.firsts, strict=True)]
            self.hold(self.workers.map(_assigned, self.blocks, places, [rows[own] for own in owners]))

    def change(self, ufunc: np.ufunc | None, indices: "Partitioned", value: Any) -> None:
        """`ufunc.at`, or without one an assignment."""

        def changes(own: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
            return own, np.broadcast_to(rows, (len(own), *np.shape(rows)[1:]))

        columns = indices.blocks, _column(value, indices.length)
        self.hold(changed_at(self.length, self.blocks, ufunc, changes, *columns))

    def _slice(self, rows: slice) -> "Partitioned":
        if rows.start is not None or rows.step is not None:
            raise unsupported("a slice with a start or a step")
        if rows.stop is None or isinstance(rows.stop, Length):
            return self if rows.stop is None else self.aligned(rows.stop)
        stop = rows.indices(len(self))[1]
        return self.aligned(Length(self.workers, np.diff(self.length.bounds.clip(max=stop))))

    def _owners(self, indices: np.ndarray) -> list[np.ndarray]:
        """For each partition, which of some indices it holds."""
        owners = partition_of(self.length.bounds, indices)
        return [np.flatnonzero(owners == at) for at in range(self.length.partitions)]

    def _rows(self, indices: np.ndarray) -> Any:
        if indices.dtype == bool and indices.shape == (len(self),):
            indices = np.flatnonzero(indices)
        if not len(indices):
            return self._no_rows
        if indices.ndim > 1 or indices.dtype.kind not in "iu":
            raise unsupported(f"an index of {indices.dtype} with the shape {indices.shape}")
        if indices.min() < -len(self) or indices.max() >= len(self):
            raise IndexError(f"an index is out of bounds for {len(self):,} rows")
        indices = np.where(indices < 0, indices + len(self), indices)
        asked = [(at, own) for at, own in enumerate(self._owners(indices)) if len(own)]
        places = [indices[own] - self.length.bounds[at] for at, own in asked]
        homes = [(at + 0.5) / self.length.partitions for at, _ in asked]
        found = self.workers.map(rows_of, [self.blocks[at] for at, _ in asked], places, homes=homes)
        return rows_of(
            joined(self.workers.gather(found)), np.concatenate([own for _, own in asked]).argsort()
        )

    def __array_function__(self, function: Any, _: Any, given: Any, named: Any) -> Any:
        return (
            PARTITIONED_FORMS[function](*given, **named) if function in PARTITIONED_FORMS else NotImplemented
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **named: Any) -> Any:
        if method == "reduce":
            return self._reduced(ufunc, partial(ufunc.reduce, **named), **named)
        if method == "at":
            return given[0].change(ufunc, *given[1:])
        if method != "__call__" or ufunc.nout > 1:
            return NotImplemented
        if "out" not in named:
            return apply(ufunc, *given, **named)
        (out,) = named.pop("out")
        out.hold(apply(lambda block, *own: ufunc(*own, out=block.copy(), **named), out, *given).blocks)
        return out

    def _reduced(self, ufunc: np.ufunc, reduce: Callable[[Any], Any], **named: Any) -> Any:
        if ufunc not in REDUCIBLE or named.get("axis") or (ufunc is np.add and named.get("initial")):
            raise unsupported(f"{ufunc.__name__}.reduce with {named}")

        def dense(block: Any) -> Any:
            found = reduce(block)
            return found.toarray()[0] if sp.issparse(found) else found

        filled = [at for at, size in enumerate(self.length.sizes) if size] or [0]
        homes = [(at + 0.5) / self.length.partitions for at in filled]
        found = self.workers.gather(self.workers.map(dense, [self.blocks[at] for at in filled], homes=homes))
        return ufunc.reduce(np.array(found), axis=0)

    def sum(self, **named: Any) -> Any:
        return self._reduced(np.add, methodcaller("sum", **named), **named)

    def min(self, **named: Any) -> Any:
        return self._reduced(np.minimum, methodcaller("min", **named), **named)

    def max(self, **named: Any) -> Any:
        return self._reduced(np.maximum, methodcaller("max", **named), **named)

    def any(self) -> bool:
        return bool(self._reduced(np.logical_or, np.any))

    def all(self) -> bool:
        return bool(self._reduced(np.logical_and, np.all))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def argmax(self) -> int:
        def own_highest(own: np.ndarray, first: int) -> list[tuple[int, Any]]:
            return [(first + int(own.argmax()), own.max())] if len(own) else []

        found = self.workers.results(own_highest, self.blocks, self.length.firsts)
        places, values = zip(*chain(*found), strict=True)
        return int(places[np.argmax(values)])

    def copy(self) -> "Partitioned":
        return Partitioned(self.length, self.blocks)

    def item(self, at: int) -> Any:
        return self._rows(np.array([at])).item()

    def mean(self, dtype: Any = float) -> Any:
        return self.sum(dtype=dtype) / len(self)

    def std(self) -> Any:
        return np.sqrt(((self - self.mean()) ** 2).mean())

    def astype(self, dtype: Any, copy: bool = True) -> "Partitioned":
        return apply(methodcaller("astype", dtype), self)

    def clip(self, *given: Any, **named: Any) -> "Partitioned":
        return apply(methodcaller("clip", *given, **named), self)

    def __matmul__(self, matrix: np.ndarray) -> "Partitioned":
        return apply(lambda block: block @ matrix, self)


class Range(Partitioned):
    """0, 1, 2 and so on. As indices they move no rows."""

    def __init__(self, length: Length) -> None:
        bounds = length.bounds.tolist()
        super().__init__(length, length.workers.map(np.arange, bounds[:-1], bounds[1:]))


@dataclass(frozen=True)
class _Argument:
    at: int


def apply(function: Callable[..., Any], *given: Any, **named: Any) -> Partitioned:
    """`function` on each partition. The arguments may be partitioned, or lists of such, or anything short."""
    arrays: list[Partitioned] = []

    def marked(value: Any) -> Any:
        if isinstance(value, Partitioned):
            arrays.append(value)
            return _Argument(len(arrays) - 1)
        return [*map(marked, value)] if isinstance(value, list) else value

    call = _Call(function, [*map(marked, given)], named)
    length = arrays[0].length
    assert all(len(each) == length for each in arrays)
    return Partitioned(length, length.workers.map(call, *(each.aligned(length).blocks for each in arrays)))


@dataclass(frozen=True)
class _Call:
    func: Callable[..., Any]
    given: list[Any]
    named: dict[str, Any]

    def __call__(self, *blocks: Any) -> Any:
        def filled(value: Any) -> Any:
            if isinstance(value, _Argument):
                return blocks[value.at]
            return [*map(filled, value)] if isinstance(value, list) else value

        return self.func(*filled(self.given), **self.named)


def unpacked(length: Length, blocks: Blocks, fields: Any) -> Iterator[Partitioned]:
    """An array for each of some fields of the blocks, which are tuples or dicts."""
    return (Partitioned(length, length.workers.map(itemgetter(each), blocks)) for each in fields)


def _column(value: Any, length: Length) -> Blocks:
    return value.aligned(length).blocks if isinstance(value, Partitioned) else [value] * length.partitions


def _assigned(block: np.ndarray, key: Any, value: Any) -> np.ndarray:
    out = block.copy()
    out[key] = value
    return out
