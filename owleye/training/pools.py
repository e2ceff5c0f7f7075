"""Rows that the default preset's episodes draw from. A pool becomes one dictionary of the model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import expit

from owleye.graph import Graph
from owleye.kinds import CHANNEL_OF, UNUSUAL_VALUES
from owleye.model.dictionary import Dictionary
from owleye.prepare.profile import ATTRIBUTE_STATISTICS, RANK, STATISTICS, VIEWS, Z_SCORE, Profiles, profile
from owleye.progress import track
from owleye.synthetic import FAMILIES, Planted
from owleye.training.curriculum import planted_graph

NORMAL = "planted: normal"
FAR_OUT = "natural extremes"
GLARING = "planted: glaring values"
MILD = f"planted: {UNUSUAL_VALUES}"
KIND_OF = {NORMAL: None, FAR_OUT: UNUSUAL_VALUES, GLARING: UNUSUAL_VALUES}
KIND_OF |= {f"planted: {kind}": kind for kind in CHANNEL_OF}
# Rows kept of each planted graph, and of each class of a labelled one.
PLANTED_ANOMALIES, PLANTED_NORMAL, LABELLED = 80, 240, 20_000
FAR_OUT_OF_WORDS, FAR_OUT_OF_TABLE = 10, 55  # a long document says less than a row of extreme measurements
# Organic anomalies are not planted: they are the graph's own nodes, more often than not from its tails.
HIGH_TAILS = (
    *("mean_size", "mean_rarity", "summed_rarity", "row_length"),
    *("far_gap", "gap_isolation", "isolation", "odd_combination"),
)
LOW_TAILS = (
    "far_cosine",
    "affinity",
    "best_cosine",
)  # these count as far as the graph's neighbours are alike


@dataclass(frozen=True, eq=False)
class Pool:
    patterns: Dictionary  # with rows in float16

    def draw(self, places: np.ndarray) -> Dictionary:
        whole = self.patterns
        return replace(
            whole,
            rows=whole.rows[places].float(),
            labels=whole.labels[places],
            nodes=tuple(whole.nodes[place] for place in places),
            channels=None if whole.channels is None else whole.channels[places],
        )

    def places(self, label: int) -> np.ndarray:
        return np.flatnonzero(self.patterns.labels.numpy() == label)


def planted_pools(real: Sequence[Graph], count: int, seed: int) -> list[Pool]:
    """Rows of `count` planted graphs, by kind of anomaly."""
    rows: dict[str, list[torch.Tensor]] = defaultdict(list)
    names: dict[str, list[str]] = defaultdict(list)
    for number in track(range(count), "Planting anomalies"):
        rng = np.random.default_rng([seed, number])
        planted = planted_graph(real, rng)
        table = profile(planted.graph, seed)
        for pool, family, nodes in _picks(planted, table, rng):
            rows[pool].append(table.rows(nodes).half())
            names[pool] += [f"{family.replace('_', ' ')} in {planted.graph.name}"] * len(nodes)
    pools = []
    for name in sorted(rows):
        stacked, kind = torch.cat(rows.pop(name)), KIND_OF[name]
        labels = torch.full((len(stacked),), kind is not None, dtype=torch.int8)
        channels = None if kind is None else torch.full_like(labels, CHANNEL_OF[kind])
        pools.append(Pool(Dictionary(name, stacked, labels, tuple(names[name]), channels, kind)))
    return pools


def labelled_pool(name: str, graph: Graph, labels: np.ndarray, seed: int) -> Pool:
    """A labelled graph's rows. Each anomaly goes to the channel in which its z-scores are largest."""
    table, rng = profile(graph, seed), np.random.default_rng(seed)
    nodes = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:LABELLED] for label in (1, 0)])
    patterns = Dictionary.of(name, graph, table, nodes, labels[nodes])
    z_scores = patterns.rows.unflatten(1, (VIEWS, -1))[:, Z_SCORE].abs()
    attributes, structure = (
        part.topk(5).values.sum(dim=1) for part in z_scores.tensor_split([len(ATTRIBUTE_STATISTICS)], dim=1)
    )
    return Pool(
        replace(patterns, rows=patterns.rows.half(), channels=(structure > attributes).to(torch.int8))
    )


def _pool_of(family: str) -> str:
    return GLARING if family == "glaring" else f"planted: {FAMILIES[family].kind}"


def _picks(planted: Planted, table: Profiles, rng: np.random.Generator) -> list[tuple[str, str, np.ndarray]]:
    """`pool, family, nodes` for the rows to keep of one graph."""
    normal = np.flatnonzero(planted.families == "")
    anomalies = rng.choice(np.flatnonzero(planted.families != ""), PLANTED_ANOMALIES)
    families = planted.families[anomalies]
    picks = [(_pool_of(family), family, anomalies[families == family]) for family in np.unique(families)]
    picks.append((NORMAL, "node", rng.choice(normal, PLANTED_NORMAL)))
    ranks = table.rows(normal).unflatten(1, (VIEWS, -1))[:, RANK].numpy()
    high, low = (
        ranks[:, [STATISTICS.index(name) for name in tails]] @ rng.dirichlet(np.full(len(tails), 2.0))
        for tails in (HIGH_TAILS, LOW_TAILS)
    )
    alike = np.clip((0.75 - table.medians[STATISTICS.index("stranger_edges")]) * 4, 0, 1)
    far = high - low * alike * rng.uniform(0, 1.5)
    if far.std() > 0:
        chance = expit(2.5 * ((far - far.mean()) / far.std() - 2.3))
        filled = table.medians[STATISTICS.index("filled_share")]
        count = int(np.interp(filled, [0.05, 0.3], [FAR_OUT_OF_WORDS, FAR_OUT_OF_TABLE]))
        picks.append((FAR_OUT, "node", rng.choice(normal, count, p=chance / chance.sum())))
    return picks
