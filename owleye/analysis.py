"""One graph, scored by one model."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from owleye import ranking
from owleye.data.graph import Graph
from owleye.data.labels import of_nodes
from owleye.io import read_known
from owleye.learning.scorer import Scorer
from owleye.models.model import Model
from owleye.models.scorer import ZeroShotScorer
from owleye.precision import plain_torch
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
    scorers: tuple[Scorer, ...]  # one for each type of node that is listed
    known: np.ndarray  # [nodes] the user's labels: 1, 0 or UNLABELLED
    scores: np.ndarray  # [listed nodes]
    seed: int
    backend: str
    absent: Mapping[Any, int]  # the user's labels for nodes that the graph lacks

    def __repr__(self) -> str:
        return f"Analysis({self.graph.name!r}, {len(self.scores):,} scores)"

    def with_known(self, known: Any) -> "Analysis":
        """A new analysis with these labels in place of any earlier ones. Nothing is profiled again."""
        tables = [scorer.table for scorer in self.scorers]
        return _scored(self.graph, self.model, tables, *_labels(self.graph, known), self.seed, self.backend)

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
            for lookup in scorer.parts(scorer.table.sample[:SIMILARITY_SAMPLE]).lookups:
                patterns = lookup.patterns
                title = "cases" if patterns.role == "cases" else f"{patterns.channel}, {patterns.role}"
                for at, mean in zip(
                    patterns.dictionaries, lookup.similarity.mean(dim=0).tolist(), strict=True
                ):
                    out[title][scorer.dictionaries[at].name] += share * mean
        return {title: dict(means) for title, means in out.items()}


@plain_torch()
def analyse(model: Model, graph: Graph, known: Any, seed: int, backend: str) -> Analysis:
    labels = _labels(graph, known)
    return _scored(
        graph, model, checked_tables(model.network.tabulator(), graph, seed), *labels, seed, backend
    )


@plain_torch()
def _scored(
    graph: Graph,
    model: Model,
    tables: Sequence[NodeTable],
    known: np.ndarray,
    absent: Mapping[Any, int],
    seed: int,
    backend: str,
) -> Analysis:
    scorers, scores = [], np.zeros(graph.num_listed)
    for table in tables:
        labels = known[table.nodes]
        scorers.append(Scorer.of(ZeroShotScorer.of(model, table, labels, backend), table, labels, seed))
        scores[table.nodes] = scorers[-1].scores()
    # What the user knows is not in doubt. Known nodes keep their order among themselves.
    anomalous, normal = known[: len(scores)] == 1, known[: len(scores)] == 0
    highest, lowest = scores.max(), scores.min()
    scores[anomalous] += highest + 1 - scores[anomalous].min(initial=highest)
    scores[normal] += lowest - 1 - scores[normal].max(initial=lowest)
    return Analysis(graph, model, tuple(scorers), known, scores, seed, backend, absent)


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
