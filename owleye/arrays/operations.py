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
def gathered(values: np.ndarray) -> np.ndarray:
    """A short array, in this process."""
    return values


@operation
def length(values: Any) -> int:
    """A partitioned array's length also tells where its partitions begin, so that others can be like it."""
    return int(values.shape[0])


@operation
def full(count: int, value: Any, dtype: Any = None) -> np.ndarray:
    return np.full(count, value, dtype) if value else np.zeros(count, dtype or type(value))


@operation
def arange(count: int) -> np.ndarray:
    return np.arange(count)
