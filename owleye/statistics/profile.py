"""Node profiles: statistics that mean the same in every graph, each normalised among the nodes of a type."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri

from owleye.data.graph import Graph
from owleye.progress import track, working
from owleye.statistics.catalogue import ABSOLUTE, BLOCK_OF, FEATURES
from owleye.statistics.measuring import Measurement, NodeGroup, own_columns
from owleye.statistics.settings import ProfileSettings
from owleye.statistics.table import NodeColumns, NodeTable, stored_values
from owleye.statistics.totals import as_seen_by, column_names, with_totals

# A row is [VIEWS, statistics]: Gaussianised rank, robust z-score, neighbours' mean rank, the type's mean.
RANK, Z_SCORE, NEIGHBOUR_RANK, MEAN = range(4)
VIEWS = 4

STEPS_PER_UNIT = 1000.618  # values closer than this tie; it keeps simple fractions off the boundaries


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

    @cached_property
    def columns(self) -> NodeColumns:
        graph = with_totals(self.graph)
        values, places = own_columns(graph.features, self.nodes)
        names = column_names(graph)
        return NodeColumns(tuple(names[at] for at in places), values)

    def rows(self, nodes: np.ndarray | slice) -> torch.Tensor:
        own = torch.from_numpy(self.values[nodes])
        rows = torch.full((len(own), VIEWS, len(self.names)), torch.nan, dtype=torch.float32)
        rows[:, :MEAN, self.measured_places] = own.view(len(own), MEAN, len(self.measured)).float()
        # Halved to the size of the other views, and as precise as they are.
        rows[:, MEAN, self.measured_places] = torch.from_numpy(self.means / 2).half().float()
        return rows.flatten(1)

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
        events = 1100 * nodes + 260 * len(graph.log) if graph.log else 0
        columns = 28 * min(width, 64) * nodes + 32 * stored_values(graph) + 1500 * width
        return 700 * nodes + 110 * graph.num_edges + columns + events

    def tables(self, graph: Graph, seed: int = 0) -> list[NodeTable]:
        return [*self.profiles(graph)]

    def profiles(self, graph: Graph) -> list[Profiles]:
        """One for each type that is listed."""
        with working("Measuring columns"):
            measurement = Measurement(as_seen_by(self.names, graph), self.settings, self.salt)
        measured = tuple(name for name in self.names if BLOCK_OF[name].needs <= measurement.inputs)
        views, summaries = _views(measurement, measured)
        return [
            Profiles(
                nodes=group.nodes,
                ids=graph.node_ids()[group.nodes],
                values=_rows(views, measurement, group),
                sample=measurement.ordering.by_node[group.nodes].sample(self.settings.sample_size),
                names=self.names,
                measured=measured,
                inputs=measurement.inputs - (set() if group.has_features else {FEATURES}),
                means=summary[0],
                medians=summary[1],
                spreads=summary[2],
                graph=graph,
            )
            for group, summary in zip(measurement.groups, summaries, strict=True)
            if group.nodes[0] < graph.num_listed
        ]


def _views(measurement: Measurement, names: tuple[str, ...]) -> tuple[torch.Tensor, np.ndarray]:
    """[3, names, nodes], and each group's [mean, median and spread, names]."""
    count, groups = len(names), measurement.groups
    # Left empty, so that its memory is not taken while the features are still being measured.
    views = torch.empty((MEAN, count, measurement.nodes), dtype=torch.float16)
    summaries = np.full((len(groups), 3, count), np.nan, np.float32)
    members: list[Any] = (
        [slice(None)] if len(groups) == 1 else [measurement.members(group) for group in groups]
    )
    statistics = (each for each in measurement.run(names) if each[0] in names)
    for name, values in track(statistics, "Profiling nodes", total=count):
        for nodes, summary in zip(members, summaries, strict=True):
            if found := _normalise(values[nodes], name in ABSOLUTE):
                at, (own, summarised) = names.index(name), found
                if not np.isnan(summary[0, at]):  # of several columns, a node's highest counts
                    own = torch.fmax(own, views[:NEIGHBOUR_RANK, at, nodes])
                views[:NEIGHBOUR_RANK, at, nodes], summary[:, at] = own, np.fmax(summary[:, at], summarised)
    for nodes, summary in zip(members, summaries, strict=True):
        for at in np.flatnonzero(np.isnan(summary[0])).tolist():
            views[:NEIGHBOUR_RANK, at, nodes] = torch.nan
    for block in track(range(0, count, 16), "Comparing neighbours"):
        ranks = views[RANK, block : block + 16].T.contiguous().float().nan_to_num_().numpy()
        views[NEIGHBOUR_RANK, block : block + 16] = torch.from_numpy(measurement.adjacency.mean(ranks)).T
    return views, summaries


def _rows(views: torch.Tensor, measurement: Measurement, group: NodeGroup) -> np.ndarray:
    columns, members = views.flatten(0, 1), measurement.members(group)
    order = measurement.rows(group, members)
    rows = torch.empty((len(members), len(columns)), dtype=torch.float16)
    for start in range(0, len(members), 4096):
        chunk = slice(start, start + 4096)
        rows[order[chunk]] = columns[
            :, chunk if len(members) == measurement.nodes else members[chunk]
        ].T.contiguous()
    return rows.numpy()


def _normalise(values: np.ndarray, absolute: bool) -> tuple[torch.Tensor, tuple[float, float, float]] | None:
    """[2, nodes] ranks and z-scores, and the mean, median and spread. None if every value is NaN.

    Every statistic is a share or a logarithm, so a short histogram replaces a sort.
    """
    known = np.isfinite(values)
    if not known.any():
        return None
    steps = np.rint(np.where(known, values, 0) * STEPS_PER_UNIT).astype(np.int64)
    lowest = steps.min()
    steps -= lowest
    counts = np.bincount(steps, weights=known)
    shares = counts / counts.sum()
    levels = (np.arange(len(shares)) + lowest) / STEPS_PER_UNIT
    median = levels[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    spread = 1.25 * np.abs(levels - median) @ shares + 0.02
    if absolute:
        median, spread = 0.0, 1.0
    # Ranks stop at 1 in 5000, so that the top of a huge graph looks like the top of a training graph.
    ranks = ndtri(np.clip(np.cumsum(shares) - shares / 2, 2e-4, 1 - 2e-4))
    lookup = np.stack([ranks, np.arcsinh((levels - median) / spread)]).astype(np.float16)
    lookup = np.pad(lookup, ((0, 0), (0, 1)), constant_values=np.nan)
    return torch.from_numpy(lookup.take(np.where(known, steps, -1), axis=1)), (
        levels @ shares,
        median,
        spread,
    )
