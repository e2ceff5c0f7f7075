"""What a column holds, and its cells as values, categories, ids or labels."""

from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import count
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays.arrow import attempted, computed, encoded
from owleye.arrays.operations import blockwise, full, length, of_whole, tallied
from owleye.arrays.threads import decoded
from owleye.data import labels as classes
from owleye.io import headings
from owleye.io.dates import DATE, read_clock, read_dates
from owleye.io.numbers import WITH_MARK, bare_numbers, read_numbers
from owleye.io.table import MEND, TEXT, Table, as_text, floats, is_text, mask, matches, plain, words

NUMBERS, DATES, CLOCK, LISTS, WORDS, EMPTY = "numbers", "dates", "times of day", "lists", "text", "empty"

_LIST = r"^[\[(]?\s*N([,;|\s]+N)+,?\s*[\])]?$".replace("N", r"([+-]?[\d.]+(e[+-]?\d+)?|nan)")
TOTAL = r"(?i)^\W*((grand |sub-?)?total(s|e|es)?|sum|summe|gesamt|totaal)\b[^a-z]*(rows\W*)?$"
_ROUNDED = "has lost digits, so that two nodes may be one; save the ids as text"


def mostly(text: pa.Array, pattern: str) -> bool:
    return bool(len(text) and matches(text, pattern).mean() >= 0.75)


def kind(table: Table, name: str) -> str:
    """Judged from a sample, so that one wrong cell is found by `values` and does not hide its column."""
    if name not in table.cache:
        table.cache[name] = _kind(
            table.sample(name), headings.is_time(name) or table.roles.get(name) == "time"
        )
    return str(table.cache[name])


def values(table: Table, name: str) -> np.ndarray:
    """float64, NaN for an empty cell. Dates are seconds since 1970, and lists are rows."""
    if (name, "values") not in table.cache:
        parse = {DATES: read_dates, CLOCK: read_clock, LISTS: _lists}.get(kind(table, name), read_numbers)
        found = parse(table, name)
        if (infinite := blockwise(_has_infinity, found)).any():
            raise table.fault(name, infinite, f"is not finite; {MEND}")
        table.cache[name, "values"] = found
    return cast(np.ndarray, table.cache[name, "values"])


def categories(cells: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the sorted values, or -1. Letter case and a last full stop do not count."""
    spelled, codes = encoded(words(cells))
    spelled, counts = spelled[:], tallied(codes + 1)[1:]
    texts, keys = spelled.to_pylist(), pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(spelled, "NFKD")), ".")
    distinct, places = np.unique(np.array(keys.to_pylist(), object), return_inverse=True)
    commonest = {places[at]: text for _, text, at in sorted(zip(counts, texts, count()))}
    return decoded(places, codes), [commonest[at] for at in range(len(distinct))]


def ids(table: Table, name: str, exact: bool) -> pa.Array:
    """int64 or text. Unless `exact`, a whole number loses its `.0`, as pandas and numpy write one."""
    cells = table.columns[name]
    if pa.types.is_floating(cells.type) and (large := blockwise(_are_rounded_floats, cells)).any():
        raise table.fault(name, large, _ROUNDED)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        whole = cells if cells.type == pa.int64() else attempted(_as_int64, cells, pa.ArrowInvalid)
        if whole is not None:
            return whole
    cells = as_text(cells)
    if exact or not matches(cells, r"\d([.,]\d|e\+)").any():
        return cells
    if (powers := matches(cells, r"^\d([.,]\d+[eE]|e)\+\d\d$")).any():
        if (rounded := blockwise(_are_rounded_powers, cells, powers)).any():
            raise table.fault(name, rounded, _ROUNDED)
        cells = computed(_spelled_out, cells, powers)
    marks = "[.,]" if table.separator in (";", "\t") else "[.]"
    return computed(pc.replace_substring_regex, cells, rf"^( *-?\d+)(?:{marks}00?|\.0+)( *)$", r"\1\2")


def labels(table: Table, name: str, named: classes.Classes) -> np.ndarray:
    """1, 0, UNLABELLED, or OTHER for a value that is no label."""
    if pa.types.is_nested(table.columns[name].type):
        return full(length(table.rows), classes.OTHER, np.int8)
    spelled, codes = encoded(as_text(table.columns[name]).fill_null(""))
    return decoded(of_whole(lambda whole: named.labels(whole.to_pylist(), name), spelled), codes)


def _has_infinity(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.isinf(values) if values.ndim == 1 else np.isinf(values).any(axis=1))


def _as_int64(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.int64())


def _are_rounded_floats(cells: pa.Array) -> np.ndarray:
    numbers = np.asarray(cells.fill_null(0))
    return np.asarray(np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1))


def _decimals(powers: pa.Array) -> list[Decimal]:
    return [Decimal(text.replace(",", ".")) for text in powers.to_pylist()]


def _are_rounded_powers(cells: pa.Array, powers: np.ndarray) -> np.ndarray:
    spelled, rounded = _decimals(written := cells.filter(powers)), powers.copy()
    short = np.array([int(number.as_tuple().exponent) > 0 for number in spelled], bool)
    round_in_r = matches(written, r"^[\d.]{1,4}e")  # as 1e+05 is
    rounded[powers] = (short & ~round_in_r) | (np.array(spelled) >= 2**53)
    return rounded


def _spelled_out(cells: pa.Array, powers: np.ndarray) -> pa.Array:
    spelled = pa.array(map("{:f}".format, _decimals(cells.filter(powers))), TEXT)
    return pc.replace_with_mask(cells, pa.array(powers), spelled)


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
    text = plain(sample).drop_null()
    with suppress(pa.ArrowInvalid):
        return NUMBERS if len(text.cast(pa.float64())) else EMPTY
    fits = matches(bare := bare_numbers(text), "|".join(WITH_MARK.values()))
    if fits.mean() >= 0.75:  # unless they are categories, such as 1, 2, 3 and "4+"
        repeated = np.count_nonzero(~fits) > 1 or matches(text, r"\d\+$|^[<>]").any()
        few = len(bare.unique()) <= min(12, len(bare) / 3)
        return WORDS if few and repeated and not fits.all() else NUMBERS
    if mostly(text, DATE):
        return DATES
    if may_be_clock and mostly(text, r"^\d\d?:\d\d"):
        return CLOCK
    return LISTS if mostly(text, _LIST) and _of_one_length(_split(text)) else WORDS


def _split(text: pa.Array) -> pa.Array:
    return pc.split_pattern_regex(pc.utf8_trim(text, "[](), \n"), r"[,;|\s]+")


def _of_one_length(lists: pa.Array) -> bool:
    counts = np.bincount(pc.list_value_length(lists), minlength=2)
    return bool(counts[1:].max() >= max(0.75 * len(lists), 1))


def _lists(table: Table, name: str) -> np.ndarray:
    lists = table.columns[name]
    if is_text(lists):
        text = plain(lists)
        if (bad := mask(text.is_valid()) & ~matches(text, _LIST)).any():
            raise table.fault(name, bad, f"is not a list of numbers; {MEND}")
        lists = computed(_split, text)
    lengths = blockwise(lambda own: np.asarray(pc.list_value_length(own).fill_null(0)), lists)
    width = int(tallied(lengths)[1:].argmax()) + 1
    if (bad := (lengths != width) & (lengths > 0)).any():
        raise table.fault(name, bad, f"does not hold {width:,} numbers like the rest; {MEND}")
    return blockwise(partial(_as_rows, width), lists, lengths > 0)


def _as_rows(width: int, lists: pa.Array, filled: np.ndarray) -> np.ndarray:
    found = np.full((len(lists), width), np.nan)
    found[filled] = floats(pc.list_flatten(lists)).reshape(-1, width)
    return found
