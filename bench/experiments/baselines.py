"""Scores that need no training graph and no label."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import IsolationForest

from owleye import Graph
from owleye.statistics.alignment import DIMENSIONS, HOPS, project
from owleye.statistics.messages import Adjacency


def degree(graph: Graph, seed: int) -> np.ndarray:
    return Adjacency(*graph.neighbours()).degree


def isolation_forest(graph: Graph, seed: int) -> np.ndarray:
    """Wide features are projected first: random splits find little in thousands of sparse columns."""
    rows = project(graph, "pca", seed).rows if graph.features.shape[1] > DIMENSIONS else graph.features
    return -IsolationForest(random_state=seed).fit(rows).score_samples(rows)


def residual_norm(graph: Graph, seed: int) -> np.ndarray:
    """The paper preset's hop residuals with no network and no dictionary: their squared length."""
    hops = Adjacency(*graph.neighbours()).hops(project(graph, "pca", seed).rows, HOPS)
    return np.square(hops[:, 1:] - hops[:, :1]).sum(axis=(1, 2))


BASELINES: dict[str, Callable[[Graph, int], np.ndarray]] = {
    "degree": degree,
    "isolation forest": isolation_forest,
    "untrained residual norm": residual_norm,
}
