"""Statistics of a node's features, against those of its neighbours of the same type."""

from collections.abc import Callable, Collection

import numpy as np

from owleye.arrays.threads import rowwise
from owleye.statistics.catalogue import Statistics
from owleye.statistics.embedding import dots, lengths, unit_rows
from owleye.statistics.messages import Adjacency
from owleye.statistics.motifs import Edges
from owleye.statistics.sampling import Keys
from owleye.statistics.values import anchor_distance

NULL_NODES = 282  # whose halves make 20,000 pairs
GRID_STEPS = 128  # of the cosine, at which its dissimilarity is worked out


def gap_statistics(size: np.ndarray, keys: Keys, adjacency: Adjacency, names: Collection[str]) -> Statistics:
    """How far a node's values lie from its neighbours'."""

    def gap(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.log1p(lengths(own - others))

    linked, near = _linked(adjacency), adjacency.mean(size)
    if "gap" in names:
        yield "gap", rowwise(gap, size, near) * linked
    if "gap_isolation" in names:
        yield "gap_isolation", anchor_distance(size - near, keys) * linked
    yield "far_gap", _with_far(gap, adjacency, size, near) * linked


def likeness_statistics(
    direction: np.ndarray,
    near: np.ndarray,
    adjacency: Adjacency,
    edges: Edges,
    cosines: np.ndarray,
    names: Collection[str],
) -> Statistics:
    """How like its neighbours a node's mix of values is. `near` is their mean `direction`."""

    def cosine(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        return dots(own, others) / np.maximum(lengths(others), 1e-6)

    linked, coherence, affinity = _linked(adjacency), lengths(near), rowwise(dots, direction, near)
    yield "coherence", coherence * linked
    yield "cosine", affinity / np.maximum(coherence, 1e-6) * linked
    yield "far_cosine", _with_far(cosine, adjacency, direction, near) * linked
    yield "affinity", affinity * linked
    yield "best_cosine", edges.largest(cosines)
    if "near_far_cosine" in names:
        yield "near_far_cosine", _with_far(cosine, adjacency, direction, near, unit_rows(near)) * linked
    if "relative_affinity" in names:
        yield "relative_affinity", (affinity - adjacency.mean(affinity)) * linked
    if "worst_cosine" in names:
        yield "worst_cosine", -edges.largest(-cosines)


def _linked(adjacency: Adjacency) -> np.ndarray:
    return np.where(adjacency.degree > 0, np.float32(1), np.float32(np.nan))


def _with_far(
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray],
    adjacency: Adjacency,
    rows: np.ndarray,
    near: np.ndarray,
    compared: np.ndarray | None = None,
) -> np.ndarray:
    """Compares `rows`, or other ones, with the mean row of a node's neighbours and theirs, less its own."""
    share = 1 / (adjacency.degree[:, None] + 1).astype(np.float32)
    far = adjacency.mean(
        rowwise(lambda own, mean, share: own * share + mean * (1 - share), rows, near, share)
    )
    return rowwise(
        lambda compared, far, own, returned: compare(compared, (far - own * returned) / (1 - returned)),
        *(rows if compared is None else compared, far, rows, adjacency.mean(share)),
    )


def dissimilarity(direction: np.ndarray, keys: Keys, cosines: np.ndarray) -> np.ndarray:
    """For each edge, 0 to 1: near 1 if its ends are no more alike than two nodes picked at random."""
    sample = direction[keys.sample(NULL_NODES)]
    half = len(sample) // 2
    null = (sample[:half] @ sample[half:].T).ravel()
    if not null.size or np.ptp(null) < 1e-4:
        return np.full_like(cosines, 0.5)
    grid = np.linspace(-1, 1, GRID_STEPS + 1)
    above = (1 / (1 + np.exp((grid[:, None] - np.quantile(null, np.linspace(0, 1, 256))) / 0.02))).mean(1)
    values = np.minimum(2 * above, 1).astype(np.float32)
    slopes = np.diff(values, append=values[-1])

    def interpolated(part: np.ndarray) -> np.ndarray:  # np.interp would search the even grid
        places = (part.clip(-1, 1) + 1) * (GRID_STEPS / 2)
        steps = places.astype(np.intp)
        return values.take(steps) + slopes.take(steps) * (places - np.floor(places))

    return rowwise(interpolated, cosines)
