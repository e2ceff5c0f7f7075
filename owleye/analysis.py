"""One graph, scored by one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye import patterns, ranking
from owleye.graph import UNLABELLED, Graph
from owleye.model import cases
from owleye.model.contrast import ContrastNetwork
from owleye.model.dictionary import CHANNELS, KNOWN, OWN, Dictionary
from owleye.model.lookup import Lookup
from owleye.model.state import Model
from owleye.precision import plain_torch
from owleye.prepare.ordering import scramble
from owleye.prepare.profile import Profiles, profile
from owleye.progress import track

CHUNK_VALUES = 1 << 21  # nodes in a chunk times the network's width
SIMILARITY_SAMPLE = 1024


@dataclass(frozen=True, eq=False)
class Pass:
    """All that went into the scores of some nodes."""

    lookups: list[Lookup]  # the network's, then one for each dictionary of cases
    evidence: torch.Tensor  # [nodes, channels]
    shares: torch.Tensor  # [nodes, channels]
    shifts: list[torch.Tensor]  # by each dictionary of cases
    scores: torch.Tensor


class Analysis:
    """The scores of a graph's nodes, and what made them. `OwlEye.analyse` returns one."""

    @plain_torch()
    def __init__(self, model: Model, graph: Graph, known: Mapping[Any, int], seed: int, backend: str) -> None:
        self.graph, self.seed = graph, seed
        self.known = _known_labels(graph, known)  # [nodes] 1, 0 or UNLABELLED
        self.network, self._backend = model.network, backend
        self.table = patterns.checked_table(model, graph, seed)
        own = patterns.normal_patterns(model, OWN, graph, self.table, self.known, backend)
        self.dictionaries: list[Dictionary] = [*model.dictionaries, own]
        self._shelves = self.network.shelve(self.dictionaries)
        self.discounts = torch.zeros(len(CHANNELS), dtype=torch.float32, device=self.network.device)
        if isinstance(self.network, ContrastNetwork):
            _, evidence, _, _ = self._zero_shot(self.table.rows(self.table.sample).to(self.network.device))
            self.discounts = self.network.discounts(evidence, graph)
        self._cases: list[cases.Cases] = []
        self._use_stored_cases()
        if isinstance(self.network, ContrastNetwork) and (self.known != UNLABELLED).any():
            self._use_known_cases()
        self.scores: np.ndarray = self._score_all()

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranking.ranks(self.scores)

    def threshold(self, contamination: float = 0.05) -> float:
        return ranking.threshold(self.scores, ranking.flagged_count(len(self.scores), contamination))

    def flags(self, contamination: float = 0.05) -> np.ndarray:
        return self.scores > self.threshold(contamination)

    def top(self, count: int) -> np.ndarray:
        """The indices of the highest-scoring nodes, highest first."""
        return np.argsort(-self.scores, kind="stable")[:count]

    @cached_property
    @plain_torch()
    def profiles(self) -> Profiles:
        return self.table if isinstance(self.table, Profiles) else profile(self.graph)

    def similarity(self) -> dict[str, dict[str, float]]:
        """The graph's mean similarity to each dictionary (Eq. 10), for each shelf that was looked up."""
        out: dict[str, dict[str, float]] = {}
        for lookup in self.run(self.table.sample[:SIMILARITY_SAMPLE]).lookups:
            shelf = lookup.shelf
            names = (self.dictionaries[at].name for at in shelf.dictionaries)
            title = "cases" if shelf.role == "cases" else f"{shelf.channel}, {shelf.role}"
            out.setdefault(title, {}).update(zip(names, lookup.similarity.mean(dim=0).tolist(), strict=True))
        return out

    @plain_torch()
    def run(self, nodes: np.ndarray) -> Pass:
        rows = self.table.rows(nodes).to(self.network.device)
        lookups, evidence, scores, shares = self._zero_shot(rows)
        found = [
            each.look_up(cases.traits(rows, lookups, scores, _dense(each.values, nodes)))
            for each in self._cases
        ]
        shifts = [lookup.reconstruct(self.network.config, self._backend)[:, 0] for lookup in found]
        return Pass(lookups + found, evidence, shares, shifts, sum(shifts, scores))

    def _zero_shot(self, rows: torch.Tensor) -> tuple[list[Lookup], torch.Tensor, torch.Tensor, torch.Tensor]:
        lookups = self.network.look_up(rows, self._shelves, self._backend)
        evidence = self.network.weigh(lookups, self._backend)
        return lookups, evidence, *self.network.combine(evidence - self.discounts)

    def _use_stored_cases(self) -> None:
        matches = {
            at: match
            for at, dictionary in enumerate(self.dictionaries)
            if dictionary.cases
            and (match := cases.match(dictionary, self.graph, self.table.sample, self.table.shared))
        }
        # Each is fitted as if it were alone, so several must share one vote.
        votes = max(1.0, sum(match.resemblance for match in matches.values()))
        for at, match in matches.items():
            self._fit_cases(at, match.stored, match.values, match.resemblance / votes, None)

    def _use_known_cases(self) -> None:
        nodes = patterns.case_nodes(self.table, self.known, self.seed)
        # Users label the top of the ranking. Its other nodes keep a few cleared ones from sinking it all.
        others = np.setdiff1d(self.table.sample[self.known[self.table.sample] == UNLABELLED], nodes)
        if len(others):
            order = np.argsort(-self.run(others).scores.cpu().numpy(), kind="stable")
            nodes = np.r_[nodes, others[order[: min(cases.TOP_ANCHORS, len(others) // 20)]]]
        places = patterns.telling_columns(self.graph, self.known, nodes)
        values, _ = cases.measure_columns(self.graph, places, self.table.sample)
        self.dictionaries.append(Dictionary.of(KNOWN, self.graph, self.table, nodes, self.known[nodes]))
        self._fit_cases(
            len(self.dictionaries) - 1, _dense(values, nodes), values, 1.0, self.run(nodes).scores
        )

    def _fit_cases(
        self,
        at: int,
        columns: torch.Tensor,
        values: sp.csr_matrix,
        weight: float,
        so_far: torch.Tensor | None,
    ) -> None:
        dictionary = self.dictionaries[at]
        rows = dictionary.rows.to(self.network.device)
        lookups, _, scores, _ = self._zero_shot(rows)
        traits = cases.traits(rows, lookups, scores, columns)
        start, temperature = scores if so_far is None else so_far, self.network.config.temperature
        self._cases.append(cases.Cases.fit(at, traits, dictionary.labels, start, weight, values, temperature))

    def _score_all(self) -> np.ndarray:
        # Equal rows are scored once. Matrix products round by position, and would break their tie.
        _, nodes, twin = np.unique(self._row_hashes(), return_index=True, return_inverse=True)
        distinct, scores = np.sort(nodes), np.zeros(len(self.table))
        size = CHUNK_VALUES // max(self.network.config.width, 256)
        for start in track(range(0, len(distinct), size), "Scoring nodes"):
            chunk = distinct[start : start + size]
            scores[chunk] = self.run(chunk).scores.cpu().numpy()
        scores = scores[nodes][twin]
        # What the user knows is not in doubt. Known nodes keep their order among themselves.
        anomalous, normal = self.known == 1, self.known == 0
        highest, lowest = scores.max(), scores.min()
        scores[anomalous] += highest + 1 - scores[anomalous].min(initial=highest)
        scores[normal] += lowest - 1 - scores[normal].max(initial=lowest)
        return scores

    def _row_hashes(self) -> np.ndarray:
        hashes = np.zeros(len(self.table), np.uint64)
        for start in range(0, len(hashes), 4096):
            nodes = slice(start, start + 4096)
            parts = [self.table.values[nodes], *(each.values[nodes].toarray() for each in self._cases)]
            words = np.hstack([np.ascontiguousarray(part).view(np.uint16) for part in parts])
            hashes[nodes] = words @ scramble(np.arange(words.shape[1]))
        return hashes


def _dense(values: sp.csr_matrix, nodes: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values[nodes].toarray())


def _known_labels(graph: Graph, known: Mapping[Any, int]) -> np.ndarray:
    if not hasattr(known, "items"):
        raise ValueError("known must map nodes to labels, as in {17: 1, 40: 0}")
    labels = np.full(graph.num_nodes, UNLABELLED, np.int8)
    pairs = list(known.items())
    for at, (node, label) in zip(graph.locate([node for node, _ in pairs]), pairs, strict=True):
        if str(label) == "<NA>" or label not in (0, 1):
            raise ValueError(
                f"known: the label of node {node!r} must be 1 (anomalous) or 0 (normal), not {label!r}"
            )
        if labels[at] == 1 - label:
            raise ValueError(f"known: node {node!r} is given both labels")
        labels[at] = label
    return labels
