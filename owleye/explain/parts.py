"""What went into one node's score, and which kinds of anomaly that points to."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from owleye.explain.attention import AttentionMap, attention_maps
from owleye.kinds import LIKE_KNOWN_CASES, UNUSUAL_VALUES
from owleye.learning.scorer import Scorer
from owleye.models.dictionary import REAL_ATTRIBUTES, REAL_EVENTS, Dictionary
from owleye.precision import plain_torch

ORDINARY = -2.0  # a node with less evidence in a channel is not said to resemble its anomalies


@dataclass(frozen=True, eq=False)
class NodeParts:
    """Each dict has an entry for every channel."""

    scorer: Scorer
    row: int  # in the scorer's table
    maps: list[AttentionMap]
    shares: dict[str, float]
    evidence: dict[str, float]
    discounts: dict[str, float]
    embeddings: dict[str, np.ndarray]

    @property
    def node(self) -> int:
        return int(self.scorer.table.nodes[self.row])

    @property
    def suspect(self) -> set[str]:
        """The channels in which the node is more like the anomalies."""
        return {name for name, it in self.evidence.items() if it > max(self.discounts[name] + ORDINARY, 0)}

    @property
    def kind_weights(self) -> dict[str, float]:
        """Each channel's share, divided among the kinds by the node's similarity to their dictionaries."""
        weights: dict[str, float] = defaultdict(float)
        fixed = {REAL_ATTRIBUTES: UNUSUAL_VALUES, REAL_EVENTS: LIKE_KNOWN_CASES} | self._floor_kinds()
        for channel, share in self.shares.items():
            named = [
                (it.kind, it.similarity + 1e-12) for it in self.maps if it.channel == channel and it.kind
            ]
            named = [(fixed[channel], 1.0)] if channel in fixed else named
            for kind, similarity in named:
                weights[kind] += share * similarity / sum(value for _, value in named)
        return weights

    @property
    def most_similar(self) -> Dictionary | None:
        """The real log whose anomalies count most in the node's reconstruction, if one stands out."""
        if REAL_EVENTS not in self.suspect:
            return None
        anomalous = [each for each in self.maps if (each.channel, each.role) == (REAL_EVENTS, "anomalous")]
        best = max(anomalous, key=lambda each: each.similarity)
        if best.similarity < min(2 / len(anomalous), 1 / 3):
            return None
        return next(each for each in self.scorer.zero_shot.dictionaries if each.name == best.dictionary)

    def _floor_kinds(self) -> dict[str, str]:
        """The kind of each channel that a floor holds up. Suspicious events have more to tell, though."""
        constants = self.scorer.zero_shot.network.constants
        return {
            channel: floor.kind
            for floor in (constants.floors if constants else ())
            for channel in floor.channels
            if self.discounts.get(channel, 0) < 0 and not (channel == "events" and self.evidence[channel] > 0)
        }


@plain_torch()
def node_parts(scorer: Scorer, rows: np.ndarray) -> list[NodeParts]:
    found = scorer.zero_shot.score(scorer.table.rows(rows))

    def by_channel(values: Tensor) -> dict[str, float]:
        return dict(zip(scorer.zero_shot.channels, values.tolist(), strict=True))

    return [
        NodeParts(
            scorer,
            row,
            maps,
            shares=by_channel(found.shares[at]),
            evidence=by_channel(found.evidence[at]),
            discounts=by_channel(found.discounts[at]),
            embeddings={it.patterns.channel: it.embedding[at].cpu().numpy() for it in found.lookups},
        )
        for at, (row, maps) in enumerate(zip(rows.tolist(), attention_maps(scorer, found, rows), strict=True))
    ]
