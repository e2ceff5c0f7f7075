"""Puts a node's explanation together, from its attention, its reasons and its group."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.data.graph import on_one_machine
from owleye.explain.attention import CASES, resemblances
from owleye.explain.contributions import Contribution, Contributions
from owleye.explain.event_reasons import Evidence
from owleye.explain.explanation import Explanation
from owleye.explain.history_reasons import HistoryReasons
from owleye.explain.partners import Event, partners_of, telling_events
from owleye.explain.parts import NodeParts, node_parts
from owleye.explain.reasons import MIN_WEIGHT, Reason, Reasons, with_reason
from owleye.kinds import LIKE_CONFIRMED, UNLIKE_HISTORY
from owleye.learning.scorer import Scorer
from owleye.models.dictionary import CHANNELS
from owleye.precision import plain_torch
from owleye.scored import ScoredGraph
from owleye.tracing.tracer import NOTHING
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords

CHUNK = 256
NAMED_EVENTS = 5


def explain(
    analysis: ScoredGraph, nodes: Sequence[int] | np.ndarray, shown: Callable[[object], str] = str
) -> list[Explanation]:
    """Explain the nodes at these indices. `shown` writes the ids and column names that reasons quote."""
    return list(Explainer(analysis, shown=shown).of(nodes))


class Explainer:
    """Keeps its indexes between calls. An `earlier` one, of the same graph and model, hands on its own."""

    def __init__(
        self,
        analysis: ScoredGraph,
        contamination: float = 0.05,
        shown: Callable[[object], str] = str,
        earlier: "Explainer | None" = None,
    ) -> None:
        self.analysis, graph = analysis, on_one_machine(analysis.graph)
        self.words = NodeWords(graph, shown)
        self.event_words = EventWords(analysis.log, self.words) if analysis.log else None
        self.groups, self.group_numbers = (
            analysis.groups(contamination),
            analysis.group_numbers(contamination),
        )
        # For every node: those of a type that is not listed are partners too.
        self.scores = np.pad(
            analysis.scores, (0, graph.num_nodes - len(analysis.scores)), constant_values=-np.inf
        )
        self.flagged = self.scores > analysis.threshold(contamination)
        self._reasons: Reasons = (
            earlier._reasons
            if earlier
            else Reasons(self.words, self.event_words, analysis.profiles, analysis.model.network.constants)
        )
        self._history: HistoryReasons | None = earlier._history if earlier else None
        if self.event_words and graph.history and not earlier:
            self._history = HistoryReasons(self.event_words, graph.history)
        self._contributions = {
            each: Contributions(each, self.words, self.event_words) for each in analysis.scorers
        }

    def of(self, nodes: Sequence[int] | np.ndarray) -> Iterator[Explanation]:
        return map(self._explanation, self._parts(nodes))

    def leading_reasons(self, nodes: Sequence[int] | np.ndarray) -> Iterator[str]:
        """The first reason of each explanation, without the work that the rest would take."""
        return map(self._leading_reason, self._parts(nodes))

    def history_reason(self, scorer: Scorer, row: int) -> Reason | None:
        """How a node differs from its earlier events, if that made enough of its score."""
        if (weight := float(scorer.history_shares(row))) < MIN_WEIGHT:
            return None
        return Reason(UNLIKE_HISTORY, self._departure(scorer, row).text, weight)

    def _departure(self, scorer: Scorer, row: int) -> Evidence:
        assert self._history and scorer.history
        measure = scorer.history.measures[scorer.history.leading[row]]
        return self._history.evidence(int(scorer.table.nodes[row]), *measure)

    def _parts(self, nodes: Sequence[int] | np.ndarray) -> Iterator[NodeParts]:
        """A chunk at a time, since attention maps are large."""
        graph, nodes = self.analysis.graph, np.asarray(nodes, int)
        if len(unlisted := nodes[nodes >= len(self.analysis.scores)]):
            name = str(graph.id_of(unlisted[0]))
            raise ValueError(f"{graph.name}: node {name!r} is not of the chosen type, {graph.listed_type!r}")
        for start in range(0, len(nodes), CHUNK):
            chunk, found = nodes[start : start + CHUNK], dict[int, NodeParts]()
            for scorer in self.analysis.scorers:
                own = scorer.table.nodes
                rows = own.searchsorted(chunk)
                if len(rows := np.unique(rows[own.take(rows, mode="clip") == chunk])):
                    found |= {each.node: each for each in node_parts(scorer, rows)}
            yield from (found[node] for node in chunk.tolist())

    @plain_torch()
    def _leading_reason(self, parts: NodeParts) -> str:
        scorer = parts.scorer
        if scorer.cases or scorer.linked is not None or scorer.history_shares(parts.row) >= MIN_WEIGHT:
            return str(self._reasons_of(parts, self._contributions[parts.scorer].of(parts.row))[0])
        return str(self._reasons.leader(parts.node, parts.kind_weights, parts.most_similar))

    def _reasons_of(self, parts: NodeParts, moved: tuple[Contribution, ...]) -> tuple[Reason, ...]:
        told = self._reasons.of(parts.node, parts.kind_weights, parts.most_similar)
        if of_history := self.history_reason(parts.scorer, parts.row):
            told = with_reason(told, of_history)
        of_labels = self._contributions[parts.scorer].reason(parts.row, parts.maps, moved)
        return with_reason(told, Reason(*of_labels)) if of_labels else told

    @plain_torch()
    def _explanation(self, parts: NodeParts) -> Explanation:
        analysis, node, maps, shares = self.analysis, parts.node, parts.maps, parts.shares
        counted: dict[str, float] = defaultdict(float)
        shifts: dict[str, float] = defaultdict(float)
        for each in maps:
            if each.role == CASES:
                shifts[each.dictionary] += each.shift
            else:
                counted[each.dictionary] += shares[each.channel] * each.similarity
        total, moved = sum(counted.values()) or 1.0, self._contributions[parts.scorer].of(parts.row)
        told, name = self._reasons_of(parts, moved), parts.scorer.table.ids.item(parts.row)
        added = parts.scorer.history_added
        return Explanation(
            node=name,
            type=analysis.graph.type_of(node),
            score=float(analysis.scores[node]),
            rank=int(analysis.ranks[node]),
            of=len(analysis.whole.scores),
            known=None if analysis.known[node] == UNLABELLED else int(analysis.known[node]),
            shares=_by_input(shares, float(parts.scorer.history_shares(parts.row))),
            discounts=parts.discounts,
            shifts=dict(shifts),
            history=0.0 if added is None else float(added[parts.row]),
            contributions=moved,
            reasons=told,
            dictionaries={it: counted[it] / total for it in sorted(counted, key=lambda it: -counted[it])},
            resembles=resemblances(maps, shares, parts.suspect, str(name), told[0].kind == LIKE_CONFIRMED),
            embeddings=parts.embeddings,
            attention=tuple(maps),
            **self._company(parts, told),
        )

    def _company(self, parts: NodeParts, reasons: tuple[Reason, ...]) -> dict[str, Any]:
        """The fields of an explanation that say with whom it acted, and in which events."""
        node = parts.node
        graph, words, number = self.analysis.graph, self.event_words, int(self.group_numbers[node])
        group, rows, named, events = self.groups[number - 1] if number else None, NOTHING, NOTHING, []
        if words:
            behind = self._reasons.events_behind(node, reasons)
            if reasons[0].kind == UNLIKE_HISTORY:
                behind = self._departure(parts.scorer, parts.row).events
            rows, named = telling_events(words.log, node, behind, group), words.log.index.ends(behind)
            events = [Event.of(words, row) for row in words.log.in_time_order(np.sort(rows[:NAMED_EVENTS]))]
        others = group.indices if group else partners_of(graph, node, named, self.flagged, self.scores)
        partners = tuple(graph.id_of(other) for other in others.tolist() if other != node)
        return {"group": number or None, "partners": partners, "events": tuple(events), "rows": rows}


def _by_input(shares: dict[str, float], of_history: float) -> dict[str, float]:
    """A real channel's share goes with that of the planted one which reads the same input."""
    totals = dict.fromkeys(CHANNELS[:2], 0.0)
    for channel, share in shares.items():
        name = channel.removeprefix("real ")
        totals[name] = totals.get(name, 0.0) + share * (1 - of_history)
    return totals | ({"events": totals.get("events", 0.0) + of_history} if of_history else {})
