"""The planted graphs and logs that the default preset trains on, beside the labelled ones it is given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from owleye import synthetic
from owleye.data.graph import Graph
from owleye.synthetic.features import fixed_length
from owleye.synthetic.log_editing import LogEditor
from owleye.synthetic.logs import DAY

NODES = (700, 7000)
ACCOUNTS = (300, 3000)
MAX_EVENTS = 50_000
VICTIM = "victim"  # who pays a mule: not to blame, but no example of normal either
# Takeovers are the commonest fraud and the most varied. Review bursts have the reviews to themselves.
FAMILY_WEIGHTS = {"takeover": 3.5, "review_burst": 0.4, "shared_device": 3.0}
# Fraud in a log is plain to the eye if its amounts are many times the usual, or if many accounts take part.
GLARING, GLARING_AMOUNT, GLARING_EVENTS, GLARING_MEMBERS = "glaring ", 10, 4, 8
BY_NUMBERS = ("ring", "review_burst", "shared_device")
MAX_ENTRIES = 500_000  # of the feature matrix: it bounds the time that one graph takes


def planted_graph(real: Sequence[Graph], rng: np.random.Generator) -> synthetic.Planted:
    """A few families planted in a piece of a real graph or, more often, in a generated one."""
    nodes = int(np.exp(rng.uniform(*np.log(NODES))))
    seed = int(rng.integers(2**31))
    if real and rng.random() < 0.45:
        graph = _piece(real[int(rng.integers(len(real)))], nodes, rng)
    else:
        graph = synthetic.background(
            nodes,
            layout=rng.choice(list(synthetic.LAYOUTS), p=[0.3, 0.25, 0.32, 0.13]),
            features=rng.choice(list(synthetic.FEATURES), p=[0.4, 0.25, 0.35]),
            degree=np.exp(rng.uniform(np.log(3), np.log(100))),
            seed=seed,
        )
    lacks = rng.choice(["nothing", "features", "edges"], p=[0.9, 0.06, 0.04])
    if lacks == "features" or not graph.features.shape[1]:
        graph = replace(graph, features=np.zeros((graph.num_nodes, 0), np.float32), columns=None)
        names = [name for name, family in synthetic.FAMILIES.items() if not family.needs_features]
    elif lacks == "edges" or not graph.num_edges:
        graph = Graph.from_adjacency(sp.csr_matrix((graph.num_nodes,) * 2), graph.features, name=graph.name)
        names = ["swapped", "outlier", "glaring", "shifted", "inflated", "scrambled"]
    else:
        names = list(synthetic.FAMILIES)
    families = rng.permutation(names)[: rng.integers(1, 5)].tolist()
    return synthetic.plant(graph, families, rate=0.003 + 0.07 * rng.beta(1.3, 1.3), seed=seed)


def planted_log(rng: np.random.Generator) -> synthetic.Planted:
    """A few families planted in a generated log, which may lack its times, their hours, or its values."""
    layout = rng.choice(list(synthetic.LOG_LAYOUTS), p=[0.6, 0.27, 0.13])
    accounts, seed = int(np.exp(rng.uniform(*np.log(ACCOUNTS)))), int(rng.integers(2**31))
    each = np.exp(rng.uniform(np.log(1.5), np.log({"payments": 40, "cards": 90, "reviews": 15}[layout])))
    graph = synthetic.background_log(
        accounts, layout=layout, events=min(int(accounts * each), MAX_EVENTS), seed=seed
    )
    assert graph.log is not None
    events = graph.log
    assert events.times is not None
    match rng.choice(
        ["nothing", "hours", "times", "values"],
        p=[0.62, 0.2, 0.1 * (layout != "reviews"), 0.08 + 0.1 * (layout == "reviews")],
    ):
        case "hours":
            events = replace(events, times=events.times // DAY)
        case "times":
            events = replace(events, times=None)
        case "values":
            events = replace(events, values={})
    graph = Graph.from_events(
        events, graph.num_nodes, types=graph.types, type_names=graph.type_names, name=layout
    )
    editor = LogEditor(graph, rng)
    allowed = [name for name, family in synthetic.LOG_FAMILIES.items() if family.fits(editor)]
    weights = np.array([FAMILY_WEIGHTS.get(name, 1.0) for name in allowed])
    count = rng.integers(min(len(allowed), 4)) + 1
    families = rng.choice(allowed, count, replace=False, p=weights / weights.sum()).tolist()
    planted = synthetic.plant(graph, families, rate=0.003 + 0.09 * rng.beta(1, 2), seed=seed)
    return replace(planted, families=_with_roles(graph, planted, editor.typical))


def _with_roles(before: Graph, planted: synthetic.Planted, typical: float) -> np.ndarray:
    """The families, with the victims named too, and GLARING before those that are plain to the eye."""

    def activity(graph: Graph) -> np.ndarray:
        assert graph.log is not None
        log, values = graph.log, next(iter(graph.log.values.values()), np.zeros(len(graph.log)))
        ends = log.sources, log.targets
        return np.array([[np.bincount(each, by, graph.num_nodes) for each in ends] for by in (None, values)])

    families, (counts, sums) = planted.families.copy(), activity(planted.graph) - activity(before)
    count, total = np.maximum(counts.sum(axis=0), 1), sums.sum(axis=0) / typical
    glaring = (total > GLARING_AMOUNT * count) & ((count >= GLARING_EVENTS) | (families != "takeover"))
    for group in planted.groups:
        glaring[group] |= len(group) >= GLARING_MEMBERS and families[group[0]] in BY_NUMBERS
    families[glaring & (families != "")] = GLARING + families[glaring & (families != "")]
    return np.where((counts[0] > 0) & (families == ""), VICTIM, families)


def _piece(graph: Graph, nodes: int, rng: np.random.Generator) -> Graph:
    """A mostly connected part of `graph`, grown from random nodes, without its known anomalies."""
    adjacency = graph.adjacency().astype(np.float32)
    free = np.ones(graph.num_nodes, bool) if graph.labels is None else graph.labels != 1
    entries = int((graph.features != 0).sum())
    nodes = min(nodes, int(free.sum()), max(MAX_ENTRIES * graph.num_nodes // (entries + 1), NODES[0]))
    chosen = np.zeros(graph.num_nodes, bool)
    while (missing := nodes - int(chosen.sum())) > 0:
        frontier = np.flatnonzero(free & (adjacency @ chosen.astype(np.float32) > 0))
        step = min(missing, nodes // 8 + 1)
        new = rng.permutation(frontier)[:step]
        if len(new) < step // 4 + 1:
            new = np.r_[new, rng.permutation(np.flatnonzero(free))[: step // 8 + 1]][:missing]
        chosen[new], free[new] = True, False
    features = graph.features[chosen]
    if 2 * entries < np.prod(graph.features.shape) and rng.random() < 0.5:
        features = _reworded(sp.csr_matrix(features), rng)
    return Graph.from_adjacency(adjacency[chosen][:, chosen], features, name=graph.name)


def _reworded(words: sp.csr_matrix, rng: np.random.Generator) -> sp.csr_matrix:
    """Shorter documents of more varied length, mostly with scaled rows."""
    kept = np.repeat(rng.beta(rng.uniform(0.8, 4), 1, words.shape[0]), np.diff(words.indptr))
    words.data *= rng.random(words.nnz) < kept
    return fixed_length(words, rng) if rng.random() < 0.8 else words
