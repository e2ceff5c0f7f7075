"""The small part of a graph that is brought to the client: the suspects and their surroundings."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from owleye.arrays import lists
from owleye.arrays.operations import gathered
from owleye.cluster.graph import PartitionedGraph, each_edge_once
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.data.history import History

MAX_EVENTS = 250_000  # and no more than half of a log's, unless that is under MIN_EVENTS
MIN_EVENTS = 50_000
STEPS = (0.5, 1, 1, 1)  # the share that may be used up by the suspects, and by each further step from them


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subgraph(Graph):
    """Its nodes keep their order. Counts that a part cannot give come from the whole graph."""

    whole: Any = None  # the `PartitionedGraph`
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # their indices in that
    loads: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # their counts of events there

    @classmethod
    def of(cls, whole: PartitionedGraph, chosen: Events, others: np.ndarray) -> "Subgraph":
        """With some `chosen` events, their ends, and some `others`."""
        events = brought(chosen)
        nodes = np.unique(np.concatenate([events.sources, events.targets, others]))
        ends = nodes.searchsorted(events.sources), nodes.searchsorted(events.targets)
        names: dict[str, Any] = {
            name: getattr(whole, name) for name in ("columns", "name", "notes", "type_names")
        }
        for name in "types", "described":
            names[name] = None if getattr(whole, name) is None else getattr(whole, name)[nodes]
        names |= {"ids": whole.node_ids()[nodes], "listed_type": whole.listed_type}
        graph: Any = cls.from_edges(*ends, len(nodes), whole.features[nodes], **names)
        log = replace(events, sources=ends[0], targets=ends[1]) if whole.log else None
        # A part is no less a log because its own times or values happen to be equal.
        if log is not None and whole.log:
            vars(log).update(is_log=True, is_timed=whole.log.is_timed)
        parts: dict[str, Any] = {"events": log, "_checked": graph._checked | {"events": log}}
        return replace(graph, whole=whole, nodes=nodes, loads=whole.loads[nodes], **parts)

    @cached_property
    def complete(self) -> np.ndarray:
        ends = (
            (self.events.sources, self.events.targets) if self.events is not None else self.neighbours()[1:]
        )
        return np.asarray(sum(lists.counted(each, self.num_nodes) for each in ends) == self.loads)

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.asarray(self.whole.degrees[self.nodes])

    def usual_degree(self, code: int) -> float:
        return float(self.whole.usual_degree(code))

    def with_history(self, nodes: np.ndarray) -> tuple["Subgraph", np.ndarray]:
        """With the earlier events of as many of these nodes as there is room for, and which those are."""
        history, indices = self.whole.history, self.nodes[nodes]
        ends, count = (history.events.sources, history.events.targets), self.whole.num_nodes
        sizes = (lists.counted(ends[0], count) + lists.counted(ends[1], count))[indices]
        indices = _fitting(indices, sizes, MAX_EVENTS)
        events = brought(history.events.take(np.isin(ends[0], indices) | np.isin(ends[1], indices)))
        named, places = np.unique(np.r_[events.sources, events.targets], return_inverse=True)
        sources, targets = np.split(places, 2)
        numbers = np.where(np.isin(named, indices), self.nodes.searchsorted(named), -1)
        own = History(replace(events, sources=sources, targets=targets), history.start, history.since)
        return replace(self, history=own.renumbered(numbers)), self.nodes.searchsorted(indices)


def around(graph: PartitionedGraph, suspects: np.ndarray, candidates: Any) -> Events:
    """The events to bring: all those of the first suspects, then of the nodes near them.

    Of those nodes, the `candidates` for groups go first, and then the neighbours of the highest suspects.
    """
    events, loads = graph.log or each_edge_once(graph), graph.loads
    room = int(np.clip(len(events) // 2, MIN_EVENTS, MAX_EVENTS))
    chosen, waiting, done = np.zeros_like(events.sources, bool), _first_of_each(suspects), suspects[:0]
    for share in STEPS:
        added = _fitting(waiting, loads[waiting], share * room - int(chosen.sum()))
        if not len(added):
            break
        own = np.isin(events.sources, added) | np.isin(events.targets, added)
        chosen, done = chosen | own, np.r_[done, added]
        ends = np.array([gathered(each[own]) for each in (events.sources, events.targets)])
        near, far = ends.ravel(), ends[::-1].ravel()
        new = np.isin(near, added) & ~np.isin(far, done)
        turns = added.argsort()[np.sort(added).searchsorted(near[new])]
        waiting = _first_of_each(
            np.r_[waiting[~np.isin(waiting, added)], far[new][turns.argsort(kind="stable")]]
        )
        waiting = waiting[np.argsort(~candidates[waiting], kind="stable")]
    return events.take(chosen)


def brought(events: Events) -> Events:
    """Partitioned events, in this process."""
    given = events.times, events.relations, events.missing
    times, relations, missing = (None if each is None else gathered(each) for each in given)
    values = {name: gathered(each) for name, each in events.values.items()}
    ends = gathered(events.sources), gathered(events.targets)
    return Events(*ends, times, values, relations, events.relation_names, missing)


def _fitting(nodes: np.ndarray, sizes: np.ndarray, left: float) -> np.ndarray:
    """Those whose events fit in what is left, in their order. The later a node, the fewer it may have."""
    order = np.argsort(sizes * np.arange(1.0, len(sizes) + 1), kind="stable")
    return np.asarray(nodes[np.sort(order[np.cumsum(sizes[order]) <= left])])


def _first_of_each(nodes: np.ndarray) -> np.ndarray:
    return nodes[np.sort(np.unique(nodes, return_index=True)[1])]
