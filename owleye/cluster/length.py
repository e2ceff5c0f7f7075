"""Where the partitions of an array begin."""

from typing import Any

import numpy as np

from owleye.cluster.workers import Workers


class Length(int):
    """A number of rows, of which partition i has `bounds[i]` to `bounds[i + 1]`. Workers get a plain int."""

    is_partitioned = True
    workers: Workers
    bounds: np.ndarray

    def __new__(cls, workers: Workers, sizes: Any) -> "Length":
        bounds = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
        length = super().__new__(cls, bounds[-1])
        length.workers, length.bounds = workers, bounds
        return length

    def __reduce__(self) -> Any:
        return int, (int(self),)

    @classmethod
    def even(cls, workers: Workers, rows: int, partitions: int) -> "Length":
        return cls(workers, np.diff(np.arange(partitions + 1) * int(rows) // partitions))

    @classmethod
    def for_rows(cls, workers: Workers, rows: int) -> "Length":
        """In as many even partitions as so many events would have."""
        return cls.even(workers, rows, workers.partitions_for(rows))

    @property
    def firsts(self) -> list[int]:
        return list(self.bounds[:-1].tolist())

    @property
    def sizes(self) -> list[int]:
        return list(np.diff(self.bounds).tolist())

    @property
    def partitions(self) -> int:
        return len(self.bounds) - 1


def partition_of(bounds: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return bounds[1:-1].searchsorted(indices, "right")
