"""What passes through several nodes: returns, cycles and parallel paths. The log must have no self loops."""

from functools import partial

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Bytes, Doubles, compiled
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists, level_of, of_lists
from owleye.statistics.paths import Paths


def path_statistics(paths: Paths) -> Statistics:
    yield from of_lists(_reciprocity, paths.log.sent, paths.log.received)
    yield "cycles", np.log1p(paths.cycles(paths.settings.max_cycle_length, np.inf)[0])


def flow_statistics(paths: Paths) -> Statistics:
    log, settings = paths.log, paths.settings
    yield from of_lists(partial(_passing, settings.flow_window), log.sent, log.received)
    cycles, level = paths.cycles(settings.max_like_cycle_length, settings.similar_value)
    yield "like_cycles", np.log1p(cycles)
    yield "like_cycle_level", level
    yield "like_scatter_gather", np.log(paths.parallel(settings.similar_value))


def _reciprocity(sent: EventLists, received: EventLists) -> Statistics:
    marks = threads.PerThread(lambda: np.zeros(len(sent), np.uint8))
    yield (
        "reciprocity",
        sent.measure(1, lambda nodes, out: _count_mutual(nodes, sent, received, marks(), out))[0],
    )


def _passing(window: float, sent: EventLists, received: EventLists) -> Statistics:
    def match(nodes: slice, out: np.ndarray) -> None:
        amounts = sent.amounts(nodes), received.amounts(nodes)
        _match_amounts(nodes, sent, received, *amounts, window, out)

    came, went, passed = sent.measure(3, match)
    yield "balance", level_of(went) - level_of(came)
    yield "pass_through", passed / np.where(came > 0, came, np.nan)
    yield "passed_total", np.where(came > 0, np.log1p(passed), np.nan)


@compiled
def _count_mutual(
    nodes: slice, sent: EventLists, received: EventLists, marks: Bytes, out: Doubles
) -> None: ...
@compiled
def _match_amounts(
    nodes: slice,
    sent: EventLists,
    received: EventLists,
    went: Doubles,
    came: Doubles,
    window: float,
    out: Doubles,
) -> None: ...
