"""Events in the log's own terms: payments if they carry money, and dates if their times are dates."""

import re
from datetime import datetime, timedelta

import numpy as np

from owleye.io.event_times import DAY
from owleye.io.headings import is_money
from owleye.tracing.log import IndexedLog
from owleye.tracing.tracer import Tracer
from owleye.wording import NodeWords, figure, number, plural, span, within

_DATED = -6e10, 2.5e11  # seconds since 1970 that a date can be written for


class EventWords:
    def __init__(self, log: IndexedLog, nodes: NodeWords) -> None:
        self.log, self.nodes = log, nodes
        self.pays = any(map(is_money, log.events.values))
        self.noun, self.made, self.paid = (
            ("payment", "made", "paid") if self.pays else ("event", "sent", "sent to")
        )

    def count(self, events: np.ndarray) -> str:
        return plural(len(events), self.noun)

    def described(self, events: np.ndarray, tracer: Tracer | None = None) -> str:
        """As in "72 payments of 9,900", or "4 events with rating 5"."""
        values = self.values(events, tracer)
        joint = "of" if is_money((tracer or self.log.main[0]).name) else "with"
        return f"{self.count(events)} {joint} {values}" if values else self.count(events)

    def values(self, events: np.ndarray, tracer: Tracer | None = None) -> str:
        """Their range, in each currency if no column is chosen."""
        columns = ((it, it.values[events]) for it in ([tracer] if tracer else self.log.main) if it.name)
        known = ((it, values[~np.isnan(values)]) for it, values in columns)
        return " or ".join(self.in_unit(span(values), it) for it, values in known if len(values))

    def total(self, events: np.ndarray) -> str:
        """Nothing unless they are money: ratings do not add up."""
        totals = self.log.totals(events)
        summed = (each for each in self.log.main if each.name in totals and is_money(each.name))
        return " and ".join(self.in_unit(number(totals[each.name]), each) for each in summed)

    def in_unit(self, figures: str, tracer: Tracer) -> str:
        """Money goes with its currency. Any other value, or one of several amounts, goes with its name."""
        if not is_money(tracer.name):
            return f"{self.nodes.shown(tracer.name)} {figures}"
        currency = re.search(r" \((.+)\)$", tracer.name)
        if tracer not in self.log.main:
            return f"{figures} ({self.nodes.shown(tracer.name)})"
        return f"{figures} {self.nodes.shown(currency[1])}" if currency else figures

    def usually(self, tracer: Tracer) -> str:
        return f"; usually {number(tracer.usual)}" if tracer.name else ""

    def moved(self, events: np.ndarray, side: str, tracer: Tracer) -> str:
        """As in "paid 9,900 to each of 8 accounts within 10 hours; usually 55"."""
        others = np.unique(self.log.index.others(events, side))
        towards, money = "to" if side == "out" else "from", is_money(tracer.name)
        if money and len(others) == len(events) > 1:
            verb = "paid" if side == "out" else "received"
            what = f"{verb} {self.values(events, tracer)} {towards} each of {self.nodes.count(others)}"
        else:
            verb = "received" if side == "in" else self.made
            what = f"{verb} {self.described(events, tracer)} {towards} {self.nodes.few(others)}"
        return what + self.during(events) + self.usually(tracer)

    def during(self, events: np.ndarray) -> str:
        """As in " within 10 hours", or nothing if that cannot be said."""
        times = self.log.times[events]
        timed = self.log.events.is_timed and len(events) > 1 and not np.isnan(times).any()
        return f" {self.within(np.ptp(times))}" if timed else ""

    def within(self, length: float) -> str:
        """Where only the days are known, the first and the last both count."""
        if not self.log.is_by_day or self.log.seconds is None:
            return within(length, self.log.seconds)
        days = int(length * self.log.seconds // DAY) + 1
        return "on the same day" if days == 1 else f"within {days:,} days"

    def moment(self, time: float) -> str:
        """A date in UTC, or the number as it was given."""
        seconds = np.nan if self.log.seconds is None else time * self.log.seconds
        if not _DATED[0] < seconds < _DATED[1]:
            return figure(time).replace(",", "")
        moment = datetime(1970, 1, 1) + timedelta(seconds=float(seconds))
        return moment.date().isoformat() if self.log.is_by_day else moment.isoformat(" ", "seconds")

    def when(self, time: float) -> str:
        """As in "on 2026-06-15", or "at time 17"."""
        moment = self.moment(time)
        return f"on {moment[:10]}" if re.match(r"\d{4}-", moment) else f"at time {moment}"

    def line(self, event: int) -> str:
        """As in "2026-03-01 09:30:00  anna -> bob  amount 9,900"."""
        given = self.log.events
        when = self.moment(self.log.times[event]) if given.is_timed else ""
        route = " -> ".join(self.nodes.name(ends[event]) for ends in (given.sources, given.targets))
        values = self.log.totals(np.array([event])).items()
        return "  ".join(
            filter(None, (when, route, *(f"{self.nodes.shown(it)} {figure(x)}" for it, x in values)))
        )

    def phrase(self, statistic: str) -> str:
        """What a statistic measures, said of payments if these are."""
        if not self.pays:
            return statistic
        return (
            re.sub(r"(?<!a )value", "amount", statistic)
            .replace("a value", "an amount")
            .replace("event", self.noun)
        )
