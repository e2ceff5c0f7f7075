"""The attention that a node paid to each dictionary, and the patterns that it resembles."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.kinds import LINKED_TO_CONFIRMED
from owleye.learning.cases import Cases
from owleye.learning.scorer import Scorer
from owleye.models.dictionary import KNOWN, OWN
from owleye.models.scorer import ScoreParts, ZeroShotScorer

RESEMBLANCES = 5
COMPARED = 64  # of each dictionary's heaviest patterns
LABELS = {1: "anomalous", 0: "normal", UNLABELLED: "unlabelled"}
CASES = "cases"  # the channel and the role of labelled cases


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """Attention over one dictionary. It adds `similarity * attention @ values` to a reconstruction."""

    channel: str  # "attributes", "structure", "events", "real attributes", "real events" or "cases"
    role: str  # "normal", "anomalous" or "cases"
    dictionary: str
    kind: str | None
    similarity: float
    attention: np.ndarray  # [patterns], summing to 1; truncated patterns have 0
    values: np.ndarray  # [patterns, width]
    labels: np.ndarray  # [patterns]
    nodes: tuple[str, ...]

    @property
    def shift(self) -> float:
        """What a dictionary of cases adds to the score."""
        return float(self.similarity * self.attention @ self.values[:, 0])


@dataclass(frozen=True)
class Resemblance:
    dictionary: str
    node: str  # what the pattern is called in its source
    label: str
    channel: str
    weight: float  # its share in that reconstruction


def attention_maps(scorer: Scorer, found: ScoreParts, rows: np.ndarray) -> list[list[AttentionMap]]:
    """For each of the table's `rows`, whose zero-shot scores are `found`."""
    maps = _zero_shot_maps(scorer.zero_shot, found)
    for cases in scorer.cases:
        for own, added in zip(maps, _case_maps(cases, rows), strict=True):
            own.append(added)
    if scorer.links and scorer.linked is not None:
        ids = scorer.columns.table.graph.node_ids()
        for own, row in zip(maps, rows, strict=True):
            if count := len(confirmed := scorer.links.neighbours(scorer.table.nodes[row], 1)):
                weights = np.full(count, 1 / count), np.full((count, 1), scorer.linked[row])
                names = np.ones(count, np.int8), tuple(map(str, ids[confirmed].tolist()))
                own.append(AttentionMap(CASES, CASES, KNOWN, LINKED_TO_CONFIRMED, 1.0, *weights, *names))
    return maps


def _zero_shot_maps(scorer: ZeroShotScorer, found: ScoreParts) -> list[list[AttentionMap]]:
    maps: list[list[AttentionMap]] = [[] for _ in found.scores]
    for lookup in found.lookups:
        encoded = lookup.patterns
        groups = zip(
            encoded.dictionaries,
            encoded.places,
            lookup.similarity.T.tolist(),
            lookup.attention(scorer.network.config).cpu().split(encoded.sizes, dim=1),
            encoded.values.cpu().split(encoded.sizes),
            strict=True,
        )
        for at, places, similarities, weights, values in groups:
            source = scorer.dictionaries[at]
            which = encoded.channel, encoded.role, source.name, source.kind
            patterns = (
                values.numpy(),
                source.labels[places].numpy(),
                tuple(source.nodes[i] for i in places.tolist()),
            )
            for own, similarity, attention in zip(maps, similarities, weights.numpy(), strict=True):
                own.append(AttentionMap(*which, similarity, attention, *patterns))
    return maps


def _case_maps(cases: Cases, rows: np.ndarray) -> list[AttentionMap]:
    """The forest's attention. A case's value is its class, plus what the rest of the learner added."""
    attention, positive = cases.learner.attention(cases.features.rows(rows)), cases.learner.positive
    rest = cases.shifts(rows) / cases.weight - attention @ positive
    values = (positive + rest[:, None].astype(np.float32))[:, :, None]
    return [
        AttentionMap(CASES, CASES, cases.name, None, cases.weight, *own, cases.labels, cases.names)
        for own in zip(attention, values, strict=True)
    ]


def resemblances(
    maps: list[AttentionMap], shares: dict[str, float], suspect: set[str], node: str, raised: bool
) -> tuple[Resemblance, ...]:
    """The heaviest labelled cases, then the heaviest patterns of the best-fitting reconstruction.

    The cases are confirmed ones if such have `raised` the node, and else of the class with more attention.
    """
    channel = max(shares, key=lambda name: shares[name])
    contrasted = any(each.role == "anomalous" for each in maps)
    role = "anomalous" if contrasted and channel in suspect else "normal"
    of_cases = [each for each in maps if each.role == CASES and each.kind != LINKED_TO_CONFIRMED]
    label = max((0, 1), key=lambda it: sum(m.similarity * m.attention @ (m.labels == it) for m in of_cases))
    cases = heaviest(of_cases, (1 if raised else label,), node)
    others = heaviest(
        [each for each in maps if (each.channel, each.role) == (channel, role)], (*LABELS,), node
    )
    return (*cases[:2], *others)[:RESEMBLANCES]


def heaviest(maps: list[AttentionMap], labels: tuple[int, ...], node: str) -> list[Resemblance]:
    """Of the patterns with these labels, other than the node itself."""
    total = sum(each.similarity for each in maps) or 1.0
    found: Counter[Any] = Counter()  # planted patterns of one origin share a name
    for each in maps:
        weights = each.attention * each.similarity / total * np.isin(each.labels, labels)
        for at in np.argsort(-weights, kind="stable")[:COMPARED]:
            if each.nodes[at] != node or each.dictionary not in (OWN, KNOWN):
                which = each.dictionary, each.nodes[at], LABELS[each.labels[at]], each.channel
                found[which] += weights[at].item()
    most = found.most_common(RESEMBLANCES)
    return [Resemblance(*which, weight=weight) for which, weight in most if weight > 1e-4]  # type: ignore[misc]
