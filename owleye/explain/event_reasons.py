"""What is unusual about a node's events, in plain words. Each text states only what its search has found."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from owleye import kinds
from owleye.data.graph import Graph
from owleye.explain.tracing import MAX_MATCHED, WINDOWS, EventIndex, Tracer
from owleye.explain.wording import NAMED_NODES, listing, number, plural, seconds_in_unit, span, within
from owleye.statistics.catalogue import ABSOLUTE, PHRASES, reads_events
from owleye.statistics.event_values import measured_values, quantities, without_currencies
from owleye.statistics.profile import Profiles
from owleye.statistics.settings import ProfileSettings

NAMED_STATISTICS = 2
MIN_JUMP = 0.7  # between levels: values twice as large
MIN_Z_SCORE = 1.0  # of a statistic that is named


class EventReasons:
    def __init__(self, graph: Graph, settings: ProfileSettings, shown: Callable[[object], str]) -> None:
        assert graph.log is not None
        self._graph, self._shown = graph, shown
        self._log, owners = graph.log.completed(graph.num_nodes)
        self._ids = np.append(graph.node_ids(), np.full(len(owners) - graph.num_nodes, "(empty)", object))
        self._index = EventIndex(self._log, len(owners))
        self._types = graph.type_codes()[owners]
        times = self._log.times if self._log.is_timed else None
        self._timed, self._seconds = times is not None, None if times is None else seconds_in_unit(times)
        times = np.zeros(len(self._log)) if times is None else times
        measured, parts = (
            measured_values(without_currencies(self._log), settings.max_values),
            quantities(self._log),
        )
        columns = {name: self._log.values[name] for quantity in measured for name in parts[quantity]}
        self._columns = {
            Tracer.of(self._index, self._types, times, values, settings): (name, np.nanmedian(values))
            for name, values in (columns or {"": np.ones(len(times))}).items()
        }
        self._valued = bool(columns)

    def text(self, kind: str, node: int) -> str | None:
        """None if the node's events show nothing of this kind."""
        teller = {
            kinds.RING: self._ring,
            kinds.CYCLE: self._cycle,
            kinds.PASS_THROUGH: self._pass_through,
            kinds.STRUCTURING: self._structuring,
            kinds.FAN: self._fan,
            kinds.TAKEOVER: self._takeover,
            kinds.LOCKSTEP: self._lockstep,
            kinds.SHARED_DEVICE: self._shared,
        }[kind]
        own = np.r_[self._index.of(node, "out"), self._index.of(node, "in")]
        tracers = sorted(self._columns, key=lambda it: -np.fmax.reduce(it.levels[own], initial=-np.inf))
        return next(filter(None, (teller(node, tracer) for tracer in tracers)), None)

    def summary(self, node: int, profiles: Profiles, row: int) -> str:
        """Its counts, and the statistics of its events that lie furthest from its type's."""
        z_scores = {
            name: profiles.z_score(name, row)
            for name in profiles.measured
            if name not in ABSOLUTE and reads_events(name)
        }
        far = [(name, z_score) for name, z_score in z_scores.items() if abs(z_score) > MIN_Z_SCORE]
        return self._with_counts(node, sorted(far, key=lambda each: -abs(each[1])))

    def resemblance(self, node: int, dictionary: str, traits: list[tuple[str, float]]) -> str:
        return f"resembles the known cases in {self._shown(dictionary)}: {self._with_counts(node, traits)}"

    def _with_counts(self, node: int, z_scores: list[tuple[str, float]]) -> str:
        sent, received = (len(self._index.of(node, side)) for side in ("out", "in"))
        parts = [f"{'high' if z > 0 else 'low'} for its type: {PHRASES[name]}" for name, z in z_scores]
        return "; ".join(
            [f"sent {plural(sent, 'event')} and received {received:,}", *parts[:NAMED_STATISTICS]]
        )

    def _ring(self, node: int, tracer: Tracer) -> str | None:
        closed = (each for each in tracer.circles(node) if len(tracer.cycle(node, each, in_time_order=False)))
        events = next(closed, None)
        if events is None:
            return None
        members, described = np.unique(self._log.sources[events]), self._described(events, tracer)
        return (
            f"one of a ring of {self._count(members)} that sent each other {described}; "
            f"the others are {self._names(members[members != node])}"
        )

    def _cycle(self, node: int, tracer: Tracer) -> str | None:
        path = next(
            filter(len, (tracer.cycle(node, events, in_time_order=True) for events in tracer.circles(node))),
            None,
        )
        if path is None:
            return None
        members = self._log.sources[path]
        route = " -> ".join(self._shown(self._ids[each]) for each in (*members, members[0]))
        return f"one of a cycle of {self._count(members)}, in {self._described(path, tracer)}: {route}"

    def _pass_through(self, node: int, tracer: Tracer) -> str | None:
        came, went = tracer.transfers(node, "in"), tracer.transfers(node, "out")
        whole = (
            tracer.is_whole(node, "in")
            and tracer.is_whole(node, "out")
            and len(came) + len(went) <= MAX_MATCHED
        )
        if not self._valued or not whole or (tracer.values[np.r_[came, went]] < 0).any():
            return None
        total, (passed, delay) = sum(tracer.values[came].tolist()), tracer.passed_on(came, went)
        if not passed > 0.3 * total:
            return None
        soon = f", each part {self._within(delay)}" if self._timed else ""
        senders = self._count(np.unique(self._log.sources[came]))
        received = f"received a total {self._shown(self._columns[tracer][0])} of {number(total)}"
        return f"{received} from {senders}, and sent on {passed / total:.0%}{soon}"

    def _structuring(self, node: int, tracer: Tracer) -> str | None:
        return max(self._runs(node, tracer, distinct=False, fewest=3), default=(0, None))[1]

    def _fan(self, node: int, tracer: Tracer) -> str | None:
        found = list(self._runs(node, tracer, distinct=True, fewest=4))
        events = tracer.gathered(node)
        if len(senders := np.unique(self._log.sources[events])) >= 3:
            text = f"one of {self._count(senders)} that sent {self._described(events, tracer)}"
            found.append(
                (
                    len(senders) * (1 + tracer.levels[events].mean()),
                    f"{text}, to {self._names(self._log.targets[events[:1]])}",
                )
            )
        return max(found, default=(0, None))[1]

    def _runs(self, node: int, tracer: Tracer, distinct: bool, fewest: int) -> Iterator[tuple[float, str]]:
        """Runs of like events, each with how much it stands out. A short one counts for more."""
        for side, verb, towards in ("out", "sent", "to"), ("in", "received", "from"):
            for window, weight in zip(WINDOWS, (1, 1.4, 2), strict=True):
                run = tracer.like_run(node, side, window, distinct)
                others = np.unique(self._index.others(run, side))
                if (count := len(others) if distinct else len(run)) >= fewest:
                    whole = tracer.extended(node, side, run)
                    others = np.unique(self._index.others(whole, side))
                    whom = self._names(others) if len(others) <= NAMED_NODES else self._count(others)
                    text = f"{verb} {self._described(whole, tracer)}, {towards} {whom}"
                    yield weight * count * (1 + abs(tracer.levels[run].mean())), text

    def _takeover(self, node: int, tracer: Tracer) -> str | None:
        events = tracer.events(node, "out")
        if len(events) < 3 or not tracer.is_whole(node, "out"):
            return None
        # Its events are split at the widest gap between values, and rather among the high than the low.
        events = events[np.argsort(tracer.levels[events], kind="stable")]
        gaps, lowest = np.diff(tracer.levels[events]), max(len(events) // 6, 1)
        rest, large = np.split(
            events, [lowest + (gaps * np.linspace(0.5, 1, len(gaps)))[lowest:].argmax() + 1]
        )
        if np.median(tracer.levels[large]) - np.median(tracer.levels[rest]) > MIN_JUMP:
            own = f"its other {plural(len(rest), 'event')}: {span(tracer.values[rest])}"
            return f"sent {self._described(large, tracer, own)}"
        run = tracer.like_run(node, "out", WINDOWS[2], distinct=False)
        return f"sent {self._described(run, tracer)}, of {len(events):,} in all" if len(run) > 3 else None

    def _lockstep(self, node: int, tracer: Tracer) -> str | None:
        met = tracer.partners(node) if self._timed else {}
        partners = {other: each for other, each in met.items() if len(each) > 1}
        if not partners:
            return None
        best = max(partners, key=lambda other: len(partners[other]))
        window = self._within(tracer.settings.burst_window * tracer.duration)
        targets = self._count(np.array([*partners[best]]))
        text = f"acted on the same {targets} as {self._names([best])}, each time {window}"
        others = np.array([other for other in partners if other != best])
        return f"{text}; on two or more with {self._count(others)} besides" if len(others) else text

    def _shared(self, node: int, tracer: Tracer) -> str | None:
        used = np.unique(np.r_[self._log.targets[self._index.of(node, "out")], node])
        usual = self._usual_users[self._types[used]]
        at = np.argmax(self._users[used] / usual * (usual < 3))
        if usual[at] >= 3 or self._users[used[at]] < 4 * usual[at]:
            return None
        users = self._count(np.unique(self._log.sources[self._index.of(used[at], "in")]))
        what = "it is" if used[at] == node else f"uses {self._names([used[at]])}, which is"
        return f"{what} used by {users} (usually {usual[at]:g})"

    @cached_property
    def _users(self) -> np.ndarray:
        pairs = np.unique(self._log.targets.astype(np.int64) << 32 | self._log.sources)
        return np.bincount(pairs >> 32, minlength=len(self._types))

    @cached_property
    def _usual_users(self) -> np.ndarray:
        """The median for each type, among its nodes that have any."""
        used = (
            self._users[(self._types == at) & (self._users > 0)] for at in range(int(self._types.max()) + 1)
        )
        return np.array([np.median(each) if len(each) else np.inf for each in used])

    def _described(self, events: np.ndarray, tracer: Tracer, against: str | None = None) -> str:
        """As in "72 events with amount 9,900 (usually 55.6) within 10 hours"."""
        name, usual = self._columns[tracer]
        text = plural(len(events), "event")
        if self._valued:
            against = against or f"usually {number(usual)}"
            text += f" with {self._shown(name)} {span(tracer.values[events])} ({against})"
        timed = self._timed and len(events) > 1
        return f"{text} {self._within(np.ptp(tracer.times[events]))}" if timed else text

    def _within(self, length: float) -> str:
        return "on the same day" if length == 0 and self._by_day else within(length, self._seconds)

    @cached_property
    def _by_day(self) -> bool:
        times = self._log.times
        return (
            times is not None
            and self._seconds is not None
            and not np.nan_to_num(times * self._seconds % 86_400).any()
        )

    def _count(self, nodes: np.ndarray) -> str:
        types = np.unique(self._types[nodes])
        named = self._graph.types is not None and len(types) == 1
        return plural(len(nodes), self._shown(self._graph.type_names[types[0]]) if named else "account")

    def _names(self, nodes: Iterable[int]) -> str:
        return listing(self._shown(self._ids[node]) for node in nodes)
