"""The operations that have a second form, for arrays that are partitioned over a cluster's workers.

Code that is built from them, and from NumPy's own functions, runs on one machine and on a cluster alike. A
function that is handed to one of them may be sent to a worker, so it must not hold a long array itself.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

PARTITIONED_FORMS: dict[Callable[..., Any], Callable[..., Any]] = {}  # `owleye.cluster` fills it


def is_partitioned(value: Any) -> bool:
    return getattr(value, "is_partitioned", False) is True


def operation(function: F) -> F:
    """The partitioned form is called in its place if any positional argument is partitioned."""

    @functools.wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        return (PARTITIONED_FORMS[call] if any(map(is_partitioned, given)) else function)(*given, **named)

    return cast(F, call)


@operation
def blockwise(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)`, which has a row for each of theirs. A cluster calls it on each partition."""
    return function(*arrays)


@operation
def of_blocks(function: Callable[..., T], *arrays: Any) -> list[T]:
    """A small result for each partition. One machine has one."""
    return [function(*arrays)]


@operation
def of_whole(function: Callable[..., T], *arrays: Any) -> T:
    """A small result that needs every row. On a cluster one worker takes these arrays whole."""
    return function(*arrays)


@operation
def of_columns(function: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """A number for each column. On a cluster a worker takes a few columns whole at a time."""
    return function(matrix)


@operation
def gathered(values: np.ndarray) -> np.ndarray:
    """A short array, in this process."""
    return values


@operation
def length(values: Any) -> int:
    """A partitioned array's length also tells where its partitions begin, so that others can be like it."""
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)


@operation
def length_beside(values: Any, count: int) -> int:
    """`count`, as the length of an array that is to be partitioned if `values` are."""
    return int(count)


@operation
def rows_held(values: Any) -> int:
    """The most rows of an array that one process holds."""
    return len(values)


@operation
def full(count: int, value: Any, dtype: Any = None) -> np.ndarray:
    return np.full(count, value, dtype) if value else np.zeros(count, dtype or type(value))


@operation
def arange(count: int) -> np.ndarray:
    return np.arange(count)


def tallied(codes: np.ndarray, count: int = 0) -> np.ndarray:
    """`np.bincount` in this process, for codes that are few."""
    parts = of_blocks(functools.partial(np.bincount, minlength=count), codes)
    longest = max(map(len, parts))
    return np.asarray(sum(np.pad(part, (0, longest - len(part))) for part in parts))
