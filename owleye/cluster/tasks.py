"""What every task runs on a worker. The scheduler imports this too, so it loads little until it is called.

A block is one partition of something: an array, or a tuple of arrays. A task never changes its arguments,
and gives the same result each time, because Dask runs it again if its worker is lost.
"""

import pickle
from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np


class Pickled(bytes):
    """An argument that only the worker is to unpickle."""


def run(pickled: bytes, *arguments: Any) -> Any:
    """Calls the pickled function. An argument that is a list of blocks is joined into one."""
    from owleye.arrays.threads import alone

    own = (pickle.loads(each) if isinstance(each, Pickled) else each for each in arguments)
    given = (joined(each) if isinstance(each, list) else _compact(each) for each in own)
    return _compact(alone(pickle.loads(pickled), *given))


def outcome(function: Callable[..., Any], *given: Any) -> Any:
    """Bad input is a result, so that the worker logs no failure, and the client can raise the first one."""
    try:
        return function(*given)
    except ValueError as error:
        return error


def raised(outcomes: list[Any]) -> list[Any]:
    for each in outcomes:
        if isinstance(each, ValueError):
            raise each
    return outcomes


def spans_of(sizes: Iterable[int]) -> list[slice]:
    """Where parts of these sizes lie, if they are put end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(map(int, sizes), initial=0))]


def joined(blocks: list[Any]) -> Any:
    """A copy of their rows, end to end."""
    import pyarrow as pa
    import scipy.sparse as sp

    if isinstance(blocks[0], tuple):
        return tuple(joined([*columns]) for columns in zip(*blocks, strict=True))
    if isinstance(blocks[0], pa.Array):
        return pa.concat_arrays(blocks)
    return sp.vstack(blocks, "csr") if sp.issparse(blocks[0]) else np.concatenate(blocks)


def rows_of(block: Any, rows: Any) -> Any:
    """A slice of its rows, or those at some indices."""
    if isinstance(block, tuple):
        return tuple(rows_of(column, rows) for column in block)
    return block[rows] if isinstance(rows, slice) or hasattr(block, "shape") else block.take(rows)


def _compact(value: Any) -> Any:
    """As the compiled loops need arrays, and with no hold on a larger one, which Dask would not count."""
    if type(value) is tuple:
        return tuple(map(_compact, value))
    if type(value) is dict:
        return {name: _compact(each) for name, each in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    is_part = isinstance(value.base, np.ndarray) and value.base.nbytes > 1.25 * value.nbytes
    return value.copy() if is_part else np.require(value, requirements=["C", "A", "W"])
