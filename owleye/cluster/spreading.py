"""Partitions a graph that one process holds whole: one from the caller, or from a file that has no parts."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pyarrow as pa

from owleye.cluster.column import Column
from owleye.cluster.exchange import whole
from owleye.cluster.forms.neighbours import NODE_LOAD, by_load
from owleye.cluster.graph import (
    EVENT_ARRAYS,
    NODE_ARRAYS,
    PartitionedEvents,
    PartitionedGraph,
    each_edge_once,
    loads_of,
)
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned
from owleye.cluster.tasks import joined, outcome, raised
from owleye.cluster.workers import Workers
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.data.history import History

_NAMES = ("columns", "name", "notes", "type_names", "listed_type", "roles", "is_window")


def spread(workers: Workers, load: Callable[[], Graph]) -> PartitionedGraph:
    """One worker calls `load`, and hands out the rows."""
    held = workers.map(lambda _: outcome(lambda: _arrays(load())), [None])
    ((names, sizes),) = raised(workers.results(_outline, held))

    def part(name: str, length: Length) -> Partitioned:
        rows = Partitioned(Length(workers, [sizes[name]]), workers.map(lambda it: it[1][name], held))
        return rows.aligned(length)

    return _assembled(workers, names, sizes, part)


def spread_held(workers: Workers, graph: Graph) -> PartitionedGraph:
    """This process has the graph, and sends each worker its rows."""
    names, sizes = _outline(held := _arrays(graph))
    return _assembled(workers, names, sizes, lambda name, length: handed_out(workers, held[1][name], length))


def handed_out(workers: Workers, rows: Any, length: Length | None = None) -> Any:
    """The scheduler keeps each partition with its task, so that it can be sent again if a worker is lost."""
    length = Length.for_rows(workers, len(rows)) if length is None else length
    parts = [joined([rows[slice(*ends)]]) for ends in pairwise(length.bounds.tolist())]
    return (Column if isinstance(rows, pa.Array) else Partitioned)(length, workers.map(whole, parts))


def _assembled(
    workers: Workers, names: dict[str, Any], sizes: dict[str, int], rows: Callable[[str, Length], Any]
) -> PartitionedGraph:
    partitions = workers.partitions_for(sizes["sources"] + NODE_LOAD * sizes["features"] / 2)

    def part(name: str) -> Any:
        return rows(name, Length.even(workers, sizes[name], partitions)) if name in sizes else None

    def events(prefix: str) -> PartitionedEvents:
        arrays = {name: part(prefix + name) for name in EVENT_ARRAYS}
        values = {name: part(f"{prefix}values {name}") for name in names["values"]}
        return PartitionedEvents(**arrays, values=values, relation_names=names["relation_names"])

    own = events("")
    nodes = by_load(loads_of(Length.even(workers, sizes["features"], partitions), own.sources, own.targets))
    columns = {name: rows(name, nodes) for name in NODE_ARRAYS if name in sizes}
    history = History(events("earlier "), *names["history"]) if "history" in names else None
    return PartitionedGraph.linked(
        own.sources,
        own.targets,
        nodes,
        events=own if names["is_log"] else None,
        history=history,
        **columns,
        **{name: names[name] for name in _NAMES},
    )


def _arrays(graph: Graph) -> tuple[dict[str, Any], dict[str, Any]]:
    """What is short, and the arrays by name."""

    def of_events(prefix: str, events: Events) -> dict[str, Any]:
        own = {name: getattr(events, name) for name in EVENT_ARRAYS}
        return {
            prefix + name: it
            for name, it in (own | {f"values {k}": v for k, v in events.values.items()}).items()
        }

    names = {name: getattr(graph, name) for name in _NAMES} | {"is_log": graph.log is not None}
    events = graph.log or each_edge_once(graph)
    names |= {"values": [*events.values], "relation_names": events.relation_names}
    arrays = {name: getattr(graph, name) for name in NODE_ARRAYS} | of_events("", events)
    if graph.history and graph.log:
        names["history"] = graph.history.start, graph.history.since
        arrays |= of_events("earlier ", graph.history.events)
    return names, {name: it for name, it in arrays.items() if it is not None}


def _outline(held: Any) -> Any:
    if isinstance(held, ValueError):
        return held
    return held[0], {name: array.shape[0] for name, array in held[1].items()}
