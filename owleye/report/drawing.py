"""The few nodes of a case that a drawing has room for, and the arrows or links between them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from owleye.arrays.lists import grouped
from owleye.data.graph import Graph
from owleye.report import layout
from owleye.tracing.words import EventWords
from owleye.wording import plural

MOST_MEMBERS = 20
MOST_OTHERS = 8  # of the senders, and of the recipients
MOST_LINKED = 24
SENDER, MEMBER, RECIPIENT = range(3)  # the columns of one node's drawing

Describe = Callable[[int], dict[str, Any]]


def of_events(
    words: EventWords, describe: Describe, members: np.ndarray, events: np.ndarray, telling: np.ndarray
) -> dict[str, Any]:
    """An arrow for each pair. The nodes that there is no room for are pooled, so every event is in one."""
    sizes = np.exp(np.nan_to_num(words.log.levels[events])) + 1e-9
    drawn, roles, ends = _dots(words, describe, members, events, sizes, telling)
    apart = ends[0] != ends[1]
    pairs, which = np.unique(ends[0, apart] * len(drawn) + ends[1, apart], return_inverse=True)
    (sources, targets), (starts, by_pair) = np.divmod(pairs, len(drawn)), grouped(which, len(pairs))
    weights, arrows = np.bincount(which, sizes[apart]), []
    events, is_telling = events[apart], np.isin(events[apart], telling)
    for at, (source, target) in enumerate(zip(sources.tolist(), targets.tolist(), strict=True)):
        own, weight = by_pair[starts[at] : starts[at + 1]], round(float(weights[at] / weights.max()), 3)
        arrow = {"from": source, "to": target, "telling": bool(is_telling[own].any()), "weight": weight}
        arrows.append(arrow | _captions(words, events[own]))
    columns = roles if len(members) == 1 else layout.steps_downstream(sources, targets, len(drawn))
    if columns is None:
        return _placed(drawn, layout.in_circle(sources, targets, len(drawn), centre=False), arrows, True)
    rows = int(np.bincount(columns).max())
    return _placed(drawn, layout.in_columns(columns, sources, targets), arrows, True, rows)


def _dots(
    words: EventWords,
    describe: Describe,
    members: np.ndarray,
    events: np.ndarray,
    sizes: np.ndarray,
    telling: np.ndarray,
) -> tuple[list[dict[str, Any]], np.ndarray, np.ndarray]:
    """The dots, their roles, and [2, events] the dots of each event's ends. Telling, large ones first."""
    log = words.log
    nodes, places = np.unique(
        np.r_[members, log.events.sources[events], log.events.targets[events]], return_inverse=True
    )
    members, ends = places[: len(members)], places[len(members) :].reshape(2, -1)
    sent, received = (np.bincount(side, sizes, len(nodes)) for side in ends)
    order = np.lexsort((-sent - received, ~np.isin(nodes, log.index.ends(telling))))
    others = order[~np.isin(order, members)]
    sends = sent[others] > received[others]
    drawn, roles, dots = list[dict[str, Any]](), list[int](), np.zeros(len(nodes), int)
    for role, own in (MEMBER, members), (SENDER, others[sends]), (RECIPIENT, others[~sends]):
        most, more = (MOST_MEMBERS, "more") if role == MEMBER else (MOST_OTHERS, "other")
        shown, pooled = np.split(own, [len(own) if len(own) <= most else most - 1])
        dots[shown], dots[pooled] = len(drawn) + np.arange(len(shown)), len(drawn) + len(shown)
        drawn += [describe(node) | {"member": role == MEMBER} for node in nodes[shown].tolist()]
        if len(pooled):
            name = plural(len(pooled), f"{more} {words.nodes.noun(nodes[pooled])}")
            drawn.append({"name": name, "pooled": True, "member": role == MEMBER})
        roles += [role] * (len(drawn) - len(roles))
    return drawn, np.array(roles), dots[ends]


def of_links(graph: Graph, describe: Describe, members: np.ndarray, others: np.ndarray) -> dict[str, Any]:
    """The first of both, and every link among them. A single member or other goes in the middle."""
    hub = len(members) > 1 and len(others) == 1
    nodes = (np.r_[others, members] if hub else np.r_[members, others])[: MOST_LINKED + 1]
    ones, twos = graph.links_among(nodes)
    is_member = np.isin(nodes, members)
    drawn = [
        describe(node) | {"member": bool(it)} for node, it in zip(nodes.tolist(), is_member, strict=True)
    ]
    lines = [
        {"from": one, "to": two, "telling": bool(is_member[[one, two]].any()), "weight": 0}
        for one, two in zip(ones.tolist(), twos.tolist(), strict=True)
        if one < two
    ]
    placed = _placed(drawn, layout.in_circle(ones, twos, len(nodes), hub or len(members) == 1), lines, False)
    return placed | {"left": len(members) + len(others) - len(nodes)}


def _captions(words: EventWords, events: np.ndarray) -> dict[str, str]:
    total, described = words.total(events), words.described(events)
    if not total:
        return {
            "label": words.values(events) if len(events) == 1 else words.count(events),
            "title": described,
        }
    if len(events) == 1:
        return {"label": total, "title": described}
    return {"label": f"{total} ({len(events):,})", "title": f"{described}, {total} in all"}


def _placed(
    drawn: list[dict[str, Any]],
    positions: np.ndarray,
    arrows: list[dict[str, Any]],
    directed: bool,
    rows: int = 0,
) -> dict[str, Any]:
    """`rows` is the length of the longest column, or 0 in a circle."""
    nodes = [node | {"x": x, "y": y} for node, (x, y) in zip(drawn, positions.round(3).tolist(), strict=True)]
    return {"nodes": nodes, "arrows": arrows, "directed": directed, "rows": rows, "left": 0}
