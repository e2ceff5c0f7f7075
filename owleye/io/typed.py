"""One graph from the node types and relations of a DGL or PyG graph."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye import memory
from owleye.arrays import threads
from owleye.data.checks import UNLABELLED, checked_features, checked_indices, require_room
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.data.node_types import distinct_ids
from owleye.io import headings
from owleye.io.errors import listing, quote
from owleye.io.fields import Field, NodeData, choose, first_key, type_named
from owleye.io.roles import Roles

Edges = tuple[np.ndarray, np.ndarray]

TYPE_KEY = "_TYPE"  # where `dgl.to_homogeneous` puts the type of each node and edge


@dataclass(frozen=True)
class NodeType:
    count: int
    fields: Mapping[str, Field]


@dataclass(frozen=True)
class Relation:
    source: str
    name: str
    target: str
    load: Callable[[], Edges]
    data: Mapping[str, Field] = field(default_factory=dict)  # in the order of the edges


def merge_types(
    types: Mapping[str, NodeType],
    relations: Sequence[Relation],
    roles: Roles,
    type_names: Sequence[str] = (),
    relation_names: Sequence[str] = (),
    missing: np.ndarray | None = None,
) -> Graph:
    """Nodes come type by type, the chosen type first. The names are for the numbers under `TYPE_KEY`."""
    chosen = type_named(roles.node_type, list(types)) if len(types) > 1 and roles.node_type else None
    order = sorted(types, key=lambda name: name != chosen)
    counts = [types[name].count for name in order]
    require_room(sum(counts), 0)
    relations, notes = _without_mirrors(relations)
    offsets = dict(zip(order, np.cumsum([0, *counts]).tolist(), strict=False))
    parts = [_ends(relation, types, offsets) for relation in relations] or [[np.empty(0, np.int32)] * 2]
    sizes, (sources, targets) = (
        [len(part[0]) for part in parts],
        parts[0] if len(parts) == 1 else np.hstack(parts),
    )
    del parts
    # A label that is named belongs to the nodes if any have it, else to the edges.
    keys = [key for relation in relations for key in relation.data]
    on_nodes = any(headings.find(each.fields, key) for each in types.values() for key in roles.label)
    for_edges = for_nodes = roles
    if on_nodes:
        for_edges = replace(roles, label=(), arrays=roles.arrays | {"label"})
    elif roles.label and keys:
        for_nodes = replace(roles, label=(), arrays=roles.arrays | {"label"})
    data = _event_data(relations, sizes, for_edges) if keys or roles.names_columns else None
    events = (data.events if data else Events)(sources, targets, missing=missing)
    events = _with_relations(events, relations, sizes, relation_names)

    named: dict[str, Any] = {"roles": roles.record()}
    if len(types) > 1:
        nodes, named["columns"] = _stacked({name: types[name] for name in order}, chosen, for_nodes)
        kinds = np.repeat(np.arange(len(order)), counts)
        ids = distinct_ids(np.concatenate(list(map(np.arange, counts))), kinds, order, 0 if chosen else None)
        named |= {"types": kinds, "type_names": order, "ids": ids}
    else:
        fields = dict(types[order[0]].fields)
        if key := first_key(fields, (TYPE_KEY.lower(), "node_type", "ntype")):
            kinds = checked_indices(fields.pop(key).load(), len(type_names) or max(counts[0], 1000), key)
            named |= {"types": kinds, "type_names": type_names or range(kinds.max(initial=0) + 1)}
        elif roles.node_type == order[0]:  # its only type, which is not to be split into two sides
            named |= {"types": np.zeros(counts[0], int), "type_names": order}
        nodes = choose(fields, counts[0], for_nodes)
    named["notes"] = *notes, *nodes.notes
    graph = Graph.from_events(events, sum(counts), nodes.features, nodes.labels, **named)
    return data.described(graph, events) if data else graph


def _with_relations(
    events: Events, relations: Sequence[Relation], sizes: list[int], saved: Sequence[str]
) -> Events:
    if len(relations) < 2:
        names = dict(zip(map(str, range(len(saved))), saved, strict=True))
        return replace(events, relation_names=tuple(names.get(it, it) for it in events.relation_names))
    short = len({it.name for it in relations}) == len(relations)
    spelled = tuple(it.name if short else f"{it.source} {it.name} {it.target}" for it in relations)
    return replace(events, relations=np.repeat(np.arange(len(sizes)), sizes), relation_names=spelled)


def _without_mirrors(relations: Sequence[Relation]) -> tuple[list[Relation], list[str]]:
    """`rev_buys` or `bought-by` repeats another relation backwards, so that messages pass both ways."""

    def mirrors(one: Relation, other: Relation) -> bool:
        return (one.source, one.target) == (other.target, other.source) and all(
            map(np.array_equal, one.load(), other.load()[::-1])
        )

    backwards = [each for each in relations if headings.has(each.name, "rev reverse by")]
    forwards = [each for each in relations if each not in backwards]
    copies = [each for each in backwards if any(mirrors(each, other) for other in forwards)]
    note = f"relations not used (they repeat others backwards): {listing((it.name for it in copies), None)}"
    return [each for each in relations if each not in copies], [note] * bool(copies)


def _ends(relation: Relation, types: Mapping[str, NodeType], offsets: Mapping[str, int]) -> Any:
    def numbered(ends: np.ndarray, name: str) -> np.ndarray:
        """A copy, since the caller may go on to change its own graph."""
        own = checked_indices(ends, types[name].count, "an edge")
        return threads.rowwise(lambda part: part.astype(np.int32) + offsets[name], own)

    return [*map(numbered, relation.load(), (relation.source, relation.target))]


def _event_data(relations: Sequence[Relation], sizes: list[int], roles: Roles) -> Any:
    """The relations' arrays, end to end, are read as the columns of an edge table."""
    from owleye.io.event_data import EventData  # pyarrow loads only if there is edge data
    from owleye.io.table import from_columns

    keys = dict.fromkeys(key for relation in relations for key in relation.data)
    table = from_columns(((key, _end_to_end(key, relations, sizes)) for key in keys), sum(sizes))
    table.rows -= 1  # edges are counted from 0
    roles.assign([table], [])
    return EventData.of(table, roles, infer_label=not roles.label and "label" not in roles.arrays)


def _end_to_end(key: str, relations: Sequence[Relation], sizes: Sequence[int]) -> np.ndarray:
    """With NaN for the relations that lack the column, or have a narrower one."""
    fields = {at: it.data[key] for at, it in enumerate(relations) if key in it.data}
    if any(each.shape[:1] != (sizes[at],) for at, each in fields.items()):
        raise ValueError(f"{quote(key)} does not have a row for each edge")
    width = max(1, *(math.prod(each.shape[1:]) for each in fields.values()))
    memory.require(8 * sum(sizes) * width, "the edge data")
    arrays = {at: each.load() for at, each in fields.items()}
    arrays = {at: values.toarray() if sp.issparse(values) else values for at, values in arrays.items()}
    if len(relations) == 1 and arrays[0].ndim == 1 and arrays[0].dtype.char not in "eFDO":  # as it is, then
        return np.asarray(arrays[0])
    out = np.full((sum(sizes), width), np.nan)
    for at, values in arrays.items():
        if values.dtype.kind in "biuf" and values.size:
            np.split(out, np.cumsum(sizes))[at][:, : values[0].size] = values.reshape(len(values), -1)
    return out[:, 0] if width == 1 else out


def _stacked(types: Mapping[str, NodeType], chosen: str | None, roles: Roles) -> tuple[NodeData, list[str]]:
    """Each type's features in columns of its own, and those columns' names."""
    blocks, labels, notes, columns = [], [], [], []
    for key in filter(None, (roles.features, *roles.label)):
        if not any(headings.find(each.fields, key) for each in types.values()):
            keys = dict.fromkeys(name for each in types.values() for name in each.fields)
            raise ValueError(f"no node type has data under {quote(key)}; the keys are {listing(keys)}")
    for name, nodes in types.items():
        features = roles.features and headings.find(nodes.fields, roles.features)
        label = tuple(filter(None, (headings.find(nodes.fields, key) for key in roles.label)))
        try:
            own = roles if name == chosen else replace(roles, features=features, label=label)
            found = choose(nodes.fields, nodes.count, own)
            found = replace(found, features=checked_features(found.features, nodes.count))
        except ValueError as error:
            if chosen in (None, name):
                raise ValueError(f"the node type {quote(name)}: {error}") from None
            found = NodeData(np.zeros((nodes.count, 0), np.float32), None, (f"not used: {error}",))
        blocks.append(found.features)
        labels.append(np.full(nodes.count, UNLABELLED) if found.labels is None else found.labels)
        notes += [f"{name} {note}" for note in found.notes]
        columns += [f"{name} column {at}" for at in range(found.features.shape[1])]
    matrix = sp.block_diag([sp.coo_matrix(block) for block in blocks], "csr", np.float32)
    stacked = np.concatenate(labels)
    return NodeData(matrix, stacked if (stacked != UNLABELLED).any() else None, tuple(notes)), columns
