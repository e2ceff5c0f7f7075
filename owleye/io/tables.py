"""A graph from an edge table and an optional node table."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.graph import Graph, as_array
from owleye.io import cells, headings
from owleye.io.errors import listing, naming, quote
from owleye.io.fields import anomaly_labels, describe_labels
from owleye.io.table_features import Features
from owleye.io.table_file import Table, read_table, with_header_as_data

_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", "")


@dataclass(frozen=True)
class Roles:
    """The columns that the user named."""

    source: str | None = None
    target: str | None = None
    id: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Edges:
    table: Table
    ends: tuple[str, str]  # the columns
    names: pa.Array  # of the nodes, in the order that they first appear
    codes: np.ndarray  # [2, rows] places in `names`

    def first_row(self, code: int) -> int:
        return int(self.table.rows[(self.codes == code).any(axis=0).argmax()])


def read_tables(path: Path, node_path: Path | None, roles: Roles) -> Graph:
    if path.is_dir():
        node_path = node_path or _table_in(path, "nodes")
        if (edge_path := _table_in(path, "edges")) is None:
            raise ValueError("this folder holds no edges.csv, edges.tsv or edges.parquet")
        path = edge_path
    with naming(path):
        edges = _read_edges(path, roles)
        notes = [
            f"edges: {len(edges.table.rows):,} rows from {quote(edges.ends[0])} to {quote(edges.ends[1])}"
        ]
        notes += _title_note(edges.table, "edge")
        if node_path is None:
            if roles.id is not None:
                raise ValueError("--id names a column of the node table, but no --nodes was given")
            _refuse_stray_spaces(edges)

    ids, (sources, targets) = edges.names, edges.codes
    nodes, id_column = Table({}, np.empty(0, int)), None
    if node_path is not None:
        with naming(node_path):
            nodes, id_column = _read_nodes(node_path, roles, edges)
            if _ends_in_totals(nodes, id_column, edges):
                notes.append(f"not used: row {nodes.rows[-1]} of the node table, which holds totals")
                nodes = nodes.only(nodes.rows < nodes.rows[-1])
            ids = _unique_ids(nodes, id_column)
        with naming(path):
            sources, targets = _places(edges, ids, f"the column {quote(id_column)} of {node_path}")[
                edges.codes
            ]
        notes.append(f"nodes: {len(ids):,} rows, named by {quote(id_column)}")
        notes += _title_note(nodes, "node")
    if not len(ids):
        raise ValueError("the graph has no nodes: there are no rows below the header")

    ignored = _ignored(roles.ignore, [list(nodes.columns), list(edges.table.columns)])
    edge_label = None
    if roles.label is not None and headings.find(nodes.columns, roles.label) is None:
        headings.require([*nodes.columns, *edges.table.columns], roles.label, "--label")
        edge_label = headings.find(edges.table.columns, roles.label)
    features = Features(len(ids))
    with naming(node_path or path):
        labels = _add_node_table(features, notes, nodes, id_column, roles.label, ignored)
    with naming(path):
        for name in edges.table.columns:
            if name in edges.ends:
                continue
            if name in ignored:
                features.record("edge columns not used (--ignore)", [name])
            elif name == edge_label:
                features.record("edge columns not used (labels of edges, not of nodes)", [name])
            else:
                features.add_edge_column(edges.table, name, sources, targets)
    del edges
    pa.default_memory_pool().release_unused()
    return _graph(sources, targets, features, labels, ids.to_numpy(zero_copy_only=False), notes)


def from_attributes(
    attributes: Mapping[str, list[Any]],
    pairs: np.ndarray,
    ids: list[Any] | None,
    label: Any,
    notes: list[str],
) -> Graph:
    """A graph whose nodes' plain attributes are read like the columns of a node table."""
    columns = {}
    for name, values in attributes.items():
        try:
            columns[name] = pa.chunked_array([pa.array(values, from_pandas=True)])
        except (pa.ArrowException, OverflowError):  # mixed types
            texts = [None if value is None else str(as_array(value)) for value in values]
            columns[name] = pa.chunked_array([texts], pa.string())
    count = len(values)
    named = headings.require(list(columns), label, "labels") if isinstance(label, str) else None
    features = Features(count)
    labels = _add_node_table(features, notes, Table(columns, np.arange(count)), None, named, set())
    if label is not None and named is None:
        labels = anomaly_labels(as_array(label), count)
    return _graph(pairs[:, 0], pairs[:, 1], features, labels, ids, notes)


def _graph(sources: Any, targets: Any, features: Features, labels: Any, ids: Any, notes: list[str]) -> Graph:
    names = {"ids": ids, "columns": features.names, "notes": (*notes, *features.summary())}
    return Graph.from_edges(sources, targets, features.nodes, features.matrix(), labels, **names)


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


def _read_edges(path: Path, roles: Roles) -> _Edges:
    table = read_table(path, lambda row: headings.edge_ends(row, roles.source, roles.target) is not None)
    columns = list(table.columns)
    for option, wanted in (("--source", roles.source), ("--target", roles.target)):
        if wanted is not None:
            headings.require(columns, wanted, option)
    ends = headings.edge_ends(columns, roles.source, roles.target)
    if ends is None:
        if not _begins_with_an_edge(table):
            raise ValueError(
                f"no source and target among the columns {listing(columns)}; "
                "name them with --source and --target"
            )
        if len(columns) > 2:
            raise ValueError("the table has no header; add a first row such as source,target,amount")
        ends = "source", "target"
        table = with_header_as_data(table, ends)
    if ends[0] == ends[1]:
        raise ValueError(f"--source and --target both name the column {quote(ends[0])}")

    one, other = _alike(*(cells.names(table, name) for name in ends))
    encoded = pa.chunked_array(one.chunks + other.chunks, one.type).dictionary_encode().combine_chunks()
    codes = np.asarray(encoded.indices).reshape(2, -1)
    first = np.full(len(encoded.dictionary), codes.size)
    for side in (0, 1):
        np.minimum.at(first, codes[side], np.arange(side, codes.size, 2))
    order = first.argsort()
    rest = {name: column for name, column in table.columns.items() if name not in ends}
    places = order.argsort().astype(np.int32)
    return _Edges(
        dataclasses.replace(table, columns=rest), ends, encoded.dictionary.take(order), places[codes]
    )


def _begins_with_an_edge(table: Table) -> bool:
    first, columns = table.header[:2], list(table.columns.values())[:2]
    if len(first) < 2:
        return False
    recurs = any(pc.any(pc.is_in(column, pa.array(first))).as_py() for column in columns)
    return recurs or all(name.isdecimal() for name in first)


def _alike(one: Any, other: Any) -> tuple[Any, Any]:
    return (one, other) if one.type == other.type else (one.cast(pa.string()), other.cast(pa.string()))


def _refuse_stray_spaces(edges: _Edges) -> None:
    """With no node table to ask, 'a ' beside 'a' may be a slip or another node."""
    if edges.table.separator is None:
        return
    trimmed = pc.utf8_trim_whitespace(edges.names)
    padded = pc.not_equal(trimmed, edges.names)
    if (
        pc.any(padded).as_py()
        and (twins := np.asarray(pc.and_(padded, pc.is_in(trimmed, edges.names)))).any()
    ):
        code = int(twins.argmax())
        raise ValueError(
            f"row {edges.first_row(code)}: {quote(edges.names[code])} and {quote(trimmed[code])} "
            "differ only in spaces; remove them, or list the nodes in a --nodes table"
        )


def _read_nodes(path: Path, roles: Roles, edges: _Edges) -> tuple[Table, str]:
    table = read_table(path, lambda row: headings.node_id(row, roles.id) is not None)
    columns = list(table.columns)
    if roles.id is not None:
        return table, headings.require(columns, roles.id, "--id")
    usual = headings.node_id(columns, None)
    if usual is None and table.header and table.header[0].isdecimal():
        raise ValueError("the table has no header; add a first row such as id,age,country")
    # The edges show which column names the nodes when the usual one, such as a row's `id`, does not.
    choices = dict.fromkeys([*filter(None, [usual]), *filter(headings.is_id, columns), *columns[:1]])
    if usual is not None and len(choices) == 1:
        return table, usual
    in_turn = sorted(choices, key=headings.is_unnamed)
    name = next((name for name in in_turn if _names_every_end(table, name, edges)), usual)
    if name is None:
        raise ValueError(f"no column among {listing(columns)} names the edges' nodes; name one with --id")
    return table, name


def _ends_in_totals(table: Table, name: str, edges: _Edges) -> bool:
    if table.separator is None or not len(table.rows):
        return False
    last = table.columns[name][-1].as_py()
    summed = last.strip(" :").lower() in ("total", "totals", "grand total", "sum")
    return summed and not pc.any(pc.equal(edges.names.cast(pa.string()), last)).as_py()


def _unique_ids(table: Table, name: str) -> pa.Array:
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


def _names_every_end(table: Table, name: str, edges: _Edges) -> bool:
    try:
        return bool(pc.all(pc.is_in(*_alike(edges.names, cells.names(table, name))), min_count=0).as_py())
    except ValueError:
        return False


def _places(edges: _Edges, ids: pa.Array, where: str) -> np.ndarray:
    """The row of the node table for each name in the edge table."""
    names, ids = _alike(edges.names, ids)
    places = pc.index_in(names, ids)
    if places.null_count and cells.is_text(ids):
        places = pc.coalesce(places, cells.loose_places(names, ids))
    if places.null_count:
        unknown = np.flatnonzero(np.asarray(places.is_null()))
        shown = ", ".join(f"row {edges.first_row(code)}: {quote(names[code])}" for code in unknown[:3])
        more = f" and {len(unknown) - 3:,} more" if len(unknown) > 3 else ""
        raise ValueError(f"edges name unknown nodes, which are not in {where}: {shown}{more}")
    return np.asarray(places)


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


def _add_node_table(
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
