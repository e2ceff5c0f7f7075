"""Searches along events. A partition fetches the events that its searches reach, one step at a time."""

from dataclasses import replace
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

# The sent events that the searches reach in so many steps: the first that may follow each, how many may, and
# their own targets, times and levels.
Layer = tuple[np.ndarray, ...]
Own = tuple[np.ndarray, np.ndarray, ListBlock, ListBlock]  # the first two of those, and a share's lists
LAYER_BYTES = 28


@form_of(paths.paths_of)
class PartitionedPaths:
    def __init__(self, log: Any, settings: ProfileSettings) -> None:
        def followers(sent: ListBlock, received: ListBlock, before: int) -> tuple[np.ndarray, np.ndarray]:
            places = np.arange(len(received[2]), dtype=np.int32)
            _, first, end = paths.steps_at(plain_lists(sent), plain_lists(received), places, settings).T
            return first + before, end - first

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
            own = workers.map(partial(_own, share, True), *self._lists, *self._columns)
            fetched, places = list[Blocks](), list[Blocks]()
            for _ in range(longest - 1):
                given = own, *_by_partition(len(own), fetched, places)
                wanted = workers.map(partial(_followed, self.settings, longest, tolerance), *given)
                if (runs := Runs(self._entries, wanted, share, LAYER_BYTES)).is_empty:
                    break
                fetched.append(runs.fetch(*self._columns))
                places.append(runs.places)
            given = own, *_by_partition(len(own), fetched, places)
            return workers.map(partial(_cycles, self.settings, longest, tolerance), *given)

        for found in in_shares(of_share, self.settings.cycle_budget):
            counts.hold(changed_at(nodes, counts.blocks, np.add, lambda it: it[:2], found))
            levels.hold(changed_at(nodes, levels.blocks, np.fmax, lambda it: it[::2], found))
        return counts, levels

    def parallel(self, tolerance: float) -> Partitioned:
        nodes, workers = self.log.nodes, self._workers
        most = full(nodes, 1, np.int32)

        def of_share(share: Share) -> Blocks:
            own = workers.map(partial(_own, share, False), *self._lists, *self._columns)
            runs = Runs(self._entries, own, share, LAYER_BYTES)
            given = own, *_by_partition(len(own), [runs.fetch(*self._columns)], [runs.places])
            return workers.map(partial(_parallel, self.settings, tolerance), *given)

        for found in in_shares(of_share, self.settings.max_candidates):
            most.hold(changed_at(nodes, most.blocks, np.maximum, tuple, found))
        return most


def _by_partition(count: int, *several: list[Blocks]) -> list[list[tuple[Any, ...]]]:
    return [[tuple(each[at] for each in some) for at in range(count)] for some in several]


def _own(share: Share, by_events: bool, sent: ListBlock, received: ListBlock, *columns: np.ndarray) -> Own:
    """A share `by_events` may end within a node's list."""
    starts = sent[1]
    if by_events:
        events = share.of_entries(starts)
        first = int(starts.searchsorted(events.start, "right")) - 1
        nodes = slice(first, max(first, int(starts.searchsorted(events.stop))))
    else:
        nodes = share.of_lists(starts)
        events = slice(starts[nodes.start], starts[nodes.stop])
    return columns[0][events], columns[1][events], cut_to(sent, nodes, events), cut_to(received, nodes)


def _followed(settings: ProfileSettings, longest: int, tolerance: float, own: Own, *more: Any) -> Layer:
    """The runs that follow the last layer, as far as the search looks at them."""
    _, local, last = _paths(settings, own, *more)
    marks, (first, counts, *_) = np.zeros(len(local.steps), np.uint8), (own, *more[0])[-1]
    local.cycles(longest, tolerance, marks)
    return first, counts * marks[last]


def _cycles(settings: ProfileSettings, longest: int, tolerance: float, *given: Any) -> tuple[np.ndarray, ...]:
    nodes, local, _ = _paths(settings, *given)
    counts, levels = local.cycles(longest, tolerance)
    some = np.flatnonzero(counts)
    return nodes[some], counts[some], levels[some]


def _parallel(settings: ProfileSettings, tolerance: float, *given: Any) -> tuple[np.ndarray, np.ndarray]:
    nodes, local, _ = _paths(settings, *given)
    some = np.flatnonzero((most := local.parallel(tolerance)) > 1)
    return nodes[some], most[some]


def _paths(
    settings: ProfileSettings, own: Own, fetched: tuple[Layer, ...], places: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, Paths, slice]:
    """The nodes, the layers as one log, and where the last one lies in it.

    In place of a run that was not fetched stands one as long, of events that lead nowhere. So the search
    spends no more of its budget than it would on the whole log, and looks at all that it would there.
    """
    layers = [(*own[:2], *own[2][2:]), *fetched]
    nowhere = 1 + max(int(it[1].max(initial=0)) for it in layers)
    counts, targets, times, levels = (
        np.concatenate([*(it[at] for it in layers), np.full(nowhere, filler, layers[0][at].dtype)])
        for at, filler in enumerate((0, -1, np.nan, np.nan), 1)
    )
    nodes, _, (sent, received), (targets,) = local_lists([*own[2:]], targets)
    steps, bounds = np.empty((len(counts), 3), np.int32), np.cumsum([0, *(len(it[0]) for it in layers)])
    steps[:, 0], steps[:, 1] = targets, bounds[-1]
    for at, found in enumerate(places):
        steps[bounds[at] : bounds[at + 1], 1] = np.where(found < 0, bounds[-1], bounds[at + 1] + found)
    steps[:, 2] = steps[:, 1] + counts
    log = Log(len(nodes), replace(sent, times=times, levels=levels), received)
    return nodes, Paths(log, settings, steps), slice(*bounds[-2:])
