"""Choose the features and labels among the named arrays of a file or an object."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import UNLABELLED, as_array, checked_labels
from owleye.io import headings
from owleye.io.errors import listing, quote

FEATURE_KEYS = (
    *("feat", "feature", "features", "x", "feats", "attributes", "attr", "attr_matrix"),
    *("node_features", "node_feat", "node_attr"),
)
LABEL_KEYS = ("label", "labels", "y", "gnd", "node_labels", "node_label")
NO_FEATURES = "features: none, so nodes are scored on their edges alone"
_NEVER_FEATURES = re.compile(r"^_|mask|label|split|^(class|group|mark|y|batch)$|(^|_)(ids?|idx|index)($|_)")


@dataclass(frozen=True)
class Field:
    """An array whose values are read only if it is chosen."""

    shape: tuple[int, ...]
    load: Callable[[], Any]

    @classmethod
    def holding(cls, values: Any) -> "Field":
        return cls(tuple(values.shape), lambda: as_array(values))


@dataclass(frozen=True)
class NodeData:
    """What was chosen, and the lines of the summary that say so."""

    features: Any
    labels: np.ndarray | None
    notes: tuple[str, ...]


def compressed_field(
    fields: Mapping[str, Field], shape_key: str, keys: Sequence[str], layout: Any = sp.csr_matrix
) -> Field:
    """A sparse matrix that is stored as its shape and the arrays `data`, `indices` and `indptr`."""
    if missing := [key for key in (shape_key, *keys) if key not in fields]:
        raise ValueError(f"a sparse matrix lacks its part {listing(missing)}")
    sizes = fields[shape_key].load()
    if sizes.shape != (2,) or sizes.dtype.kind not in "iu" or not 0 <= sizes.min() <= sizes.max() < 2**62:
        raise ValueError(f"{quote(shape_key)} is not the shape of a matrix")
    shape = tuple(sizes.tolist())

    def load() -> Any:
        data, indices, starts = (fields[key].load() for key in keys)
        if data.dtype.kind not in "biuf" or not {indices.dtype.kind, starts.dtype.kind} <= {"i", "u"}:
            raise ValueError(f"{listing(keys)} are not the numbers of a sparse matrix")
        return layout((data.astype(np.float32) if data.dtype == np.float16 else data, indices, starts), shape)

    return Field(shape, load)


def first_key(keys: Iterable[str], usual: Iterable[str]) -> str | None:
    """The key that comes first among the `usual` names, in any letter case."""
    spelled = {key.lower(): key for key in sorted(keys)}
    return next((spelled[name] for name in usual if name in spelled), None)


def choose(fields: Mapping[str, Field], nodes: int, features: Any = None, label: Any = None) -> NodeData:
    """`features` and `label` are each a key, the values themselves, or `None` for the usual keys."""
    notes = []
    label_key = _key(fields, label, LABEL_KEYS, "labels")
    feature_key = _key(fields, features, [k for k in FEATURE_KEYS if k != str(label_key).lower()], "features")
    if feature_key is not None:
        features = _rows(fields[feature_key], feature_key, nodes)
        notes.append(f"features: {quote(feature_key)}")
    elif features is None:
        if any(key != label_key and _could_be_features(key, field, nodes) for key, field in fields.items()):
            raise ValueError(
                f"no features under a usual name (feat, feature, features, x, Attributes); the keys are "
                f"{listing(fields)}: name one with --features"
            )
        notes.append(NO_FEATURES)

    labels, mark_key = None, None
    if label_key is not None:
        mark_key = first_key(fields, ["mark"])
        try:
            marks = None if mark_key is None else fields[mark_key].load()
            labels = anomaly_labels(fields[label_key].load(), nodes, marks)
            notes.append(describe_labels(label_key, labels))
        except ValueError as error:
            notes.append(f"labels: {quote(label_key)} is not used: {error}")
    elif label is not None:
        labels = anomaly_labels(as_array(label), nodes)

    unused = [key for key in fields if key not in (feature_key, label_key, mark_key)]
    if unused:
        notes.append(f"not used: {listing(unused, None)}")
    return NodeData(features, labels, tuple(notes))


def anomaly_labels(values: Any, nodes: int, marks: Any = None) -> np.ndarray:
    """1, 0 and UNLABELLED from a row, a column, two one-hot columns or PyGOD's bit flags.

    Negative values, NaN and nodes whose `marks` are 0 are unlabelled.
    """
    if values.shape not in {(nodes,), (nodes, 1), (1, nodes), (nodes, 2)}:
        raise ValueError(f"the shape {values.shape} is not one anomaly label for each of {nodes:,} nodes")
    if values.dtype.kind not in "biuf":
        raise ValueError("the values are not numbers")
    with np.errstate(invalid="ignore"):
        numbers = (values.toarray() if sp.issparse(values) else values).astype(np.float64)
    if numbers.shape == (nodes, 2):
        if not np.isin(numbers, (0, 1)).all() or numbers.all(axis=1).any():
            raise ValueError("the two columns are not one-hot")
        numbers = np.where(numbers.any(axis=1), numbers[:, 1], UNLABELLED)
    numbers = numbers.ravel()
    known = numbers >= 0
    if marks is not None:
        known &= checked_labels(marks, nodes) == 1
    given = numbers[known]
    # Bit flags and a few classes take the same values. Only with flags are most nodes 0.
    flags = np.isin(given, (0, 1, 2, 3)).all() and 3 * np.count_nonzero(given) <= len(given)
    if not (flags or np.isin(given, (0, 1)).all()):
        raise ValueError(f"{len(np.unique(given)):,} distinct values look like classes, not like 0 and 1")
    return np.where(known, numbers > 0, UNLABELLED).astype(np.int8)


def describe_labels(key: str, labels: np.ndarray) -> str:
    unlabelled, normal, anomalous = np.bincount(labels + 1, minlength=3)
    rest = f", {unlabelled:,} unlabelled" if unlabelled else ""
    return f"labels: {quote(key)} ({anomalous:,} anomalous, {normal:,} normal{rest}); never used as features"


def looks_like_ids(name: str, values: np.ndarray, distinct: Callable[[], int] | None = None) -> bool:
    """Row numbers, or long numbers of one width. `distinct` counts cells that floats may not tell apart."""
    if headings.is_quantity(name) or headings.is_time(name):
        return False
    given = values[~np.isnan(values)]
    if len(given) < 20 or not np.isfinite(given).all() or (given % 1).any():
        return False
    low, high = float(given.min()), float(given.max())
    serial = high - low + 1 == len(given) and (low in (0, 1) or low >= 1000)
    same_width = low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return (serial or same_width) and (distinct() if distinct else len(np.unique(given))) >= len(given)


def _key(fields: Mapping[str, Field], named: Any, usual: Iterable[str], role: str) -> str | None:
    if named is None:
        return first_key(fields, usual)
    if not isinstance(named, str):
        return None
    key = named if named in fields else first_key(fields, [named.lower()])
    if key is None:
        raise ValueError(f"no {role} under {quote(named)}; the keys are {listing(fields)}")
    return key


def _rows(field: Field, key: str, nodes: int) -> Any:
    if field.shape == (1, nodes):  # MATLAB has no flat arrays
        return field.load().T
    if field.shape[:1] != (nodes,):
        if not field.shape:
            field.load()  # says so if it is pickled, or not numbers
        raise ValueError(f"{quote(key)} has the shape {field.shape}, but the graph has {nodes:,} nodes")
    values = field.load()
    return values.reshape(nodes, values.size // max(nodes, 1)) if values.ndim > 2 else values


def _could_be_features(key: str, field: Field, nodes: int) -> bool:
    return nodes in field.shape[:2] and 0 not in field.shape and not _NEVER_FEATURES.search(key.lower())
