"""What a column's cells mean: names, numbers, dates or labels, as people and spreadsheets write them."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.data.checks import UNLABELLED
from owleye.io.errors import quote
from owleye.io.table_file import Table

_EMPTY = ["", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "-", "--", "\u2013", "\u2014", "?", "."]
_NO_NUMBER = [*_EMPTY, "na", "n.a.", "none", "nil", "missing", "unknown", "#div/0!", "#value!"]
_TRUE, _FALSE = ["true", "yes", "t", "y"], ["false", "no", "f", "n"]
_ANOMALOUS = ["anomaly", "anomalous", "abnormal", "outlier", "fraud", "fraudulent", "illicit", "spam", "bad"]
_NORMAL = ["normal", "inlier", "legit", "legitimate", "genuine", "licit", "benign", "good", "ok", "clean"]
_LABELS = {
    **dict.fromkeys(["1", *_TRUE, *_ANOMALOUS], 1),
    **dict.fromkeys(["0", *_FALSE, *_NORMAL], 0),
    **dict.fromkeys(["-1", "unlabelled", "unlabeled", *_NO_NUMBER], UNLABELLED),
}

_DECORATION = r"[\p{Sc}\s\x{a0}\x{202f}\x{2009}'\x{2019}%]|usd|eur|gbp|chf"
_DIGITS = r"([1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+)"
_NUMBER = r"^[+-]?(" + _DIGITS + r"([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$"
_PATTERNS = {".": _NUMBER.format(mark=".", group=","), ",": _NUMBER.format(mark=",", group=".")}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"^(?P<one>\d\d?)[./-](?P<other>\d\d?)[./-](?:\d\d|\d{4})(?:$|[ ,t])"
_YEAR_FIRST = r"^\d{4}[./-]\d\d?[./-]\d\d?($|[ t])"
_DATE = rf"{_YEAR_FIRST}|{_YEAR_LAST}|\d[a-z]*[ -]{_MONTH}[ ,-]+\d\d|{_MONTH} \d\d?[a-z]*,? \d{{4}}"
_CLOCK = r"^(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))?\s*(?:[ap]m)?$"
_NO_DATE = r"^(0000-00-00|0001-01-01|9999-12-31)"  # what databases put in place of a date
_LARGEST = float(np.finfo(np.float32).max)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_filled(column: pa.ChunkedArray) -> np.ndarray:
    """False for an empty cell, and for one such as `N/A` or `unknown`."""
    if is_text(column):
        return np.asarray(_filled(column).is_valid(), bool)
    return ~np.asarray(column.is_null(nan_is_null=True), bool)


def names(table: Table, name: str) -> pa.ChunkedArray:
    """A column of node ids, as text or as int64."""
    column = table.columns[name]
    if not is_text(column):
        numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        for kind in [pa.int64()] * numeric + [pa.string()]:
            try:
                column = column.cast(kind)
                break
            except pa.ArrowException:
                continue
        else:
            raise ValueError(f"the column {quote(name)} holds {column.type}, which cannot name nodes")
    empty = column.is_null()
    if is_text(column):
        column = column.cast(pa.string())
        empty = pc.equal(pc.utf8_trim(column, " " if table.separator else ""), "").fill_null(True)
    if pc.any(empty).as_py():
        rows = table.rows[np.asarray(empty)]
        more = f" (and in {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
        raise ValueError(f"row {rows[0]}: {quote(name)} is empty{more}")
    return column


def loosely(text: pa.Array) -> pa.Array:
    """A key under which texts that look alike are equal: trimmed, and with accents in one form."""
    return pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFKD")


def loose_places(names: pa.Array, ids: pa.Array) -> pa.Array:
    """For each name, the place of the one id that looks like it, else null."""
    keys = loosely(ids)
    counts = keys.value_counts()
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    return pc.index_in(loosely(names), pc.if_else(pc.is_in(keys, shared), None, keys))


def words(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed text, null where the cell is empty. `NA` is kept: it is also a country and a continent."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return _without(text, pc.utf8_lower(text), _EMPTY)


def labels(table: Table, name: str) -> np.ndarray:
    try:
        text = _lowered(table.columns[name]).fill_null("")
    except pa.ArrowException:
        raise ValueError(f"{quote(name)} holds {table.columns[name].type}, not labels") from None
    text = pc.replace_substring_regex(text, r"^\+?(-?[01])([.,]0*)?(e[+-]?0+)?$", r"\1")
    places = pc.index_in(text, pa.array(list(_LABELS)))
    if places.null_count:
        raise _at(table, name, np.asarray(places.is_null()), "is not 1 (anomalous) or 0 (normal)")
    return np.array(list(_LABELS.values()), np.int8)[np.asarray(places)]


def numbers(table: Table, name: str) -> np.ndarray | None:
    """float64 with NaN for empty cells, or `None` if the column holds something else."""
    column = table.columns[name]
    kind = column.type
    if is_text(column):
        values = _spelled_numbers(table, name)
    elif any(is_kind(kind) for is_kind in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)):
        values = _floats(column)
    else:
        values = _floats(column) if pa.types.is_boolean(kind) or pa.types.is_null(kind) else None
    if values is not None and (huge := np.abs(values) > _LARGEST).any():
        raise _at(
            table, name, huge, "is not finite in float32; mend it, or leave the column out with --ignore"
        )
    return values


def vectors(table: Table, name: str) -> np.ndarray | None:
    """[rows, length] from a column of lists, or `None` unless they are numbers and all of one length."""
    column = table.columns[name]
    inner = getattr(column.type, "value_type", pa.null())
    if not (pa.types.is_floating(inner) or pa.types.is_integer(inner)):
        return None
    lengths = pc.list_value_length(column).unique().to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return None
    values = np.asarray(pc.list_flatten(column), np.float64).reshape(len(column), -1)
    if not np.isfinite(values).all():
        raise ValueError(f"the lists in the column {quote(name)} hold values that are not finite")
    return values


def seconds(table: Table, name: str) -> np.ndarray | None:
    """Seconds since 1970, or `None` if the column holds something other than dates."""
    column = table.columns[name]
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _since_1970(column)
    if is_text(column) and _mostly(_matches(_filled(column[:100_000]).drop_null()[:1000], _DATE)):
        return _spelled_dates(table, name)
    return None


def clock_seconds(table: Table, name: str) -> np.ndarray | None:
    """Seconds since midnight, or `None` if the column holds neither times of day nor durations."""
    column = table.columns[name]
    if pa.types.is_duration(column.type):
        return np.asarray(column.to_numpy() / np.timedelta64(1, "s"))
    if not (pa.types.is_time(column.type) or is_text(column)):
        return None
    if not _mostly(_matches(_filled(column[:1000]).drop_null(), _CLOCK)):
        return None
    text = _filled(column)
    parts = pc.extract_regex(text, _CLOCK)
    if (bad := np.asarray(pc.and_(parts.is_null(), text.is_valid()))).any():
        raise _at(table, name, bad, "is not a time of day like the rest")
    hours, minutes, rest = (
        _floats(pc.replace_substring_regex(pc.struct_field(parts, part), "^$", "0")) for part in "hms"
    )
    hours = np.where(_matches(text, "m$"), hours % 12 + 12 * _matches(text, "pm$"), hours)
    return 3600 * hours + 60 * minutes + rest


def days(table: Table, name: str) -> np.ndarray | None:
    """Days after the column's earliest date, or `None` if it holds something other than dates."""
    moments = seconds(table, name)
    return None if moments is None else (moments - np.fmin.reduce(moments, initial=np.nan)) / 86400


def _since_1970(column: pa.ChunkedArray) -> np.ndarray:
    return _floats(column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _at(table: Table, name: str, bad: np.ndarray, cause: str) -> ValueError:
    first = int(bad.argmax())
    value = table.columns[name][first].as_py()
    return ValueError(f"row {table.rows[first]}: {quote(value)} in the column {quote(name)} {cause}")


def _lowered(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string())))


def _without(text: pa.ChunkedArray, lowered: pa.ChunkedArray, tokens: list[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(lowered, pa.array(tokens)), pa.scalar(None, pa.string()), text)


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = _lowered(column)
    return _without(text, text, _NO_NUMBER)


def _floats(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.cast(pa.float64(), safe=False).fill_null(np.nan))


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), bool)


def _mostly(hits: np.ndarray) -> bool:
    return bool(len(hits) and hits.mean() >= 0.75)


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without currencies and spaces, and with an accountant's minus put in front."""
    text = pc.replace_substring(pc.replace_substring_regex(text, _DECORATION, ""), "\u2212", "-")
    return pc.replace_substring_regex(text, r"^(?:\((.+)\)|([\d.,]+)-)$", r"-\1\2")


def _spelled_numbers(table: Table, name: str) -> np.ndarray | None:
    text = _filled(table.columns[name])
    present = text.drop_null()
    if table.separator != ";":  # there, 1.234 may be a thousand and more
        try:
            return _floats(text)
        except pa.ArrowInvalid:
            pass
    if not len(present):
        return np.full(len(text), np.nan)
    if pc.all(pc.is_in(present, pa.array(_TRUE + _FALSE))).as_py():
        return _floats(pc.if_else(text.is_valid(), pc.is_in(text, pa.array(_TRUE)), None))
    sample = _bare(present.take(np.linspace(0, len(present) - 1, min(len(present), 1000)).astype(int)))
    if not _mostly(_matches(sample, "|".join(_PATTERNS.values()))):
        return None

    bare, empty = _bare(text), np.asarray(text.is_null(), bool)
    special = empty | _matches(bare, r"^[+-]?inf(inity)?$")
    fits = {mark: special | _matches(bare, pattern) for mark, pattern in _PATTERNS.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        distinct = len(present.unique())
        if distinct <= 12 and len(present) >= 3 * distinct:  # such as 1, 2, 3, "4+"
            return None
        cause = "is not a number like the rest; mend it, or leave the column out with --ignore"
        raise _at(table, name, ~fits[mark], cause)
    if fits["."].all() and fits[","].all():
        mark = _settle_mark(table, name, bare)
    plain = pc.replace_substring(pc.replace_substring(bare, "," if mark == "." else ".", ""), ",", ".")
    return _floats(plain) / np.where(_matches(text, "%"), 100, 1)


def _settle_mark(table: Table, name: str, bare: pa.ChunkedArray) -> str:
    """The decimal mark of a column whose cells, such as 1,234, read either way."""
    points, commas = _matches(bare, r"\."), _matches(bare, ",")
    if not (points.any() or commas.any()):
        return "."
    shown = set()
    for column in filter(is_text, table.columns.values()):
        point, comma = (_matches(_bare(column[:10000]), pattern) for pattern in _PATTERNS.values())
        shown |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    if len(shown) == 1:
        return shown.pop()
    if table.separator == "," or (table.separator != ";" and not commas.any()):
        return "."
    if table.separator == ";" and not points.any():
        return ","
    if (points | np.asarray(bare.is_null(), bool)).all():
        return "."
    cause = "could be a decimal or thousands; write the column without thousands separators"
    raise _at(table, name, points | commas, cause)


def _spelled_dates(table: Table, name: str) -> np.ndarray:
    import pandas as pd

    text = _filled(table.columns[name])
    text = pc.if_else(pc.match_substring_regex(text, _NO_DATE), None, text)
    parts = pc.extract_regex(text, _YEAR_LAST)
    one, other = (_floats(pc.struct_field(parts, part)) for part in ("one", "other"))
    day_first = bool((one > 12).any() or (not (other > 12).any() and _matches(text, r"^\d\d?\.").any()))
    if not day_first and not (other > 12).any() and (unsure := np.abs(one - other) > 0).any():
        cause = "could be day/month or month/day; write 2024-12-31, or leave the column out with --ignore"
        raise _at(table, name, unsure, cause)

    def parse(cells: pa.ChunkedArray, format: str | None) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pandas warns when it finds no one format for a column
            spelled = pc.utf8_upper(cells).to_pandas()
            moments = pd.to_datetime(spelled, format=format, dayfirst=day_first, utc=True, errors="coerce")
        return _since_1970(pa.array(moments))

    seconds = parse(text, None)
    if (odd := np.isnan(seconds) & _matches(text, _DATE)).any():
        seconds[odd] = parse(text.filter(odd), "mixed")
    bad = (np.isnan(seconds) & np.asarray(text.is_valid(), bool)) | (day_first & (other > 12))
    if bad.any():
        raise _at(
            table, name, bad, "is not a date like the rest; mend it, or leave the column out with --ignore"
        )
    return np.asarray(seconds)


def comparable(*columns: Any) -> list[Any]:
    """Columns of ids in one type."""
    same = all(column.type == columns[0].type for column in columns)
    return [column if same else column.cast(pa.string()) for column in columns]
