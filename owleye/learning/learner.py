"""Extra trees, ridge logistic regressions and, given many cases, gradient boosting. Their log odds vote."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.special import logit

from owleye.models.constants import LearnerSettings

TREE_CHUNK = 4096  # rows that stay in the processor's cache while every tree reads them


@dataclass(frozen=True, eq=False)
class Learner:
    """The two classes weigh the same, so 0 means as like the one as the other."""

    trees: tuple[Any, ...]
    leaf_shares: tuple[np.ndarray, ...]  # of the positive class, at each node of each tree
    coefficients: np.ndarray  # both regressions in one, times their votes
    intercept: float
    boosting: tuple[tuple[np.ndarray, Any], ...]  # each with the features that it reads
    total_votes: float
    rows: np.ndarray  # [cases, features] that it was fitted on
    positive: np.ndarray
    weights: np.ndarray
    settings: LearnerSettings

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        positive: np.ndarray,
        weights: np.ndarray,
        own: np.ndarray,
        settings: LearnerSettings,
        seed: int,
    ) -> "Learner":
        """The `own` features also get models to themselves, lest the many others drown them."""
        # scikit-learn is slow to import, and scoring without labels does not need it.
        from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
        from sklearn.linear_model import LogisticRegression

        weights = np.where(positive, weights * weights[~positive].sum() / weights[positive].sum(), weights)
        many = (weights >= 1).sum() >= settings.cases_for_boosting
        forest = ExtraTreesClassifier(
            settings.many_trees if many else settings.trees,
            max_features=settings.split_share,
            # A leaf holds a labelled case's weight, so that none is made of a few unlabelled nodes.
            min_weight_fraction_leaf=min(settings.max_leaf_share, 1 / weights.sum()),
            random_state=seed,
            n_jobs=torch.get_num_threads() if many else None,
        ).fit(rows, positive, weights)
        trees = tuple(each.tree_ for each in forest.estimators_)
        shares = tuple(tree.value[:, 0, 1].astype(np.float32) for tree in trees)

        coefficients, intercept, votes = np.zeros(rows.shape[1]), 0.0, settings.trees_vote
        every = np.arange(rows.shape[1])
        for read, ridge, vote in (every, settings.ridge, 1.0), (own, settings.own_ridge, settings.own_vote):
            if len(read):
                fitted = LogisticRegression(C=1 / ridge, max_iter=1000, tol=1e-3 if many else 1e-4)
                fitted.fit(rows[:, read].astype(np.float64), positive, weights)
                coefficients[read] += vote * fitted.coef_[0]
                intercept, votes = intercept + vote * fitted.intercept_[0], votes + vote

        boosting = []
        for read, share in (every, settings.split_share), (own, 1.0):
            if many and len(read):
                booster = HistGradientBoostingClassifier(
                    max_leaf_nodes=settings.boosting_leaves,
                    l2_regularization=1.0,
                    max_features=share,
                    max_bins=63,
                    early_stopping=False,
                    random_state=seed,
                )
                boosting.append((read, booster.fit(rows[:, read], positive, weights)))
        linear = coefficients.astype(np.float32), float(intercept)
        return cls(trees, shares, *linear, tuple(boosting), votes, rows, positive, weights, settings)

    def with_prior(self, coefficients: np.ndarray | float) -> "Learner":
        """These add to the log odds, whatever the cases say."""
        return replace(self, coefficients=self.coefficients + np.float32(self.total_votes) * coefficients)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        chunks = [rows[start : start + TREE_CHUNK] for start in range(0, len(rows), TREE_CHUNK)]
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            trees, linear = np.concatenate([*threads.map(self._forest_and_regressions, chunks)], axis=1)
        trees = np.mean(
            [trees, *(each.decision_function(rows[:, read]) for read, each in self.boosting)], axis=0
        )
        return (self.settings.trees_vote * trees + linear) / self.total_votes

    def _forest_and_regressions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share, least = np.zeros(len(rows), np.float32), self.settings.least_probability
        for tree, shares in zip(self.trees, self.leaf_shares, strict=True):
            share += shares[tree.apply(rows)]
        forest = logit(least + (1 - 2 * least) * share.astype(np.float64) / len(self.trees))
        # A matrix product rounds by position, and would break the tie between equal rows.
        return forest, np.einsum("ij,j", rows, self.coefficients) + self.intercept

    def attention(self, rows: np.ndarray) -> np.ndarray:
        """[nodes, cases]. The forest's prediction is the mean of the cases' classes, with these weights."""
        attention = np.zeros((len(rows), len(self.rows)), np.float32)
        for tree in self.trees:
            leaves = tree.apply(self.rows)
            shares = (self.weights / np.bincount(leaves, self.weights)[leaves]).astype(np.float32)
            attention += (tree.apply(rows)[:, None] == leaves) * shares
        return attention / len(self.trees)
