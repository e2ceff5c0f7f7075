"""The few nodes around a node that a drawing has room for."""

from dataclasses import dataclass

import numpy as np

from owleye.data.graph import Graph

MOST_NEIGHBOURS = 36
FILL_TO = 28  # nodes two steps away are added up to this many nodes


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    nodes: np.ndarray  # the centre, its neighbours, then some of theirs
    degree: int
    near: int  # how many of the centre's neighbours are among the nodes
    links: list[list[int]]  # for each node, the places of the earlier ones that it is joined to


def neighbourhood(graph: Graph, scores: np.ndarray, centre: int) -> Neighbourhood:
    starts, ends = graph.neighbours()

    def around(node: int) -> np.ndarray:
        return ends[starts[node] : starts[node + 1]]

    near = around(centre)
    if len(near) > MOST_NEIGHBOURS:
        # The highest scores show a group, and an even draw from the rest keeps the picture fair.
        half = MOST_NEIGHBOURS // 2
        highest = np.argpartition(-scores[near], half)[:half]
        near = np.r_[near[highest], _spread(np.delete(near, highest), half)]
    nodes = np.r_[centre, near].astype(ends.dtype)
    if len(near) and (room := FILL_TO - len(nodes)) > 0:
        further = np.concatenate([_spread(around(node), 4 * FILL_TO) for node in near])
        further, paths = np.unique(further[~np.isin(further, nodes)], return_counts=True)
        nodes = np.r_[nodes, further[np.argsort(-paths, kind="stable")[:room]]]
    links = [_places(nodes[:at], around(node)) for at, node in enumerate(nodes)]
    return Neighbourhood(nodes, len(around(centre)), len(near), links)


def _spread(nodes: np.ndarray, most: int) -> np.ndarray:
    return nodes if len(nodes) <= most else nodes[np.arange(most) * len(nodes) // most]


def _places(nodes: np.ndarray, ascending: np.ndarray) -> list[int]:
    """By bisection, so that a hub costs no more than any other node."""
    return np.flatnonzero(ascending.searchsorted(nodes, "right") > ascending.searchsorted(nodes)).tolist()
