"""The undirected view: its lists, their numbering, and the messages along them."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from owleye._dgl import dgl
from owleye.arrays import sorting
from owleye.cluster.forms.arrays import column_stack
from owleye.cluster.forms.lists import Starts, at_owners, owners_of
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, Range, form_of
from owleye.cluster.routes import changed_at
from owleye.statistics import groups, motifs, ordering
from owleye.statistics.messages import Adjacency

MESSAGE_BYTES = 64  # of a row at a time, so that the rows of a million neighbours fit
NODE_LOAD = 10  # entries of its lists that take as much memory as a node's profile


def adjacency_of(count: Length, owners: Partitioned, others: Partitioned) -> Adjacency:
    """Each owner's distinct others."""

    def listed(rows: tuple[np.ndarray, np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
        pairs = sorting.distinct(sorting.pair_keys(*rows))
        return pairs.searchsorted(np.arange(size + 1) << 32).astype(np.int32), pairs.astype(np.int32)

    workers = count.workers
    found = workers.map(listed, at_owners(count, owners, others)[0], count.sizes)
    nodes = Partitioned.of(workers, workers.map(itemgetter(1), found))
    starts: Any = Starts(count, nodes.length, workers.map(itemgetter(0), found))
    return Adjacency(starts, nodes)  # type: ignore[arg-type]


def by_load(loads: Partitioned) -> Length:
    """Partitions with as much work each. A node's load is the length of its lists, so a hub may be alone."""
    workers, loads = loads.workers, loads + NODE_LOAD
    totals = np.r_[0, np.cumsum(workers.results(np.sum, loads.blocks))]
    partitions = workers.partitions_for(totals[-1] / 2)
    marks = np.arange(1, partitions) * totals[-1] / partitions
    before = workers.results(
        lambda own, start: (start + np.cumsum(own) - own / 2).searchsorted(marks), loads.blocks, totals[:-1]
    )
    return Length(workers, np.diff(np.sum(before, axis=0), prepend=0, append=len(loads)))


@form_of(ordering.balanced)
def balanced(order: Partitioned, graph: Any) -> Partitioned:
    return order.aligned(by_load(graph.loads[order]))


@form_of(ordering.renumbered)
def renumbered(adjacency: Any, order: Any) -> Adjacency:
    numbers: Any = sorting.inverse(order, adjacency.starts.lists)
    return adjacency_of(order.length, numbers[owners_of(adjacency.starts)], numbers[adjacency.nodes])


@form_of(Adjacency._among)
def among(adjacency: Any, nodes: Any) -> Adjacency:
    numbers: Any = sorting.inverse(nodes, adjacency.starts.lists)
    owners, others = numbers[owners_of(adjacency.starts)], numbers[adjacency.nodes]
    inside = (owners >= 0) & (others >= 0)
    return adjacency_of(nodes.length, owners[inside], others[inside])


@form_of(ordering.summed_hashes)
def summed_hashes(quantiles: Any, nodes: Length, *columns: Partitioned) -> list[Partitioned]:
    def sums(sources: np.ndarray, targets: np.ndarray, *own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ends, places = sorting.numbered(np.r_[sources, targets])
        return ends, ordering.summed_hashes(quantiles, len(ends), *np.split(places, 2), *own)[0]

    zeros = nodes.workers.map(lambda size: np.zeros((size, 2), np.uint64), nodes.sizes)
    return [Partitioned(nodes, changed_at(nodes, zeros, np.add, sums, *(each.blocks for each in columns)))]


@dataclass(frozen=True, eq=False)
class _Bipartite(Adjacency):
    """One partition's lists, whose entries are places among the rows that were fetched for it."""

    sources: int

    @cached_property
    def _graph(self) -> Any:
        return dgl.create_block(self._csc, self.sources, len(self))


def _passed(method: Any, adjacency: Any, rows: Partitioned) -> Partitioned:
    def messages(starts: np.ndarray, places: np.ndarray, fetched: np.ndarray) -> np.ndarray:
        return np.asarray(method(_Bipartite(starts, places, len(fetched)), fetched))

    width, step = (*rows.shape, 1)[1], MESSAGE_BYTES // rows.dtype.itemsize
    if width > step:
        parts = (rows[:, first : first + step] for first in range(0, width, step))
        return column_stack([_passed(method, adjacency, part) for part in parts])
    route = adjacency.nodes.route(rows.length)
    return adjacency.starts.of_lists(messages, route.places, rows.fetched(route))


form_of(Adjacency.sum)(partial(_passed, Adjacency.sum))
form_of(Adjacency.mean)(partial(_passed, Adjacency.mean))


@form_of(motifs.earlier_neighbours)
def earlier_neighbours(adjacency: Any) -> Partitioned:
    def count(starts: np.ndarray, nodes: np.ndarray, first: int) -> np.ndarray:
        return motifs.earlier_neighbours(Adjacency(starts, nodes - first))

    return adjacency.starts.of_lists(count, adjacency.nodes.blocks, adjacency.starts.lists.firsts)


@form_of(motifs.edge_dots)
def edge_dots(rows: Partitioned, tails: Partitioned, heads: Partitioned) -> Partitioned:
    def dots(ones: np.ndarray, others: np.ndarray, at_tails: np.ndarray, at_heads: np.ndarray) -> np.ndarray:
        return motifs.edge_dots(np.concatenate([ones, others]), at_tails, at_heads + len(ones))

    routes = [each.route(rows.length) for each in (tails, heads)]
    given = *map(rows.fetched, routes), *(each.places for each in routes)
    return Partitioned(tails.length, rows.workers.map(dots, *given))


@form_of(groups.components)
def components(nodes: Length, ones: Partitioned, others: Partitioned) -> tuple[Length, Partitioned]:
    """Each has the number of its first node. Trees of nodes are joined, and flattened again, in rounds."""
    roots: Any = Range(nodes).astype(np.int32)
    while len(ones):
        np.minimum.at(roots, np.maximum(ones, others), np.minimum(ones, others))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
        ones, others = roots[ones], roots[others]
        apart = ones != others
        ones, others = ones[apart], others[apart]
    return nodes, roots
