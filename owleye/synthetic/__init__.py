"""Seeded graphs and logs with planted anomalies.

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

from owleye.data.graph import Graph
from owleye.io import as_graph
from owleye.statistics.totals import with_totals
from owleye.synthetic.editing import GraphEditor
from owleye.synthetic.families import FAMILIES
from owleye.synthetic.features import FEATURES
from owleye.synthetic.layouts import LAYOUTS, Population
from owleye.synthetic.log_editing import LogEditor
from owleye.synthetic.log_families import LOG_FAMILIES
from owleye.synthetic.logs import LOG_LAYOUTS

__all__ = [
    "FAMILIES",
    "FEATURES",
    "LAYOUTS",
    "LOG_FAMILIES",
    "LOG_LAYOUTS",
    "Planted",
    "background",
    "background_log",
    "generate",
    "generate_log",
    "plant",
]

GROUP_SIZES = (6, 22)
MAX_ATTEMPTS = 200
LARGE_GROUPS = 0.06  # the share that is several times that size


@dataclass(frozen=True, eq=False)
class Planted:
    graph: Graph  # labelled
    families: np.ndarray  # [nodes] the family planted at each node, or ""
    groups: tuple[np.ndarray, ...]  # the node indices of each group that was planted together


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


def background_log(
    accounts: int = 2000, *, layout: str = "payments", events: int | None = None, seed: int = 0
) -> Graph:
    """A log with no anomalies, and roughly `events` events: by default 10 an account."""
    _check("layout", [layout], list(LOG_LAYOUTS))
    events = 10 * accounts if events is None else events
    if not all(isinstance(count, int | np.integer) and count >= 20 for count in (accounts, events)):
        raise ValueError("accounts and events must be whole numbers of at least 20")
    return LOG_LAYOUTS[layout](accounts, events, np.random.default_rng(seed))


def plant(graph: Any, families: Sequence[str] | None = None, *, rate: float = 0.04, seed: int = 0) -> Planted:
    """A copy of `graph` in which `rate` of the nodes are made anomalies. Its own labels are dropped.

    The `families` take turns, a group at a time, until the nodes run out: a small graph holds only the
    first few. By default they are all those that the graph allows, in a seeded order. In a log the rate is
    of the accounts that act; a family of plain graphs turns a log into one, with its totals as features.
    """
    graph = as_graph(graph)
    families = [families] if isinstance(families, str) else None if families is None else list(families)
    _check_amount(families, rate)
    rng = np.random.default_rng([seed, 1])
    if graph.log:
        editor = LogEditor(graph, rng)
        # Plain graphs have a family "ring" too, which serves where accounts do not pay each other.
        of_graphs = set(FAMILIES) - (
            {"ring"} if editor.pay_each_other and set(families or ()) == {"ring"} else set()
        )
        if families is None or not set(families) <= of_graphs:
            return _plant_in_log(editor, families, rate, seed)
    return _plant_in_graph(GraphEditor(with_totals(graph), rng), families, rate, seed)


def _plant_in_graph(editor: GraphEditor, families: list[str] | None, rate: float, seed: int) -> Planted:
    graph, rng = editor.graph, editor.rng
    allowed = [
        name for name, family in FAMILIES.items() if graph.features.shape[1] or not family.needs_features
    ]
    waiting = rng.permutation(graph.num_nodes)[: max(round(rate * graph.num_nodes), 1)]
    planted, groups = np.full(graph.num_nodes, "", dtype=object), []
    for name in cycle(_in_turn(families, allowed, seed)):
        if not len(waiting):
            break
        size = rng.integers(*GROUP_SIZES) * (rng.integers(2, 6) if rng.random() < LARGE_GROUPS else 1)
        group, waiting = np.split(waiting, [size if len(waiting) - size >= GROUP_SIZES[0] else len(waiting)])
        FAMILIES[name].plant(editor, group)
        planted[group] = name
        groups.append(group)
    return Planted(editor.finish(planted != ""), planted, tuple(groups))


def _plant_in_log(editor: LogEditor, families: list[str] | None, rate: float, seed: int) -> Planted:
    families = _in_turn(
        families, [name for name, family in LOG_FAMILIES.items() if family.fits(editor)], seed
    )
    waiting = editor.rng.permutation(editor.actors)
    planted, groups = np.full(editor.graph.num_nodes, "", dtype=object), []
    counts = dict.fromkeys(families, 0)
    while sum(counts.values()) < rate * len(editor.actors):
        name = min(counts, key=counts.__getitem__)  # a takeover is a group of one, and gets more turns
        size = editor.rng.integers(*LOG_FAMILIES[name].sizes, endpoint=True)
        group, waiting = np.split(waiting, [size])
        if len(group) < LOG_FAMILIES[name].sizes[0]:
            raise ValueError(f"too few accounts act in this log to plant a {name}")
        LOG_FAMILIES[name].plant(editor, group)
        planted[group] = name
        counts[name] += len(group)
        groups.append(group)
    return Planted(editor.finish(planted != ""), planted, tuple(groups))


def _in_turn(families: list[str] | None, allowed: list[str], seed: int) -> list[str]:
    if not allowed:
        raise ValueError("families: none can be planted in this log")
    _check("families", families or [], allowed)
    return families or np.random.default_rng(seed).permutation(allowed).tolist()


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


def generate_log(
    accounts: int = 2000,
    *,
    layout: str = "payments",
    events: int | None = None,
    families: Sequence[str] | None = None,
    rate: float = 0.04,
    seed: int = 0,
) -> Planted:
    """`plant` anomalies in a new `background_log`.

    >>> planted = generate_log(300, families=["ring"], seed=1)
    >>> list(planted.graph.event_table())
    ['source', 'target', 'time', 'amount']
    """
    families = [families] if isinstance(families, str) else families
    _check("families", list(families or ()), list(LOG_FAMILIES))
    # A seed decides whether a log has devices, or transfers between customers. One that suits is looked for.
    for attempt in range(MAX_ATTEMPTS if layout == "cards" else 1):
        log = background_log(accounts, layout=layout, events=events, seed=seed + attempt * 2**32)
        editor = LogEditor(log, np.random.default_rng([seed, 1]))
        if all(LOG_FAMILIES[name].fits(editor) for name in families or ()):
            break
    _check_amount(families, rate)
    return _plant_in_log(editor, None if families is None else list(families), rate, seed)


def _check_amount(families: Sequence[str] | None, rate: float) -> None:
    if (families is not None and not families) or not 0 < rate <= 0.5:
        raise ValueError("planting needs at least one family, and a rate above 0 and at most 0.5")


def _check(what: str, names: list[str], allowed: list[str]) -> None:
    for name in names:
        if name not in allowed:
            raise ValueError(f"{what}: {name!r} is not one of {', '.join(allowed)}")
