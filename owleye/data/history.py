"""What the nodes of a window did before it."""

from dataclasses import dataclass, replace

import numpy as np

from owleye.arrays import threads
from owleye.arrays.operations import full, length
from owleye.data.events import NO_SOURCE, NO_TARGET, Events


@dataclass(frozen=True, eq=False)
class History:
    """The earlier events are no edges of the graph. An end that the graph lacks counts as an empty one."""

    events: Events  # with the columns of the window's events
    start: float  # the time of the earliest event that was read
    since: float  # where the window begins

    def renumbered(self, numbers: np.ndarray) -> "History":
        """With node i called `numbers[i]`, or gone if that is -1."""
        events = self.events
        sources, targets = threads.take(numbers, events.sources), threads.take(numbers, events.targets)
        missing = full(length(sources), 0, np.uint8) if events.missing is None else events.missing.copy()
        missing[sources < 0], missing[targets < 0] = NO_SOURCE, NO_TARGET
        kept = (sources >= 0) | (targets >= 0)
        ends = np.where(sources < 0, targets, sources)[kept], np.where(targets < 0, sources, targets)[kept]
        return replace(
            self, events=replace(events.take(kept), sources=ends[0], targets=ends[1], missing=missing[kept])
        )
