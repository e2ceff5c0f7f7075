"""Features of any width, on their principal axes."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from owleye.statistics.columns import Columns
from owleye.statistics.sampling import Keys, scramble

AXES = 64
FITTED_NODES = 30_000
POWER_STEPS = 8


@dataclass(frozen=True, eq=False)
class Embedding:
    """Centred rows, [nodes, at most AXES] each. Distances are exact up to AXES columns."""

    rarity: np.ndarray
    size: np.ndarray
    direction: np.ndarray  # unit rows, for cosines
    explained: np.ndarray  # [nodes] the share of a row's length that lies on the axes


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(lengths(rows), 1e-6)[:, None]


def lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def row_sums(matrix: sp.csc_matrix, entries: np.ndarray) -> np.ndarray:
    """Each row's sum of `entries`, which stand in for the matrix's own."""
    replaced = sp.csc_matrix((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
    return replaced @ np.ones(matrix.shape[1], np.float32)


def embed(columns: Columns, keys: Keys, order: np.ndarray) -> Embedding:
    """Embed the nodes, listed in `order`."""
    length = np.maximum(np.sqrt(row_sums(columns.rarity, columns.rarity.data**2)), 1e-6)
    if columns.rarity.shape[1] <= AXES:
        rarity, size = (view.toarray(order="C")[order] for view in (columns.rarity, columns.size))
    else:
        fitted = keys.sample(FITTED_NODES)
        rows = columns.rarity.tocsr()
        axes = _principal_axes(sp.diags(1 / length[fitted]) @ rows[fitted], keys.draws[fitted])
        rarity, size = (rows @ axes)[order], (columns.size.tocsr() @ axes)[order]
    explained = lengths(rarity) / length[order]
    direction = rarity / length[order, None]
    for view in rarity, size, direction:
        view -= view.mean(axis=0, dtype=np.float64).astype(np.float32)
    return Embedding(rarity, size, unit_rows(direction), explained)


def _principal_axes(rows: sp.csr_matrix, keys: np.ndarray) -> np.ndarray:
    """[columns, AXES] by subspace iteration. It starts from the nodes, so column order cannot matter."""
    start = scramble(keys[:, None] + np.arange(AXES + 8, dtype=np.uint64))
    scores = (start >> 40).astype(np.float32) / 2**23 - 1
    for _ in range(POWER_STEPS):
        scores = rows @ _orthonormal(rows.T @ scores)
    return np.ascontiguousarray(_orthonormal(rows.T @ _orthonormal(scores))[:, :AXES])


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """The left singular vectors, strongest first, without those that are rounding noise."""
    wide = vectors.astype(np.float64)
    strengths, turn = scipy.linalg.eigh(wide.T @ wide)
    kept = np.flatnonzero(strengths > 1e-9 * strengths.max(initial=0))[::-1]
    return (wide @ (turn[:, kept] / np.sqrt(strengths[kept]))).astype(np.float32)
