"""The user's columns, as the learner reads them."""

from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import ndtri

from owleye.arrays import threads
from owleye.arrays.operations import blockwise, of_blocks
from owleye.models.constants import CaseSettings
from owleye.statistics.profile import Profiles

MAX_RANK = 3.54  # 1 in 5,000, as in a profile
KNOTS_PER_UNIT = 12  # of a Gaussian rank; between them it is interpolated


def gaussian_ranks(table: Profiles, places: np.ndarray) -> np.ndarray:
    """[nodes, places]: each value's rank in the table's sample, as a Gaussian quantile. The median is 0."""
    values = table.columns.values
    if not np.array_equal(places, np.arange(values.shape[1])):
        values = values[:, places]
    # A value that is too rare for the sample must still differ from the usual one.
    extremes = [each for pair in of_blocks(_extremes, values) for each in pair]
    sampled = np.vstack([_dense(values[table.sample]), np.min(extremes, axis=0), np.max(extremes, axis=0)])
    return blockwise(partial(_ranks, [*map(_knots, sampled.T.astype(np.float64))]), values)


def _dense(values: np.ndarray | sp.spmatrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def _extremes(values: np.ndarray | sp.csr_matrix) -> list[np.ndarray]:
    if not values.shape[1]:
        return [np.zeros(0)]
    return [_dense(each(axis=0)).ravel() for each in (values.min, values.max) if values.shape[0]]


def _ranks(knots: list[tuple[np.ndarray, np.ndarray]], values: np.ndarray | sp.csr_matrix) -> np.ndarray:
    columns = sp.csc_matrix(values) if sp.issparse(values) else values

    def rank(at: int) -> None:
        ranks[at] = np.interp(_dense(columns[:, at]).ravel(), *knots[at]).astype(np.float32)

    ranks = np.empty(values.shape[::-1], np.float16)
    threads.each(rank, range(len(knots)))
    return torch.from_numpy(ranks).T.contiguous().numpy()


def _knots(sampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some values of a column, and their ranks."""
    levels, counts = np.unique(sampled, return_counts=True)
    shares = np.cumsum(counts) / counts.sum()
    ranks = ndtri(shares - counts / counts.sum() / 2).clip(-MAX_RANK, MAX_RANK)
    ranks[np.searchsorted(shares, 0.5)] = 0
    knots = np.diff(np.floor(ranks * KNOTS_PER_UNIT), prepend=-np.inf) > 0
    knots |= (counts > 1) | np.roll(knots, -1) & (np.diff(ranks, append=np.inf) > 1 / KNOTS_PER_UNIT)
    return levels[knots], ranks[knots]


def telling_columns(
    table: Profiles, labels: np.ndarray, nodes: np.ndarray, settings: CaseSettings
) -> np.ndarray:
    """All the columns of a narrow table. Of a wide one, those that best tell the cases at `nodes` apart."""
    anomalous, features = labels[nodes] == 1, table.columns.values
    if features.shape[1] <= settings.max_columns:
        return np.arange(features.shape[1])
    values = sp.csr_matrix(features[nodes], dtype=np.float64)
    fewest = min(anomalous.sum(), (~anomalous).sum())
    if fewest >= settings.cases_to_choose_columns:
        count = min(2 * fewest, settings.max_columns)
    elif fewest and 2 * values.count_nonzero() > np.prod(values.shape):
        count = settings.dense_columns
    else:  # a few cases share some rare word by chance
        return np.zeros(0, int)
    centred = (anomalous - anomalous.mean()) @ values
    variances = np.ravel(values.power(2).mean(axis=0)) - np.ravel(values.mean(axis=0)) ** 2
    correlations = np.abs(centred) / np.sqrt(np.where(variances > 0, variances, np.inf))
    return np.sort(np.argsort(-correlations, kind="stable")[:count])
