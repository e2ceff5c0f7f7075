"""Where the nodes of a drawing go. Positions run from 0 to 1, from its top left."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import depth_first_order

MOST_COLUMNS = 3


def in_columns(columns: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[nodes, 2], from left to right. Outer nodes lie beside those that they are joined to."""
    _, places, sizes = np.unique(columns, return_inverse=True, return_counts=True)
    ends, others = np.r_[sources, targets], np.r_[targets, sources]
    beside = np.bincount(ends, others, len(places)) / np.bincount(ends, minlength=len(places)).clip(min=1)
    order = np.lexsort((beside * (places != 1), places))
    rows = np.argsort(order) - (np.cumsum(sizes) - sizes)[places]
    across = places / (len(sizes) - 1) if len(sizes) > 1 else np.full(len(places), 0.5)
    return np.column_stack([across, (rows + 0.5) / sizes[places]])


def steps_downstream(sources: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray | None:
    """Each node's column, if every arrow can lead from one column to the next."""
    steps = np.zeros(count, int)
    for _ in range(MOST_COLUMNS - 1):
        np.maximum.at(steps, targets, steps[sources] + 1)
    return steps if (steps[targets] == steps[sources] + 1).all() and steps.max() < MOST_COLUMNS else None


def in_circle(sources: np.ndarray, targets: np.ndarray, count: int, centre: bool) -> np.ndarray:
    """In the order of a walk along the arrows, so that a cycle goes round. Node 0 may be the `centre`."""
    links, order = (
        sp.csr_matrix((np.ones(len(sources)), (sources, targets)), (count, count)),
        dict[int, None](),
    )
    for start in np.argsort(np.bincount(targets, minlength=count) > 0, kind="stable"):
        order |= dict.fromkeys(depth_first_order(links, start, return_predecessors=False).tolist())
    around = [node for node in order if node or not centre]
    # A quarter of a step keeps any two names from lying side by side at the top or the bottom.
    angles = 2 * np.pi * (np.arange(len(around)) + 0.25 * (len(around) > 8)) / max(len(around), 1)
    positions = np.full((count, 2), 0.5)
    positions[around] += np.column_stack([np.sin(angles), -np.cos(angles)]) / 2
    return positions
