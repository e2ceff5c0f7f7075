"""Searches along events. A partition fetches the events that its searches reach, one step at a time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from owleye.cluster.forms.arrays import full
from owleye.cluster.forms.events import ListBlock, blocks_of, cut_to, in_sent_order, local_lists, plain_lists
from owleye.cluster.partitioned import Partitioned, form_of, unpacked
from owleye.cluster.routes import changed_at
from owleye.cluster.runs import Runs, Share, in_shares
from owleye.cluster.workers import Blocks
from owleye.statistics import paths
from owleye.statistics.event_lists import Log
from owleye.statistics.paths import Paths
from owleye.statistics.settings import ProfileSettings

# Of some sent events: the first that may follow each, how many may, and their own targets, times and levels.
Layer = tuple[np.ndarray, ...]
LAYER_BYTES = 32


@form_of(paths.paths_of)
class PartitionedPaths:
    def __init__(self, log: Any, settings: ProfileSettings) -> None:
        def followers(sent: ListBlock, received: ListBlock, before: int) -> tuple[np.ndarray, np.ndarray]:
            places = np.arange(len(received[2]), dtype=np.int32)
            _, first, end = paths.steps_at(plain_lists(sent), plain_lists(received), places, settings).T
            return first + np.int64(before), end - first

        self.log, self.settings, self._workers = log, settings, log.nodes.workers
        self._entries, self._lists = log.sent.starts.entries, [blocks_of(log.sent), blocks_of(log.received)]
        found = self._workers.map(followers, *self._lists, self._entries.firsts)
        runs = in_sent_order(log, *unpacked(log.received.starts.entries, found, range(2)))
        columns = *unpacked(self._entries, runs, range(2)), log.sent.others, log.sent.times, log.sent.levels
        self._columns = [each.blocks for each in columns]

    def cycles(self, longest: int, tolerance: float) -> tuple[Partitioned, Partitioned]:
        nodes, workers = self.log.nodes, self._workers
        counts, levels = full(nodes, 0.0), full(nodes, np.nan)

        def of_share(share: Share) -> Blocks:
            search = _Search(self.settings, share, by_events=True)
            layers = [workers.map(search.own_layer, self._lists[0], *self._columns)]
            places, spent = list[Blocks](), 0.0
            for _ in range(longest - 1):
                given = *self._lists, *_by_partition(layers, places)
                wanted = workers.map(partial(search.followed, longest, tolerance), *given)
                if (runs := Runs(self._entries, wanted, share, LAYER_BYTES, spent)).is_empty:
                    break
                layers.append(runs.fetch(*self._columns))
                places.append(runs.places)
                spent = runs.spent
            return workers.map(
                partial(search.cycles, longest, tolerance), *self._lists, *_by_partition(layers, places)
            )

        for found in in_shares(of_share, self.settings.cycle_budget):
            counts.hold(changed_at(nodes, counts.blocks, np.add, lambda it: it[:2], found))
            levels.hold(changed_at(nodes, levels.blocks, np.fmax, lambda it: it[::2], found))
        return counts, levels

    def parallel(self, tolerance: float) -> Partitioned:
        nodes, workers = self.log.nodes, self._workers
        most = full(nodes, 1, np.int32)

        def of_share(share: Share) -> Blocks:
            search = _Search(self.settings, share, by_events=False)
            own = workers.map(search.own_layer, self._lists[0], *self._columns)
            runs = Runs(self._entries, own, share, LAYER_BYTES)
            layers = _by_partition([own, runs.fetch(*self._columns)], [runs.places])
            return workers.map(partial(search.parallel, tolerance), *self._lists, *layers)

        for found in in_shares(of_share, self.settings.max_candidates):
            most.hold(changed_at(nodes, most.blocks, np.maximum, tuple, found))
        return most


def _by_partition(layers: list[Blocks], places: list[Blocks]) -> list[list[tuple[Any, ...]]]:
    return [[tuple(each[at] for each in some) for at in range(len(layers[0]))] for some in (layers, places)]


@dataclass(frozen=True)
class _Search:
    """Of a share of one partition's events. Layer i holds those that the searches reach in i steps."""

    settings: ProfileSettings
    share: Share
    by_events: bool  # whether a share may end within a node's list

    def own_layer(self, sent: ListBlock, *columns: np.ndarray) -> Layer:
        events = self._spans(sent[1])[1]
        return tuple(column[events] for column in columns)

    def followed(self, longest: int, tolerance: float, *given: Any) -> tuple[np.ndarray, np.ndarray]:
        """The runs that follow the last layer, as far as the search looks at them."""
        _, local, last = self._paths(*given)
        marks, (first, counts, *_) = np.zeros(len(local.steps), np.uint8), given[2][-1]
        local.cycles(longest, tolerance, marks)
        return first, counts * marks[last]

    def cycles(self, longest: int, tolerance: float, *given: Any) -> tuple[np.ndarray, ...]:
        nodes, local, _ = self._paths(*given)
        counts, levels = local.cycles(longest, tolerance)
        some = np.flatnonzero(counts)
        return nodes[some], counts[some], levels[some]

    def parallel(self, tolerance: float, *given: Any) -> tuple[np.ndarray, np.ndarray]:
        nodes, local, _ = self._paths(*given)
        some = np.flatnonzero((most := local.parallel(tolerance)) > 1)
        return nodes[some], most[some]

    def _spans(self, starts: np.ndarray) -> tuple[slice, slice]:
        """Of the nodes, and of their events."""
        if not self.by_events:
            nodes = self.share.of_lists(starts)
            return nodes, slice(starts[nodes.start], starts[nodes.stop])
        events = self.share.of_entries(starts)
        first, end = starts.searchsorted(events.start, "right") - 1, starts.searchsorted(events.stop)
        return slice(int(first), int(max(first, end))), events

    def _paths(
        self, sent: ListBlock, received: ListBlock, layers: tuple[Layer, ...], places: tuple[np.ndarray, ...]
    ) -> tuple[np.ndarray, Paths, slice]:
        """The nodes, the layers as one log, and where the last one lies in it.

        In place of a run that was not fetched stands one as long, of events that lead nowhere. So the search
        spends no more of its budget than it would on the whole log, and looks at all that it would there.
        """
        span, events = self._spans(sent[1])
        counts, targets, times, levels = (np.concatenate([it[at] for it in layers]) for at in range(1, 5))
        blocks, nowhere = [cut_to(sent, span, events), cut_to(received, span)], int(counts.max(initial=0))
        ends = np.r_[targets, np.full(nowhere + 1, -1, np.int32)]
        nodes, _, (own, came), (ends,) = local_lists(blocks, ends)
        steps, bounds = np.zeros((len(ends), 3), np.int32), np.cumsum([0, *(len(it[0]) for it in layers)])
        steps[:, 0], steps[:, 1] = ends, len(counts)
        for at, found in enumerate(places):
            steps[bounds[at] : bounds[at + 1], 1] = np.where(found < 0, len(counts), bounds[at + 1] + found)
        steps[:, 2] = steps[:, 1] + np.pad(counts, (0, nowhere + 1))
        times, levels = (np.pad(each, (0, nowhere + 1), constant_values=np.nan) for each in (times, levels))
        log = Log(len(nodes), replace(own, times=times, levels=levels), came)
        return nodes, Paths(log, self.settings, steps), slice(*bounds[-2:])
