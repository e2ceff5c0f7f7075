"""Which labelled nodes become cases, and which of the user's columns they are compared on."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED
from owleye.learning.matching import case_columns
from owleye.models.constants import CaseSettings
from owleye.models.dictionary import Dictionary
from owleye.statistics.profile import Profiles


def case_nodes(table: Profiles, labels: np.ndarray, settings: CaseSettings, seed: int) -> np.ndarray:
    """Labelled nodes up to a limit for each class, and unlabelled ones where the normal are few."""
    rng = np.random.default_rng(seed)
    anomalous, normal = (
        rng.permutation(np.flatnonzero(labels == label))[:most]
        for label, most in ((1, settings.max_anomalous), (0, settings.max_normal))
    )
    unlabelled = table.sample[labels[table.sample] == UNLABELLED]
    wanted = max(settings.background, len(anomalous)) if len(normal) < settings.max_normal else 0
    return np.r_[np.sort(anomalous), np.sort(normal), unlabelled[:wanted]]


def telling_columns(
    table: Profiles, labels: np.ndarray, nodes: np.ndarray, settings: CaseSettings
) -> np.ndarray:
    """All the columns of a narrow graph. Of a wide one, given enough cases, those that tell them apart."""
    anomalous, features = labels[nodes] == 1, table.columns.values
    if features.shape[1] <= settings.max_columns:
        return np.arange(features.shape[1])
    if min(anomalous.sum(), (~anomalous).sum()) < settings.cases_to_choose_columns:
        return np.zeros(0, int)
    values = sp.csr_matrix(features[nodes], dtype=np.float64)
    centred = (anomalous - anomalous.mean()) @ values
    variances = np.ravel(values.power(2).mean(axis=0)) - np.ravel(values.mean(axis=0)) ** 2
    correlations = np.abs(centred) / np.sqrt(np.where(variances > 0, variances, np.inf))
    return np.sort(np.argsort(-correlations, kind="stable")[: settings.max_columns])


def stored_cases(
    name: str, table: Profiles, labels: np.ndarray, settings: CaseSettings, seed: int
) -> Dictionary:
    """A labelled graph as a dictionary that a model can keep."""
    nodes = case_nodes(table, labels, settings, seed)
    columns = case_columns(table, telling_columns(table, labels, nodes, settings), nodes)
    return replace(Dictionary.of(name, table, nodes, labels[nodes]), cases=columns)
