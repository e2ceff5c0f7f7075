"""Graphs to and from DGL binaries, with the ids, names and sparse features that DGL cannot hold."""

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp
import torch

from owleye import memory
from owleye._dgl import dgl
from owleye.atomic import replacing
from owleye.data.checks import UNLABELLED
from owleye.data.graph import Graph
from owleye.io import dgl_format
from owleye.io.fields import Field, compressed_field
from owleye.io.roles import Roles
from owleye.io.typed import TYPE_KEY, NodeType, merge_types

# Keys among the file's labels. Text is a JSON list in a byte tensor.
_IDS, _COLUMNS, _DESCRIBED = (f"owleye.{part}" for part in ("ids", "columns", "described"))
_TYPES, _RELATIONS, _VALUES, _LISTED = (f"owleye.{it}" for it in ("types", "relations", "values", "listed"))
_SHAPE, _DATA, _INDICES, _INDPTR = (f"owleye.feat.{part}" for part in ("shape", "data", "indices", "indptr"))
_MISSING = "owleye.missing"  # among the edge data
# Sparse features up to this many bytes when dense go in ndata, where other programs look for them.
_DENSE_LIMIT = 1 << 27
_HEADER_USED = 32  # bytes; DGL leaves uninitialised memory in the rest, which must not be shared


def read_dgl(file: BinaryIO, roles: Roles, index: int | None) -> Graph:
    stored = dgl_format.parse(file, index)
    types, extras, usual_features = stored.types, stored.extras, roles.features in (None, "feat")
    if _SHAPE in extras and usual_features and len(types) == 1:
        types = {name: _with_sparse_features(nodes, extras) for name, nodes in types.items()}
    texts = {key: _names(extras[key]) for key in (_TYPES, _RELATIONS, _VALUES, _LISTED) if key in extras}
    # The values were chosen when the file was written.
    roles = dataclasses.replace(roles, edges=roles.edges or dict.fromkeys(texts.get(_VALUES, ()), "value"))
    relations, missing = list(stored.relations), None
    if len(relations) == 1 and _MISSING in (data := dict(relations[0].data)):
        missing, relations[0] = data.pop(_MISSING).load(), dataclasses.replace(relations[0], data=data)
    graph = merge_types(types, relations, roles, texts.get(_TYPES, ()), texts.get(_RELATIONS, ()), missing)
    names: dict[str, Any] = {"ids": _names(extras[_IDS])} if _IDS in extras else {}
    if _COLUMNS in extras and usual_features and "features" not in roles.arrays:
        names["columns"] = _names(extras[_COLUMNS])
    if _DESCRIBED in extras:
        names["described"] = extras[_DESCRIBED].load()
    if _LISTED in texts and roles.node_type is None:
        names["listed_type"] = "".join(texts[_LISTED])
    return dataclasses.replace(graph, **names)


def write_dgl(graph: Graph, path: str | os.PathLike[str]) -> None:
    features, node_data, extras = graph.features, {}, {}
    if not isinstance(features, np.ndarray):
        extras[_SHAPE] = np.array(features.shape, np.int64)
        if 0 < 4 * graph.num_nodes * features.shape[1] <= _DENSE_LIMIT:
            node_data["feat"] = features.toarray()
        else:
            extras |= {_DATA: features.data, _INDICES: features.indices, _INDPTR: features.indptr}
    elif features.size:
        node_data["feat"] = features
    if graph.labels is not None:
        node_data["label"] = graph.labels.astype(np.int64)
        if (graph.labels == UNLABELLED).any():
            node_data["mark"] = (graph.labels != UNLABELLED).astype(np.uint8)
    if graph.described is not None:
        extras[_DESCRIBED] = graph.described.astype(np.uint8)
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
    if events.missing is not None:
        edge_data[_MISSING] = events.missing
    if events.relations is not None:
        edge_data[TYPE_KEY] = events.relations.astype(np.int64)
        extras[_RELATIONS] = _bytes(list(events.relation_names))
    memory.require(16 * len(events), "writing the edges")
    plain = dgl.graph((events.sources, events.targets), num_nodes=graph.num_nodes, idtype=torch.int64)
    plain.ndata.update(_tensors(node_data))
    plain.edata.update(_tensors(edge_data))
    with replacing(path) as temporary, open(temporary, "rb+") as file:
        try:
            dgl.save_graphs(str(temporary), [plain], _tensors(extras))
            dgl_format.parse(file, None)  # DGL does not notice if its last bytes are not written
        except (dgl.DGLError, ValueError):
            raise OSError("the disk took only part of it") from None
        file.seek(_HEADER_USED)
        file.write(bytes(dgl_format.HEADER_SIZE - _HEADER_USED))


def _tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {
        key: torch.from_numpy(np.require(values, requirements=["C", "W"])) for key, values in arrays.items()
    }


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
