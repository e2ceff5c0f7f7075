"""Which kinds of anomaly explain a node's score, each with its text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from owleye.data.graph import Graph
from owleye.explain.event_reasons import EventReasons
from owleye.explain.graph_reasons import GraphReasons
from owleye.kinds import CHANNEL_OF, UNUSUAL_ACTIVITY
from owleye.statistics.profile import Profiles
from owleye.statistics.settings import ProfileSettings

MIN_WEIGHT = 0.1  # of any reason after the first
MIN_SIGN = 0.3  # and the mean z-score that its statistics need, for there to be something to say


@dataclass(frozen=True)
class Reason:
    kind: str
    text: str
    weight: float  # its share of the zero-shot score


class Reasons:
    """`shown` writes the ids and column names that a text quotes."""

    def __init__(
        self,
        graph: Graph,
        profiles: list[Profiles],
        settings: ProfileSettings,
        shown: Callable[[object], str],
    ) -> None:
        self._graph, self._settings, self._shown = graph, settings, shown
        self._of_types = [GraphReasons(graph, each, shown) for each in profiles]

    @cached_property
    def _of_events(self) -> EventReasons:
        return EventReasons(self._graph, self._settings, self._shown)

    def of(self, node: int, weights: dict[str, float]) -> tuple[Reason, ...]:
        """Reasons for the kinds with the most weight. Without weights, the node's z-scores give them."""
        plain = next(each for each in self._of_types if each.covers(node))
        tellers = plain.tellers(node)
        if not weights:
            signs = {kind: np.exp(3 * plain.sign(node, kind)) for kind in tellers}
            weights = {kind: float(sign / sum(signs.values())) for kind, sign in signs.items()}
        reasons = self._event_reasons(node, plain.profiles, weights)
        for kind in sorted(tellers, key=lambda kind: -weights.get(kind, 0)):
            weight = weights.get(kind, 0)
            leads = all(weight > each.weight for each in reasons)
            if leads or (weight >= MIN_WEIGHT and plain.sign(node, kind) > MIN_SIGN):
                reasons.append(Reason(kind, tellers[kind](node), weight))
        if not reasons:
            return (Reason("isolated", "it has no edges and no features", 1.0),)
        first, *others = sorted(reasons, key=lambda each: -each.weight)
        return (first, *(each for each in others if each.weight >= MIN_WEIGHT))

    def _event_reasons(self, node: int, profiles: Profiles, weights: dict[str, float]) -> list[Reason]:
        """The weight of the kinds that the node's events do not bear out goes to those that they do."""
        weights = {kind: weight for kind, weight in weights.items() if CHANNEL_OF[kind] == "events"}
        if not weights:
            return []
        total = sum(weights.values())
        likely = (kind for kind in weights if weights[kind] >= MIN_WEIGHT * total)
        texts = {kind: text for kind in likely if (text := self._of_events.text(kind, node))}
        if not texts:
            row = int(np.searchsorted(profiles.nodes, node))
            return [Reason(UNUSUAL_ACTIVITY, self._of_events.summary(node, profiles, row), total)]
        scale = total / (sum(map(weights.__getitem__, texts)) or 1)
        return [Reason(kind, text, weights[kind] * scale) for kind, text in texts.items()]
