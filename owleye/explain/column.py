"""The score table's `reason`, for every flagged node. Only the highest are worth a search of their own."""

import numpy as np

from owleye.explain.explainer import Explainer
from owleye.kinds import UNUSUAL_ACTIVITY, UNUSUAL_VALUES
from owleye.progress import working
from owleye.ranking import highest_first
from owleye.scored import ScoredGraph
from owleye.statistics.catalogue import ABSOLUTE, BLOCK_OF, FEATURES, PHRASES
from owleye.statistics.profile import Profiles
from owleye.statistics.views import Z_SCORE

EXPLAINED = 200  # a few milliseconds each
CONFIRMED = "confirmed: you labelled it anomalous"


def reason_column(analysis: ScoredGraph, contamination: float) -> np.ndarray:
    """The leading reason of the highest; for the others, their group's, history or least usual statistic."""
    reasons = np.full(len(analysis.scores), "", object)
    flagged = np.flatnonzero(analysis.flags(contamination))
    reasons[flagged] = CONFIRMED
    flagged = flagged[analysis.known[flagged] != 1]
    highest, others = np.split(highest_first(flagged, analysis.scores), [EXPLAINED])
    with working("Finding reasons"):
        explainer = Explainer(analysis, contamination)
        reasons[highest] = [*explainer.leading_reasons(highest)]
        for profiles in analysis.profiles if len(others) else ():
            rows = np.flatnonzero(np.isin(profiles.nodes, others))
            reasons[profiles.nodes[rows]] = _least_usual(explainer, profiles, rows)
        for scorer in analysis.scorers:
            rows = np.flatnonzero(np.isin(scorer.table.nodes, others) if scorer.history else [])
            for row in rows[scorer.history_shares(rows) > 0.5].tolist():
                reasons[scorer.table.nodes[row]] = str(explainer.history_reason(scorer, row))
        for node, number in zip(others.tolist(), explainer.group_numbers[others].tolist(), strict=True):
            if number:
                group = explainer.groups[number - 1]
                reasons[node] = f"{group.kind}: one of the {len(group.nodes):,} members of group {number}"
    return reasons


def _least_usual(explainer: Explainer, profiles: Profiles, rows: np.ndarray) -> np.ndarray:
    names, phrase = profiles.measured, explainer.event_words.phrase if explainer.event_words else str
    z_scores = profiles.values[rows, Z_SCORE * len(names) : (Z_SCORE + 1) * len(names)].astype(np.float32)
    z_scores = np.nan_to_num(z_scores) * [name not in ABSOLUTE for name in names]
    texts = [
        [f"{kind}: unusually {side}: {phrase(PHRASES[name])}" for side in ("low", "high")]
        for name in names
        for kind in [UNUSUAL_VALUES if FEATURES in BLOCK_OF[name].needs else UNUSUAL_ACTIVITY]
    ]
    furthest = np.abs(z_scores).argmax(axis=1)
    return np.array(texts, object)[furthest, (z_scores[np.arange(len(rows)), furthest] > 0).astype(int)]
