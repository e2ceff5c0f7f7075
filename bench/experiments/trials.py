"""What can be measured on one graph with one seed."""

from dataclasses import dataclass, replace

import numpy as np

from bench.experiments.baselines import BASELINES
from bench.experiments.graphs import Source
from bench.experiments.models import Recipe, Trained
from bench.experiments.store import Clock, Measured, Store
from owleye import Graph
from owleye.data.checks import UNLABELLED
from owleye.evaluation import Metrics, draw_shots, evaluate, measure
from owleye.statistics.alignment import project


@dataclass(frozen=True)
class Scored:
    """A detector scores the graph, and is told the labels of `shots` nodes through `known`."""

    model: Recipe
    target: Source
    shots: int = 0

    def measure(self, store: Store, seed: int) -> Measured:
        detector, graph = self.model.detector(store, seed), self.target.read(seed)
        clock = Clock()
        return _percent(evaluate(detector, graph, shots=self.shots, seed=seed)) | clock.read()


@dataclass(frozen=True)
class Finetuned:
    """The paper's few-shot setting: fine-tune on `shots` labelled nodes of the graph, then score it."""

    model: Trained
    target: Source
    shots: int

    def measure(self, store: Store, seed: int) -> Measured:
        detector, graph = self.model.detector(store, seed), self.target.read(seed)
        given, held_out = split_labels(graph, self.shots, seed)
        graph, clock = replace(graph, labels=given), Clock()
        scores = detector.finetune(graph, self.model.config.steps).decision_function(graph)
        return _percent(measure(held_out, scores)) | clock.read()


@dataclass(frozen=True)
class Baseline:
    """It uses no label, but is measured without the `shots` nodes, as the other rows of its table are."""

    name: str
    target: Source
    shots: int = 0

    def measure(self, store: Store, seed: int) -> Measured:
        graph = self.target.read(seed)
        _, held_out = split_labels(graph, self.shots, seed)
        clock = Clock()
        return _percent(measure(held_out, BASELINES[self.name](graph, seed))) | clock.read()


@dataclass(frozen=True)
class RowNorm:
    target: Source

    def measure(self, store: Store, seed: int) -> Measured:
        return {"norm": project(self.target.read(seed), "pca", seed).norm}


@dataclass(frozen=True)
class TrainingTime:
    model: Trained

    def measure(self, store: Store, seed: int) -> Measured:
        return self.model.timed(store, seed)[1]


Trial = Scored | Finetuned | Baseline | RowNorm | TrainingTime


def split_labels(graph: Graph, shots: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels of the nodes that `evaluate` would draw, and those of all the others."""
    drawn = np.isin(np.arange(graph.num_nodes), draw_shots(graph, shots, seed))
    labels = np.array(graph.labels)
    return np.where(drawn, labels, UNLABELLED), np.where(drawn, UNLABELLED, labels)


def _percent(metrics: Metrics) -> Measured:
    return {"auroc": 100 * metrics.auroc, "auprc": 100 * metrics.auprc}
