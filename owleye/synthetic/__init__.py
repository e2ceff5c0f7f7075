"""Seeded graphs with planted anomalies.

>>> planted = generate(500, features="words", families=["clique", "swapped"], rate=0.06, seed=1)
>>> int(planted.graph.labels.sum()), sorted(set(planted.families.tolist()))
(30, ['', 'clique', 'swapped'])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.graph import Graph
from owleye.io import as_graph
from owleye.synthetic.canvas import Canvas
from owleye.synthetic.families import FAMILIES
from owleye.synthetic.features import FEATURES
from owleye.synthetic.layouts import LAYOUTS, Population

__all__ = ["FAMILIES", "FEATURES", "LAYOUTS", "Planted", "background", "generate", "plant"]

GROUP_SIZES = (6, 22)
LARGE_GROUPS = 0.06  # the share that is several times that size


@dataclass(frozen=True, eq=False)
class Planted:
    graph: Graph  # labelled
    families: np.ndarray  # [nodes] the family planted at each node, or ""


def background(
    nodes: int = 2000,
    *,
    layout: str = "friends",
    features: str | None = "table",
    degree: float = 10,
    width: int | None = None,
    seed: int = 0,
) -> Graph:
    """A graph with no anomalies and a mean degree of up to about `degree`. The seed picks its traits."""
    _check("layout", [layout], list(LAYOUTS))
    _check("features", [features] if features else [], list(FEATURES))
    if (
        not isinstance(nodes, int | np.integer)
        or nodes < 2
        or degree < 0
        or (width is not None and width < 1)
    ):
        raise ValueError("nodes must be a whole number of at least 2, degree 0 or more, and width 1 or more")
    rng = np.random.default_rng(seed)
    people = Population.draw(nodes, rng)
    count = int(nodes * degree / 2)
    edges = LAYOUTS[layout](people, count, rng) if count else np.zeros((2, 0), int)
    values = FEATURES[features](people, width, rng) if features else None
    order = rng.permutation(nodes).astype(np.int32)  # or a node's number would give its community away
    adjacency = sp.coo_matrix((np.ones(edges.shape[1], bool), tuple(order[edges])), shape=(nodes, nodes))
    return Graph.from_adjacency(
        adjacency, None if values is None else values[np.argsort(order)], name="synthetic"
    )


def plant(graph: Any, families: Sequence[str] | None = None, *, rate: float = 0.04, seed: int = 0) -> Planted:
    """A copy of `graph` in which `rate` of the nodes are made anomalies. Its own labels are dropped.

    The `families` take turns, a group of 6 to about 100 nodes at a time, until the nodes run out: a small
    graph holds only the first few. By default they are all those that the graph allows, in a seeded order.
    """
    graph = as_graph(graph)
    allowed = [
        name for name, family in FAMILIES.items() if graph.features.shape[1] or not family.needs_features
    ]
    if families is None:
        families = np.random.default_rng(seed).permutation(allowed).tolist()
    families = [families] if isinstance(families, str) else list(families)
    _check("families", families, allowed)
    if not families or not 0 < rate <= 0.5:
        raise ValueError("planting needs at least one family, and a rate above 0 and at most 0.5")
    rng = np.random.default_rng([seed, 1])
    canvas = Canvas(graph, rng)
    waiting = rng.permutation(graph.num_nodes)[: max(round(rate * graph.num_nodes), 1)]
    planted = np.full(graph.num_nodes, "", dtype=object)
    for name in cycle(families):
        if not len(waiting):
            break
        size = rng.integers(*GROUP_SIZES) * (rng.integers(2, 6) if rng.random() < LARGE_GROUPS else 1)
        group, waiting = np.split(waiting, [size if len(waiting) - size >= GROUP_SIZES[0] else len(waiting)])
        FAMILIES[name].plant(canvas, group)
        planted[group] = name
    return Planted(canvas.finish(planted != ""), planted)


def generate(
    nodes: int = 2000,
    *,
    layout: str = "friends",
    features: str | None = "table",
    degree: float = 10,
    width: int | None = None,
    families: Sequence[str] | None = None,
    rate: float = 0.04,
    seed: int = 0,
) -> Planted:
    """`plant` anomalies in a new `background`."""
    graph = background(nodes, layout=layout, features=features, degree=degree, width=width, seed=seed)
    return plant(graph, families, rate=rate, seed=seed)


def _check(what: str, names: list[str], allowed: list[str]) -> None:
    for name in names:
        if name not in allowed:
            raise ValueError(f"{what}: {name!r} is not one of {', '.join(allowed)}")
