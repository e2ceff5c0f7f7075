"""The rules that the columns of nodes and of events share: which is the label, and which must stay out."""

import numpy as np

from owleye.data import labels as classes
from owleye.io import cells, headings
from owleye.io.errors import listing, quote
from owleye.io.roles import unused
from owleye.io.table import TEXT, Table, is_text, matches

_LEAK = unused("may give the label away; --keep lets it in")
_ENOUGH = 20  # rows, for their contents to outweigh their column's name


def choose_label(table: Table, meaning: classes.Classes, infer: bool) -> None:
    """Set `table.labels` from the column that was named, else the one like a label that has both classes."""
    named = table.having("label")
    if len(named) > 1:
        raise ValueError(f"--label names one column, and not {listing(named)}")
    usable, candidates = (
        dict[str, np.ndarray](),
        [it for it in table.free() if infer and headings.label_rank(it)],
    )
    for name in named or sorted(candidates, key=headings.label_rank, reverse=True):
        outranked = any(
            1 in usable[it] and headings.label_rank(it) > headings.label_rank(name) for it in usable
        )
        if not named and (outranked or cells.kind(table, name) == cells.EMPTY):
            continue
        labels = cells.labels(table, name, meaning)
        if not (labels == classes.OTHER).any():
            usable[name] = labels
            continue
        fault = table.fault(name, labels == classes.OTHER, f"is not 1 or 0; {classes.ASK}")
        if named:
            raise fault
        if headings.gives_label_away(name, few_values=False):
            table.notes.append(f"labels: {quote(name)} is not used: {fault}")
    merits = {name: (1 in it and 0 in it, headings.label_rank(name)) for name, it in usable.items()}
    best = [name for name in merits if merits[name] == max(merits.values())]
    if best and merits[best[0]][0] and any((usable[name] != usable[best[0]]).any() for name in best):
        raise ValueError(f"the labels could be {listing(best)}, which disagree; name one with --label")
    for name in best[:1]:
        table.roles[name], table.labels = "label", usable[name]


def barred(table: Table, name: str, of_nodes: bool) -> str | None:
    """The role of a column that is empty, an id, or would give the label away."""
    kind = cells.kind(table, name)
    if kind == cells.EMPTY:
        return unused(kind)
    if _repeats_labels(table, name):
        return _LEAK
    if not (headings.is_id(name) or headings.gives_label_away(name, few_values=True)):
        return None
    sample = table.sample(name)
    distinct = len(sample) if kind not in (cells.NUMBERS, cells.WORDS) else len(table.columns[name].unique())
    small = kind == cells.NUMBERS and cells.mostly(sample.cast(TEXT), r"^(0|[1-9]\d?\d?)(\.0)?$")
    if headings.is_id(name, few_values=distinct <= min(10, len(table.rows) / 2)):
        counts = small and of_nodes and max(distinct + 1, _ENOUGH) <= len(table.rows)
        sure = headings.is_surely_id(name) or headings.is_unnamed(name)
        return None if counts and not sure else unused("an id")
    judged = headings.label_rank(name) or headings.is_judgement(name)
    whole = kind == cells.NUMBERS and cells.mostly(sample.cast(TEXT), r"^\d+(\.0)?$")
    if not judged and ((whole and headings.is_count(name)) or (small and distinct > 4)):
        return None
    few_values = distinct <= 4 or kind != cells.NUMBERS
    if headings.words(name)[:1] == ["y"]:  # unless it is a coordinate
        few_values = headings.find(table.columns, "x") is None
    return _LEAK if headings.gives_label_away(name, few_values) else None


def _repeats_labels(table: Table, name: str) -> bool:
    """Whether each of a column's few values occurs with one class only, too often for chance."""
    if table.labels is None or cells.kind(table, name) not in (cells.NUMBERS, cells.WORDS):
        return False
    if len(table.sample(name).unique()) > 4:
        return False
    normal, anomalous = (table.columns[name].filter(table.labels == label) for label in (0, 1))
    enough = min(len(normal), len(anomalous)) >= 2 and len(normal) + len(anomalous) >= _ENOUGH
    return enough and not set(normal.unique().to_pylist()) & set(anomalous.unique().to_pylist())


def has_leading_zeros(table: Table, name: str) -> bool:
    """As in postcodes and banks' numbers: every cell is digits, and some begin with a zero."""
    sample = table.sample(name)
    return is_text(sample) and cells.mostly(sample, r"^\d+$") and bool(matches(sample, r"^0\d\d").any())


def holds_ids(table: Table, name: str) -> bool:
    """Row numbers, or long numbers of one width that all differ."""
    given = cells.values(table, name)
    given = given[~np.isnan(given)]
    if headings.is_quantity(name) or headings.is_time(name) or len(given) < _ENOUGH or (given % 1).any():
        return False
    low, high = float(given.min()), float(given.max())
    serial = high - low + 1 == len(given) and (low in (0, 1) or low >= 1000)
    same_width = low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return (serial or same_width) and len(table.columns[name].unique()) >= len(given)
