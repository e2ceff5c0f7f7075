"""Labelled cases, fitted to one table: the nodes that a user knows, or those of an added graph.

No weight of the network changes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from owleye.data.checks import UNLABELLED
from owleye.learning import rescoring
from owleye.learning.features import Features
from owleye.learning.learner import Learner
from owleye.learning.selection import case_weights
from owleye.learning.unseen import Unseen
from owleye.models.constants import CaseSettings


@dataclass(frozen=True, eq=False)
class CaseRows:
    """What is known of each case."""

    names: tuple[str, ...]
    labels: np.ndarray
    rows: np.ndarray  # as `Features` gives them
    z_scores: torch.Tensor  # of the statistics that the scored table has
    scores: np.ndarray  # before these cases count


@dataclass(frozen=True, eq=False)
class Cases:
    name: str
    names: tuple[str, ...]  # of the rows that the learner was fitted on
    labels: np.ndarray
    features: Features
    learner: Learner
    rescore: rescoring.Rescoring
    before: np.ndarray  # [nodes] the scores without these cases
    log_odds: np.ndarray  # [nodes] the learner's
    weight: float = 1.0  # how far the scores move towards those of `rescore`

    @classmethod
    def fit(
        cls,
        name: str,
        cases: CaseRows,
        features: Features,
        before: np.ndarray,
        known: np.ndarray,
        settings: CaseSettings,
        seed: int,
    ) -> "Cases | None":
        """`known` holds the labels of any of the table's own nodes. None if there is nothing to contrast."""
        table, confirmed = features.table, int((cases.labels == 1).sum())
        if confirmed:
            fitted, weights = cases, case_weights(cases.labels, settings)
        else:
            fitted, weights = _against_the_rest(cases, features, before, known, settings)
        positive = fitted.labels == (1 if confirmed else UNLABELLED)
        if positive.all() or not positive.any() or not fitted.rows.size:
            return None
        learner = Learner.fit(fitted.rows, positive, weights, features.own, settings.learner, seed)
        if confirmed:
            learner = learner.with_prior(settings.link_weight * features.link_prior)
        log_odds = features.of_all(replace(learner, rows=fitted.rows[:0]).log_odds)

        coverage = float((known != UNLABELLED).mean())
        unseen = Unseen.of(
            table, before, cases.z_scores, cases.scores, cases.labels, coverage, settings.unseen
        )
        rescore: rescoring.Rescoring
        if confirmed:
            rescore = rescoring.WithConfirmed.of(
                before, log_odds, table.sample, unseen, confirmed, not coverage, settings
            )
        else:
            rescore = rescoring.WithClearedOnly.of(before, log_odds, unseen, known, settings)
        return cls(name, fitted.names, fitted.labels, features, learner, rescore, before, log_odds)

    @property
    def has_confirmed(self) -> bool:
        return bool((self.labels == 1).any())

    @cached_property
    def usual_log_odds(self) -> np.ndarray:
        return np.median(self.log_odds[self.features.table.sample], keepdims=True)

    def shifts(self, nodes: np.ndarray | slice, log_odds: np.ndarray | None = None) -> np.ndarray:
        """How far the cases move these nodes' scores, or would if the learner gave other `log_odds`."""
        scores = self.rescore(nodes, self.log_odds[nodes] if log_odds is None else log_odds)
        return self.weight * (scores - self.before[nodes])


def _against_the_rest(
    cases: CaseRows,
    features: Features,
    before: np.ndarray,
    known: np.ndarray,
    settings: CaseSettings,
) -> tuple[CaseRows, np.ndarray]:
    """The cleared cases and some unlabelled nodes, with their weights.

    Users clear the top of the ranking. Its other nodes keep a few false alarms from sinking it all.
    """
    table, cleared = features.table, np.flatnonzero(cases.labels == 0)
    unlabelled = table.sample[known[table.sample] == UNLABELLED]
    top = unlabelled[np.argsort(-before[unlabelled], kind="stable")]
    groups = unlabelled[: settings.background], top[: min(settings.top_background, len(top) // 20)]
    # Each group weighs the same. The learner balances them against the cleared cases.
    weights = [np.ones(len(cleared)), *(np.full(len(group), 0.5) / len(group) for group in groups)]
    others = np.concatenate(groups)
    joined = replace(
        cases,
        names=(*(cases.names[at] for at in cleared), *map(str, table.ids[others].tolist())),
        labels=np.r_[cases.labels[cleared], known[others]],
        rows=np.concatenate([cases.rows[cleared], features.rows(others)]),
    )
    return joined, np.concatenate(weights)
