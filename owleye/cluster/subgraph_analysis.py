"""A cluster's analysis, cut down to a subgraph. Groups, reasons and the page are drawn from it."""

from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.arrays.operations import gathered
from owleye.cluster.forms.arrays import full
from owleye.cluster.partitioned import Partitioned
from owleye.cluster.subgraph import Subgraph, around
from owleye.cluster.subgraph_log import SubgraphLog
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.explain.reasons import MIN_WEIGHT
from owleye.groups import find_groups
from owleye.groups.suspects import MAX_FLAGGED
from owleye.learning.features import ColumnViews
from owleye.learning.links import KnownLinks
from owleye.learning.scorer import Scorer
from owleye.models.scorer import ZeroShotScorer
from owleye.ranking import highest_first
from owleye.scored import MAX_KNOWN, ScoredGraph
from owleye.statistics.messages import Adjacency
from owleye.statistics.profile import Profiles
from owleye.statistics.table import NodeColumns
from owleye.statistics.totals import as_seen_by

FIRST = 100  # of each of the page's lists, whose events are brought before those of the other flagged nodes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SubgraphAnalysis(Analysis):
    """It lists the highest MAX_FLAGGED nodes, and as many of the unknown and of the new ones.

    Its ranks and thresholds are those of the whole graph.
    """

    graph: Subgraph
    cluster: Any  # the analysis of the whole graph
    listed: np.ndarray  # highest first

    @classmethod
    def of(cls, whole: Any, contamination: float) -> "SubgraphAnalysis":
        is_open = whole.known[: whole.scores.length] == UNLABELLED
        known = gathered(np.flatnonzero(whole.known != UNLABELLED))
        top, new = whole.top(MAX_FLAGGED), whole.changes(contamination).get("new", False) & is_open
        unknown, new = (
            highest(np.where(each, whole.scores, -np.inf), MAX_FLAGGED) for each in (is_open, new)
        )
        listed = highest_first(np.unique(np.r_[top, unknown, new]), whole.scores)
        labels, samples = whole.known[known], [each.table.nodes[each.table.sample] for each in whole.scorers]
        described = np.concatenate([listed, *(known[labels == it][:MAX_KNOWN] for it in (0, 1)), *samples])
        flagged = top[whole.scores[top] > whole.threshold(contamination)]
        first = np.r_[top[:FIRST], unknown[:FIRST], new[:FIRST]]
        graph = _subgraph(whole, first, flagged, np.r_[described, known], contamination)
        explained = graph.nodes[graph.complete | np.isin(graph.nodes, described)]
        scorers = tuple(_cut(each, graph, explained) for each in whole.scorers)
        if whole.graph.history and graph.log:
            graph, scorers = _with_history(graph, scorers)
        same = {
            name: getattr(whole, name) for name in ("model", "seed", "backend", "absent", "notes", "previous")
        }
        return cls(
            graph=graph,
            log=_log_of(graph, whole),
            base=scorers,
            scorers=scorers,
            known=whole.known[graph.nodes],
            scores=whole.scores[graph.nodes[: graph.num_listed]],
            cluster=whole,
            listed=graph.nodes.searchsorted(listed),
            **same,
        )

    @property
    def whole(self) -> ScoredGraph:
        return self.cluster

    @cached_property
    def ranks(self) -> np.ndarray:
        return self._own(self.whole.ranks)

    def threshold(self, contamination: float = 0.05) -> float:
        return self.whole.threshold(contamination)

    def changes(self, contamination: float = 0.05) -> dict[str, np.ndarray]:
        return {name: self._own(each) for name, each in self.whole.changes(contamination).items()}

    def top(self, count: int) -> np.ndarray:
        return self.listed[:count]

    def _own(self, values: np.ndarray) -> np.ndarray:
        return values[self.graph.nodes[: len(self.scores)]]


@dataclass(frozen=True, eq=False, kw_only=True)
class _SubgraphProfiles(Profiles):
    whole: Any
    places: np.ndarray  # of its rows, among those of the whole

    @cached_property
    def columns(self) -> NodeColumns:
        return NodeColumns(self.whole.columns.names, self.whole.columns.values[self.places])

    @cached_property
    def graph_as_seen(self) -> Graph:
        seen = as_seen_by(self.names, self.whole.graph)
        nodes = self.graph.nodes  # type: ignore[attr-defined]
        return (
            self.graph
            if seen is self.whole.graph
            else replace(self.graph, features=seen.features[nodes], columns=seen.columns)
        )

    @property
    def representative(self) -> np.ndarray | slice:
        return slice(None) if len(self) == len(self.whole) else np.sort(self.sample)


def highest(scores: Any, count: int) -> np.ndarray:
    """The indices of the highest finite ones of partitioned scores, highest first."""

    def own_highest(own: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        places = highest_first(np.flatnonzero(own > -np.inf), own)[:count]
        return first + places, own[places]

    found = scores.workers.results(own_highest, scores.blocks, scores.length.firsts)
    nodes, values = map(np.concatenate, zip(*found, strict=True))
    return np.asarray(nodes[np.argsort(-values, kind="stable")[:count]])


def _subgraph(
    whole: Any, first: np.ndarray, flagged: np.ndarray, others: np.ndarray, contamination: float
) -> Subgraph:
    """A first one shows who may be in groups. If it lacks events of theirs, they go first in a second."""
    thresholds, candidates = whole.suspect_thresholds(contamination), full(whole.graph.num_nodes, False)
    candidates[np.flatnonzero(whole.scores > thresholds[1])] = True
    graph = Subgraph.of(whole.graph, around(whole.graph, np.r_[first, flagged], candidates), others)
    scores, cleared = whole.scores[graph.nodes[: graph.num_listed]], whole.known[graph.nodes] == 0
    groups = find_groups(graph, _log_of(graph, whole), scores, thresholds, cleared)
    members = np.concatenate([first[:0], *(np.r_[group.shared, group.indices] for group in groups)])
    if graph.complete[members].all():
        return graph
    suspects = np.r_[first, graph.nodes[members], flagged]
    return Subgraph.of(whole.graph, around(whole.graph, suspects, candidates), others)


def _log_of(graph: Subgraph, whole: Any) -> SubgraphLog | None:
    return SubgraphLog(graph, whole.log.settings, whole.log) if graph.log else None


def _cut(scorer: Scorer, graph: Subgraph, nodes: np.ndarray) -> Scorer:
    """With the rows of these nodes alone, all in this process."""
    whole: Any = scorer.table
    rows = gathered(np.flatnonzero(np.isin(whole.nodes, nodes)))
    own: dict[str, Any] = {each.name: getattr(whole, each.name) for each in fields(whole)} | {
        "nodes": graph.nodes.searchsorted(whole.nodes[rows]),
        "ids": whole.ids[rows],
        "values": whole.values[rows],
        "sample": rows.searchsorted(whole.sample),
        "graph": graph,
    }
    table = _SubgraphProfiles(**own, whole=whole, places=rows)

    def cut(value: Any) -> Any:
        if isinstance(value, Partitioned):
            return value[rows]
        if isinstance(value, Profiles | ColumnViews):
            return table if value is whole else ColumnViews(table)
        if isinstance(value, KnownLinks):
            links = KnownLinks(Adjacency(*graph.neighbours()), value.known[graph.nodes])
            vars(links)["near"] = value.near[graph.nodes]
            return links
        if is_dataclass(value) and not isinstance(value, ZeroShotScorer | type):
            return replace(value, **{each.name: cut(getattr(value, each.name)) for each in fields(value)})
        return tuple(map(cut, value)) if type(value) is tuple else value

    return cut(scorer)


def _with_history(graph: Subgraph, scorers: tuple[Scorer, ...]) -> tuple[Subgraph, tuple[Scorer, ...]]:
    """A node whose earlier events there is no room for gets no reason about them."""
    parts = ((it.table.nodes, it.scores, it.history_shares(slice(None))) for it in scorers)
    nodes, scores, shares = map(np.concatenate, zip(*parts, strict=True))
    wanted = nodes[highest_first(np.flatnonzero((shares >= MIN_WEIGHT) & graph.complete[nodes]), scores)]
    graph, held = graph.with_history(wanted)
    return graph, tuple(
        it
        if it.history_shifts is None
        else replace(it, history_shifts=it.history_shifts * np.isin(it.table.nodes, held))
        for it in scorers
    )
