"""Nodes of several types: telling them apart where a log does not, and keeping their ids distinct."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from owleye.arrays import lists, threads
from owleye.arrays.operations import operation, tallied
from owleye.data.events import Events

SIDES = ("source", "target")
SHARE_ACROSS = 0.99  # of the events; a few refunds do not make customers and shops one type
MIN_SIDE = 5  # nodes


def sides(events: Events, nodes: int) -> np.ndarray | None:
    """0 for a node that mostly acts and 1 for one that is mostly acted on, if that splits a log in two."""
    events = events if events.missing is None else events.take(events.missing == 0)
    sent, received = (lists.counted(each, nodes) for each in (events.sources, events.targets))
    passive = received > sent
    enough, active = SHARE_ACROSS * len(events), sent[~passive]
    if active.sum(dtype=int) < enough or min(passive.sum(), np.count_nonzero(active)) < MIN_SIDE:
        return None
    across = threads.take(passive, events.sources) < threads.take(passive, events.targets)
    return passive.astype(np.uint8) if np.count_nonzero(across) >= enough else None


def with_sides(events: Events, nodes: int, names: dict[str, Any]) -> dict[str, Any]:
    """The named parts of a graph. If they have no `types`, a log gets its `sides`."""
    if names.get("types") is not None:
        return names
    if events.is_log and (types := sides(events, nodes)) is not None:
        return names | {"types": types, "type_names": names.get("type_names") or SIDES}
    return names | {"type_names": ()}


def of_same_type(types: np.ndarray, some: np.ndarray) -> np.ndarray:
    """Which nodes have the type of any of those at some indices, or under a mask."""
    return np.isin(types, np.flatnonzero(tallied(types[some])))


@operation
def distinct_ids(ids: np.ndarray, types: np.ndarray, names: Sequence[str], listed: int | None) -> np.ndarray:
    """The ids, written `type:id` if two types share one. Those of the `listed` type stay as they are."""
    return ids if len(set(map(str, ids.tolist()))) == len(ids) else typed_ids(ids, types, names, listed)


def typed_ids(ids: np.ndarray, types: np.ndarray, names: Sequence[str], listed: int | None) -> np.ndarray:
    pairs = zip(ids.tolist(), types.tolist(), strict=True)
    return np.fromiter((id if at == listed else f"{names[at]}:{id}" for id, at in pairs), object, len(ids))
