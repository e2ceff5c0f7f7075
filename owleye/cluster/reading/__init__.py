"""The user's input as a partitioned graph. The rules are those of `owleye.io`, run on partitioned tables."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from owleye.cluster.graph import PartitionedGraph
from owleye.cluster.reading.loading import load_pieces
from owleye.cluster.reading.segments import require_visible
from owleye.cluster.spreading import spread, spread_held
from owleye.cluster.workers import Workers
from owleye.io import sources
from owleye.io.reading import WHOLE_GRAPHS, Input, as_graph


def read_graph(
    workers: Workers,
    path: Any,
    *,
    nodes: Any = None,
    roles: Any = None,
    index: int | None = None,
    **options: Any,
) -> PartitionedGraph:
    """As `owleye.read_graph`, or `owleye.as_graph` for an object. The graph has no labels."""
    if not isinstance(path, str | os.PathLike | list) and not _are_paths(path):
        given = {"nodes": nodes, "roles": roles, "index": index}
        return spread_held(
            workers, as_graph(path, **{k: v for k, v in given.items() if v is not None}, **options)
        )
    if any(isinstance(it, str | os.PathLike) and str(it) == "-" for it in _listed(path) + _listed(nodes)):
        raise ValueError("a cluster's workers cannot read standard input; save it as a file that they see")
    found = Input.of(path, nodes=nodes, roles=roles, index=index, **options)
    if not all(part.path for part in found.files.parts):
        return spread_held(workers, found.read())
    if found.kind not in (*WHOLE_GRAPHS, sources.MATRIX_MARKET):
        graph = found.read(partial(load_pieces, workers))
        assert isinstance(graph, PartitionedGraph)
        return replace(graph, events=graph.log, history=graph.history if graph.log else None, labels=None)
    if not all(part.path for parts in found.tables for part in parts):
        return spread_held(workers, found.read())
    return spread(workers, partial(_read_whole, found))


def _read_whole(found: Input) -> Any:
    require_visible(found.files.parts[0])
    return found.read()


def _are_paths(given: Any) -> bool:
    """A tuple may also be a graph and its features."""
    return isinstance(given, tuple) and all(isinstance(it, str | os.PathLike) for it in given)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
