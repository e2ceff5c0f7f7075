"""What a file's path says of its rows: Hive's `key=value` folders, and dates in names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np

from owleye.io import headings
from owleye.io.event_times import DAY

Keys = dict[str, str | None]

_NULL = ("__HIVE_DEFAULT_PARTITION__", "")
_DATE = r"(?<![0-9a-zA-Z])((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?![0-9a-su-z])"
_NESTED_DATE = r"\d{4}/\d\d/\d\d"


@dataclass(frozen=True)
class Period:
    """The times from `low` to `high`, both included."""

    low: float
    high: float
    seconds: float | None  # in their unit, if they are dates


NEVER = Period(np.inf, -np.inf, None)


def keys_of(paths: Sequence[str], dates_in_names: bool) -> list[Keys]:
    """Every file gets every key, except those that are the same for all and no time."""
    found = [_hive_keys(path) for path in paths]
    names = dict.fromkeys(name for keys in found for name in keys)
    timed = [it for it in names if headings.is_time(it) or any(_day(keys.get(it)) for keys in found)]
    used = [it for it in names if it in timed or len({keys.get(it) for keys in found}) > 1]
    every = [{name: keys.get(name) for name in used} for keys in found]
    if not dates_in_names or timed or not any(days := _days_in_names(paths)):
        return every
    return [keys | {"date": day} for keys, day in zip(every, days, strict=True)]


def period(keys: Keys) -> Period | None:
    """When the events happened, if the keys are to be believed. Several dates leave it open."""
    given = {name: value for name, value in keys.items() if value is not None}
    parts = {headings.date_part(name): value.zfill(2) for name, value in given.items() if value.isdecimal()}
    dates = [day for value in given.values() if (day := _day(value))]
    dates += [it for name, it in given.items() if headings.is_time(name) and re.fullmatch(r"\d{4}-\d\d", it)]
    if not dates and "year" in parts:
        units = ("year", "month", "day")[: 1 if "month" not in parts else 2 if "day" not in parts else 3]
        dates = ["-".join(parts[unit] for unit in units)]
    with suppress(ValueError):
        if len(dates) == 1:
            low, end = (np.datetime64(dates[0]) + np.arange(2)).astype("M8[s]").astype(float)
            return Period(low, float(np.nextafter(end, -np.inf)), 1.0)
        (number,) = (float(value) for name, value in given.items() if headings.is_time(name))
        return None if dates or number >= DAY else Period(number, number, None)
    return None


def _hive_keys(path: str) -> Keys:
    pairs = (name.partition("=") for name in PurePath(path).parent.parts)
    return {unquote(key): None if it in _NULL else unquote(it) for key, sign, it in pairs if key and sign}


def _days_in_names(paths: Sequence[str]) -> list[str | None]:
    """The folders that all share count only as in 2026/06/15: an export may be named for its own day."""
    shared = len(os.path.commonpath([*map(os.path.abspath, paths)])) if len(paths) > 1 else None
    return [
        (shared and _day(os.path.abspath(path)[shared:])) or _day(" ".join(re.findall(_NESTED_DATE, path)))
        for path in paths
    ]


def _day(text: str | None) -> str | None:
    """The only date in a text, as in 2026-06-15."""
    days = {f"{year}-{month}-{day}" for year, _, month, day in re.findall(_DATE, text or "")}
    with suppress(ValueError):
        return str(np.datetime64(days.pop())) if len(days) == 1 else None
    return None
