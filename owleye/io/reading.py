"""Any file or object becomes a checked `Graph`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from owleye import folders
from owleye.arrays.operations import blockwise
from owleye.data.graph import Graph, on_one_machine
from owleye.io import sources
from owleye.io.alignment import with_features, with_labels
from owleye.io.dgl_file import read_dgl, write_dgl
from owleye.io.errors import naming
from owleye.io.fields import type_named
from owleye.io.mat_format import mat_fields
from owleye.io.matrices import from_fields
from owleye.io.npz_format import npz_fields
from owleye.io.objects import from_object
from owleye.io.roles import Roles
from owleye.io.sources import Source, is_frame
from owleye.io.window import Window
from owleye.io.windowing import windowed

WHOLE_GRAPHS = (sources.DGL, sources.MAT, sources.NPZ, sources.GRAPHML)


@dataclass(frozen=True)
class Input:
    """What `read_graph` was given, with its files found and none of them loaded."""

    files: sources.Files
    tables: list[list[Source]]  # the parts of each node table
    roles: Roles
    index: int | None
    name: str

    @classmethod
    def of(cls, path: Any, *, nodes: Any, roles: Any, index: int | None, **options: Any) -> "Input":
        window = Window.of(*(options.pop(name, None) for name in ("since", "until", "history")))
        given = Roles.of(options | {"window": window}, roles)
        files = sources.gather(_several(path), "edges")
        tables = [sources.find(it, "nodes")[0] for it in _several(nodes)] or [files.nodes] * bool(files.nodes)
        if not files.parts:
            raise ValueError("the list of files is empty")
        return cls(files, tables, given, index, _name(_several(path)[0], files.parts[0]))

    @property
    def kind(self) -> str | None:
        """Of the only file."""
        with naming(self.files.parts[0].name):
            return self.files.parts[0].kind if len(self.files.parts) == 1 else None

    def read(self, load: Any = None) -> Graph:
        """`load` takes the place of `table_formats.load_pieces`."""
        given, kind, first = self.roles, self.kind, self.files.parts[0]
        whole = kind in WHOLE_GRAPHS
        misplaced = {"index": self.index is not None and kind != sources.DGL, "nodes": whole and self.tables}
        misplaced |= {it: whole and getattr(given, it) for it in ("source", "target", "types", "id")}
        with naming(first.name):
            for option in filter(misplaced.get, misplaced):
                raise ValueError(f"--{option} does not apply to {kind if whole else 'a table'}")
            if whole:
                graph = _windowed(_whole_graph(first, given, self.index), given)
            else:
                graph = _tables(self.files, self.tables, given, load)
            graph = _listing(replace(graph, name=self.name), given.node_type)
            return _with_scaled_rows(graph) if given.scale_rows else graph


def read_graph(
    path: Any,
    *,
    nodes: Any = None,
    roles: Any = None,
    index: int | None = None,
    since: Any = None,
    until: Any = None,
    history: Any = None,
    **options: Any,
) -> Graph:
    """Read an edge table, a folder of tables, or a graph file. docs/inputs.md lists them.

    Args:
        path: A path, a pattern, `-` for standard input or a DataFrame; or a list, whose parts are one table.
        nodes: The node table that goes with an edge table, or a list of them.
        roles: The `roles` of an earlier graph, or a JSON file of them, to read this one in the same way.
        index: Which graph of a DGL binary that holds several, from 0.
        since, until: Keep the events from `since` up to but not including `until`, and their nodes. Each is
            a date, in UTC unless it has a zone, or a number. The same date twice is that day.
        history: How long before `since` the events count as their nodes' history: "90d", a timedelta, "all",
            or a number if the times are plain numbers. The default is 30 days, or 30 windows; 0 turns it off.
        scale_rows: Scale each node's features so that their absolute values sum to 1.
        source, target, time, value, id, label, code: The columns with these roles, by name or by position
            from 1. With several targets, each row links its source to all of them.
        keep, ignore: Columns to use though they would be left out, and columns to leave out.
        features: The only key or node column that holds features.
        anomalous, normal: The label values that mean so.
        types: The type of node in the source column and in each target column, or one for them all.
        node_type: The only type of node to rank. The others stay in the graph.
        decimal, dates, ids, header, separator: The answers to what a file leaves open.

    The graph's `notes` say what was used and how. Any fault is a `ValueError` that names the file.

    >>> import pandas as pd
    >>> log = pd.DataFrame({"payer": ["ann", "bob"], "payee": ["bob", "cy"], "amount": [5.0, 7.5]})
    >>> graph = read_graph(log)
    >>> graph.ids.tolist(), graph.event_table()["amount"].tolist()
    (['ann', 'bob', 'cy'], [5.0, 7.5])
    """
    window = {"since": since, "until": until, "history": history}
    return Input.of(path, nodes=nodes, roles=roles, index=index, **window, **options).read()


def as_graph(obj: Any, features: Any = None, *, labels: Any = None, **options: Any) -> Graph:
    """A `Graph` from a path, a DataFrame of edges, a DGL, PyG or networkx graph, or an adjacency matrix.

    `features` and `labels` are keys that `obj` holds them under, arrays in node order, or pandas objects
    with node ids as their index. With a `node_type`, they are for the nodes of that type. `(obj, features)`
    and `(obj, features, labels)` work as `obj` too. `options` are `read_graph`'s. `obj` is not changed.

    >>> import networkx as nx
    >>> graph = as_graph(nx.path_graph(3), [[0.5], [1.5], [9.0]], labels=[0, 0, 1])
    >>> graph.num_edges, graph.features.shape, graph.labels.tolist()
    (2, (3, 1), [0, 0, 1])
    """
    obj = on_one_machine(obj)
    if isinstance(obj, tuple) and len(obj) in (2, 3) and features is None:
        obj, features, labels = obj if len(obj) == 3 else (*obj, labels)
    given = {"features": features, "label": labels}
    arrays = frozenset(role for role, it in given.items() if not isinstance(it, str | None))
    options |= {role: it for role, it in given.items() if isinstance(it, str)} | {"arrays": arrays}
    scale_rows = options.pop("scale_rows", False)
    columns = {it: options.pop(it, None) for it in ("keep", "ignore", "code") if hasattr(features, "iloc")}
    # A DataFrame is an adjacency matrix if its rows and columns have the same names, and not by chance.
    if is_frame(obj) and obj.index.equals(obj.columns) and (len(obj) > 4 or obj.index.dtype.kind != "i"):
        obj = Graph.from_adjacency(obj, ids=obj.index.tolist())
    elif isinstance(obj, str | os.PathLike) or is_frame(obj):
        obj = read_graph(obj, **options)
        options = {name: options.get(name) for name in ("anomalous", "normal")}
    options["window"] = Window.of(*(options.pop(name, None) for name in ("since", "until", "history")))
    roles = Roles.of(options, options.pop("roles", None))
    if isinstance(obj, Graph) and (roles.features or roles.label or roles.names_columns):
        raise ValueError("a Graph has no keys or columns to name; name them where it is read")
    graph = _listing(obj if isinstance(obj, Graph) else from_object(obj, roles), roles.node_type)
    if "features" in arrays:
        graph = with_features(graph, features, Roles.of(columns), getattr(labels, "name", None))
    graph = _with_scaled_rows(graph) if scale_rows else graph
    return _windowed(with_labels(graph, labels, roles) if "label" in arrays else graph, roles)


def write_graph(graph: Any, path: str | os.PathLike[str]) -> None:
    """Write a DGL binary that `dgl.load_graphs` opens and `read_graph` reads back whole.

    >>> write_graph(Graph.from_edges([0, 1], [1, 2], 3, ids=["a", "b", "c"]), "graph.bin")
    >>> read_graph("graph.bin").ids.tolist()
    ['a', 'b', 'c']
    """
    write_dgl(as_graph(graph), path)


def _whole_graph(source: Source, roles: Roles, index: int | None) -> Graph:
    with source.open() as file:
        if source.kind == sources.DGL:
            return read_dgl(file, roles, index)
        if source.kind != sources.GRAPHML:
            return from_fields((mat_fields if source.kind == sources.MAT else npz_fields)(file), roles)
        from owleye.io.networkx_graph import read_graphml

        return read_graphml(file, roles, source.name)


def _windowed(graph: Graph, roles: Roles) -> Graph:
    if roles.window is None:
        return graph
    return windowed(graph, roles.window.over(None if graph.events is None else graph.events.times))


def _tables(files: sources.Files, tables: list[list[Source]], roles: Roles, load: Any) -> Graph:
    import pyarrow as pa  # loaded only for tables

    from owleye.io.table_files import from_files

    if roles.features and not tables:
        raise ValueError("--features names a column of the node table, but no --nodes was given")
    graph = from_files(files, tables, roles, load)
    pa.default_memory_pool().release_unused()
    return graph


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _name(given: Any, first: Source) -> str:
    if is_frame(given):
        return "graph"
    name = os.path.basename(os.path.abspath(given if os.path.exists(given) else first.name))
    return name if os.path.isdir(given) else Path(re.sub(folders.PACKED + "$", "", name)).stem


def _listing(graph: Graph, node_type: str | None) -> Graph:
    return graph if node_type is None else graph.listing(type_named(node_type, graph.type_names))


def _with_scaled_rows(graph: Graph) -> Graph:
    scaled = blockwise(_scaled, graph.features)
    return replace(graph, features=scaled, notes=(*graph.notes, "features: rows scaled to sum 1"))


def _scaled(rows: Any) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(rows.astype(np.float64), "l1").astype(np.float32) if all(rows.shape) else rows
