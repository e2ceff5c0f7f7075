"""Which files and row groups of a log must be read. Choosing them loads no rows."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from owleye.io import partitions, row_groups, sources
from owleye.io.errors import listing, naming
from owleye.io.event_times import DAY
from owleye.io.partitions import NEVER, Keys, Period
from owleye.io.roles import Roles
from owleye.io.row_groups import Periods
from owleye.io.sources import Source
from owleye.io.window import Window

# How the scores, the known labels and the roles begin, as text and in a Parquet schema.
_OWN_OUTPUT = rb'(?s)\W*node[,;\t](score[,;\t]rank|label\b)|\{\n  ".*\n  "edges": \{'


@dataclass(frozen=True)
class Piece:
    """A file, or some of its row groups. `table_formats.load_pieces` loads any list of them."""

    source: Source
    keys: Keys = field(default_factory=dict)  # the columns that its path gives
    row_groups: tuple[int, ...] | None = None  # None for the whole file


@dataclass(frozen=True)
class Choice:
    pieces: list[Piece]
    notes: list[str]
    # Whether files were left out by their names alone. If so, and the rows that are read do not `bear_out`
    # their own files' names, the choice must be made again without names.
    trusts_names: bool = False
    doubtful: Sequence[Piece] = ()  # left out by their names, but their times must be looked at


def choose_pieces(files: sources.Files, roles: Roles, by_name: bool = True) -> Choice:
    """All that may hold an event of `roles.window` or of its history. There is always a piece."""
    window, parts = roles.window, files.parts
    keys = partitions.keys_of([it.name for it in parts], bool(window)) if files.listed else [{}] * len(parts)
    pieces, named = [*map(Piece, parts, keys)], _named_times(roles)
    choice = Choice(pieces, [])
    if window:
        choice = (by_name and _by_keys(pieces, window, named)) or _by_footers(pieces, window, named, by_name)
    if len(parts) == 1:
        return choice
    own = dict.fromkeys(it.source.name for it in choice.pieces if _is_own_output(it.source))
    kept = [it for it in choice.pieces if it.source.name not in own]
    if not kept:
        others = [it for it in parts if it.name not in own]
        return choose_pieces(replace(files, parts=others), roles, by_name) if others else choice
    notes = [f"not used (scores, labels or roles): {listing(map(os.path.basename, own))}"] * bool(own)
    count = len({it.source.name for it in kept})
    notes += [f"files read for the window and its history: {count:,} of {len(parts):,}"] * bool(window)
    return replace(choice, pieces=kept, notes=notes + choice.notes)


def bear_out(piece: Piece, low: float, high: float, seconds: float | None) -> bool:
    """Whether a piece's times, from `low` to `high`, are about those that its path gives."""
    if (period := partitions.period(piece.keys)) is None:
        return True
    period, unit = _widened(period), seconds or 1.0
    return bool(period.seconds) == bool(seconds) and period.low <= low * unit and high * unit <= period.high


def damage_notes(files: Sequence[str]) -> list[str]:
    return [f"not used (damaged, and named for another time): {listing(files, 3, whole=True)}"] * bool(files)


def _named_times(roles: Roles) -> list[str]:
    given = [part.strip().removeprefix("edges:") for name in roles.time for part in name.split(",")]
    return given or [name for name, role in roles.edges.items() if role == "time"]


def _by_keys(pieces: list[Piece], window: Window, named: list[str]) -> Choice | None:
    """If the paths give the only time, as one Parquet footer shows, no other file need be opened."""
    periods = [partitions.period(it.keys) for it in pieces]
    needed = _needed(window, periods)
    dated = [it for it, period in zip(pieces, periods, strict=True) if period]
    kept = [it for it, period, need in zip(pieces, periods, needed, strict=True) if period and need]
    for piece in kept or dated:
        footer = _footer(piece, named, is_needed=False)
        if footer == {}:
            return Choice([*compress(pieces, needed)] + ([] if kept else [dated[0], dated[-1]]), [], True)
        if footer and footer != {"": [NEVER]}:
            break
    return None


def _by_footers(pieces: list[Piece], window: Window, named: list[str], by_name: bool) -> Choice:
    """A folder's date may be that of another zone, or the day an event arrived, so it is the last resort."""
    periods = [partitions.period(it.keys) for it in pieces]
    footers = [_footer(it, named, need) for it, need in zip(pieces, _needed(window, periods), strict=True)]
    damaged = [it.source.name for it, footer in zip(pieces, footers, strict=True) if footer is None]
    groups = _needed_groups(window, [{"": [NEVER]} if it is None else it for it in footers])
    kept = [replace(it, row_groups=own) for it, own in zip(pieces, groups, strict=True) if own != ()]
    near, doubtful = _by_names(kept, window) if by_name else (kept, [])
    chosen = near or _first_and_last(pieces, footers)
    return Choice(chosen, damage_notes(damaged), len(near) < len(kept), doubtful)


def _by_names(pieces: list[Piece], window: Window) -> tuple[list[Piece], list[Piece]]:
    """Leaves out the files that have no statistics, and whose names lie over a day from the times needed.

    Also gives those of them that are doubtful. An event may be filed late, but not before it happens. So
    these are the later files, and the last of the earlier ones, which may be named for its month's first day.
    """
    periods = [partitions.period(it.keys) for it in pieces]
    needed = _needed(window, [it and _widened(it) for it in periods])
    dated = [*zip(pieces, periods, needed, strict=True)]
    # A name that is unlike those that are read, such as a backfill's, cannot be checked against them.
    shapes = {_shape(it) for it, period, need in dated if period and need}
    far = [not (need or it.row_groups) and _shape(it) in shapes for it, _, need in dated]
    first = min((period.low for _, period, need in dated if period and need), default=np.inf)
    starts = [(it, period.low) for it, period, _ in compress(dated, far) if period]
    before = max((low for _, low in starts if low < first), default=first)
    near = [it for it, is_far in zip(pieces, far, strict=True) if not is_far]
    return near, [it for it, low in starts if low >= before]


def _first_and_last(pieces: list[Piece], footers: list[Periods | None]) -> list[Piece]:
    """No event is in the window. These row groups let the error say when there are some."""
    groups = [
        replace(piece, row_groups=(at,))
        for piece, footer in zip(pieces, footers, strict=True)
        for periods in (footer or {}).values()
        for at, period in enumerate(periods)
        if period != NEVER
    ]
    return [groups[0], groups[-1]] if groups else pieces


def _footer(piece: Piece, named: list[str], is_needed: bool) -> Periods | None:
    """None for a damaged file that is not needed by its name, such as today's while it is being written."""
    source = piece.source
    if re.search(r"(?i)\.(csv|tsv|txt|jsonl?)(\.\w+)?$", source.name):
        return {"": [None]}
    try:
        with naming(source.name), suppress(sources.EmptyFileError):
            is_parquet = source.kind == sources.PARQUET
            return row_groups.periods(source, named, bool(piece.keys)) if is_parquet else {"": [None]}
    except ValueError:
        if is_needed:
            raise
        return None
    return {"": [NEVER]}


def _needed(window: Window, periods: Sequence[Period | None], ends_later: bool = False) -> list[bool]:
    """A period that is not known is needed, and so are all if the window does not fit their kind of time."""
    units = {it.seconds for it in periods if it and it != NEVER}
    last = max((it.high if it and not ends_later else np.inf for it in periods), default=np.inf)
    with suppress(ValueError):
        if len(units) == 1:
            span = window.span(units.pop(), last)
            return [it is None or (it != NEVER and bool(span.needs(it.low, it.high))) for it in periods]
    return [it != NEVER for it in periods]


def _needed_groups(window: Window, footers: list[Periods]) -> list[tuple[int, ...] | None]:
    """Those that are needed by any column that may be the time. None where the footer shows nothing."""
    found: list[set[int]] = [set() for _ in footers]
    unknown = {at for at, footer in enumerate(footers) if not any(map(any, footer.values()))}
    columns: dict[str, list[tuple[int, int, Period | None]]] = defaultdict(list)
    for at, footer in enumerate(footers):
        for name, periods in footer.items():
            columns[name] += [(at, group, period) for group, period in enumerate(periods)]
    unfit = {name for name, places in columns.items() if _is_unfit(window, (it[2] for it in places))}
    for name, places in columns.items():
        for at, group, _ in compress(places, _needed(window, [it[2] for it in places], bool(unknown))):
            if name not in unfit or unfit >= footers[at].keys():
                found[at].add(group)
    return [None if at in unknown else tuple(sorted(groups)) for at, groups in enumerate(found)]


def _is_unfit(window: Window, periods: Iterable[Period | None]) -> bool:
    """Plain numbers, such as seconds since the log began, cannot be the time of a window of dates."""
    dated = any(it and it.in_seconds for it in (window.since, window.until))
    return dated and all(it and it.seconds is None for it in periods)


def _widened(period: Period) -> Period:
    margin = DAY if period.seconds else 1
    return replace(period, low=period.low - margin, high=period.high + margin)


def _shape(piece: Piece) -> str:
    return re.sub(r"[0-9a-f]*\d[0-9a-f]*", "0", piece.source.name)


def _is_own_output(source: Source) -> bool:
    with suppress(ValueError, OSError):  # which reading the file will report
        if source.kind == sources.TEXT:
            return bool(re.match(_OWN_OUTPUT, source.head(1 << 12)))
        if source.kind == sources.PARQUET:
            import pyarrow.parquet as pq

            with source.open() as file:
                return bool(re.match(_OWN_OUTPUT, ",".join(pq.read_schema(file).names).encode()))
    return False
