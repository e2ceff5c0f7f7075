"""Rows that the default preset's episodes draw from. A pool becomes one dictionary of the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from scipy.special import expit

from owleye.data.graph import Graph
from owleye.kinds import CHANNEL_OF, UNUSUAL_VALUES
from owleye.learning.adding import main_table
from owleye.models.constants import Constants
from owleye.models.dictionary import CHANNELS, EVERY_CHANNEL, Dictionary
from owleye.progress import track
from owleye.statistics.profile import Profiler, Profiles
from owleye.statistics.views import RANK, VIEWS, Z_SCORE
from owleye.synthetic import FAMILIES, LOG_FAMILIES, Planted
from owleye.training.curriculum import GLARING, VICTIM, planted_graph, planted_log

NORMAL = "planted: normal"
NORMAL_IN_LOGS = "planted: normal in logs"
FAR_OUT = "natural extremes"
GLARING_VALUES = f"planted: {GLARING}values"
MILD = f"planted: {UNUSUAL_VALUES}"
KIND_OF = {NORMAL: None, NORMAL_IN_LOGS: None, FAR_OUT: UNUSUAL_VALUES, GLARING_VALUES: UNUSUAL_VALUES}
KIND_OF |= {f"planted: {kind}": kind for kind in CHANNEL_OF}
GLARING_EVENTS = {f"planted: {GLARING}{kind}": kind for kind in CHANNEL_OF if CHANNEL_OF[kind] == "events"}
KIND_OF |= GLARING_EVENTS
# Rows kept of each planted graph, and of each class of a labelled one.
PLANTED_ANOMALIES, PLANTED_NORMAL, LABELLED = 80, 240, 20_000
REAL_NORMAL = 4000
UNUSUAL_SHARE = 0.5  # of a log's normal rows, which are drawn from its hubs, payrolls and other extremes
FAR_OUT_OF_WORDS, FAR_OUT_OF_TABLE = 10, 55  # a long document says less than a row of extreme measurements
# Organic anomalies are not planted: they are the graph's own nodes, more often than not from its tails.
HIGH_TAILS = (
    *("mean_size", "mean_rarity", "summed_rarity", "row_length"),
    *("far_gap", "size_isolation", "odd_combination"),
)
# These count as far as the graph's neighbours are alike.
LOW_TAILS = ("far_cosine", "affinity", "best_cosine")

Picks = Iterator[tuple[str, str, np.ndarray]]  # `pool, family, nodes` for the rows to keep of one table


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


def graph_pools(real: Sequence[Graph], count: int, constants: Constants, seed: int) -> list[Pool]:
    """Rows of `count` planted graphs, by kind of anomaly."""
    rngs = [np.random.default_rng([seed, number]) for number in range(count)]
    return _pools(
        lambda rng: planted_graph(real, rng), _graph_picks, track(rngs, "Planting in graphs"), constants, seed
    )


def log_pools(count: int, constants: Constants, seed: int) -> list[Pool]:
    """Rows of `count` planted logs, by kind of anomaly."""
    rngs = [np.random.default_rng([seed, number, 1]) for number in range(count)]
    return _pools(planted_log, _log_picks, track(rngs, "Planting in logs"), constants, seed)


def _pools(
    plant: Callable[[np.random.Generator], Planted],
    pick: Callable[[np.ndarray, Profiles, np.random.Generator], Picks],
    rngs: Iterator[np.random.Generator],
    constants: Constants,
    seed: int,
) -> list[Pool]:
    rows: dict[str, list[torch.Tensor]] = defaultdict(list)
    names: dict[str, list[str]] = defaultdict(list)
    for rng in rngs:
        planted = plant(rng)
        for table in Profiler(constants.statistics, constants.profile, seed).profiles(planted.graph):
            for pool, family, nodes in pick(planted.families[table.nodes], table, rng):
                rows[pool].append(table.rows(nodes).half())
                names[pool] += [f"{family.replace('_', ' ')} in {planted.graph.name}"] * len(nodes)
    pools = []
    for name in sorted(rows):
        stacked, kind = torch.cat(rows.pop(name)), KIND_OF[name]
        labels = torch.full((len(stacked),), kind is not None, dtype=torch.int8)
        channel = "events" if name == NORMAL_IN_LOGS else kind and CHANNEL_OF[kind]
        channels = torch.full_like(labels, CHANNELS.index(channel)) if channel else None
        pools.append(Pool(Dictionary(name, stacked, labels, tuple(names[name]), channels, kind)))
    return pools


def labelled_rows(
    name: str, graph: Graph, labels: np.ndarray, constants: Constants, seed: int
) -> tuple[Dictionary, Profiles]:
    """Labelled nodes of the graph's main type, and that type's table."""
    table = main_table(Profiler(constants.statistics, constants.profile, seed).tables(graph), labels)
    labels, rng = labels[table.nodes], np.random.default_rng(seed)
    nodes = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:LABELLED] for label in (1, 0)])
    return Dictionary.of(name, table, nodes, labels[nodes]), cast(Profiles, table)


def labelled_pool(name: str, graph: Graph, labels: np.ndarray, constants: Constants, seed: int) -> Pool:
    """A labelled graph's rows. Each anomaly goes to the planted channel in which its z-scores are largest."""
    patterns, table = labelled_rows(name, graph, labels, constants, seed)
    z_scores = patterns.rows.unflatten(1, (VIEWS, -1))[:, Z_SCORE].abs().nan_to_num()
    strengths = [
        z_scores[:, [*map(constants.statistics.index, channel.statistics)]].topk(5).values.sum(dim=1)
        * (channel.unless not in table.inputs)
        for channel in constants.channels
        if not channel.real
    ]
    channels = torch.where(patterns.labels == 1, torch.stack(strengths).argmax(dim=0), EVERY_CHANNEL)
    return Pool(replace(patterns, rows=patterns.rows.half(), channels=channels.to(torch.int8)))


def pooled_normals(pools: Sequence[Pool], rng: np.random.Generator) -> Pool:
    """As many normal rows from each pool."""
    rows = torch.cat([pool.patterns.rows[rng.choice(pool.places(0), REAL_NORMAL)] for pool in pools])
    return Pool(Dictionary("real: normal", rows, torch.zeros(len(rows), dtype=torch.int8), ("",) * len(rows)))


def _anomalies(families: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    planted = np.flatnonzero((families != "") & (families != VICTIM))
    chosen = rng.choice(planted, PLANTED_ANOMALIES) if len(planted) else planted
    return ((family, chosen[families[chosen] == family]) for family in np.unique(families[chosen]))


def _graph_picks(families: np.ndarray, table: Profiles, rng: np.random.Generator) -> Picks:
    for family, nodes in _anomalies(families, rng):
        yield GLARING_VALUES if family == "glaring" else f"planted: {FAMILIES[family].kind}", family, nodes
    normal = np.flatnonzero(families == "")
    yield NORMAL, "node", rng.choice(normal, PLANTED_NORMAL)
    ranks = table.rows(normal).unflatten(1, (VIEWS, -1))[:, RANK].nan_to_num().numpy()
    high, low = (
        ranks[:, [*map(table.names.index, tails)]] @ rng.dirichlet(np.full(len(tails), 2.0))
        for tails in (HIGH_TAILS, LOW_TAILS)
    )
    alike = np.clip((0.75 - np.nan_to_num(table.statistic("dissimilar_edges", 0)[1])) * 4, 0, 1)
    far = high - low * alike * rng.uniform(0, 1.5)
    if far.std() > 0:
        chance = expit(2.5 * ((far - far.mean()) / far.std() - 2.3))
        filled = table.statistic("filled_share", 0)[1]
        count = int(np.interp(filled, [0.05, 0.3], [FAR_OUT_OF_WORDS, FAR_OUT_OF_TABLE]))
        yield FAR_OUT, "node", rng.choice(normal, count, p=chance / chance.sum())


def _log_picks(families: np.ndarray, table: Profiles, rng: np.random.Generator) -> Picks:
    """Honest extremes are few, and are the false alarms that an analyst would see first."""
    for family, nodes in _anomalies(families, rng):
        kind = LOG_FAMILIES[family.removeprefix(GLARING)].kind
        yield f"planted: {GLARING * family.startswith(GLARING)}{kind}", family, nodes
    normal = np.flatnonzero(families == "")
    count = PLANTED_NORMAL if len(normal) < len(families) else min(PLANTED_NORMAL // 4, len(normal))
    z_scores = table.rows(normal).unflatten(1, (VIEWS, -1))[:, Z_SCORE].nan_to_num().abs()
    # Far out in many statistics, like a hub, or in one or two, like an account on a cycle by chance.
    far_out = z_scores.topk(int(rng.choice([2, 4, 8]))).values.sum(dim=1)
    extremes = normal[far_out.argsort(descending=True, stable=True).numpy()]
    unusual = int(UNUSUAL_SHARE * count)
    places = (len(normal) * rng.random(unusual) ** 4 / 4).astype(int)
    yield NORMAL_IN_LOGS, "account", np.r_[rng.choice(normal, count - unusual), extremes[places]]
