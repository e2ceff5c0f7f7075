"""Which labelled nodes become cases."""

import numpy as np

from owleye.arrays.operations import gathered
from owleye.data.checks import UNLABELLED
from owleye.models.constants import CaseSettings
from owleye.statistics.profile import Profiles


def case_nodes(table: Profiles, labels: np.ndarray, settings: CaseSettings, seed: int) -> np.ndarray:
    """Labelled nodes up to a limit for each class, then unlabelled ones that stand in for normal ones."""
    rng = np.random.default_rng(seed)
    anomalous, normal = (
        rng.permutation(gathered(np.flatnonzero(labels == label)))[:most]
        for label, most in ((1, settings.max_anomalous), (0, settings.max_normal))
    )
    unlabelled = table.sample[labels[table.sample] == UNLABELLED]
    background = unlabelled[: max(settings.background, len(anomalous) - len(normal))]
    return np.r_[np.sort(anomalous), np.sort(normal), background]


def case_weights(labels: np.ndarray, settings: CaseSettings) -> np.ndarray:
    """1 for a labelled case. The unlabelled share a little weight, and more where cleared cases are few."""
    confirmed, cleared, unlabelled = ((labels == label).sum() for label in (1, 0, UNLABELLED))
    shared = settings.background_weight + settings.background_share * max(confirmed - cleared, 0)
    return np.where(labels == UNLABELLED, min(shared / max(unlabelled, 1), 0.5), 1.0)
