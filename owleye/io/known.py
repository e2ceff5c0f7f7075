"""The table of nodes whose labels the user already knows."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.io import headings
from owleye.io.errors import listing, naming, quote
from owleye.io.scores import unguard


def read_known(path: str | os.PathLike[str], graph: Graph) -> dict[Any, int]:
    """The 1 (anomalous) or 0 (normal) that a `node,label` table gives each node, by the graph's own ids.

    Rows with an empty label are skipped, so a table of scores with a `label` column added will do.
    """
    import pyarrow as pa  # loaded only for tables

    from owleye.io import cells
    from owleye.io.table_file import read_table, with_header_as_data

    with naming(path):
        table = read_table(Path(path), lambda row: _columns(row) is not None)
        columns = _columns(list(table.columns))
        if columns is None:
            if len(table.header) != 2 or table.header[1] not in ("0", "1"):
                raise ValueError(f"the columns must be node and label, and they are {listing(table.columns)}")
            columns = "node", "label"
            table = with_header_as_data(table, columns)
        labels = cells.labels(table, columns[1])
        given = labels != UNLABELLED
        if not given.any():
            raise ValueError("no row labels a node 1 (anomalous) or 0 (normal)")
        table, labels = table.only(given), labels[given]
        names = [str(name) for name in cells.names(table, columns[0]).to_pylist()]

        if kind := headings.find(graph.type_names, headings.thing(columns[0])):  # as in terminal_id,label
            names = [name if name.startswith(f"{kind}:") else f"{kind}:{unguard(name)}" for name in names]

        indices = graph.find(map(unguard, names))
        if len(lost := np.flatnonzero(indices < 0)):  # apostrophes of the id's own, spaces or accents
            indices[lost] = graph.find(names[i] for i in lost)
        if len(lost := np.flatnonzero(indices < 0)):
            ids = pa.array(map(str, graph.node_ids()), pa.string())
            typed = pa.array([unguard(names[i].strip()) for i in lost])
            indices[lost] = cells.loose_places(typed, ids).fill_null(-1)
        if len(lost := np.flatnonzero(indices < 0)):
            shown = ", ".join(f"row {table.rows[i]}: {quote(names[i])}" for i in lost[:3])
            more = f" and {len(lost) - 3:,} more" if len(lost) > 3 else ""
            more += graph.naming_hint(names[lost[0]])
            raise ValueError(f"unknown nodes, which are not in the graph {quote(graph.name)}: {shown}{more}")

        first: dict[int, int] = {}
        for i, index in enumerate(indices.tolist()):
            if labels[earlier := first.setdefault(index, i)] != labels[i]:
                raise ValueError(
                    f"row {table.rows[i]}: the label {labels[i]} for {quote(names[i])} conflicts with "
                    f"the {labels[earlier]} in row {table.rows[earlier]}"
                )
        return dict(zip(graph.node_ids()[indices].tolist(), labels.tolist(), strict=True))


def _columns(names: Sequence[str]) -> tuple[str, str] | None:
    node, labels = headings.node_id(names, None), headings.label_candidates(names)
    if labels and node is None and len(names) == 2 and labels[0] == names[1] and "label" in labels[0].lower():
        node = names[0]
    return (node, labels[0]) if node and labels else None
