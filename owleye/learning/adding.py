"""A graph as one more dictionary of a model."""

from typing import cast

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.learning.selection import stored_cases
from owleye.models.dictionary import Dictionary
from owleye.models.model import Model
from owleye.models.scorer import normal_patterns
from owleye.statistics.profile import Profiles
from owleye.statistics.table import NodeTable


def main_table(tables: list[NodeTable], labels: np.ndarray) -> NodeTable:
    """The type with the most anomalies, else the most labels, else the most nodes."""
    return max(tables, key=lambda it: ((labels[it.nodes] == 1).sum(), (labels[it.nodes] == 0).sum(), len(it)))


def added_patterns(
    model: Model, name: str, tables: list[NodeTable], labels: np.ndarray, seed: int, backend: str
) -> Dictionary:
    """Cases from a labelled graph, if the model learns from cases; otherwise normal patterns."""
    table, constants = main_table(tables, labels), model.network.constants
    labels = labels[table.nodes]
    if (labels == 1).all():
        raise ValueError(f"{name}: every node is labelled anomalous, so it has no normal pattern")
    if constants is None or (labels == UNLABELLED).all():
        return normal_patterns(model, name, table, labels, backend)
    return stored_cases(name, cast(Profiles, table), labels, constants.cases, seed)
