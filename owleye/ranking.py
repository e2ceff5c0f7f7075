"""From scores to ranks and flags. The library, the CSV and the metrics all use this one rule."""

from numbers import Integral, Real

import numpy as np

from owleye.arrays.operations import operation


@operation
def ranks(scores: np.ndarray) -> np.ndarray:
    """1 for the highest score. Tied nodes share the best rank among them.

    >>> ranks(np.array([0.5, 2.0, 0.5, 0.1])).tolist()
    [2, 1, 2, 4]
    """
    _, which, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts + 1)[which]


def highest_first(nodes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """These indices of `scores`. Tied ones keep their order."""
    return nodes[np.argsort(-scores[nodes], kind="stable")]


def threshold(scores: np.ndarray, count: int) -> float:
    """The score that a node must exceed to be among the top `count`. A tie across the line stays under it."""
    if count >= len(scores):
        return -np.inf
    return float(np.partition(scores, -count - 1)[-count - 1])


def flagged_count(nodes: int, contamination: float) -> int:
    if not isinstance(contamination, Real) or not 0 < float(contamination) <= 0.5:
        raise ValueError(f"contamination must be a number above 0 and at most 0.5, not {contamination!r}")
    return max(round(contamination * nodes), 1)


def checked_top(top: int) -> int:
    if not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a whole number, 1 or more, not {top!r}")
    return top
