"""A node table: which column names its nodes, their type, and the features that the other columns give."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from owleye.arrays.arrow import computed, places_in
from owleye.arrays.operations import arange, full, length, of_whole
from owleye.arrays.threads import decoded
from owleye.data import features
from owleye.data.ids import keys
from owleye.io import cells, headings
from owleye.io.column_roles import barred, has_leading_zeros, holds_ids
from owleye.io.errors import listing, naming, quote
from owleye.io.roles import Roles, unused
from owleye.io.table import TEXT, Table, as_text, comparable, matches, words

_VALUES = (cells.NUMBERS, cells.DATES, cells.CLOCK, cells.LISTS)


def listed_ids(table: Table, wanted: pa.Array, mode: str | None) -> pa.Array:
    """The table's ids. `wanted` are those of the edges."""
    with naming(table.title):
        name, *more = table.having("id") or [_id_column(table, wanted)]
        if more:
            raise ValueError(f"--id names one column of a table, and not {listing([name, *more])}")
        table.roles = {name: "id"} | table.roles | {name: "id"}
        last = as_text(table.columns[name][-1:])
        if matches(last, cells.TOTAL).any() and places_in(last, wanted.cast(TEXT))[0] < 0:
            table.drop(table.rows == table.rows[-1], "totals")
        table.require_filled(name)
        if len(ids := cells.ids(table, name, mode == "exact")) and not _coverage(ids, wanted):
            raise ValueError(
                f"{quote(name)} names none of the edges' nodes: it has {listing(ids[:2])}, and they "
                f"{listing(wanted[:2])}; name another column with --id"
            )
        return ids


def _coverage(ids: pa.Array, wanted: pa.Array) -> float:
    held = places_in(*(keys(it, "loose") for it in comparable(wanted, ids))) >= 0
    return float(held.mean()) if len(wanted) else 1.0


def _id_column(table: Table, wanted: pa.Array) -> str:
    """The edges show which column names the nodes when the usual one, such as a row's `id`, does not."""
    usual = headings.node_ids(table.columns)
    others = [name for name in table.free() if headings.is_id(name) and not headings.is_unnamed(name)]
    named = usual + table.index + others
    shares = {}
    for name in (*named, *list(table.columns)[:1]):
        with suppress(ValueError):
            ids = cells.ids(table, name, exact=False)
            if name in usual[:1] or table.header is False or len(ids.unique()) == len(ids):
                shares[name] = _coverage(ids, wanted)
    # Any column of small numbers holds some ids by chance, and rows are counted from 0 in any table.
    likely = {k: v for k, v in shares.items() if v and (k in named or cells.kind(table, k) == cells.WORDS)}
    if table.separator is None and not (table.index or likely.keys() & usual or 1 in shares.values()):
        counter = computed(pa.array, arange(length(table.rows)))
        if _coverage(counter, wanted) == 1:
            for name in (it for it in others if shares.get(it, 0) >= 0.5):
                raise ValueError(
                    f"{quote(name)} lacks some of the edges' nodes, and the row numbers have all; give --id"
                )
            table.columns[headings.INDEX], shares = counter, {headings.INDEX: 1.0}
    best = max(shares, key=shares.__getitem__, default="")
    if not (best in likely or best in usual or shares.get(best) == 1 or (best and not table.header)):
        raise ValueError(f"no column among {listing(table.columns)} names the edges' nodes; give --id")
    for name in likely if len(wanted) and best in likely else ():
        rival = likely[name] >= (1 if likely[best] == 1 else likely[best] / 2) and not headings.has(
            name, "index row"
        )
        if rival and not table.columns[name].cast(TEXT).equals(table.columns[best].cast(TEXT)):
            raise ValueError(f"both {quote(best)} and {quote(name)} hold the edges' nodes; give --id")
    return best


def row_types(table: Table, rows: np.ndarray, used: Sequence[np.ndarray], names: list[str]) -> np.ndarray:
    """A table is about the type that its id column names, else the one whose ids it has.

    `rows` are places among all the ids, and `used` is [types, ids]: which of them the edges name.
    """
    if column := headings.find(table.free(), "node_type") or headings.find(table.free(), "ntype"):
        table.roles[column] = "type"
    for column in table.having("type") if len(names) > 1 else ():
        codes, values = cells.categories(table.columns[column])
        if (codes >= 0).all() and all(found := [headings.find(names, value) for value in values]):
            return decoded(np.array([names.index(str(name)) for name in found], int), codes)
    if len(names) == 1:
        return full(length(rows), 0)
    named, thing = [each[rows] for each in used], headings.thing(table.having("id")[0])
    held, sizes = (np.array([each.sum() for each in masks]) for masks in (named, used))
    overlaps = held / np.maximum(sizes + len(rows) - held, 1)
    types = full(length(rows), main := names.index(thing) if thing in names else int(overlaps.argmax()))
    for other in range(len(names)):
        if not (used[other] & used[main]).any():  # else row 1 is customer 1, and not terminal 1
            types[named[other]] = other
    return types


def feature_blocks(table: Table, roles: Roles) -> list[features.Block]:
    """Call once any id and label have their roles."""
    only = roles.features and headings.find(table.columns, roles.features)
    if roles.features and not only:
        raise ValueError(f"no features under {quote(roles.features)}, among {listing(table.columns)}")
    if only or "features" in roles.arrays:
        table.roles |= {name: "keep" if name == only else unused("other features") for name in table.free()}
    blocks, ids = [], [table.columns[name] for name in table.having("id")]
    for name in table.columns:
        if name not in table.roles:
            copy = any(map(table.columns[name].equals, ids))
            table.roles[name] = barred(table, name, True) or (unused("an id") if copy else _role(table, name))
        elif table.roles[name] == "keep":
            table.roles[name] = "code" if cells.kind(table, name) == cells.WORDS else "value"
        if table.roles[name] == "code":
            blocks.append(features.from_categories(name, *cells.categories(table.columns[name])))
        elif table.roles[name] == "value":
            values = cells.values(table, name)
            if cells.kind(table, name) == cells.DATES:
                values = (values - np.fmin.reduce(values)) / 86_400
            blocks.append(features.from_numbers(name, values))
    return blocks


def _role(table: Table, name: str) -> str:
    kind = cells.kind(table, name)
    coded = kind == cells.NUMBERS and (headings.is_code(name) or has_leading_zeros(table, name))
    if kind in _VALUES and not coded:
        return unused("an id") if kind == cells.NUMBERS and holds_ids(table, name) else "value"
    if kind != cells.WORDS and not coded:
        return unused(f"values of the type {kind}")
    free = of_whole(partial(_is_free_text, name), table.columns[name])
    return unused("free text, or too many different values") if free else "code"


def _is_free_text(name: str, column: pa.Array) -> bool:
    spelled = words(column).drop_null()
    counts = np.sort(spelled.value_counts().field("counts"))
    prose = headings.is_free_text(name) and not headings.has(name, "country type category")
    wordy = prose or matches(spelled[:1000], r"( \S+){3}").mean() > 0.5
    varied = len(counts) == len(spelled) > 1 or len(counts) > max(20, len(spelled) / 2)
    return bool(wordy or varied or counts[-features.MAX_CATEGORIES :].sum() < len(spelled) / 10)
