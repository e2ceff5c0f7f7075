"""Nodes of several types: telling them apart where a log does not, and keeping their ids distinct."""

from collections.abc import Sequence

import numpy as np

from owleye.arrays import lists, threads
from owleye.data.events import Events

SIDES = ("source", "target")
SHARE_ACROSS = 0.99  # of the events; a few refunds do not make customers and shops one type
MIN_SIDE = 5  # nodes


def sides(events: Events, nodes: int) -> np.ndarray | None:
    """0 for a node that mostly acts and 1 for one that is mostly acted on, if that splits a log in two."""
    events = events if events.missing is None else events.take(events.missing == 0)
    sent, received = (lists.counted(each, nodes) for each in (events.sources, events.targets))
    passive = received > sent
    ends = events.sources, events.targets
    across = np.count_nonzero(
        threads.rowwise(lambda one, other: np.less(passive.take(one), passive.take(other)), *ends)
    )
    smaller = min(passive.sum(), np.count_nonzero(sent[~passive]))
    return passive.astype(np.uint8) if across >= SHARE_ACROSS * len(events) and smaller >= MIN_SIDE else None


def distinct_ids(ids: np.ndarray, types: np.ndarray, names: Sequence[str], listed: int | None) -> np.ndarray:
    """The ids, written `type:id` if two types share one. Those of the `listed` type stay as they are."""
    plain = ids.tolist()
    if len(set(map(str, plain))) == len(plain):
        return ids
    pairs = zip(plain, types.tolist(), strict=True)
    return np.fromiter((id if at == listed else f"{names[at]}:{id}" for id, at in pairs), object, len(ids))
