"""The views of a statistic: each is normalised among the nodes of a type."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from owleye.arrays import threads
from owleye.arrays.compiled import Doubles, Floats, Halves, Ints, compiled
from owleye.arrays.operations import blockwise, of_blocks, operation
from owleye.progress import track
from owleye.statistics.messages import Adjacency

# A row is [VIEWS, statistics]: Gaussianised rank, robust z-score, neighbours' mean rank, the type's mean.
RANK, Z_SCORE, NEIGHBOUR_RANK, MEAN = range(4)
VIEWS = 4

STEPS_PER_UNIT = 1000.618  # values closer than this tie; it keeps simple fractions off the boundaries
MISSING = np.iinfo(np.int32).max  # the step of a value that does not apply
BLOCK = 32  # statistics whose ranks go to the neighbours together, as in views.c


@dataclass(frozen=True, eq=False)
class Normalised:
    views: np.ndarray  # [2, nodes] ranks and z-scores
    summary: tuple[float, float, float]  # mean, median and spread


def normalise(values: np.ndarray, absolute: bool) -> Normalised | None:
    """None if every value is NaN.

    Every statistic is a share or a logarithm, so a short histogram replaces a sort.
    """
    steps = blockwise(_steps, values)
    used, counts = map(np.concatenate, zip(*of_blocks(_histogram, steps), strict=True))
    if not len(used):
        return None
    lowest = int(used.min())
    counts = np.bincount(used - lowest, counts).astype(int)
    used, table = np.flatnonzero(counts), np.full((len(counts) + 1, 2), np.nan, np.float16)
    counts = counts[used]
    levels, shares = (used + lowest) / STEPS_PER_UNIT, counts / counts.sum()
    median = levels[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    spread = 1.25 * (np.abs(levels - median) * shares).sum() + 0.02
    if absolute:
        median, spread = 0.0, 1.0
    # Ranks stop at 1 in 5000, so that the top of a huge graph looks like the top of a training graph.
    table[used, RANK] = ndtri(np.clip(np.cumsum(shares) - shares / 2, 2e-4, 1 - 2e-4))
    table[used, Z_SCORE] = np.arcsinh((levels - median) / spread)
    views = blockwise(partial(_looked_up, lowest, table), steps).T
    return Normalised(views, ((levels * shares).sum(), median, spread))


def _steps(values: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Each value as a whole number of steps, and the lowest and the highest of those."""
    values, steps = np.ascontiguousarray(values), np.empty(len(values), np.int32)
    extremes = np.empty(2, np.int32)
    if values.dtype == np.float32:
        _step_floats(len(values), values, STEPS_PER_UNIT, steps, extremes)
    else:
        _step_doubles(len(values), values.astype(np.float64, copy=False), STEPS_PER_UNIT, steps, extremes)
    return steps, int(extremes[0]), int(extremes[1])


def _histogram(stepped: tuple[np.ndarray, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The steps that occur, and how often."""
    steps, lowest, highest = stepped
    counts = np.zeros(max(highest - lowest + 2, 1), np.int32)
    _count_steps(len(steps), steps, lowest, len(counts) - 1, counts)
    used = np.flatnonzero(counts[:-1])
    return used + lowest, counts[used]


def _looked_up(lowest: int, table: np.ndarray, stepped: tuple[np.ndarray, int, int]) -> np.ndarray:
    steps, views = stepped[0], np.empty((2, len(stepped[0])), np.float16)
    _look_up_steps(len(steps), steps, lowest, len(table) - 1, table, views)
    return views.T


@operation
def empty_views(statistics: int, nodes: int) -> np.ndarray:
    """[statistics, ranks and z-scores, nodes]. It takes no memory until it is filled."""
    return np.empty((statistics, 2, nodes), np.float16)


@operation
def node_rows(views: np.ndarray, adjacency: Adjacency, places: np.ndarray, count: int) -> np.ndarray:
    """[count, 3 views x statistics] from [statistics, ranks and z-scores, nodes].

    Node i's row is `places[i]`, and it has none if that is negative.
    """
    width, _, nodes = views.shape
    rows, parts = np.empty((count, MEAN * width), np.float16), threads.chunks(nodes, BLOCK)
    ranks = np.empty((nodes, BLOCK), np.float32)

    def add(first: int) -> None:
        given = nodes, min(BLOCK, width - first), views[first:]
        threads.each(lambda part: _gather_ranks(part, *given, ranks), parts)
        around = adjacency.sum(ranks), adjacency.starts
        threads.each(lambda part: _write_views(part, *given, *around, places, first, width, rows), parts)

    for first in track(range(0, width, BLOCK), "Comparing neighbours"):
        add(first)
    return rows


def consecutive(places: list[int]) -> list[tuple[slice, slice]]:
    """Each run of consecutive places: where it is in the list, and what it spans. Slices copy far faster."""
    cuts = [at for at, place in enumerate(places) if not at or place != places[at - 1] + 1]
    return [(slice(a, b), slice(places[a], places[b - 1] + 1)) for a, b in pairwise([*cuts, len(places)])]


@compiled
def _step_floats(count: int, values: Floats, per_unit: float, steps: Ints, extremes: Ints) -> None: ...
@compiled
def _step_doubles(count: int, values: Doubles, per_unit: float, steps: Ints, extremes: Ints) -> None: ...
@compiled
def _count_steps(count: int, steps: Ints, lowest: int, levels: int, counts: Ints) -> None: ...
@compiled
def _look_up_steps(
    count: int, steps: Ints, lowest: int, levels: int, table: Halves, views: Halves
) -> None: ...
@compiled
def _gather_ranks(part: slice, nodes: int, count: int, views: Halves, ranks: Floats) -> None: ...
@compiled
def _write_views(
    part: slice,
    nodes: int,
    count: int,
    views: Halves,
    sums: Floats,
    starts: Ints,
    places: Ints,
    first: int,
    width: int,
    rows: Halves,
) -> None: ...
