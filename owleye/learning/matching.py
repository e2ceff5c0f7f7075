"""Whether the cases of an added graph apply to the one being scored, and on which columns."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from owleye.models.constants import CaseSettings
from owleye.models.dictionary import CaseColumns, Dictionary
from owleye.statistics.columns import free_of_units
from owleye.statistics.profile import MEAN, VIEWS, Profiles

LEVELS = (0.02, 0.1, 0.25, 0.75, 0.9, 0.98)  # of the quantiles that a model file holds


def measure_columns(table: Profiles, places: np.ndarray) -> tuple[sp.csr_matrix, torch.Tensor]:
    """Some of the user's columns free of their units, and their quantiles."""
    columns = free_of_units(table.columns.values[:, places])
    quantiles = np.quantile(columns.size[table.sample].toarray(), LEVELS, axis=0).reshape(len(LEVELS), -1).T
    return columns.rarity.tocsr(), torch.tensor(quantiles, dtype=torch.float32)


def case_columns(table: Profiles, places: np.ndarray, nodes: np.ndarray) -> CaseColumns:
    values, quantiles = measure_columns(table, places)
    names = tuple(table.columns.names[at] for at in places)
    return CaseColumns(names, torch.from_numpy(values[nodes].toarray()), quantiles)


@dataclass(frozen=True, eq=False)
class Match:
    resemblance: float  # 0 to 1
    stored: torch.Tensor  # [patterns, columns in common]
    values: sp.csr_matrix  # [nodes, columns in common]


def match(cases: Dictionary, table: Profiles, settings: CaseSettings) -> Match | None:
    """None if the nodes are not like those that the cases came from."""
    assert cases.cases is not None
    stored = cases.cases
    means = torch.stack([cases.rows[0], table.rows(slice(1))[0]]).view(2, VIEWS, -1)[:, MEAN]
    theirs, ours = means[:, ~means.isnan().all(dim=0)].nan_to_num()
    distance = float((theirs - ours).square().mean().sqrt().nan_to_num())
    if distance > 1.5 * settings.max_distance_with_same_columns:
        return None
    where = {name: at for at, name in enumerate(table.columns.names)}
    present = np.array([at for at, name in enumerate(stored.names) if name in where], int)
    values, quantiles = measure_columns(table, np.array([where[stored.names[at]] for at in present], int))
    alike = ((quantiles - stored.quantiles[present]).abs().mean(dim=1) < settings.same_distribution).numpy()
    alike &= alike.sum() > 0.6 * len(stored.names)
    max_distance = settings.max_distance_with_same_columns if alike.any() else settings.max_distance
    resemblance = float(np.exp(-((distance / max_distance) ** 4)))
    return (
        Match(resemblance, stored.values[:, present[alike]], values[:, alike]) if resemblance > 0.01 else None
    )
