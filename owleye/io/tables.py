"""A graph from an edge table and its node tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.arrays import lists
from owleye.arrays.arrow import computed, encoded
from owleye.arrays.operations import blockwise, full, length
from owleye.data import features, labels
from owleye.data.checks import UNLABELLED
from owleye.data.events import NO_SOURCE, NO_TARGET, Events
from owleye.data.graph import Graph
from owleye.data.node_types import SIDES, distinct_ids, of_same_type
from owleye.io import headings
from owleye.io.column_roles import choose_label
from owleye.io.ends import choose_ends
from owleye.io.errors import listing, naming, quote
from owleye.io.event_data import EventData
from owleye.io.fields import NO_FEATURES, type_named
from owleye.io.identity import Nodes, identify
from owleye.io.node_table import feature_blocks
from owleye.io.roles import Roles, summary
from owleye.io.table import Table, words
from owleye.io.window import Span


def from_tables(edges: Table, tables: Sequence[Table], roles: Roles) -> Graph:
    """The roles that the tables' columns have already are kept."""
    assign_ends(edges, tables, roles)
    return from_ends(edges, tables, roles)


def assign_ends(edges: Table, tables: Sequence[Table], roles: Roles) -> None:
    with naming(edges.title):
        roles.assign([edges], tables)
        choose_ends(edges, roles.ids == "exact")


def from_ends(edges: Table, tables: Sequence[Table], roles: Roles, span: Span | None = None) -> Graph:
    """The rest of `from_tables`, once the ends have their roles."""
    with naming(edges.title):
        nodes = identify(edges, tables, roles)
        if not len(nodes.ids):
            raise ValueError("the graph has no nodes: there are no rows below the header")
        edges.drop(
            endless := reduce(np.logical_and, (end < 0 for end in nodes.ends)), "no source and no target"
        )
        infer_label = "label" not in roles.arrays and not any(it.having("label") for it in (edges, *tables))
        data = EventData.of(edges, roles, infer_label, span)
        events, rows = _events(data, [end[~endless] for end in nodes.ends] if endless.any() else nodes.ends)
    parts = _node_columns(tables, nodes, roles, infer_label) | _ids_and_types(nodes, edges, tables, roles)
    graph = Graph.from_events(events, length(nodes.ids), **parts, roles=_record(edges, tables, nodes, roles))
    return data.described(graph, events, rows)


def _events(data: EventData, ends: list[np.ndarray]) -> tuple[Events, Any]:
    """A row is an event for each of its targets, or one if it has none. Also the row of each event."""
    table, (source, *names), sources, targets = data.table, data.table.having("source", "target"), *ends[:2]
    rows: Any = slice(None)
    more: dict[str, Any] = {}
    if len(names) > 1:
        cells, (codes, kinds) = np.stack(ends[1:], axis=1), data.relations
        filled = blockwise(_events_in, cells)
        rows = lists.owners_of(lists.starts_of(blockwise(lambda own: own.sum(axis=1), filled)))
        columns = blockwise(lambda own: np.broadcast_to(np.arange(own.shape[1]), own.shape), filled)[filled]
        sources, targets = sources[rows], cells[filled]
        more["relations"] = columns if codes is None else columns * len(kinds) + codes[rows]
        more["relation_names"] = [f"{end}: {kind}" for end in names for kind in kinds] or names
    table.notes.insert(0, f"rows in {table.title}: {len(table.rows):,}")
    if empty := np.count_nonzero((sources < 0) | (targets < 0)):
        table.notes.append(f"events with an empty source or target, which count for the other: {empty:,}")
        more["missing"] = np.where(sources < 0, NO_SOURCE, np.where(targets < 0, NO_TARGET, 0))
        sources, targets = np.where(sources < 0, targets, sources), np.where(targets < 0, sources, targets)
    if len(sources) and (sources == targets).all():
        raise ValueError(
            f"every row from {quote(source)} to {listing(names)} is a self loop or lacks an end; "
            "name the ends with --source and --target"
        )
    return data.events(sources, targets, rows, **more), rows


def _events_in(targets: np.ndarray) -> np.ndarray:
    filled = targets >= 0
    filled[:, 0] |= ~filled.any(axis=1)
    return filled


def _node_columns(tables: Sequence[Table], nodes: Nodes, roles: Roles, infer_label: bool) -> dict[str, Any]:
    """The features and labels, as `Graph.from_events` takes them."""
    found, described = full(length(nodes.ids), UNLABELLED), full(length(nodes.ids), False)
    blocks, notes = [], []
    for table, places in zip(tables, nodes.rows, strict=True):
        with naming(table.title):
            choose_label(table, roles.classes, infer_label)
            blocks += (own := [(block, places) for block in feature_blocks(table, roles)])
            if own:
                described[places] = True
            notes += [*summary("node columns", table.roles), *table.notes]
            if table.labels is not None:
                if (conflicts := found[places] + table.labels == 1).any():
                    raise table.fault(table.having("label")[0], conflicts, "conflicts with another table")
                found[places] = np.maximum(found[places], table.labels)
                notes.append(labels.described(table.having("label")[0], table.labels))
        lacking = of_same_type(nodes.types, places)
        lacking[places] = False
        if count := lacking.sum():
            some = listing(nodes.ids.filter(lacking)[:3])
            notes.append(f"nodes that {table.title} lacks, whose columns are unknown: {count:,} ({some})")
    return {
        "features": features.gathered(blocks, length(nodes.ids)),
        "columns": [name for block, _ in blocks for name in block.names],
        "described": described | ~of_same_type(nodes.types, described),
        "labels": found if any(table.having("label") for table in tables) else None,
        "notes": notes + ([note for block, _ in blocks for note in block.notes] if blocks else [NO_FEATURES]),
    }


def _ids_and_types(nodes: Nodes, edges: Table, tables: Sequence[Table], roles: Roles) -> dict[str, Any]:
    """As `Graph.from_events` takes them."""
    ids, types, names = nodes.ids.to_numpy(zero_copy_only=False), nodes.types, nodes.type_names
    declared = [pair for pair in zip(tables, nodes.rows, strict=True) if pair[0].having("type")]
    if len(names) == 1 and declared:
        types, names = _declared_types(*declared[0], length(ids))
    elif len(names) == 1 and not roles.types:
        # The names are for two sides, should the log turn out to have them.
        sides = [headings.thing(end) for end in edges.having("source", "target")[:2]]
        return {"ids": ids, "type_names": sides if all(sides) and sides[0] != sides[1] else SIDES}
    listed = None if roles.node_type is None else names.index(type_named(roles.node_type, names))
    return {"ids": distinct_ids(ids, types, names, listed), "types": types, "type_names": names}


def _declared_types(table: Table, places: np.ndarray, nodes: int) -> tuple[np.ndarray, list[str]]:
    """Each node's type by a table's column, and their names in the order that the nodes have them."""
    own, codes = encoded(words(table.columns[table.having("type")[0]]).fill_null("other"))
    names = [*dict.fromkeys([*own.to_pylist(), "other"])]
    declared = full(nodes, names.index("other"))
    declared[places] = codes
    used, types = encoded(computed(pa.array, declared))
    return types, [names[at] for at in used.to_pylist()]


def _record(edges: Table, tables: Sequence[Table], nodes: Nodes, roles: Roles) -> dict[str, Any]:
    """With what this file showed, and the next may not: the order of its dates, or its types."""
    record = replace(roles, label=()).record() | {"header": bool(edges.header)}
    if len(nodes.type_names) > 1:
        record["types"] = nodes.end_types
    for option in "decimal", "dates":
        if len(shown := {table.shown[option] for table in (edges, *tables) if option in table.shown}) == 1:
            record[option] = shown.pop()
    columns = [{name: role for name, role in it.roles.items() if name != headings.INDEX} for it in tables]
    return record | ({"nodes": columns} if tables else {})
