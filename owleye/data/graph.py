"""The checked, frozen graph that every later step takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import scipy.sparse as sp
import torch

from owleye.arrays import sorting
from owleye.arrays.operations import is_partitioned, length, operation
from owleye.data import checks
from owleye.data.events import Events
from owleye.data.history import History
from owleye.data.id_index import IdIndex
from owleye.data.node_types import with_sides
from owleye.data.undirected import checked_structure, lists_each_edge_both_ways, undirected

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes with a type and columns, the events between them, and the undirected view of those events.

    The constructor checks each part and brings it to the form given below. It never changes its
    arguments, and shares their memory where they have that form already.

    >>> graph = Graph.from_edges([0, 1, 1], [1, 0, 1], 3, ids=["a", "b", "c"])
    >>> graph.num_edges, graph.locate(["c", "a"]).tolist()
    (1, [2, 0])
    """

    dgl: Any  # the undirected view: every linked pair both ways as int32 CSC, no self loops and no ndata
    features: np.ndarray | sp.csr_matrix  # [nodes, columns] finite float32; there may be no columns
    labels: np.ndarray | None = None  # [nodes] int8: 1 anomalous, 0 normal, UNLABELLED
    ids: np.ndarray | None = None  # [nodes] the user's names for the nodes: integers, or objects
    columns: tuple[str, ...] | None = None
    name: str = "graph"
    notes: tuple[str, ...] = ()  # what the reader used, and how
    events: Events | None = None  # None if the undirected view is all there is; see `from_events`
    types: np.ndarray | None = None  # [nodes] places in `type_names`; None if there is one type
    type_names: tuple[str, ...] = ()
    listed_type: str | None = None  # the only type to be ranked, if one was chosen; its nodes come first
    described: np.ndarray | None = None  # [nodes] False where the features are stand-ins for unknown ones
    roles: Mapping[str, Any] = field(default_factory=dict)  # how it was read; `read_graph` takes it back
    history: History | None = None  # the events before these, if the graph is a window of a log
    is_window: bool = False  # a part of a longer record, so that it may lack every node that the user knows
    # `dataclasses.replace` hands this on, so the large parts that it leaves alone are not checked again.
    _checked: dict[str, Any] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        def settle(name: str, check: Any) -> None:
            value = getattr(self, name)
            if name not in self._checked or self._checked[name] is not value:
                object.__setattr__(self, name, check(value))

        settle("dgl", checked_structure)
        nodes = self.num_nodes
        settle("features", lambda features: checks.checked_features(features, nodes))
        settle("ids", checks.checked_ids)
        settle("labels", lambda labels: None if labels is None else checks.checked_labels(labels, nodes))
        settle("columns", lambda columns: None if columns is None else tuple(map(str, columns)))
        settle("notes", tuple)
        settle(
            "described",
            lambda given: (
                None if given is None or np.all(given) else checks.checked_labels(given, nodes) == 1
            ),
        )
        settle("type_names", lambda names: tuple(map(str, names)))
        if self.types is not None:
            settle("types", lambda types: checks.checked_codes(types, nodes, self.type_names, "node types"))
        if self.events is not None and self._checked.get("events") is not self.events:
            raise ValueError("a graph's edges follow from its events: build it with Graph.from_events")
        self._require_listed_first()
        rows, width = self.features.shape
        if rows != nodes:
            raise ValueError(f"the features have {rows:,} rows, but the graph has {nodes:,} nodes")
        if self.ids is not None and len(self.ids) != nodes:
            raise ValueError(f"there are {len(self.ids):,} node ids for {nodes:,} nodes")
        if self.columns is not None and len(self.columns) != width:
            raise ValueError(f"there are {len(self.columns):,} column names for {width:,} feature columns")
        large = {name: getattr(self, name) for name in ("dgl", "features", "ids", "events")}
        object.__setattr__(self, "_checked", large)

    @classmethod
    @operation
    def from_events(
        cls, events: Events, nodes: int, features: Any = None, labels: Any = None, **names: Any
    ) -> "Graph":
        """Build a graph that keeps every event.

        Unless `types` are given, a log whose sources are never its targets gets two types of node.
        """
        structure = undirected(events.sources, events.targets, nodes)
        names = with_sides(events, nodes, names)
        redundant = events.is_bare and lists_each_edge_both_ways(events.sources, events.targets, structure)
        kept = None if redundant else events
        return cls(
            structure, features, labels, **names, events=kept, _checked={"dgl": structure, "events": kept}
        )

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, nodes: int, features: Any = None, labels: Any = None, **names: Any
    ) -> "Graph":
        """Build an undirected graph from node indices. Directions, repeats and self loops are ignored."""
        structure = undirected(sources, targets, nodes)
        return cls(structure, features, labels, **names, _checked={"dgl": structure})

    @classmethod
    def from_adjacency(
        cls, adjacency: Any, features: Any = None, labels: Any = None, **names: Any
    ) -> "Graph":
        """Build a graph from a scipy adjacency matrix, whose weights and directions are ignored."""
        return cls.from_edges(*checks.adjacency_edges(adjacency), features, labels, **names)

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {self.sizes()})"

    def sizes(self) -> str:
        events = f"{len(self.log):,} events on " if self.log else ""
        return (
            f"{self.num_nodes:,} nodes, {events}{self.num_edges:,} edges, {self.features.shape[1]:,} features"
        )

    @property
    def num_nodes(self) -> int:
        return int(self.dgl.num_nodes())

    @property
    def num_listed(self) -> int:
        """How many nodes are ranked: those of `listed_type`, else all."""
        return self.num_nodes if self.listed_type is None else int(self._is_listed().sum())

    @property
    def num_edges(self) -> int:
        """Each linked pair counts once."""
        return int(self.dgl.num_edges()) // 2

    @property
    def log(self) -> Events | None:
        """The events, if they are scored as such."""
        return self.events if self.events is not None and self.events.is_log else None

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """`starts, nodes`, not copied: `nodes[starts[i]:starts[i + 1]]` are i's neighbours, ascending."""
        starts, nodes, _ = self.dgl.adj_tensors("csc")
        return starts.numpy(), nodes.numpy()

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.neighbours()[0])

    def usual_degree(self, code: int) -> float:
        """The median among the linked nodes of the type at this place in `type_names`."""
        return sorting.median(self.degrees[(self.type_codes() == code) & (self.degrees > 0)].astype(float))

    @cached_property
    def complete(self) -> np.ndarray:
        """Which nodes have all their events here. In a cluster's subgraph, some have not."""
        return np.ones(self.num_nodes, bool)

    def adjacency(self) -> sp.csr_matrix:
        """The edges as a symmetric boolean matrix."""
        starts, nodes = self.neighbours()
        return sp.csr_matrix((np.ones(len(nodes), bool), nodes, starts), shape=(self.num_nodes,) * 2)

    def neighbours_of(self, node: int) -> np.ndarray:
        starts, nodes = self.neighbours()
        return nodes[starts[node] : starts[node + 1]]

    def links_among(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both ends of each link, both ways, as places in `nodes`. A hub costs no more than others."""
        (starts, ends), nodes = self.neighbours(), nodes.astype(np.int32)
        lists = (ends[starts[node] : starts[node + 1]] for node in nodes)
        found = [np.flatnonzero(it.searchsorted(nodes, "right") > it.searchsorted(nodes)) for it in lists]
        return np.repeat(np.arange(len(nodes)), [*map(len, found)]), np.concatenate(found)

    def node_ids(self) -> np.ndarray:
        """The user's names for the nodes, else their indices."""
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    def id_of(self, node: int) -> Any:
        return int(node) if self.ids is None else self.ids.item(node)

    def listed_ids(self) -> np.ndarray:
        """The ids of the nodes that are ranked: integers if they all are, whatever the other types have."""
        ids = self.node_ids()[: self.num_listed]
        return ids if self.listed_type is None else np.asarray(checks.checked_ids(ids))

    def type_codes(self) -> np.ndarray:
        """`types`, or 0 for every node if there is only one."""
        return np.zeros(self.num_nodes, int) if self.types is None else self.types

    def node_types(self) -> np.ndarray:
        """The name of each node's type, or "node" if there is only one."""
        if self.types is None:
            return np.array(["node"], object).repeat(self.num_nodes)
        return np.array(self.type_names, object)[self.types]

    def type_of(self, node: int) -> str:
        return "node" if self.types is None else self.type_names[self.types[node]]

    def event_table(self, rows: np.ndarray | None = None) -> "pd.DataFrame":
        """The events, or those at `rows`: `source` and `target` by id, `time`, `relation` and the values."""
        import pandas as pd

        events = self.directed_edges() if rows is None else self.directed_edges().take(rows)
        (events, owners), ids = events.completed(self.num_nodes), self.node_ids()
        if empty := len(owners) - len(ids):
            ids = np.append(ids.astype(object), [None] * empty)
        columns: dict[str, Any] = {"source": ids[events.sources], "target": ids[events.targets]}
        if events.times is not None:
            columns["time"] = events.times
        if events.relations is not None:
            columns["relation"] = np.array(events.relation_names, object)[events.relations]
        table = pd.concat([pd.DataFrame(columns), pd.DataFrame(events.values)], axis=1)
        return table if rows is None else table.set_axis(rows)

    def directed_edges(self) -> Events:
        """The events, else each edge of the undirected view both ways."""
        if self.events is not None:
            return self.events
        starts, nodes = self.neighbours()
        return Events(np.repeat(np.arange(self.num_nodes, dtype=np.int32), np.diff(starts)), nodes)

    def find(self, nodes: Iterable[Any]) -> np.ndarray:
        """The index of each named node, or -1. Names are compared as text: "17" and 17 are one node.

        Among several types `customer:17` names a node too, and so does `17` if no other type has it.
        """
        if isinstance(nodes, np.ndarray | torch.Tensor):
            nodes = nodes.tolist()
        names = [str(node.item() if isinstance(node, torch.Tensor) else node) for node in nodes]
        if self.ids is None and self.types is None:
            count = int(self.num_nodes)
            numbers = (int(name) if name.isdecimal() and len(name) < 11 else -1 for name in names)
            indices = [i if i < count and str(i) == n else -1 for i, n in zip(numbers, names, strict=True)]
            return np.array(indices, dtype=np.int64)
        found = self._index.find(names)
        if self.types is not None and len(lost := np.flatnonzero(found < 0)):
            found[lost] = self._find_respelled([names[at] for at in lost], self.types)
        return found

    def locate(self, nodes: Iterable[Any]) -> np.ndarray:
        """The index of each named node. A name that the graph lacks is a `ValueError`."""
        nodes = nodes.tolist() if isinstance(nodes, np.ndarray | torch.Tensor) else nodes
        names = [nodes] if isinstance(nodes, str) or not isinstance(nodes, Iterable) else list(nodes)
        indices = self.find(names)
        missing = np.flatnonzero(indices < 0)
        if len(missing):
            shown = ", ".join(repr(str(names[i])) for i in missing[:5])
            more = f" and {len(missing) - 5:,} more" if len(missing) > 5 else ""
            raise ValueError(f"{self.name} has no node {shown}{more}{self.naming_hint(names[missing[0]])}")
        return indices

    def naming_hint(self, name: object) -> str:
        """The end of a message about a node that was not found."""
        if self.ids is None:
            return f"; its nodes are numbered 0 to {self.num_nodes - 1}"
        spelled = [f"{kind}:{name}" for kind in self.type_names]
        found = [repr(each) for each, at in zip(spelled, self.find(spelled), strict=True) if at >= 0]
        return f"; write {' or '.join(found)}" if found else ""

    def subgraph(self, indices: Any, events: Events | None = None, history: History | None = None) -> "Graph":
        """The nodes at `indices`, in that order, with the events among them. They keep their names.

        `events` and their `history` take the place of the graph's own, and number the nodes as it does.
        """
        chosen = checks.checked_indices(indices, self.num_nodes, "the subgraph")
        if len(np.unique(chosen)) < len(chosen):
            raise ValueError("the subgraph names a node twice")
        return self.among(chosen, events, history)

    def among(self, chosen: Any, events: Events | None = None, history: History | None = None) -> "Graph":
        """`subgraph`, for indices that need no check."""
        events, history = (self.events, self.history) if events is None else (events, history)
        parts = self.features[chosen], None if self.labels is None else self.labels[chosen]
        names: dict[str, Any] = {"ids": self.node_ids()[chosen], "columns": self.columns, "name": self.name}
        names["described"] = None if self.described is None else self.described[chosen]
        if self.types is not None:
            names |= {"types": self.types[chosen], "type_names": self.type_names}
        if events is None:
            return Graph.from_adjacency(self.adjacency()[chosen][:, chosen], *parts, **names)
        numbers = sorting.inverse(chosen, self.num_nodes)
        names["history"] = history and history.renumbered(numbers)
        return Graph.from_events(events.renumbered(numbers), length(chosen), *parts, **names)

    def listing(self, node_type: str) -> "Graph":
        """The same graph, in which only one type is ranked. Its nodes move to the front."""
        listed = self.node_types() == node_type
        graph = self
        if not listed[: listed.sum()].all():
            graph = self.among(np.concatenate([np.flatnonzero(listed), np.flatnonzero(~listed)]))
        kept: dict[str, Any] = {"notes": self.notes, "roles": self.roles, "is_window": self.is_window}
        return replace(graph, **kept, listed_type=node_type)

    def _require_listed_first(self) -> None:
        if self.listed_type is not None and not self._is_listed()[: max(self.num_listed, 1)].all():
            raise ValueError(
                f"there must be nodes of the type {self.listed_type!r}, and they must come first"
            )

    def _is_listed(self) -> np.ndarray:
        if self.types is None or self.listed_type not in self.type_names:
            raise ValueError(f"the graph has no node type {self.listed_type!r}")
        return cast(np.ndarray, self.types == self.type_names.index(self.listed_type))

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self.node_ids())

    def _find_respelled(self, names: list[str], types: np.ndarray) -> np.ndarray:
        """With a type's name put in front of each name, or taken off it. Only one node may fit."""
        fits = []
        for code, kind in enumerate(self.type_names):
            prefix = f"{kind}:"
            bare = [name.removeprefix(prefix) for name in names]
            # An id that begins with its type is never written with it twice.
            once = np.array([name.startswith(prefix) and not name.startswith(2 * prefix) for name in names])
            longer = self._index.find([prefix + name for name in names])
            for found in longer, np.where(once, self._index.find(bare), -1):
                fits.append(np.where((found >= 0) & (types[found] == code), found, -1))
        return np.where((np.array(fits) >= 0).sum(axis=0) == 1, np.max(fits, axis=0), -1)


def on_one_machine(graph: Any) -> Any:
    if is_partitioned(graph):
        raise ValueError(
            f"{graph.name}: a graph on a cluster can be scored, but this needs it on one machine"
        )
    return graph
