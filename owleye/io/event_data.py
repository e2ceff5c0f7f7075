"""Which columns of the events are their time, values, relation and labels. Every reader asks here."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED, checked_labels
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.io import headings
from owleye.io.errors import listing, quote
from owleye.io.fields import describe_labels, looks_like_ids

MAX_RELATIONS = 200
MAX_UNNAMED_VALUES = 4  # among more columns than this, those named like an amount are the values
LABEL_RULE = (
    "from events to nodes: the source of an anomalous event is anomalous, its target is unlabelled, "
    "and other nodes of the sources' types are normal if they have a normal event"
)


class EventData:
    """Gathers the columns, and says what became of each."""

    def __init__(self, time: str | None = None) -> None:
        self.time = time  # the column that the user named
        self.labels: tuple[str, np.ndarray] | None = None
        self.relations: tuple[str, np.ndarray, list[str]] | None = None
        self._times: dict[str, np.ndarray] = {}
        self._values: dict[str, np.ndarray] = {}
        self._unused: dict[str, list[str]] = defaultdict(list)

    def skip(self, name: str, reason: str) -> None:
        self._unused[reason].append(name)

    def add_times(self, name: str, values: np.ndarray) -> None:
        if np.isnan(values).all():
            self.skip(name, "empty")
        else:
            self._times[name] = values

    def add_array(self, name: str, values: Any) -> None:
        """Numbers of any shape, with a row for each event."""
        values = values.toarray() if sp.issparse(values) else values
        if values.dtype.kind not in "biuf":
            return self.skip(name, "not numbers")
        values = values.reshape(len(values), values.size // max(len(values), 1))
        if values.shape[1] == 1:
            return self._add_column(name, values[:, 0])
        if headings.is_id(name) or headings.is_label(name, few_values=True):
            return self.skip(name, "like an id or a label")
        for at, column in enumerate(values.T):
            self._values[f"{name}[{at}]"] = column

    def _add_column(self, name: str, values: np.ndarray) -> None:
        if name == self.time or headings.is_time(name):
            return self.add_times(name, values.astype(np.float64))
        if headings.is_relation(name) and self.relations is None:
            names, codes = np.unique(values, return_inverse=True)
            if len(names) <= MAX_RELATIONS:
                self.relations = quote(name), codes, [f"{each:g}" for each in names.tolist()]
                return None
        if (
            self.labels is None
            and headings.label_candidates([name])
            and np.isin(values[values == values], (-1, 0, 1)).all()
        ):
            self.labels = name, checked_labels(values, len(values))
        elif reason := _why_no_value(name, values):
            self.skip(name, reason)
        else:
            self._values[name] = values

    def events(self, sources: np.ndarray, targets: np.ndarray) -> Events:
        """Call once, after the last column."""
        if self.time is None and self._times:
            # Of a time in seconds and the same in days, the finer.
            self.time = max(
                self._times, key=lambda name: len(self._times) == 1 or len(np.unique(self._times[name]))
            )
        if self.time is not None and self.time not in self._times:
            raise ValueError(f"--time: {quote(self.time)} holds no times; write dates or plain numbers")
        for name in self._times:
            if name != self.time:
                self.skip(name, "another time; choose with --time")
        if len(self._values) > MAX_UNNAMED_VALUES and any(map(headings.is_amount, self._values)):
            for name in [name for name in self._values if not headings.is_amount(name)]:
                self.skip(name, f"one of over {MAX_UNNAMED_VALUES} numbers, and not named like an amount")
                del self._values[name]
        _, codes, names = self.relations or ("", None, [])
        return Events(sources, targets, self._times.get(self.time or ""), self._values, codes, tuple(names))

    def described(self, graph: Graph, events: Events) -> Graph:
        """`graph` with notes on its events, and with labels from them if it has none of its own."""
        notes, labels = [], graph.labels
        if self.time is not None:
            notes.append(f"time: {quote(self.time)}{_gaps(self._times[self.time])}")
        if events.values:
            gaps = [f"{quote(name)}{gaps}" for name, each in events.values.items() if (gaps := _gaps(each))]
            notes.append("; ".join([f"values: {listing(events.values)}", *gaps[:5]]))
        if self.relations is not None:
            notes.append(f"relations, from {self.relations[0]}: {listing(events.relation_names)}")
        if graph.events is not None and graph.log is None:
            notes.append(f"scored as an undirected graph: {_why_no_log(events)}")
        if self.labels is not None and labels is not None:
            self.skip(self.labels[0], "the nodes have labels of their own")
        elif self.labels is not None:
            labels = _labels_of_sources(graph, events, self.labels[1])
            notes += [describe_labels(self.labels[0], labels), f"labels, {LABEL_RULE}"]
        notes += [
            f"edge columns not used ({why}): {listing(names, None)}" for why, names in self._unused.items()
        ]
        return replace(graph, labels=labels, notes=(*graph.notes, *notes))


def _labels_of_sources(graph: Graph, events: Events, labels: np.ndarray) -> np.ndarray:
    """The target of a fraud may be an accomplice or a victim, so it gets no label."""
    types = np.zeros(graph.num_nodes, int) if graph.types is None else graph.types
    found = np.full(graph.num_nodes, UNLABELLED, np.int8)
    found[events.sources[labels == 0]] = found[events.targets[labels == 0]] = 0
    found[~np.isin(types, types[events.sources])] = found[events.targets[labels == 1]] = UNLABELLED
    found[events.sources[labels == 1]] = 1
    return found


def _why_no_value(name: str, values: np.ndarray) -> str | None:
    if headings.is_code(name):
        return "a code"
    if headings.is_id(name) or name.startswith("_"):
        return "an id"
    if headings.is_label(name, few_values=True) and headings.is_label(name, len(np.unique(values)) <= 4):
        return "like a label"
    if np.isnan(values).all():
        return "empty"
    return "an id" if looks_like_ids(name, values) else None


def _why_no_log(events: Events) -> str:
    if events.times is None and not events.values:
        return "the edges have no time and no value, so their directions and repeats are ignored"
    return "the edges have no times to tell apart, and their values are all equal or are the same both ways"


def _gaps(values: np.ndarray) -> str:
    empty = int(np.isnan(values).sum())
    return f" is empty in {empty:,} events, which still count" if empty else ""
