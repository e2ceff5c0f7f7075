"""One graph's scores, and what made them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from owleye import ranking
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.groups import Group, find_groups
from owleye.groups.suspects import suspect_thresholds
from owleye.learning.scorer import Scorer
from owleye.models.model import Model
from owleye.precision import plain_torch
from owleye.previous import Previous
from owleye.progress import working
from owleye.statistics.catalogue import names_in
from owleye.statistics.profile import Profiler, Profiles
from owleye.tracing.log import IndexedLog

SIMILARITY_SAMPLE = 1024
MAX_KNOWN = 100  # nodes of each class that a saved page explains; it lists all the marks


@dataclass(frozen=True, eq=False, repr=False)
class ScoredGraph:
    """The part of an `Analysis` that reasons are drawn from."""

    graph: Graph
    log: IndexedLog | None
    model: Model
    base: tuple[Scorer, ...]  # one for each type of node that is listed, before the known nodes count
    scorers: tuple[Scorer, ...]  # and after
    known: np.ndarray  # [nodes] the user's labels: 1, 0 or UNLABELLED
    scores: np.ndarray  # [listed nodes]
    seed: int
    backend: str
    absent: Mapping[Any, int]  # the user's labels for nodes that the graph lacks
    notes: Mapping[Any, str]  # that came with the labels, by id
    previous: Previous | None = None
    _groupings: dict[float, tuple[list[Group], np.ndarray]] = field(default_factory=dict, init=False)

    @property
    def whole(self) -> "ScoredGraph":
        """Itself, unless it is the subgraph that a cluster has handed over."""
        return self

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranking.ranks(self.scores)

    def threshold(self, contamination: float = 0.05) -> float:
        """Confirmed nodes are flagged beside the quota, which is for the nodes that are not yet known."""
        return _threshold(self.scores, self.known, contamination)

    def suspect_thresholds(self, contamination: float) -> tuple[float, float]:
        return suspect_thresholds(self.scores, self.threshold(contamination))

    def flags(self, contamination: float = 0.05) -> np.ndarray:
        return self.scores > self.threshold(contamination)

    def changes(self, contamination: float = 0.05) -> dict[str, np.ndarray]:
        """`previous_rank`, which is 0 for a node that was not there, and `new`. Empty without `previous`."""
        return self.previous.columns(self.flags(contamination), contamination) if self.previous else {}

    def top(self, count: int) -> np.ndarray:
        """The indices of the highest-scoring nodes, highest first."""
        return np.argsort(-self.scores, kind="stable")[:count]

    def groups(self, contamination: float = 0.05) -> list[Group]:
        """The groups among the flagged nodes and their associates, most suspicious first."""
        return list(self._grouping(contamination)[0])

    def group_numbers(self, contamination: float = 0.05) -> np.ndarray:
        """For every node, the `number` of its group, or 0."""
        return self._grouping(contamination)[1]

    def _grouping(self, contamination: float) -> tuple[list[Group], np.ndarray]:
        ranking.flagged_count(1, contamination)
        if contamination not in self._groupings:
            with working("Finding groups"):
                thresholds = self.whole.suspect_thresholds(contamination)
                excluded = (self.known == 0) | ~self.graph.complete
                groups = find_groups(self.graph, self.log, self.scores, thresholds, excluded)
            numbers = np.zeros(self.graph.num_nodes, np.int32)
            for group in groups:
                numbers[group.indices] = group.number
            self._groupings[contamination] = groups, numbers
        return self._groupings[contamination]

    @cached_property
    @plain_torch()
    def profiles(self) -> list[Profiles]:
        """What reasons are drawn from. A model that reads no profiles has them made here, once."""
        if self.model.network.constants is None:
            return Profiler(names_in("values", "neighbours", "structure")).profiles(self.graph)
        return [cast(Profiles, scorer.table) for scorer in self.scorers]

    @plain_torch()
    def similarity(self) -> dict[str, dict[str, float]]:
        """The nodes' mean similarity to each dictionary (Eq. 10), for each channel and class of patterns."""
        out: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for scorer in self.scorers:
            share = len(scorer.table) / sum(len(each.table) for each in self.scorers)
            table, dictionaries = scorer.table, scorer.zero_shot.dictionaries
            for lookup in scorer.zero_shot.score(table.rows(table.sample[:SIMILARITY_SAMPLE])).lookups:
                patterns, means = lookup.patterns, lookup.similarity.mean(dim=0).tolist()
                for at, mean in zip(patterns.dictionaries, means, strict=True):
                    out[f"{patterns.channel}, {patterns.role}"][dictionaries[at].name] += share * mean
            for cases in scorer.cases:
                out["cases"][cases.name] += share * cases.weight
        return {title: dict(means) for title, means in out.items()}

    @cached_property
    def added(self) -> dict[str, float]:
        """How much each added graph counted, from 0 to 1: its labels, else its share of normal patterns."""
        added = [each for each in self.model.dictionaries if each.is_added]
        counted = dict.fromkeys((each.name for each in added), 0.0)
        for base, scorer in zip(self.base, self.scorers, strict=True):
            known = sum(each.weight for each in scorer.cases[len(base.cases) :] if each.has_confirmed)
            for cases in base.cases:
                counted[cases.name] = max(counted[cases.name], cases.weight * (1 - known))
        if unlabelled := [each.name for each in added if not each.cases]:
            lookups = [means for title, means in self.similarity().items() if title.endswith("normal")]
            for name in unlabelled:
                counted[name] = max(it.get(name, 0) / (sum(it.values()) or 1) for it in lookups)
        return counted


def flags_of(scores: np.ndarray, known: np.ndarray, contamination: float) -> np.ndarray:
    return scores > _threshold(scores, known, contamination)


def _threshold(scores: np.ndarray, known: np.ndarray, contamination: float) -> float:
    known, quota = known[: len(scores)], ranking.flagged_count(len(scores), contamination)
    return ranking.threshold(scores, (known == 1).sum() + min(quota, (known == UNLABELLED).sum()))
