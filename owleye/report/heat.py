"""Attention maps (Figure 4) and similarities (Figure 6), at a size that does not grow with the model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from owleye.explain import AttentionMap, Explanation
from owleye.explain.attention import LABELS

MOST_CELLS = 64
MOST_ROWS = 8
MOST_DICTIONARIES = 24


@dataclass(frozen=True, eq=False)
class Strip:
    name: str
    patterns: int
    cells: np.ndarray  # shares of the reconstruction; each cell sums a run of consecutive patterns

    @property
    def share(self) -> float:
        return float(self.cells.sum())


@dataclass(frozen=True)
class SimilarityTable:
    titles: list[str]
    rows: list[tuple[str, list[float | None]]]  # None where a dictionary has no patterns in a lookup


def lookup_title(lookup: str) -> str:
    """From a key of `Analysis.similarity`."""
    return "Labelled cases" if lookup.startswith("cases") else f"{lookup.capitalize()} patterns"


def attention_strips(explanation: Explanation) -> dict[str, list[Strip]]:
    """For each reconstruction, a strip for each dictionary. Their cells sum to 1."""
    lookups: dict[str, list[AttentionMap]] = defaultdict(list)
    for each in explanation.attention:
        lookups[lookup_title(f"{each.channel}, {each.role}")].append(each)
    return {title: _fewer(list(_strips(maps))) for title, maps in lookups.items()}


def _strips(maps: list[AttentionMap]) -> Iterator[Strip]:
    total = sum(each.similarity for each in maps) or 1.0
    for each in maps:
        weights = each.attention * (each.similarity / total)
        if each.role != "cases":
            yield _pooled(each.dictionary, weights)
            continue
        for label, word in LABELS.items():
            if (each.labels == label).any():
                yield _pooled(f"{each.dictionary}: {word}", weights[each.labels == label])


def _pooled(name: str, weights: np.ndarray) -> Strip:
    run = -(-len(weights) // MOST_CELLS)
    return Strip(name, len(weights), np.add.reduceat(weights, np.arange(0, len(weights), run)))


def _fewer(strips: list[Strip]) -> list[Strip]:
    if len(strips) <= MOST_ROWS:
        return strips
    order = np.argsort([-strip.share for strip in strips], kind="stable")
    kept, rest = ([strips[at] for at in np.sort(part)] for part in np.split(order, [MOST_ROWS - 1]))
    pooled = _pooled("", np.concatenate([strip.cells for strip in rest]))
    return [*kept, Strip(f"{len(rest):,} others", sum(strip.patterns for strip in rest), pooled.cells)]


def similarity_shares(similarity: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """`Analysis.similarity`, scaled to sum to 1 in each lookup, so that both presets read alike."""
    shares = {}
    for lookup, values in similarity.items():
        total = sum(values.values()) or 1.0
        shares[lookup_title(lookup)] = {name: value / total for name, value in values.items()}
    return shares


def similarity_table(similarity: dict[str, dict[str, float]]) -> SimilarityTable:
    shares = similarity_shares(similarity)
    names = list(dict.fromkeys(name for lookup in shares.values() for name in lookup))
    rest: list[str] = []
    if len(names) > MOST_DICTIONARIES:
        names.sort(key=lambda name: -max(lookup.get(name, 0) for lookup in shares.values()))
        names, rest = names[: MOST_DICTIONARIES - 1], names[MOST_DICTIONARIES - 1 :]
    groups = [(name, [name]) for name in names] + [(f"{len(rest):,} others", rest)] * bool(rest)
    rows = [(title, [_total(lookup, members) for lookup in shares.values()]) for title, members in groups]
    return SimilarityTable(list(shares), rows)


def _total(lookup: dict[str, float], names: list[str]) -> float | None:
    values = [lookup[name] for name in names if name in lookup]
    return sum(values) if values else None
