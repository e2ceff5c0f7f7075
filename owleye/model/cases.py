"""Labelled cases: the nodes that a user knows, or those of an added graph like the one being scored.

No weight changes. A small convex fit finds what sets the anomalous cases apart, and gives each case a
value: how far the zero-shot score should move there. A node's shift is its attention over those values.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit

from owleye.graph import UNLABELLED, Graph
from owleye.model.dictionary import CaseColumns, Dictionary
from owleye.model.lookup import Lookup, Shelf, by_distance, with_one
from owleye.prepare.columns import free_of_units
from owleye.prepare.profile import AROUND, GRAPH_MEAN, RANK, VIEWS

MOST_COLUMNS = 64
LEVELS = (0.02, 0.1, 0.25, 0.75, 0.9, 0.98)
RIDGE = 10.0
BACKGROUND_WEIGHT = 20.0  # of all the unlabelled patterns together, in labelled cases
SUREST = 0.0  # scores count as no higher, so that one confident mistake cannot take over the fit
DOUBT = 0.75  # how far the cases must lower a score before its excess over SUREST fades too
TOP_ANCHORS = 96
NEWTON_STEPS = 15
BANDWIDTH = 0.6  # of the attention, in standard deviations of the cases' values
GAIN = 2.0  # averaging over patterns shrinks their values; this restores them
DETAILS = 15  # traits that attention compares beside the value, so that a node finds the cases like it
DETAIL_WEIGHT = 0.5
# How far two graphs' mean statistics may lie apart before cases stop carrying over.
REACH, REACH_WITH_SAME_COLUMNS = 0.12, 0.45
SAME_DISTRIBUTION = 0.3


def column_names(graph: Graph) -> tuple[str, ...]:
    width = graph.features.shape[1]
    return graph.columns or tuple(f"column {at} of {width}" for at in range(width))


def measure_columns(
    graph: Graph, places: np.ndarray, sample: np.ndarray
) -> tuple[sp.csr_matrix, torch.Tensor]:
    """Some columns of a graph free of their units, and their quantiles."""
    columns = free_of_units(graph.features[:, places])
    quantiles = np.quantile(columns.size[sample].toarray(), LEVELS, axis=0).reshape(len(LEVELS), -1).T
    return columns.surprise.tocsr(), torch.tensor(quantiles, dtype=torch.float32)


def case_columns(graph: Graph, places: np.ndarray, sample: np.ndarray, nodes: np.ndarray) -> CaseColumns:
    values, quantiles = measure_columns(graph, places, sample)
    names = column_names(graph)
    return CaseColumns(
        tuple(names[at] for at in places), torch.from_numpy(values[nodes].toarray()), quantiles
    )


@dataclass(frozen=True, eq=False)
class Match:
    """How a dictionary of cases applies to the graph being scored."""

    resemblance: float  # 0 to 1
    stored: torch.Tensor  # [patterns, columns in common]
    values: sp.csr_matrix  # [nodes, columns in common]


def match(cases: Dictionary, graph: Graph, sample: np.ndarray, graph_means: np.ndarray) -> Match | None:
    """None if the graph is not like the one that the cases came from."""
    assert cases.cases is not None
    stored = cases.cases
    distance = float(np.sqrt(np.mean((cases.rows[0].view(VIEWS, -1)[GRAPH_MEAN].numpy() - graph_means) ** 2)))
    if distance > 1.5 * REACH_WITH_SAME_COLUMNS:
        return None
    where = {name: at for at, name in enumerate(column_names(graph))}
    present = np.array([at for at, name in enumerate(stored.names) if name in where], int)
    values, quantiles = measure_columns(
        graph, np.array([where[stored.names[at]] for at in present], int), sample
    )
    alike = ((quantiles - stored.quantiles[present]).abs().mean(dim=1) < SAME_DISTRIBUTION).numpy()
    alike &= alike.sum() > 0.6 * len(stored.names)
    resemblance = float(np.exp(-((distance / (REACH_WITH_SAME_COLUMNS if alike.any() else REACH)) ** 4)))
    return (
        Match(resemblance, stored.values[:, present[alike]], values[:, alike]) if resemblance > 0.01 else None
    )


def traits(
    rows: torch.Tensor, lookups: list[Lookup], scores: torch.Tensor, columns: torch.Tensor
) -> torch.Tensor:
    """What cases are compared on: profile ranks, both embeddings, the score so far and the columns."""
    views = rows.unflatten(1, (VIEWS, -1))
    embeddings = [lookup.embedding for lookup in lookups if lookup.shelf.role == "normal"]
    return torch.cat(
        [views[:, RANK], views[:, AROUND], *embeddings, scores[:, None], columns.to(rows.device)], dim=1
    )


@dataclass(frozen=True, eq=False)
class Cases:
    """A dictionary of cases, ready to be looked up."""

    shelf: Shelf
    centre: torch.Tensor
    projection: torch.Tensor  # [traits, 1 + DETAILS]
    weight: float
    values: sp.csr_matrix  # the scored graph's columns

    @classmethod
    def fit(
        cls,
        place: int,
        traits: torch.Tensor,
        labels: torch.Tensor,
        scores: torch.Tensor,
        weight: float,
        values: sp.csr_matrix,
        temperature: float,
    ) -> "Cases":
        ordinary = labels != 1
        centre = (traits[ordinary] if ordinary.any() else traits).mean(dim=0)
        traits = traits - centre
        direction = traits.new_tensor(
            _direction(traits.double().cpu().numpy(), labels.numpy(), scores.cpu().numpy())
        )
        shifts = traits @ direction
        pull = direction.abs() * traits.square().mean(dim=0).sqrt()
        details = torch.diag(direction)[:, pull.topk(DETAILS).indices]
        details *= DETAIL_WEIGHT / (traits @ details).square().mean().sqrt().clamp(min=1e-6)
        along = direction / (BANDWIDTH * shifts.square().mean().sqrt().clamp(min=1e-6))
        projection = torch.cat([along[:, None], details], dim=1) * (temperature / 2) ** 0.5
        keys = by_distance(traits @ projection)
        # The fit did not see a score's excess over SUREST. It fades where cases speak clearly against it.
        shifts = GAIN * shifts + (scores - SUREST).relu() * ((shifts + DOUBT).clamp(max=0).exp() - 1)
        if ordinary.all():  # being unlike the cleared nodes is no evidence against a node
            shifts = shifts.clamp(max=0)
        shelf = Shelf("cases", "cases", keys, shifts[:, None], (place,), (torch.arange(len(keys)),))
        return cls(shelf, centre, projection, weight, values)

    def look_up(self, traits: torch.Tensor) -> Lookup:
        points = (traits - self.centre) @ self.projection
        return Lookup(self.shelf, points, with_one(points), points.new_full((len(points), 1), self.weight))


def _direction(traits: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Ridge logistic regression on top of `scores`.

    Unlabelled patterns hold the model to its own opinion of them, so labels of one class are enough.
    """
    unlabelled, scores = labels == UNLABELLED, np.minimum(scores, SUREST)
    targets = np.where(unlabelled, expit(scores), labels)
    weights = np.where(
        unlabelled, max(BACKGROUND_WEIGHT, (~unlabelled).sum()) / max(unlabelled.sum(), 1), 1.0
    )
    design = np.column_stack([traits, np.full(len(traits), 10.0)])  # a large constant leaves the offset free
    penalty = RIDGE * np.eye(design.shape[1])
    solution = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ solution + scores)
        curvature = weights * np.maximum(
            chances * (1 - chances), 0.08
        )  # the floor keeps steps from overshooting
        gradient = design.T @ (weights * (chances - targets)) + penalty @ solution
        solution -= np.linalg.solve((design.T * curvature) @ design + penalty, gradient)
    return solution[:-1]
