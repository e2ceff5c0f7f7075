"""The options `since`, `until` and `history`, and the times that they stand for in one log."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from owleye.data.events import seconds_in_unit
from owleye.io import event_times
from owleye.io.errors import quote
from owleye.io.event_times import DAY

HISTORY = 30  # days, or lengths of the window if the times are no dates
NO_TIMES = "--since and --until need the events' times, and there are none; name their column with --time"
_UNITS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_UNITS |= {"d": DAY, "day": DAY, "w": 7 * DAY, "week": 7 * DAY}
_YEAR_FIRST = r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)|\d{8}T"


@dataclass(frozen=True)
class Time:
    """A moment or a length of time, as the user gave it."""

    value: float
    in_seconds: bool = False  # else it is a plain number


@dataclass(frozen=True)
class Span:
    """In the unit of a log's times. The history runs from `start`, and `until` is not in the window."""

    start: float
    since: float
    until: float
    seconds: float | None  # in that unit, if the times are dates

    def __str__(self) -> str:
        if self.until == np.nextafter(self.since, np.inf):
            return f"at {self.written(self.since)}"
        parts = [f"from {self.written(self.since)}"] if np.isfinite(self.since) else []
        parts += [f"up to but not including {self.written(self.until)}"] if np.isfinite(self.until) else []
        return " ".join(parts)

    def holds(self, times: Any) -> Any:
        """Which times lie in the window."""
        return (times >= self.since) & (times < self.until)

    def needs(self, low: Any, high: Any) -> Any:
        """Whether any time from `low` to `high` lies in the window or its history."""
        return (high >= self.start) & (low < self.until)

    def written(self, time: float) -> str:
        with suppress(OverflowError):
            if self.seconds is not None:
                moment = datetime(1970, 1, 1) + timedelta(seconds=time * self.seconds)
                return f"{moment.isoformat(' ', 'seconds').removesuffix(':00')} UTC"
        return f"{time:.15g}"

    def require_events(self, times: np.ndarray) -> None:
        if not self.holds(times).any():
            raise self.empty(np.fmin.reduce(times), np.fmax.reduce(times))

    def empty(self, low: float, high: float) -> ValueError:
        found = f"the times that were read run from {self.written(low)} to {self.written(high)}"
        return ValueError(f"no event lies in the window, {self}; {found}")


@dataclass(frozen=True)
class Window:
    """What was asked for. What it means depends on whether the log's times are dates."""

    since: Time | None
    until: Time | None
    history: Time | None

    @classmethod
    def of(cls, since: Any = None, until: Any = None, history: Any = None) -> "Window | None":
        window = cls(_moment(since, "--since"), _moment(until, "--until"), _length(history))
        if window.since is None and window.history and window.history.value:
            raise ValueError("--history is the time before --since, which was not given")
        return window if window.since or window.until else None

    def over(self, times: np.ndarray | None, are_dates: bool = False) -> Span:
        """For a log with these times, of which some must lie in the window."""
        if times is None or np.isnan(times).all():
            raise ValueError(NO_TIMES)
        span = self.span(1.0 if are_dates else seconds_in_unit(times), float(np.fmax.reduce(times)))
        span.require_events(times)
        return span

    def span(self, seconds: float | None, last: float) -> Span:
        """For a log whose unit has so many `seconds`, if its times are dates, and which ends at `last`."""
        since = _in_unit(self.since, seconds, "--since") if self.since else -np.inf
        until = _in_unit(self.until, seconds, "--until") if self.until else np.inf
        if since > until:
            written = Span(since, since, until, seconds).written
            raise ValueError(f"--since ({written(since)}) is later than --until ({written(until)})")
        length = (until if self.until else max(last, since)) - since
        if since == until:  # nobody asks for nothing
            day = DAY * round(1 / seconds) if seconds else 0
            until = since + day if day and since % day == 0 else float(np.nextafter(since, np.inf))
        return Span(
            since - self._look_back(seconds, length or 1) if self.since else since, since, until, seconds
        )

    def _look_back(self, seconds: float | None, length: float) -> float:
        if self.history is None:
            return HISTORY * (length if seconds is None else DAY * round(1 / seconds))
        value = self.history.value
        if value in (0, np.inf) or (seconds is None and not self.history.in_seconds):
            return value
        if seconds is None:
            raise ValueError("the times are plain numbers, so give --history as a number in their unit")
        if not self.history.in_seconds:
            raise ValueError(f"the times are dates, so give --history a unit, as in {value:.15g}d")
        return value * round(1 / seconds)


def _number(given: Any) -> float | None:
    with suppress(ValueError):
        if isinstance(given, str | Real) and not isinstance(given, bool | np.timedelta64):
            return float(given)
    return None


def _moment(given: Any, option: str) -> Time | None:
    """A date must begin with its year, since 01/02/2026 is two dates."""
    if given is None:
        return None
    if (number := _number(given)) is not None and np.isfinite(number):
        return Time(number)
    if isinstance(given, date | np.datetime64) or re.match(_YEAR_FIRST, str(given).strip()):
        import pandas as pd

        with suppress(ValueError):
            return Time(pd.Timestamp(given).timestamp(), in_seconds=True)
    raise ValueError(
        f"{option} is a number, or a date as in 2026-06-15 or 2026-06-15T09:30; not {quote(given)}"
    )


def _length(given: Any) -> Time | None:
    if given is None:
        return None
    text, found = str(given).strip().lower(), None
    if isinstance(given, timedelta | np.timedelta64):
        found = Time(float(np.timedelta64(given) / np.timedelta64(1, "s")), in_seconds=True)
    elif parts := re.fullmatch(rf"(\d+\.?\d*) *({'|'.join(_UNITS)})((?<=[a-z]{{3}})s)?", text):
        found = Time(float(parts[1]) * _UNITS[parts[2]], in_seconds=True)
    elif (number := {"all": np.inf, "false": 0.0}.get(text, _number(given))) is not None:
        found = Time(number)
    if found is None or not found.value >= 0:
        raise ValueError(
            f"--history is a length such as 90d, 12h or 4w, a number, or all; not {quote(given)}"
        )
    return found


def _in_unit(moment: Time, seconds: float | None, option: str) -> float:
    if seconds is None:
        if moment.in_seconds:
            raise ValueError(f"the times are plain numbers and no dates, so give {option} as a number")
        return moment.value
    if moment.in_seconds:
        return moment.value * round(1 / seconds)
    if 1900 <= moment.value < 2200:
        raise ValueError(f"the times are dates, so write {option} in full, as in {moment.value:.0f}-01-01")
    # 20260615 is a date, and Unix seconds will do for a log in milliseconds.
    number = event_times.unpacked(np.array([moment.value]))
    return float(number[0]) * ((seconds_in_unit(number) or seconds) / seconds)
