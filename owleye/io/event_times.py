"""Which of the columns that hold times says when an event happened."""

from collections.abc import Mapping, Sequence

import numpy as np

from owleye.io import headings

DAY = 86_400
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def candidates(columns: Mapping[str, np.ndarray], clock: str | None) -> dict[tuple[str, ...], np.ndarray]:
    """The times that the columns give, alone and together. `clock` holds seconds since midnight."""
    columns = {name: each for name, each in columns.items() if each.ndim == 1 and not np.isnan(each).all()}
    found: dict[tuple[str, ...], np.ndarray] = {(it,): _unpacked(each) for it, each in columns.items()}
    parts = {unit: name for name in columns if (unit := headings.date_part(name))}
    if {"year", "month", "day"} <= set(parts):
        dates = _date(*(columns[parts[unit]] for unit in ("year", "month", "day")))
        if dates is not None:
            found[parts["year"], parts["month"], parts["day"]] = dates
    elif "day" in parts and not _are_dates(found[(parts["day"],)]):
        found[(parts["day"], "")] = columns[parts["day"]] * DAY
    offsets = (
        {clock: 1}
        if clock in columns
        else {parts[unit]: size for unit, size in _SECONDS.items() if unit in parts}
    )
    for names, values in list(found.items()):
        whole_days = (len(names) > 1 or _are_dates(values)) and not (np.nan_to_num(values) % DAY).any()
        if offsets and whole_days:
            within = sum(np.nan_to_num(columns[name]) * size for name, size in offsets.items())
            if np.max(within) < DAY:
                found[(*filter(None, names), *offsets)] = values + within
    return {names: values for names, values in found.items() if "" not in names}


def choose(found: Mapping[tuple[str, ...], np.ndarray], named: Sequence[str]) -> tuple[str, ...]:
    """A full column before one with many gaps, `date` before `shipped`, and then the finest."""
    fitting = [names for names in found if set(named) <= set(names)]
    if len(fitting) < 2:
        return next(iter(fitting), ())
    filled = {names: np.count_nonzero(~np.isnan(found[names])) for names in fitting}
    return max(
        fitting,
        key=lambda names: (
            2 * filled[names] > max(filled.values()),
            headings.is_event_time(names[0]),
            len(names),
            len(np.unique(found[names])),
        ),
    )


def are_unix_times(values: np.ndarray) -> bool:
    """Whether numbers are seconds or milliseconds from 1990 to 2065."""
    return any(
        6.3e8 < np.fmin.reduce(values) / unit <= np.fmax.reduce(values) / unit < 3e9 for unit in (1, 1e3)
    )


def _are_dates(values: np.ndarray) -> bool:
    return bool(np.fmin.reduce(values) >= 1e8)


def _unpacked(values: np.ndarray) -> np.ndarray:
    """Seconds since 1970 from numbers such as 20261231 or 20261231235959; any others as they are."""
    for scale in 1, 1e6:
        if np.fmin.reduce(values) / scale > 19e6 and np.fmax.reduce(values) / scale < 22e6:
            day, clock = np.divmod(values, scale)
            dates, parts = (
                _date(day // 10_000, day // 100 % 100, day % 100),
                (clock // 10_000, clock // 100 % 100, clock % 100),
            )
            if dates is not None and not any(
                (part >= most).any() for part, most in zip(parts, (24, 60, 60), strict=True)
            ):
                return dates + parts[0] * 3600 + parts[1] * 60 + parts[2]
    return values


def _date(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray | None:
    if ((month < 1) | (month > 12) | (day < 1) | (day > 31) | (year < 1) | (year > 9999)).any():
        return None
    months = (year - 1970) * 12 + month - 1
    firsts = (
        np.nan_to_num(months).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    )
    return np.where(np.isnan(months), np.nan, firsts + day - 1) * DAY
