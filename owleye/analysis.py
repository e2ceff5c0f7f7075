"""One graph, scored by one model."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from owleye import ranking
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.data.labels import of_nodes
from owleye.io import read_known
from owleye.learning.links import KnownLinks
from owleye.learning.scorer import Scorer
from owleye.models.model import Model
from owleye.models.scorer import ZeroShotScorer
from owleye.precision import plain_torch
from owleye.progress import working
from owleye.statistics.catalogue import names_in
from owleye.statistics.profile import Profiler, Profiles
from owleye.statistics.table import NodeTable, checked_tables

if TYPE_CHECKING:
    import pandas as pd

SIMILARITY_SAMPLE = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The scores of a graph's listed nodes, and what made them. `OwlEye.analyse` returns one."""

    graph: Graph
    model: Model
    base: tuple[Scorer, ...]  # one for each type of node that is listed, before the known nodes count
    scorers: tuple[Scorer, ...]  # and after
    known: np.ndarray  # [nodes] the user's labels: 1, 0 or UNLABELLED
    scores: np.ndarray  # [listed nodes]
    seed: int
    backend: str
    absent: Mapping[Any, int]  # the user's labels for nodes that the graph lacks

    def __repr__(self) -> str:
        return f"Analysis({self.graph.name!r}, {len(self.scores):,} scores)"

    @plain_torch()
    def with_known(self, known: Any) -> "Analysis":
        """A new analysis with these labels in place of any earlier ones. Nothing is profiled again."""
        (labels, absent), base = _labels(self.graph, known), self.base
        if self.model.network.constants is None:
            base = tuple(_scorer(self.model, each.table, labels, self.seed, self.backend) for each in base)
        return _with_labels(self.graph, self.model, base, labels, absent, self.seed, self.backend)

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranking.ranks(self.scores)

    def threshold(self, contamination: float = 0.05) -> float:
        """Confirmed nodes are flagged beside the quota, which is for the nodes that are not yet known."""
        known, quota = self.known[: len(self.scores)], ranking.flagged_count(len(self.scores), contamination)
        return ranking.threshold(self.scores, (known == 1).sum() + min(quota, (known == UNLABELLED).sum()))

    def flags(self, contamination: float = 0.05) -> np.ndarray:
        return self.scores > self.threshold(contamination)

    def top(self, count: int) -> np.ndarray:
        """The indices of the highest-scoring nodes, highest first."""
        return np.argsort(-self.scores, kind="stable")[:count]

    def to_frame(self, contamination: float = 0.05) -> "pd.DataFrame":
        """`node, score, rank, flagged, type`, in node order."""
        import pandas as pd

        return pd.DataFrame(
            {
                "node": self.graph.listed_ids(),
                "score": self.scores,
                "rank": self.ranks,
                "flagged": self.flags(contamination),
                "type": self.graph.node_types()[: len(self.scores)],
            }
        )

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


@plain_torch()
def analyse(model: Model, graph: Graph, known: Any, seed: int, backend: str) -> Analysis:
    labels, absent = _labels(graph, known)
    tables = checked_tables(model.network.tabulator(), graph, seed)
    base = tuple(_scorer(model, table, labels, seed, backend) for table in tables)
    return _with_labels(graph, model, base, labels, absent, seed, backend)


def _scorer(model: Model, table: NodeTable, known: np.ndarray, seed: int, backend: str) -> Scorer:
    """A network that learns from no cases takes the labels itself, to choose its normal patterns."""
    labels = known[table.nodes] if model.network.constants is None else np.full(len(table), UNLABELLED)
    return Scorer.of(ZeroShotScorer.of(model, table, labels, backend), table, seed)


def _with_labels(
    graph: Graph,
    model: Model,
    base: tuple[Scorer, ...],
    known: np.ndarray,
    absent: Mapping[Any, int],
    seed: int,
    backend: str,
) -> Analysis:
    scorers, scores = base, np.zeros(graph.num_listed)
    if model.network.constants and (known != UNLABELLED).any():
        links = KnownLinks(base[0].columns.adjacency, known)
        with working("Learning from the labels"):
            scorers = tuple(each.with_known(links, model.network.constants.cases, seed) for each in base)
    for scorer in scorers:
        scores[scorer.table.nodes] = scorer.scores
    # What the user knows is not in doubt. Known nodes keep their order among themselves.
    anomalous, normal = known[: len(scores)] == 1, known[: len(scores)] == 0
    highest, lowest = scores.max(), scores.min()
    scores[anomalous] += highest + 1 - scores[anomalous].min(initial=highest)
    scores[normal] += lowest - 1 - scores[normal].max(initial=lowest)
    return Analysis(graph, model, base, scorers, known, scores, seed, backend, absent)


def _labels(graph: Graph, known: Any) -> tuple[np.ndarray, dict[str, int]]:
    if isinstance(known, str | os.PathLike) or hasattr(known, "columns"):
        known = read_known(known, graph)
    if not hasattr(known, "items"):
        raise ValueError("known must map nodes to labels, as in {17: 1, 40: 0}")
    pairs = list((known.dropna() if hasattr(known, "dropna") else known).items())
    for node, label in pairs:
        if str(label) == "<NA>" or label not in (0, 1):
            raise ValueError(
                f"known: the label of node {node!r} must be 1 (anomalous) or 0 (normal), not {label!r}"
            )
    names = [str(node.item() if hasattr(node, "item") else node) for node, _ in pairs]
    return of_nodes(graph, names, [int(label) for _, label in pairs], lambda _: "known")
