"""Features of any width, on their principal axes."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from owleye.arrays import threads
from owleye.arrays.operations import of_blocks
from owleye.statistics.columns import NARROW, Columns
from owleye.statistics.sampling import Keys, scramble

AXES = NARROW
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
    return threads.rowwise(lambda part: np.sqrt(dots(part, part)), rows)


def dots(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", ones, others)


def centre(rows: np.ndarray, unit: bool = False) -> np.ndarray:
    """In place, and also returned. With `unit`, the centred rows are then scaled to a length of 1."""
    mean = (np.sum(of_blocks(_column_sums, rows), axis=0) / len(rows)).astype(np.float32)
    return threads.rowwise(lambda part: unit_rows(part - mean) if unit else part - mean, rows, out=rows)


def _column_sums(rows: np.ndarray) -> np.ndarray:
    parts = threads.chunks(*rows.shape)
    return np.sum(threads.each(lambda part: np.einsum("ij->j", rows[part], dtype=np.float64), parts), axis=0)


def embed(columns: Columns, keys: Keys, order: np.ndarray) -> Embedding:
    """Embed the nodes, listed in `order`."""
    length = np.maximum(np.sqrt(columns.by_rows(lambda entries: entries.sums(entries.rarity**2))), 1e-6)
    views = [columns.rarity, columns.size]
    if len(columns.counts) > NARROW:
        fitted = keys.sample(FITTED_NODES)
        axes = _principal_axes(sp.diags(1 / length[fitted]) @ columns.rarity[fitted], keys.draws[fitted])
        views = threads.each(lambda view: view @ axes, views)
    rarity, size, length = (threads.take(each, order) for each in (*views, length))
    explained, direction = lengths(rarity) / length, threads.rowwise(np.divide, rarity, length[:, None])
    return Embedding(centre(rarity), centre(size), centre(direction, unit=True), explained)


def _principal_axes(rows: sp.csr_matrix, keys: np.ndarray) -> np.ndarray:
    """[columns, AXES] by subspace iteration. It starts from the nodes, so column order cannot matter."""
    start = scramble(keys[:, None] + np.arange(AXES + 8, dtype=np.uint64))
    scores = (start >> 40).astype(np.float32) / 2**23 - 1
    for _ in range(POWER_STEPS):
        scores = _product(rows, _orthonormal(_product(rows.T, scores)))
    return np.ascontiguousarray(_orthonormal(_product(rows.T, _orthonormal(scores)))[:, :AXES])


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """The left singular vectors, strongest first, without those that are rounding noise."""
    wide = torch.from_numpy(vectors).double()
    strengths, turn = torch.linalg.eigh(wide.T @ wide)
    kept = np.flatnonzero(strengths.numpy() > 1e-9 * strengths.numpy().max(initial=0))[::-1].copy()
    return (wide @ (turn[:, kept] / strengths[kept].sqrt())).float().numpy()


def _product(matrix: sp.spmatrix, vectors: np.ndarray) -> np.ndarray:
    return np.hstack(
        threads.each(lambda some: matrix @ some, np.array_split(vectors, threads.count(), axis=1))
    )
