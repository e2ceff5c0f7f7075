"""The operations on Arrow arrays, which hold a table's columns. Each has a form for partitioned ones."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays import threads
from owleye.arrays.operations import operation


@operation
def computed(function: Callable[..., Any], *arrays: Any) -> pa.Array:
    """As `blockwise`, for a function that gives an Arrow array."""
    return function(*arrays)


@operation
def attempted(function: Callable[..., Any], cells: pa.Array, refusal: type[Exception]) -> Any:
    """`function` of each cell, or None if it refuses any."""
    with suppress(refusal):
        return function(cells)
    return None


@operation
def concatenated(*columns: pa.Array) -> pa.Array:
    return pa.concat_arrays(columns)


@operation
def encoded(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct values in the order that they appear, and each cell's place among them, or -1."""
    found = cells.dictionary_encode()
    return found.dictionary, np.asarray(found.indices.fill_null(-1))


@operation
def encoded_together(*columns: pa.Array) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct values of columns of one type, and each column's places among them."""
    own, codes = zip(*threads.each(encoded, columns), strict=True)
    if len(own) == 1:
        return own[0], [*codes]
    distinct, places = encoded(pa.concat_arrays(own))
    later = np.split(places, np.cumsum([*map(len, own)])[:-1])[1:]
    return distinct, [codes[0], *map(threads.decoded, later, codes[1:])]


@operation
def first_places(codes: np.ndarray) -> np.ndarray:
    """Where each code is first used. They were given in that order, so a new one is the highest so far."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


@operation
def places_in(cells: pa.Array, others: pa.Array) -> np.ndarray:
    """Where each cell is first among `others`, or -1."""
    return np.asarray(pc.index_in(cells, others).fill_null(-1))
