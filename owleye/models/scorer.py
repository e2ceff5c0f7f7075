"""A model, made ready to score the rows of one table without labelled cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from owleye.models.dictionary import OWN, Dictionary
from owleye.models.lookup import EncodedPatterns, Lookup
from owleye.models.model import Model
from owleye.models.network import Network
from owleye.statistics.table import NodeTable


@dataclass(frozen=True, eq=False)
class ScoreParts:
    """All that went into the scores of some nodes."""

    lookups: list[Lookup]  # the network's, then one for each dictionary of cases
    evidence: torch.Tensor  # [nodes, channels]
    shares: torch.Tensor  # [nodes, channels]
    shifts: list[torch.Tensor]  # by each dictionary of cases
    scores: torch.Tensor


@dataclass(frozen=True, eq=False)
class ZeroShotScorer:
    network: Network
    dictionaries: tuple[Dictionary, ...]
    channels: tuple[str, ...]
    patterns: Sequence[EncodedPatterns]
    discounts: torch.Tensor  # [channels]
    backend: str

    @classmethod
    def of(cls, model: Model, table: NodeTable, known: np.ndarray, backend: str) -> "ZeroShotScorer":
        """The table's own normal patterns join the model's. No node that is `known` to be anomalous does."""
        own = normal_patterns(model, OWN, table, known, backend)
        scorer = _undiscounted(model.network, (*model.dictionaries, own), table, backend)
        discounts = model.network.discounts(
            table, scorer.channels, lambda: scorer.score(table.rows(table.sample)).evidence
        )
        return replace(scorer, discounts=discounts)

    def score(self, rows: torch.Tensor) -> ScoreParts:
        network = self.network
        lookups = network.look_up(rows.to(network.device), self.patterns, self.backend)
        evidence = network.weigh(lookups, self.backend)
        scores, shares = network.combine(evidence - self.discounts)
        return ScoreParts(lookups, evidence, shares, [], scores)


def normal_patterns(
    model: Model, name: str, table: NodeTable, labels: np.ndarray, backend: str
) -> Dictionary:
    """Eq. 9: sampled nodes that are not labelled anomalous."""

    def score(nodes: np.ndarray) -> np.ndarray:
        scorer = _undiscounted(model.network, model.dictionaries, table, backend)
        return scorer.score(table.rows(nodes)).scores.cpu().numpy()

    nodes = table.sample[labels[table.sample] != 1]
    nodes = model.network.own_patterns(nodes, labels[nodes], score) if len(nodes) else table.sample[:1]
    return Dictionary.of(name, table, nodes, np.minimum(labels[nodes], 0))


def _undiscounted(
    network: Network, dictionaries: tuple[Dictionary, ...], table: NodeTable, backend: str
) -> ZeroShotScorer:
    channels = network.channels_for(table)
    nothing = torch.zeros(len(channels), dtype=torch.float32, device=network.device)
    patterns = network.encode_patterns(dictionaries, channels)
    return ZeroShotScorer(network, dictionaries, channels, patterns, nothing, backend)
