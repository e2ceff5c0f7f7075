"""Which column is which: what the user said, and the record that is printed and saved."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from owleye.data.labels import Classes
from owleye.io import headings
from owleye.io.errors import decoding, listing, naming, quote
from owleye.io.window import Window

UNUSED = "not used"
# The options that name columns, the role that each gives, and the tables that it looks in.
_COLUMN_OPTIONS = {
    **{role: (role, ["edges"]) for role in ("source", "target", "time", "value")},
    "id": ("id", ["nodes"]),
    **{role: (role, ["nodes", "edges"]) for role in ("label", "code", "keep")},
    "ignore": (f"{UNUSED} (--ignore)", ["nodes", "edges"]),
}
_SOLE_ROLES = ("source", "target", "time", "value", "id", "label")  # an option replaces their saved columns
_ROLES = (*_SOLE_ROLES, "code", "relation", "currency", "type", UNUSED)
_TYPES: dict[str, Any] = {"header": bool, "scale_rows": bool, "nodes": list, "window": Window}
_CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first"), "ids": ("exact", "loose")}


@dataclass(frozen=True)
class Roles:
    """The options of `read_graph`. A column is a name, or a position from 1."""

    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    value: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    anomalous: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    features: str | None = None
    node_type: str | None = None
    decimal: str | None = None
    dates: str | None = None
    ids: str | None = None
    header: bool | None = None
    separator: str | None = None
    scale_rows: bool | None = None
    edges: Mapping[str, str] = field(default_factory=dict)  # a saved role for each column
    nodes: Sequence[Mapping[str, str]] = field(default_factory=list)  # the same for each node table
    arrays: frozenset[str] = frozenset()  # "features" and "label", if the caller holds them
    window: Window | None = None  # which is never saved

    @classmethod
    def of(cls, options: Mapping[str, Any], saved: Any = None) -> "Roles":
        """`saved` is a `Graph.roles`, or a JSON file of one. The options override it."""
        if isinstance(saved, str | os.PathLike):
            with naming(saved):
                text = Path(saved).read_bytes()
                with decoding("record of roles"):
                    cls.of({}, saved := dict(json.loads(text)))
        given = {**(saved or {}), **{name: it for name, it in options.items() if it is not None}}
        defaults = {each.name: each.default for each in fields(cls)}
        for name, value in given.items():
            if name not in defaults:
                raise ValueError(f"no such option: {quote(name)}")
            if not isinstance(value, _TYPES.get(name, str if defaults[name] is None else object)):
                raise ValueError(f"{quote(name)} cannot be {quote(value)}")
            if name in _CHOICES and value not in _CHOICES[name]:
                raise ValueError(f"--{name} is one of {listing(_CHOICES[name])}, and not {quote(value)}")
            if defaults[name] == ():
                texts = map(str, value if np.iterable(value) and not isinstance(value, str) else [value])
                given[name] = tuple(texts if name in _COLUMN_OPTIONS else _split(texts))
        for record in given.get("edges", {}), *given.get("nodes", []):
            if not isinstance(record, Mapping) or not {_bare(str(it)) for it in record.values()} <= {*_ROLES}:
                raise ValueError(f"each column's role must be one of {listing(_ROLES)}")
        return cls(**given)

    @property
    def classes(self) -> Classes:
        return Classes(self.anomalous, self.normal)

    @property
    def names_columns(self) -> bool:
        """Whether any option but `label` names a column, so that there must be some."""
        return any(getattr(self, option) for option in _COLUMN_OPTIONS if option != "label")

    def record(self) -> dict[str, Any]:
        """The options that hold for another file too."""
        own = {name: it for name, it in vars(self).items() if name == "label" or name not in _COLUMN_OPTIONS}
        found = {name: it for name, it in own.items() if isinstance(it, str | bool | tuple) and it != ()}
        return {name: list(it) if isinstance(it, tuple) else it for name, it in found.items()}

    def is_edge_header(self, row: Sequence[str]) -> bool:
        saved = [name for name, role in self.edges.items() if role == "source"]
        return _holds(row, [*self.source, *self.target, *saved]) or bool(headings.end_pairs(row))

    def is_node_header(self, row: Sequence[str]) -> bool:
        saved = [name for record in self.nodes for name, role in record.items() if role == "id"]
        return _holds(row, [*self.id, *saved]) or bool(headings.node_ids(row))

    def assign(self, edges: Sequence[Any], nodes: Sequence[Any]) -> None:
        """Give the tables' columns the roles that the options name, and then those that were saved."""
        tables = {"edges": edges, "nodes": nodes}
        for option, (role, sides) in _COLUMN_OPTIONS.items():
            for wanted in getattr(self, option):
                found = _columns(wanted, option, {side: tables[side] for side in sides})
                for table, name in found[:1] if option == "label" else found:
                    if name in table.roles and (table.roles[name] != role or role == "target"):
                        raise ValueError(f"{quote(name)} is named by --{option} and by another option")
                    table.roles[name] = role
        if self.nodes and len(self.nodes) != len(nodes):
            raise ValueError(f"--roles is for {len(self.nodes)} node tables, and there are {len(nodes)}")
        for side, records in ("edges", [self.edges]), ("nodes", self.nodes):
            replaced = [it for it in _SOLE_ROLES if getattr(self, it) and side in _COLUMN_OPTIONS[it][1]]
            for table, record in zip(tables[side], records, strict=False):
                for wanted, role in record.items():
                    if not (column := headings.find(table.columns, wanted)):
                        if _bare(role) not in (*replaced, "label", UNUSED):
                            raise ValueError(f"the {side} lack {quote(wanted)}, the {role} in --roles")
                    elif role not in (*replaced, unused("empty")):
                        table.roles.setdefault(column, role)
        for table in *edges, *nodes:
            table.style = {name: it for name in ("decimal", "dates") if (it := getattr(self, name))}


def unused(reason: str) -> str:
    return f"{UNUSED} ({reason})"


def summary(title: str, roles: Mapping[str, str]) -> list[str]:
    """The record in words: a line for the columns that are used, and one for each reason why not."""
    groups = defaultdict(list)
    for name, role in roles.items():
        groups[role].append(name)
    used = "; ".join(f"{role} {listing(names)}" for role, names in groups.items() if _bare(role) != UNUSED)
    rest = [f"{title} {role}: {listing(it, None)}" for role, it in groups.items() if _bare(role) == UNUSED]
    return [f"{title}: {used}"] * bool(used) + rest


def _bare(role: str) -> str:
    return role.partition(" (")[0]


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",")]


def _holds(row: Sequence[str], names: Sequence[str]) -> bool:
    return any(headings.find(row, name) for name in names if not name.isdecimal())


def _columns(wanted: str, option: str, tables: Mapping[str, Sequence[Any]]) -> list[tuple[Any, str]]:
    """By name in every table, else by position in the first. `edges:3` and `nodes:age` say which."""
    every = [table for side in tables.values() for table in side]
    side, _, rest = wanted.partition(":")
    if found := [(table, name) for table in every if (name := headings.find(table.columns, wanted))]:
        return found
    if rest and side in tables:
        return _columns(rest, option, {side: tables[side]})
    if not every:
        raise ValueError(f"--{option} names a column of the node table, but no --nodes was given")
    if wanted.isdecimal() and 0 < int(wanted) <= len(every[0].columns):
        return [(every[0], list(every[0].columns)[int(wanted) - 1])]
    if "," in wanted:
        return [each for part in _split([wanted]) for each in _columns(part, option, tables)]
    columns = listing(name for table in every for name in table.columns)
    raise ValueError(f"no column {quote(wanted)} for --{option}; the columns are {columns}")
