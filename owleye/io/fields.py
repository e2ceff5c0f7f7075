"""Choose the features and labels among the named arrays of a file or an object."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from owleye.data.checks import as_array, checked_labels
from owleye.data.labels import AmbiguousLabelsError, described
from owleye.io import headings
from owleye.io.errors import listing, quote
from owleye.io.roles import Roles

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


def choose(fields: Mapping[str, Field], nodes: int, roles: Roles) -> NodeData:
    """The keys that `roles` name, else the usual ones."""
    named_label, features, labels, notes = next(iter(roles.label), None), None, None, []
    label_key = None if "label" in roles.arrays else _key(fields, named_label, LABEL_KEYS, "labels")
    usual = [key for key in FEATURE_KEYS if key != str(label_key).lower()]
    feature_key = None if "features" in roles.arrays else _key(fields, roles.features, usual, "features")
    if feature_key is not None:
        features = _rows(fields[feature_key], feature_key, nodes)
        notes.append(f"features: {quote(feature_key)}")
    elif "features" not in roles.arrays:
        if any(key != label_key and _could_be_features(key, field, nodes) for key, field in fields.items()):
            raise ValueError(
                f"no features under a usual name (feat, feature, features, x, Attributes); the keys are "
                f"{listing(fields)}: name one with --features"
            )
        notes.append(NO_FEATURES)
    mark_key = label_key and first_key(fields, ["mark"])
    if label_key is not None:
        try:
            marks = checked_labels(fields[mark_key].load(), nodes) if mark_key else None
            labels = roles.classes.of_array(fields[label_key].load(), nodes, label_key, marks)
            notes.append(described(label_key, labels))
        except ValueError as error:
            if named_label or isinstance(error, AmbiguousLabelsError):
                raise ValueError(f"the labels under {quote(label_key)}: {error}") from None
            notes.append(f"labels: {quote(label_key)} is not used: {error}")
    if unused := [key for key in fields if key not in (feature_key, label_key, mark_key)]:
        notes.append(f"not used: {listing(unused, None)}")
    return NodeData(features, labels, tuple(notes))


def type_named(wanted: str, names: Sequence[str]) -> str:
    """`customer`, `Customer` and `CUSTOMER_ID` all name the type customer."""
    name = headings.find(names, wanted) or headings.find(names, headings.thing(wanted))
    if name is None:
        have = f"the types are {listing(names)}" if names else "all the nodes are of one type"
        raise ValueError(f"no node type {quote(wanted)}; {have}")
    return name


def _key(fields: Mapping[str, Field], named: str | None, usual: Iterable[str], role: str) -> str | None:
    if named is None:
        return first_key(fields, usual)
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
