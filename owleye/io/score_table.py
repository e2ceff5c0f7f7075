"""A table of scores, read back: as `write_scores` left it, or as a spreadsheet saved it again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays.arrow import computed
from owleye.data.labels import Classes
from owleye.io import cells, headings, sources
from owleye.io.errors import listing, naming
from owleye.io.grid import Layout
from owleye.io.numbers import read_numbers
from owleye.io.scores import FORMULA_START, SIGNED_NUMBER
from owleye.io.table import MEND, TEXT, Table, as_text, mask, matches
from owleye.io.table_formats import Load, load_pieces, read_table

NEEDED = "node", "rank", "flagged"
PARTS = "part-*.parquet"


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The arrays have an entry for each row."""

    name: str
    nodes: pa.Array  # text, without the apostrophes of `guard`
    types: pa.Array  # text; null if the table does not say
    ranks: np.ndarray  # int64
    flags: np.ndarray  # bool

    @classmethod
    def empty(cls, name: str) -> "ScoreTable":
        return cls(name, pa.array([], TEXT), pa.array([], TEXT), np.zeros(0, np.int64), np.zeros(0, bool))


def read_scores(given: Any, load: Load = load_pieces) -> ScoreTable:
    """From a file, a folder of `part-*.parquet` files or a DataFrame. It may have no rows."""
    parts = _parts(given)
    table = read_table(parts, Layout(_is_header), load)
    with naming(table.title):
        node, rank, flagged = _needed_columns(table)
        table.drop(mask(table.columns[rank].is_null()) & mask(table.columns[flagged].is_null()), "no rank")
        table.require_filled(node)
        nodes, kind = _names(table, node), headings.find(table.columns, "type")
        types = (
            as_text(table.columns[kind]) if kind else computed(lambda own: pa.nulls(len(own), TEXT), nodes)
        )
        if parts[0].kind != sources.PARQUET:
            nodes, types = _unguarded(nodes), _unguarded(types)
        table.refuse_repeats(node, nodes)
        name = table.title if len(parts) == 1 else str(given)
        return ScoreTable(name, nodes, types, _ranks(table, rank), _flags(table, flagged))


def _parts(given: Any) -> list[sources.Source]:
    if isinstance(given, str | os.PathLike) and os.path.isdir(given):
        with naming(given):
            if not (files := sorted(Path(given).glob(PARTS))):
                raise ValueError(f"it holds no {PARTS}; name the table of scores")
        return [*map(sources.on_disk, files)]
    return sources.find(given, "scores")[0]


def _is_header(row: Sequence[str]) -> bool:
    return set(NEEDED) <= set(map(headings.core, row))


def _needed_columns(table: Table) -> list[str]:
    found = [name for each in NEEDED if (name := headings.find(table.columns, each))]
    if len(found) < len(NEEDED):
        raise ValueError(
            f"a table of scores has the columns node, rank and flagged, and this has {listing(table.columns)}"
        )
    return found


def _names(table: Table, column: str) -> pa.Array:
    """A spreadsheet writes a long number as 1.23457E+15, which `cells.ids` spells out or refuses."""
    names = as_text(cells.ids(table, column, exact=True))
    if matches(names, r"^\d[.,]\d+[eE]\+\d\d$").any():
        return as_text(cells.ids(table, column, exact=False))
    return names


def _unguarded(texts: pa.Array) -> pa.Array:
    """`unguard` for a column. One that holds a bare formula was never guarded, as in `to_frame`."""
    if not (formulas := _are_formulas(texts)).any():
        return texts
    if not mask(computed(pc.starts_with, texts, "'"))[formulas].all():
        return texts
    rest = computed(pc.utf8_slice_codeunits, texts, 1)
    return computed(pc.if_else, formulas & _are_formulas(rest), rest, texts)


def _are_formulas(texts: pa.Array) -> np.ndarray:
    # These are the characters that Python's \s stands for.
    found = matches(texts, "^" + FORMULA_START.replace(r"\s", r"[\pZ\t-\r\x1c-\x1f\x85]"))
    return found & ~matches(texts, f"^{SIGNED_NUMBER}$") if found.any() else found


def _ranks(table: Table, column: str) -> np.ndarray:
    try:
        ranks = read_numbers(table, column)
    except ValueError as error:  # its advice is for a graph's columns
        raise ValueError(str(error).removesuffix(f"; {MEND}")) from None
    if (bad := ~((ranks >= 1) & (ranks < 2**53) & (ranks == np.floor(ranks)))).any():
        raise table.fault(column, bad, "is not a whole number from 1")
    return ranks.astype(np.int64)


def _flags(table: Table, column: str) -> np.ndarray:
    flags = cells.labels(table, column, Classes())
    if (bad := (flags != 0) & (flags != 1)).any():
        raise table.fault(column, bad, "is not 1 or 0")
    return flags == 1
