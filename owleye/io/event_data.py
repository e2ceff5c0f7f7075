"""Which columns of the events are their time, values, relation and labels. Every reader asks here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED, checked_labels
from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.io import event_times, headings
from owleye.io.errors import listing, quote
from owleye.io.fields import describe_labels, looks_like_ids
from owleye.io.roles import Roles

MAX_RELATIONS = 200
MAX_UNNAMED_VALUES = 4
LABEL_RULE = (
    "from events to nodes: the source of an anomalous event is anomalous, its target is unlabelled, "
    "and other nodes of the sources' types are normal if they have a normal event"
)


class EventData:
    """Gathers the columns, and says what became of each."""

    def __init__(self, names: Sequence[str], roles: Roles) -> None:
        self.time = roles.time and headings.require(names, roles.time, "--time")
        self.values = [headings.require(names, each, "--value") for each in roles.values]
        self.label = roles.label and headings.find(names, roles.label)
        self.ignored = {
            headings.find(names, each) for entry in roles.ignore for each in (entry, *entry.split(","))
        }
        if both := [name for name in (self.time, self.label, *self.values) if name and name in self.ignored]:
            raise ValueError(f"{quote(both[0])} is named by --ignore and by another option")
        self.labels: tuple[str, np.ndarray] | None = None
        self.relations: tuple[str, np.ndarray, list[str]] | None = None
        self.clock: str | None = None  # a column of `add_times` that holds the time of day
        self._times: dict[str, np.ndarray] = {}
        self._values: dict[str, np.ndarray] = {}
        self._notes: list[str] = []
        self._unused: dict[str, list[str]] = defaultdict(list)

    def skip(self, name: str, reason: str) -> None:
        if name == self.time or name in self.values:
            raise ValueError(f"the column {quote(name)} cannot be used: {reason}")
        self._unused[reason].append(name)

    def add_times(self, name: str, values: np.ndarray) -> None:
        if np.isnan(values).all() or name in self.values:
            self.skip(name, "it holds dates" if name in self.values else "empty")
        else:
            self._times[name] = values

    def add_array(self, name: str, values: Any) -> None:
        """Numbers of any shape, with a row for each event."""
        values = values.toarray() if sp.issparse(values) else values
        if values.dtype.kind not in "biuf" or name in self.ignored:
            return self.skip(name, "--ignore" if name in self.ignored else "not numbers")
        values = values.reshape(len(values), values.size // max(len(values), 1))
        if values.shape[1] == 1:
            return self._add_column(name, values[:, 0])
        if name not in self.values and (self.values or headings.is_id(name) or headings.is_label(name, True)):
            return self.skip(name, "not named by --value" if self.values else "like an id or a label")
        for at, column in enumerate(values.T):
            self._values[f"{name}[{at}]"] = column

    def _add_column(self, name: str, values: np.ndarray) -> None:
        like_labels = not self.label and self.labels is None and headings.label_candidates([name])
        if name in self.values:
            self._values[name] = values
        elif name == self.label or (like_labels and np.isin(values[~np.isnan(values)], (-1, 0, 1)).all()):
            self.labels = name, checked_labels(values, len(values))
        elif name == self.time or headings.is_time(name):
            if values.dtype == np.float32 and np.fmax.reduce(values, initial=0) > 2**24:
                self._notes.append(f"time: {quote(name)} is float32, which has rounded it")
            self.add_times(name, values.astype(np.float64))
        elif (
            headings.is_relation(name) and self.relations is None and len(np.unique(values)) <= MAX_RELATIONS
        ):
            names, codes = np.unique(values, return_inverse=True)
            self.relations = quote(name), codes, [str(each).removesuffix(".0") for each in names.tolist()]
        elif reason := "not named by --value" if self.values else _why_no_value(name, values):
            self.skip(name, reason)
        else:
            self._values[name] = values

    def events(self, sources: np.ndarray, targets: np.ndarray) -> Events:
        """Call once, after the last column."""
        found = event_times.candidates(self._times, self.clock)
        chosen = event_times.choose(found, self.time) or ()
        if self.time and not chosen:
            raise ValueError(f"--time: {quote(self.time)} holds no times; write dates or plain numbers")
        if chosen:
            self._notes.insert(0, f"time: {listing(chosen)}{_gaps(found[chosen])}")
        for name in self._times:
            if name not in chosen:
                self.skip(name, "another time; choose with --time")
        if not self.values and any(map(headings.is_amount, self._values)):
            # Beside an amount, whole numbers are mostly codes, and a long row describes the accounts.
            many = len(self._values) > MAX_UNNAMED_VALUES
            for name, values in list(self._values.items()):
                if not headings.is_amount(name) and (many or not np.nan_to_num(values % 1.0).any()):
                    self.skip(name, "not named like an amount; add it with --value")
                    del self._values[name]
        _, codes, names = self.relations or ("", None, [])
        return Events(sources, targets, found.get(chosen), self._values, codes, tuple(names))

    def described(self, graph: Graph, events: Events) -> Graph:
        """`graph` with notes on its events, and with labels from them for the types that have none."""
        notes, labels = list(self._notes), graph.labels
        if events.values:
            gaps = [f"{quote(name)}{gaps}" for name, each in events.values.items() if (gaps := _gaps(each))]
            notes.append("; ".join([f"values: {listing(events.values)}", *gaps[:5]]))
        if self.relations is not None:
            notes.append(f"relations, from {self.relations[0]}: {listing(events.relation_names)}")
        if graph.events is not None and graph.log is None:
            notes.append(f"scored as an undirected graph: {_why_no_log(events)}")
        if self.labels is not None:
            types = graph.type_codes()
            own = np.full(graph.num_nodes, UNLABELLED) if labels is None else labels
            taken = np.isin(types, types[own != UNLABELLED])
            found = np.where(taken, UNLABELLED, _labels_of_sources(types, events, self.labels[1]))
            if taken.any() and (found == UNLABELLED).all():
                self.skip(self.labels[0], "the nodes have labels of their own")
            else:
                labels = np.where(taken, own, found)
                notes += [describe_labels(self.labels[0], found), f"labels, {LABEL_RULE}"]
        notes += [
            f"edge columns not used ({why}): {listing(names, None)}" for why, names in self._unused.items()
        ]
        return replace(graph, labels=labels, notes=(*graph.notes, *notes))


def _labels_of_sources(types: np.ndarray, events: Events, labels: np.ndarray) -> np.ndarray:
    """The target of a fraud may be an accomplice or a victim, so it gets no label."""
    found = np.full(len(types), UNLABELLED, np.int8)
    found[events.sources[labels == 0]] = found[events.targets[labels == 0]] = 0
    found[~np.isin(types, types[events.sources])] = found[events.targets[labels == 1]] = UNLABELLED
    found[events.sources[labels == 1]] = 1
    return found


def _why_no_value(name: str, values: np.ndarray) -> str | None:
    if headings.is_code(name):
        return "a code"
    if headings.is_id(name) or headings.names_things(name) or name.startswith("_"):
        return "an id"
    if headings.is_label(name, few_values=True) and headings.is_label(name, len(np.unique(values)) <= 4):
        return "like a label"
    if headings.is_outcome(name):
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
