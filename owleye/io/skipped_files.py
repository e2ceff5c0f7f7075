"""Whether it was right to leave files out of a window by the dates in their names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from owleye.arrays.operations import of_blocks
from owleye.data.events import seconds_in_unit
from owleye.io import headings
from owleye.io.event_data import are_dates, settle_times
from owleye.io.pieces import Choice, Piece, bear_out, damage_notes
from owleye.io.table import FILE_SHIFT, Table
from owleye.io.window import Span, Window
from owleye.memory import TooLargeError


def none_is_needed(
    choice: Choice, edges: Table, times: np.ndarray | None, window: Window, load: Callable[[Piece], Table]
) -> bool:
    """`edges` and `times` are those of the chosen pieces. The doubtful ones are loaded one at a time."""
    if times is None:
        return False
    seconds = _seconds(edges, times)
    if not _names_hold(edges, choice.pieces, times, seconds):
        return False
    if set(edges.having("time")) & set(edges.keys):
        return True
    span, damaged = window.span(seconds, float(np.fmax.reduce(times))), []
    for piece in choice.doubtful:
        try:
            if _is_needed(load(piece), edges, span):
                return False
        except ValueError as error:
            if isinstance(error, TooLargeError) or isinstance(error.__cause__, TooLargeError):
                raise
            damaged.append(piece.source.name)
    edges.notes += damage_notes(damaged)
    return True


def _is_needed(table: Table, like: Table, span: Span) -> bool:
    """Its times are read as those of `like` were. If they are of another kind, the reader must say so."""
    if not len(table.rows):
        return False
    names = [own for it in like.having("time") if (own := headings.find(table.columns, it))]
    if len(names) < len(like.having("time")):
        return True
    columns, roles = {it: table.columns[it] for it in names}, dict.fromkeys(names, "time")
    table = replace(table, columns=columns, roles=roles, style=like.style | like.shown)
    times = settle_times(table)
    return times is None or _seconds(table, times) != span.seconds or bool(span.needs(times, times).any())


def _seconds(table: Table, times: np.ndarray) -> float | None:
    return 1.0 if are_dates(table) else seconds_in_unit(times)


def _names_hold(edges: Table, pieces: Sequence[Piece], times: np.ndarray, seconds: float | None) -> bool:
    found = of_blocks(_extremes_by_file, edges.rows, times)
    files, lows, highs = map(np.concatenate, zip(*found, strict=True))
    named, starts = {it.source.name: it for it in pieces}, np.flatnonzero(np.diff(files, prepend=-1))
    extremes = zip(
        files[starts], np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts), strict=True
    )
    return all(bear_out(named[edges.files[at]], low, high, seconds) for at, low, high in extremes)


def _extremes_by_file(rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
    starts = np.flatnonzero(np.diff(files := rows.astype(np.int64) >> FILE_SHIFT, prepend=-1))
    return files[starts], np.fmin.reduceat(times, starts), np.fmax.reduceat(times, starts)
