"""Bring each part of a graph to its one form, or say what is wrong with it."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye import memory
from owleye.arrays import threads

UNLABELLED = -1
MAX_COUNT = 2**31 - 1  # of nodes, of events, and of edges counted both ways: all are indexed by int32


def as_array(values: Any) -> Any:
    """A numpy array or scipy matrix with the values of any array, tensor or matrix."""
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        if values.is_floating_point() and values.dtype != torch.float64:
            values = values.float()
        if values.layout == torch.strided:
            return values.numpy()
        entries = values.to_sparse_coo().coalesce()
        return sp.coo_matrix((entries.values().numpy(), entries.indices().numpy()), shape=entries.shape)
    if sp.issparse(values):
        return values
    plain = np.asarray(values)
    if plain.dtype == object and hasattr(values, "to_numpy"):  # pandas' nullable numbers and booleans
        with suppress(TypeError, ValueError):
            return np.asarray(values.to_numpy(object, na_value=np.nan), np.float64)
    return plain


def require_room(nodes: int, edges: int) -> None:
    """Refuse a graph whose structure cannot be built."""
    memory.require(48 * nodes + 32 * edges, f"a graph of {nodes:,} nodes and {edges:,} edges")
    if nodes > MAX_COUNT:
        raise ValueError(f"the graph has {nodes:,} nodes; the limit is {MAX_COUNT:,}")


def adjacency_edges(adjacency: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """`sources, targets, nodes` for the entries of a square matrix that are not zero."""
    matrix = as_array(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, and this has the shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    if sp.issparse(matrix):
        entries = _sound(matrix).tocoo()
        sources, targets, weights = entries.row, entries.col, entries.data
    else:
        sources, targets = matrix.nonzero()
        weights = matrix[sources, targets]
    if np.isnan(weights).any():
        raise ValueError("the adjacency matrix holds NaN")
    if not weights.all():
        sources, targets = sources[weights != 0], targets[weights != 0]
    return sources, targets, matrix.shape[0]


def checked_labels(labels: Any, nodes: int) -> np.ndarray:
    """Labels as int8, from a row or column of 1, 0 and, for the unlabelled, -1 or NaN."""
    values = as_array(labels)
    if values.shape not in {(nodes,), (nodes, 1), (1, nodes)}:
        raise ValueError(f"the labels have the shape {values.shape}, but the graph has {nodes:,} nodes")
    values = (values.toarray() if sp.issparse(values) else values).ravel()
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), UNLABELLED, values)
    if values.dtype.kind not in "biuf" or not ((values == 0) | (values == 1) | (values == UNLABELLED)).all():
        raise ValueError("labels must be 1 (anomalous), 0 (normal) or -1 (unlabelled)")
    return values.astype(np.int8, copy=False)


def checked_indices(indices: Any, nodes: int, owner: str) -> np.ndarray:
    values = as_array(indices)
    if values.ndim != 1:
        raise ValueError(f"{owner} needs a flat list of node indices, not the shape {values.shape}")
    if not len(values):
        return values.astype(np.int64)
    if values.dtype.kind not in "iuf" or (values.dtype.kind == "f" and (values != np.floor(values)).any()):
        raise ValueError(f"{owner} needs whole numbers as node indices")
    for extreme in threads.extremes(values):
        if not 0 <= extreme < nodes:
            raise ValueError(f"{owner} names node {extreme}, out of range for a graph of {nodes:,} nodes")
    return values if values.dtype.kind == "i" else values.astype(np.int64)


def checked_codes(codes: Any, count: int, names: tuple[str, ...], what: str) -> np.ndarray:
    """`count` places in `names`, such as each node's type."""
    values = as_array(codes)
    if len(set(names)) < len(names):
        raise ValueError(f"two {what} have the same name")
    if values.shape != (count,) or values.dtype.kind not in "iu":
        raise ValueError(f"the {what} must be {count:,} whole numbers, not {values.dtype} {values.shape}")
    if count and not 0 <= values.min() <= values.max() < len(names):
        raise ValueError(f"the {what} must be places among their {len(names)} names, counted from 0")
    return values.astype(np.min_scalar_type(len(names)), copy=False)


def _sound(matrix: Any) -> Any:
    """scipy trusts the indices of a compressed matrix, and writes out of bounds when they are wrong."""
    if matrix.format in ("csr", "csc"):
        starts, indices = matrix.indptr, matrix.indices[: matrix.indptr[-1]]
        if (starts[1:] < starts[:-1]).any():
            raise ValueError("a sparse matrix has offsets that run backwards")
        limit = matrix.shape[-1 if matrix.format == "csr" else 0]
        if len(indices) and not 0 <= indices.min() <= indices.max() < limit:
            raise ValueError(f"a sparse matrix of shape {matrix.shape} has an index out of range")
    return matrix


def checked_features(features: Any, nodes: int) -> np.ndarray | sp.csr_matrix:
    if features is None:
        return np.zeros((nodes, 0), np.float32)
    given = as_array(features)
    if given.dtype.kind == "O":
        try:
            given = given.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the features must be real numbers: {error}") from None
    if given.dtype.kind not in "biuf":
        raise ValueError(f"the features must be real numbers, not {given.dtype}")
    if given.ndim == 1:
        given = given.reshape(-1, 1)
    if given.ndim != 2 or given.shape[0] != nodes:
        raise ValueError(f"the features have the shape {given.shape}, but the graph has {nodes:,} nodes")
    if given.shape[1] > MAX_COUNT:
        raise ValueError(f"the features have {given.shape[1]:,} columns; the limit is {MAX_COUNT:,}")

    with np.errstate(over="ignore", invalid="ignore"):
        if sp.issparse(given):
            matrix = sp.csr_matrix(_sound(given), dtype=np.float32)
            if not (matrix.has_canonical_format and matrix.data.all()):
                matrix = matrix.copy()
                matrix.sum_duplicates()
                matrix.eliminate_zeros()
            values = matrix.data
        else:
            if given.dtype != np.float32 or not given.flags.carray:
                memory.require(4 * given.size, f"{nodes:,} x {given.shape[1]:,} features")
            matrix = np.require(given, np.float32, ["C", "A", "W", "E"])
            values = matrix.reshape(-1)
        if values.size and not np.isfinite(threads.extremes(values)).all():
            bad = ~np.isfinite(values)
            first = int(bad.argmax())
            if sp.issparse(matrix):
                row, column = np.searchsorted(matrix.indptr, first, "right") - 1, matrix.indices[first]
            else:
                row, column = divmod(first, matrix.shape[1])
            raise ValueError(
                f"the features are not finite: {bad.sum():,} of them are NaN, infinite or beyond float32's "
                f"3.4e38, first at node {row}, column {column}"
            )
    return matrix


def checked_ids(ids: Any) -> np.ndarray | None:
    if ids is None:
        return None
    if (
        isinstance(ids, np.ndarray)
        and ids.dtype == np.int64
        and ids.ndim == 1
        and np.diff(np.sort(ids)).all()
    ):
        return ids
    names = ids.tolist() if isinstance(ids, np.ndarray | torch.Tensor) else list(ids)
    whole = all(isinstance(name, int | np.integer) and -(2**63) <= name < 2**63 for name in names)
    compared = names if whole else list(map(str, names))
    if len(set(compared)) < len(names):
        raise ValueError(f"the node id {Counter(compared).most_common(1)[0][0]!r} is repeated")
    return np.fromiter(names, np.int64 if whole else object, len(names))
