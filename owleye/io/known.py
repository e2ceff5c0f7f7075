"""The table of nodes whose labels the user already knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.data.labels import Classes, labels_at, no_match
from owleye.io import headings, sources
from owleye.io.errors import listing, naming
from owleye.io.scores import unguard

if TYPE_CHECKING:
    from owleye.io.table import Table

NOTE_COLUMNS = "note", "notes", "comment", "comments"


@dataclass(frozen=True)
class Mark:
    label: int  # 1 (anomalous) or 0 (normal)
    note: str = ""


@dataclass(frozen=True)
class Change:
    label: int | None  # None takes the mark back
    note: str | None = None  # None leaves the one that is there


@dataclass(frozen=True, eq=False)
class KnownTable:
    """A known-labels table as it was read. The lists have an entry for each row that names a node."""

    node_column: str
    label_column: str
    note_column: str | None
    separator: str | None  # None unless it is delimited text
    has_header: bool
    rows: list[int]  # as a spreadsheet numbers them
    nodes: list[Any]  # the graph's id, or the table's name for a node that the graph lacks
    indices: np.ndarray  # -1 for those
    labels: list[int]
    notes: list[str]

    def marks(self) -> dict[Any, Mark]:
        notes, rows = self.notes_by_node(), zip(self.nodes, self.labels, strict=True)
        return {node: Mark(label, notes.get(node, "")) for node, label in rows if label != UNLABELLED}

    def notes_by_node(self) -> dict[Any, str]:
        """Also of rows without a label. Where a node has several, the last counts."""
        return {node: note for node, note in zip(self.nodes, self.notes, strict=True) if note}


def read_known(given: Any, graph: Graph) -> dict[Any, int]:
    """The 1 (anomalous) or 0 (normal) that a `node,label` file or DataFrame gives each node.

    It is read with the options that the graph was. A node that the graph lacks keeps the table's name for it.
    Rows with an empty label are skipped, so a table of scores with a `label` column added will do.
    """
    return {node: mark.label for node, mark in read_marks(given, graph).items()}


def read_marks(given: Any, graph: Graph) -> dict[Any, Mark]:
    """As `read_known`, with the notes. A header and notes alone give none: all were taken back."""
    table = _table(sources.find(given, "labels")[0])
    known = _known_table(table, graph, every_row=False)
    marks, labelled = known.marks(), np.array(known.labels) != UNLABELLED
    with naming(table.title):
        if not marks and not all(known.notes):
            raise ValueError("no row labels a node 1 (anomalous) or 0 (normal)")
        if marks and (known.indices[labelled] < 0).all() and not graph.is_window:
            raise no_match(graph, list(marks))
    return marks


def read_known_table(source: sources.Source, graph: Graph) -> KnownTable:
    return _known_table(_table([source]), graph, every_row=True)


def column_type(graph: Graph, column: str) -> str | None:
    """The type that a header gives its ids, as in `terminal_id,label`."""
    return headings.find(graph.type_names, headings.thing(column))


def _table(parts: Sequence[sources.Source]) -> "Table":
    from owleye.io.grid import Layout  # pyarrow loads only for tables
    from owleye.io.table_formats import read_table

    return read_table(parts, Layout(_is_header))


def _known_table(table: "Table", graph: Graph, every_row: bool) -> KnownTable:
    """Only an edit needs `every_row`. In a table of scores, nearly all have no label and no note."""
    from owleye.data.ids import locate
    from owleye.io.table import as_text, mask

    with naming(table.title):
        node, label, labels = _roles(table, graph)
        note = next((name for name in table.columns if headings.core(name) in NOTE_COLUMNS), None)
        unused = mask(table.columns[node].is_null())
        if not every_row and (labels != UNLABELLED).any():
            unused |= mask(table.columns[note].is_null()) if note else True
        unused &= labels == UNLABELLED
        table.drop(unused, "no label")
        table.require_filled(node)
        labels, names = labels[~unused], _names(table, node, graph)
        indices, labelled = graph.find(names), np.flatnonzero(labels != UNLABELLED)
        marked = [names[at] for at in labelled]
        indices[labelled] = locate(graph, marked, graph.roles.get("ids"))
        labels_at(
            graph, indices[labelled], marked, labels[labelled].tolist(), lambda at: table.where(labelled[at])
        )
        ids = graph.node_ids()[indices].tolist()
        notes = as_text(table.columns[note]).to_pylist() if note else [None] * len(names)
    return KnownTable(
        node,
        label,
        note,
        table.separator,
        table.header is not False,
        table.rows.tolist(),
        [name if at < 0 else id for name, id, at in zip(names, ids, indices.tolist(), strict=True)],
        indices,
        labels.tolist(),
        [unguard(text or "") for text in notes],
    )


def _roles(table: "Table", graph: Graph) -> tuple[str, str, np.ndarray]:
    """The columns of the nodes and of the labels, and each row's label."""
    from owleye.io.column_roles import choose_label

    columns = [name for name in table.columns if not headings.is_unnamed(name)]
    named = columns[1:] if table.header is False else list(filter(headings.label_rank, columns))
    table.roles = dict.fromkeys(named if len(named) == 1 else (), "label")
    choose_label(table, Classes(graph.roles.get("anomalous", ()), graph.roles.get("normal", ())), infer=True)
    few = len([name for name in columns if headings.core(name) not in NOTE_COLUMNS]) <= 2
    first = [name for name in table.free()[:1] if headings.is_id(name) or few]
    node, labels = next(iter(headings.node_ids(table.free()) + first), None), table.labels
    # With no row below it, a row of data may have been taken for the header.
    if (
        node is None
        or labels is None
        or not (len(labels) or headings.node_ids(columns) or headings.is_id(node))
    ):
        raise ValueError(f"the columns must be node and label, and they are {listing(table.columns)}")
    (label,) = table.having("label")
    if 1 not in labels and {str(cell) for cell in table.sample(label)} == {"1"}:
        raise ValueError(
            "every label is 1, which the options make normal but the review page writes for anomalous; "
            "write the word anomalous or normal instead"
        )
    return node, label, labels


def _names(table: "Table", column: str, graph: Graph) -> list[str]:
    from owleye.io import cells

    names = [unguard(str(name)) for name in cells.ids(table, column, exact=True).to_pylist()]
    if (lost := graph.find(names) < 0).any():  # an apostrophe may be the id's own, and a `.0` may not
        plain = list(map(str, cells.ids(table, column, graph.roles.get("ids") == "exact").to_pylist()))
        for at in np.flatnonzero(lost & (graph.find(plain) >= 0)):
            names[at] = plain[at]
    if lost.any() and (kinds := _joined_types(graph)):
        typed_rows = [at for at in np.flatnonzero(lost) if names[at].partition(":")[0] in kinds]
        bare = {at: names[at].partition(":")[2] for at in typed_rows}
        for at, index in zip(bare, graph.find(bare.values()), strict=True):
            names[at] = names[at] if index < 0 else bare[at]
    typed, pairs = (
        tuple(f"{each}:" for each in graph.type_names),
        zip(names, _types(table, column, graph), strict=True),
    )
    return [f"{kind}:{name}" if kind and not name.startswith(typed) else name for name, kind in pairs]


def _types(table: "Table", column: str, graph: Graph) -> list[str | None]:
    """What each row's id is of, by its header, or by the column `type` of a table of scores."""
    from owleye.data.ids import types_tell_nodes_apart
    from owleye.io.table import as_text

    own, rank = (headings.find(table.columns, name) for name in ("type", "rank"))
    if not (own and rank and types_tell_nodes_apart(graph)):
        return [column_type(graph, column)] * len(table.rows)
    cells = as_text(table.columns[own]).to_pylist()
    kinds = {cell: headings.find(graph.type_names, cell or "") for cell in set(cells)}
    return [kinds[cell] for cell in cells]


def _joined_types(graph: Graph) -> set[str]:
    """End columns whose names leave it open are one type here, but two on a day when they share no id."""
    from owleye.data.ids import types_tell_nodes_apart

    ends = [name for name, role in graph.roles.get("edges", {}).items() if role in ("source", "target")]
    pairs = (pair for pair in combinations(ends, 2) if headings.name_one_type(*pair) is None)
    kinds = {kind for pair in pairs for end in pair for kind in (end, headings.thing(end))}
    return kinds - set(graph.type_names) if types_tell_nodes_apart(graph) else kinds


def _is_header(row: Sequence[str]) -> bool:
    return any(map(headings.label_rank, row if headings.node_ids(row) else row[1:]))
