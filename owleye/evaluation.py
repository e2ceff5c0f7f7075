"""How well scores find a graph's labelled anomalies."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from owleye import ranking
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.detector import OwlEye
from owleye.io import as_graph


@dataclass(frozen=True)
class Metrics:
    """Shares from 0 to 1. `recall_at_k` flags as many nodes as there are anomalies."""

    auroc: float
    auprc: float
    recall_at_k: float


def measure(labels: np.ndarray, scores: np.ndarray) -> Metrics:
    """Unlabelled nodes are left out.

    >>> measure(np.array([1, 0, 1, 0, UNLABELLED]), np.array([4.0, 3.0, 2.0, 1.0, 9.0])).auroc
    0.75
    """
    labels, scores = labels[labels != UNLABELLED], scores[labels != UNLABELLED]
    found = labels[scores > ranking.threshold(scores, int(labels.sum()))].sum() / labels.sum()
    return Metrics(
        float(roc_auc_score(labels, scores)), float(average_precision_score(labels, scores)), float(found)
    )


def draw_shots(graph: Graph, shots: int, seed: int) -> np.ndarray:
    """The indices of `shots` labelled nodes, half of each class. Some of each must remain to be measured."""
    if not isinstance(shots, int | np.integer) or shots < 0 or shots % 2:
        raise ValueError(f"shots must be an even number, half for each class, not {shots}")
    if graph.labels is None:
        why = "".join(f" ({note})" for note in graph.notes if note.startswith("labels:"))
        raise ValueError(f"{graph.name}: has no labels to evaluate against{why}")
    rng, drawn = np.random.default_rng(seed), []
    for label, name in (1, "anomalous"), (0, "normal"):
        nodes = np.flatnonzero(graph.labels[: graph.num_listed] == label)
        if len(nodes) <= shots // 2:
            raise ValueError(
                f"{graph.name}: has {len(nodes)} {name} nodes, and this needs at least {shots // 2 + 1}"
            )
        drawn.append(rng.choice(nodes, shots // 2, replace=False))
    return np.concatenate(drawn)


def evaluate(detector: OwlEye, graph: Any, *, shots: int = 0, seed: int = 0) -> Metrics:
    """One trial. The `shots` nodes whose labels the detector is given are left out of the metrics.

    >>> from owleye import synthetic
    >>> evaluate(OwlEye.load(), synthetic.generate(500, families=["clique"], seed=3).graph).auroc > 0.9
    True
    """
    graph = as_graph(graph)
    drawn = draw_shots(graph, shots, seed)
    labels = np.array(graph.labels)
    known = dict(zip(graph.node_ids()[drawn].tolist(), labels[drawn].tolist(), strict=True))
    labels[drawn] = UNLABELLED
    return measure(labels[: graph.num_listed], detector.decision_function(graph, known, seed=seed))
