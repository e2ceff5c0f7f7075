"""What is unusual about a node's events, in plain words. Each text states only what its search has found."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from owleye import kinds
from owleye.statistics.catalogue import ABSOLUTE, PHRASES, reads_events
from owleye.statistics.profile import Profiles
from owleye.tracing.tracer import MAX_MATCHED, WINDOWS, Tracer
from owleye.tracing.words import EventWords
from owleye.wording import number, plural, span

NAMED_STATISTICS = 2
MIN_JUMP = 0.7  # between levels: values twice as large
MIN_Z_SCORE = 1.0  # of a statistic that is named
HABIT_WEIGHT = 0.2  # of a run of the values that the node always has
REMEMBERED = 20_000  # searches; labels do not change what they find


@dataclass(frozen=True, eq=False)
class Evidence:
    text: str
    events: np.ndarray  # that the text is about


class EventReasons:
    def __init__(self, words: EventWords) -> None:
        self._words, self._nodes, self._log = words, words.nodes, words.log
        self._index, self._timed = words.log.index, words.log.events.is_timed
        self.evidence = lru_cache(REMEMBERED)(self._evidence)

    def _evidence(self, kind: str, node: int) -> Evidence | None:
        """None if the node's events show nothing of this kind."""
        if not self._log.graph.complete[node]:
            return None
        search = {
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
        tracers = sorted(
            self._log.tracers.values(), key=lambda it: -np.fmax.reduce(it.levels[own], initial=-np.inf)
        )
        return next(filter(None, (search(node, tracer) for tracer in tracers)), None)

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
        source = self._nodes.shown(dictionary)
        return f"behaves like the known cases in {source}: {self._with_counts(node, traits)}"

    def _with_counts(self, node: int, z_scores: list[tuple[str, float]]) -> str:
        words, counts, parts = self._words, [], list[str]()
        sides = [(words.made, "out"), ("received", "in")]
        if not self._log.graph.complete[node]:
            count = plural(self._index.counts(np.array([node]))[0], words.noun)
            counts, sides = [f"has {count}, of which not all were fetched from the cluster"], []
        for verb, side in sides:
            if len(events := self._log.without_copies(self._index.of(node, side))):
                total = "" if np.isnan(self._log.levels[events]).any() else words.total(events)
                counts.append(f"{verb} {words.count(events)}" + f" ({total} in all)" * bool(total))
        for name, z_score in z_scores:
            part = f"unusually {'high' if z_score > 0 else 'low'}: {words.phrase(PHRASES[name])}"
            if not any(part.startswith(other) or other.startswith(part) for other in parts):
                parts.append(part)
        return "; ".join([" and ".join(counts) or f"has no {words.noun}s", *parts[:NAMED_STATISTICS]])

    def _ring(self, node: int, tracer: Tracer) -> Evidence | None:
        closed = (each for each in tracer.circles(node) if len(tracer.cycle(node, each, in_time_order=False)))
        events = next(closed, None)
        if events is None:
            return None
        members, words = np.unique(self._index.sources[events]), self._words
        return Evidence(
            f"one of {self._nodes.count(members)} that sent each other {self._described(events, tracer)}"
            f"{words.usually(tracer)}; the others are {self._nodes.names(members[members != node])}",
            events,
        )

    def _cycle(self, node: int, tracer: Tracer) -> Evidence | None:
        paths = (tracer.cycle(node, events, in_time_order=True) for events in tracer.circles(node))
        if (path := next(filter(len, paths), None)) is None:
            return None
        members = self._index.sources[path]
        route = " -> ".join(map(self._nodes.name, (*members, members[0])))
        text = f"{self._described(path, tracer)} went round {self._nodes.count(members)}"
        return Evidence(f"{text}{self._words.usually(tracer)}; the route is {route}", path)

    def _pass_through(self, node: int, tracer: Tracer) -> Evidence | None:
        came, went = tracer.transfers(node, "in"), tracer.transfers(node, "out")
        events, whole = np.r_[came, went], tracer.is_whole(node, "in") and tracer.is_whole(node, "out")
        if not tracer.name or not whole or len(events) > MAX_MATCHED or (tracer.values[events] < 0).any():
            return None
        total, (passed, delay) = sum(tracer.values[came].tolist()), tracer.passed_on(came, went)
        if not passed > 0.3 * total:
            return None
        soon = f", each part {self._words.within(delay)}" if self._timed else ""
        senders = self._nodes.count(np.unique(self._index.sources[came]))
        received = f"received {self._words.in_unit(number(total), tracer)} in all from {senders}"
        large = events[tracer.values[events] >= np.median(tracer.values[came]) / 2]
        return Evidence(f"{received}, and sent on {passed / total:.0%}{soon}", large)

    def _structuring(self, node: int, tracer: Tracer) -> Evidence | None:
        return self._best_run(node, tracer, by_counterparts=False, fewest=3)[1]

    def _fan(self, node: int, tracer: Tracer) -> Evidence | None:
        (most, best), events = (
            self._best_run(node, tracer, by_counterparts=True, fewest=4),
            tracer.gathered(node),
        )
        senders = np.unique(self._index.sources[events])
        if len(senders) < 3 or len(senders) * (1 + tracer.levels[events].mean()) <= most:
            return best
        words, sink = self._words, self._nodes.name(self._index.targets[events[0]])
        least = self._at_least(self._index.targets[events[:1]])
        text = (
            f"one of {least}{self._nodes.count(senders)} that sent {least}{words.described(events, tracer)}"
        )
        text += f" to {sink}"
        return Evidence(text + words.during(events) + words.usually(tracer), events)

    def _best_run(
        self, node: int, tracer: Tracer, by_counterparts: bool, fewest: int
    ) -> tuple[float, Evidence | None]:
        """The run of like events that stands out most, and by how much. A short one counts for more."""
        runs = []
        for side, (window, weight) in product(("out", "in"), zip(WINDOWS, (1, 1.4, 2), strict=True)):
            run = tracer.like_run(node, side, window, by_counterparts)
            count = len(np.unique(self._index.others(run, side))) if by_counterparts else len(run)
            if count >= fewest:
                runs.append((weight * count * (1 + abs(tracer.levels[run].mean())), side, run))
        most, best = -np.inf, None
        for weight, side, run in sorted(runs, key=lambda each: -each[0]):
            if weight > most:
                whole = tracer.extended(node, side, run)
                weight *= HABIT_WEIGHT if self._log.is_habit(node, whole) else 1
                if weight > most:
                    most, best = weight, Evidence(self._words.moved(whole, side, tracer), whole)
        return most, best

    def _takeover(self, node: int, tracer: Tracer) -> Evidence | None:
        events, words = tracer.events(node, "out"), self._words
        if len(events) < 3 or not tracer.is_whole(node, "out"):
            return None
        # Its events are split at the widest gap between values, and rather among the high than the low.
        events = events[np.argsort(tracer.levels[events], kind="stable")]
        gaps, lowest = np.diff(tracer.levels[events]), max(len(events) // 6, 1)
        rest, large = np.split(
            events, [lowest + (gaps * np.linspace(0.5, 1, len(gaps)))[lowest:].argmax() + 1]
        )
        if np.median(tracer.levels[large]) - np.median(tracer.levels[rest]) > MIN_JUMP:
            own = f"its other {len(rest):,} were {span(tracer.values[rest])}"
            return Evidence(f"{words.made} {self._described(large, tracer)}; {own}", large)
        run = tracer.like_run(node, "out", WINDOWS[2], by_counterparts=False)
        if len(run) <= 3:
            return None
        text = (
            f"{words.made} {self._described(run, tracer)}, of {len(events):,} in all{words.usually(tracer)}"
        )
        return Evidence(text, run)

    def _lockstep(self, node: int, tracer: Tracer) -> Evidence | None:
        met = tracer.partners(node) if self._timed else {}
        partners = {other: each for other, each in met.items() if len(each) > 1}
        if not partners:
            return None
        best = max(partners, key=lambda other: len(partners[other]))
        targets, others = np.array([*partners[best]]), np.array([it for it in partners if it != best])
        window = self._words.within(tracer.settings.burst_window * tracer.duration)
        verb = "paid" if self._words.pays else "acted on"
        text = f"{verb} the same {self._nodes.count(targets)} as {self._nodes.name(best)}, each time {window}"
        own = [self._index.of(each, "out") for each in (node, best)]
        least = self._at_least(self._index.targets[own[0]])
        text += (
            f"; two or more of the same as {least}{self._nodes.count(others)} besides" if len(others) else ""
        )
        visits = ([it[self._index.targets[it] == target] for it in own] for target in targets)
        met_at = [tracer.near(*pair) for ours, theirs in visits for pair in ((ours, theirs), (theirs, ours))]
        return Evidence(text, np.concatenate(met_at))

    def _shared(self, node: int, tracer: Tracer) -> Evidence | None:
        used = np.unique(np.r_[self._index.targets[self._index.of(node, "out")], node])
        users, usual = self._log.users[used], self._log.usual_users[self._log.types[used]]
        at = np.argmax(users / usual * (usual < 3))
        if usual[at] >= 3 or users[at] < 4 * usual[at]:
            return None
        events = self._index.of(used[at], "in")
        what = "it is" if used[at] == node else f"uses {self._nodes.name(used[at])}, which is"
        count = self._nodes.count(np.unique(self._index.sources[events]))
        return Evidence(f"{what} used by {count}; usually {usual[at]:g}", events)

    def _at_least(self, nodes: np.ndarray) -> str:
        """What goes before a count among these nodes' events, if not all of those are at hand."""
        graph = self._log.graph
        return "" if graph.complete[nodes[nodes < graph.num_nodes]].all() else "at least "

    def _described(self, events: np.ndarray, tracer: Tracer) -> str:
        """As in "72 payments of 9,900 within 10 hours"."""
        return self._words.described(events, tracer) + self._words.during(events)
