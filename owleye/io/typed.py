"""One graph from the node types and relations of a DGL or PyG graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye import memory
from owleye.data.checks import UNLABELLED, checked_features, checked_indices, require_room
from owleye.data.graph import Graph
from owleye.data.node_types import distinct_ids
from owleye.io import headings
from owleye.io.errors import listing, quote
from owleye.io.event_data import EventData
from owleye.io.fields import Field, NodeData, choose, first_key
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


@dataclass(frozen=True)
class Choices:
    """What the user named. `features` and `label` are keys or arrays."""

    node_type: str | None = None
    features: Any = None
    label: Any = None
    roles: Roles = field(default_factory=Roles)  # of the edge data


def merge_types(
    types: Mapping[str, NodeType],
    relations: Sequence[Relation],
    choices: Choices,
    type_names: Sequence[str] = (),
    relation_names: Sequence[str] = (),
) -> Graph:
    """Nodes come type by type, the chosen type first. The names are for the numbers under `TYPE_KEY`."""
    several = len(types) > 1
    chosen = type_named(choices.node_type, list(types)) if several and choices.node_type is not None else None
    if (
        several
        and chosen is None
        and not all(isinstance(it, str | None) for it in (choices.features, choices.label))
    ):
        raise ValueError(
            f"the graph has the node types {listing(types)}: say with node_type whose arrays these are"
        )
    order = sorted(types, key=lambda name: name != chosen)
    counts = [types[name].count for name in order]
    require_room(sum(counts), 0)
    relations, notes = _without_mirrors(relations)
    keys = list(dict.fromkeys(key for relation in relations for key in relation.data))
    for name in choices.roles.ignore:
        headings.require(keys, name, "--ignore")
    label = choices.label
    on_nodes = not isinstance(label, str) or any(headings.find(each.fields, label) for each in types.values())
    data = EventData(keys, replace(choices.roles, label=None if on_nodes else label))
    label = None if data.label else label
    offsets = dict(zip(order, np.cumsum([0, *counts]).tolist(), strict=False))
    ends = _add_relations(data, relations, types, offsets)
    if relation_names and data.relations is not None:
        source, codes, numbers = data.relations
        named = dict(zip(map(str, range(len(relation_names))), relation_names, strict=True))
        data.relations = source, codes, [named.get(number, number) for number in numbers]

    names: dict[str, Any] = {}
    if several:
        nodes, names["columns"] = _stacked(
            {name: types[name] for name in order}, chosen, choices.features, label
        )
        kinds = np.repeat(np.arange(len(order)), counts)
        indices = np.concatenate([np.arange(count) for count in counts])
        ids = distinct_ids(indices, kinds, order, None if chosen is None else 0)
        names |= {"types": kinds, "type_names": order, "ids": ids}
    else:
        fields = dict(types[order[0]].fields)
        if key := first_key(fields, (TYPE_KEY.lower(), "node_type", "ntype")):
            kinds = checked_indices(fields.pop(key).load(), len(type_names) or max(counts[0], 1000), key)
            names |= {"types": kinds, "type_names": type_names or range(kinds.max(initial=0) + 1)}
        elif choices.node_type == order[0]:  # its only type, which is not to be split into two sides
            names |= {"types": np.zeros(counts[0], int), "type_names": order}
        nodes = choose(fields, counts[0], choices.features, label)
    events = data.events(*ends)
    graph = Graph.from_events(
        events, sum(counts), nodes.features, nodes.labels, notes=(*notes, *nodes.notes), **names
    )
    return data.described(graph, events)


def type_named(wanted: str, names: Sequence[str]) -> str:
    """`customer`, `Customer` and `CUSTOMER_ID` all name the type customer."""
    name = headings.find(names, wanted) or headings.find(names, headings.thing(wanted))
    if name is None:
        have = f"the types are {listing(names)}" if names else "all the nodes are of one type"
        raise ValueError(f"no node type {quote(wanted)}; {have}")
    return name


def _without_mirrors(relations: Sequence[Relation]) -> tuple[list[Relation], list[str]]:
    """`rev_buys` or `bought-by` repeats another relation backwards, so that messages pass both ways."""

    def mirrors(one: Relation, other: Relation) -> bool:
        return (one.source, one.target) == (other.target, other.source) and all(
            map(np.array_equal, one.load(), other.load()[::-1])
        )

    backwards = [each for each in relations if {"rev", "reverse", "by"} & set(headings.words(each.name))]
    forwards = [each for each in relations if each not in backwards]
    copies = [each for each in backwards if any(mirrors(each, other) for other in forwards)]
    note = (
        f"relations not used (they repeat others backwards): {listing((each.name for each in copies), None)}"
    )
    return [each for each in relations if each not in copies], [note] * bool(copies)


def _add_relations(
    data: EventData,
    relations: Sequence[Relation],
    types: Mapping[str, NodeType],
    offsets: Mapping[str, int],
) -> Edges:
    """Give `data` the relations' columns, end to end, and return the edges likewise."""
    parts = []
    for relation in relations:
        sides = zip(relation.load(), (relation.source, relation.target), strict=True)
        sources, targets = (
            checked_indices(ends, types[name].count, "an edge").astype(np.int32, copy=False) + offsets[name]
            for ends, name in sides
        )
        parts.append((sources, targets))
    sizes = [len(sources) for sources, _ in parts]
    if len(relations) > 1:
        names = [each.name for each in relations]
        if len(set(names)) < len(names):
            names = [f"{each.source} {each.name} {each.target}" for each in relations]
        data.relations = "the graph", np.repeat(np.arange(len(names), dtype=np.int32), sizes), names
    for key in dict.fromkeys(key for relation in relations for key in relation.data):
        fields = [relation.data.get(key) for relation in relations]
        if any(each and each.shape[:1] != (size,) for each, size in zip(fields, sizes, strict=True)):
            data.skip(key, "not one for each edge")
        else:
            data.add_array(key, _end_to_end(fields, sizes))
    if len(parts) == 1:
        return parts[0]
    sources, targets = (
        np.concatenate(ends) for ends in zip((np.empty(0, np.int32),) * 2, *parts, strict=True)
    )
    return sources, targets


def _end_to_end(fields: Sequence[Field | None], sizes: Sequence[int]) -> Any:
    """With NaN for the relations that lack the column, or have a narrower one."""
    if len(fields) == 1 and fields[0]:
        return fields[0].load()
    widths = [int(np.prod(each.shape[1:])) if each else 0 for each in fields]
    memory.require(8 * sum(sizes) * max(widths), "the edge data")
    out = np.full((sum(sizes), max(widths)), np.nan)
    for each, rows, width in zip(fields, np.split(out, np.cumsum(sizes)[:-1]), widths, strict=True):
        if each:
            rows[:, :width] = each.load().reshape(len(rows), width)
    return out


def _stacked(
    types: Mapping[str, NodeType], chosen: str | None, features: Any, label: Any
) -> tuple[NodeData, list[str]]:
    """Each type's features in columns of its own, and those columns' names."""
    blocks, labels, notes, columns = [], [], [], []
    for key in features, label:
        if isinstance(key, str) and not any(headings.find(each.fields, key) for each in types.values()):
            keys = dict.fromkeys(name for each in types.values() for name in each.fields)
            raise ValueError(f"no node type has data under {quote(key)}; the keys are {listing(keys)}")
    for name, nodes in types.items():
        own = [
            it if name == chosen or (isinstance(it, str) and headings.find(nodes.fields, it)) else None
            for it in (features, label)
        ]
        try:
            found = choose(nodes.fields, nodes.count, *own)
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
