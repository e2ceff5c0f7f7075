"""Graphs to and from DGL binaries, with the ids, names and sparse features that DGL cannot hold."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.atomic import replacing
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.io import dgl_format
from owleye.io.dgl_format import Blocks
from owleye.io.fields import Field, compressed_field
from owleye.io.typed import TYPE_KEY, Choices, NodeType, merge_types

# Keys among the file's labels. Text is a JSON list in a byte tensor.
_IDS, _COLUMNS = "owleye.ids", "owleye.columns"
_TYPES, _RELATIONS, _VALUES, _LISTED = (
    f"owleye.{part}" for part in ("types", "relations", "values", "listed")
)
_SHAPE, _DATA, _INDICES, _INDPTR = (f"owleye.feat.{part}" for part in ("shape", "data", "indices", "indptr"))
# Sparse features up to this many bytes when dense go in ndata, where other programs look for them.
_DENSE_LIMIT = 1 << 27
_BLOCK = 1 << 20


def read_dgl(path: Path, choices: Choices, index: int | None) -> Graph:
    with open(path, "rb") as file:
        stored = dgl_format.parse(file, index)
        types, extras, usual_features = stored.types, stored.extras, choices.features in (None, "feat")
        if _SHAPE in extras and usual_features and len(types) == 1:
            types = {name: _with_sparse_features(nodes, extras) for name, nodes in types.items()}
        texts = {key: _names(extras[key]) for key in (_TYPES, _RELATIONS, _VALUES, _LISTED) if key in extras}
        roles = choices.roles
        if _VALUES in texts and not roles.values:  # they were chosen when the file was written
            kept = tuple(
                name for name in texts[_VALUES] if name not in (*roles.ignore, roles.time, roles.label)
            )
            choices = dataclasses.replace(choices, roles=dataclasses.replace(roles, values=kept))
        graph = merge_types(
            types, stored.relations, choices, texts.get(_TYPES, ()), texts.get(_RELATIONS, ())
        )
        names: dict[str, Any] = {"ids": _names(extras[_IDS])} if _IDS in extras else {}
        if _COLUMNS in extras and usual_features:
            names["columns"] = _names(extras[_COLUMNS])
        if _LISTED in texts and choices.node_type is None:
            names["listed_type"] = "".join(texts[_LISTED])
        return dataclasses.replace(graph, **names)


def write_dgl(graph: Graph, path: str | os.PathLike[str]) -> None:
    nodes, features = graph.num_nodes, graph.features
    node_data: dict[str, np.ndarray | Blocks] = {}
    extras = {}
    if isinstance(features, np.ndarray):
        if features.size:
            node_data["feat"] = features
    else:
        extras[_SHAPE] = np.array(features.shape, np.int64)
        if 0 < 4 * nodes * features.shape[1] <= _DENSE_LIMIT:
            step = max(1, _BLOCK // features.shape[1])
            rows = (features[start : start + step].toarray() for start in range(0, nodes, step))
            node_data["feat"] = Blocks(features.shape, features.dtype, rows)
        else:
            extras |= {_DATA: features.data, _INDICES: features.indices, _INDPTR: features.indptr}
    if graph.labels is not None:
        node_data["label"] = graph.labels.astype(np.int64)
        if (graph.labels == UNLABELLED).any():
            node_data["mark"] = (graph.labels != UNLABELLED).astype(np.uint8)
    if graph.ids is not None:
        whole = graph.ids.dtype.kind == "i"
        extras[_IDS] = graph.ids if whole else _bytes([str(name) for name in graph.ids])
    if graph.columns:
        extras[_COLUMNS] = _bytes(list(graph.columns))
    if graph.types is not None:
        node_data[TYPE_KEY], extras[_TYPES] = graph.types.astype(np.int64), _bytes(list(graph.type_names))
    if graph.listed_type is not None:
        extras[_LISTED] = _bytes([graph.listed_type])

    events = graph.directed_edges()
    edge_data = dict(events.values)
    if edge_data:
        extras[_VALUES] = _bytes(list(edge_data))
    if events.times is not None:
        if "time" in edge_data:
            raise ValueError("a value is named 'time', which is the key of the events' times; rename it")
        edge_data["time"] = events.times
    if events.relations is not None:
        edge_data[TYPE_KEY], extras[_RELATIONS] = (
            events.relations.astype(np.int64),
            _bytes(list(events.relation_names)),
        )
    sources, targets = (
        Blocks(ends.shape, np.dtype(np.int64), _blocks(ends)) for ends in (events.sources, events.targets)
    )
    with replacing(path) as temporary, open(temporary, "wb") as file:
        dgl_format.write(file, nodes, (sources, targets), node_data, edge_data, extras)


def _blocks(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))


def _bytes(names: list[str]) -> np.ndarray:
    return np.frombuffer(json.dumps(names).encode(), np.uint8)


def _names(field: Field) -> Any:
    values = field.load()
    if values.dtype == np.int64 and values.ndim == 1:
        return values
    try:
        names = json.loads(values.tobytes())
    except (ValueError, RecursionError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("damaged DGL file: its node ids or column names cannot be read")
    return names


def _with_sparse_features(nodes: NodeType, extras: Mapping[str, Field]) -> NodeType:
    dense = nodes.fields.get("feat")
    if dense is not None:
        if len(dense.shape) != 2:
            return nodes
        field = Field(dense.shape, lambda: sp.csr_matrix(dense.load().astype(np.float32, copy=False)))
    else:
        field = compressed_field(extras, _SHAPE, (_DATA, _INDICES, _INDPTR))
    return NodeType(nodes.count, {**nodes.fields, "feat": field})
