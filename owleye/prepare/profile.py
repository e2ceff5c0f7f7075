"""Node profiles: statistics that mean the same in every graph, each normalised within its graph."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import ndtri

from owleye.graph import Graph
from owleye.prepare import attributes, structure
from owleye.prepare.attributes import Statistics
from owleye.prepare.columns import free_of_units
from owleye.prepare.embedding import embed, unit_rows
from owleye.prepare.messages import Adjacency
from owleye.prepare.motifs import Edges
from owleye.prepare.ordering import node_keys, renumbered
from owleye.prepare.table import NodeTable
from owleye.progress import track, working

# Stored patterns are rows in this order: changing it needs a new model format.
ATTRIBUTE_STATISTICS = (
    *(
        "filled_columns",
        "filled_share",
        "summed_rarity",
        "mean_rarity",
        "mean_size",
        "high_values",
        "row_length",
    ),
    *("top_rarity", "top_size", "copies"),
    *("explained", "isolation", "size_isolation", "direction_isolation", "odd_combination"),
    *("gap", "gap_isolation", "far_gap", "coherence", "cosine", "far_cosine", "near_far_cosine"),
    *("affinity", "relative_affinity", "best_cosine", "worst_cosine"),
)
STRUCTURE_STATISTICS = (
    *("degree", "neighbour_degree", "relative_degree", "degree_spread", "return_chance"),
    *("squares", "shared_neighbours"),
    *("triangles", "triangles_per_edge", "clustering", "top_support", "loose_edges", "overlap"),
    *("stranger_edges", "foreign_edges", "loose_stranger_edges"),
    *("stranger_triangles", "stranger_overlap", "foreign_overlap", "unlikely_per_edge"),
    *("core", "stranger_core", "foreign_core", "unlikely_core"),
)
STATISTICS = ATTRIBUTE_STATISTICS + STRUCTURE_STATISTICS
# A row is [VIEWS, STATISTICS]: Gaussianised rank, robust z-score, neighbours' mean rank, the graph's mean.
RANK, Z_SCORE, AROUND, GRAPH_MEAN = range(4)
VIEWS = 4

STEPS_PER_UNIT = 1000.618  # values closer than this tie; it keeps simple fractions off the boundaries
SAMPLE = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class Profiles(NodeTable):
    medians: np.ndarray  # [STATISTICS]
    spreads: np.ndarray

    def statistic(self, name: str, node: int) -> tuple[float, float]:
        """A node's value before normalisation, and the graph's median."""
        at = STATISTICS.index(name)
        z_score = float(self.values[node, Z_SCORE * len(STATISTICS) + at])
        return float(self.medians[at] + np.sinh(z_score) * self.spreads[at]), float(self.medians[at])


def profile(graph: Graph, salt: int = 0) -> Profiles:
    """Samples follow a hash of the nodes' contents, so scoring needs no seed. A `salt` picks others."""
    with working("Measuring columns"):
        adjacency = Adjacency(*graph.neighbours())
        columns = free_of_units(graph.features)
        keys = node_keys(adjacency, columns.surprise, salt)
        order = np.lexsort((keys, adjacency.degree))
        adjacency = renumbered(adjacency, order)

    def statistics() -> Statistics:
        nonlocal columns
        for name, values in attributes.value_statistics(columns):
            yield name, values[order]
        embedding, ordered_keys = embed(columns, keys, order), keys[order]
        del columns
        yield from attributes.isolation_statistics(embedding, ordered_keys)
        edges = Edges(adjacency)
        cosines = edges.dots(embedding.direction)
        yield from attributes.context_statistics(embedding, ordered_keys, adjacency, edges, cosines)
        stranger = structure.stranger_chance(embedding.direction, ordered_keys, cosines)
        around = adjacency.mean(embedding.direction)
        around = unit_rows(around - around.mean(axis=0, dtype=np.float64).astype(np.float32))
        foreign = structure.stranger_chance(around, ordered_keys, edges.dots(around))
        del embedding, around, cosines
        yield from structure.degree_statistics(adjacency)
        yield from structure.triangle_statistics(adjacency, edges, stranger, foreign)

    count = len(STATISTICS)
    views = torch.empty((GRAPH_MEAN, count, len(order)), dtype=torch.float16)
    summaries = np.zeros((3, count), np.float32)
    for name, values in track(statistics(), "Profiling nodes", total=count):
        at = STATISTICS.index(name)
        views[:AROUND, at], summaries[:, at] = _normalise(values)
    for block in track(range(0, count, 16), "Comparing neighbours"):
        ranks = views[RANK, block : block + 16].T.contiguous().float().numpy()
        views[AROUND, block : block + 16] = torch.from_numpy(adjacency.mean(ranks)).T

    rows = torch.empty((len(order), GRAPH_MEAN * count), dtype=torch.float16)
    for start in range(0, len(order), 4096):
        rows[order[start : start + 4096]] = views.flatten(0, 1)[:, start : start + 4096].T.contiguous()
    sample = np.argsort(keys, kind="stable")[:SAMPLE].copy()
    means = (summaries[0] / 2).astype(np.float16).astype(np.float32)  # as precise as the rest of a row
    return Profiles(rows.numpy(), sample, means, medians=summaries[1], spreads=summaries[2])


def _normalise(values: np.ndarray) -> tuple[torch.Tensor, tuple[float, float, float]]:
    """[2, nodes] ranks and z-scores, 0 where a value is NaN; and the mean, median and spread.

    Every statistic is a share or a logarithm, so a short histogram replaces a sort.
    """
    known = np.isfinite(values)
    if not known.any():
        return torch.zeros(2, len(values)), (0.0, 0.0, 1.0)
    steps = np.rint(np.where(known, values, 0) * STEPS_PER_UNIT).astype(np.int64)
    lowest = steps.min()
    steps -= lowest
    counts = np.bincount(steps, weights=known)
    shares = counts / counts.sum()
    levels = (np.arange(len(shares)) + lowest) / STEPS_PER_UNIT
    median = levels[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    spread = 1.25 * np.abs(levels - median) @ shares + 0.02
    # Ranks stop at 1 in 5000, so that the top of a huge graph looks like the top of a training graph.
    ranks = ndtri(np.clip(np.cumsum(shares) - shares / 2, 2e-4, 1 - 2e-4))
    lookup = np.stack([ranks, np.arcsinh((levels - median) / spread)]).astype(np.float32)
    return torch.from_numpy(lookup.take(steps, axis=1) * known), (levels @ shares, median, spread)
