"""What a column holds, and its numbers, as people and spreadsheets write them."""

import warnings
from contextlib import suppress
from decimal import Decimal
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.data import labels as classes
from owleye.io import headings
from owleye.io.table import TEXT, Table, is_text, mask, matches

NUMBERS, DATES, CLOCK, LISTS, WORDS, EMPTY = "numbers", "dates", "times of day", "lists", "text", "empty"

_CURRENCY = r"r?\p{Sc}|usdt?|eur|gbp|chf|jpy|cad|aud|inr|cny|eth|btc"
_NUMBER = r"^[+-]?(([1-9]\d{0,2}([G]\d{2,3})*[G]\d{3}|\d+)([M]\d*)?|[M]\d+|inf(inity)?)(e[+-]?\d+)?$"
_WITH_MARK = {mark: _NUMBER.replace("M", mark).replace("G", group) for mark, group in (".,", ",.")}
_LIST = r"^[\[(]?\s*N([,;|\s]+N)+,?\s*[\])]?$".replace("N", r"([+-]?[\d.]+(e[+-]?\d+)?|nan)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"^(?P<one>[0-3]?\d)[./-](?P<other>[0-3]?\d)[./-](?P<year>\d\d|\d{4})(?:$|[ ,t])"
_YEAR_FIRST = r"^\d{4}[./-][01]?\d[./-][0-3]?\d($|[ t])|^\d{8}t\d{4}"
_DATE = rf"{_YEAR_FIRST}|{_YEAR_LAST}|\d[a-z]*[ -]{_MONTH}[ ,-]+\d\d|{_MONTH} \d\d?[a-z]*,? \d\d[\d:]"
TOTAL = r"(?i)^\W*((grand |sub-?)?total(s|e|es)?|sum|summe|gesamt|totaal)\b[^a-z]*(rows\W*)?$"
_ROUNDED = "has lost digits, so that two nodes may be one; save the ids as text"
_MEND = "mend it, or leave the column out with --ignore"


def mostly(text: pa.Array, pattern: str) -> bool:
    return bool(len(text) and matches(text, pattern).mean() >= 0.75)


def words(cells: pa.Array, empty: list[str] = classes.NO_WORD) -> pa.Array:
    """Trimmed text, null where the cell is empty. `NA` is kept: it is also a country and a continent."""
    text = pc.utf8_trim_whitespace(_text(cells))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(empty)), pa.scalar(None, TEXT), text)


def kind(table: Table, name: str) -> str:
    """Judged from a sample, so that one wrong cell is found by `values` and does not hide its column."""
    if name not in table.cache:
        table.cache[name] = _kind(table.sample(name), headings.is_time(name) or name in table.having("time"))
    return str(table.cache[name])


def values(table: Table, name: str) -> np.ndarray:
    """float64, NaN for an empty cell. Dates are seconds since 1970, and lists are rows."""
    if (name, "values") not in table.cache:
        parse = {DATES: _dates, CLOCK: _clock, LISTS: _lists}.get(kind(table, name), _numbers)
        found = parse(table, name)
        if (infinite := np.isinf(found)).any():
            raise table.fault(name, infinite.reshape(len(found), -1).any(axis=1), f"is not finite; {_MEND}")
        table.cache[name, "values"] = found
    return np.asarray(table.cache[name, "values"])


def categories(cells: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the sorted values, or -1. Letter case and a last full stop do not count."""
    spelled = words(cells).dictionary_encode()
    codes = np.asarray(spelled.indices.fill_null(-1))
    texts, counts = spelled.dictionary.to_pylist(), np.bincount(codes + 1)[1:]
    keys = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(spelled.dictionary, "NFKD")), ".")
    distinct, places = np.unique(np.array(keys.to_pylist(), object), return_inverse=True)
    commonest = {places[at]: text for _, text, at in sorted(zip(counts, texts, count()))}
    return np.r_[places, -1][codes], [commonest[at] for at in range(len(distinct))]


def ids(table: Table, name: str, exact: bool) -> pa.Array:
    """int64 or text. Unless `exact`, a whole number loses its `.0`, as pandas and numpy write one."""
    cells = table.columns[name]
    if pa.types.is_floating(cells.type):
        numbers = np.asarray(cells.fill_null(0))
        if (large := np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).any():
            raise table.fault(name, large, _ROUNDED)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    cells = _text(cells)
    if exact or not matches(cells, r"\d([.,]\d|e\+)").any():
        return cells
    if (powers := matches(cells, r"^\d([.,]\d+[eE]|e)\+\d\d$").copy()).any():
        spelled = [Decimal(text.replace(",", ".")) for text in cells.filter(powers).to_pylist()]
        cells = pc.replace_with_mask(cells, pa.array(powers), pa.array(map("{:f}".format, spelled), TEXT))
        # R writes a round number exactly, as 1e+05.
        rounded = ~matches(table.columns[name].filter(powers).cast(TEXT), r"^[\d.]{1,4}e")
        powers[powers] = [
            (lost and int(it.as_tuple().exponent) > 0) or it >= 2**53
            for it, lost in zip(spelled, rounded, strict=True)
        ]
        if powers.any():
            raise table.fault(name, powers, _ROUNDED)
    marks = "[.,]" if table.separator in (";", "\t") else "[.]"
    return pc.replace_substring_regex(cells, rf"^( *-?\d+)(?:{marks}00?|\.0+)( *)$", r"\1\2")


def labels(table: Table, name: str, named: classes.Classes) -> np.ndarray:
    """1, 0, UNLABELLED, or OTHER for a value that is no label."""
    if pa.types.is_nested(table.columns[name].type):
        return np.full(len(table.rows), classes.OTHER, np.int8)
    spelled = _text(table.columns[name]).fill_null("").dictionary_encode()
    return named.labels(spelled.dictionary.to_pylist(), name)[np.asarray(spelled.indices)]


def _kind(sample: pa.Array, may_be_clock: bool) -> str:
    types, of = pa.types, sample.type
    if types.is_nested(of):
        inner = getattr(of, "value_type", TEXT)
        numeric = types.is_floating(inner) or types.is_integer(inner) or types.is_boolean(inner)
        return LISTS if numeric and _of_one_length(sample) else str(of)
    if types.is_temporal(of):
        return DATES if types.is_timestamp(of) or types.is_date(of) else CLOCK
    if not (is_text(sample) or types.is_primitive(of) or types.is_decimal(of)):
        return str(of)
    text = _plain(sample).drop_null()
    with suppress(pa.ArrowInvalid):
        return NUMBERS if len(text.cast(pa.float64())) else EMPTY
    fits = matches(bare := _bare(text), "|".join(_WITH_MARK.values()))
    if fits.mean() >= 0.75:  # unless they are categories, such as 1, 2, 3 and "4+"
        repeated = np.count_nonzero(~fits) > 1 or matches(text, r"\d\+$|^[<>]").any()
        few = len(bare.unique()) <= min(12, len(bare) / 3)
        return WORDS if few and repeated and not fits.all() else NUMBERS
    if mostly(text, _DATE):
        return DATES
    if may_be_clock and mostly(text, r"^\d\d?:\d\d"):
        return CLOCK
    return LISTS if mostly(text, _LIST) and _of_one_length(_split(text)) else WORDS


def _text(cells: pa.Array) -> pa.Array:
    if pa.types.is_nested(cells.type):
        raise ValueError(f"a column of {cells.type} holds no ids or categories")
    return cells.cast(TEXT)


def _plain(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(words(cells, classes.NO_NUMBER))


def _floats(cells: pa.Array) -> np.ndarray:
    return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan))


def _bare(text: pa.Array) -> pa.Array:
    """Without currencies and spaces between thousands, and with an accountant's minus put in front."""
    if mask(pc.is_in(text, pa.array(classes.TRUE + classes.FALSE))).all():
        return pc.is_in(text, pa.array(classes.TRUE)).cast(pa.int8()).cast(TEXT)
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.replace_substring_regex(text, rf" *(?:{_CURRENCY}|%) *|[ '\x{{2019}}](\d{{3}})", r"\1")
    return pc.replace_substring_regex(text, r"^(?:\((.+)\)|([\d.,]+)-|- (.+))$", r"-\1\2\3")


def _numbers(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    with suppress(pa.ArrowException):
        plain, sample = _floats(cells), table.sample(name)
        if not (is_text(cells) and matches(sample, _WITH_MARK[","]).all() and matches(cells, r"\.").any()):
            return plain
    if not is_text(cells):
        raise ValueError(f"the column {name!r} holds {cells.type}, and not numbers")
    spelled = _plain(cells).dictionary_encode()
    text, codes = spelled.dictionary, np.asarray(spelled.indices.fill_null(-1))
    bare = _bare(text)
    fits = {mark: np.r_[matches(bare, pattern), True][codes] for mark, pattern in _WITH_MARK.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        raise table.fault(name, ~fits[mark], f"is not a number; {_MEND}")
    units = pc.extract_regex(text, f"(?P<unit>{_CURRENCY})").flatten()[0]
    if len(found := units.drop_null().unique()) > 1:
        other = np.r_[mask(pc.equal(units, found[1])), False][codes]
        fault = table.fault(name, other, f"is not in {found[0]}")
        if table.having("source"):  # events are added together
            raise ValueError(f"{fault}; give the currency a column of its own")
        table.notes.append(f"{fault}, and is not converted")
    unsure = np.r_[matches(bare, "[.,]"), False][codes] & fits["."].all() & fits[","].all()
    if unsure.any() and not (mark := table.style.get("decimal") or _likely_mark(table, bare)):
        raise table.fault(name, unsure, "could be a decimal or thousands; give --decimal , or --decimal .")
    if mark == ",":
        table.shown["decimal"] = mark
    digits = pc.replace_substring(pc.replace_substring(bare, "," if mark == "." else ".", ""), ",", ".")
    return np.r_[_floats(digits) / np.where(matches(text, "%"), 100, 1), np.nan][codes]


def _likely_mark(table: Table, bare: pa.Array) -> str:
    """The decimal mark of a column whose cells, such as 1,234, read either way, if the table shows it."""
    if ("marks",) not in table.cache:
        texts = [table.sample(name) for name, cells in table.columns.items() if is_text(cells)]
        every = _bare(_plain(pa.concat_arrays(texts).unique()))
        point, comma = (matches(every, pattern) for pattern in _WITH_MARK.values())
        shown = {".": point & ~comma & matches(every, r"\."), ",": comma & ~point & matches(every, ",")}
        table.cache["marks",] = [mark for mark, only in shown.items() if only.any()]
    points, commas = matches(bare, r"\."), matches(bare, ",")
    if len(table.cache["marks",]) == 1:
        return str(table.cache["marks",][0])
    if commas.any():
        return "" if points.any() else {",": ".", ";": ","}.get(table.separator or "", "")
    # No program writes 1.200 beside 987 for a decimal.
    return "" if table.separator == ";" or (not points.all() and matches(bare, r"\.\d\d0$").any()) else "."


def _split(text: pa.Array) -> pa.Array:
    return pc.split_pattern_regex(pc.utf8_trim(text, "[](), \n"), r"[,;|\s]+")


def _of_one_length(lists: pa.Array) -> bool:
    counts = np.bincount(pc.list_value_length(lists), minlength=2)
    return bool(counts[1:].max() >= max(0.75 * len(lists), 1))


def _lists(table: Table, name: str) -> np.ndarray:
    lists = table.columns[name]
    if is_text(lists):
        text = _plain(lists)
        if (bad := mask(text.is_valid()) & ~matches(text, _LIST)).any():
            raise table.fault(name, bad, f"is not a list of numbers; {_MEND}")
        lists = _split(text)
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    width = int(np.bincount(lengths)[1:].argmax()) + 1
    if (bad := (lengths != width) & (lengths > 0)).any():
        raise table.fault(name, bad, f"does not hold {width:,} numbers like the rest; {_MEND}")
    found = np.full((len(lists), width), np.nan)
    found[lengths > 0] = _floats(pc.list_flatten(lists)).reshape(-1, width)
    return found


def _seconds(moments: pa.Array) -> np.ndarray:
    seconds = _floats(moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6
    return np.where((seconds < -6.2e10) | (seconds > 2.5e11), np.nan, seconds)  # years 1 and 9999 mean none


def _parsed(text: pa.Array, day_first: bool = False) -> np.ndarray:
    import pandas as pd

    def parse(cells: pa.Array, format: str | None) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pandas warns when it finds no one format for a column
            spelled = pc.utf8_upper(cells).to_pandas()
            moments = pd.to_datetime(spelled, format=format, dayfirst=day_first, utc=True, errors="coerce")
        return _seconds(pa.array(moments))

    seconds = parse(text, None)
    odd = np.isnan(seconds) & matches(text, rf"{_DATE}|^\d\d?:")
    seconds[odd] = parse(text.filter(odd), "mixed")
    return seconds


def _dates(table: Table, name: str) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        return _seconds(table.columns[name])
    text = pc.replace_substring_regex(_plain(table.columns[name]), "(?:gmt|utc)([+-])", r"\1")
    parts = pc.extract_regex(text, _YEAR_LAST)
    one, other, year = (_floats(pc.struct_field(parts, part)) for part in ("one", "other", "year"))
    if (
        np.fmax.reduce(year) <= 31
        and len(np.unique(year)) > len(np.unique(one)) == 1
        and np.fmax.reduce(one) > 12
    ):
        raise table.fault(name, ~np.isnan(year), "could begin with its year; write years with four digits")
    order = "day-first" if (one > 12).any() else "month-first" if (other > 12).any() else ""
    order = order or table.style.get("dates") or ("day-first" if matches(text, r"^\d\d?\.").any() else "")
    if not order and (unsure := np.abs(one - other) > 0).any():
        cause = "could be day/month or month/day; give --dates day-first or --dates month-first"
        raise table.fault(name, unsure, cause)
    if order := "" if np.isnan(one).all() else order:
        table.shown["dates"] = order
    seconds, day_first = np.full(len(text), np.nan), (order == "day-first") & ~np.isnan(one)
    for first in True, False:
        seconds[day_first == first] = _parsed(text.filter(day_first == first), first)
    given = mask(text.is_valid()) & ~matches(text, r"^(0000-00-00|0001-01-01|9999-12-31)")
    if (bad := (np.isnan(seconds) & given) | (day_first & (other > 12))).any():
        raise table.fault(name, bad, f"is not a date like the rest; {_MEND}")
    return seconds


def _clock(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    if pa.types.is_duration(cells.type):
        return np.asarray(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    spelled = _plain(cells).dictionary_encode()
    codes = np.asarray(spelled.indices.fill_null(-1))
    seconds = np.r_[_parsed(spelled.dictionary) % 86_400, np.nan][codes]
    if (bad := np.isnan(seconds) & (codes >= 0)).any():
        raise table.fault(name, bad, f"is not a time of day like the rest; {_MEND}")
    return seconds
