"""Which columns of the events are their time, values, relation and labels. Every reader asks here."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye import memory
from owleye.arrays.arrow import computed
from owleye.arrays.operations import full, rows_held
from owleye.data import labels as classes
from owleye.data.checks import UNLABELLED
from owleye.data.events import Events, events_of
from owleye.data.graph import Graph
from owleye.data.node_types import of_same_type
from owleye.io import cells, event_times, headings
from owleye.io.column_roles import barred, choose_label, has_leading_zeros, holds_ids
from owleye.io.dates import DATE
from owleye.io.errors import listing, quote
from owleye.io.roles import Roles, summary, unused
from owleye.io.table import MEND, TEXT, Table, mask, matches, plain, words
from owleye.io.window import Span

MAX_RELATIONS = 200
MAX_CURRENCIES = 64
MAX_UNNAMED_VALUES = 4


@dataclass(frozen=True)
class EventData:
    """With a row for each row of the table."""

    table: Table
    times: np.ndarray | None
    values: dict[str, np.ndarray]
    relations: tuple[np.ndarray | None, list[str]]

    @classmethod
    def of(cls, table: Table, roles: Roles, infer_label: bool, span: Span | None = None) -> "EventData":
        """`span` is that of `roles.window`, if it has been worked out already."""
        choose_label(table, roles.classes, infer_label)
        named_time, named_values = table.having("time"), bool(table.having("value"))
        table.roles |= {name: "currency" for name in table.free() if _is_currency(table, name)}
        for name in table.free():
            table.roles[name] = barred(table, name, False) or _role(table, name, named_values)
        times = _times(table, named_time)
        if roles.window and table.labels is not None:  # last week's fraud is not today's
            table.labels = np.where((span or roles.window.over(times)).holds(times), table.labels, UNLABELLED)
        if not named_values:
            _choose_values(table)
        table.roles |= dict.fromkeys(table.having("keep"), "value")
        relations: tuple[Any, list[str]] = None, []
        for name in table.having("relation")[:1]:
            codes, names = cells.categories(table.columns[name])
            relations = codes % (len(names) + 1), names + [""] * bool((codes < 0).any())
        return cls(table, times, _values(table), relations)

    def events(self, sources: Any, targets: Any, rows: Any = slice(None), **more: Any) -> Events:
        codes, names = self.relations
        parts = {"relations": None if codes is None else codes[rows], "relation_names": names, **more}
        values = {name: each[rows] for name, each in self.values.items()}
        return events_of(sources, targets, None if self.times is None else self.times[rows], values, **parts)

    def described(self, graph: Graph, events: Events, rows: Any = slice(None)) -> Graph:
        """`graph` with notes on its events, and with labels from them for the types that have none."""
        notes, labels = list(self.table.notes), graph.labels
        if events.relations is not None:
            notes.append(f"relations: {listing(events.relation_names)}")
        if graph.events is not None and graph.log is None:
            notes.append(f"scored as an undirected graph: {events.why_no_log()}")
        if self.table.labels is not None:
            (name,), types = self.table.having("label"), graph.type_codes()
            own = full(graph.num_nodes, UNLABELLED) if labels is None else labels
            taken = of_same_type(types, own != UNLABELLED)
            found = np.where(taken, UNLABELLED, classes.from_events(types, events, self.table.labels[rows]))
            if taken.any() and (found == UNLABELLED).all():
                self.table.roles[name] = unused("the nodes have labels of their own")
            else:
                labels = np.where(taken, own, found)
                notes += [classes.described(name, found), classes.EVENT_RULE]
        every = *summary("edge columns", self.table.roles), *notes, *graph.notes
        return replace(graph, labels=labels, notes=every, roles={**graph.roles, "edges": self.table.roles})


def settle_times(table: Table) -> np.ndarray | None:
    """The times of the rows. Their columns get their roles for good, and no others get any."""
    named = table.having("time")
    for name in table.free():
        timely = not table.header or cells.kind(table, name) == cells.DATES or headings.is_time(name)
        if timely and not barred(table, name, False) and _role(table, name, True) == "time":
            table.roles[name] = "time"
    return _times(replace(table, notes=[]), named)


def are_dates(table: Table) -> bool:
    """Whether the settled times were written as dates."""
    return any(cells.kind(table, name) == cells.DATES for name in table.having("time"))


def _is_currency(table: Table, name: str) -> bool:
    coded = headings.is_id(name) or headings.is_code(name) or len(headings.words(name)) == 1
    return headings.is_currency(name) and cells.kind(table, name) in (cells.WORDS, coded and cells.NUMBERS)


def _role(table: Table, name: str, values_are_named: bool) -> str:
    kind = cells.kind(table, name)
    if headings.is_about_other(name):
        return unused("about an account or an outcome")
    if kind == cells.NUMBERS and not headings.is_amount(name) and has_leading_zeros(table, name):
        return "code"
    if kind == cells.DATES or (kind in (cells.NUMBERS, cells.CLOCK) and headings.is_time(name)):
        return "time"
    if kind in (cells.NUMBERS, cells.WORDS):
        sample = table.sample(name)
        few = len(sample.unique()) <= MAX_RELATIONS
        if headings.is_relation(name) and few and not table.having("relation"):
            return "relation"
        if headings.is_code(name) or headings.is_place(name):
            return "code"
        # Digits under the name of an amount are numbers with a fault, which must be shown.
        amount = headings.is_surely_amount(name)
        if kind == cells.WORDS and not (amount and matches(sample, r"^\W*\d").mean() > 0.4):
            return unused("text")
        if not table.header and event_times.are_dates(cells.values(table, name)) and not table.having("time"):
            return "time"
    elif kind not in (cells.CLOCK, cells.LISTS):
        return unused("not numbers")
    if values_are_named:
        return unused("not named by --value")
    if name in table.keys:
        return unused("a folder's name; --keep lets it in")
    names_things = name.startswith("_") or (kind == cells.NUMBERS and holds_ids(table, name))
    return unused("an id") if names_things else "value"


def _times(table: Table, named: list[str]) -> np.ndarray | None:
    """A column that was named may still be joined by others, as a date is by the time of day."""
    names = [it for it in table.having("time") if not named or it in named or headings.is_event_time(it)]
    clock = next((name for name in names if cells.kind(table, name) == cells.CLOCK), "")
    found = event_times.candidates({name: cells.values(table, name) for name in names}, clock)
    if table.keys and not named:
        _refuse_mixed_dates(table)
        found = _own_first(found, table.keys, clock)
    if not (chosen := event_times.choose(found, named)) and named:
        raise ValueError(f"--time: {listing(named)} is not one time; write dates or plain numbers")
    for name in table.having("time"):
        if name not in chosen:
            table.roles[name] = unused("another time; choose with --time")
        elif table.columns[name].type == "float" and np.fmax.reduce(found[chosen]) > 2**24:
            table.notes.append(f"{quote(name)} is float32, which has rounded it")
    return _noting_gaps(table, chosen[0], found[chosen]) if chosen else None


def _refuse_mixed_dates(table: Table) -> None:
    """The date in the path would silently stand in for a column whose files write their times differently."""
    for name in filter(headings.is_event_time, table.columns):
        used = "--ignore" not in table.roles.get(name, "")
        if used and cells.kind(table, name) == cells.WORDS and matches(plain(table.sample(name)), DATE).any():
            text = plain(table.columns[name])
            raise table.fault(
                name, mask(text.is_valid()) & ~matches(text, DATE), f"is not a date like the rest; {MEND}"
            )


def _own_first(found: dict[Any, np.ndarray], keys: list[str], clock: str) -> dict[Any, np.ndarray]:
    """The date in a file's path is its events' time only if they have no whole one of their own."""
    own = {names: times for names, times in found.items() if set(keys).isdisjoint(names)}
    if any(len(names) > 2 or not (names[0] == clock or headings.date_part(names[0])) for names in own):
        return own
    return {names: times for names, times in found.items() if names not in own} or found


def _choose_values(table: Table) -> None:
    """Beside an amount, whole numbers are mostly codes, and a long row describes the accounts."""
    others = [name for name in table.having("value") if not headings.is_amount(name)]
    count = len(table.having("value"))
    for name in others if len(others) < count else ():
        measure = headings.is_count(name) or np.nan_to_num(cells.values(table, name) % 1).any()
        if count > MAX_UNNAMED_VALUES or not measure:
            table.roles[name] = unused("not named like an amount; --keep lets it in")


def _values(table: Table) -> dict[str, np.ndarray]:
    """An amount in several currencies becomes a column for each, so that they are never added together."""
    values, every = dict[str, np.ndarray](), table.having("currency")
    for name in table.having("value"):
        if cells.kind(table, name) == cells.DATES:
            raise ValueError(f"the column {quote(name)} holds dates, and cannot be a value")
        column = _noting_gaps(table, name, cells.values(table, name))
        codes, units = _currencies(table, name, every)
        if column.ndim > 1:
            values |= {f"{name}[{at}]": each for at, each in enumerate(column.T)}
        elif len(units) < 2:
            values[name] = column
        elif len(units) > MAX_CURRENCIES:
            raise ValueError(f"{quote(name)} has {len(units):,} currencies; convert it, or --ignore them")
        else:
            memory.require(8 * rows_held(column) * len(units), f"{quote(name)} in each of its currencies")
            values |= {f"{name} ({it})": np.where(codes == at, column, np.nan) for at, it in enumerate(units)}
            table.notes.append(f"{quote(name)} is kept apart for each currency: {listing(units)}")
    return values


def _currencies(table: Table, name: str, every: list[str]) -> tuple[np.ndarray, list[str]]:
    """`Amount Paid` goes with `Payment Currency`. If the names do not say which column, all of them count."""
    if not every or headings.is_count(name) or headings.has(name, "usd eur gbp"):
        return np.empty(0), []
    stems = {word[:2] for word in headings.core(name, "amount amt value").split()}
    own = [it for it in every if stems & {word[:2] for word in headings.words(it)}] or every
    parts = (words(table.columns[it]).fill_null("no currency") for it in own)
    return cells.categories(computed(pc.binary_join_element_wise, *parts, pa.scalar(", ", TEXT)))


def _noting_gaps(table: Table, name: str, values: np.ndarray) -> np.ndarray:
    if empty := np.count_nonzero(np.isnan(values)):
        table.notes.append(f"events with an empty {quote(name)}, which still count: {empty:,}")
    return values
