"""How much labels help, beside a random forest or boosting that is given the same ones."""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from bench.experiments.store import Measured
from bench.fraud import rivals
from owleye import Graph, OwlEye
from owleye.evaluation import measure

Rescore = Callable[[np.ndarray], np.ndarray]  # every node's score, given the labels of these nodes

DRAWS, MAX_LABELS = 3, 10_000
ROUNDS, PAGE = 10, 10
FEWEST_FOR_REST = 150  # anomalies; with fewer, a review leaves too few to measure
BUDGETS = "5 + 5", "20 + 80", "40%", "review"
ONE_CLASS = "none", "top 10 confirmed", "top 10 cleared"


def product(detector: OwlEye, graph: Graph) -> Rescore:
    analysis, ids = detector.analyse(graph), graph.node_ids()
    return lambda nodes: analysis.with_known(dict(zip(ids[nodes], graph.labels[nodes], strict=True))).scores


def supervised(graph: Graph) -> Rescore:
    """An isolation forest until both classes are known, then a random forest; boosting from 500 labels."""
    unsupervised = cache(lambda: rivals.ten_line_script(graph))
    rows = _with_neighbours(graph) if graph.log is None else rivals.account_totals(graph)

    def rescore(nodes: np.ndarray) -> np.ndarray:
        if np.unique(graph.labels[nodes]).size < 2:
            return unsupervised()
        model = (RandomForestClassifier if len(nodes) < 500 else HistGradientBoostingClassifier)(
            random_state=0
        )
        return model.fit(rows[nodes], graph.labels[nodes]).predict_proba(rows)[:, 1]

    return rescore


def _with_neighbours(graph: Graph) -> np.ndarray:
    own, adjacency = graph.features, graph.adjacency().astype(np.float32)
    if own.shape[1] > 200:
        own = TruncatedSVD(64, random_state=0).fit_transform(own)
    hops, degrees = [own.toarray() if sp.issparse(own) else own], adjacency.getnnz(axis=1).clip(1)
    for _ in range(2):
        hops.append(adjacency @ hops[-1] / degrees[:, None])
    return np.hstack(hops)


def figures(labels: np.ndarray, rescore: Rescore) -> Measured:
    """Two figures for each name in BUDGETS and ONE_CLASS, under the name with 0 and with 1 added."""
    anomalous, normal = np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)

    def of_rest(given: np.ndarray, left_out: np.ndarray | None = None) -> np.ndarray:
        rest = labels.copy()
        rest[given if left_out is None else left_out] = -1
        if not ((rest == 1).any() and (rest == 0).any()):
            return np.full(2, np.nan)
        found = measure(rest, rescore(given))
        return 100 * np.array([found.auroc, found.auprc])

    def drawn(confirmed: int, cleared: int, draws: int) -> np.ndarray:
        if len(anomalous) < 1.5 * confirmed or len(normal) < cleared:
            return np.full(2, np.nan)
        rngs = map(np.random.default_rng, range(draws))
        given = [
            np.r_[it.choice(anomalous, confirmed, False), it.choice(normal, cleared, False)] for it in rngs
        ]
        return np.mean([*map(of_rest, given)], axis=0)

    reviewed = none = np.zeros(0, int)
    for _ in range(ROUNDS):
        order = np.argsort(-rescore(reviewed), kind="stable")
        reviewed = np.r_[reviewed, order[(labels[order] >= 0) & ~np.isin(order, reviewed)][:PAGE]]
    share = min(0.4, MAX_LABELS / (len(anomalous) + len(normal)))
    order = np.argsort(-rescore(none), kind="stable")
    tops = [order[labels[order] == label][:PAGE] for label in (1, 0)]
    pairs = (
        drawn(5, 5, DRAWS),
        drawn(20, 80, DRAWS),
        drawn(int(share * len(anomalous)), int(share * len(normal)), 1),
        (labels[reviewed].sum(), of_rest(reviewed)[1] if len(anomalous) >= FEWEST_FOR_REST else np.nan),
        *(of_rest(given, np.concatenate(tops)) for given in (none, *tops)),
    )
    named = zip((*BUDGETS, *ONE_CLASS), pairs, strict=True)
    return {f"{name} {at}": float(value) for name, pair in named for at, value in enumerate(pair)}
