"""Which of the columns that hold times says when an event happened."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from owleye.arrays.operations import blockwise
from owleye.io import headings

DAY = 86_400
SECONDS_IN = {"hour": 3600, "minute": 60, "second": 1}


def candidates(columns: Mapping[str, np.ndarray], clock: str) -> dict[tuple[str, ...], np.ndarray]:
    """The times that the columns give, alone and together. `clock` holds seconds since midnight."""
    columns = {name: each for name, each in columns.items() if each.ndim == 1 and not np.isnan(each).all()}
    found: dict[tuple[str, ...], np.ndarray] = {(it,): unpacked(each) for it, each in columns.items()}
    parts = {unit: name for name in columns if (unit := headings.date_part(name))}
    if {"year", "month", "day"} <= set(parts):
        names = parts["year"], parts["month"], parts["day"]
        found[names] = unpacked(columns[names[0]] * 10_000 + columns[names[1]] * 100 + columns[names[2]])
    elif "day" in parts and not are_dates(columns[parts["day"]]):
        found[parts["day"], ""] = columns[parts["day"]] * DAY
    offsets = {parts[unit]: size for unit, size in SECONDS_IN.items() if unit in parts}
    offsets = {clock: 1} if clock in columns else offsets
    within = sum(np.nan_to_num(columns[name]) * size for name, size in offsets.items())
    for some, values in list(found.items()) if offsets and np.max(within) < DAY else ():
        if (len(some) > 1 or np.fmin.reduce(values) > 1e8) and not (np.nan_to_num(values) % DAY).any():
            found[(*filter(None, some), *offsets)] = values + within
    return {names: values for names, values in found.items() if "" not in names}


def choose(found: Mapping[tuple[str, ...], np.ndarray], named: Sequence[str]) -> tuple[str, ...]:
    """A full column before one with many gaps, `date` before `shipped` or a time of day, then the finest."""
    fitting = [names for names in found if set(named) <= set(names)]
    if len(fitting) < 2:
        return next(iter(fitting), ())
    filled = {names: np.count_nonzero(~np.isnan(found[names])) for names in fitting}

    def merit(names: tuple[str, ...]) -> Any:
        full, dated = 2 * filled[names] > max(filled.values()), np.fmax.reduce(found[names]) > 1e8
        dated |= headings.has(names[0], "date")
        distinct = len(np.unique(np.where(np.isnan(found[names]), np.inf, found[names])))
        return full, headings.is_event_time(names[0]), len(names), dated, distinct

    return max(fitting, key=merit)


def are_dates(values: np.ndarray) -> bool:
    """Whether numbers are written like 20261231, or are Unix seconds or milliseconds from 1990 to 2065."""
    low, high = (extreme.reduce(unpacked(values), initial=np.nan) for extreme in (np.fmin, np.fmax))
    return any(6.3e8 < low / unit <= high / unit < 3e9 for unit in (1, 1e3))


def unpacked(values: np.ndarray) -> np.ndarray:
    """Seconds since 1970 from numbers such as 20261231 or 20261231235959; any others as they are."""
    given = ~np.isnan(values)
    for scale, format in (1, "%Y%m%d"), (1e6, "%Y%m%d%H%M%S"):
        if given.any() and 19e6 < np.fmin.reduce(values) / scale <= np.fmax.reduce(values) / scale < 22e6:
            seconds: np.ndarray = blockwise(_seconds, values, format)
            if (np.isnan(seconds) != given).all():
                return seconds
    return values


def _seconds(packed: np.ndarray, format: str) -> np.ndarray:
    import pandas as pd

    moments = pd.to_datetime(pd.array(packed // 1, "Int64").astype("string"), format=format, errors="coerce")
    return np.asarray((moments - pd.Timestamp(0)).total_seconds())
