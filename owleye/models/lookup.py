"""One use of truncated attention. Scoring, training and explaining all go through this record."""

from dataclasses import dataclass

import torch

from owleye.kernels import attention_weights, truncated_attention
from owleye.models.config import Config


@dataclass(frozen=True, eq=False)
class EncodedPatterns:
    """Keys and values, in groups that lie end to end. Each group comes from one dictionary."""

    channel: str
    role: str  # "normal" or "anomalous"
    keys: torch.Tensor
    values: torch.Tensor
    dictionaries: tuple[int, ...]  # each group's place in the list of dictionaries
    places: tuple[torch.Tensor, ...]  # each group's places in its dictionary
    truncated: bool = True

    @property
    def sizes(self) -> list[int]:
        return [len(group) for group in self.places]


@dataclass(frozen=True, eq=False)
class Lookup:
    patterns: EncodedPatterns
    embedding: torch.Tensor  # [nodes, width] what is to be reconstructed
    query: torch.Tensor
    similarity: torch.Tensor  # [nodes, groups]

    def reconstruct(self, config: Config, backend: str) -> torch.Tensor:
        """Eq. 11-12."""
        return truncated_attention(
            self.query,
            self.patterns.keys,
            self.patterns.values,
            self.patterns.sizes,
            self.similarity,
            truncation=config.truncation if self.patterns.truncated else 0.0,
            temperature=config.temperature,
            backend=backend,
        )

    def attention(self, config: Config) -> torch.Tensor:
        """[nodes, patterns], summing to 1 within each group. For a few nodes only."""
        return attention_weights(
            self.query,
            self.patterns.keys,
            self.patterns.sizes,
            truncation=config.truncation if self.patterns.truncated else 0.0,
            temperature=config.temperature,
        )

    def error(self, reconstruction: torch.Tensor) -> torch.Tensor:
        return (self.embedding - reconstruction).square().sum(dim=1)


def by_distance(points: torch.Tensor) -> torch.Tensor:
    """Keys whose product with `with_one(x)` is minus the squared distance to x, up to a constant a row."""
    return torch.cat([2 * points, -points.square().sum(dim=1, keepdim=True)], dim=1)


def with_one(points: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(points, (0, 1), value=1.0)
