"""The user's columns, as the learner reads them."""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import ndtri

from owleye.arrays import threads
from owleye.models.constants import CaseSettings
from owleye.statistics.profile import Profiles

MAX_RANK = 3.54  # 1 in 5,000, as in a profile
KNOTS_PER_UNIT = 12  # of a Gaussian rank; between them it is interpolated


def gaussian_ranks(table: Profiles, places: np.ndarray) -> np.ndarray:
    """[nodes, places]: each value's rank in the table's sample, as a Gaussian quantile. The median is 0."""
    values = table.columns.values
    chosen = sp.csc_matrix(values[:, places]) if sp.issparse(values) else None

    def rank(at: int) -> None:
        column = values[:, places[at]] if chosen is None else chosen[:, at].toarray()[:, 0]
        ranks[at] = _ranks(column.astype(np.float64), table.sample)

    ranks = np.empty((len(places), len(table)), np.float16)
    threads.each(rank, range(len(places)))
    return torch.from_numpy(ranks).T.contiguous().numpy()


def _ranks(column: np.ndarray, sample: np.ndarray) -> np.ndarray:
    # A value that is too rare for the sample must still differ from the usual one.
    levels, counts = np.unique(np.r_[column[sample], column.min(), column.max()], return_counts=True)
    shares = np.cumsum(counts) / counts.sum()
    ranks = ndtri(shares - counts / counts.sum() / 2).clip(-MAX_RANK, MAX_RANK)
    ranks[np.searchsorted(shares, 0.5)] = 0
    knots = np.diff(np.floor(ranks * KNOTS_PER_UNIT), prepend=-np.inf) > 0
    knots |= (counts > 1) | np.roll(knots, -1) & (np.diff(ranks, append=np.inf) > 1 / KNOTS_PER_UNIT)
    return np.interp(column, levels[knots], ranks[knots]).astype(np.float32)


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
