"""Runs each search in turn. A node belongs to the first group that claims it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from owleye.data.graph import Graph
from owleye.groups.circles import completed, large_circles
from owleye.groups.dense import DenseGroups
from owleye.groups.devices import shared_devices
from owleye.groups.fans import one_sided_fans
from owleye.groups.flows import Flows
from owleye.groups.group import Group
from owleye.groups.lockstep import Lockstep
from owleye.groups.mules import mules
from owleye.groups.runs import like_runs
from owleye.groups.suspects import Finding, Suspects
from owleye.tracing.log import IndexedLog

MAX_TAKEN = 1 / 3  # of a group's members; with more in other groups, it is only another view of those


def find_groups(
    graph: Graph,
    log: IndexedLog | None,
    scores: np.ndarray,
    thresholds: tuple[float, float],
    excluded: np.ndarray,
) -> list[Group]:
    """The most suspicious first. `scores` are of the listed nodes, and no `excluded` one is a member."""
    count = graph.num_nodes if log is None else len(log.types)
    suspects = Suspects.of(scores, thresholds, excluded, count)
    taken, found = np.zeros(len(suspects.scores), bool), []
    for finding in _searches(graph, log, suspects, taken) if suspects.flagged.sum() > 1 else ():
        if claimed := _claimed(finding, log, suspects, taken):
            taken[claimed.members] = True
            found.append(claimed)
    found.sort(key=lambda each: (-scores[each.members].mean(), each.members.min()))
    return [
        Group.of(number, each, float(scores[each.members].mean()), graph, log)
        for number, each in enumerate(found, 1)
    ]


def _claimed(
    finding: Finding, log: IndexedLog | None, suspects: Suspects, taken: np.ndarray
) -> Finding | None:
    """Without its hubs, its cleared nodes and the members of earlier groups, if enough is left."""
    members, events = finding.members[suspects.eligible[finding.members]], finding.events
    members = members if log is None else np.setdiff1d(members, log.hubs(events))
    free = members[~taken[members]]
    one_sided = finding.is_one_sided and len(free) > 1 and suspects.flagged[free].any()
    if len(free) < (1 - MAX_TAKEN) * len(members) or not (one_sided or suspects.are_suspicious(free)):
        return None
    if log is not None:
        events = events[log.index.touch(events, free)]
    return replace(finding, members=suspects.highest_first(free), events=events)


def _searches(
    graph: Graph, log: IndexedLog | None, suspects: Suspects, taken: np.ndarray
) -> Iterator[Finding]:
    """The more particular shapes come first. Each search starts once `taken` holds the earlier groups."""
    if log is None:
        yield from shared_devices(graph, log, suspects)
    else:
        flows, large = Flows(log, suspects), large_circles(log, suspects)
        yield from completed(list(flows.circles()), large)
        if log.events.is_timed:
            yield from mules(log, suspects, taken)
            yield from Lockstep(log, suspects, taken).groups()
            yield from like_runs(log, suspects, taken)
        yield from shared_devices(graph, log, suspects)
        yield from (circle for circle in large if not taken[circle.members].any())
        yield from flows.fans_and_chains(taken)
        yield from one_sided_fans(log, suspects, taken)
    dense = DenseGroups(graph, suspects, taken)
    yield from dense.groups()
    yield from dense.closed_rings()
