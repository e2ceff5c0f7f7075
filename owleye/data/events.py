"""The events of a graph: who did what to whom, when, and for how much."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from owleye.arrays import sorting, threads
from owleye.arrays.operations import blockwise, length_beside, operation
from owleye.data.checks import MAX_COUNT, as_array, checked_codes, checked_indices

NO_SOURCE, NO_TARGET = 1, 2
MIRRORED_SHARE = 0.9
_ENDS = ("both", "no source", "no target")
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Directed edges that may repeat, in any order. NaN stands for a time or a value that is not known.

    >>> events = Events([0, 0, 1], [1, 1, 2], times=[5, 6, 9], values={"amount": [10, 10, 20]})
    >>> len(events), events.is_log
    (3, True)
    """

    sources: np.ndarray  # [events] int32 node indices
    targets: np.ndarray
    times: np.ndarray | None = None  # [events] float64 in any unit; dates become seconds since 1970
    values: dict[str, np.ndarray] = field(default_factory=dict)  # [events] float64 for each name
    relations: np.ndarray | None = None  # [events] places in `relation_names`
    relation_names: tuple[str, ...] = ()
    # [events] 0, NO_SOURCE or NO_TARGET. An event with an empty end has its other end on both sides.
    missing: np.ndarray | None = None

    def __post_init__(self) -> None:
        sources, targets = (
            checked_indices(ends, MAX_COUNT, "an edge").astype(np.int32, copy=False)
            for ends in (self.sources, self.targets)
        )
        count = len(sources)
        if count != len(targets):
            raise ValueError(f"the edges have {count:,} sources but {len(targets):,} targets")
        if count > MAX_COUNT:
            raise ValueError(f"the graph has {count:,} events; the limit is {MAX_COUNT:,}")
        names = tuple(map(str, self.relation_names))
        checked = {
            "sources": sources,
            "targets": targets,
            "times": None if self.times is None else _numbers(self.times, count, "time"),
            "values": {str(name): _numbers(each, count, name) for name, each in self.values.items()},
            "relations": None
            if self.relations is None
            else checked_codes(self.relations, count, names, "relations"),
            "relation_names": names,
            "missing": None if self.missing is None else checked_codes(self.missing, count, _ENDS, "ends"),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        parts = ["times"] * (self.times is not None) + [*map(repr, self.values)]
        return f"Events({', '.join([f'{len(self):,}', *parts])})"

    @cached_property
    def is_timed(self) -> bool:
        """Whether the times tell any two events apart."""
        return self.times is not None and varies(self.times)

    @cached_property
    def is_log(self) -> bool:
        """Whether these are events in more than name. If not, they are scored as a plain undirected graph.

        Without times or values, a direction or a repeat is as likely to come from how the file was stored.
        So is a weight of 1 on every edge, or the same weight on an edge and its reverse.
        """
        if self.is_timed:
            return True
        if not self.values or not len(self):
            return False
        if not any(map(varies, self.values.values())):
            return len(np.unique(self._pairs(reverse=False))) < len(self)
        return not self._mirrored()

    @property
    def is_bare(self) -> bool:
        return self.times is None and not self.values and self.relations is None

    def why_no_log(self) -> str:
        if self.times is None and not self.values:
            return "the edges have no time and no value, so their directions and repeats are ignored"
        return (
            "the edges have no times to tell apart, and their values are all equal or are the same both ways"
        )

    def _mirrored(self) -> bool:
        nodes = length_beside(self.sources, max(self.sources.max(), self.targets.max()) + 1)
        balance = np.bincount(self.sources, minlength=nodes) - np.bincount(self.targets, minlength=nodes)
        if np.abs(balance).sum() > 2 * (1 - MIRRORED_SHARE) * len(self):
            return False
        # A hash of each event, and of the one that would mirror it.
        contents = blockwise(_hashed, *self.values.values())
        own, back = (np.sort(contents + self._pairs(it).astype(np.uint64) * _ODD) for it in (False, True))
        return bool((own[np.searchsorted(own, back).clip(max=len(own) - 1)] == back).mean() >= MIRRORED_SHARE)

    def _pairs(self, reverse: bool) -> np.ndarray:
        one, other = (self.targets, self.sources) if reverse else (self.sources, self.targets)
        return sorting.pair_keys(one, other)

    def take(self, chosen: np.ndarray) -> "Events":
        """The events at some indices, or under a mask."""
        return type(self)(
            self.sources[chosen],
            self.targets[chosen],
            None if self.times is None else self.times[chosen],
            {name: values[chosen] for name, values in self.values.items()},
            None if self.relations is None else self.relations[chosen],
            self.relation_names,
            None if self.missing is None else self.missing[chosen],
        )

    def completed(self, nodes: int) -> tuple["Events", np.ndarray]:
        """With further nodes at the empty ends, and for every node the real one that it belongs to.

        Each real node gets its own on each side, so that empty ends link no nodes and close no path.
        """
        if self.missing is None:
            return self, np.arange(nodes)
        empty = np.flatnonzero(self.missing)
        owners, places = np.unique(
            self.sources[empty] * np.int64(3) + self.missing[empty], return_inverse=True
        )
        sources, targets = self.sources.astype(np.int64), self.targets.astype(np.int64)
        for ends, side in (sources, NO_SOURCE), (targets, NO_TARGET):
            lacking = self.missing[empty] == side
            ends[empty[lacking]] = nodes + places[lacking]
        whole = replace(self, sources=sources, targets=targets, missing=None)
        return whole, np.r_[np.arange(nodes), owners // 3]

    def renumbered(self, numbers: np.ndarray) -> "Events":
        """With node i called `numbers[i]`. The events of a node that is called -1 are left out."""
        kept = self
        if (numbers < 0).any():
            kept = self.take((numbers[self.sources] >= 0) & (numbers[self.targets] >= 0))
        return replace(
            kept, sources=threads.take(numbers, kept.sources), targets=threads.take(numbers, kept.targets)
        )


@operation
def events_of(sources: np.ndarray, *parts: Any, **named: Any) -> Events:
    return Events(sources, *parts, **named)


def _hashed(*columns: np.ndarray) -> np.ndarray:
    contents = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        contents = contents * _ODD + (np.nan_to_num(values) + 0.0).view(np.uint64)
    return contents ^ contents >> 32


def varies(values: np.ndarray) -> bool:
    return any(len(some) and np.fmax.reduce(some) > np.fmin.reduce(some) for some in (values[:100], values))


def seconds_in_unit(times: np.ndarray) -> float | None:
    """Numbers that are dates from 1973 to 2286, in seconds or a fraction of one, are taken to be so."""
    middle = sorting.median(times)
    return next((1 / scale for scale in (1, 1e3, 1e6, 1e9) if 1e8 <= middle / scale < 1e10), None)


def _numbers(given: Any, count: int, name: str) -> np.ndarray:
    values = as_array(given)
    if values.dtype.kind in "mM":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        values = since / np.timedelta64(1, "s")
    if values.shape != (count,) or values.dtype.kind not in "biuf":
        raise ValueError(
            f"the events' {name!r} must be {count:,} real numbers, not {values.dtype} {values.shape}"
        )
    values = values.astype(np.float64, copy=False)
    if len(infinite := threads.where(np.isinf, values)):
        raise ValueError(f"the events' {name!r} is infinite, first at event {infinite[0]}")
    return values
