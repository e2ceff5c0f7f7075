"""The score table's `reason`, for every flagged node. Only the highest are worth a search of their own."""

from functools import partial

import numpy as np

from owleye.arrays.operations import length
from owleye.explain.explainer import Explainer
from owleye.kinds import UNLIKE_HISTORY, UNUSUAL_ACTIVITY, UNUSUAL_VALUES
from owleye.progress import working
from owleye.ranking import highest_first
from owleye.scored import ScoredGraph
from owleye.statistics.catalogue import ABSOLUTE, BLOCK_OF, FEATURES, PHRASES
from owleye.statistics.profile import Profiles
from owleye.statistics.views import Z_SCORE
from owleye.tracing.log import IndexedLog
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords

EXPLAINED = 200  # a few milliseconds each
CONFIRMED = "confirmed: you labelled it anomalous"
UNLIKE_EARLIER = f"{UNLIKE_HISTORY}: a value or its count of events is far above its earlier ones"
MOSTLY = 0.5  # the history's share of a score, above which it is the reason


def reason_column(analysis: ScoredGraph, contamination: float) -> np.ndarray:
    """The leading reason of the highest; for the others, their group's, history or least usual statistic."""
    reasons = general_reasons(analysis, analysis.log, contamination)
    nodes, texts = particular_reasons(analysis, contamination)
    reasons[nodes] = texts
    return reasons


def general_reasons(analysis: ScoredGraph, log: IndexedLog | None, contamination: float) -> np.ndarray:
    """What each node's own row says, without any search."""
    phrase = EventWords(log, NodeWords(log.graph, str)).phrase if log else str
    flags, reasons = analysis.flags(contamination), np.full_like(analysis.scores, "", object)
    for profiles in analysis.profiles:
        texts = [
            [f"{kind}: unusually {side}: {phrase(PHRASES[name])}" for side in ("low", "high")]
            for name in profiles.measured
            for kind in [UNUSUAL_VALUES if FEATURES in BLOCK_OF[name].needs else UNUSUAL_ACTIVITY]
        ]
        reasons[profiles.nodes] = profiles.by_parts(partial(_least_usual, texts), flags[profiles.nodes])
    for scorer in (each for each in analysis.scorers if each.history):
        nodes = scorer.table.nodes
        reasons[nodes[flags[nodes] & (scorer.history_shares(slice(None)) > MOSTLY)]] = UNLIKE_EARLIER
    reasons[flags & (analysis.known[: length(flags)] == 1)] = CONFIRMED
    return reasons


def particular_reasons(analysis: ScoredGraph, contamination: float) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of which there is more to say, and their texts."""
    flagged = np.flatnonzero(analysis.flags(contamination))
    flagged = flagged[analysis.known[flagged] != 1]
    highest, others = np.split(highest_first(flagged, analysis.scores), [EXPLAINED])
    with working("Finding reasons"):
        explainer = Explainer(analysis, contamination)
        texts = dict(zip(highest.tolist(), explainer.leading_reasons(highest), strict=True))
        for scorer in (each for each in analysis.scorers if each.history):
            rows = np.flatnonzero(np.isin(scorer.table.nodes, others))
            for row in rows[scorer.history_shares(rows) > MOSTLY].tolist():
                texts[int(scorer.table.nodes[row])] = str(explainer.history_reason(scorer, row))
        for node, number in zip(others.tolist(), explainer.group_numbers[others].tolist(), strict=True):
            if number:
                group = explainer.groups[number - 1]
                texts[node] = f"{group.kind}: one of the {len(group.nodes):,} members of group {number}"
    return np.array([*texts], int), np.array([*texts.values()], object)


def _least_usual(texts: list[list[str]], profiles: Profiles, flags: np.ndarray) -> np.ndarray:
    """`texts` are for each statistic's low and high values."""
    names, rows, reasons = profiles.measured, np.flatnonzero(flags), np.full(len(flags), "", object)
    if not names:
        return reasons
    z_scores = profiles.values[rows, Z_SCORE * len(names) : (Z_SCORE + 1) * len(names)].astype(np.float32)
    z_scores = np.nan_to_num(z_scores) * [name not in ABSOLUTE for name in names]
    furthest = np.abs(z_scores).argmax(axis=1)
    reasons[rows] = np.array(texts, object)[
        furthest, (z_scores[np.arange(len(rows)), furthest] > 0).astype(int)
    ]
    return reasons
