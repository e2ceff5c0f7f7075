"""Dates and times of day as seconds. pandas parses them, once it is known whether the day comes first."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays.arrow import attempted, computed, encoded
from owleye.arrays.operations import blockwise, operation
from owleye.arrays.threads import decoded
from owleye.io.table import MEND, Table, floats, mask, matches, plain

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"^(?P<one>[0-3]?\d)[./-](?P<other>[0-3]?\d)[./-](?P<year>\d\d|\d{4})(?:$|[ ,t]+\d\d?\D)"
_YEAR_FIRST = r"^\d{4}[./-][01]?\d[./-][0-3]?\d($|[ t])|^\d{8}t\d{4}"
DATE = rf"{_YEAR_FIRST}|{_YEAR_LAST}|\d[a-z]*[ -]{_MONTH}[ ,-]+\d\d|{_MONTH} \d\d?[a-z]*,? \d\d[\d:]"


def _seconds(moments: pa.Array) -> np.ndarray:
    seconds = floats(moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6
    return np.where((seconds < -6.2e10) | (seconds > 2.5e11), np.nan, seconds)  # years 1 and 9999 mean none


@operation
def parsed(text: pa.Array, day_first: bool = False) -> np.ndarray:
    """The first cell that is not empty shows the format."""
    import pandas as pd

    def parse(cells: pa.Array, format: str | None) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pandas warns when it finds no one format for a column
            spelled = pc.utf8_upper(cells).to_pandas()
            moments = pd.to_datetime(spelled, format=format, dayfirst=day_first, utc=True, errors="coerce")
        return _seconds(pa.array(moments))

    seconds = parse(text, None)
    odd = np.isnan(seconds) & matches(text, rf"{DATE}|^\d\d?:")
    seconds[odd] = parse(text.filter(odd), "mixed")
    return seconds


def read_dates(table: Table, name: str) -> np.ndarray:
    if (typed := attempted(_seconds, table.columns[name], pa.ArrowInvalid)) is not None:
        return typed
    text = computed(pc.replace_substring_regex, plain(table.columns[name]), "(?:gmt|utc)([+-])", r"\1")
    parts = computed(pc.extract_regex, text, _YEAR_LAST)
    one, other, year = (floats(computed(pc.struct_field, parts, it)) for it in ("one", "other", "year"))
    ones, years = one[~np.isnan(one)], year[~np.isnan(year)]
    if len(ones) and ones.min() > 12 and years.max() <= 31 and np.ptp(years) > np.ptp(ones):
        raise table.fault(name, ~np.isnan(year), "could begin with its year; write years with four digits")
    order = "day-first" if (one > 12).any() else "month-first" if (other > 12).any() else ""
    order = order or table.style.get("dates") or ("day-first" if matches(text, r"^\d\d?\.").any() else "")
    if not order and (unsure := np.abs(one - other) > 0).any():
        cause = "could be day/month or month/day; give --dates day-first or --dates month-first"
        raise table.fault(name, unsure, cause)
    if order := order if len(ones) else "":
        table.shown["dates"] = order
    seconds, day_first = np.full_like(one, np.nan), (order == "day-first") & ~np.isnan(one)
    for first in True, False:
        seconds[day_first == first] = parsed(text.filter(day_first == first), first)
    given = mask(text.is_valid()) & ~matches(text, r"^(0000-00-00|0001-01-01|9999-12-31)")
    if (bad := (np.isnan(seconds) & given) | (day_first & (other > 12))).any():
        raise table.fault(name, bad, f"is not a date like the rest; {MEND}")
    return seconds


def read_clock(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    if pa.types.is_duration(cells.type):
        return blockwise(lambda own: own.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), cells)
    spelled, codes = encoded(plain(cells))
    seconds = decoded(parsed(spelled) % 86_400, codes, np.nan)
    if (bad := np.isnan(seconds) & (codes >= 0)).any():
        raise table.fault(name, bad, f"is not a time of day like the rest; {MEND}")
    return seconds
