"""Finds nodes by any part of their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.data.graph import Graph
from owleye.data.ids import TEXT
from owleye.io.scores import unguard
from owleye.ranking import highest_first


class Search:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._ids = pc.utf8_lower(pa.array(map(str, graph.node_ids().tolist()), TEXT))

    def matches(self, text: str, scores: np.ndarray) -> np.ndarray:
        """A node with exactly this id, then those whose ids hold it in any letter case, highest first."""
        exact = self._graph.find([text, unguard(text.strip())])
        exact = exact[exact >= 0][:1]
        holding = pc.match_substring(self._ids, pc.utf8_lower(pa.scalar(text.strip(), TEXT)).as_py())
        others = np.setdiff1d(np.flatnonzero(np.asarray(holding)), exact, assume_unique=True)
        return np.r_[exact, highest_first(others, scores)]
