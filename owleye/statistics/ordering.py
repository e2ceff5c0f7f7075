"""A numbering of the nodes that depends on what they are. Every list that is cut off at a hub follows it."""

from dataclasses import dataclass

import numpy as np

from owleye.arrays import lists, sorting, threads
from owleye.arrays.compiled import Doubles, Hashes, Ints, compiled
from owleye.arrays.operations import operation
from owleye.data.events import Events
from owleye.data.graph import Graph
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
    surroundings = scramble(degree) + _neighbour_sums(
        adjacency, scramble(threads.rowwise(_exponents, degree))
    )
    detail = features + scramble(degree)
    for sums in _event_hashes(log, lists.count_of(adjacency.starts)) if log else ():
        surroundings += sums[:, 0]
        detail += sums[:, 1]
    for _ in range(HOPS):
        detail = scramble(detail + _neighbour_sums(adjacency, scramble(detail)))
    nodes = sorting.lexical_order(adjacency.degree, features, near << 32 | far, detail)

    contents = np.where(sorting.copies(features) > 1, scramble(features + surroundings), features)
    by_features, by_node = threads.each(
        lambda pair: Keys.of(pair[0], nodes, pair[1]), [(features, features), (contents, detail)]
    )
    return Ordering(nodes, by_features, by_node)


def _exponents(counts: np.ndarray) -> np.ndarray:
    return np.frexp(counts)[1]


def _neighbour_sums(adjacency: Adjacency, values: np.ndarray) -> np.ndarray:
    """Exact, where a sum of floats would depend on the order. Only the low 32 bits count."""
    return lists.sums(adjacency.starts, values.astype(np.uint32), adjacency.nodes).astype(np.uint64)


def _event_hashes(log: Events, nodes: int) -> list[np.ndarray]:
    """Each node's sums of two hashes of its events, which units and column order do not change."""
    every = [(1, log.times), *((2, values) for values in log.values.values())]
    given = [(salt, values) for salt, values in every if values is not None]
    found = threads.each(lambda it: _Quantiles.of(*it), given)
    columns = (values for (_, values), quantiles in zip(given, found, strict=True) if quantiles)
    return summed_hashes([*filter(None, found)], nodes, log.sources, log.targets, *columns)


@dataclass(frozen=True, eq=False)
class _Quantiles:
    knots: np.ndarray  # [FINE]
    hashes: np.ndarray  # [FINE + 1, 2] coarse and fine, of the number of knots that a value has reached

    @classmethod
    def of(cls, salt: int, values: np.ndarray) -> "_Quantiles | None":
        rising, every = np.sort(sorting.without_nan(values)), np.arange(FINE + 1)
        if not len(rising):
            return None
        levels = np.stack([every // (FINE // COARSE), every], axis=1)
        return cls(rising[every[:-1] * len(rising) // FINE], scramble(levels + salt * 2 * FINE))


@operation
def summed_hashes(
    quantiles: list[_Quantiles], nodes: int, sources: np.ndarray, targets: np.ndarray, *columns: np.ndarray
) -> list[np.ndarray]:
    """Parts of each node's sums, [nodes, 2] each. Each column of the events has its `quantiles`."""
    sums = threads.PerThread(lambda: np.zeros((nodes, 2), np.uint64))

    def add(part: slice) -> None:
        hashes = np.zeros((part.stop - part.start, 2), np.uint64)
        for each, column in zip(quantiles, columns, strict=True):
            values = np.ascontiguousarray(column[part])
            _add_quantile_hashes(len(hashes), values, FINE, each.knots, each.hashes, hashes)
        ones, others = (np.ascontiguousarray(each[part]) for each in (sources, targets))
        _add_to_ends(len(hashes), ones, others, hashes, sums())

    threads.each(add, threads.chunks(len(sources)))
    return sums.all()


@operation
def balanced(order: np.ndarray, graph: Graph) -> np.ndarray:
    """The same nodes. A cluster partitions them anew, so that each partition has as much work."""
    return order


@operation
def renumbered(adjacency: Adjacency, order: np.ndarray) -> Adjacency:
    """The same graph with node `order[i]` called i."""
    numbers = sorting.inverse(order, len(order))
    starts, nodes = lists.slices(adjacency.nodes, adjacency.starts[order], adjacency.degree[order])

    def rename(part: slice) -> None:
        own = nodes[starts[part.start] : starts[part.stop]]
        keys = np.repeat(np.arange(part.stop - part.start) << 32, np.diff(starts[part.start : part.stop + 1]))
        keys |= numbers.take(own)
        keys.sort()
        own[:] = keys  # the cast keeps the low half

    threads.each(rename, threads.list_chunks(starts))
    return Adjacency(starts, nodes)


@compiled
def _add_quantile_hashes(
    count: int, values: Doubles, knots: int, at: Doubles, of_knots: Hashes, hashes: Hashes
) -> None: ...
@compiled
def _add_to_ends(count: int, sources: Ints, targets: Ints, hashes: Hashes, sums: Hashes) -> None: ...
