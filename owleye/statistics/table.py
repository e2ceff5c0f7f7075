"""One row per node: all that the later steps see of a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
import torch

from owleye import memory
from owleye.arrays.operations import blockwise, operation
from owleye.data.graph import Graph


@dataclass(frozen=True, eq=False)
class NodeColumns:
    """The user's columns, and the totals of the events. Labelled cases are compared on them too."""

    names: tuple[str, ...]
    values: np.ndarray | sp.csr_matrix  # [nodes, columns]


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeTable:
    """The nodes that are compared with each other. Its methods number them from 0."""

    nodes: np.ndarray  # their indices in the graph, ascending
    ids: np.ndarray
    values: np.ndarray  # [nodes, width]
    sample: np.ndarray  # some of them in random order; any prefix is a fair sample

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, nodes: np.ndarray | slice) -> torch.Tensor:
        """[nodes, row width] in float32."""
        return torch.from_numpy(self.values[nodes]).float()

    def part(self, values: np.ndarray) -> Any:
        """A table that has only these `values`. It can give their rows, wherever it is sent."""
        return replace(
            self, nodes=self.sample[:0], ids=self.sample[:0], values=values, sample=self.sample[:0]
        )

    def by_parts(self, function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
        """`function(part, *arrays)`, for parts of the table and the same rows of the arrays."""
        empty = self.part(np.zeros(0))
        return blockwise(lambda values, *own: function(empty.part(values), *own), self.values, *arrays)


class Tabulator(Protocol):
    """What turns a graph into the rows that one model reads."""

    def memory_needed(self, graph: Graph) -> float:
        """An estimate in bytes, beyond the graph itself."""

    def tables(self, graph: Graph, seed: int) -> list[NodeTable]:
        """Tables that hold each of the graph's listed nodes once."""


@operation
def checked_tables(tabulator: Tabulator, graph: Graph, seed: int) -> list[NodeTable]:
    memory.require(tabulator.memory_needed(graph), f"{graph.name}: scoring {graph.sizes()}")
    return tabulator.tables(graph, seed)


def stored_values(graph: Graph) -> int:
    """How many feature values the graph holds, with the totals of its events. Sparse zeros are not."""
    return int(graph.features.size) + (graph.num_nodes * (2 + 4 * len(graph.log.values)) if graph.log else 0)
