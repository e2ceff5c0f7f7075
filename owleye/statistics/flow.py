"""What passes through several nodes: returns, cycles and parallel paths. The log must have no self loops."""

import numpy as np

from owleye.arrays import threads
from owleye.arrays.compiled import Bytes, Doubles, compiled
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists, level_of
from owleye.statistics.paths import Paths


def path_statistics(paths: Paths) -> Statistics:
    log, marks = paths.log, threads.PerThread(lambda: np.zeros(paths.log.nodes, np.uint8))
    sides = log.sent, log.received
    yield "reciprocity", log.sent.measure(1, lambda nodes, out: _count_mutual(nodes, *sides, marks(), out))[0]
    yield "cycles", np.log1p(paths.cycles(paths.settings.max_cycle_length, np.inf)[0])


def flow_statistics(paths: Paths) -> Statistics:
    log, settings = paths.log, paths.settings
    sent, received = log.sent, log.received

    def match(nodes: slice, out: np.ndarray) -> None:
        amounts = sent.amounts(nodes), received.amounts(nodes)
        _match_amounts(nodes, sent, received, *amounts, settings.flow_window, out)

    came, went, passed = sent.measure(3, match)
    yield "balance", level_of(went) - level_of(came)
    yield "pass_through", passed / np.where(came > 0, came, np.nan)
    yield "passed_total", np.where(came > 0, np.log1p(passed), np.nan)
    cycles, level = paths.cycles(settings.max_like_cycle_length, settings.similar_value)
    yield "like_cycles", np.log1p(cycles)
    yield "like_cycle_level", level
    yield "like_scatter_gather", np.log(paths.parallel(settings.similar_value))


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
