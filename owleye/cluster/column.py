"""A table's column whose cells lie on the workers. It does as much of what Arrow's does as the reader uses.

A slice of it, one cell, or its cells at NumPy indices, come to this process.
"""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.cluster.exchange import shuffle
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, apply
from owleye.cluster.workers import Blocks, Workers


class Column(Partitioned):
    @classmethod
    def of(cls, workers: Workers, blocks: Blocks) -> "Column":
        return cls(Length(workers, workers.results(len, blocks)), blocks)

    @cached_property
    def _no_rows(self) -> pa.Array:
        return pa.array([], self.workers.results(attrgetter("type"), self.blocks[:1])[0])

    @property
    def type(self) -> pa.DataType:
        return self._no_rows.type

    @cached_property
    def null_count(self) -> int:
        return sum(self.workers.results(attrgetter("null_count"), self.blocks))

    def aligned(self, length: Length) -> "Column":
        found = super().aligned(length)
        return self if found is self else Column(length, found.blocks)

    def __getitem__(self, key: Any) -> Any:
        return (
            self._rows(np.arange(*key.indices(len(self)))) if isinstance(key, slice) else self.take([key])[0]
        )

    def take(self, indices: Any) -> Any:
        if not isinstance(indices, Partitioned):
            return self._rows(np.asarray(indices))
        route = indices.route(self.length)
        found = route.fetch(lambda at, own, first: own.take(at - first), self.blocks, self.length.firsts)
        taken = self.workers.map(lambda own, places: own.take(places), found, route.places)
        return Column(indices.length, taken).evened()

    def evened(self) -> "Column":
        return self.aligned(Length.for_rows(self.workers, len(self)))

    def filter(self, mask: Partitioned) -> "Column":
        return Column(mask.chosen(), apply(lambda kept, own: own.filter(kept), mask, self).blocks)

    def drop_null(self) -> "Column":
        if not self.null_count:
            return self
        return Column.of(self.workers, self.workers.map(methodcaller("drop_null"), self.blocks))

    def cast(self, kind: pa.DataType) -> "Column":
        return self if kind == self.type else computed(methodcaller("cast", kind), self)

    def fill_null(self, value: Any) -> "Column":
        return computed(methodcaller("fill_null", value), self)

    def is_null(self) -> "Column":
        return computed(methodcaller("is_null"), self)

    def is_valid(self) -> "Column":
        return computed(methodcaller("is_valid"), self)

    def equals(self, other: "Column") -> bool:
        return all(self.workers.gather(apply(lambda own, its: own.equals(its), self, other).blocks))

    def unique(self) -> "Column":
        """In no order."""

        def addressed(own: pa.Array) -> tuple[np.ndarray, pa.Array]:
            return owners_of_cells(found := own.unique(), owners), found

        owners = self.workers.partitions_for(len(self))
        pieces, _ = shuffle(self.workers, addressed, owners, self.blocks)
        return Column.of(self.workers, self.workers.map(methodcaller("unique"), pieces))

    def to_numpy(self, zero_copy_only: bool) -> Partitioned:
        return apply(methodcaller("to_numpy", zero_copy_only=zero_copy_only), self)

    def to_pylist(self) -> list[Any]:
        return list(self[:].to_pylist())


def computed(function: Callable[..., Any], *given: Any, **named: Any) -> Column:
    found = apply(function, *given, **named)
    return Column(found.length, found.blocks)


def owners_of_cells(cells: pa.Array, count: int) -> np.ndarray:
    """The same for equal cells, in every process. Cells that differ may have one owner too."""
    from pandas.util import hash_array

    owners = np.zeros(len(cells), np.int32)
    hashes = hash_array(cells.drop_null().to_numpy(zero_copy_only=False), categorize=False)
    owners[np.asarray(cells.is_valid(), bool)] = hashes % np.uint64(count)
    return owners
