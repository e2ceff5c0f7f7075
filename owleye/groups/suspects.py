"""The nodes that groups are sought among, and what each search returns."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from owleye import ranking
from owleye.arrays.lists import grouped
from owleye.tracing.tracer import NOTHING

MULES, RUNS = "mules", "runs"
MAX_FLAGGED = 10_000  # the highest; this bounds the searches, however large the graph is
CANDIDATES = 4  # times as many nodes as are flagged, so that a group's less obvious members are found too
MAX_CANDIDATES = 0.5  # of the nodes
MIN_CANDIDATES = 0.6  # of a group's members, of whom one must be flagged


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    members: np.ndarray  # ascending
    events: np.ndarray = field(default_factory=lambda: NOTHING)
    shared: np.ndarray = field(default_factory=lambda: NOTHING)  # nodes that tie the members, and are none
    is_one_sided: bool = False  # then most members need not be suspects
    variety: str = ""  # MULES or RUNS, which share their kinds with other shapes


@dataclass(frozen=True, eq=False)
class Suspects:
    """Each array has an entry for every node, and in a log for its empty ends too."""

    scores: np.ndarray  # -inf where there is none
    flagged: np.ndarray
    candidates: np.ndarray
    eligible: np.ndarray  # to be a member: it has a score, and the user has not cleared it
    unscored: np.ndarray  # of a type that is not listed

    @classmethod
    def of(
        cls, scores: np.ndarray, thresholds: tuple[float, float], excluded: np.ndarray, nodes: int
    ) -> "Suspects":
        """`thresholds` are the `suspect_thresholds`, and `excluded` covers all nodes."""
        places, listed, (threshold, lowest) = np.arange(nodes), len(scores), thresholds
        padded = np.pad(scores, (0, nodes - listed), constant_values=-np.inf)
        unscored = (places >= listed) & (places < len(excluded))
        eligible, cleared = places < listed, np.flatnonzero(excluded)
        eligible[cleared] = unscored[cleared] = False
        return cls(padded, eligible & (padded > threshold), eligible & (padded > lowest), eligible, unscored)

    def highest_first(self, nodes: np.ndarray) -> np.ndarray:
        return ranking.highest_first(nodes, self.scores)

    def are_suspicious(self, members: np.ndarray) -> bool:
        return (
            len(members) > 1
            and self.flagged[members].any()
            and self.candidates[members].mean() >= MIN_CANDIDATES
        )


def suspect_thresholds(scores: np.ndarray, threshold: float) -> tuple[float, float]:
    """The scores that a node must exceed to count as flagged in the searches, and as a candidate."""
    threshold = max(threshold, ranking.threshold(scores, MAX_FLAGGED))
    count = min(CANDIDATES * int((scores > threshold).sum()), int(MAX_CANDIDATES * len(scores)))
    return threshold, min(ranking.threshold(scores, count), threshold)


def components(
    ones: np.ndarray, others: np.ndarray, *, connection: str = "weak", fewest: int = 2
) -> list[np.ndarray]:
    """The sets of `fewest` or more items that these pairs connect, each ascending."""
    items, places = np.unique(np.r_[ones, others], return_inverse=True)
    links = sp.coo_matrix((np.ones(len(ones)), places.reshape(2, -1)), shape=(len(items),) * 2)
    count, labels = connected_components(links, connection=connection) if len(items) else (0, items)
    starts, order = grouped(labels, count)
    return [items[order[starts[at] : starts[at + 1]]] for at in np.flatnonzero(np.diff(starts) >= fewest)]
