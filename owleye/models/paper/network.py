"""The paper's network: hop residuals, reconstructed from normal patterns (Eq. 5-12 and 14)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from owleye.kernels import pattern_similarity
from owleye.models.config import Config
from owleye.models.dictionary import CHANNELS, Dictionary
from owleye.models.lookup import EncodedPatterns, Lookup
from owleye.models.network import Network, linear
from owleye.statistics.alignment import DIMENSIONS, HOPS, Aligner
from owleye.statistics.table import NodeTable

STRUCTURE_WIDTH = 10


class HopChannel(nn.Module):
    """One channel: its encoder, and the projections for attention and for similarity."""

    def __init__(self, inputs: int, width: int, compared: bool) -> None:
        super().__init__()
        self.encoder = nn.Sequential(linear(inputs, width), nn.ELU(), linear(width, width))
        self.query = linear(HOPS * width, HOPS * width, bias=False)
        self.key = linear(HOPS * width, HOPS * width, bias=False)
        self.bilinear = linear(HOPS * width, HOPS * width, bias=False) if compared else None

    def forward(self, hops: torch.Tensor) -> torch.Tensor:
        """Eq. 5-8: [nodes, HOPS + 1, inputs] to each later hop's residual against the first."""
        encoded = self.encoder(hops)
        return (encoded[:, 1:] - encoded[:, :1]).flatten(1)


class ResidualNetwork(Network):
    reference_norm: torch.Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config, None)
        self.channels = [
            HopChannel(DIMENSIONS, config.width, config.similarity == "both" or not config.structure)
        ]
        if config.structure:
            self.channels.append(HopChannel(1, STRUCTURE_WIDTH, compared=True))
        for name, channel in zip(CHANNELS, self.channels, strict=False):
            self.add_module(name, channel)
        self.register_buffer("reference_norm", torch.ones((), dtype=torch.float64))

    def tabulator(self) -> Aligner:
        config = self.config
        return Aligner(config.projection, config.normalise, config.tau, float(self.reference_norm))

    def channels_for(self, table: NodeTable) -> tuple[str, ...]:
        return CHANNELS[: len(self.channels)]

    def own_patterns(
        self, nodes: np.ndarray, labels: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The nodes labelled normal, then unlabelled ones."""
        return nodes[np.argsort(labels != 0, kind="stable")][: self.config.patterns]

    def encode(self, rows: torch.Tensor) -> list[torch.Tensor]:
        parts = rows.split((HOPS + 1) * DIMENSIONS, dim=1)
        return [
            channel(part.unflatten(1, (HOPS + 1, -1)))
            for channel, part in zip(self.channels, parts, strict=False)
        ]

    def encode_patterns(
        self, dictionaries: Sequence[Dictionary], channels: Sequence[str] = ()
    ) -> list[EncodedPatterns]:
        values = self.encode(torch.cat([dictionary.rows for dictionary in dictionaries]).to(self.device))
        groups = tuple(range(len(dictionaries))), tuple(torch.arange(len(each)) for each in dictionaries)
        return [
            EncodedPatterns(name, "normal", channel.key(patterns), patterns, *groups)
            for name, channel, patterns in zip(CHANNELS, self.channels, values, strict=False)
        ]

    def look_up(self, rows: torch.Tensor, patterns: Sequence[EncodedPatterns], backend: str) -> list[Lookup]:
        sides = list(zip(self.channels, self.encode(rows), patterns, strict=True))
        similarities = [  # Eq. 10
            pattern_similarity(channel.bilinear(embedding), each.values, each.sizes, backend=backend)
            for channel, embedding, each in sides
            if channel.bilinear is not None
        ]
        similarity = torch.stack(similarities).mean(dim=0) / len(patterns[0].sizes)
        return [
            Lookup(each, embedding, channel.query(embedding) * embedding.shape[1] ** -0.5, similarity)
            for channel, embedding, each in sides
        ]

    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack([errors[0], *(self.config.beta * error for error in errors[1:])], dim=1)

    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Eq. 14."""
        total = evidence.sum(dim=1, keepdim=True)
        return total[:, 0], torch.where(total > 0, evidence / total, 1 / evidence.shape[1])
