"""A log while anomalies are being planted in it. The original is left as it was."""

from typing import Any

import numpy as np

from owleye.data.graph import Graph
from owleye.statistics.event_lists import duration, typical_size
from owleye.synthetic.logs import stack_events


class LogEditor:
    """Planted times are shares of the log's duration, and planted values are those of its first column."""

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        assert graph.log is not None
        self.graph, self.rng, self.events = graph, rng, graph.log
        events = self.events
        self.types = graph.type_codes()
        acting = np.bincount(self.types[events.sources]).argmax()
        self.actors = np.unique(events.sources[self.types[events.sources] == acting])
        self.devices = np.flatnonzero(graph.node_types() == "device")
        # The events from which planted ones take their other columns.
        self._models = np.flatnonzero(
            (self.types[events.sources] == acting) & ~np.isin(events.targets, self.devices)
        )
        self.pay_each_other = bool((self.types[events.targets[self._models]] == acting).any())
        self._column = next(iter(events.values), None)
        self.values = (
            np.ones(len(events)) if self._column is None else np.nan_to_num(events.values[self._column])
        )
        self.typical = typical_size(self.values)
        self.graded = 1 < len(np.unique(self.values)) <= 21  # ratings, which no one can inflate
        times = np.zeros(0) if events.times is None else events.times[~np.isnan(events.times)]
        self._start, self._duration = (np.quantile(times, 0.01) if len(times) else 0), duration(times)
        self._whole_times = not (times % 1).any()
        self._kept = np.ones(len(events), bool)
        self._added: list[np.ndarray] = []

    def spell(self, shortest: float, longest: float) -> tuple[float, float]:
        """The start and the length of some stretch of time."""
        length = self.between(shortest, longest)
        return self.rng.uniform(0, 1 - length), length

    def between(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def large_amount(self) -> float:
        """Mostly far above the usual, but not always: some launderers know better."""
        return self.typical * (self.between(5, 400) if self.rng.random() < 0.75 else self.between(0.5, 5))

    def like(self, amount: float, shape: Any) -> np.ndarray:
        return amount * (1 - self.rng.choice([0, 0, 0.02, 0.1, 0.25]) * self.rng.random(shape))

    def usual_targets(self, count: int) -> np.ndarray:
        return self.events.targets[self.rng.choice(self._models, count)]

    def own_events(self, node: int) -> np.ndarray:
        return np.flatnonzero(self.events.sources == node)

    def times_of(self, events: np.ndarray) -> np.ndarray:
        given = self.events.times
        return (
            self.rng.random(len(events)) if given is None else (given[events] - self._start) / self._duration
        )

    def remove(self, nodes: np.ndarray, share: float) -> None:
        touching = np.isin(self.events.sources, nodes) | np.isin(self.events.targets, nodes)
        self._kept &= ~touching | (self.rng.random(len(touching)) >= share)

    def add(self, sources: Any, targets: Any, times: Any, values: Any) -> None:
        self._added.append(stack_events(sources, targets, times, values))

    def finish(self, labels: np.ndarray) -> Graph:
        graph, old = self.graph, np.flatnonzero(self._kept)
        sources, targets, times, values = np.hstack(self._added)
        events = self.events.take(np.r_[old, self.rng.choice(self._models, len(sources))])
        new = slice(len(old), None)
        events.sources[new], events.targets[new] = sources, targets
        if events.times is not None:
            times = self._start + times * self._duration
            events.times[new] = np.floor(times) if self._whole_times else times
        if self._column is not None:
            if self.graded:
                grades = np.unique(self.values)
                values = grades[np.abs(values[:, None] - grades).argmin(axis=1)]
            events.values[self._column][new] = values.round(2) if self.typical >= 1 else values
        # Or the planted events would be the last rows.
        order = (
            self.rng.permutation(len(events))
            if events.times is None
            else np.argsort(events.times, kind="stable")
        )
        names = {name: getattr(graph, name) for name in ("ids", "columns", "name", "types", "type_names")}
        return Graph.from_events(events.take(order), graph.num_nodes, graph.features, labels, **names)
