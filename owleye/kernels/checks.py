"""What the kernels accept. Every back end may rely on these checks having passed."""

import math
import operator
from collections.abc import Iterable
from numbers import Real

import torch
from torch import Tensor

DTYPES = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
LONGEST = 1 << 23  # columns, or patterns in one dictionary; offsets inside a tile are 32-bit
TEMPERATURES = (1e-30, 1e30)  # the reciprocal must be an ordinary float32


def check_dictionaries(query: Tensor, keys: Tensor, sizes: Iterable[int]) -> tuple[int, ...]:
    """Check that `keys` holds dictionaries of these sizes for `query`, and return the sizes."""
    _check_matrix("query", query, query)
    _check_matrix("keys", keys, query)
    if query.shape[1] != keys.shape[1] or not keys.shape[1]:
        raise ValueError(
            f"query and keys must have one width of at least 1, not {query.shape[1]} and {keys.shape[1]}"
        )
    try:
        counts = tuple(operator.index(size) for size in sizes)
    except TypeError:
        raise ValueError(f"sizes must be a sequence of whole numbers, not {sizes!r}") from None
    if not counts or min(counts) < 1:
        raise ValueError(f"sizes must name at least one dictionary and no empty one, not {list(counts)}")
    if max(counts) > LONGEST:
        raise ValueError(f"a dictionary may hold at most {LONGEST} patterns, not {max(counts)}")
    if sum(counts) != len(keys):
        raise ValueError(f"sizes add up to {sum(counts)}, but keys has {len(keys)} rows")
    return counts


def check_mixture(query: Tensor, values: Tensor, weights: Tensor, sizes: tuple[int, ...]) -> None:
    """Check that there is a value for each key, and a weight for each query and dictionary."""
    _check_matrix("values", values, query)
    _check_matrix("weights", weights, query, own_dtype=True)
    if len(values) != sum(sizes) or not values.shape[1]:
        raise ValueError(
            f"values must have {sum(sizes)} rows, like keys, and a column or more, not {list(values.shape)}"
        )
    if weights.shape != (len(query), len(sizes)):
        raise ValueError(
            f"weights must have the shape {[len(query), len(sizes)]} (queries, dictionaries), "
            f"not {list(weights.shape)}"
        )


def check_softmax(truncation: float, temperature: float, sizes: tuple[int, ...]) -> tuple[int, ...]:
    """Check both settings, and return how many logits each dictionary drops from a row without ties."""
    if not isinstance(truncation, Real) or not 0 <= truncation < 1:
        raise ValueError(f"truncation must be at least 0 and below 1, not {truncation!r}")
    low, high = TEMPERATURES
    if not isinstance(temperature, Real) or not low <= temperature <= high:
        raise ValueError(f"temperature must be positive ({low:g} to {high:g}), not {temperature!r}")
    return tuple(min(math.floor(truncation * size), size - 1) for size in sizes)


def _check_matrix(name: str, tensor: Tensor, query: Tensor, *, own_dtype: bool = False) -> None:
    if not isinstance(tensor, Tensor):
        raise ValueError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    if tensor.layout != torch.strided or tensor.ndim != 2:
        raise ValueError(f"{name} must be a dense matrix, not {tensor.layout} of shape {list(tensor.shape)}")
    if tensor.shape[1] > LONGEST:
        raise ValueError(f"{name} may have at most {LONGEST} columns, not {tensor.shape[1]}")
    if tensor.dtype not in DTYPES:
        raise ValueError(f"{name} must hold floating-point numbers, not {tensor.dtype}")
    if tensor.dtype != query.dtype and not own_dtype:
        raise ValueError(f"{name} is {tensor.dtype}, but query is {query.dtype}")
    if tensor.device != query.device:
        raise ValueError(f"{name} is on {tensor.device}, but query is on {query.device}")
