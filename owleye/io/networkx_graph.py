"""A graph from a networkx graph, whose attributes are read like the columns of tables."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from owleye.data.checks import as_array
from owleye.data.graph import Graph
from owleye.io import headings, node_table
from owleye.io.edge_table import event_data
from owleye.io.errors import quote
from owleye.io.fields import FEATURE_KEYS, LABEL_KEYS, Field, NodeData, anomaly_labels, choose, first_key
from owleye.io.roles import Roles
from owleye.io.table_features import Features
from owleye.io.table_file import from_columns


def from_networkx(graph: Any, features: Any, labels: Any) -> Graph:
    """Features are a vector attribute under a usual or given name; else the attributes form a node table."""
    nodes = list(graph)
    place = {name: at for at, name in enumerate(nodes)}
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(other, one, data) for one, other, data in edges if one != other]
    pairs = np.fromiter((place[end] for edge in edges for end in edge[:2]), np.int64).reshape(-1, 2)
    columns, edge_columns = (
        _columns(data for _, data in graph.nodes(data=True)),
        _columns(e[2] for e in edges),
    )
    edge_label = None
    if isinstance(labels, str) and not headings.find(columns, labels):
        edge_label = headings.find(edge_columns, labels)
    data = event_data(from_columns(edge_columns.items(), len(edges)), Roles(label=edge_label), slice(None))

    names: dict[str, Any] = {"ids": None if nodes == list(range(len(nodes))) else nodes}
    kinds = from_columns([(key, columns[key]) for key in columns if "type" in key.lower()], len(nodes))
    if declared := node_table.declared_types(kinds, set()):
        del columns[declared[0]]
        names |= {"types": declared[1], "type_names": declared[2]}
    labels = None if edge_label else labels
    vectors = [key for key, values in columns.items() if any(np.ndim(value) for value in values[:100])]
    if (
        features is None
        and columns
        and not vectors
        and (first_key(columns, FEATURE_KEYS) or "x").lower() == "x"
    ):
        found, names["columns"] = _as_table(columns, len(nodes), labels)
    else:
        found = choose(
            {key: _attribute(key, columns, nodes) for key in columns}, len(nodes), features, labels
        )
    events = data.events(*pairs.T)
    built = Graph.from_events(events, len(nodes), found.features, found.labels, notes=found.notes, **names)
    return data.described(built, events)


def _columns(records: Iterable[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    records = list(records)
    keys = {str(key): key for record in records for key in record}
    return {name: [record.get(key) for record in records] for name, key in keys.items()}


def _as_table(columns: Mapping[str, list[Any]], count: int, label: Any) -> tuple[NodeData, list[str]]:
    named = headings.require(list(columns), label, "labels") if isinstance(label, str) else None
    features = Features(count)
    notes: list[str] = []
    labels = node_table.add_node_columns(
        features, notes, from_columns(columns.items(), count), None, named, set()
    )
    if label is not None and named is None:
        labels = anomaly_labels(as_array(label), count)
    return NodeData(features.matrix(), labels, (*notes, *features.summary())), features.names


def _attribute(key: str, columns: Mapping[str, list[Any]], names: list[Any]) -> Field:
    def load() -> np.ndarray:
        values = columns[key]
        if key.lower() not in LABEL_KEYS:
            for name, value in zip(names, values, strict=True):
                if value is None:
                    raise ValueError(f"node {quote(name)} has no {quote(key)}")
        rows = [as_array(np.nan if value is None else value) for value in values]
        if len({row.shape for row in rows}) > 1:
            raise ValueError(f"{quote(key)} differs in length from node to node")
        return np.array(rows)

    return Field((len(names),), load)
