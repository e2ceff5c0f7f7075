"""Any file or object becomes a checked `Graph`."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED, as_array, checked_features
from owleye.data.graph import Graph
from owleye.io import dgl_format
from owleye.io.dgl_file import read_dgl, write_dgl
from owleye.io.errors import naming
from owleye.io.fields import anomaly_labels
from owleye.io.mat_format import is_mat, mat_fields
from owleye.io.matrices import from_fields
from owleye.io.npz_format import npz_fields
from owleye.io.objects import from_object
from owleye.io.roles import Roles
from owleye.io.typed import Choices, type_named

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]

_BINARY_SUFFIXES = {".bin": "DGL", ".dgl": "DGL", ".mat": "MATLAB (version 5 to 7)", ".npz": "numpy .npz"}
_OPTIONS = {
    "a DGL binary": {"features", "label", "time", "value", "ignore", "node-type", "index"},
    "a .mat file": {"features", "label"},
    "a .npz file": {"features", "label"},
    "a table": {"nodes", "source", "target", "types", "time", "value", "id", "label", "ignore", "node-type"},
}


def read_graph(
    path: "StrPath | pd.DataFrame",
    *,
    nodes: "StrPath | pd.DataFrame | None" = None,
    source: str | None = None,
    target: str | Iterable[str] | None = None,
    types: str | Iterable[str] | None = None,
    time: str | None = None,
    value: str | Iterable[str] | None = None,
    id: str | None = None,
    label: str | None = None,
    ignore: Iterable[str] = (),
    features: str | None = None,
    node_type: str | None = None,
    index: int | None = None,
    scale_rows: bool = False,
) -> Graph:
    """Read an edge table or DataFrame, a folder with `edges.*` and `nodes.*`, a DGL binary, .mat or .npz.

    Args:
        nodes: The node table that goes with an edge table.
        source, target, id: The columns that name nodes, where the usual names do not apply. With several
            targets, each row links its source to all of them.
        types: The type of node in the source column and in each target column, or one for them all.
        time: The column or key that holds the events' times.
        value: The columns or keys that hold their values, where the usual choice does not suit.
        label: The column or key that holds the labels, of nodes or of events.
        ignore: Columns that must not be used.
        features: The key that holds the features.
        node_type: The only type of node to rank. The others stay in the graph.
        index: Which graph of a file that holds several, from 0.
        scale_rows: Scale each node's features so that their absolute values sum to 1.

    The graph's `notes` say what was used and how. Any fault is a `ValueError` that names the file.
    """
    edges, node_source = _source(path), None if nodes is None else _source(nodes)
    kinds = tuple(name.strip() for each in _several(types) for name in each.split(","))
    roles = Roles(source, _several(target), kinds, time, _several(value), id, label, _several(ignore))
    given: dict[str, Any] = {"nodes": nodes, "source": source, "target": roles.targets or None, "id": id}
    given |= {
        "types": kinds or None,
        "time": time,
        "value": roles.values or None,
        "label": label,
        "ignore": roles.ignore or None,
    }
    given |= {"features": features, "node-type": node_type, "index": index}
    with naming(edges if isinstance(edges, Path) else "the edge table"):
        kind = _kind(edges) if isinstance(edges, Path) else "a table"
        for option, named in given.items():
            if named is not None and option not in _OPTIONS[kind]:
                raise ValueError(f"--{option} does not apply to {kind}")
        if kind == "a table":
            from owleye.io.tables import read_tables  # pyarrow loads only for tables

            graph = read_tables(edges, node_source, roles, node_type)
        elif kind == "a DGL binary":
            graph = read_dgl(edges, Choices(node_type, features, label, roles), index)
        else:
            with open(edges, "rb") as file:
                graph = from_fields(
                    (mat_fields if kind == "a .mat file" else npz_fields)(file), features, label
                )
        if isinstance(edges, Path):
            name = (
                Path(os.path.abspath(edges)).name
                if edges.is_dir()
                else Path(edges.name.removesuffix(".gz")).stem
            )
            graph = dataclasses.replace(graph, name=name)
        graph = _listing(graph, node_type)
        return _with_scaled_rows(graph) if scale_rows else graph


def as_graph(obj: Any, features: Any = None, *, labels: Any = None, node_type: str | None = None) -> Graph:
    """A `Graph` from a path, a DataFrame of edges, a DGL, PyG or networkx graph, or an adjacency matrix.

    `features` and `labels` are arrays in node order, or the keys that `obj` holds them under. With a
    `node_type`, arrays are for the nodes of that type. `(adjacency, features)` and
    `(adjacency, features, labels)` work as `obj` too. `obj` is left as it is.
    """
    if isinstance(obj, tuple) and len(obj) in (2, 3) and features is None:
        obj, features, labels = obj if len(obj) == 3 else (*obj, labels)
    if isinstance(obj, str | os.PathLike) or _is_frame(obj):
        feature_key, features = (features, None) if isinstance(features, str) else (None, features)
        label_key, labels = (labels, None) if isinstance(labels, str) else (None, labels)
        obj = read_graph(obj, features=feature_key, label=label_key, node_type=node_type)
    if isinstance(obj, Graph):
        graph = _with_arrays(_listing(obj, node_type), features, labels)
    else:
        graph = _listing(from_object(obj, features, labels, node_type), node_type)
    if hasattr(features, "columns"):
        others = (graph.columns or ())[len(features.columns) :]
        graph = dataclasses.replace(graph, columns=(*features.columns, *others))
    return graph


def _is_frame(obj: Any) -> bool:
    return hasattr(obj, "columns") and hasattr(obj, "iloc")


def _source(given: Any) -> Any:
    if not (isinstance(given, str | os.PathLike) or _is_frame(given)):
        raise ValueError(f"a {type(given).__name__} is no path or pandas DataFrame; see owleye.as_graph")
    return given if _is_frame(given) else Path(given)


def _several(names: str | Iterable[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else () if names is None else tuple(names)


def _listing(graph: Graph, node_type: str | None) -> Graph:
    if node_type is None:
        return graph
    return graph.listing(type_named(node_type, graph.type_names))


def _with_arrays(graph: Graph, features: Any, labels: Any) -> Graph:
    """Arrays that cover only the listed nodes leave the others without features or labels."""
    others = graph.num_nodes - graph.num_listed
    if features is not None:
        if others and np.shape(features)[:1] == (graph.num_listed,):
            rows = sp.csr_matrix(checked_features(features, graph.num_listed))
            features = sp.vstack([rows, sp.csr_matrix((others, rows.shape[1]), dtype=np.float32)])
        graph = dataclasses.replace(graph, features=features, columns=None)
    if labels is not None:
        count = graph.num_listed if np.shape(labels)[:1] == (graph.num_listed,) else graph.num_nodes
        given = anomaly_labels(as_array(labels), count)
        graph = dataclasses.replace(
            graph, labels=np.pad(given, (0, graph.num_nodes - count), constant_values=UNLABELLED)
        )
    return graph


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
