"""A model, made ready to score the rows of one table without labelled cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from owleye.arrays import sorting, threads
from owleye.arrays.operations import operation
from owleye.models.dictionary import OWN, Dictionary
from owleye.models.lookup import EncodedPatterns, Lookup
from owleye.models.model import Model
from owleye.models.network import Calibrate, Network
from owleye.precision import plain_torch
from owleye.progress import track
from owleye.statistics.sampling import scramble
from owleye.statistics.table import NodeTable

CHUNK_VALUES = 1 << 21  # nodes in a chunk times the network's width


@dataclass(frozen=True, eq=False)
class ScoreParts:
    """All that went into the scores of some nodes."""

    lookups: list[Lookup]
    evidence: torch.Tensor  # [nodes, channels]
    discounts: torch.Tensor  # [nodes, channels] what calibration took off the evidence
    shares: torch.Tensor  # [nodes, channels]
    scores: torch.Tensor


@dataclass(frozen=True, eq=False)
class ZeroShotScorer:
    network: Network
    dictionaries: tuple[Dictionary, ...]
    channels: tuple[str, ...]
    patterns: Sequence[EncodedPatterns]
    calibrate: Calibrate
    backend: str

    @classmethod
    def of(cls, model: Model, table: NodeTable, known: np.ndarray, backend: str) -> "ZeroShotScorer":
        """The table's own normal patterns join the model's. No node that is `known` to be anomalous does."""
        own = normal_patterns(model, OWN, table, known, backend)
        scorer = _uncalibrated(model.network, (*model.dictionaries, own), table, backend)
        calibrate = model.network.calibration(
            scorer.channels, lambda: scorer.score(table.rows(table.sample)).evidence
        )
        return replace(scorer, calibrate=calibrate)

    def score(self, rows: torch.Tensor) -> ScoreParts:
        network, rows = self.network, rows.to(self.network.device)
        lookups = network.look_up(rows, self.patterns, self.backend)
        evidence = network.weigh(lookups, self.backend)
        counted = self.calibrate(rows, evidence)
        scores, shares = network.combine(counted)
        return ScoreParts(lookups, evidence, evidence - counted, shares, scores)

    def scores(self, table: NodeTable) -> np.ndarray:
        # Equal rows are scored once. Matrix products round by position, and would break their tie.
        return once_for_equal(threads.rowwise(_row_hashes, table.values), self._scores, table)

    @plain_torch()
    def _scores(self, table: NodeTable, nodes: np.ndarray) -> np.ndarray:
        size, scores = CHUNK_VALUES // max(self.network.config.width, 256), np.empty(len(nodes))
        for start in track(range(0, len(nodes), size), "Scoring nodes"):
            chunk = nodes[start : start + size]
            gapless = slice(chunk[0], chunk[-1] + 1) if chunk[-1] - chunk[0] < len(chunk) else chunk
            scores[start : start + size] = self.score(table.rows(gapless)).scores.cpu().numpy()
        return scores


@operation
def once_for_equal(
    hashes: np.ndarray, score: Callable[[NodeTable, np.ndarray], np.ndarray], table: NodeTable
) -> np.ndarray:
    """For every row, the score of the first with its hash. `score` takes the table and ascending rows."""
    starts, order = sorting.equal_hashes(hashes)
    firsts, scores = order[starts[:-1]], np.zeros(len(table))
    distinct = np.sort(firsts)
    scores[distinct] = score(table, distinct)
    scores[order] = np.repeat(scores[firsts], np.diff(starts))
    return scores


def normal_patterns(
    model: Model, name: str, table: NodeTable, labels: np.ndarray, backend: str
) -> Dictionary:
    """Eq. 9: sampled nodes that are not labelled anomalous."""

    def score(nodes: np.ndarray) -> np.ndarray:
        scorer = _uncalibrated(model.network, model.dictionaries, table, backend)
        return scorer.score(table.rows(nodes)).scores.cpu().numpy()

    nodes = table.sample[labels[table.sample] != 1]
    nodes = model.network.own_patterns(nodes, labels[nodes], score) if len(nodes) else table.sample[:1]
    return Dictionary.of(name, table, nodes, np.minimum(labels[nodes], 0))


def _uncalibrated(
    network: Network, dictionaries: tuple[Dictionary, ...], table: NodeTable, backend: str
) -> ZeroShotScorer:
    patterns = network.encode_patterns(dictionaries, network.channels_for(table))
    channels = tuple(dict.fromkeys(each.channel for each in patterns))
    return ZeroShotScorer(
        network, dictionaries, channels, patterns, network.calibration(channels, None), backend
    )


def _row_hashes(rows: np.ndarray) -> np.ndarray:
    words = np.ascontiguousarray(rows).view(np.uint16)
    return np.einsum("ij,j->i", words, scramble(np.arange(words.shape[1])))
