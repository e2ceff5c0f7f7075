"""Which suspicious nodes the labels say nothing about.

A learner calls normal whatever is unlike the confirmed cases, and so it would hide a new kind of fraud.
"""

from dataclasses import dataclass

import numpy as np
import torch

from owleye.models.constants import UnseenSettings
from owleye.statistics.catalogue import BLOCK_OF, FEATURES
from owleye.statistics.profile import Profiles
from owleye.statistics.views import MEAN, Z_SCORE

PAIRS_IN_CHUNK = 1 << 19


@dataclass(frozen=True, eq=False)
class Unseen:
    """For each node of a table. All are 0 for an ordinary one."""

    share: np.ndarray  # 1 if no cleared case is like it, and towards 0 as more are
    false_alarm: np.ndarray  # 1 if so many are that it is one more of them
    surplus: np.ndarray  # cases like it that were to be expected from this graph, and are missing

    @classmethod
    def of(
        cls,
        table: Profiles,
        scores: np.ndarray,
        z_scores: torch.Tensor,
        case_scores: np.ndarray,
        labels: np.ndarray,
        coverage: float,
        settings: UnseenSettings,
    ) -> "Unseen":
        """The cases have these `z_scores` of the measured statistics, `case_scores` and `labels`.

        `coverage` is the share of the table's own nodes that are labelled.
        """
        others = torch.cat([z_scores, own_z_scores(table, table.sample)])
        other_scores = np.r_[case_scores, scores[table.sample]]
        counts = np.zeros((len(others), 3))  # cleared, confirmed, and expected among as many as are cleared
        counts[: len(labels), 0], counts[: len(labels), 1] = labels == 0, labels == 1
        counts[len(labels) :, 2] = (labels == 0).sum() / len(table.sample)
        near = (other_scores > -2) & counts.any(axis=1)  # the others score too low to be like a suspect
        directions, levels = _directions(others[near]), torch.from_numpy(other_scores[near])

        of_links = [FEATURES not in BLOCK_OF[name].needs for name in table.measured]
        near_ones = _Others(directions, levels, torch.from_numpy(counts[near]), of_links, coverage, settings)
        share, surplus, by_links = table.by_parts(near_ones.compared, scores).T
        # The profile does not say which of a node's values are unusual, so only the learner can clear those.
        alarm = by_links * ((settings.false_alarm_share - share) / settings.false_alarm_range).clip(0, 1)
        return cls(scores.clip(0, 1) * share, scores.clip(0, 1) * alarm, surplus)


@dataclass(frozen=True, eq=False)
class _Others:
    """The cases and the sampled nodes that a suspect is compared with."""

    directions: torch.Tensor
    scores: torch.Tensor
    counts: torch.Tensor
    of_links: list[bool]  # for each measured statistic
    coverage: float
    settings: UnseenSettings

    def compared(self, table: Profiles, scores: np.ndarray) -> np.ndarray:
        """[nodes, 3]: the share, the surplus, and whether it is mostly the links that are unusual."""
        settings, found = self.settings, np.zeros((3, len(table)), np.float32)
        share, surplus, by_links = found
        suspects, size = np.flatnonzero(scores > 0), PAIRS_IN_CHUNK // max(len(self.scores), 256)
        for start in range(0, len(suspects), size):
            nodes = suspects[start : start + size]
            # A case is like a suspect if it is unusual in the same ways, and about as suspicious.
            own = _directions(own_z_scores(table, nodes))
            by_links[nodes] = own[:, self.of_links].square().sum(dim=1).numpy() > 0.5
            cosines = own @ self.directions.T
            likeness = cosines.sub_(settings.least_cosine).div_(settings.cosine_range).clamp_(0, 1)
            needed = settings.score_share * np.minimum(scores[nodes], settings.plain_score)
            as_high = (self.scores - torch.from_numpy(needed)[:, None]).mul_(2).sigmoid_()
            likeness *= as_high
            mistakes = (as_high @ self.counts[:, 0].contiguous()).numpy()
            cleared, confirmed, expected = (likeness @ self.counts).numpy().T
            surplus[nodes] = np.maximum(expected - cleared - confirmed, 0) / (1 + cleared)
            # If much of the graph is labelled, a kind without a case is rare, unless it was passed over.
            others_weight = (settings.coverage_weight + settings.mistake_weight * mistakes) * self.coverage**2
            against = cleared + others_weight * np.exp(-surplus[nodes])
            support = 1 + np.maximum(expected - cleared, 0)
            share[nodes] = (support / (support + against)) ** settings.power
        return found.T


def own_z_scores(table: Profiles, nodes: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(table.values[nodes]).unflatten(1, (MEAN, -1))[:, Z_SCORE].float()


def _directions(z_scores: torch.Tensor) -> torch.Tensor:
    """In float64, so that equal rows give equal float32 results."""
    return torch.nn.functional.normalize(z_scores.nan_to_num().double(), dim=1)
