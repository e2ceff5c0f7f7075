"""What in a node made the labelled cases move its score."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from owleye.explain.attention import CASES, AttentionMap, heaviest
from owleye.explain.feature_reasons import feature_pair
from owleye.kinds import LIKE_CONFIRMED, LINKED_TO_CONFIRMED
from owleye.learning import links
from owleye.learning.cases import Cases
from owleye.learning.features import Feature
from owleye.learning.scorer import Scorer
from owleye.models.dictionary import KNOWN
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords, plural

NAMED = 5
NAMED_COLUMNS = 3  # the user's own, which are named even if other things count for more
NAMED_CASES = 2
MIN_SHIFT = 0.02
SAMPLE = 1024


@dataclass(frozen=True)
class Contribution:
    name: str  # of one of the user's columns, or what a statistic measures
    text: str
    shift: float  # how much lower the score would be if this were as usual


class Contributions:
    """Each feature is set to its median in turn, and the learners are asked again."""

    def __init__(self, scorer: Scorer, words: NodeWords, events: EventWords | None) -> None:
        self._scorer, self._table, self._shown = scorer, scorer.columns.table, words.shown
        self._words, self._phrase = words, events.phrase if events else str
        self._entries = cache(_entries)
        self._usual_row = cache(lambda cases: np.median(cases.features.rows(self._table.sample[:SAMPLE]), 0))
        self._median = cache(
            lambda column: float(np.median(self._values(self._table.representative, column)))
        )

    def of(self, row: int) -> tuple[Contribution, ...]:
        """The largest first."""
        shifts: dict[Feature, float] = defaultdict(float)
        higher: dict[Feature, bool] = defaultdict(bool)
        for cases in self._scorer.cases:
            features, entries = self._entries(cases)
            own, usual = cases.features.rows(np.array([row]))[0], self._usual_row(cases)
            higher.update(zip(features, (own > usual)[entries.argmax(axis=1)], strict=True))
            changed = np.where(entries, usual, own)
            without = cases.shifts(np.full(len(features), row), cases.learner.log_odds(changed))
            for feature, shift in zip(features, cases.shifts(np.array([row])) - without, strict=True):
                shifts[feature] += float(shift)
        if self._scorer.linked is not None:
            shifts[Feature(links.LINKS)] = float(self._scorer.linked[row])
        order = sorted((it for it in shifts if abs(shifts[it]) >= MIN_SHIFT), key=lambda it: -abs(shifts[it]))
        columns = [it for it in order if it.column is not None and not it.of_neighbours][:NAMED_COLUMNS]
        named = columns + [it for it in order if it not in columns][: NAMED - len(columns)]
        return tuple(
            Contribution(self._name(it), self._text(it, row, higher[it]), shifts[it])
            for it in order
            if it in named
        )

    def reason(
        self, row: int, maps: list[AttentionMap], contributions: tuple[Contribution, ...]
    ) -> tuple[str, str, float] | None:
        """The kind, the text and the share of the score's height, if confirmed cases raised the node."""
        scorer, at = self._scorer, np.array([row])
        # The whole scale moves with labels, so only what this node gained over a usual one counts.
        gains = {
            cases.name: float(
                min(shift := cases.shifts(at), shift - cases.shifts(at, cases.usual_log_odds))[0]
            )
            for cases in scorer.cases
            if cases.has_confirmed
        } | ({} if scorer.linked is None else {KNOWN: float(scorer.linked[row])})
        gain, height = sum(max(each, 0) for each in gains.values()), scorer.scores[row] - scorer.usual_score
        if min(gain, height) <= 0:
            return None
        name, raising = max(gains, key=lambda name: gains[name]), [it for it in contributions if it.shift > 0]
        weight, texts = float(min(gain / height, 1)), [it.text for it in raising[:2]]
        if (
            raising
            and raising[0].name == links.LINKS
            and scorer.links
            and scorer.links.near[self._table.nodes[row], 0]
        ):
            return LINKED_TO_CONFIRMED, "; ".join(texts), weight
        of_cases = [each for each in maps if (each.role, each.dictionary, each.kind) == (CASES, name, None)]
        alike = [it.node for it in heaviest(of_cases, (1,), str(self._table.ids[row]))[:NAMED_CASES]]
        if alike:
            where = "which you confirmed" if name == KNOWN else f"confirmed in {self._shown(name)}"
            texts.append(f"it resembles {' and '.join(map(self._shown, alike))}, {where}")
        return (LIKE_CONFIRMED, "; ".join(texts), weight) if texts else None

    def _name(self, feature: Feature) -> str:
        graph = self._table.graph
        unnamed = feature.column is not None and not graph.columns
        return feature.name.removesuffix(f" of {graph.features.shape[1]}") if unnamed else feature.name

    def _text(self, feature: Feature, row: int, is_higher: bool) -> str:
        name = self._phrase(feature.name) if feature.column is None else self._shown(self._name(feature))
        side = "above usual" if is_higher else "below usual"
        if feature.of_neighbours:
            return f"{side} among its neighbours: {name}"
        if feature.column is not None:
            own = float(self._values(slice(row, row + 1), feature.column)[0])
            own_text, usual = feature_pair(own, self._median(feature.column))
            about = "" if isinstance(self._table.representative, slice) else "about "
            return f"{name} is {own_text} (usually {about}{usual})"
        if feature.statistic:
            applies = not np.isnan(self._table.z_score(feature.statistic, row))
            return f"{side}: {name}" if applies else f"it has no {name}"
        return self._link_text(feature, self._table.nodes[row])

    def _link_text(self, feature: Feature, node: int) -> str:
        known = self._scorer.links
        assert known is not None
        if not self._words.graph.complete[node]:  # its neighbours cannot be named, but were counted
            counts = plural(int(self._words.graph.degrees[node]), "neighbour"), *map(int, known.near[node])
            if feature.name == links.SHARED_NEIGHBOURS:
                return f"how many of its {counts[0]} it shares with known nodes"
            return "of its {}, {:,} are confirmed and {:,} cleared".format(*counts)
        if feature.name == links.SHARED_NEIGHBOURS:
            counts = plural(len(known.neighbours(node)), "neighbour"), *known.shared(node)
            return "of its {}, it shares {:,} with confirmed nodes and {:,} with cleared ones".format(*counts)
        confirmed, cleared = known.neighbours(node, 1), known.neighbours(node, 0)
        names, noun = self._words.names(confirmed), self._words.noun(np.r_[confirmed, cleared])
        text = f"it is linked to {plural(len(confirmed), f'confirmed {noun}')}{': ' * bool(names)}{names}"
        return f"{text}, and to {plural(len(cleared), f'cleared {noun}')}" if len(cleared) else text

    def _values(self, rows: slice | np.ndarray, column: int) -> np.ndarray:
        values = self._table.columns.values[rows, column]
        return (values if isinstance(values, np.ndarray) else values.toarray()[:, 0]).astype(np.float64)


def _entries(cases: Cases) -> tuple[list[Feature], np.ndarray]:
    """The distinct features, and [features, entries of a row]: which entries are forms of each."""
    numbers: dict[Feature, int] = {}
    codes = np.array([numbers.setdefault(each, len(numbers)) for each in cases.features.names])
    return list(numbers), codes == np.arange(len(numbers))[:, None]
