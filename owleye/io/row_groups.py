"""When the events in each row group of a Parquet file happened, by the statistics in its footer."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from owleye.data.events import seconds_in_unit
from owleye.io import event_times, headings
from owleye.io.dates import DATE
from owleye.io.errors import decoding
from owleye.io.event_times import DAY
from owleye.io.partitions import NEVER, Period
from owleye.io.sources import Source

Periods = dict[str, list[Period | None]]

_PER_SECOND = {"milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}


def periods(source: Source, named: Sequence[str], has_keys: bool) -> Periods:
    """For each column that could be the events' time, the period of each row group, if the footer shows it.

    `named` are the columns that the user chose, and `has_keys` is whether the path may give the time too.
    """
    import pyarrow.parquet as pq

    with source.open() as file, decoding("Parquet file"):
        footer = pq.read_metadata(file)
        groups = [footer.row_group(at) for at in range(footer.num_row_groups)]
        if not any(group.num_rows for group in groups):
            return {"": [NEVER]}
        columns = {
            it.path: (it, [group.column(at) for group in groups]) for at, it in enumerate(footer.schema)
        }
        times = [name for name in columns if _may_be_time(*columns[name])]
        clocks = [name for name in times if _is_clock(*columns[name])]
        chosen = [name for it in named if (name := headings.find(columns, it))]
        times = [name for name in (chosen if named else times) if name not in clocks]
        # Such a time is put together from several columns, and a position may be shifted by a pandas index.
        has_parts = any(map(headings.date_part, times)) and (
            has_keys or clocks or "month" in map(headings.date_part, columns)
        )
        if has_parts or any(it.isdecimal() for it in named):
            return {"": [None] * len(groups)}
        return {name: [_period(chunk, bool(clocks)) for chunk in columns[name][1]] for name in times}


def _extremes(chunk: Any) -> list[Any]:
    found = chunk.statistics
    return [found.min_raw, found.max_raw] if found is not None and found.has_min_max else []


def _holds_text(column: Any, chunks: list[Any], pattern: str) -> bool:
    texts = (
        (it for chunk in chunks for it in _extremes(chunk)) if column.logical_type.type == "STRING" else ()
    )
    return any(re.search(pattern, text.decode(errors="replace").lower()) for text in texts)


def _may_be_time(column: Any, chunks: list[Any]) -> bool:
    name, kind = column.path, column.logical_type.type
    unseen = kind == "STRING" and chunks[0].statistics is None
    dated = (
        kind in ("TIMESTAMP", "DATE") or column.physical_type == "INT96" or _holds_text(column, chunks, DATE)
    )
    return (dated or unseen or headings.is_time(name) or name.isdecimal()) and not headings.is_about_other(
        name
    )


def _is_clock(column: Any, chunks: list[Any]) -> bool:
    named = headings.date_part(column.path) in event_times.SECONDS_IN
    return named or column.logical_type.type == "TIME" or _holds_text(column, chunks, r"^\d\d?:\d\d")


def _period(chunk: Any, has_clock: bool) -> Period | None:
    """A time of day in another column may add up to a day."""
    if not (extremes := _extremes(chunk)):
        return NEVER if chunk.statistics and chunk.statistics.null_count == chunk.num_values else None
    kind, more = chunk.statistics.logical_type, DAY * has_clock
    if kind.type == "STRING":
        return _written_period(extremes, more)
    if kind.type == "DATE":
        return Period(extremes[0] * DAY, extremes[1] * DAY + more, 1.0)
    if kind.type == "TIMESTAMP":
        scale = next(size for unit, size in _PER_SECOND.items() if unit in kind.to_json())
        # Rounded outwards to microseconds, which is how finely dates are read.
        first, last = extremes[0] * 10**6 // scale, -(-extremes[1] * 10**6 // scale)
        return Period(float(first) / 1e6, float(last) / 1e6 + more, 1.0)
    if kind.type not in ("NONE", "INT") or isinstance(extremes[0], bytes):
        return None
    low, high = event_times.unpacked(np.array([chunk.statistics.min, chunk.statistics.max], float))
    seconds = seconds_in_unit(np.array([low]))
    if seconds != seconds_in_unit(np.array([high])) or np.isnan(low + high):
        return None
    return Period(low, high + (more if seconds else 0), seconds)


def _written_period(extremes: list[bytes], more: float) -> Period | None:
    """Only dates that begin with the year sort as text. An offset moves one by less than a day."""
    with suppress(pa.ArrowInvalid):
        days = pa.array([text[:10] for text in extremes]).cast("string").cast("date32")
        low, high = np.asarray(days.cast("int32"), float) * DAY
        zone = DAY * any(re.search(rb"[+-]\d\d(:?\d\d)?$", text[10:]) for text in extremes)
        return Period(low - zone, high + zone + max(more, DAY - 1e-6), 1.0)
    return None
