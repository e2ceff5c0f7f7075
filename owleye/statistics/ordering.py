"""A numbering of the nodes that depends on what they are. Every list that is cut off at a hub follows it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from owleye.data.events import Events
from owleye.statistics.messages import Adjacency
from owleye.statistics.sampling import Keys, scramble

HOPS = 4  # nodes that are alike this far out are twins
COARSE, FINE = 16, 1024  # quantiles into which the events' times and values are divided


@dataclass(frozen=True, eq=False)
class Ordering:
    nodes: np.ndarray  # by rising degree
    by_features: Keys  # for samples of feature rows, which no edge changes
    by_node: Keys


def order_nodes(adjacency: Adjacency, features: np.ndarray, log: Events | None) -> Ordering:
    """`features` is a hash of each node's row."""
    degree = adjacency.degree.astype(np.uint64)
    # Ties are broken by sums, which one more edge hardly moves, and only then by a hash.
    near = _neighbour_sums(adjacency, degree)
    far = _neighbour_sums(adjacency, near)
    # Degrees enter the hash by their magnitude, or an edge at a hub would change all its neighbours'.
    surroundings = scramble(degree) + _neighbour_sums(adjacency, scramble(np.frexp(adjacency.degree)[1]))
    detail = features + scramble(degree)
    for ends, coarse, fine in _event_hashes(log) if log else ():
        np.add.at(surroundings, ends, coarse)
        np.add.at(detail, ends, fine)
    for _ in range(HOPS):
        detail = scramble(detail + _neighbour_sums(adjacency, scramble(detail)))
    nodes = np.lexsort((detail, far, near, features, degree))

    _, which, copies = np.unique(features, return_inverse=True, return_counts=True)
    contents = np.where(copies[which] > 1, scramble(features + surroundings), features)
    by_node = Keys.of(contents, nodes, detail)
    return Ordering(nodes, Keys.of(features, nodes, features), by_node)


def _neighbour_sums(adjacency: Adjacency, values: np.ndarray) -> np.ndarray:
    """Exact, where a sum of floats would depend on the order. Only the low 32 bits count."""
    sums, linked = np.zeros(len(adjacency), np.uint64), adjacency.degree > 0
    around = values.astype(np.uint32)[adjacency.nodes]
    sums[linked] = np.add.reduceat(around, adjacency.starts[:-1][linked], dtype=np.uint32)
    return sums


def _event_hashes(log: Events) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each side: its nodes, and two hashes of each event that units and column order do not change."""
    coarse, fine = np.zeros((2, len(log)), np.uint64)
    for salt, values in [(1, log.times), *((2, values) for values in log.values.values())]:
        if values is not None and len(known := np.sort(values[~np.isnan(values)])):
            places = np.searchsorted(known[np.arange(FINE) * len(known) // FINE], values, "right")
            every = np.arange(FINE + 1)
            coarse += scramble(every // (FINE // COARSE) + salt * 2 * FINE)[places]
            fine += scramble(every + salt * 2 * FINE)[places]
    yield log.sources, scramble(coarse), scramble(fine)
    yield log.targets, scramble(~coarse), scramble(~fine)


def renumbered(adjacency: Adjacency, order: np.ndarray) -> Adjacency:
    """The same graph with node `order[i]` called i."""
    count = len(adjacency)
    number = np.empty(count, np.int32)
    number[order] = np.arange(count, dtype=np.int32)
    entries = np.ones(len(adjacency.nodes), np.int8), number[adjacency.nodes], adjacency.starts
    # The matrix is symmetric, so transposing only sorts each list.
    matrix = sp.csr_matrix(entries, shape=(count, count))[order].tocsc()
    return Adjacency(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32, copy=False))
