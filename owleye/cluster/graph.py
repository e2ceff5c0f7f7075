"""A graph whose nodes, events and edges are partitioned. Its arrays are `Partitioned`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from owleye.arrays import lists
from owleye.cluster.forms.arrays import concatenate, full
from owleye.cluster.forms.lists import owners_of
from owleye.cluster.forms.neighbours import adjacency_of
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Range
from owleye.data.events import NO_SOURCE, NO_TARGET, Events
from owleye.data.graph import Graph


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedEvents(Events):
    def __post_init__(self) -> None:
        """Each part was checked where it was read."""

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


def loads_of(nodes: Length, sources: Any, targets: Any) -> Any:
    return lists.counted(sources, nodes) + lists.counted(targets, nodes)
