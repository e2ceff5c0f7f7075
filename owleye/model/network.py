"""What the two presets' networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import nn

from owleye.config import Config
from owleye.graph import Graph
from owleye.model.dictionary import Dictionary
from owleye.model.lookup import Lookup, Shelf
from owleye.prepare.table import NodeTable


class Network(nn.Module, ABC):
    """rows -> embeddings -> lookups in the dictionaries -> reconstruction errors -> score."""

    row_width: int

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def initialise(self, seed: int) -> None:
        """PyTorch's usual starting weights, drawn without touching its global random state."""
        generator = torch.Generator().manual_seed(seed)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                for weights in layer.parameters():
                    nn.init.uniform_(weights, -(layer.in_features**-0.5), layer.in_features**-0.5, generator)

    def check(self, dictionaries: Sequence[Dictionary]) -> None:
        """Raise `ValueError` if these dictionaries are too few to score with, beside a graph's own."""
        return

    @abstractmethod
    def memory_needed(self, graph: Graph) -> float:
        """An estimate of the bytes that scoring takes, beyond the graph itself."""

    @abstractmethod
    def prepare(self, graph: Graph, seed: int) -> NodeTable: ...

    @abstractmethod
    def shelve(self, dictionaries: Sequence[Dictionary]) -> list[Shelf]:
        """Encode the patterns, once for all the nodes that will look them up."""

    @abstractmethod
    def look_up(self, rows: torch.Tensor, shelves: Sequence[Shelf], backend: str) -> list[Lookup]: ...

    @abstractmethod
    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        """[nodes, CHANNELS] from the lookups' reconstruction errors."""

    @abstractmethod
    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores, and each channel's share in them."""

    def weigh(self, lookups: Sequence[Lookup], backend: str) -> torch.Tensor:
        return self.evidence([lookup.error(lookup.reconstruct(self.config, backend)) for lookup in lookups])

    def forward(self, rows: torch.Tensor, shelves: Sequence[Shelf], backend: str) -> torch.Tensor:
        return self.combine(self.weigh(self.look_up(rows, shelves, backend), backend))[0]


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer whose weights are yet to be drawn or loaded."""
    layer = nn.Linear(inputs, outputs, bias, device="meta")
    layer.weight = nn.Parameter(torch.zeros(outputs, inputs, dtype=torch.float32))
    if bias:
        layer.bias = nn.Parameter(torch.zeros(outputs, dtype=torch.float32))
    return layer
