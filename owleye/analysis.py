"""One graph, scored by one model."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from owleye.arrays.operations import full, is_partitioned, length, operation
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.data.labels import of_nodes
from owleye.explain.column import reason_column
from owleye.io.known import read_marks
from owleye.io.scores import EMPTY_IF_ZERO, write_scores
from owleye.io.sources import is_frame
from owleye.learning.links import KnownLinks
from owleye.learning.scorer import Scorer
from owleye.models.model import Model
from owleye.models.scorer import ZeroShotScorer
from owleye.precision import plain_torch
from owleye.previous import Previous
from owleye.progress import working
from owleye.scored import ScoredGraph, flags_of
from owleye.statistics.settings import ProfileSettings
from owleye.statistics.table import NodeTable, checked_tables
from owleye.tracing.log import IndexedLog

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(ScoredGraph):
    """The scores of a graph's listed nodes, and what made them. `OwlEye.analyse` returns one."""

    def __repr__(self) -> str:
        return f"Analysis({self.graph.name!r}, {len(self.scores):,} scores)"

    @plain_torch()
    def with_known(self, known: Any) -> "Analysis":
        """A new analysis with these labels in place of any earlier ones. Nothing is profiled again."""
        labels, base = Labels.of(self.graph, known), self.base
        if self.model.network.constants is None:
            base = tuple(_scorer(self.model, it.table, labels.known, self.seed, self.backend) for it in base)
        scorers, scores = _learned(self.model, base, labels.known, self.seed)
        return replace(self, base=base, scorers=scorers, scores=scores, **vars(labels))

    def columns(self, contamination: float = 0.05) -> dict[str, np.ndarray]:
        """The score table. A node that is not flagged has the reason "", and one in no group has 0."""
        listed = len(self.scores)
        return {
            "node": self.graph.listed_ids(),
            "score": self.scores,
            "rank": self.ranks,
            "flagged": self.flags(contamination),
            "type": self.graph.node_types()[:listed],
            "reason": reason_column(self, contamination),
            "group": self.group_numbers(contamination)[:listed],
            **self.changes(contamination),
        }

    def to_frame(self, contamination: float = 0.05) -> "pd.DataFrame":
        """`node, score, rank, flagged, type, reason, group`, in node order.

        With `previous`, also `previous_rank, new`. A missing group or previous rank is `<NA>`.
        """
        return score_frame(self.columns(contamination))

    def write(self, destination: str | os.PathLike[str] | TextIO, contamination: float = 0.05) -> int:
        """Write the score table as `owleye.io.write_scores` does, and return its count."""
        return write_scores(self.columns(contamination), destination)

    def subgraph(self, contamination: float = 0.05) -> "Analysis":
        """What a page is drawn from. On one machine that is everything."""
        return self


def score_frame(columns: dict[str, np.ndarray]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(columns)
    numbers = frame.filter(EMPTY_IF_ZERO)
    return frame.assign(**numbers.astype("Int64").mask(numbers == 0))


@dataclass(frozen=True, eq=False)
class Labels:
    """The user's, for the nodes of one graph."""

    known: np.ndarray
    absent: dict[str, int]
    notes: dict[Any, str]

    @classmethod
    def of(cls, graph: Graph, known: Any) -> "Labels":
        notes = {}
        if isinstance(known, str | os.PathLike) or hasattr(known, "columns"):
            marks = read_marks(known, graph)
            known = {node: mark.label for node, mark in marks.items()}
            notes = {node: mark.note for node, mark in marks.items() if mark.note}
        if not hasattr(known, "items"):
            raise ValueError("known must map nodes to labels, as in {17: 1, 40: 0}")
        pairs = list((known.dropna() if hasattr(known, "dropna") else known).items())
        for node, label in pairs:
            if str(label) == "<NA>" or label not in (0, 1):
                raise ValueError(
                    f"known: the label of node {node!r} must be 1 (anomalous) or 0 (normal), not {label!r}"
                )
        names = [str(node.item() if hasattr(node, "item") else node) for node, _ in pairs]
        return cls(*of_nodes(graph, names, [int(label) for _, label in pairs], lambda _: "known"), notes)


@plain_torch()
def analyse(
    model: Model, graph: Graph, known: Any, seed: int, backend: str, previous: Any = None
) -> Analysis:
    labels, constants = Labels.of(graph, known), model.network.constants
    earlier = None if previous is None else previous_of(graph, previous)  # fails before the slow steps
    tables = checked_tables(model.network.tabulator(), graph, seed)
    base = tuple(_scorer(model, table, labels.known, seed, backend) for table in tables)
    scorers, scores = _learned(model, base, labels.known, seed)
    settings = constants.profile if constants else ProfileSettings()
    parts = {"base": base, "scorers": scorers, "scores": scores, "previous": earlier, **vars(labels)}
    return analysis_of(graph, settings, model=model, seed=seed, backend=backend, **parts)


@operation
def analysis_of(graph: Graph, settings: ProfileSettings, **parts: Any) -> Analysis:
    return Analysis(graph, IndexedLog(graph, settings) if graph.log else None, **parts)


@operation
def previous_of(graph: Graph, given: Any) -> Previous:
    from owleye.io.score_rows import rows_of  # pyarrow loads only for tables

    if isinstance(given, Analysis) and is_partitioned(given.graph):
        given = given.to_frame()
    table, flags = earlier_scores(given)
    return Previous(table.name, rows_of(graph, table), table.ranks, flags)


def earlier_scores(given: Any) -> tuple[Any, Any]:
    """Of an earlier analysis only arrays are kept, so that a run of days holds no chain of graphs."""
    from owleye.io.score_rows import listed_names
    from owleye.io.score_table import ScoreTable, read_scores

    if isinstance(given, Analysis):
        table = ScoreTable("the previous analysis", *listed_names(given.graph), given.ranks, given.flags())
        flags = partial(flags_of, given.scores, given.known)
    elif isinstance(given, str | os.PathLike | ScoreTable) or is_frame(given):
        table = given if isinstance(given, ScoreTable) else read_scores(given)
        flags = partial(_as_written, table.flags)
    else:
        raise ValueError(f"previous must be a path, a DataFrame or an Analysis, not a {type(given).__name__}")
    return table, flags


def _as_written(flags: np.ndarray, contamination: float) -> np.ndarray:
    return flags


def _scorer(model: Model, table: NodeTable, known: np.ndarray, seed: int, backend: str) -> Scorer:
    """A network that learns from no cases takes the labels itself, to choose its normal patterns."""
    labels = known[table.nodes] if model.network.constants is None else full(length(table.nodes), UNLABELLED)
    return Scorer.of(ZeroShotScorer.of(model, table, labels, backend), table, seed)


def _learned(
    model: Model, base: tuple[Scorer, ...], known: np.ndarray, seed: int
) -> tuple[tuple[Scorer, ...], np.ndarray]:
    """The scorers and the scores, once the known nodes count."""
    scorers, scores = base, np.zeros_like(known[: sum(len(each.table) for each in base)], float)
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
    return scorers, scores
