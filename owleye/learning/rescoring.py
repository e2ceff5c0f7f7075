"""From a learner's log odds and the scores before it, to new scores. docs/labels.md gives the reasons."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from owleye.learning.unseen import Unseen
from owleye.models.constants import CaseSettings


class Rescoring(Protocol):
    def __call__(self, nodes: np.ndarray | slice, log_odds: np.ndarray) -> np.ndarray:
        """The new scores of these nodes."""


@dataclass(frozen=True, eq=False)
class WithConfirmed:
    """The learner's log odds, with a floor under the suspects that are unlike the cleared cases."""

    before: np.ndarray
    prior: np.ndarray  # log odds that count beside the learner's
    unseen: Unseen
    floor: np.ndarray
    new_kind: np.ndarray  # the log odds of being anomalous in a way that no case is
    settings: CaseSettings

    @classmethod
    def of(
        cls,
        before: np.ndarray,
        log_odds: np.ndarray,
        sample: np.ndarray,
        unseen: Unseen,
        confirmed: int,
        is_added: bool,
        settings: CaseSettings,
    ) -> "WithConfirmed":
        """`is_added` if the cases are of another graph."""
        prior = settings.prior_weight / confirmed**settings.prior_decay * _gaussian_ranks(before, sample)
        rule = settings.unseen
        level = np.quantile((log_odds + prior)[sample], 1 - rule.top_share)
        new_kind = np.full_like(before, -np.inf)
        if is_added:  # the order among nodes that a learner is sure are normal is noise
            certainty = min(-np.median(log_odds[sample]), rule.max_certainty)
            own = np.minimum(before, np.arcsinh(np.maximum(before, 0) * (1 + unseen.share) / 2))
            # Where the cases' own kind is plainly there, it goes first.
            new_kind = rule.new_kind_odds + rule.certainty_share * certainty - max(level, 0) + own
            level = min(level, rule.max_added_level)
        excess = before - rule.suspect_score
        floor = level + np.log1p(unseen.surplus) + np.minimum(excess, rule.slope * np.arcsinh(excess / 3))
        return cls(before, prior, unseen, floor, new_kind, settings)

    def __call__(self, nodes: np.ndarray | slice, log_odds: np.ndarray) -> np.ndarray:
        settings, share = self.settings, self.unseen.share[nodes]
        learnt = np.logaddexp(log_odds + self.prior[nodes], self.new_kind[nodes])
        scores = settings.offset + settings.gain * _raised(learnt, self.floor[nodes], share)
        # What was plain before, and is like the confirmed cases too, has no reason to fall.
        agreed = np.clip((log_odds - settings.agreement) / settings.agreement, 0, 1)
        return _raised(scores, self.before[nodes], share * agreed)


@dataclass(frozen=True, eq=False)
class WithClearedOnly:
    """The scores before, lowered where the learner finds a node like the cleared cases.

    If those were the very top of the ranking, a few nodes that are least like them join the new top, so that
    a review moves on. Raising every such node would turn a good ranking over for its first few mistakes.
    """

    before: np.ndarray
    unseen: Unseen
    settings: CaseSettings
    least_promise: float = np.inf  # of the nodes that join the top
    top: float = 0.0  # the score at which they do

    @classmethod
    def of(
        cls,
        before: np.ndarray,
        log_odds: np.ndarray,
        unseen: Unseen,
        known: np.ndarray,
        settings: CaseSettings,
    ) -> "WithClearedOnly":
        lowered, waiting = cls(before, unseen, settings), np.flatnonzero(known != 0)
        page = min(settings.page, len(waiting) // settings.page)
        joining = round(page * _doubt(before, np.flatnonzero(known == 0), settings))
        if not joining:
            return lowered
        least = np.sort(lowered._promise(waiting, log_odds[waiting]))[-joining]
        return replace(
            lowered, least_promise=least, top=np.sort(lowered(waiting, log_odds[waiting]))[joining - page - 1]
        )

    def __call__(self, nodes: np.ndarray | slice, log_odds: np.ndarray) -> np.ndarray:
        settings, before, suspect = self.settings, self.before[nodes], self.settings.unseen.suspect_score
        scores = self._promise(nodes, np.minimum(log_odds, 0))
        scores = _raised(scores, before + 3 * np.minimum(before - suspect, 0), self.unseen.share[nodes])
        ceiling = settings.false_alarm_score + 0.3 * np.arcsinh(before)  # they keep their order
        scores -= self.unseen.false_alarm[nodes] * np.maximum(scores - ceiling, 0)
        excess = self._promise(nodes, log_odds) - self.least_promise
        return np.where(excess >= 0, np.maximum(scores, self.top + excess), scores)

    def _promise(self, nodes: np.ndarray | slice, log_odds: np.ndarray) -> np.ndarray:
        settings = self.settings
        return (
            np.minimum(self.before[nodes], settings.unseen.suspect_score) + settings.clearing_gain * log_odds
        )


def _doubt(before: np.ndarray, cleared: np.ndarray, settings: CaseSettings) -> float:
    """Near 1 if many nodes were cleared, and they are the very top of the ranking."""
    if not len(cleared):
        return 0.0
    wrong = (before[cleared] >= np.partition(before, -len(cleared))[-len(cleared)]).sum()
    return float(wrong / len(cleared) * wrong**2 / (wrong**2 + settings.cleared_for_doubt**2))


def _raised(scores: np.ndarray, floor: np.ndarray, share: np.ndarray) -> np.ndarray:
    """By this share of the way to the floor."""
    return scores + share * np.maximum(floor - scores, 0)


def _gaussian_ranks(scores: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """They go on rising to the highest score, so that they break every tie that the learner leaves."""
    levels = np.linspace(-3, 3, 61)
    knots = np.quantile(scores[sample], ndtr(levels))
    return np.interp(scores, np.r_[scores.min() - 1, knots, scores.max() + 1], np.r_[-3.5, levels, 3.5])
