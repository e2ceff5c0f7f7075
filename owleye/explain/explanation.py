"""An explanation holds the very weights that made a node's score."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.data.checks import UNLABELLED
from owleye.explain.reasons import Reason, Reasons
from owleye.kinds import LIKE_KNOWN_CASES, UNUSUAL_VALUES
from owleye.learning.scorer import Scorer
from owleye.models.constants import Constants
from owleye.models.dictionary import CHANNELS, KNOWN, OWN, REAL_ATTRIBUTES, REAL_EVENTS, Dictionary
from owleye.models.scorer import ScoreParts
from owleye.precision import plain_torch

RESEMBLANCES = 5
COMPARED = 64  # of each dictionary's heaviest patterns
CHUNK = 256
ORDINARY = -2.0  # a node with less evidence in a channel is not said to resemble its anomalies
LABELS = {1: "anomalous", 0: "normal", UNLABELLED: "unlabelled"}


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """Attention over one dictionary. It adds `similarity * attention @ values` to a reconstruction."""

    channel: str  # "attributes", "structure", "events", "real attributes", "real events" or "cases"
    role: str  # "normal", "anomalous" or "cases"
    dictionary: str
    kind: str | None
    similarity: float
    attention: np.ndarray  # [patterns], summing to 1; truncated patterns have 0
    values: np.ndarray  # [patterns, width]
    labels: np.ndarray  # [patterns]
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class Resemblance:
    dictionary: str
    node: str  # what the pattern is called in its source
    label: str
    channel: str
    weight: float  # its share in that reconstruction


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
        for start in range(0, len(own), CHUNK):
            chunk = own[start : start + CHUNK]
            found.update(zip(chunk.tolist(), _explain(analysis, scorer, chunk, types, reasons), strict=True))
    return [found[node] for node in nodes.tolist()]


def _explain(
    analysis: Analysis, scorer: Scorer, nodes: np.ndarray, types: np.ndarray, reasons: Reasons
) -> Iterator[Explanation]:
    rows, channels = np.searchsorted(scorer.table.nodes, nodes), scorer.zero_shot.channels
    constants = scorer.zero_shot.network.constants
    found, ids = scorer.parts(rows), scorer.table.ids[rows].tolist()
    for at, (node, maps) in enumerate(zip(nodes, _maps(scorer, found), strict=True)):
        shares, evidence, discounts = (
            dict(zip(channels, each[at].tolist(), strict=True))
            for each in (found.shares, found.evidence, found.discounts)
        )
        suspect = {name for name in channels if evidence[name] > max(discounts[name] + ORDINARY, 0)}
        case_names = [each.dictionary for each in maps if each.role == "cases"]
        counted: dict[str, float] = defaultdict(float)
        for each in maps:
            if each.role != "cases":
                counted[each.dictionary] += shares[each.channel] * each.similarity
        total = sum(counted.values()) or 1.0
        yield Explanation(
            node=ids[at],
            type=types[node],
            score=float(analysis.scores[node]),
            rank=int(analysis.ranks[node]),
            of=len(analysis.scores),
            known=None if analysis.known[node] == UNLABELLED else int(analysis.known[node]),
            shares=_by_input(shares),
            discounts=discounts,
            shifts={name: float(shift[at]) for name, shift in zip(case_names, found.shifts, strict=True)},
            reasons=reasons.of(
                int(node),
                _kind_weights(maps, shares, _floor_kinds(constants, evidence, discounts)),
                _most_similar(scorer, maps) if REAL_EVENTS in suspect else None,
            ),
            dictionaries={
                name: counted[name] / total for name in sorted(counted, key=lambda name: -counted[name])
            },
            resembles=_resemblances(maps, shares, suspect, str(ids[at])),
            embeddings={
                lookup.patterns.channel: lookup.embedding[at].cpu().numpy()
                for lookup in found.lookups
                if lookup.patterns.role != "cases"
            },
            attention=tuple(maps),
        )


def _maps(scorer: Scorer, found: ScoreParts) -> list[list[AttentionMap]]:
    maps: list[list[AttentionMap]] = [[] for _ in found.scores]
    for lookup in found.lookups:
        encoded = lookup.patterns
        groups = zip(
            encoded.dictionaries,
            encoded.places,
            lookup.similarity.T.tolist(),
            lookup.attention(scorer.zero_shot.network.config).cpu().split(encoded.sizes, dim=1),
            encoded.values.cpu().split(encoded.sizes),
            strict=True,
        )
        for at, places, similarities, weights, values in groups:
            source = scorer.dictionaries[at]
            which = encoded.channel, encoded.role, source.name, source.kind
            patterns = (
                values.numpy(),
                source.labels[places].numpy(),
                tuple(source.nodes[i] for i in places.tolist()),
            )
            for own, similarity, attention in zip(maps, similarities, weights.numpy(), strict=True):
                own.append(AttentionMap(*which, similarity, attention, *patterns))
    return maps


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
    return next(each for each in scorer.dictionaries if each.name == best.dictionary)


def _resemblances(
    maps: list[AttentionMap], shares: dict[str, float], suspect: set[str], node: str
) -> tuple[Resemblance, ...]:
    """The heaviest labelled cases, then the heaviest patterns of the best-fitting reconstruction."""
    channel = max(shares, key=lambda name: shares[name])
    contrasted = any(each.role == "anomalous" for each in maps)
    role = "anomalous" if contrasted and channel in suspect else "normal"
    cases = _heaviest([each for each in maps if each.role == "cases"], labelled=True)
    others = _heaviest(
        [each for each in maps if (each.channel, each.role) == (channel, role)], labelled=False
    )
    itself = {(OWN, node), (KNOWN, node)}
    cases, others = (
        [it for it in found if (it.dictionary, it.node) not in itself] for found in (cases, others)
    )
    return (*cases[:2], *others)[:RESEMBLANCES]


def _heaviest(maps: list[AttentionMap], labelled: bool) -> list[Resemblance]:
    total = sum(each.similarity for each in maps) or 1.0
    found: Counter[Any] = Counter()  # planted patterns of one origin share a name
    for each in maps:
        weights = each.attention * each.similarity / total * ((each.labels != UNLABELLED) | (not labelled))
        for at in np.argsort(-weights, kind="stable")[:COMPARED]:
            found[each.dictionary, each.nodes[at], LABELS[each.labels[at]], each.channel] += weights[
                at
            ].item()
    heaviest = found.most_common(RESEMBLANCES + 1)
    return [Resemblance(*which, weight=weight) for which, weight in heaviest if weight > 1e-4]  # type: ignore[misc]
