"""One suspicious group."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from owleye.data.graph import Graph
from owleye.groups.summaries import of_events, of_links
from owleye.groups.suspects import Finding
from owleye.tracing.log import IndexedLog
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Group:
    number: int  # 1 for the most suspicious, as in the score table
    kind: str
    score: float  # the mean of its members'
    nodes: list[Any]  # the members' ids, highest score first
    span: tuple[float, float] | None  # the times of its first and its last event
    totals: dict[str, float]  # of its events' values, by column
    indices: np.ndarray = field(repr=False)  # of the members
    shared: np.ndarray = field(repr=False)  # the indices of what they share, such as a device
    rows: np.ndarray = field(repr=False)  # its events' places in `graph.event_table()`, in time order
    variety: str = field(repr=False)  # of its kind, which the summary depends on
    graph: Graph = field(repr=False)
    log: IndexedLog | None = field(repr=False)

    @classmethod
    def of(cls, number: int, found: Finding, score: float, graph: Graph, log: IndexedLog | None) -> "Group":
        members, rows, span, totals = found.members, found.events, None, {}
        if log is not None:
            if not len(rows):  # it was found by its links
                rows = log.index.of_all(members, "out")
                rows = rows[np.isin(log.events.targets[rows], members)]
            rows = log.in_time_order(np.sort(rows))
            times, totals = log.times[rows][~np.isnan(log.times[rows])], log.totals(rows)
            span = (float(times[0]), float(times[-1])) if log.events.is_timed and len(times) else None
        ids = [*map(graph.id_of, members)]
        return cls(
            number,
            found.kind,
            score,
            ids,
            span,
            totals,
            members,
            found.shared,
            rows,
            found.variety,
            graph,
            log,
        )

    def __str__(self) -> str:
        return f"Group {self.number}, {self.kind}: {self.summary()}"

    def summary(self, shown: Callable[[object], str] = str) -> str:
        """What its members did, in a sentence. `shown` writes the ids that it quotes."""
        nodes = NodeWords(self.graph, shown)
        if self.log is None:
            return of_links(nodes, self.indices, self.shared)
        return of_events(EventWords(self.log, nodes), self.variety or self.kind, self.indices, self.rows)

    @property
    def events(self) -> "pd.DataFrame":
        """The rows behind it. In a graph without events, they are its links, as `source` and `target`."""
        import pandas as pd

        if self.log is not None:
            return self.graph.event_table(self.rows)
        sources, targets = self.graph.node_ids()[self.links()]
        return pd.DataFrame({"source": sources, "target": targets})

    def links(self) -> np.ndarray:
        """[2, links] among the members and what they share, by index, each once."""
        nodes = np.r_[self.indices, self.shared]
        ends = np.array(self.graph.links_among(nodes))
        return np.asarray(nodes[ends[:, ends[0] < ends[1]]])
