"""Partitions a graph that one process holds whole: one from the caller, or from a file that has no parts."""

from collections.abc import Callable
from typing import Any

from owleye.arrays import lists
from owleye.cluster.forms.neighbours import NODE_LOAD, by_load
from owleye.cluster.graph import PartitionedEvents, PartitionedGraph, loads_of
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned
from owleye.cluster.workers import Workers
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.data.history import History

_NAMES = ("columns", "name", "notes", "type_names", "listed_type", "roles")


def spread(workers: Workers, load: Callable[[], Graph]) -> PartitionedGraph:
    """One worker calls `load`, and hands out the rows."""
    held = workers.map(lambda _: _arrays(load()), [None])
    ((names, sizes),) = workers.results(_outline, held)
    partitions = workers.partitions_for(sizes["sources"] + NODE_LOAD * sizes["features"] / 2)

    def part(name: str) -> Any:
        if name not in sizes:
            return None
        whole = Partitioned(Length(workers, [sizes[name]]), workers.map(lambda it: it[1][name], held))
        return whole.aligned(Length.even(workers, sizes[name], partitions))

    def events(prefix: str) -> PartitionedEvents:
        arrays = {
            name: part(prefix + name) for name in ("sources", "targets", "times", "relations", "missing")
        }
        values = {name: part(f"{prefix}values {name}") for name in names["values"]}
        return PartitionedEvents(**arrays, values=values, relation_names=names["relation_names"])

    own = events("")
    nodes = by_load(loads_of(Length.even(workers, sizes["features"], partitions), own.sources, own.targets))
    columns = {
        name: it.aligned(nodes)
        for name in ("features", "ids", "types", "described")
        if (it := part(name)) is not None
    }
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
        own = {
            name: getattr(events, name) for name in ("sources", "targets", "times", "relations", "missing")
        }
        return {
            prefix + name: it
            for name, it in (own | {f"values {k}": v for k, v in events.values.items()}).items()
        }

    names = {name: getattr(graph, name) for name in _NAMES} | {"is_log": graph.log is not None}
    events = graph.log or _each_edge_once(graph)
    names |= {"values": [*events.values], "relation_names": events.relation_names}
    arrays = {name: getattr(graph, name) for name in ("features", "ids", "types", "described")} | of_events(
        "", events
    )
    if graph.history and graph.log:
        names["history"] = graph.history.start, graph.history.since
        arrays |= of_events("earlier ", graph.history.events)
    return names, {name: it for name, it in arrays.items() if it is not None}


def _each_edge_once(graph: Graph) -> Events:
    starts, others = graph.neighbours()
    owners = lists.owners_of(starts)
    return Events(owners[owners < others], others[owners < others])


def _outline(held: tuple[dict[str, Any], dict[str, Any]]) -> tuple[dict[str, Any], dict[str, int]]:
    return held[0], {name: array.shape[0] for name, array in held[1].items()}
