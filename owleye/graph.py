"""The checked, frozen graph that every later step takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye._dgl import dgl

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph without self loops or repeated edges, and what is known about its nodes."""

    dgl: Any  # a dgl.DGLGraph with every edge stored both ways, and no ndata
    features: np.ndarray | sp.csr_matrix  # [nodes, columns] finite float32; there may be no columns
    labels: np.ndarray | None = None  # [nodes] int8: 1 anomalous, 0 normal, UNLABELLED
    ids: np.ndarray | None = None  # [nodes] the user's names for the nodes
    columns: tuple[str, ...] | None = None
    name: str = "graph"
    notes: tuple[str, ...] = ()  # what the reader used, and how

    @classmethod
    def from_adjacency(cls, adjacency: Any, features: Any = None, labels: Any = None, **names: Any) -> "Graph":
        """Build a graph from a scipy adjacency matrix, whose weights and directions are ignored."""
        pattern = sp.csr_matrix(adjacency) != 0
        upper = sp.triu(pattern + pattern.T, 1, format="csr")
        both = (upper + upper.T).tocsr()
        both.sort_indices()
        nodes = both.shape[0]
        arrays = torch.from_numpy(both.indptr), torch.from_numpy(both.indices)
        structure = dgl.graph(("csc", (*arrays, torch.empty(0, dtype=torch.int32))), num_nodes=nodes)
        if features is None:
            features = np.zeros((nodes, 0))
        features = (sp.csr_matrix if sp.issparse(features) else np.asarray)(features, dtype=np.float32)
        return cls(structure, features, None if labels is None else np.ravel(labels).astype(np.int8), **names)

    @property
    def num_nodes(self) -> int:
        return int(self.dgl.num_nodes())

    @property
    def num_edges(self) -> int:
        """Each undirected edge counts once."""
        return int(self.dgl.num_edges()) // 2

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """`starts, nodes`, not copied: node i's neighbours are `nodes[starts[i]:starts[i + 1]]`, ascending."""
        starts, nodes, _ = self.dgl.adj_tensors("csc")
        return starts.numpy(), nodes.numpy()
