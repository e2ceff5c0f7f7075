"""Puts a node's explanation together, from its attention, its reasons and its group."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.explain.attention import CASES, AttentionMap, attention_maps, resemblances
from owleye.explain.contributions import Contributions
from owleye.explain.explanation import Explanation
from owleye.explain.partners import Event, partners_of, telling_events
from owleye.explain.reasons import Reason, Reasons, with_reason
from owleye.kinds import LIKE_CONFIRMED, LIKE_KNOWN_CASES, UNUSUAL_VALUES
from owleye.learning.scorer import Scorer
from owleye.models.constants import Constants
from owleye.models.dictionary import CHANNELS, REAL_ATTRIBUTES, REAL_EVENTS, Dictionary
from owleye.precision import plain_torch
from owleye.scored import ScoredGraph
from owleye.tracing.tracer import NOTHING
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords

CHUNK = 256
ORDINARY = -2.0  # a node with less evidence in a channel is not said to resemble its anomalies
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
        self.analysis, graph = analysis, analysis.graph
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
        self._contributions = {
            each: Contributions(each, self.words, self.event_words) for each in analysis.scorers
        }

    def of(self, nodes: Sequence[int] | np.ndarray) -> Iterator[Explanation]:
        """A chunk at a time, since attention maps are large."""
        graph, nodes = self.analysis.graph, np.asarray(nodes, int)
        if len(unlisted := nodes[nodes >= len(self.analysis.scores)]):
            name = str(graph.id_of(unlisted[0]))
            raise ValueError(f"{graph.name}: node {name!r} is not of the chosen type, {graph.listed_type!r}")
        for start in range(0, len(nodes), CHUNK):
            chunk, found = nodes[start : start + CHUNK], dict[int, Explanation]()
            for scorer in self.analysis.scorers:
                own = scorer.table.nodes
                rows = own.searchsorted(chunk)
                if len(rows := np.unique(rows[own.take(rows, mode="clip") == chunk])):
                    with plain_torch():
                        found.update(zip(own[rows].tolist(), self._explain(scorer, rows), strict=True))
            yield from (found[node] for node in chunk.tolist())

    def _explain(self, scorer: Scorer, rows: np.ndarray) -> Iterator[Explanation]:
        analysis, channels, contributions = (
            self.analysis,
            scorer.zero_shot.channels,
            self._contributions[scorer],
        )
        graph, constants = analysis.graph, scorer.zero_shot.network.constants
        found, ids = scorer.zero_shot.score(scorer.table.rows(rows)), scorer.table.ids[rows].tolist()
        nodes = scorer.table.nodes[rows].tolist()
        for at, (node, maps) in enumerate(zip(nodes, attention_maps(scorer, found, rows), strict=True)):
            shares, evidence, discounts = (
                dict(zip(channels, each[at].tolist(), strict=True))
                for each in (found.shares, found.evidence, found.discounts)
            )
            suspect = {name for name in channels if evidence[name] > max(discounts[name] + ORDINARY, 0)}
            counted: dict[str, float] = defaultdict(float)
            shifts: dict[str, float] = defaultdict(float)
            for each in maps:
                if each.role == CASES:
                    shifts[each.dictionary] += each.shift
                else:
                    counted[each.dictionary] += shares[each.channel] * each.similarity
            total = sum(counted.values()) or 1.0
            told = self._reasons.of(
                node,
                _kind_weights(maps, shares, _floor_kinds(constants, evidence, discounts)),
                _most_similar(scorer, maps) if REAL_EVENTS in suspect else None,
            )
            moved = contributions.of(rows[at])
            if of_labels := contributions.reason(rows[at], maps, moved):
                told = with_reason(told, Reason(*of_labels))
            yield Explanation(
                node=ids[at],
                type=graph.type_of(node),
                score=float(analysis.scores[node]),
                rank=int(analysis.ranks[node]),
                of=len(analysis.scores),
                known=None if analysis.known[node] == UNLABELLED else int(analysis.known[node]),
                shares=_by_input(shares),
                discounts=discounts,
                shifts=dict(shifts),
                contributions=moved,
                reasons=told,
                dictionaries={
                    name: counted[name] / total for name in sorted(counted, key=lambda name: -counted[name])
                },
                resembles=resemblances(maps, shares, suspect, str(ids[at]), told[0].kind == LIKE_CONFIRMED),
                embeddings={it.patterns.channel: it.embedding[at].cpu().numpy() for it in found.lookups},
                attention=tuple(maps),
                **self._company(node, told),
            )

    def _company(self, node: int, reasons: tuple[Reason, ...]) -> dict[str, Any]:
        """The fields of an explanation that say with whom it acted, and in which events."""
        graph, words, number = self.analysis.graph, self.event_words, int(self.group_numbers[node])
        group, rows, named, events = self.groups[number - 1] if number else None, NOTHING, NOTHING, []
        if words:
            behind = self._reasons.events_behind(node, reasons)
            rows, named = telling_events(words.log, node, behind, group), words.log.index.ends(behind)
            events = [Event.of(words, row) for row in words.log.in_time_order(np.sort(rows[:NAMED_EVENTS]))]
        others = group.indices if group else partners_of(graph, node, named, self.flagged, self.scores)
        partners = tuple(graph.id_of(other) for other in others.tolist() if other != node)
        return {"group": number or None, "partners": partners, "events": tuple(events), "rows": rows}


def _by_input(shares: dict[str, float]) -> dict[str, float]:
    """A real channel's share goes with that of the planted one which reads the same input."""
    totals = dict.fromkeys(CHANNELS[:2], 0.0)
    for channel, share in shares.items():
        name = channel.removeprefix("real ")
        totals[name] = totals.get(name, 0.0) + share
    return totals


def _floor_kinds(
    constants: Constants | None, evidence: dict[str, float], discounts: dict[str, float]
) -> dict[str, str]:
    """The kind of each channel that a floor holds up. Suspicious events have more to tell, though."""
    return {
        channel: floor.kind
        for floor in (constants.floors if constants else ())
        for channel in floor.channels
        if discounts.get(channel, 0) < 0 and not (channel == "events" and evidence[channel] > 0)
    }


def _kind_weights(
    maps: list[AttentionMap], shares: dict[str, float], floors: dict[str, str]
) -> dict[str, float]:
    """Each channel's share, divided among the kinds by the node's similarity to their dictionaries."""
    weights: dict[str, float] = defaultdict(float)
    fixed = {REAL_ATTRIBUTES: UNUSUAL_VALUES, REAL_EVENTS: LIKE_KNOWN_CASES} | floors
    for channel, share in shares.items():
        named = [
            (each.kind, each.similarity + 1e-12) for each in maps if each.channel == channel and each.kind
        ]
        named = [(fixed[channel], 1.0)] if channel in fixed else named
        for kind, similarity in named:
            weights[kind] += share * similarity / sum(value for _, value in named)
    return weights


def _most_similar(scorer: Scorer, maps: list[AttentionMap]) -> Dictionary | None:
    """The real log whose anomalies count most in the node's reconstruction, if one stands out."""
    anomalous = [each for each in maps if (each.channel, each.role) == (REAL_EVENTS, "anomalous")]
    best = max(anomalous, key=lambda each: each.similarity)
    if best.similarity < min(2 / len(anomalous), 1 / 3):
        return None
    return next(each for each in scorer.zero_shot.dictionaries if each.name == best.dictionary)
