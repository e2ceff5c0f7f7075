"""A graph as one more dictionary of a model."""

from dataclasses import replace
from typing import cast

import numpy as np
import torch

from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.learning.columns import telling_columns
from owleye.learning.features import ColumnViews
from owleye.learning.matching import column_quantiles, log_summary, masked
from owleye.learning.selection import case_nodes
from owleye.models.constants import CaseSettings
from owleye.models.dictionary import CaseColumns, Dictionary
from owleye.models.model import Model
from owleye.models.scorer import normal_patterns
from owleye.statistics.profile import Profiles
from owleye.statistics.table import NodeTable, checked_tables


def main_table(tables: list[NodeTable], labels: np.ndarray) -> NodeTable:
    """The type with the most anomalies, else the most labels, else the most nodes."""
    return max(tables, key=lambda it: ((labels[it.nodes] == 1).sum(), (labels[it.nodes] == 0).sum(), len(it)))


def added_patterns(
    model: Model, name: str, graph: Graph, keep_ids: bool, seed: int, backend: str
) -> Dictionary:
    """Cases from a labelled graph, if the model learns from cases; otherwise normal patterns."""
    labels = np.full(graph.num_nodes, UNLABELLED) if graph.labels is None else graph.labels
    table = main_table(checked_tables(model.network.tabulator(), graph, seed), labels)
    labels, constants = labels[table.nodes], model.network.constants
    if (labels == 1).all():
        raise ValueError(f"{name}: every node is labelled anomalous, so it has no normal pattern")
    if constants is None or (labels == UNLABELLED).all():
        added = normal_patterns(model, name, table, labels, backend)
    else:
        added = _stored_cases(name, cast(Profiles, table), labels, keep_ids, constants.cases, seed)
    added = replace(added, node_type=graph.type_of(table.nodes[0]))
    return added if keep_ids else added.without_ids()


def _stored_cases(
    name: str, table: Profiles, labels: np.ndarray, keep_ids: bool, settings: CaseSettings, seed: int
) -> Dictionary:
    nodes = case_nodes(table, labels, settings, seed)
    nodes = nodes[np.lexsort(table.values[nodes].T)]  # in the file's order, a number would tell who it is
    places, columns = telling_columns(table, labels, nodes, settings), ColumnViews(table)
    order = columns.by_content(places)
    names = [table.columns.names[at] for at in places[order]]
    stored = CaseColumns(
        tuple(names if keep_ids else map(masked, names)),
        torch.from_numpy(columns.of(places)[nodes])[:, :, order],
        column_quantiles(table, places[order]),
        log_summary(table),
    )
    return replace(Dictionary.of(name, table, nodes, labels[nodes]), cases=stored)
