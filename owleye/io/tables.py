"""A graph from an edge table and an optional node table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.data.node_types import SIDES, distinct_ids
from owleye.io import cells, headings, node_table
from owleye.io.edge_table import EdgeTable, event_data, read_edges, refuse_stray_spaces
from owleye.io.errors import listing, naming, quote
from owleye.io.event_data import EventData
from owleye.io.roles import Roles
from owleye.io.table_features import Features
from owleye.io.table_file import Table
from owleye.io.typed import type_named

_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", "")


@dataclass(frozen=True)
class _Nodes:
    """The rows of the node table, then the nodes that only the edges name."""

    ids: pa.Array
    types: np.ndarray
    type_names: list[str]
    places: np.ndarray  # of the edge table's nodes among these
    table: Table = field(default_factory=lambda: Table({}, np.empty(0, int)))
    id_column: str | None = None


def read_tables(source: Any, node_source: Any, roles: Roles, node_type: str | None) -> Graph:
    """Each source is a `Path` or a DataFrame."""
    if isinstance(source, Path) and source.is_dir():
        node_source = _table_in(source, "nodes") if node_source is None else node_source
        if (source := _table_in(source, "edges")) is None:
            raise ValueError("this folder holds no edges.csv, edges.tsv or edges.parquet")
    with naming(_title(source, "edge")):
        edges = read_edges(source, roles, node_source is not None)
        notes = [
            f"edges: {len(edges.table.rows):,} rows from {quote(edges.ends[0])} to {listing(edges.ends[1:])}"
        ]
        notes += _title_note(edges.table, "edge")
        if node_source is None:
            if roles.id is not None:
                raise ValueError("--id names a column of the node table, but no --nodes was given")
            refuse_stray_spaces(edges)
    nodes = _Nodes(edges.names, edges.types, edges.type_names, np.arange(len(edges.names), dtype=np.int32))
    if node_source is not None:
        nodes = _with_node_table(edges, source, node_source, roles, notes)
    if not len(nodes.ids):
        raise ValueError("the graph has no nodes: there are no rows below the header")

    table, edge_label = nodes.table, None
    ignored = _ignored(roles.ignore, [list(table.columns), list(edges.table.columns)])
    if roles.label is not None and headings.find(table.columns, roles.label) is None:
        headings.require([*table.columns, *edges.table.columns], roles.label, "--label")
        edge_label = headings.find(edges.table.columns, roles.label)
    features = Features(len(table.rows))
    with naming(_title(node_source, "node")):
        if len(nodes.type_names) == 1 and (declared := node_table.declared_types(table, ignored)):
            nodes = replace(nodes, types=declared[1], type_names=declared[2])
            table = replace(table, columns={k: v for k, v in table.columns.items() if k != declared[0]})
        labels = node_table.add_node_columns(features, notes, table, nodes.id_column, roles.label, ignored)
    with naming(_title(source, "edge")):
        data, ends = _events(edges, replace(roles, label=edge_label))
        events = data.events(*nodes.places[ends])
    names = _type_names(nodes, edges, roles, node_type)
    del edges
    pa.default_memory_pool().release_unused()
    matrix, extra = features.matrix(), len(nodes.ids) - len(table.rows)
    if extra:  # the median row, so that a type which the table lacks does not stand out by that
        matrix = np.vstack([matrix, np.tile(np.median(matrix, axis=0) if len(matrix) else [], (extra, 1))])
        labels = labels if labels is None else np.pad(labels, (0, extra), constant_values=UNLABELLED)
    notes += features.summary()
    graph = Graph.from_events(
        events, len(nodes.ids), matrix, labels, columns=features.names, notes=notes, **names
    )
    return data.described(graph, events)


def _with_node_table(
    edges: EdgeTable, source: Any, node_source: Any, roles: Roles, notes: list[str]
) -> _Nodes:
    with naming(_title(node_source, "node")):
        table, id_column = node_table.read_nodes(node_source, roles, edges)
        if node_table.ends_in_totals(table, id_column, edges):
            notes.append(f"not used: row {table.rows[-1]} of the node table, which holds totals")
            table = table.only(table.rows < table.rows[-1])
        ids = node_table.unique_ids(table, id_column)
    with naming(_title(source, "edge")):
        where = f"the column {quote(id_column)} of {_title(node_source, 'node')}"
        rows = node_table.rows_of(edges, ids, id_column, where)
    notes += [f"nodes: {len(ids):,} rows, named by {quote(id_column)}", *_title_note(table, "node")]
    others = rows < 0
    types = np.r_[node_table.row_types(edges, rows, len(ids), id_column), edges.types[others]]
    if others.any():
        notes.append(f"nodes: {others.sum():,} more of other types, which only the edges name")
        rows[others] = len(ids) + np.arange(others.sum())
        ids = pa.concat_arrays(cells.comparable(ids, edges.names.filter(others)))
    return _Nodes(ids, types, edges.type_names, rows, table, id_column)


def _events(edges: EdgeTable, roles: Roles) -> tuple[EventData, np.ndarray]:
    """A row is an event for each of its targets. Also [2, events] codes of the ends."""
    if len(edges.ends) == 2:
        return event_data(edges.table, roles, slice(None)), edges.codes
    rows, columns = np.nonzero(edges.codes[1:].T >= 0)
    data = event_data(edges.table, roles, rows)
    named, codes, names = data.relations or ("", np.zeros(len(rows), int), [""])
    data.relations = (
        " and ".join(filter(None, ["the target columns", named])),
        columns * len(names) + codes,
        [f"{end}: {name}" if named else end for end in edges.ends[1:] for name in names],
    )
    return data, np.stack([edges.codes[0, rows], edges.codes[columns + 1, rows]])


def _type_names(nodes: _Nodes, edges: EdgeTable, roles: Roles, node_type: str | None) -> dict[str, Any]:
    """The ids and types, as `Graph.from_events` takes them."""
    ids = nodes.ids.to_numpy(zero_copy_only=False)
    if len(nodes.type_names) == 1 and not roles.types:
        # The names are for two sides, should the log turn out to have them.
        sides = [headings.thing(end) for end in edges.ends[:2]]
        return {"ids": ids, "type_names": sides if all(sides) and sides[0] != sides[1] else SIDES}
    listed = None if node_type is None else nodes.type_names.index(type_named(node_type, nodes.type_names))
    ids = distinct_ids(ids, nodes.types, nodes.type_names, listed)
    return {"ids": ids, "types": nodes.types, "type_names": nodes.type_names}


def _title(source: Any, kind: str) -> Path | str:
    return source if isinstance(source, Path) else f"the {kind} table"


def _title_note(table: Table, kind: str) -> list[str]:
    row = table.header_row
    return [f"not used: the rows above the {kind} table's header, which is row {row}"] if row > 1 else []


def _table_in(folder: Path, stem: str) -> Path | None:
    names = {stem + suffix + packed for suffix in _SUFFIXES for packed in ("", ".gz")}
    alike = sorted(file for file in folder.iterdir() if file.name.lower().partition(".")[0] == stem)
    found = [file for file in alike if file.name.lower() in names] or alike
    if len(found) > 1:
        raise ValueError(f"this folder holds {listing(file.name for file in found)}; name the one to read")
    return found[0] if found else None


def _ignored(wanted: Iterable[str], tables: Sequence[list[str]]) -> set[str]:
    ignored = set()
    for entry in wanted:
        whole = any(headings.find(columns, entry) for columns in tables)
        for name in [entry] if whole else entry.split(","):
            found = {match for columns in tables if (match := headings.find(columns, name))}
            ignored |= found or {
                headings.require([c for columns in tables for c in columns], name, "--ignore")
            }
    return ignored
