"""An explanation holds the very weights that made a node's score."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.data.checks import UNLABELLED
from owleye.explain.attention import CASES, LABELS, AttentionMap, Resemblance, attention_maps, resemblances
from owleye.explain.contributions import Contribution, Contributions
from owleye.explain.reasons import Reason, Reasons, with_reason
from owleye.kinds import LIKE_CONFIRMED, LIKE_KNOWN_CASES, UNUSUAL_VALUES
from owleye.learning.scorer import Scorer
from owleye.models.constants import Constants
from owleye.models.dictionary import CHANNELS, REAL_ATTRIBUTES, REAL_EVENTS, Dictionary
from owleye.precision import plain_torch

CHUNK = 256
ORDINARY = -2.0  # a node with less evidence in a channel is not said to resemble its anomalies


@dataclass(frozen=True, eq=False)
class Explanation:
    node: Any
    type: str
    score: float
    rank: int
    of: int
    known: int | None  # the user's own label, which puts the score above or below all others
    shares: dict[str, float]  # of the attributes, the structure and the events in the zero-shot score
    discounts: dict[str, float]  # taken off each channel's evidence; a floor makes one negative
    shifts: dict[str, float]  # what each dictionary of labelled cases added to it
    contributions: tuple[Contribution, ...]  # what in the node moved it most, given those cases
    reasons: tuple[Reason, ...]  # the leading one first
    dictionaries: dict[str, float]  # how much each counted in the reconstructions; they sum to 1
    resembles: tuple[Resemblance, ...]
    embeddings: dict[str, np.ndarray] = field(repr=False)
    attention: tuple[AttentionMap, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """All but the arrays, ready for JSON."""
        plain = {name: value for name, value in vars(self).items() if name not in ("embeddings", "attention")}
        node = self.node if isinstance(self.node, int | str) else str(self.node)
        return plain | {
            "node": node,
            "contributions": [*map(vars, self.contributions)],
            "reasons": [*map(vars, self.reasons)],
            "resembles": [*map(vars, self.resembles)],
        }

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        kind = "" if self.type == "node" or str(self.node).startswith(self.type) else f" ({self.type})"
        lines = [f"Node {self.node}{kind}: rank {self.rank:,} of {self.of:,}, score {self.score:.3g}"]
        if self.known is not None:
            lines.append(f"  You labelled it {LABELS[self.known]}, which sets its score.")
        lines.append(
            "  From: " + ", ".join(f"{channel} {share:.0%}" for channel, share in self.shares.items())
        )
        lines += [f"  Moved {shift:+.2f} by the cases in {name}" for name, shift in self.shifts.items()]
        lines += [f"    {it.shift:+5.2f}  {it.text}" for it in self.contributions]
        lines.append(
            "  Reasons:"
            if 4 * self.rank <= self.of + 3
            else "  It is not among the suspicious. Its least usual side:"
        )
        lines += [f"    {reason.weight:4.0%}  {reason.kind}: {reason.text}" for reason in self.reasons]
        counted = (f"{name} {weight:.0%}" for name, weight in self.dictionaries.items() if weight >= 0.005)
        lines += ["  Dictionaries: " + ", ".join(counted), "  Resembles:"]
        lines += [
            f"    {it.weight:4.0%}  {it.node} ({it.label}; {it.dictionary}; {it.channel})"
            for it in self.resembles
        ]
        return lines


@plain_torch()
def explain(
    analysis: Analysis, nodes: Sequence[int] | np.ndarray, shown: Callable[[object], str] = str
) -> list[Explanation]:
    """Explain the nodes at these indices. `shown` writes the ids and column names that reasons quote."""
    graph, nodes = analysis.graph, np.asarray(nodes, int)
    if len(unlisted := nodes[nodes >= graph.num_listed]):
        name = graph.node_ids()[unlisted[0]]
        raise ValueError(f"{graph.name}: node {str(name)!r} is not of the chosen type, {graph.listed_type!r}")
    reasons = Reasons(graph, analysis.profiles, analysis.model.network.constants, shown)
    found: dict[int, Explanation] = {}
    types = graph.node_types()
    for scorer in analysis.scorers:
        own = np.intersect1d(nodes, scorer.table.nodes)
        contributions = Contributions(scorer, shown)
        for start in range(0, len(own), CHUNK):
            chunk = own[start : start + CHUNK]
            explained = _explain(analysis, scorer, chunk, types, reasons, contributions)
            found.update(zip(chunk.tolist(), explained, strict=True))
    return [found[node] for node in nodes.tolist()]


def _explain(
    analysis: Analysis,
    scorer: Scorer,
    nodes: np.ndarray,
    types: np.ndarray,
    reasons: Reasons,
    contributions: Contributions,
) -> Iterator[Explanation]:
    rows, channels = np.searchsorted(scorer.table.nodes, nodes), scorer.zero_shot.channels
    constants = scorer.zero_shot.network.constants
    found, ids = scorer.zero_shot.score(scorer.table.rows(rows)), scorer.table.ids[rows].tolist()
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
        told = reasons.of(
            int(node),
            _kind_weights(maps, shares, _floor_kinds(constants, evidence, discounts)),
            _most_similar(scorer, maps) if REAL_EVENTS in suspect else None,
        )
        moved = contributions.of(rows[at])
        if of_labels := contributions.reason(rows[at], maps, moved):
            told = with_reason(told, Reason(*of_labels))
        yield Explanation(
            node=ids[at],
            type=types[node],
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
        )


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
