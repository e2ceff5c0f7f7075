"""A graph whose nodes, events and edges are partitioned. Its arrays are `Partitioned`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.arrays import lists, sorting
from owleye.arrays.arrow import places_in
from owleye.cluster.forms.arrays import concatenate, full
from owleye.cluster.forms.lists import owners_of
from owleye.cluster.forms.neighbours import adjacency_of, by_load
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Range, apply, form_of
from owleye.data.checks import MAX_COUNT
from owleye.data.events import NO_SOURCE, NO_TARGET, Events, events_of
from owleye.data.graph import Graph
from owleye.data.history import History
from owleye.data.ids import TEXT, spelled_ids
from owleye.data.node_types import with_sides

EVENT_ARRAYS = "sources", "targets", "times", "relations", "missing"
NODE_ARRAYS = "features", "ids", "types", "described"


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedEvents(Events):
    def __post_init__(self) -> None:
        """Each part was checked where it was read."""

    def evened(self) -> "PartitionedEvents":
        own: Any = self
        length = Length.for_rows(own.sources.workers, len(self))
        arrays = {
            name: it.aligned(length) for name in EVENT_ARRAYS if (it := getattr(self, name)) is not None
        }
        return replace(self, **arrays, values={name: it.aligned(length) for name, it in own.values.items()})

    def completed(self, nodes: Any) -> tuple[Events, Any]:
        """The further nodes have partitions of their own, after the real ones."""
        if self.missing is None:
            return self, Range(nodes)
        missing: Any = self.missing
        lacks: Any = [
            lists.counted(self.sources[missing == side], nodes) > 0 for side in (NO_SOURCE, NO_TARGET)
        ]
        starts: Any = lists.starts_of(lacks[0].astype(np.int32) + lacks[1])
        first = starts.of_lists(
            lambda own, before: own[:-1] + before, (starts.entries.bounds[:-1] + nodes).tolist()
        )
        sources = np.where(missing == NO_SOURCE, first[self.sources], self.sources)
        targets = np.where(missing == NO_TARGET, (first + lacks[0])[self.sources], self.targets)
        owners = concatenate([Range(nodes), owners_of(starts)])
        return replace(self, sources=sources, targets=targets, missing=None), owners


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedGraph(Graph):
    """In place of a DGL graph, `dgl` is an `Adjacency`. Each partition makes its own DGL block of that."""

    is_partitioned = True

    def __post_init__(self) -> None:
        """Each part was checked where it was read."""

    @classmethod
    def linked(
        cls, sources: Any, targets: Any, nodes: Length, features: Any, **parts: Any
    ) -> "PartitionedGraph":
        apart = sources != targets
        sources, targets = sources[apart], targets[apart]
        return cls(
            adjacency_of(nodes, concatenate([sources, targets]), concatenate([targets, sources])),
            features,
            **parts,
        )

    @property
    def num_nodes(self) -> Any:
        return self.dgl.starts.lists

    @cached_property
    def num_listed(self) -> Any:
        if self.listed_type is None:
            return self.num_nodes
        listed: Any = self.types == self.type_names.index(self.listed_type)
        return listed.chosen()

    @property
    def num_edges(self) -> int:
        return len(self.dgl.nodes) // 2

    @property
    def loads(self) -> Any:
        """The length of each node's lists."""
        return loads_of(self.num_nodes, self.log.sources, self.log.targets) if self.log else self.dgl.degree

    def neighbours(self) -> tuple[Any, Any]:
        return self.dgl.starts, self.dgl.nodes

    def node_ids(self) -> Any:
        return Range(self.num_nodes) if self.ids is None else self.ids

    def type_codes(self) -> Any:
        return full(self.num_nodes, 0) if self.types is None else self.types

    def node_types(self) -> Any:
        names = np.array(("node",) if self.types is None else self.type_names, object)
        return apply(names.take, self.type_codes())

    def listed_ids(self) -> Any:
        ids = self.node_ids()[: self.num_listed]
        return ids if self.listed_type is None else _plain_ids(ids)

    def directed_edges(self) -> Events:
        return self.events or PartitionedEvents(owners_of(self.dgl.starts), self.dgl.nodes)  # type: ignore[arg-type]

    def among(self, chosen: Any, events: Events | None = None, history: History | None = None) -> Graph:
        if events is None and self.events is None:
            events = self.directed_edges()
        return super().among(chosen, events, history)

    def listing(self, node_type: str) -> Graph:
        graph = super().listing(node_type)
        graph._require_listed_first()
        return graph

    @cached_property
    def _index(self) -> Any:
        return _IdIndex(spelled_ids(self.node_ids()))


@dataclass(frozen=True)
class _IdIndex:
    names: Any

    def find(self, names: list[str]) -> np.ndarray:
        return places_in(pa.array(names, TEXT), self.names)


@form_of(events_of)
def _events_of(sources: Any, targets: Any, times: Any, values: Any, **more: Any) -> Events:
    if len(sources) > MAX_COUNT:
        raise ValueError(f"the graph has {len(sources):,} events; the limit is {MAX_COUNT:,}")
    names = tuple(more.pop("relation_names", ()))
    codes = {name: it.astype(np.min_scalar_type(len(names))) for name, it in more.items() if it is not None}
    if "missing" in codes:
        codes["missing"] = codes["missing"].astype(np.uint8)
    return PartitionedEvents(sources, targets, times, values, relation_names=names, **codes)


@form_of(Graph.from_events.__func__)  # type: ignore[attr-defined]
def _from_events(
    _: Any, events: Any, count: Length, features: Any, labels: Any = None, **names: Any
) -> Graph:
    events = events.evened()
    names = with_sides(events, count, names) | {"features": features, "labels": labels}
    names |= {it: tuple(names[it]) for it in ("columns", "notes", "type_names") if names.get(it) is not None}
    if names.get("types") is not None:
        names["types"] = names["types"].astype(np.min_scalar_type(len(names["type_names"])))
    if names.get("described") is not None and names["described"].all():
        names["described"] = None
    if history := names.get("history"):
        names["history"] = replace(history, events=history.events.evened())
    nodes, names["ids"] = by_load(loads_of(count, events.sources, events.targets)), _plain_ids(names["ids"])
    names |= {it: names[it].aligned(nodes) for it in (*NODE_ARRAYS, "labels") if names.get(it) is not None}
    graph = PartitionedGraph.linked(events.sources, events.targets, nodes, **names)
    return (
        graph
        if events.is_bare and _lists_each_edge_both_ways(events, graph)
        else replace(graph, events=events)
    )


def _lists_each_edge_both_ways(events: Events, graph: Graph) -> bool:
    if len(events) != 2 * graph.num_edges or (events.sources == events.targets).any():
        return False
    return len(np.unique(sorting.pair_keys(events.sources, events.targets))) == len(events)


def _plain_ids(ids: Any) -> Any:
    """As int64, if all are whole numbers."""
    whole = ids.dtype == object and all(ids.workers.results(_are_whole, ids.blocks))
    return ids.astype(np.int64) if whole else ids


def _are_whole(ids: np.ndarray) -> bool:
    return all(isinstance(id, int) and -(2**63) <= id < 2**63 for id in ids)


def loads_of(nodes: Length, sources: Any, targets: Any) -> Any:
    return lists.counted(sources, nodes) + lists.counted(targets, nodes)


def each_edge_once(graph: Graph) -> Events:
    """Of the undirected view, partitioned if that is."""
    starts, others = graph.neighbours()
    owners = lists.owners_of(starts)
    return events_of(owners[ahead := owners < others], others[ahead], None, {})
