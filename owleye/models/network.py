"""The interface that both presets' networks have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from owleye.arrays import products
from owleye.models.config import Config
from owleye.models.constants import Constants
from owleye.models.dictionary import Dictionary
from owleye.models.lookup import EncodedPatterns, Lookup
from owleye.statistics.table import NodeTable, Tabulator

Calibrate = Callable[
    [torch.Tensor, torch.Tensor], torch.Tensor
]  # `rows, evidence` to the evidence that counts


class Network(nn.Module, ABC):
    """rows -> embeddings -> lookups in the dictionaries -> reconstruction errors -> score."""

    def __init__(self, config: Config, constants: Constants | None) -> None:
        super().__init__()
        self.config = config
        self.constants = constants  # None for a network that reads no profiles and learns from no cases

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
    def tabulator(self) -> Tabulator: ...

    @abstractmethod
    def channels_for(self, table: NodeTable) -> tuple[str, ...]:
        """The channels that have something to look at in these nodes."""

    @abstractmethod
    def own_patterns(
        self, nodes: np.ndarray, labels: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Eq. 9: which of some sampled nodes, with these labels, become normal patterns."""

    def calibration(self, channels: Sequence[str], sampled: Callable[[], torch.Tensor] | None) -> Calibrate:
        """`sampled` gives the evidence of a table's sample. Without it, the calibration is a first guess."""
        return lambda rows, evidence: evidence

    @abstractmethod
    def encode_patterns(
        self, dictionaries: Sequence[Dictionary], channels: Sequence[str]
    ) -> list[EncodedPatterns]:
        """Once for all the nodes that will look them up."""

    @abstractmethod
    def look_up(
        self, rows: torch.Tensor, patterns: Sequence[EncodedPatterns], backend: str
    ) -> list[Lookup]: ...

    @abstractmethod
    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        """[nodes, channels] from the lookups' reconstruction errors."""

    @abstractmethod
    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores, and each channel's share in them."""

    def weigh(self, lookups: Sequence[Lookup], backend: str) -> torch.Tensor:
        return self.evidence([lookup.error(lookup.reconstruct(self.config, backend)) for lookup in lookups])


class _Linear(nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return products.linear(input, self.weight, self.bias)


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer whose weights are yet to be drawn or loaded."""
    layer = _Linear(inputs, outputs, bias, device="meta")
    layer.weight = nn.Parameter(torch.zeros(outputs, inputs, dtype=torch.float32))
    if bias:
        layer.bias = nn.Parameter(torch.zeros(outputs, dtype=torch.float32))
    return layer
