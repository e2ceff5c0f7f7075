"""Labelled cases: the nodes that a user knows, or those of an added graph like the one being scored.

No weight changes. A small convex fit finds what sets the anomalous cases apart, and gives each case a
value: how far the zero-shot score should move there. A node's shift is its attention over those values.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit

from owleye.data.checks import UNLABELLED
from owleye.models.constants import CaseSettings
from owleye.models.lookup import EncodedPatterns, Lookup, by_distance, with_one
from owleye.models.scorer import ScoreParts
from owleye.statistics.profile import NEIGHBOUR_RANK, RANK, VIEWS

NEWTON_STEPS = 15


def traits(rows: torch.Tensor, parts: ScoreParts, columns: torch.Tensor) -> torch.Tensor:
    """What cases are compared on: profile ranks, the embeddings, the zero-shot score and the columns."""
    device = parts.scores.device
    views = rows.to(device).unflatten(1, (VIEWS, -1)).nan_to_num()
    embeddings = [lookup.embedding for lookup in parts.lookups if lookup.patterns.role == "normal"]
    return torch.cat(
        [views[:, RANK], views[:, NEIGHBOUR_RANK], *embeddings, parts.scores[:, None], columns.to(device)],
        dim=1,
    )


@dataclass(frozen=True, eq=False)
class Cases:
    """A dictionary of cases, ready to be looked up."""

    patterns: EncodedPatterns
    centre: torch.Tensor
    projection: torch.Tensor  # [traits, 1 + details]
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
        settings: CaseSettings,
    ) -> "Cases":
        ordinary = labels != 1
        scale = traits.new_ones(traits.shape[1])
        scale[traits.shape[1] - values.shape[1] :] = settings.column_weight
        centre = (traits[ordinary] if ordinary.any() else traits).mean(dim=0)
        traits = traits - centre
        direction = scale * traits.new_tensor(
            _direction(
                (traits * scale).double().cpu().numpy(), labels.numpy(), scores.cpu().numpy(), settings
            )
        )
        shifts = traits @ direction
        pull = direction.abs() * traits.square().mean(dim=0).sqrt()
        details = torch.diag(direction)[:, pull.topk(settings.details).indices]
        details *= settings.detail_weight / (traits @ details).square().mean().sqrt().clamp(min=1e-6)
        along = direction / (settings.bandwidth * shifts.square().mean().sqrt().clamp(min=1e-6))
        projection = torch.cat([along[:, None], details], dim=1) * (temperature / 2) ** 0.5
        keys = by_distance(traits @ projection)
        # The fit did not see a score's excess over `max_offset`. It fades where cases speak against it.
        fading = (shifts + settings.fade_margin).clamp(max=0).exp() - 1
        shifts = settings.gain * shifts + (scores - settings.max_offset).relu() * fading
        if ordinary.all():  # being unlike the cleared nodes is no evidence against a node
            shifts = shifts.clamp(max=0)
        patterns = EncodedPatterns(
            "cases", "cases", keys, shifts[:, None], (place,), (torch.arange(len(keys)),)
        )
        return cls(patterns, centre, projection, weight, values)

    def look_up(self, traits: torch.Tensor) -> Lookup:
        points = (traits - self.centre) @ self.projection
        return Lookup(self.patterns, points, with_one(points), points.new_full((len(points), 1), self.weight))


def _direction(
    traits: np.ndarray, labels: np.ndarray, scores: np.ndarray, settings: CaseSettings
) -> np.ndarray:
    """Ridge logistic regression on top of `scores`.

    Unlabelled patterns hold the model to its own opinion of them, so labels of one class are enough.
    """
    unlabelled, scores = labels == UNLABELLED, np.minimum(scores, settings.max_offset)
    targets = np.where(unlabelled, expit(scores), labels)
    weights = np.where(
        unlabelled, max(settings.background_weight, (~unlabelled).sum()) / max(unlabelled.sum(), 1), 1.0
    )
    design = np.column_stack([traits, np.full(len(traits), 10.0)])  # a large constant leaves the offset free
    penalty = settings.ridge * np.eye(design.shape[1])
    solution = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ solution + scores)
        # The floor keeps steps from overshooting.
        curvature = weights * np.maximum(chances * (1 - chances), 0.08)
        gradient = design.T @ (weights * (chances - targets)) + penalty @ solution
        solution -= np.linalg.solve((design.T * curvature) @ design + penalty, gradient)
    return solution[:-1]
