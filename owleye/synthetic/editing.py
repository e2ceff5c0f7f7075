"""A graph while anomalies are being planted in it. The original is left as it was."""

import numpy as np
import scipy.sparse as sp

from owleye.data.graph import Graph

SAMPLE = 500


class GraphEditor:
    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self.rng = rng
        self.graph = graph
        self.starts, self.neighbours = graph.neighbours()
        self.degree = np.diff(self.starts)
        self.sample = self.rows(self.anyone(SAMPLE))  # stands in for the columns' distributions
        self._kept = np.ones(graph.num_nodes)  # the chance that an edge at each node survives
        self._links: list[np.ndarray] = []
        self._changed: list[np.ndarray] = []
        self._new_rows: list[sp.csr_matrix] = []

    def anyone(self, shape: int | tuple[int, ...]) -> np.ndarray:
        return self.rng.integers(self.graph.num_nodes, size=shape)

    def rows(self, nodes: np.ndarray) -> np.ndarray:
        """A dense copy of these nodes' original features."""
        rows = self.graph.features[nodes]
        return rows if isinstance(rows, np.ndarray) else rows.toarray()

    def a_neighbour(self, nodes: np.ndarray) -> np.ndarray:
        """One neighbour of each node, or the node itself where it has none."""
        out, linked = nodes.copy(), self.degree[nodes] > 0
        out[linked] = self.neighbours[
            self.rng.integers(self.starts[nodes[linked]], self.starts[nodes[linked] + 1])
        ]
        return out

    def set_rows(self, nodes: np.ndarray, rows: np.ndarray) -> None:
        self._changed.append(nodes)
        self._new_rows.append(sp.csr_matrix(rows, dtype=np.float32))

    def cut(self, nodes: np.ndarray, share: float) -> None:
        self._kept[nodes] = 1 - share

    def link(self, sources: np.ndarray, targets: np.ndarray, share: float = 1.0) -> None:
        pairs = np.stack([part.ravel() for part in np.broadcast_arrays(sources, targets)])
        self._links.append(pairs[:, self.rng.random(pairs.shape[1]) < share])

    def link_together(self, nodes: np.ndarray, share: float) -> None:
        one, other = np.triu_indices(len(nodes), 1)
        self.link(nodes[one], nodes[other], share)

    def finish(self, labels: np.ndarray) -> Graph:
        graph, count = self.graph, self.graph.num_nodes
        old = np.stack([np.repeat(np.arange(count, dtype=np.int32), self.degree), self.neighbours])
        old = old[:, old[0] < old[1]]
        old = old[:, self.rng.random(old.shape[1]) < self._kept[old[0]] * self._kept[old[1]]]
        edges = np.concatenate([old, *self._links], axis=1)
        adjacency = sp.coo_matrix((np.ones(edges.shape[1], bool), tuple(edges)), shape=(count, count))
        features = graph.features
        if self._changed:
            source = np.arange(count)
            changed = np.concatenate(self._changed)
            source[changed] = count + np.arange(len(changed))
            new = sp.vstack(self._new_rows, "csr")
            dense = isinstance(features, np.ndarray)
            features = (np.vstack([features, new.toarray()]) if dense else sp.vstack([features, new], "csr"))[
                source
            ]
        return Graph.from_adjacency(
            adjacency, features, labels, ids=graph.ids, columns=graph.columns, name=graph.name
        )
