"""Numbers as people and spreadsheets write them, and the question of their decimal mark."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.data import labels as classes
from owleye.io.table import MEND, TEXT, Table, encoded, floats, is_text, mask, matches, plain

_CURRENCY = r"r?\p{Sc}|usdt?|eur|gbp|chf|jpy|cad|aud|inr|cny|eth|btc"
_NUMBER = r"^[+-]?(([1-9]\d{0,2}([G]\d{2,3})*[G]\d{3}|\d+)([M]\d*)?|[M]\d+|inf(inity)?)(e[+-]?\d+)?$"
WITH_MARK = {mark: _NUMBER.replace("M", mark).replace("G", group) for mark, group in (".,", ",.")}


def bare_numbers(text: pa.Array) -> pa.Array:
    """Without currencies and spaces between thousands, and with an accountant's minus put in front."""
    if mask(pc.is_in(text, pa.array(classes.TRUE + classes.FALSE))).all():
        return pc.is_in(text, pa.array(classes.TRUE)).cast(pa.int8()).cast(TEXT)
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.replace_substring_regex(text, rf" *(?:{_CURRENCY}|%) *|[ '\x{{2019}}](\d{{3}})", r"\1")
    return pc.replace_substring_regex(text, r"^(?:\((.+)\)|([\d.,]+)-|- (.+))$", r"-\1\2\3")


def read_numbers(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    with suppress(pa.ArrowException):
        direct, sample = floats(cells), table.sample(name)
        if not (is_text(cells) and matches(sample, WITH_MARK[","]).all() and matches(cells, r"\.").any()):
            table.shown |= {"decimal": "."} if is_text(cells) and matches(sample, r"\.").any() else {}
            return direct
    if not is_text(cells):
        raise ValueError(f"the column {name!r} holds {cells.type}, and not numbers")
    text, codes = encoded(plain(cells))
    bare = bare_numbers(text)
    fits = {mark: np.r_[matches(bare, pattern), True][codes] for mark, pattern in WITH_MARK.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        raise table.fault(name, ~fits[mark], f"is not a number; {MEND}")
    units = pc.extract_regex(text, f"(?P<unit>{_CURRENCY})").flatten()[0]
    if len(found := units.drop_null().unique()) > 1:
        other = np.r_[mask(pc.equal(units, found[1])), False][codes]
        fault = table.fault(name, other, f"is not in {found[0]}")
        if "source" in table.roles.values():  # events are added together
            raise ValueError(f"{fault}; give the currency a column of its own")
        table.notes.append(f"{fault}, and is not converted")
    unsure = np.r_[matches(bare, "[.,]"), False][codes] & fits["."].all() & fits[","].all()
    if unsure.any() and not (mark := table.style.get("decimal") or _likely_mark(table, bare)):
        raise table.fault(name, unsure, "could be a decimal or thousands; give --decimal , or --decimal .")
    if matches(bare, "[.,]").any():
        table.shown["decimal"] = mark
    digits = pc.replace_substring(pc.replace_substring(bare, "," if mark == "." else ".", ""), ",", ".")
    return np.r_[floats(digits) / np.where(matches(text, "%"), 100, 1), np.nan][codes]


def _likely_mark(table: Table, bare: pa.Array) -> str:
    """The decimal mark of a column whose cells, such as 1,234, read either way, if the table shows it."""
    if ("marks",) not in table.cache:
        texts = [table.sample(name) for name, cells in table.columns.items() if is_text(cells)]
        every = bare_numbers(plain(pa.concat_arrays(texts).unique()))
        point, comma = (matches(every, pattern) for pattern in WITH_MARK.values())
        shown = {".": point & ~comma & matches(every, r"\."), ",": comma & ~point & matches(every, ",")}
        table.cache["marks",] = [mark for mark, only in shown.items() if only.any()]
    points, commas = matches(bare, r"\."), matches(bare, ",")
    if len(table.cache["marks",]) == 1:
        return str(table.cache["marks",][0])
    if commas.any():
        return "" if points.any() else {",": ".", ";": ","}.get(table.separator or "", "")
    # No program writes 1.200 beside 987 for a decimal.
    padded = table.separator != "," and not points.all() and matches(bare, r"\.\d\d0$").any()
    return "" if table.separator == ";" or padded else "."
