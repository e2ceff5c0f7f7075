"""Zero-shot scores, shifted by labelled cases."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import scipy.sparse as sp
import torch

from owleye.data.checks import UNLABELLED
from owleye.learning.cases import Cases, traits
from owleye.learning.matching import match, measure_columns
from owleye.learning.selection import case_nodes, telling_columns
from owleye.models.constants import CaseSettings
from owleye.models.dictionary import KNOWN, Dictionary
from owleye.models.scorer import ScoreParts, ZeroShotScorer
from owleye.progress import track
from owleye.statistics.profile import Profiles
from owleye.statistics.sampling import scramble
from owleye.statistics.table import NodeTable

CHUNK_VALUES = 1 << 21  # nodes in a chunk times the network's width


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores the nodes of one table, which it numbers as the table does."""

    table: NodeTable
    zero_shot: ZeroShotScorer
    dictionaries: tuple[Dictionary, ...]
    cases: tuple[Cases, ...] = ()

    @classmethod
    def of(cls, zero_shot: ZeroShotScorer, table: NodeTable, known: np.ndarray, seed: int) -> "Scorer":
        """With the stored cases that apply to these nodes, and the `known` ones among them."""
        scorer, constants = cls(table, zero_shot, zero_shot.dictionaries), zero_shot.network.constants
        if constants is None:
            return scorer
        scorer = scorer._with_stored_cases(constants.cases)
        return (
            scorer._with_known_cases(known, constants.cases, seed) if (known != UNLABELLED).any() else scorer
        )

    def parts(self, nodes: np.ndarray) -> ScoreParts:
        rows = self.table.rows(nodes)
        parts = self.zero_shot.score(rows)
        found = [each.look_up(traits(rows, parts, _dense(each.values, nodes))) for each in self.cases]
        config, backend = self.zero_shot.network.config, self.zero_shot.backend
        shifts = [lookup.reconstruct(config, backend)[:, 0] for lookup in found]
        return replace(parts, lookups=parts.lookups + found, shifts=shifts, scores=sum(shifts, parts.scores))

    def scores(self) -> np.ndarray:
        # Equal rows are scored once. Matrix products round by position, and would break their tie.
        _, nodes, twin = np.unique(self._row_hashes(), return_index=True, return_inverse=True)
        distinct, scores = np.sort(nodes), np.zeros(len(self.table))
        size = CHUNK_VALUES // max(self.zero_shot.network.config.width, 256)
        for start in track(range(0, len(distinct), size), "Scoring nodes"):
            chunk = distinct[start : start + size]
            scores[chunk] = self.parts(chunk).scores.cpu().numpy()
        return scores[nodes][twin]

    def _with_stored_cases(self, settings: CaseSettings) -> "Scorer":
        matches = {
            at: found
            for at, dictionary in enumerate(self.dictionaries)
            if dictionary.cases and (found := match(dictionary, cast(Profiles, self.table), settings))
        }
        # Each is fitted as if it were alone, so several must share one vote.
        votes = max(1.0, sum(each.resemblance for each in matches.values()))
        fitted = (
            self._fit(at, each.stored, each.values, each.resemblance / votes, None, settings)
            for at, each in matches.items()
        )
        return replace(self, cases=tuple(fitted))

    def _with_known_cases(self, known: np.ndarray, settings: CaseSettings, seed: int) -> "Scorer":
        table = cast(Profiles, self.table)
        nodes = case_nodes(table, known, settings, seed)
        # Users label the top of the ranking. Its other nodes keep a few cleared ones from sinking it all.
        others = np.setdiff1d(table.sample[known[table.sample] == UNLABELLED], nodes)
        if len(others):
            order = np.argsort(-self.parts(others).scores.cpu().numpy(), kind="stable")
            nodes = np.r_[nodes, others[order[: min(settings.top_background, len(others) // 20)]]]
        values, _ = measure_columns(table, telling_columns(table, known, nodes, settings))
        at, so_far = len(self.dictionaries), self.parts(nodes).scores
        more = replace(
            self, dictionaries=(*self.dictionaries, Dictionary.of(KNOWN, table, nodes, known[nodes]))
        )
        return replace(
            more, cases=(*self.cases, more._fit(at, _dense(values, nodes), values, 1.0, so_far, settings))
        )

    def _fit(
        self,
        at: int,
        columns: torch.Tensor,
        values: sp.csr_matrix,
        weight: float,
        so_far: torch.Tensor | None,
        settings: CaseSettings,
    ) -> Cases:
        dictionary = self.dictionaries[at]
        parts = self.zero_shot.score(dictionary.rows)
        start, temperature = (
            parts.scores if so_far is None else so_far,
            self.zero_shot.network.config.temperature,
        )
        compared = traits(dictionary.rows, parts, columns)
        return Cases.fit(at, compared, dictionary.labels, start, weight, values, temperature, settings)

    def _row_hashes(self) -> np.ndarray:
        hashes = np.zeros(len(self.table), np.uint64)
        for start in range(0, len(hashes), 4096):
            nodes = slice(start, start + 4096)
            parts = [self.table.values[nodes], *(each.values[nodes].toarray() for each in self.cases)]
            words = np.hstack([np.ascontiguousarray(part).view(np.uint16) for part in parts])
            hashes[nodes] = words @ scramble(np.arange(words.shape[1]))
        return hashes


def _dense(values: sp.csr_matrix, nodes: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values[nodes].toarray())
