"""What else could score a node: an isolation forest, and plain learners on the model's own training rows."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bench.experiments.baselines import isolation_forest
from bench.fraud import sets
from bench.obvious.logs import Score
from owleye import Graph, OwlEye
from owleye.models.default.calibration import Calibration
from owleye.statistics.profile import Profiler, Profiles
from owleye.training import episodes, real, recipe
from owleye.training.run import Run

ROWS = 200_000
REAL_ANOMALIES = episodes.REAL_NODES / 4  # beside the other nodes of one training step


def ten_line_script(graph: Graph) -> np.ndarray:
    """An isolation forest on a graph's features, or on what each account of a log sent and received."""
    if graph.log is None:
        return isolation_forest(graph, 0)
    rows, log = account_totals(graph), graph.log
    two_sided = not np.isin(log.sources, log.targets).any()
    return (
        -IsolationForest(random_state=0)
        .fit(rows[np.unique(log.sources)] if two_sided else rows)
        .score_samples(rows)
    )


def account_totals(graph: Graph) -> np.ndarray:
    log, columns = graph.log, []
    for own, other in (log.sources, log.targets), (log.targets, log.sources):
        events = graph.event_table()[[*log.values]].assign(other=other, time=log.times).groupby(own)
        columns += [events.size(), events.other.nunique()]
        columns += [] if log.times is None else [events.time.max() - events.time.min()]
        columns += [
            events[name].agg(how) for name in log.values for how in ("sum", "mean", "max", "min", "std")
        ]
    return np.column_stack([column.reindex(range(graph.num_nodes)).fillna(0) for column in columns])


def plain_network(seed: int) -> Any:
    with_flags = FunctionTransformer(
        lambda rows: np.c_[np.nan_to_num(rows), np.isnan(rows[:, : rows.shape[1] // 4])]
    )
    network = MLPClassifier((128, 128), batch_size=400, max_iter=15, early_stopping=True, random_state=seed)
    return make_pipeline(with_flags, network)


def boosted_trees(seed: int) -> Any:
    return HistGradientBoostingClassifier(max_iter=200, max_features=0.3, random_state=seed)


LEARNERS = {"plain network": plain_network, "boosted trees": boosted_trees}


def training_rows(
    detector: OwlEye, data: Path, fold: int, cache: Path
) -> dict[bool, tuple[np.ndarray, np.ndarray]]:
    """Rows and labels of graphs (False) and of logs (True), drawn as the detector's training drew them."""
    network, seed = detector.model.network, detector.seed
    constants, graphs, rng = network.constants, sets.backgrounds(data), np.random.default_rng(seed)
    real_sets = [real.real_set(each.name, each, constants, seed) for each in sets.training_sets(data, fold)]
    found = {}
    for of_logs in False, True:
        planted = recipe.planted_pools(network, graphs, of_logs, Run(0, 0, seed, "auto", False, cache=cache))
        rates = episodes.rates(planted, [], 0)
        pools = [each.pool for each in real_sets if each.is_log == of_logs]
        classes = (0, episodes.REAL_NODES), (1, REAL_ANOMALIES)
        rates += [(pool, label, rate / len(pools)) for pool in pools for label, rate in classes]
        scale = ROWS / sum(rate for _, _, rate in rates)
        drawn = [
            pool.draw(rng.choice(pool.places(label), round(rate * scale))) for pool, label, rate in rates
        ]
        found[of_logs] = tuple(
            torch.cat([getattr(it, part) for it in drawn]).numpy() for part in ("rows", "labels")
        )
    return found


@lru_cache(maxsize=64)
def _tables(profiler: Profiler, graph: Graph) -> list[Profiles]:
    return profiler.profiles(graph)


def fit(name: str, rows: dict[bool, tuple[np.ndarray, np.ndarray]], detector: OwlEye) -> dict[str, Score]:
    """The learner alone, and with the detector's floors under its log odds."""
    network = detector.model.network
    used = {of_logs: ~np.isnan(each).all(axis=0) for of_logs, (each, _) in rows.items()}
    learners = {
        of_logs: LEARNERS[name](detector.seed).fit(each[:, used[of_logs]], labels)
        for of_logs, (each, labels) in rows.items()
    }
    floors = Calibration(network.constants, network.constants.channels, None).floors

    def score(graph: Graph, with_floors: bool) -> np.ndarray:
        scores, of_logs = np.zeros(graph.num_nodes), graph.log is not None
        for table in _tables(network.tabulator(), graph):
            own = table.rows(slice(None))
            chances = learners[of_logs].predict_proba(own.numpy()[:, used[of_logs]]).astype(np.float64)
            odds = np.log(chances[:, 1] + 1e-30) - np.log(chances[:, 0] + 1e-7)
            scores[table.nodes] = np.maximum(odds, floors(own).amax(dim=1).numpy()) if with_floors else odds
        return scores

    return {name: lambda graph: score(graph, False), f"{name}, with floors": lambda graph: score(graph, True)}
