"""With whom a node acted, and the events that show it best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from owleye.data.graph import Graph
from owleye.groups import Group
from owleye.ranking import highest_first
from owleye.tracing.log import IndexedLog
from owleye.tracing.words import EventWords

MAX_PARTNERS = 50  # outside a group
LARGEST = 5  # events that stand in if no search has found any


@dataclass(frozen=True)
class Event:
    source: Any  # None for an empty end
    target: Any
    time: float | None
    values: dict[str, float]
    text: str

    @classmethod
    def of(cls, words: EventWords, row: int) -> "Event":
        log, given = words.log, words.log.events
        source, target = (
            log.graph.id_of(it[row]) if it[row] < log.graph.num_nodes else None
            for it in (given.sources, given.targets)
        )
        time = None if given.times is None or np.isnan(given.times[row]) else float(given.times[row])
        return cls(source, target, time, log.totals(np.array([row])), words.line(row))


def telling_events(log: IndexedLog, node: int, behind_reason: np.ndarray, group: Group | None) -> np.ndarray:
    """The node's own among those behind its reason, else its group, else its largest. The largest first."""
    own = log.index.touching(np.array([node]))
    for events in behind_reason, *([group.rows] if group else []):
        if len(found := np.intersect1d(own, events)):
            return log.largest_first(found)
    return log.largest_first(own)[:LARGEST]


def partners_of(
    graph: Graph, node: int, named: np.ndarray, flagged: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """For a node in no group: those that its reason is about, else its flagged neighbours. Highest first."""
    found = named[(named != node) & (named < graph.num_nodes)]
    if not len(found):
        around = graph.neighbours_of(node)
        found = around[flagged[around]]
    return highest_first(found, scores)[:MAX_PARTNERS]
