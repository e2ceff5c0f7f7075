"""The few nodes of a case that a drawing has room for, and the arrows or links between them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from owleye.data.graph import Graph
from owleye.report import layout
from owleye.statistics.event_lists import grouped
from owleye.tracing.words import EventWords
from owleye.wording import plural

MOST_MEMBERS = 20
MOST_OTHERS = 8  # of the senders, and of the recipients
MOST_LINKED = 24
MEMBER, SENDER, RECIPIENT = range(3)

Describe = Callable[[int], dict[str, Any]]


def of_events(
    words: EventWords, describe: Describe, members: np.ndarray, events: np.ndarray, telling: np.ndarray
) -> dict[str, Any]:
    """An arrow for each pair. The nodes that there is no room for are pooled, so every event is in one."""
    log = words.log
    ends = np.stack([log.events.sources[events], log.events.targets[events]])
    nodes, places = np.unique(np.r_[ends.ravel(), members], return_inverse=True)
    ends, members = places[: ends.size].reshape(2, -1), places[ends.size :]
    sizes = np.exp(np.nan_to_num(log.levels[events])) + 1e-9
    sent, received = (np.bincount(side, sizes, len(nodes)) for side in ends)
    roles = np.where(sent > received, SENDER, RECIPIENT)
    roles[members] = MEMBER
    first = np.isin(nodes, log.index.ends(telling))
    order = np.r_[members, np.lexsort((-sent - received, ~first))]

    drawn, sides, dots = list[dict[str, Any]](), list[int](), np.zeros(len(nodes), int)
    for role, most, more in (
        (MEMBER, MOST_MEMBERS, "more"),
        (SENDER, MOST_OTHERS, "other"),
        (RECIPIENT, MOST_OTHERS, "other"),
    ):
        own = members if role == MEMBER else order[len(members) :][roles[order[len(members) :]] == role]
        shown, pooled = np.split(own, [len(own) if len(own) <= most else most - 1])
        dots[shown], dots[pooled] = len(drawn) + np.arange(len(shown)), len(drawn) + len(shown)
        drawn += [describe(node) | {"member": role == MEMBER} for node in nodes[shown].tolist()]
        if len(pooled):
            name = plural(len(pooled), f"{more} {words.nodes.noun(nodes[pooled])}")
            drawn.append({"name": name, "pooled": True, "member": role == MEMBER})
        sides += [role] * (len(drawn) - len(sides))

    pairs, which = np.unique(dots[ends[0]] * len(drawn) + dots[ends[1]], return_inverse=True)
    starts, by_pair = grouped(which, len(pairs))
    sources, targets = np.divmod(pairs, len(drawn))
    apart, weights, is_telling = sources != targets, np.bincount(which, sizes), np.isin(events, telling)
    arrows = [
        _arrow(words, events[own])
        | {"from": int(sources[at]), "to": int(targets[at]), "telling": bool(is_telling[own].any())}
        | {"weight": round(float(weights[at] / weights[apart].max()), 3)}
        for at in np.flatnonzero(apart)
        for own in [by_pair[starts[at] : starts[at + 1]]]
    ]
    columns = (
        np.array([1, 0, 2])[sides]
        if len(members) == 1
        else layout.steps_downstream(sources[apart], targets[apart], len(drawn))
    )
    if columns is None:
        return _placed(
            drawn, layout.in_circle(sources[apart], targets[apart], len(drawn), False), arrows, True
        )
    return _placed(
        drawn,
        layout.in_columns(columns, sources[apart], targets[apart]),
        arrows,
        True,
        int(np.bincount(columns).max()),
    )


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


def _arrow(words: EventWords, events: np.ndarray) -> dict[str, str]:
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
