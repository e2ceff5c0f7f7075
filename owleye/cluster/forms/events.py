"""The lists of a log's events, and the statistics that read each node's own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from owleye.arrays import lists, sorting
from owleye.cluster.forms.lists import at_owners, owners_of, starts_of
from owleye.cluster.partitioned import Partitioned, form_of, unpacked
from owleye.cluster.runs import Runs, Share, in_shares, renumbered
from owleye.cluster.workers import Blocks
from owleye.statistics import coordination, event_lists
from owleye.statistics.catalogue import Statistics
from owleye.statistics.event_lists import EventLists
from owleye.statistics.settings import ProfileSettings

ListBlock = tuple[
    int, np.ndarray, np.ndarray, np.ndarray, np.ndarray
]  # first node, starts, others, times, levels
_NO_EVENTS = np.zeros(0, np.int32)


def blocks_of(own: Any) -> list[tuple[Any, ...]]:
    """A `ListBlock` for each partition."""
    columns = (each.blocks for each in (own.starts, own.others, own.times, own.levels))
    return list(zip(own.starts.lists.firsts, *columns, strict=True))


def plain_lists(block: ListBlock) -> EventLists:
    """With the far ends' numbers as they are in the whole log."""
    return EventLists(block[1], _NO_EVENTS, *block[2:])


def cut_to(block: ListBlock, nodes: slice, events: slice | None = None) -> ListBlock:
    """Some of a partition's lists, and perhaps only some of their events."""
    first, starts, *columns = block
    starts = starts[nodes.start : nodes.stop + 1]
    starts = starts if events is None else starts.clip(events.start, events.stop)
    others, times, levels = (column[starts[0] : starts[-1]] for column in columns)
    return first + nodes.start, starts - starts[0], others, times, levels


def local_lists(
    blocks: list[ListBlock], *more: np.ndarray
) -> tuple[np.ndarray, slice, list[EventLists], list[np.ndarray]]:
    """Some nodes' lists as a log of their own, in which the far ends and `more` nodes have empty ones.

    Returns its nodes, which of them have the lists, those lists, and `more` with the new numbers.
    """
    first, count = blocks[0][0], len(blocks[0][1]) - 1
    nodes, (_, *renamed) = renumbered(np.arange(first, first + count), *(it[2] for it in blocks), *more)
    before = int(nodes.searchsorted(first))
    padded = [
        EventLists(np.pad(starts, (before, len(nodes) - before - count), "edge"), _NO_EVENTS, others, *rest)
        for (_, starts, _, *rest), others in zip(blocks, renamed, strict=False)
    ]
    return nodes, slice(before, before + count), padded, renamed[len(blocks) :]


def in_sent_order(log: Any, *columns: Partitioned) -> Blocks:
    """From columns with a row for each received event, to a tuple of them for each partition's sent ones."""

    def ordered(rows: tuple[np.ndarray, ...], events: np.ndarray) -> tuple[np.ndarray, ...]:
        order = np.empty(len(events), np.int32)
        order[events.argsort()] = rows[1].argsort()
        return tuple(column[order] for column in rows[2:])

    pieces, _ = at_owners(log.nodes, log.received.others, log.received.events, *columns)
    return log.nodes.workers.map(ordered, pieces, log.sent.events.blocks)


@form_of(event_lists.of_lists)
def of_lists(measure: Callable[..., Statistics], *given: Any) -> Statistics:
    sides = [each for each in given if isinstance(each, EventLists)]
    nodes, far = given[0].starts.lists, [each[given[0].others].blocks for each in given[len(sides) :]]

    def measured(blocks: tuple[ListBlock, ...], *at_ends: np.ndarray) -> dict[str, np.ndarray]:
        found, own, local, _ = local_lists([*blocks])
        by_node = [np.zeros((len(found), *each.shape[1:]), each.dtype) for each in at_ends]
        for out, each in zip(by_node, at_ends, strict=True):
            out[local[0].others] = each
        return {name: values[own].copy() for name, values in measure(*local, *by_node)}

    return _named(nodes, nodes.workers.map(measured, [*zip(*map(blocks_of, sides), strict=True)], *far))


def _named(nodes: Any, found: Blocks) -> Statistics:
    (names,) = nodes.workers.results(tuple, found[:1])
    arrays: Any = list(unpacked(nodes, found, names))
    return zip(names, (arrays.pop(0) for _ in names), strict=True)


@form_of(EventLists.without_self_loops)
def without_self_loops(own: Any) -> EventLists:
    kept = own.others != owners_of(own.starts)
    if kept.chosen() == len(kept):
        return own
    counts = own.starts.of_lists(lambda starts, mask: lists.sums(starts, mask.astype(np.uint32)), kept.blocks)
    starts: Any = starts_of(counts)
    return EventLists(starts, *(column[kept] for column in (own.events, own.others, own.times, own.levels)))


@form_of(coordination.coordination_statistics)
def coordination_statistics(log: Any, settings: ProfileSettings) -> Statistics:
    def at_targets(block: ListBlock, before: int) -> tuple[np.ndarray, ...]:
        found = coordination.meetings_at(
            plain_lists(block), np.arange(len(block[2]), dtype=np.int32), settings
        )
        return found["first"] + np.int64(before), found["end"] - found["first"], found["crowding"]

    def of_share(share: Share) -> Blocks:
        def own_meetings(starts: np.ndarray, columns: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
            span = share.of_lists(starts)
            return tuple(column[starts[span.start] : starts[span.stop]] for column in columns)

        def measured(block: ListBlock, own: Any, places: np.ndarray, fetched: Any) -> dict[str, np.ndarray]:
            _, span, (sent,), (senders,) = local_lists([cut_to(block, share.of_lists(block[1]))], *fetched)
            local = np.empty(len(places), coordination.MEETING)
            local["first"], local["end"], local["crowding"] = places, places + own[1], own[2]
            by_target = sorting.order_within(sent.starts, sent.others)
            found = coordination.meeting_statistics(sent, by_target, senders, local)
            return {name: values[span].copy() for name, values in found}

        wanted = workers.map(own_meetings, log.sent.starts.blocks, meetings)
        runs = Runs(entries, wanted, share, 4)
        return workers.map(
            measured, blocks_of(log.sent), wanted, runs.places, runs.fetch(log.received.others.blocks)
        )

    workers, entries = log.nodes.workers, log.received.starts.entries
    found = workers.map(at_targets, blocks_of(log.received), entries.firsts)
    meetings = in_sent_order(log, *unpacked(entries, found, range(3)))
    del found
    shares = in_shares(of_share, 2 * settings.max_candidates + 1)
    return _named(log.nodes, workers.map(_end_to_end, *shares))


def _end_to_end(*shares: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([each[name] for each in shares]) for name in shares[0]}
