"""Finds the nodes of an earlier table of scores among partitioned ids."""

import os
from functools import partial
from typing import Any

from owleye import analysis
from owleye.cluster.column import Column
from owleye.cluster.partitioned import form_of
from owleye.cluster.reading.loading import load_pieces
from owleye.cluster.spreading import handed_out
from owleye.io.score_rows import rows_of
from owleye.io.score_table import ScoreTable, read_scores
from owleye.previous import Previous


@form_of(analysis.previous_of)
def previous_of(graph: Any, previous: Any) -> Previous:
    """From a file, a folder of parts, a DataFrame, a `ScoreTable` or an analysis. The workers read files."""
    workers = graph.num_nodes.workers
    if isinstance(previous, str | os.PathLike):
        previous = read_scores(previous, partial(load_pieces, workers))
    table, flags = analysis.earlier_scores(previous)
    if not isinstance(table.nodes, Column):
        arrays = table.nodes, table.types, table.ranks, table.flags
        table = ScoreTable(table.name, *(handed_out(workers, each) for each in arrays))
    return Previous(table.name, rows_of(graph, table), table.ranks, flags)
