"""A subgraph's events, for searches that measure them against what is usual in the whole log."""

from functools import cached_property
from typing import Any

import numpy as np

from owleye.cluster.forms.neighbours import adjacency_of
from owleye.cluster.subgraph import Subgraph
from owleye.data.events import Events
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import EventIndex


class PartitionedLog(IndexedLog):
    """It gives the figures of the whole. Nothing is searched in it."""

    @cached_property
    def users(self) -> Any:
        events: Any = self.events
        return adjacency_of(self.types.length, events.targets, events.sources).degree  # type: ignore[attr-defined]


class SubgraphLog(IndexedLog):
    graph: Subgraph

    @cached_property
    def index(self) -> EventIndex:
        return _CountedInTheWhole(self.events, len(self.types), self.graph.loads)

    @cached_property
    def users(self) -> np.ndarray:
        """0 where some are missing, so that no reason quotes too few."""
        users = super().users
        users[np.flatnonzero(~self.graph.complete)] = 0
        return users


class _CountedInTheWhole(EventIndex):
    def __init__(self, events: Events, nodes: int, counts: np.ndarray) -> None:
        super().__init__(events, nodes)
        self._counts = np.pad(counts, (0, nodes - len(counts)))

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        return np.maximum(super().counts(nodes), self._counts[nodes])
