"""The paper's network: hop residuals, reconstructed from normal patterns (Eq. 5-12 and 14)."""

from collections.abc import Sequence

import scipy.sparse as sp
import torch
from torch import nn

from owleye.config import Config
from owleye.graph import Graph
from owleye.kernels import pattern_similarity
from owleye.model.dictionary import CHANNELS, Dictionary
from owleye.model.lookup import Lookup, Shelf
from owleye.model.network import Network, linear
from owleye.prepare.alignment import DIMENSIONS, HOPS, align, hop_table, project
from owleye.prepare.table import NodeTable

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
    row_width = (HOPS + 1) * (DIMENSIONS + 1)
    reference_norm: torch.Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.channels = [
            HopChannel(DIMENSIONS, config.width, config.similarity == "both" or not config.structure)
        ]
        if config.structure:
            self.channels.append(HopChannel(1, STRUCTURE_WIDTH, compared=True))
        for name, channel in zip(CHANNELS, self.channels, strict=False):
            self.add_module(name, channel)
        self.register_buffer("reference_norm", torch.ones((), dtype=torch.float64))

    def memory_needed(self, graph: Graph) -> float:
        entries = graph.features.size if sp.issparse(graph.features) else graph.features.nbytes / 4
        return 3200 * graph.num_nodes + 40 * entries + 2000 * graph.features.shape[1]

    def prepare(self, graph: Graph, seed: int) -> NodeTable:
        projected = project(graph, self.config.projection, seed)
        return hop_table(graph, align(projected, float(self.reference_norm), self.config), seed)

    def encode(self, rows: torch.Tensor) -> list[torch.Tensor]:
        parts = rows.split((HOPS + 1) * DIMENSIONS, dim=1)
        return [
            channel(part.unflatten(1, (HOPS + 1, -1)))
            for channel, part in zip(self.channels, parts, strict=False)
        ]

    def shelve(self, dictionaries: Sequence[Dictionary]) -> list[Shelf]:
        values = self.encode(torch.cat([dictionary.rows for dictionary in dictionaries]).to(self.device))
        groups = tuple(range(len(dictionaries))), tuple(torch.arange(len(each)) for each in dictionaries)
        return [
            Shelf(name, "normal", channel.key(patterns), patterns, *groups)
            for name, channel, patterns in zip(CHANNELS, self.channels, values, strict=False)
        ]

    def look_up(self, rows: torch.Tensor, shelves: Sequence[Shelf], backend: str) -> list[Lookup]:
        sides = list(zip(self.channels, self.encode(rows), shelves, strict=True))
        similarities = [  # Eq. 10
            pattern_similarity(channel.bilinear(embedding), shelf.values, shelf.sizes, backend=backend)
            for channel, embedding, shelf in sides
            if channel.bilinear is not None
        ]
        similarity = torch.stack(similarities).mean(dim=0) / len(shelves[0].sizes)
        return [
            Lookup(shelf, embedding, channel.query(embedding) * embedding.shape[1] ** -0.5, similarity)
            for channel, embedding, shelf in sides
        ]

    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        structure = self.config.beta * errors[1] if self.config.structure else torch.zeros_like(errors[0])
        return torch.stack([errors[0], structure], dim=1)

    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Eq. 14."""
        total = evidence.sum(dim=1, keepdim=True)
        return total[:, 0], torch.where(total > 0, evidence / total, 0.5)
