"""Dictionaries of patterns (Eq. 9). A pattern is a row of a node table, so it outlives any fine-tuning."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from owleye.statistics.table import NodeTable

REAL_ATTRIBUTES, REAL_EVENTS = "real attributes", "real events"
CHANNELS = ("attributes", "structure", "events", REAL_ATTRIBUTES, REAL_EVENTS)
EVERY_CHANNEL = -1
OWN = "this graph"
KNOWN = "known nodes"


@dataclass(frozen=True)
class LogSummary:
    """What tells that another window is of the same log."""

    pace: float  # events in a unit of time
    quantiles: dict[str, tuple[float, ...]]  # of each column of the events


@dataclass(frozen=True, eq=False)
class CaseColumns:
    """What lets the labelled cases of one graph be used on another graph like it."""

    names: tuple[str, ...]
    values: torch.Tensor  # [patterns, views, columns] float16: Gaussian ranks, then means over neighbours
    quantiles: torch.Tensor  # [columns, levels]: how each column was distributed
    log: LogSummary | None = None


@dataclass(frozen=True, eq=False)
class Dictionary:
    name: str
    rows: torch.Tensor  # [patterns, row width], NaN where a statistic does not apply
    labels: torch.Tensor  # [patterns] int8: 1 anomalous, 0 normal, or UNLABELLED, which counts as normal
    nodes: tuple[str, ...]  # what each pattern is called in its source
    # [patterns] where each is used: a place in CHANNELS, or EVERY_CHANNEL
    channels: torch.Tensor | None = None
    kind: str | None = None  # of anomaly, if all the patterns are of one
    cases: CaseColumns | None = None  # set if the patterns are cases, used only on graphs like their own
    node_type: str | None = None  # set if the patterns were added, not trained with
    has_ids: bool = False  # whether `nodes` are the ids of a user's graph

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def anomalous(self) -> int:
        return int((self.labels == 1).sum())

    @property
    def is_added(self) -> bool:
        return bool(self.cases or self.node_type)

    def without_ids(self) -> "Dictionary":
        """With numbers for names, so that a model file names nobody."""
        word = "case" if self.cases else "pattern"
        numbers = tuple(f"{word} {at + 1}" for at in range(len(self)))
        return replace(self, nodes=numbers, has_ids=False) if self.has_ids else self

    @classmethod
    def of(cls, name: str, table: NodeTable, nodes: np.ndarray, labels: np.ndarray) -> "Dictionary":
        """The patterns of some nodes of a table. `labels` has one entry for each of `nodes`."""
        names = tuple(map(str, table.ids[nodes].tolist()))
        return cls(name, table.rows(nodes), torch.tensor(labels, dtype=torch.int8), names, has_ids=True)
