"""How a node's window differs from its own earlier events, in plain words."""

from functools import cache

import numpy as np

from owleye.data.events import NO_SOURCE, NO_TARGET
from owleye.data.history import History
from owleye.explain.event_reasons import Evidence
from owleye.io.event_times import DAY
from owleye.io.headings import is_money
from owleye.tracing.words import EventWords
from owleye.wording import figure, number, plural

MIN_SUMMARY = 3  # earlier events; fewer are quoted


class HistoryReasons:
    def __init__(self, words: EventWords, history: History) -> None:
        self._words, self._history, self._log = words, history, words.log
        self._sorted, self._usual = cache(self._sorted_by_end), cache(self._log.usual_earlier)

    def evidence(self, node: int, side: str, column: str | None) -> Evidence:
        """About its largest value in a column, or without one its count of events."""
        events, earlier = self._log.without_copies(self._log.index.of(node, side)), self._earlier(node, side)
        return (
            self._value(node, side, column, events, earlier) if column else self._count(side, events, earlier)
        )

    def _value(self, node: int, side: str, column: str, events: np.ndarray, earlier: np.ndarray) -> Evidence:
        words, tracer = self._words, self._log.tracers[column]
        event = events[np.nanargmax(np.abs(tracer.values[events]))]
        value = words.in_unit(_exact(tracer.values[event], is_money(column)), tracer)
        verb = "received" if side == "in" else "paid" if is_money(column) else f"{words.made} one with"
        text = f"{verb} {value} {words.when(self._log.times[event])}, while "
        values = self._history.events.values[column][earlier]
        if len(values := values[~np.isnan(values)]):
            return Evidence(text + self._summary(values, tracer.values[event]), np.array([event]))
        usual = number(self._usual(side, column, int(self._log.types[node])))
        none = f"it has no earlier {words.noun}s" + " like it" * bool(len(earlier))
        return Evidence(f"{text}{none} and those of others were typically {usual}", np.array([event]))

    def _summary(self, values: np.ndarray, value: float) -> str:
        count, sizes = plural(len(values), f"earlier {self._words.noun}"), np.abs(values)
        if len(values) < MIN_SUMMARY:
            return f"its {count} {'was' if len(values) == 1 else 'were'} {' and '.join(map(number, values))}"
        typical = f"its {count} were typically {number(np.median(values))}"
        if as_large := np.count_nonzero(sizes >= abs(value)):  # as when a card has been misused for days
            return f"{typical}, and {as_large:,} of them as large"
        return f"{typical}, at most {number(values[sizes.argmax()])}"

    def _count(self, side: str, events: np.ndarray, earlier: np.ndarray) -> Evidence:
        words, length = self._words, self._history.since - self._history.start
        if self._log.seconds is None or length * self._log.seconds < 2 * DAY:
            before = "in all its history"
        else:
            before = f"in the {plural(round(length * self._log.seconds / DAY), 'day')} before"
        now = f"{words.made if side == 'out' else 'received'} {words.count(events)}{words.during(events)}"
        return Evidence(f"{now}, against {len(earlier):,} {before}", events)

    def _earlier(self, node: int, side: str) -> np.ndarray:
        (ends, order), events = self._sorted(side), self._history.events
        own = order[slice(*ends.searchsorted(np.array([node, node + 1], ends.dtype)))]
        if side == "in" or events.relations is None or len(self._log.graph.type_names) < 3:
            return own
        # A row that names a merchant and a device is two events, which differ in their relation alone.
        assert events.times is not None
        rows = np.nan_to_num(np.column_stack([it[own] for it in (events.times, *events.values.values())]))
        _, first, same = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return own[events.relations[own] == events.relations[own][first][same.ravel()]]

    def _sorted_by_end(self, side: str) -> tuple[np.ndarray, np.ndarray]:
        """The ends in ascending order, and the earlier event of each."""
        events = self._history.events
        ends, empty = (events.sources, NO_SOURCE) if side == "out" else (events.targets, NO_TARGET)
        present = np.arange(len(ends)) if events.missing is None else np.flatnonzero(events.missing != empty)
        order = present[np.argsort(ends[present], kind="stable")]
        return ends[order], order


def _exact(value: float, is_amount: bool) -> str:
    return (
        f"{value:,.2f}"
        if is_amount and value % 1 and round(value, 2) == value
        else figure(float(f"{value:.8g}"))
    )
