"""Node profiles: statistics that mean the same in every graph, each normalised among the nodes of a type."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import cast

import numpy as np
import torch

from owleye.arrays import sorting, threads
from owleye.arrays.operations import length
from owleye.data.graph import Graph
from owleye.progress import track, working
from owleye.statistics.catalogue import ABSOLUTE, BLOCK_OF, FEATURES
from owleye.statistics.columns import NARROW
from owleye.statistics.measuring import Measurement, NodeGroup, own_columns
from owleye.statistics.settings import ProfileSettings
from owleye.statistics.table import NodeColumns, NodeTable, stored_values
from owleye.statistics.totals import as_seen_by, column_names, with_totals
from owleye.statistics.views import MEAN, VIEWS, Z_SCORE, consecutive, empty_views, node_rows, normalise

BATCH = 2  # statistics that each thread normalises at a time


@dataclass(frozen=True, eq=False, kw_only=True)
class Profiles(NodeTable):
    """`values` holds the first three views of the `measured` statistics. In a row, the others are NaN."""

    names: tuple[str, ...]  # of the statistics in a row
    measured: tuple[str, ...]  # those for which the graph has the inputs
    inputs: frozenset[str]  # what these nodes have, as `catalogue` names it
    means: np.ndarray  # [measured]
    medians: np.ndarray
    spreads: np.ndarray
    graph: Graph = field(repr=False)

    def part(self, values: np.ndarray) -> "Profiles":
        return replace(super().part(values), graph=cast(Graph, None))

    @cached_property
    def columns(self) -> NodeColumns:
        graph = with_totals(self.graph)
        values, places = own_columns(graph.features, self.nodes)
        names = column_names(graph)
        return NodeColumns(tuple(names[at] for at in places), values)

    @cached_property
    def graph_as_seen(self) -> Graph:
        """With the columns that were measured."""
        return as_seen_by(self.names, self.graph)

    @property
    def representative(self) -> np.ndarray | slice:
        """The rows that show what is usual: all, unless the table holds only some of its type's nodes."""
        return slice(None)

    def rows(self, nodes: np.ndarray | slice) -> torch.Tensor:
        own = torch.from_numpy(self.values[nodes])
        rows = self._blank_row.repeat(len(own), 1, 1)
        for measured, places in self._measured_runs:
            rows[:, :MEAN, places] = own.view(len(own), MEAN, len(self.measured))[:, :, measured]
        return rows.flatten(1)

    @cached_property
    def _blank_row(self) -> torch.Tensor:
        row = torch.full((VIEWS, len(self.names)), torch.nan, dtype=torch.float32)
        # Halved to the size of the other views, and as precise as they are.
        row[MEAN, self.measured_places] = torch.from_numpy(self.means / 2).half().float()
        return row

    @cached_property
    def _measured_runs(self) -> list[tuple[slice, slice]]:
        return consecutive(self.measured_places.tolist())

    def z_score(self, name: str, node: int) -> float:
        """NaN if the statistic does not apply."""
        if name not in self.measured:
            return np.nan
        return float(self.values[node, Z_SCORE * len(self.measured) + self.measured.index(name)])

    def statistic(self, name: str, node: int) -> tuple[float, float]:
        """A node's value before normalisation, to about three digits, and the median."""
        if name not in self.measured:
            return np.nan, np.nan
        at = self.measured.index(name)
        median = float(self.medians[at])
        return median + float(np.sinh(self.z_score(name, node)) * self.spreads[at]), median

    @cached_property
    def measured_places(self) -> torch.Tensor:
        """Where the measured statistics lie among `names`."""
        return torch.tensor([self.names.index(name) for name in self.measured], dtype=torch.long)


@dataclass(frozen=True)
class Profiler:
    """Computes the named statistics, and no block that none of them is in."""

    names: tuple[str, ...]
    settings: ProfileSettings = field(default_factory=ProfileSettings)
    salt: int = 0  # picks other samples; they follow the nodes' contents, so scoring needs no seed

    def memory_needed(self, graph: Graph) -> float:
        nodes, width = graph.features.shape
        events = 400 * nodes + 70 * len(graph.log) if graph.log else 0
        wide = 32 * stored_values(graph) + 1500 * width if width > NARROW else 0
        return (800 + 20 * min(width, NARROW)) * nodes + 50 * graph.num_edges + wide + events

    def tables(self, graph: Graph, seed: int = 0) -> list[NodeTable]:
        return [*self.profiles(graph)]

    def profiles(self, graph: Graph) -> list[Profiles]:
        """One for each type that is listed."""
        with working("Measuring columns"):
            measurement = Measurement(as_seen_by(self.names, graph), self.settings, self.salt)
        measured = tuple(name for name in self.names if BLOCK_OF[name].needs <= measurement.inputs)
        views, summaries = _views(measurement, measured)
        listed = [group for group in measurement.groups if group.nodes[0] < graph.num_listed]
        nodes = np.concatenate([group.nodes for group in listed])
        places = sorting.inverse(measurement.places[nodes], measurement.nodes)
        rows = node_rows(views, measurement.adjacency, places, length(nodes))
        ends = np.cumsum([len(group.nodes) for group in listed])
        return [
            Profiles(
                nodes=group.nodes,
                ids=graph.node_ids()[group.nodes],
                values=values,
                sample=measurement.ordering.by_node[group.nodes].sample(self.settings.sample_size),
                names=self.names,
                measured=measured,
                inputs=measurement.inputs - (set() if group.has_features else {FEATURES}),
                means=summaries[group][0],
                medians=summaries[group][1],
                spreads=summaries[group][2],
                graph=graph,
            )
            for group, values in zip(listed, np.split(rows, ends[:-1]), strict=True)
        ]


def _views(
    measurement: Measurement, names: tuple[str, ...]
) -> tuple[np.ndarray, dict[NodeGroup, np.ndarray]]:
    """[names, ranks and z-scores, nodes], and each group's [mean, median and spread, names]."""
    groups = measurement.groups
    views = empty_views(len(names), measurement.nodes)
    summaries = {group: np.full((3, len(names)), np.nan, np.float32) for group in groups}
    members = {group: slice(None) if len(groups) == 1 else measurement.members(group) for group in groups}

    def add(statistics: list[tuple[str, np.ndarray]]) -> None:
        """All of one name. Of several columns, a node's highest counts."""
        for (name, values), group in product(statistics, groups):
            at, nodes, summary = names.index(name), members[group], summaries[group]
            if found := normalise(values[nodes], name in ABSOLUTE):
                is_first = np.isnan(summary[0, at])
                for view, own in zip(views[at], found.views, strict=True):
                    view[nodes] = own if is_first else np.fmax(own, view[nodes])
                summary[:, at] = np.fmax(summary[:, at], found.summary)

    wanted = track((it for it in measurement.run(names) if it[0] in names), "Profiling nodes", len(names))
    while batch := [*islice(wanted, BATCH * threads.count())]:
        threads.each(add, [[it for it in batch if it[0] == name] for name in dict(batch)])
        del batch
    for group in groups:
        for at in np.flatnonzero(np.isnan(summaries[group][0])):
            for view in views[at]:
                view[members[group]] = np.nan
    return views, summaries
