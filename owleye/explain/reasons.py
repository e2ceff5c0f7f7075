"""Which kinds of anomaly explain a node's score, each with its text."""

from dataclasses import dataclass, replace

import numpy as np

from owleye.explain.event_reasons import EventReasons
from owleye.explain.graph_reasons import GraphReasons
from owleye.explain.known_cases import shared_traits
from owleye.kinds import CHANNEL_OF, LIKE_KNOWN_CASES, TITLES, UNUSUAL_ACTIVITY
from owleye.models.constants import Constants
from owleye.models.dictionary import Dictionary
from owleye.statistics.profile import Profiles
from owleye.tracing.tracer import NOTHING
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords

MIN_WEIGHT = 0.1  # of any reason after the first
MIN_SIGN = 0.3  # and the mean z-score that its statistics need, for there to be something to say


@dataclass(frozen=True)
class Reason:
    kind: str
    text: str
    weight: float  # its share of the score

    @property
    def title(self) -> str:
        return TITLES.get(self.kind, self.kind)

    def __str__(self) -> str:
        return f"{self.title}: {self.text}"


class Reasons:
    """Holds nothing that depends on labels, so one serves every analysis of a graph."""

    def __init__(
        self,
        nodes: NodeWords,
        events: EventWords | None,
        profiles: list[Profiles],
        constants: Constants | None,
    ) -> None:
        self._constants, self._of_events = constants, events and EventReasons(events)
        self._of_types = [GraphReasons(nodes, each) for each in profiles]

    def events_behind(self, node: int, reasons: tuple[Reason, ...]) -> np.ndarray:
        """Those of the first reason that is about events."""
        kinds = (each.kind for each in reasons if CHANNEL_OF.get(each.kind) == "events")
        found = self._of_events and next((self._of_events.evidence(kind, node) for kind in kinds), None)
        return found.events if found else NOTHING

    def of(self, node: int, weights: dict[str, float], cases: Dictionary | None) -> tuple[Reason, ...]:
        """Reasons for the kinds with the most weight. Without weights, the node's z-scores give them.

        `cases` is the real log whose anomalies the node is most like, if it is like any.
        """
        plain = next(each for each in self._of_types if each.covers(node))
        tellers = plain.tellers(node)
        if not weights:
            signs = {kind: np.exp(3 * plain.sign(node, kind)) for kind in tellers}
            weights = {kind: float(sign / sum(signs.values())) for kind, sign in signs.items()}
        reasons = self._event_reasons(node, plain.profiles, weights, cases)
        for kind in sorted(tellers, key=lambda kind: -weights.get(kind, 0)):
            weight = weights.get(kind, 0)
            leads = all(weight > each.weight for each in reasons)
            if leads or (weight >= MIN_WEIGHT and plain.sign(node, kind) > MIN_SIGN):
                reasons.append(Reason(kind, tellers[kind](node), weight))
        if not reasons:
            return (Reason("isolated", "it has no links and no features", 1.0),)
        return _heaviest(reasons)

    def leader(self, node: int, weights: dict[str, float], cases: Dictionary | None) -> Reason:
        """The first reason of `of`, without the searches among its events that cannot change it.

        Its weight may be another.
        """
        planted = _of_event_kinds(weights)
        others = {kind: weight for kind, weight in weights.items() if kind not in planted}
        total, rival = sum(planted.values()), max(others.values(), default=0.0)
        if total < rival == others.get(LIKE_KNOWN_CASES):
            return self.of(node, others, cases)[0]
        for kind in sorted(planted, key=lambda kind: -planted[kind]):
            if planted[kind] < MIN_WEIGHT * total or planted[kind] <= rival:
                break
            if self._of_events and (found := self._of_events.evidence(kind, node)):
                return Reason(kind, found.text, planted[kind])
        return self.of(node, weights, cases)[0]

    def _event_reasons(
        self, node: int, profiles: Profiles, weights: dict[str, float], cases: Dictionary | None
    ) -> list[Reason]:
        """The weight of the kinds that the node's events do not bear out goes to those that they do."""
        planted = _of_event_kinds(weights)
        if not self._of_events or not (planted or LIKE_KNOWN_CASES in weights):
            return []
        total, real = sum(planted.values()), weights.get(LIKE_KNOWN_CASES, 0.0)
        likely = (kind for kind in planted if planted[kind] >= MIN_WEIGHT * total)
        texts = {kind: it.text for kind in likely if (it := self._of_events.evidence(kind, node))}
        scale = total / (sum(map(planted.__getitem__, texts)) or 1)
        reasons = [Reason(kind, text, planted[kind] * scale) for kind, text in texts.items()]
        row = int(np.searchsorted(profiles.nodes, node))
        if cases and self._constants and (traits := shared_traits(cases, self._constants, profiles, row)):
            reasons.append(
                Reason(LIKE_KNOWN_CASES, self._of_events.resemblance(node, cases.name, traits), real)
            )
        if (rest := total + real - sum(each.weight for each in reasons)) > 1e-9 or not reasons:
            reasons.append(Reason(UNUSUAL_ACTIVITY, self._of_events.summary(node, profiles, row), rest))
        return reasons


def with_reason(reasons: tuple[Reason, ...], added: Reason) -> tuple[Reason, ...]:
    """The others share what weight it leaves."""
    if added.weight < MIN_WEIGHT:
        return reasons
    return _heaviest([added, *(replace(it, weight=it.weight * (1 - added.weight)) for it in reasons)])


def _heaviest(reasons: list[Reason]) -> tuple[Reason, ...]:
    first, *others = sorted(reasons, key=lambda each: -each.weight)
    return (first, *(each for each in others if each.weight >= MIN_WEIGHT))


def _of_event_kinds(weights: dict[str, float]) -> dict[str, float]:
    return {kind: weight for kind, weight in weights.items() if CHANNEL_OF.get(kind) == "events"}
