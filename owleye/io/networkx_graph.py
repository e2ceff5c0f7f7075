"""A networkx graph, or a GraphML file, as an edge table and a node table, of its attributes."""

import os
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from owleye import memory
from owleye.data.graph import Graph
from owleye.io import cells
from owleye.io.errors import decoding
from owleye.io.fields import FEATURE_KEYS, first_key
from owleye.io.roles import Roles
from owleye.io.table import from_records
from owleye.io.tables import from_tables


def from_networkx(graph: Any, roles: Roles, title: str = "the graph") -> Graph:
    """Features are a vector attribute under a usual or given name, else all the attributes."""
    places = {name: at for at, name in enumerate(graph)}
    links = list(graph.edges(data=True))
    if not graph.is_directed():
        links += [(other, one, data) for one, other, data in links if one != other]
    if all(one == other for one, other, _ in links):  # which in a table would be a wrong reading
        links = []
    edges, nodes = from_records([data for *_, data in links]), from_records(list(graph.nodes.values()))
    edges.files = nodes.files = [title]
    key = None if roles.features or "features" in roles.arrays else first_key(nodes.columns, FEATURE_KEYS)
    if key and (key.lower() != "x" or cells.kind(nodes, key) == cells.LISTS):  # else it is a coordinate
        roles = replace(roles, features=key)
    for side, role in enumerate(("source", "target")):
        edges.columns[f"({role})"] = pa.array([places[link[side]] for link in links], pa.int64())
        edges.roles[f"({role})"] = role
    nodes.columns["(id)"], nodes.roles["(id)"] = pa.array(np.arange(len(places))), "id"
    ids: Any = None if list(places) == list(range(len(places))) else list(places)
    return replace(from_tables(edges, [nodes], roles), ids=ids)


def read_graphml(file: BinaryIO, roles: Roles, title: str) -> Graph:
    import networkx

    memory.require(20 * file.seek(0, os.SEEK_END), "this GraphML file")
    file.seek(0)
    with decoding("GraphML file"):
        # Edges with one id would replace each other.
        graph = networkx.read_graphml(file, edge_key_type=lambda _: object(), force_multigraph=True)
    for kind, records in ("node", graph.nodes.values()), ("edge", graph.edges.values()):
        for record in records:
            record.update(graph.graph.get(f"{kind}_default", {}) | record)
    return from_networkx(graph, roles, title)
