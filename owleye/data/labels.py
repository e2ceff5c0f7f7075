"""Which values mean anomalous and which normal, and what the labels of events say about nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.arrays.operations import full, length, tallied
from owleye.data.checks import UNLABELLED, as_array
from owleye.data.events import NO_SOURCE, Events
from owleye.data.graph import Graph
from owleye.data.node_types import of_same_type

OTHER = 2  # a value that is no label
# What stands in an empty cell.
NO_WORD = ["", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "-", "--", "\u2013", "\u2014", "?", "."]
NO_NUMBER = [*NO_WORD, "na", "n.a.", "none", "nil", "missing", "unknown", "#div/0!", "#value!"]
TRUE, FALSE = ["true", "yes", "t", "y"], ["false", "no", "f", "n"]
ASK = "say what the values mean with --anomalous and --normal"
EVENT_RULE = (
    "labels, from events to nodes: the source of an anomalous event is anomalous, its target is unlabelled, "
    "and other nodes of the sources' types are normal if they have a normal event"
)

_ANOMALOUS = ["anomaly", "anomalous", "abnormal", "outlier", "fraud", "fraudulent", "illicit", "spam", "bad"]
_NORMAL = ["normal", "inlier", "legit", "legitimate", "genuine", "licit", "benign", "good", "ok", "clean"]
_USUAL = dict.fromkeys(["1", *TRUE, *_ANOMALOUS], 1) | dict.fromkeys(["0", *FALSE, *_NORMAL], 0)
_USUAL |= {"confirmed": 1, "cleared": 0, "-1": UNLABELLED}
_NO_LABEL = {*NO_NUMBER, "n.a", "unlabelled", "unlabeled"}


class AmbiguousLabelsError(ValueError):
    """The values could be labels in more than one way."""


@dataclass(frozen=True)
class Classes:
    """The values that the user says mean anomalous and normal. With none, 1 and 0 and their words do."""

    anomalous: Sequence[str] = ()
    normal: Sequence[str] = ()

    def labels(self, values: Sequence[str], column: str) -> np.ndarray:
        """1, 0, UNLABELLED or OTHER for each of a column's distinct values."""
        plain = list(map(_plain, values))
        given = self._given()
        present = set(plain) - (_NO_LABEL - given.keys())
        # One command may read two files, of which only one needs the options.
        plain_bits = "0" in present and present <= {"0", "1"} and not given.keys() <= {"0", "1"}
        plain_words = present <= _USUAL.keys() - {"0", "1", "-1"} and not present & given.keys()
        if not given or plain_words or (plain_bits and not present <= given.keys()):
            if present == {"1", "-1"}:
                raise AmbiguousLabelsError(
                    f"{column!r} holds only -1 and 1, and either may be the anomaly; give --anomalous -1 or "
                    "--anomalous 1, or --anomalous 1 --normal 0 if -1 means unlabelled"
                )
            given, rest = _USUAL, OTHER
        elif self.anomalous and self.normal:
            rest = UNLABELLED
            if len({given[it] for it in present & given.keys()}) < 2 and (others := present - {*given, "-1"}):
                raise AmbiguousLabelsError(
                    f"{column!r} lacks the values of --anomalous or of --normal, and holds {min(others)!r}"
                )
        else:
            others = present - given.keys()
            if len(others) > 1:
                given.setdefault("-1", UNLABELLED)
            if len(others - given.keys()) > 1:
                option = "--normal" if self.anomalous else "--anomalous"
                shown = ", ".join(map(repr, sorted(others)[:10]))
                raise AmbiguousLabelsError(f"{column!r} also holds {shown}; name some of them with {option}")
            rest = 0 if self.anomalous else 1
        return np.array([given.get(it, UNLABELLED if it in _NO_LABEL else rest) for it in plain], np.int8)

    def of_array(self, values: Any, nodes: int, name: str = "labels", marks: Any = None) -> np.ndarray:
        """From a row, a column, two one-hot columns or PyGOD's bit flags.

        Negative values, NaN and nodes whose `marks` are 0 are unlabelled.
        """
        values = as_array(values)
        if values.shape not in {(nodes,), (nodes, 1), (1, nodes), (nodes, 2)}:
            raise ValueError(f"the shape {values.shape} is not one anomaly label for each of {nodes:,} nodes")
        values = values.toarray() if sp.issparse(values) else values
        if values.shape == (nodes, 2):
            if not np.isin(values, (0, 1)).all() or values.all(axis=1).any():
                raise ValueError("the two columns are not one-hot")
            values = np.where(values.any(axis=1), values[:, 1], np.nan)
        values = values.ravel() if values.dtype.kind in "biuf" else values.ravel().astype(str)
        marked = np.ones(nodes, bool) if marks is None else np.ravel(marks) == 1
        distinct, codes = np.unique(values[marked], return_inverse=True)
        meanings = self.labels([str(it) for it in distinct.tolist()], name)
        if values.dtype.kind in "iuf" and (meanings == OTHER).any():
            meanings[distinct < 0] = UNLABELLED
            # Bit flags and a few classes take the same values. Only with flags are most nodes 0.
            if 3 * np.count_nonzero(values[marked] == 0) >= 2 * np.count_nonzero(values[marked] >= 0):
                meanings[np.isin(distinct, (2, 3))] = 1
        if (meanings == OTHER).any():
            raise ValueError(f"{len(distinct):,} distinct values look like classes; {ASK}")
        labels = np.full(nodes, UNLABELLED, np.int8)
        labels[marked] = meanings[codes]
        return labels

    def _given(self) -> dict[str, int]:
        anomalous, normal = (set(map(_plain, side)) for side in (self.anomalous, self.normal))
        if both := anomalous & normal:
            raise AmbiguousLabelsError(f"{min(both)!r} is named by both --anomalous and --normal")
        return dict.fromkeys(anomalous, 1) | dict.fromkeys(normal, 0)


def described(name: str, labels: np.ndarray) -> str:
    unlabelled, normal, anomalous = tallied(labels + 1, 3)
    rest = f", {unlabelled:,} unlabelled" if unlabelled else ""
    return f"labels: {name!r} ({anomalous:,} anomalous, {normal:,} normal{rest}); never used as features"


def of_nodes(
    graph: Graph, names: list[str], labels: list[int], where: Callable[[int], str]
) -> tuple[np.ndarray, dict[str, int]]:
    """Each node's label, and the labels of the names that the graph lacks. `where` gives a name's row."""
    if not names:
        return full(graph.num_nodes, UNLABELLED, np.int8), {}
    from owleye.data.ids import locate  # pyarrow loads only if there are labels

    indices = locate(graph, names, graph.roles.get("ids"))
    if indices.max() < 0 and not graph.is_window:
        raise no_match(graph, names)
    return labels_at(graph, indices, names, labels, where)


def no_match(graph: Graph, names: list[str]) -> ValueError:
    shown, hint = ", ".join(map(repr, names[:3])), graph.naming_hint(names[0])
    return ValueError(f"no known label matches a node: {graph.name} has no node {shown}{hint}")


def labels_at(
    graph: Graph, indices: np.ndarray, names: list[str], labels: list[int], where: Callable[[int], str]
) -> tuple[np.ndarray, dict[str, int]]:
    """As `of_nodes`, for names whose `indices` are known."""
    given, absent = dict[int, int](), dict[str, int]()
    for at, (index, name, label) in enumerate(zip(indices.tolist(), names, labels, strict=True)):
        if index < 0:
            absent[name] = label
        elif given.setdefault(index, label) != label:
            raise ValueError(f"{where(at)}: node {name!r} is given both labels")
    found = full(graph.num_nodes, UNLABELLED, np.int8)
    found[np.fromiter(given, int)] = np.fromiter(given.values(), np.int8)
    return found, absent


def from_events(types: np.ndarray, events: Events, labels: np.ndarray) -> np.ndarray:
    """The target of a fraud may be an accomplice or a victim, so it gets no label."""
    sent = full(length(labels), True) if events.missing is None else events.missing != NO_SOURCE
    found = full(length(types), UNLABELLED, np.int8)
    found[events.sources[labels == 0]] = found[events.targets[labels == 0]] = 0
    found[~of_same_type(types, events.sources[sent])] = found[events.targets[labels == 1]] = UNLABELLED
    found[events.sources[sent & (labels == 1)]] = 1
    return found


def _plain(value: str) -> str:
    text = value.strip().rstrip(".").casefold()
    try:
        return f"{float(text.replace(',', '.')) + 0.0:.15g}"
    except ValueError:
        return text
