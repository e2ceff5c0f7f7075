"""The table of nodes whose labels the user already knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.data.labels import Classes, of_nodes
from owleye.io import headings, sources
from owleye.io.errors import listing, naming
from owleye.io.scores import unguard


def read_known(given: Any, graph: Graph) -> dict[Any, int]:
    """The 1 (anomalous) or 0 (normal) that a `node,label` file or DataFrame gives each node.

    It is read with the options that the graph was. A node that the graph lacks keeps the table's name for it.
    Rows with an empty label are skipped, so a table of scores with a `label` column added will do.
    """
    from owleye.io import cells  # pyarrow loads only for tables
    from owleye.io.column_roles import choose_label
    from owleye.io.grid import Layout
    from owleye.io.table_formats import read_table

    table = read_table(sources.find(given, "labels")[0], Layout(_is_header))
    with naming(table.title):
        columns = [name for name in table.columns if not headings.is_unnamed(name)]
        named = columns[1:] if table.header is False else list(filter(headings.label_rank, columns))
        table.roles = dict.fromkeys(named if len(named) == 1 else (), "label")
        meaning = Classes(graph.roles.get("anomalous", ()), graph.roles.get("normal", ()))
        choose_label(table, meaning, infer=True)
        first = [name for name in table.free()[:1] if headings.is_id(name) or len(columns) <= 2]
        node, labels = next(iter(headings.node_ids(table.free()) + first), None), table.labels
        if node is None or labels is None:
            raise ValueError(f"the columns must be node and label, and they are {listing(table.columns)}")
        if 1 not in labels and {str(cell) for cell in table.sample(table.having("label")[0])} == {"1"}:
            raise ValueError("every label is 1, as a report saves anomalies; write anomalous or normal")
        table.drop(labels == UNLABELLED, "no label")
        if not len(table.rows):
            raise ValueError("no row labels a node 1 (anomalous) or 0 (normal)")
        table.require_filled(node)
        names = [unguard(str(name)) for name in cells.ids(table, node, exact=True).to_pylist()]
        if (lost := graph.find(names) < 0).any():  # an apostrophe may be the id's own, and a `.0` may not
            plain = list(map(str, cells.ids(table, node, graph.roles.get("ids") == "exact").to_pylist()))
            for at in np.flatnonzero(lost & (graph.find(plain) >= 0)):
                names[at] = plain[at]
        if kind := headings.find(graph.type_names, headings.thing(node)):  # as in terminal_id,label
            names = [name if name.startswith(f"{kind}:") else f"{kind}:{name}" for name in names]
        found, absent = of_nodes(graph, names, labels[labels != UNLABELLED].tolist(), table.where)
        known = found != UNLABELLED
        return dict(zip(graph.node_ids()[known].tolist(), found[known].tolist(), strict=True)) | absent


def _is_header(row: Sequence[str]) -> bool:
    return any(map(headings.label_rank, row if headings.node_ids(row) else row[1:]))
