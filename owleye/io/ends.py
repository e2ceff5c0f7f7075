"""Which columns of an edge table name the nodes at its ends, and whether those are of one type or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.io import cells, event_times, headings
from owleye.io.errors import listing, quote
from owleye.io.table import TEXT, Table, as_text, is_text, mask, matches

_ROWS = 20_000  # that the ends are judged by
_FEW = 30  # values, as of a channel or a country
_FAR = 4  # times as many values
_NAME_THEM = "give --source and --target, by name or by position"


def choose_ends(table: Table, exact: bool) -> None:
    sources, targets = table.having("source"), table.having("target")
    if len(sources) > 1:
        raise ValueError(f"--source names one column, and not {listing(sources)}")
    if not (sources and targets):
        source, target = _inferred(table, "".join(sources), "".join(targets[:1]))
        table.roles = {source: "source", target: "target", **table.roles}
    if table.header is None:
        raise ValueError(f"is {listing(table.columns, 4)} a header or an edge? Give --header or --no-header")
    for name in table.having("source", "target"):
        if cells.kind(table, name) == cells.DATES and not exact:
            raise ValueError(f"{quote(name)} holds dates, and not nodes (unless --ids exact); {_NAME_THEM}")
    # Totals and footers lack an end, as real events may.
    ends = [table.columns[name] for name in table.having("source", "target")]
    if any(end.null_count or matches(as_text(end[-1:]), cells.TOTAL).any() for end in ends):
        totals: Any = sum(matches(as_text(end), cells.TOTAL) for end in ends)
        own = [it for name, it in table.columns.items() if name not in table.keys]
        named, filled = (sum(mask(it.is_valid()) for it in some) for some in (ends, own))
        footers = (named == 1) & (filled == 1) & (len(own) > 2)
        table.drop(((totals > 0) & (totals == named)) | footers, "totals, or a single cell")


def _inferred(table: Table, source: str, target: str) -> tuple[str, str]:
    free = [name for name in table.free() if not headings.is_unnamed(name)]
    if table.header is False:
        named = _by_position(table, free, source, target)
    else:
        named = headings.end_pairs(free, source, target)
    things = (it for it in free if headings.is_id(it) or cells.kind(table, it) == cells.WORDS)
    things = (it for it in things if _can_name(table, it, False) and not headings.is_free_text(it))
    counts = {it: n for it in things if (n := len(_distinct(table, it))) < 0.9 * min(len(table.rows), _ROWS)}
    contested = len(named) > 1 or any(map(headings.is_id, counts))
    tiers: dict[tuple[str, str], int] = {}
    for tier, one, other in named:
        fresh = not ({one, other} - {source, target}) & {name for pair in tiers for name in pair}
        usable = fresh and _can_name(table, one, contested) and _can_name(table, other, contested)
        doubtful = tier == headings.VAGUE and (contested or (len(free) > 2 and _are_dates(table, one)))
        if usable and not (doubtful and _is_span(table, one, other)):
            tiers[one, other] = tier
    # A pair with few values holds codes, such as countries, if two other columns name many more things.
    sizes = {pair: len(_distinct(table, *pair)) for pair in tiers}
    counts |= {name: len(_distinct(table, name)) for pair in tiers for name in pair}
    *_, second, _ = sorted([0, 0, *counts.values()])
    tiers = {pair: tier for pair, tier in tiers.items() if sizes[pair] >= min(_FEW, second / _FAR)}
    if not tiers:
        dates = [name for each in named for name in each[1:] if cells.kind(table, name) == cells.DATES]
        why = f" ({listing(dates)}: dates)" if dates else " (or give --no-header)" * (table.header is None)
        raise ValueError(f"no source and target among {listing(table.columns)}{why}; {_NAME_THEM}")
    best, *rest = sorted(tiers, key=tiers.__getitem__)
    for pair in (pair for pair in rest if not headings.has(pair[0], "name")):
        as_good = tiers[pair] == tiers[best] and sizes[best] != sizes[pair] > sizes[best] / _FAR
        if as_good or sizes[pair] > _FAR * sizes[best]:
            raise ValueError(f"the ends could be {listing(best)} or {listing(pair)}; {_NAME_THEM}")
    return best


def _by_position(table: Table, free: list[str], source: str, target: str) -> list[tuple[int, str, str]]:
    """The first two columns that can name nodes, if they share ids or no others could be meant."""
    usable = [name for name in free if _can_name(table, name, strictly=len(free) > 2)]
    pair = [it for it in (source, *usable[: 1 if source or target else 2], target) if it]
    if len(pair) == 2 and len(usable) > 2 and len(table.rows) > 2:
        ones, others = (_distinct(table, name) for name in pair)
        fewest, rows = min(len(ones), len(others)), min(len(table.rows), _ROWS)
        shared = mask(pc.is_in(ones, others)).sum()
        alike = 5 * shared >= fewest
        texts = any(cells.kind(table, name) == cells.WORDS for name in usable[2:])
        dated = _are_dates(table, pair[0]) != _are_dates(table, pair[1])
        names_rows = len(ones) == rows >= _FEW and 2 * shared <= rows
        if (texts and not alike) or dated or names_rows or fewest <= 2 < rows / 2:
            return []
    return [(headings.SURE, pair[0], pair[1])] if len(pair) == 2 else []


def _can_name(table: Table, name: str, strictly: bool) -> bool:
    """Papers are numbered 0704.0001 and grids (0, 1), so fractions and lists are only the last choice."""
    if cells.kind(table, name) not in (cells.NUMBERS, cells.WORDS, cells.EMPTY):
        return not strictly and cells.kind(table, name) == cells.LISTS and is_text(table.columns[name])
    return not (strictly and cells.mostly(table.sample(name).cast(TEXT), r"^-?\d*[.,]\d*[1-9]\d*$"))


def _are_dates(table: Table, name: str) -> bool:
    return cells.kind(table, name) == cells.NUMBERS and event_times.are_dates(cells.values(table, name))


def _is_span(table: Table, first: str, last: str) -> bool:
    numbers = cells.kind(table, first) == cells.kind(table, last) == cells.NUMBERS
    return numbers and not (cells.values(table, first) > cells.values(table, last)).any()


def _distinct(table: Table, *names: str) -> pa.Array:
    return pa.concat_arrays([table.columns[name][:_ROWS].cast(TEXT) for name in names]).drop_null().unique()


def end_types(
    ends: list[str], used: Sequence[np.ndarray], ids: pa.Array, given: Sequence[str], listed: bool
) -> list[str]:
    """A type for each end column. `used` is [ends, ids], and `listed` is whether there is a node table."""
    if given:
        if len(given) not in (1, len(ends)) or not all(given):
            raise ValueError(f"--types needs one name, or one for each of the columns {listing(ends)}")
        return list(given) * (len(ends) // len(given))

    def one_type(one: int, other: int) -> bool:
        verdict, shared = headings.name_one_type(ends[one], ends[other]), ids.filter(used[one] & used[other])
        if verdict or not len(shared):
            return bool(verdict)
        # Any two tables number their rows alike, but they do not both hold "ACC00118" by chance.
        numbered = matches(shared.cast(TEXT), r"^[\d.]+$").all()
        if (verdict is None and (listed or not numbered)) or (verdict is False and numbered):
            return verdict is None
        apart = ",".join(headings.thing(end) or end for end in ends)
        raise ValueError(
            f"is {quote(shared[0])} in {quote(ends[one])} the same node as in {quote(ends[other])}? "
            f"If so, give --types {headings.thing(ends[one]) or 'node'}; if not, --types {apart}"
        )

    types: list[str] = []
    for at, end in enumerate(ends):
        own = headings.thing(end) if headings.thing(end) not in ("", *types) else end
        types.append(next((types[earlier] for earlier in range(at) if one_type(earlier, at)), own))
    return types
