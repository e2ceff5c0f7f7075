"""A log's events as columns of its nodes, for whatever reads columns and not events."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from owleye.arrays.operations import blockwise, full, length
from owleye.data.graph import Graph
from owleye.statistics.catalogue import reads_events

MAX_VALUES = 32  # columns of the events; a longer list is an embedding, whose totals say little
_LARGEST = np.finfo(np.float32).max


def with_totals(graph: Graph) -> Graph:
    """With more features: each node's count of events, and each value's total and largest, out and in."""
    if graph.log is None or not graph.log.values:
        return graph
    log, owners = graph.log.completed(graph.num_nodes)
    nodes = length(owners)
    sides = {"out": log.sources, "in": log.targets}
    totals = {f"count {side}": np.bincount(ends, minlength=nodes) for side, ends in sides.items()}
    for name, values in list(log.values.items())[:MAX_VALUES]:
        for side, ends in sides.items():
            largest = full(nodes, -np.inf)
            np.maximum.at(largest, ends, np.where(np.isnan(values), -np.inf, values))
            totals[f"{name} total {side}"] = np.bincount(ends, np.nan_to_num(values), nodes)
            totals[f"{name} largest {side}"] = np.where(np.isinf(largest), 0, largest)
    added = np.column_stack([each.clip(-_LARGEST, _LARGEST).astype(np.float32) for each in totals.values()])
    features = blockwise(side_by_side, graph.features, added[: graph.num_nodes])
    return replace(graph, features=features, columns=(*column_names(graph), *totals))


def side_by_side(*columns: np.ndarray | sp.csr_matrix) -> np.ndarray | sp.csr_matrix:
    return sp.hstack(columns, "csr") if any(map(sp.issparse, columns)) else np.hstack(columns)


def as_seen_by(statistics: Iterable[str], graph: Graph) -> Graph:
    """Statistics of which none reads events see them as columns."""
    return graph if any(map(reads_events, statistics)) else with_totals(graph)


def column_names(graph: Graph) -> tuple[str, ...]:
    width = graph.features.shape[1]
    return graph.columns or tuple(f"column {at} of {width}" for at in range(width))
