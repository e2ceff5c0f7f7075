"""Which nodes of a graph become patterns: for one call, or added to the model."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

from owleye import memory
from owleye.graph import UNLABELLED, Graph
from owleye.model.cases import MOST_COLUMNS, case_columns
from owleye.model.contrast import ContrastNetwork
from owleye.model.dictionary import Dictionary
from owleye.model.state import Model
from owleye.prepare.table import NodeTable

SCREENED = 0.9  # the share of unlabelled nodes that the default preset trusts to be normal
OWN_PATTERNS = 256
MOST_CASES = {1: 1000, 0: 2000}
BACKGROUND = 256  # unlabelled nodes kept beside a few cases
CASES_TO_CHOOSE_COLUMNS = 50


def checked_table(model: Model, graph: Graph, seed: int) -> NodeTable:
    size = f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges and {graph.features.shape[1]:,} features"
    memory.require(model.network.memory_needed(graph), f"{graph.name}: scoring {size}")
    return model.network.prepare(graph, seed)


def normal_patterns(
    model: Model, name: str, graph: Graph, table: NodeTable, labels: np.ndarray, backend: str
) -> Dictionary:
    """Eq. 9: the nodes labelled normal, then unlabelled ones."""
    nodes = table.sample[labels[table.sample] != 1]
    if not len(nodes):
        nodes = table.sample[:1]
    elif isinstance(model.network, ContrastNetwork):
        nodes = _ordinary(model, table, nodes, backend)
    else:
        nodes = nodes[np.argsort(labels[nodes] != 0, kind="stable")][: model.network.config.patterns]
    return Dictionary.of(name, graph, table, nodes, np.minimum(labels[nodes], 0))


@torch.no_grad()
def _ordinary(model: Model, table: NodeTable, nodes: np.ndarray, backend: str) -> np.ndarray:
    """Nodes at even steps through the lower scores, which cover them better than a random draw.

    An anomaly among the normal patterns would reconstruct its own kind, and hide it.
    """
    network = model.network
    scores = network(table.rows(nodes).to(network.device), network.shelve(model.dictionaries), backend)
    steps = np.linspace(0, SCREENED * (len(nodes) - 1), OWN_PATTERNS).astype(int)
    return nodes[np.argsort(scores.cpu().numpy(), kind="stable")[np.unique(steps)]]


def case_nodes(table: NodeTable, labels: np.ndarray, seed: int) -> np.ndarray:
    """Labelled nodes up to a limit for each class, and unlabelled ones where the normal are few."""
    rng = np.random.default_rng(seed)
    anomalous, normal = (
        rng.permutation(np.flatnonzero(labels == label))[:most] for label, most in MOST_CASES.items()
    )
    unlabelled = table.sample[labels[table.sample] == UNLABELLED]
    wanted = max(BACKGROUND, len(anomalous)) if len(normal) < MOST_CASES[0] else 0
    return np.r_[np.sort(anomalous), np.sort(normal), unlabelled[:wanted]]


def telling_columns(graph: Graph, labels: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """All the columns of a narrow graph. Of a wide one, given enough cases, those that tell them apart."""
    anomalous = labels[nodes] == 1
    if graph.features.shape[1] <= MOST_COLUMNS:
        return np.arange(graph.features.shape[1])
    if min(anomalous.sum(), (~anomalous).sum()) < CASES_TO_CHOOSE_COLUMNS:
        return np.zeros(0, int)
    values = sp.csr_matrix(graph.features[nodes], dtype=np.float64)
    centred = (anomalous - anomalous.mean()) @ values
    variances = np.ravel(values.power(2).mean(axis=0)) - np.ravel(values.mean(axis=0)) ** 2
    correlations = np.abs(centred) / np.sqrt(np.where(variances > 0, variances, np.inf))
    return np.sort(np.argsort(-correlations, kind="stable")[:MOST_COLUMNS])


def added_patterns(
    model: Model, name: str, graph: Graph, table: NodeTable, seed: int, backend: str
) -> Dictionary:
    """Cases from a labelled graph under the default preset; otherwise normal patterns."""
    labels = np.full(graph.num_nodes, UNLABELLED) if graph.labels is None else graph.labels
    if (labels == 1).all():
        raise ValueError(f"{graph.name}: every node is labelled anomalous, so it has no normal pattern")
    if not isinstance(model.network, ContrastNetwork) or (labels == UNLABELLED).all():
        return normal_patterns(model, name, graph, table, labels, backend)
    nodes = case_nodes(table, labels, seed)
    columns = case_columns(graph, telling_columns(graph, labels, nodes), table.sample, nodes)
    return replace(Dictionary.of(name, graph, table, nodes, labels[nodes]), cases=columns)
