"""Numbers as people and spreadsheets write them, and the question of their decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays.arrow import attempted, computed, encoded, places_in
from owleye.arrays.threads import decoded
from owleye.data import labels as classes
from owleye.io.table import MEND, TEXT, Table, floats, is_text, mask, matches, plain

_CURRENCY = r"r?\p{Sc}|usdt?|eur|gbp|chf|jpy|cad|aud|inr|cny|eth|btc"
_NUMBER = r"^[+-]?(([1-9]\d{0,2}([G]\d{2,3})*[G]\d{3}|\d+)([M]\d*)?|[M]\d+|inf(inity)?)(e[+-]?\d+)?$"
WITH_MARK = {mark: _NUMBER.replace("M", mark).replace("G", group) for mark, group in (".,", ",.")}


def bare_numbers(text: pa.Array) -> pa.Array:
    """Without currencies and spaces between thousands, and with an accountant's minus put in front."""
    if (places_in(text, pa.array(classes.TRUE + classes.FALSE)) >= 0).all():
        return computed(pc.is_in, text, pa.array(classes.TRUE)).cast(pa.int8()).cast(TEXT)
    return computed(_undecorated, text)


def _undecorated(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.replace_substring_regex(text, rf" *(?:{_CURRENCY}|%) *|[ '\x{{2019}}](\d{{3}})", r"\1")
    return pc.replace_substring_regex(text, r"^(?:\((.+)\)|([\d.,]+)-|- (.+))$", r"-\1\2\3")


def read_numbers(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    if (direct := attempted(floats, cells, pa.ArrowException)) is not None:
        sample = table.sample(name) if is_text(cells) else None
        if not (is_text(cells) and matches(sample, WITH_MARK[","]).all() and matches(cells, r"\.").any()):
            table.shown |= {"decimal": "."} if is_text(cells) and matches(sample, r"\.").any() else {}
            return direct
    if not is_text(cells):
        raise ValueError(f"the column {name!r} holds {cells.type}, and not numbers")
    text, codes = encoded(plain(cells))
    bare = bare_numbers(text)
    fits = {mark: decoded(matches(bare, pattern), codes, True) for mark, pattern in WITH_MARK.items()}
    mark = max(fits, key=lambda mark: fits[mark].sum())
    if not fits[mark].all():
        raise table.fault(name, ~fits[mark], f"is not a number; {MEND}")
    units = computed(lambda own: pc.extract_regex(own, f"(?P<unit>{_CURRENCY})").flatten()[0], text)
    if len(found := encoded(units)[0][:2]) > 1:
        other = decoded(mask(computed(pc.equal, units, found[1])), codes, False)
        fault = table.fault(name, other, f"is not in {found[0]}")
        if "source" in table.roles.values():  # events are added together
            raise ValueError(f"{fault}; give the currency a column of its own")
        table.notes.append(f"{fault}, and is not converted")
    unsure = decoded(matches(bare, "[.,]"), codes, False) & fits["."].all() & fits[","].all()
    if unsure.any() and not (mark := table.style.get("decimal") or _likely_mark(table, bare)):
        raise table.fault(name, unsure, "could be a decimal or thousands; give --decimal , or --decimal .")
    if matches(bare, "[.,]").any():
        table.shown["decimal"] = mark
    digits = computed(pc.replace_substring, bare, "," if mark == "." else ".", "")
    numbers = floats(computed(pc.replace_substring, digits, ",", "."))
    return decoded(numbers / np.where(matches(text, "%"), 100, 1), codes, np.nan)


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
