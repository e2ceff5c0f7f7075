"""The one way in: any file or object becomes a checked `Graph`."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.graph import Graph
from owleye.io import dgl_format
from owleye.io.dgl_file import read_dgl, write_dgl
from owleye.io.errors import naming
from owleye.io.fields import choose
from owleye.io.mat_format import is_mat, mat_fields
from owleye.io.matrices import from_fields
from owleye.io.npz_format import npz_fields
from owleye.io.objects import from_object

StrPath = str | os.PathLike[str]

_BINARY_SUFFIXES = {".bin": "DGL", ".dgl": "DGL", ".mat": "MATLAB (version 5 to 7)", ".npz": "numpy .npz"}
_OPTIONS = {
    "a DGL binary": {"features", "label", "node-type", "index"},
    "a .mat file": {"features", "label"},
    "a .npz file": {"features", "label"},
    "a table": {"nodes", "source", "target", "id", "label", "ignore"},
}


def read_graph(
    path: StrPath,
    *,
    nodes: StrPath | None = None,
    source: str | None = None,
    target: str | None = None,
    id: str | None = None,
    label: str | None = None,
    ignore: Iterable[str] = (),
    features: str | None = None,
    node_type: str | None = None,
    index: int | None = None,
    scale_rows: bool = False,
) -> Graph:
    """Read a DGL binary, a .mat or .npz file, an edge table, or a folder with `edges.*` and `nodes.*`.

    Args:
        nodes: The node table that goes with an edge table.
        source, target, id: The columns that name nodes, where the usual names do not apply.
        label: The column or key that holds the labels.
        ignore: Columns that must not become features.
        features: The key that holds the features.
        node_type: The type of node to score, in a graph that has several.
        index: Which graph of a file that holds several, from 0.
        scale_rows: Scale each node's features so that their absolute values sum to 1.

    The graph's `notes` say what was used and how. Any fault is a `ValueError` that names the file.
    """
    path = Path(path)
    ignore = (ignore,) if isinstance(ignore, str) else tuple(ignore or ())
    given = {"nodes": nodes, "source": source, "target": target, "id": id, "label": label}
    given |= {"ignore": ignore or None, "features": features, "node-type": node_type, "index": index}  # type: ignore[dict-item]
    with naming(path):
        kind = _kind(path)
        for option, value in given.items():
            if value is not None and option not in _OPTIONS[kind]:
                raise ValueError(f"--{option} does not apply to {kind}")
        if kind == "a table":
            from owleye.io.tables import Roles, read_tables  # pyarrow loads only for tables

            roles = Roles(source, target, id, label, ignore)
            graph = read_tables(path, None if nodes is None else Path(nodes), roles)
        elif kind == "a DGL binary":
            graph = read_dgl(path, features, label, node_type, index)
        else:
            with open(path, "rb") as file:
                graph = from_fields(
                    (mat_fields if kind == "a .mat file" else npz_fields)(file), features, label
                )
        name = Path(os.path.abspath(path)).name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
        graph = dataclasses.replace(graph, name=name)
        return _with_scaled_rows(graph) if scale_rows else graph


def as_graph(obj: Any, features: Any = None, *, labels: Any = None, node_type: str | None = None) -> Graph:
    """A `Graph` from a path, a DGL, PyG or networkx graph, or an adjacency matrix. `obj` is left as it is.

    `features` and `labels` are arrays in node order, or the keys that `obj` holds them under.
    `(adjacency, features)` and `(adjacency, features, labels)` work as `obj` too.
    """
    if isinstance(obj, tuple) and len(obj) in (2, 3) and features is None:
        obj, features, labels = obj if len(obj) == 3 else (*obj, labels)
    if isinstance(obj, str | os.PathLike):
        feature_key, features = (features, None) if isinstance(features, str) else (None, features)
        label_key, labels = (labels, None) if isinstance(labels, str) else (None, labels)
        obj = read_graph(obj, features=feature_key, label=label_key, node_type=node_type)
    if not isinstance(obj, Graph):
        graph = from_object(obj, features, labels, node_type)
    else:
        graph = obj
        if features is not None:
            graph = dataclasses.replace(graph, features=features, columns=None)
        if labels is not None:
            graph = dataclasses.replace(graph, labels=choose({}, graph.num_nodes, label=labels).labels)
    return dataclasses.replace(graph, columns=features.columns) if hasattr(features, "columns") else graph


def write_graph(graph: Any, path: StrPath) -> None:
    """Write a DGL binary that `dgl.load_graphs` opens and `read_graph` reads back whole."""
    write_dgl(as_graph(graph), path)


def _kind(path: Path) -> str:
    if path.is_dir():
        return "a table"
    if path.exists() and not path.is_file():
        raise ValueError("not a regular file; save the graph to a file first")
    with open(path, "rb") as file:
        head = file.read(128)
    if not head:
        raise ValueError("the file is empty")
    if dgl_format.MAGIC.startswith(head[:8]):
        return "a DGL binary"
    if is_mat(head):
        return "a .mat file"
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return "a .npz file"
    if head[:2] in (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"):
        raise ValueError("this is a pickle, which could run code and is never loaded; see owleye.as_graph")
    if expected := _BINARY_SUFFIXES.get(path.suffix.lower()):
        raise ValueError(f"not a {expected} file, or its first bytes are damaged")
    return "a table"


def _with_scaled_rows(graph: Graph) -> Graph:
    totals = np.asarray(abs(graph.features).astype(np.float64).sum(axis=1)).ravel()
    totals[totals == 0] = 1
    scaled: Any = graph.features.copy()
    if sp.issparse(scaled):
        scaled.data /= np.repeat(totals, np.diff(scaled.indptr))
    else:
        scaled /= totals[:, None]
    return dataclasses.replace(graph, features=scaled, notes=(*graph.notes, "features: rows scaled to sum 1"))
