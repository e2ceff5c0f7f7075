"""One partitioned graph, scored by one model."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from owleye.analysis import Analysis, analysis_of, score_frame
from owleye.arrays.operations import gathered
from owleye.cluster import writing
from owleye.cluster.forms.arrays import full
from owleye.cluster.partitioned import form_of
from owleye.cluster.subgraph_analysis import SubgraphAnalysis, highest
from owleye.cluster.subgraph_log import PartitionedLog
from owleye.data.graph import Graph
from owleye.explain.column import general_reasons, particular_reasons
from owleye.groups import Group
from owleye.precision import plain_torch
from owleye.progress import working
from owleye.ranking import checked_top
from owleye.statistics.settings import ProfileSettings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class ClusterAnalysis(Analysis):
    """Its scores stay on the workers. `write` saves them, and `to_frame` brings some or all of them here."""

    _subgraphs: dict[float, SubgraphAnalysis] = field(default_factory=dict, init=False)
    _thresholds: dict[float, float] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"ClusterAnalysis({self.graph.name!r}, {len(self.scores):,} scores)"

    def threshold(self, contamination: float = 0.05) -> float:
        if contamination not in self._thresholds:
            self._thresholds[contamination] = super().threshold(contamination)
        return self._thresholds[contamination]

    def top(self, count: int) -> np.ndarray:
        return highest(self.scores, checked_top(count))

    @plain_torch()
    def subgraph(self, contamination: float = 0.05) -> SubgraphAnalysis:
        """The flagged nodes and their surroundings, in this process. Reports take it as an analysis."""
        if contamination not in self._subgraphs:
            with working("Fetching the suspects"):
                self._subgraphs[contamination] = SubgraphAnalysis.of(self, contamination)
        return self._subgraphs[contamination]

    def groups(self, contamination: float = 0.05) -> list[Group]:
        return self.subgraph(contamination).groups(contamination)

    def group_numbers(self, contamination: float = 0.05) -> Any:
        part, numbers = self.subgraph(contamination), full(self.graph.num_nodes, 0, np.int32)  # type: ignore[arg-type]
        members = np.flatnonzero(own := part.group_numbers(contamination))
        numbers[part.graph.nodes[members]] = own[members]
        return numbers

    def columns(self, contamination: float = 0.05) -> dict[str, Any]:
        """The score table, partitioned."""
        graph, part, listed = self.graph, self.subgraph(contamination), self.scores.length  # type: ignore[attr-defined]
        reasons = general_reasons(self, part.log, contamination)
        nodes, texts = particular_reasons(part, contamination)
        reasons[part.graph.nodes[nodes]] = texts
        return {
            "node": graph.listed_ids(),
            "score": self.scores,
            "rank": self.ranks,
            "flagged": self.flags(contamination),
            "type": graph.node_types()[:listed],
            "reason": reasons,
            "group": self.group_numbers(contamination)[:listed],
            **self.changes(contamination),
        }

    def to_frame(self, contamination: float = 0.05, top: int | None = None) -> "pd.DataFrame":
        """As `Analysis.to_frame`, or only the rows of the `top` nodes, highest first."""
        rows = None if top is None else self.top(top)
        columns = self.columns(contamination).items()
        return score_frame({name: gathered(it) if rows is None else it[rows] for name, it in columns})

    def write(self, destination: str | os.PathLike[str] | TextIO, contamination: float = 0.05) -> int:
        """A name without an extension is a folder, which the workers fill with Parquet files.

        Anything else is one file, as in `owleye.io.write_scores`, whose count this returns too.
        """
        columns = self.columns(contamination)
        with working("Writing the scores"):
            return writing.write_scores(columns, destination)


@form_of(analysis_of)
def _analysis_of(graph: Graph, settings: ProfileSettings, **parts: Any) -> ClusterAnalysis:
    return ClusterAnalysis(graph, PartitionedLog(graph, settings) if graph.log else None, **parts)
