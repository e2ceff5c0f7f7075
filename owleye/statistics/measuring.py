"""Runs the blocks of statistics on one graph."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from owleye.arrays import sorting, threads
from owleye.arrays.operations import arange, full, gathered, length, of_blocks
from owleye.data.checks import checked_indices
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.statistics import behaviour, coordination, flow, neighbours, outliers, structure, timing, values
from owleye.statistics.catalogue import BLOCK_OF, EDGES, EVENTS, FEATURES, TIMES, VALUES, Statistics
from owleye.statistics.columns import Columns, free_of_units
from owleye.statistics.embedding import centre, embed
from owleye.statistics.event_lists import EventLists, Log, of_lists
from owleye.statistics.event_values import measured_values, without_currencies
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import Edges, edge_dots
from owleye.statistics.ordering import balanced, order_nodes, renumbered
from owleye.statistics.paths import paths_of
from owleye.statistics.sampling import scramble
from owleye.statistics.settings import ProfileSettings

Features: TypeAlias = np.ndarray | sp.csr_matrix


@dataclass(frozen=True, eq=False)
class NodeGroup:
    """Nodes that are compared with each other: those of one type, or all."""

    nodes: np.ndarray  # ascending
    has_features: bool


class Measurement:
    """Statistics come in the order of `ordering.nodes`. One that comes again is of another type or column."""

    def __init__(self, graph: Graph, settings: ProfileSettings, salt: int) -> None:
        self.settings, count = settings, graph.num_nodes
        self.groups: list[NodeGroup] = []
        self._columns: dict[NodeGroup, Columns] = {}  # of each type's nodes whose features are known
        hashes = full(count, 0, np.uint64)
        for nodes in _members(graph, settings):
            described = nodes if graph.described is None else nodes[graph.described[nodes]]
            features = own_columns(graph.features, described if len(described) else nodes[:1])[0]
            self.groups.append(NodeGroup(nodes, features.shape[1] > 0))
            if features.shape[1]:
                self._columns[NodeGroup(described, True)] = columns = free_of_units(features)
                hashes[described] = columns.hashes()
        log = self._log = graph.log and without_currencies(graph.log)
        for ends in (log.sources, log.targets) if log else ():
            # The compiled loops trust them, and their memory may be the caller's.
            of_blocks(lambda own: len(checked_indices(own, count, "an event")), ends)
        adjacency = Adjacency(*graph.neighbours())
        ordering = order_nodes(adjacency, scramble(hashes + scramble(np.array([salt]))[0]), log)
        self.ordering = replace(ordering, nodes=balanced(ordering.nodes, graph))
        self.nodes = length(self.ordering.nodes)
        self.adjacency = renumbered(adjacency, self.ordering.nodes)
        self.places = sorting.inverse(self.ordering.nodes, count)  # of each node in that order

        self._values = measured_values(log, settings.max_values) if log else []
        present = {
            FEATURES: bool(self._columns),
            EDGES: graph.num_edges > 0,
            EVENTS: log is not None,
            TIMES: log is not None and log.is_timed,
            VALUES: bool(self._values),
        }
        self.inputs = frozenset(name for name, there in present.items() if there)

    def members(self, group: NodeGroup) -> np.ndarray:
        """The places of a group's nodes, ascending."""
        if len(group.nodes) == self.nodes:
            return arange(self.nodes)
        inside = full(self.nodes, False)
        inside[self.places[group.nodes]] = True
        return np.flatnonzero(inside)

    def rows(self, group: NodeGroup, members: np.ndarray) -> np.ndarray:
        """Where the nodes at these places stand in `group.nodes`."""
        nodes = self.ordering.nodes[members]
        return nodes if len(group.nodes) == self.nodes else np.searchsorted(group.nodes, nodes)

    def run(self, names: Collection[str]) -> Statistics:
        """These, and others that come cheaply. Once only: it lets go of the columns once embedded."""
        blocks = {BLOCK_OF[name].name for name in names}
        for group in (
            list(self._columns) if {"values", "outliers", "neighbours", "structure"} & blocks else ()
        ):
            members = self.members(group)
            for name, found in self._feature_statistics(group, members, names):
                spread = found
                if len(members) < self.nodes:
                    spread = full(self.nodes, np.nan, found.dtype)
                    spread[members] = found
                yield name, spread
        if "structure" in blocks:
            yield from structure.degree_statistics(
                self.adjacency, self.ordering.by_node.twins[self.ordering.nodes]
            )
            of_triangles = structure.triangle_statistics(self.adjacency, self._edges, *self._unlike)
            del self._edges, self._unlike  # so that it can let go of the edges that are in none
            yield from of_triangles
        for name, found in self._event_statistics(self._log, blocks) if self._log else ():
            yield name, found[: self.nodes]

    @cached_property
    def _edges(self) -> Edges:
        return Edges.of(self.adjacency)

    @cached_property
    def _unlike(self) -> list[np.ndarray]:
        """How unlike the two ends of each edge are, by their features and by their neighbours'."""
        halves = partial(np.full_like, fill_value=0.5, dtype=np.float32)
        return [threads.rowwise(halves, self._edges.heads) for _ in range(2)]

    def _feature_statistics(
        self, group: NodeGroup, members: np.ndarray, names: Collection[str]
    ) -> Statistics:
        columns, nodes = self._columns.pop(group), self.ordering.nodes[members]
        order = self.rows(group, members)
        for name, found in values.value_statistics(columns):
            yield name, threads.take(found, order)
        if "extreme_value" in names:
            yield "extreme_value", outliers.extreme_value(columns)[order]
        embedding = embed(columns, self.ordering.by_features[group.nodes], order)
        del columns
        by_features, by_node = self.ordering.by_features[nodes], self.ordering.by_node[nodes]
        by_size = values.anchor_distances(embedding.size, by_features)
        yield from values.isolation_statistics(embedding, by_features, by_size, names)
        if {"inlier_distance", "remoteness"} & set(names):
            yield from outliers.outlier_statistics(embedding, by_features, by_size)
        size, direction = embedding.size, embedding.direction
        del by_size, embedding

        adjacency = self.adjacency.among(members)
        yield from neighbours.gap_statistics(size, by_node, adjacency, names)
        del size
        all_edges = self._edges
        edges = all_edges if adjacency is self.adjacency else Edges.of(adjacency)
        around, cosines = adjacency.mean(direction), edge_dots(direction, edges.tails, edges.heads)
        yield from neighbours.likeness_statistics(direction, around, adjacency, edges, cosines, names)

        inside: slice | np.ndarray = slice(None)
        ends = edges.tails, edges.heads
        if edges is not all_edges:
            numbers = sorting.inverse(members, self.nodes)
            inside = (numbers[all_edges.tails] >= 0) & (numbers[all_edges.heads] >= 0)
            ends = numbers[all_edges.tails[inside]], numbers[all_edges.heads[inside]]
            cosines = edge_dots(direction, *ends)
        self._unlike[0][inside] = neighbours.dissimilarity(direction, by_features, cosines)
        centre(around, unit=True)
        self._unlike[1][inside] = neighbours.dissimilarity(around, by_node, edge_dots(around, *ends))

    def _event_statistics(self, events: Events, blocks: Collection[str]) -> Statistics:
        """With further nodes at the end, for the events' empty ends."""

        def listed(with_times: bool, column: str | None) -> Log:
            whole, owners = events.renumbered(self.places).completed(self.nodes)
            return Log.of(whole, length(owners), with_times, column)

        # An event with no time, or no value, is left out of just the blocks that need one.
        gapless = {name for name in self._values if not np.isnan(events.values[name].min())}
        any_value = next((name for name in self._values if name in gapless), None)
        timed = TIMES in self.inputs
        all_timed = timed and events.times is not None and not np.isnan(events.times.min())
        wanted: dict[tuple[bool, str | None], set[str]] = defaultdict(set)  # the blocks, by the log they read
        wanted[all_timed, any_value] |= {"counts"}
        wanted[timed, any_value] |= {"time", "paths", "coordination"}
        for column in self._values:
            wanted[timed, column] |= {"trends", "flow"}
            wanted[all_timed, column] |= {"amounts"}
        members = [*map(self.members, self.groups)]
        for (with_times, value), own in wanted.items():
            if chosen := own.intersection(blocks):
                yield from log_statistics(listed(with_times, value), chosen, members, self.settings)


def log_statistics(
    log: Log, blocks: set[str], members: list[np.ndarray], settings: ProfileSettings
) -> Statistics:
    """`members` are the nodes of each type."""
    if "counts" in blocks:
        yield from behaviour.count_statistics(log, members)
    for side, own, far in log.sides:
        totals = [behaviour.level_totals(far)] if "amounts" in blocks else []
        found = of_lists(partial(_one_side, blocks, settings), own, *totals)
        yield from ((f"{side}_{name}", values) for name, values in found)
    del own, far, totals, found
    log = log.between_two()
    if "coordination" in blocks:
        yield from coordination.coordination_statistics(log, settings)
    paths = paths_of(log, settings)
    if "paths" in blocks:
        yield from flow.path_statistics(paths)
    if "flow" in blocks:
        yield from flow.flow_statistics(paths)


def _one_side(blocks: set[str], settings: ProfileSettings, own: EventLists, totals: Any = None) -> Statistics:
    if "time" in blocks:
        yield from timing.time_statistics(own, settings.burst_window)
    if blocks & {"trends", "amounts"}:
        order = own.order_statistics(settings.same_value)
        if "trends" in blocks:
            yield from timing.trend_statistics(own, order, settings)
        if "amounts" in blocks:
            yield from behaviour.amount_statistics(own, totals, order)


def _members(graph: Graph, settings: ProfileSettings) -> list[np.ndarray]:
    """Even a model that knows no types must not measure a chosen type against nodes that are not ranked."""
    if graph.types is None or not (settings.per_type or graph.listed_type):
        return [arange(graph.num_nodes)]
    return [np.flatnonzero(graph.types == at) for at in gathered(np.unique(graph.types))]


def own_columns(features: Features, nodes: np.ndarray) -> tuple[Features, np.ndarray]:
    """The features of one type's nodes, and which columns they are. Those of other types do not vary."""
    if len(nodes) == features.shape[0]:
        return features, np.arange(features.shape[1])
    rows = features[nodes]
    varied = rows.max(axis=0) != rows.min(axis=0)
    columns = np.flatnonzero(varied.toarray() if sp.issparse(varied) else varied)
    return rows[:, columns], columns
