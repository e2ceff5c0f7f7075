"""What an earlier run said of a graph's nodes, and so what is new."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from owleye.arrays.threads import decoded


@dataclass(frozen=True, eq=False)
class Previous:
    name: str  # of the table or the analysis
    rows: np.ndarray  # [listed nodes] each one's place in the earlier run, or -1
    ranks: np.ndarray  # [earlier nodes]
    # [earlier nodes], for a contamination. A table's flags are fixed; an analysis flags at today's share.
    flags: Callable[[float], np.ndarray]

    def columns(self, flags: np.ndarray, contamination: float) -> dict[str, np.ndarray]:
        ranks, earlier = (
            decoded(self.ranks, self.rows, 0),
            decoded(self.flags(contamination), self.rows, False),
        )
        return previous_columns(ranks, earlier, flags)


def previous_columns(
    previous_ranks: np.ndarray, previous_flags: np.ndarray, flags: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns that a score table gains. A node that was not there has the rank 0, and no flag.

    >>> columns = previous_columns(np.array([1, 9, 0, 0]), np.array([1, 0, 0, 0]), np.array([1, 1, 1, 0]))
    >>> columns["new"].tolist()
    [False, True, True, False]
    """
    return {"previous_rank": previous_ranks, "new": np.logical_and(flags, np.logical_not(previous_flags))}


def count_new(new: np.ndarray, members: np.ndarray) -> int:
    """A group may have members of a type that is not listed."""
    return int(new[members[members < len(new)]].sum())
