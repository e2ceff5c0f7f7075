"""Which columns of the events are measured, and which are one quantity in several currencies."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce

import numpy as np

from owleye.arrays.sorting import without_nan
from owleye.data.events import Events, varies
from owleye.statistics.event_lists import in_typical_sizes


def measured_values(log: Events, most: int) -> list[str]:
    """The columns of the events that are measured: those with the most distinct values, and no flags."""
    if len(log.values) == 1:
        return [name for name, each in log.values.items() if varies(each)]
    distinct = {name: len(np.unique(without_nan(each))) for name, each in log.values.items()}
    fewest = 3 if max(distinct.values(), default=0) > 2 else 2
    names = [name for name in distinct if distinct[name] >= fewest]
    return sorted(names, key=lambda name: (-distinct[name], name))[:most]


def quantities(log: Events) -> dict[str, list[str]]:
    """The columns of each quantity. `amount (EUR)` and `amount (JPY)` are one, if no event has both."""
    groups = defaultdict(list)
    for name in log.values:
        groups[name.rpartition(" (")[0] if name.endswith(")") else name].append(name)
    found: dict[str, list[str]] = {}
    for quantity, names in groups.items():
        apart = len(names) > 1 and np.max(sum(~np.isnan(log.values[name]) for name in names), initial=0) <= 1
        found |= {quantity: names} if apart else {name: [name] for name in names}
    return found


def without_currencies(log: Events) -> Events:
    """With a column for each quantity, in which each currency counts in its own typical sizes."""
    values = {
        quantity: log.values[names[0]]
        if len(names) == 1
        else reduce(np.fmax, (in_typical_sizes(log.values[name]) for name in names))
        for quantity, names in quantities(log).items()
    }
    return log if len(values) == len(log.values) else replace(log, values=values)
