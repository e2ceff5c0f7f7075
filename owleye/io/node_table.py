"""A node table: which column names the nodes, and which rows the edges mean."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.io import cells, headings
from owleye.io.edge_table import EdgeTable
from owleye.io.errors import listing, quote
from owleye.io.fields import describe_labels
from owleye.io.roles import Roles
from owleye.io.table_features import Features
from owleye.io.table_file import Table, from_columns, read_table

_INDEX = "(column 0)"  # a DataFrame's index, if it has no name


def read_nodes(source: Any, roles: Roles, edges: EdgeTable) -> tuple[Table, str]:
    """The table, and its column of ids."""
    table = read_table(source, lambda row: headings.node_id(row, roles.id) is not None)
    columns = list(table.columns)
    if roles.id is not None:
        return table, headings.require(columns, roles.id, "--id")
    usual = headings.node_id(columns, None)
    if len(edges.type_names) > 1:  # terminal_id names a table of terminals
        usual = next((name for name in columns[:1] if headings.thing(name) in edges.type_names), usual)
    if usual is None and table.header and table.header[0].isdecimal():
        raise ValueError("the table has no header; add a first row such as id,age,country")
    # The edges show which column names the nodes when the usual one, such as a row's `id`, does not.
    choices = dict.fromkeys([*filter(None, [usual]), *filter(headings.is_id, columns), *columns[:1]])
    if usual is not None and len(choices) == 1:
        return table, usual
    in_turn = sorted(choices, key=headings.is_unnamed)
    name = next((name for name in in_turn if _names_every_end(table, name, edges)), usual)
    if name is None and not isinstance(source, Path):
        indexed = replace(
            table, columns=from_columns([(_INDEX, source.index)], len(source)).columns | table.columns
        )
        table, name = indexed, _INDEX if _names_every_end(indexed, _INDEX, edges) else None
    if name is None:
        raise ValueError(f"no column among {listing(columns)} names the edges' nodes; name one with --id")
    return table, name


def _main_type(name: str, edges: EdgeTable) -> int:
    """The type that a node table is about: the one that its id column names, else that of the sources."""
    return edges.type_names.index(headings.thing(name)) if headings.thing(name) in edges.type_names else 0


def _names_every_end(table: Table, name: str, edges: EdgeTable) -> bool:
    names = edges.names.filter(edges.types == _main_type(name, edges))
    try:
        return bool(pc.all(pc.is_in(*cells.comparable(names, cells.names(table, name))), min_count=0).as_py())
    except ValueError:
        return False


def ends_in_totals(table: Table, name: str, edges: EdgeTable) -> bool:
    if table.separator is None or not len(table.rows):
        return False
    last = table.columns[name][-1].as_py()
    summed = last.strip(" :").lower() in ("total", "totals", "grand total", "sum")
    return summed and not pc.any(pc.equal(edges.names.cast(pa.string()), last)).as_py()


def unique_ids(table: Table, name: str) -> pa.Array:
    ids = cells.names(table, name).combine_chunks()
    codes = np.asarray(ids.dictionary_encode().indices)
    if (repeats := codes != np.arange(len(codes))).any():
        second = int(repeats.argmax())
        count = len(codes) - codes.max() - 1
        more = f" ({count:,} rows repeat an id)" if count > 1 else ""
        raise ValueError(
            f"row {table.rows[second]}: the id {quote(ids[second])} is repeated from "
            f"row {table.rows[codes[second]]}{more}"
        )
    return ids


def rows_of(edges: EdgeTable, ids: pa.Array, id_column: str, where: str) -> np.ndarray:
    """The row of the node table for each node of the edges, or -1 for one of a type that it is not about."""
    names, ids = cells.comparable(edges.names, ids)
    found = pc.index_in(names, ids)
    if found.null_count and cells.is_text(ids):
        found = pc.coalesce(found, cells.loose_places(names, ids))
    rows, main = np.asarray(found.fill_null(-1)).copy(), _main_type(id_column, edges)
    taken = np.isin(np.arange(len(ids)), rows[edges.types == main])
    covered = [main]
    for other in sorted(set(range(len(edges.type_names))) - {main}):
        own = rows[(edges.types == other) & (rows >= 0)]
        if taken[own].any():  # then those are the rows of customers 1 and 2, not of terminals 1 and 2
            rows[edges.types == other] = -1
        elif len(own):
            taken[own] = True
            covered.append(other)
    if len(unknown := np.flatnonzero((rows < 0) & np.isin(edges.types, covered))):
        shown = ", ".join(f"row {edges.first_row(code)}: {quote(names[code])}" for code in unknown[:3])
        more = f" and {len(unknown) - 3:,} more" if len(unknown) > 3 else ""
        raise ValueError(f"edges name unknown nodes, which are not in {where}: {shown}{more}")
    return rows


def row_types(edges: EdgeTable, rows: np.ndarray, count: int, id_column: str) -> np.ndarray:
    """The type of each of the `count` rows. One that no edge names is of the table's main type."""
    types = np.full(count, _main_type(id_column, edges))
    types[rows[rows >= 0]] = edges.types[rows >= 0]
    return types


def declared_types(table: Table, ignored: set[str]) -> tuple[str, np.ndarray, list[str]] | None:
    """The column `node_type`, each row's place among its values, and those values."""
    name = headings.find(table.columns, "node_type") or headings.find(table.columns, "ntype")
    if name is None or name in ignored:
        return None
    encoded = cells.words(table.columns[name]).fill_null("other").dictionary_encode().combine_chunks()
    return name, np.asarray(encoded.indices), encoded.dictionary.to_pylist()


def add_node_columns(
    features: Features,
    notes: list[str],
    table: Table,
    id_column: str | None,
    label: str | None,
    ignored: set[str],
) -> np.ndarray | None:
    """Add the table's features, and return its labels."""
    columns = [name for name in table.columns if name != id_column]
    features.record("node columns not used (--ignore)", [name for name in columns if name in ignored])
    columns = [name for name in columns if name not in ignored]
    labels = None
    named = label and headings.find(columns, label)
    for name in ([named] if named else []) if label else headings.label_candidates(columns):
        try:
            labels = cells.labels(table, name)
        except ValueError as error:
            if name == named or headings.is_label(name, few_values=False):
                notes.append(f"labels: {quote(name)} is not used: {error}")
                columns.remove(name)
        else:
            notes.append(describe_labels(name, labels))
            columns.remove(name)
            break
    for name in columns:
        features.add_node_column(table, name, table.columns.get(id_column or ""))
    return labels
