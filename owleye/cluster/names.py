"""Finds the nodes of known labels, and those of an earlier table of scores, among partitioned ids."""

import os
from functools import partial
from typing import Any

from owleye.analysis import _Labels
from owleye.arrays.threads import decoded
from owleye.cluster.column import Column
from owleye.cluster.graph import PartitionedGraph
from owleye.cluster.reading.loading import load_pieces
from owleye.cluster.spreading import handed_out
from owleye.io.score_rows import rows_of
from owleye.io.score_table import ScoreTable, read_scores
from owleye.io.sources import is_frame


def known_labels(graph: PartitionedGraph, known: Any) -> tuple[Any, dict[str, int]]:
    """Each node's label, and the labels of the names that the graph lacks."""
    found = _Labels.of(graph, known)
    return found.known, found.absent


def previous_table(graph: PartitionedGraph, previous: Any) -> ScoreTable:
    """With partitioned arrays, from a file, a folder of parts, a DataFrame or a `ScoreTable`."""
    workers = graph.num_nodes.workers
    if isinstance(previous, str | os.PathLike) or is_frame(previous):
        return read_scores(previous, partial(load_pieces, workers))
    if not isinstance(previous, ScoreTable):
        raise ValueError(f"previous must be a path or a DataFrame, not a {type(previous).__name__}")
    if isinstance(previous.nodes, Column):
        return previous
    arrays = previous.nodes, previous.types, previous.ranks, previous.flags
    return ScoreTable(previous.name, *(handed_out(workers, each) for each in arrays))


def previous_columns_of(graph: PartitionedGraph, previous: Any) -> tuple[Any, Any]:
    """Each listed node's earlier rank, or 0, and whether it was flagged. None is an empty table."""
    table = previous_table(graph, ScoreTable.empty("") if previous is None else previous)
    rows = rows_of(graph, table)
    return decoded(table.ranks, rows, 0), decoded(table.flags, rows, False)
