"""Groups of nodes that link to each other and hardly to anyone else, of any size."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from owleye.arrays import lists, threads
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import Edges

MIN_SIZE = 5
MIN_OVERLAP = 0.5  # the share of either end's neighbours that an edge inside a group has in common
MIN_CLOSURE = 0.25  # of a group whose size is compared with
# A closure is usual in a graph if this share of the nodes have it, in this many groups or more,
COMMON, COMMON_GROUPS = 0.08, 20
PERVASIVE = 1 / 3  # or if this share have it, in however few


@dataclass(frozen=True, eq=False)
class Groups:
    """A node that is in no group is one of its own."""

    of_node: np.ndarray
    sizes: np.ndarray  # [groups]
    density: np.ndarray  # the share of its pairs that are linked
    inside: np.ndarray  # the share of its members' links that stay within it


def overlap_enough(triangles: np.ndarray, longer: np.ndarray) -> np.ndarray:
    """Whether edges could lie inside a group. `longer` is the larger degree of each one's ends."""
    return triangles + 2 >= MIN_OVERLAP * (longer + 1)


def tight_groups(adjacency: Adjacency, edges: Edges, degree: np.ndarray, triangles: np.ndarray) -> Groups:
    """The components of the edges whose ends have most neighbours in common. `triangles` are each edge's.

    `degree` is that of the cut lists, which find a group however large it is. The whole ones count its links.
    """

    def is_tight(triangles: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
        return (triangles >= 2) & overlap_enough(triangles, np.maximum(degree[tails], degree[heads]))

    tight = threads.where(is_tight, triangles, edges.tails, edges.heads)
    links = np.ones(len(tight), bool), (edges.tails[tight], edges.heads[tight])
    count, group = connected_components(sp.coo_matrix(links, shape=(edges.count,) * 2), directed=False)
    sizes = np.bincount(group, minlength=count)
    kept = np.where(sizes[group] >= MIN_SIZE, adjacency.degree, 0)
    owners, others = (
        np.repeat(group, kept),
        group[lists.slices(adjacency.nodes, adjacency.starts[:-1], kept)[1]],
    )
    within = np.bincount(owners[owners == others], minlength=count)
    total = np.bincount(owners, minlength=count)
    return Groups(group, sizes, within / np.maximum(sizes * (sizes - 1), 1), within / np.maximum(total, 1))


def closed_group(groups: Groups) -> np.ndarray:
    """The squared closure of each node's group, beyond the graph's usual, and more if it dwarfs the others.

    Closed groups are normal among co-reviewers or classmates.
    """
    every = np.where(groups.sizes >= MIN_SIZE, groups.density * groups.inside, 0)
    count, some = len(groups.of_node), np.flatnonzero(every)
    if not len(some):
        return np.zeros(count)
    closure = every[some]
    sizes = np.where(closure >= MIN_CLOSURE, groups.sizes[some], 0)
    largest, order = np.lexsort((closure, sizes))[-1], np.argsort(-closure, kind="stable")
    weights = np.minimum(groups.sizes[some], COMMON * count / COMMON_GROUPS) / (COMMON * count)
    weights[largest] = 0
    common = np.diff(np.minimum(np.cumsum(weights[order]), 1), prepend=0) @ closure[order] ** 2
    usual = min(common + np.quantile(every[groups.of_node], 1 - PERVASIVE) ** 2, 1)
    rival = np.delete(sizes, largest).max(initial=MIN_SIZE)
    every[some] = closure**2 - usual + closure * np.log(np.maximum(sizes / rival, 1)) / 4
    return every.clip(min=0)[groups.of_node]
