"""A graph from the files of an edge table and of its node tables, or from one window of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from owleye.data.graph import Graph
from owleye.io import cells
from owleye.io.errors import naming
from owleye.io.event_data import are_dates, settle_times
from owleye.io.grid import Layout
from owleye.io.pieces import choose_pieces
from owleye.io.roles import Roles
from owleye.io.skipped_files import none_is_needed
from owleye.io.sources import Files, Source
from owleye.io.table import Table
from owleye.io.table_formats import Load, load_pieces, read_table
from owleye.io.tables import assign_ends, from_ends
from owleye.io.window import Span
from owleye.io.windowing import windowed


def from_files(
    files: Files, nodes: Sequence[Sequence[Source]], roles: Roles, load: Load | None, by_name: bool = True
) -> Graph:
    load = load or load_pieces
    choice = choose_pieces(files, roles, by_name)
    layout = Layout(roles.is_edge_header, roles.header, roles.separator, of_edges=True, ignored=roles.ignore)
    edges = load(choice.pieces, layout)
    if choice.trusts_names and not len(edges.rows):
        return from_files(files, nodes, roles, load, by_name=False)
    if not (edges.columns or len(edges.rows)) and len(files.parts) > 1:
        raise ValueError("this file is empty, and so are all the others")
    edges.notes += files.notes + choice.notes
    tables = [read_table(each, Layout(roles.is_node_header), load) for each in nodes] or edges.nodes
    assign_ends(edges, tables, roles)
    if roles.window is None:
        return from_ends(edges, tables, roles)
    with naming(edges.title):
        times = settle_times(edges)
        if choice.trusts_names and not none_is_needed(
            choice, edges, times, roles.window, lambda piece: load([piece], layout)
        ):
            del edges, tables, times
            graph = from_files(files, nodes, roles, load, by_name=False)
            return replace(graph, notes=(*graph.notes, "the files' names do not give their events' times"))
        span = roles.window.over(times, are_dates(edges))
        assert times is not None
        _trim(edges, times, span)
        return windowed(from_ends(edges, tables, roles, span), span)


def _trim(edges: Table, times: np.ndarray, span: Span) -> None:
    """The other rows go before ids and columns are judged, as if the file had never held them."""
    untimed = np.isnan(times)
    kept = span.needs(times, times) | untimed
    # The whole file may be needed to tell how its dates are written, so they are not read again.
    parsed = {name: (cells.kind(edges, name), cells.values(edges, name)) for name in edges.having("time")}
    if not kept.all():
        edges.keep(kept)
    edges.drop(untimed[kept], "no time, so in no window")
    for name, (kind, values) in parsed.items():
        edges.cache |= {name: kind, (name, "values"): values[kept & ~untimed]}
