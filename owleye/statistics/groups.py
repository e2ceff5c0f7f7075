"""Groups of nodes that link to each other and hardly to anyone else, of any size."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from owleye.arrays import lists, threads
from owleye.arrays.operations import full, gathered, length, operation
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

    def is_tight(triangles: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (triangles >= 2) & overlap_enough(triangles, np.maximum(one, other))

    ends = edges.tails, edges.heads
    tight = threads.where(is_tight, triangles, *(threads.taken(degree, each) for each in ends))
    count, group = components(edges.count, *(each[tight] for each in ends))
    sizes = np.bincount(group, minlength=count)
    kept = np.where(sizes[group] >= MIN_SIZE, adjacency.degree, 0)
    starts, others = lists.slices(adjacency.nodes, adjacency.starts[:-1], kept)
    owners, others = group[lists.owners_of(starts)], group[others]
    within = np.bincount(owners[owners == others], minlength=count)
    total = np.bincount(owners, minlength=count)
    return Groups(group, sizes, within / np.maximum(sizes * (sizes - 1), 1), within / np.maximum(total, 1))


@operation
def components(nodes: int, ones: np.ndarray, others: np.ndarray) -> tuple[int, np.ndarray]:
    """How many numbers the components have, and each node's. They rise with a component's first node."""
    links = sp.coo_matrix((np.ones(len(ones), bool), (ones, others)), shape=(nodes, nodes))
    return connected_components(links, directed=False)


def closed_group(groups: Groups) -> np.ndarray:
    """The squared closure of each node's group, beyond the graph's usual, and more if it dwarfs the others.

    Closed groups are normal among co-reviewers or classmates.
    """
    every = np.where(groups.sizes >= MIN_SIZE, groups.density * groups.inside, 0)
    count, some = length(groups.of_node), gathered(np.flatnonzero(every))
    if not len(some):
        return full(count, 0.0)
    closure, members = every[some], groups.sizes[some]
    sizes = np.where(closure >= MIN_CLOSURE, members, 0)
    largest, order = np.lexsort((closure, sizes))[-1], np.argsort(-closure, kind="stable")
    weights = np.minimum(members, COMMON * count / COMMON_GROUPS) / (COMMON * count)
    weights[largest] = 0
    common = np.diff(np.minimum(np.cumsum(weights[order]), 1), prepend=0) @ closure[order] ** 2
    usual = min(common + np.quantile(every[groups.of_node], 1 - PERVASIVE) ** 2, 1)
    rival = np.delete(sizes, largest).max(initial=MIN_SIZE)
    every[some] = closure**2 - usual + closure * np.log(np.maximum(sizes / rival, 1)) / 4
    return every.clip(min=0)[groups.of_node]
