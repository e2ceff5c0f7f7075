"""What a training run is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

from owleye.data.graph import Graph
from owleye.models.dictionary import Dictionary


@dataclass(frozen=True)
class Run:
    steps: int
    learning_rate: float
    seed: int
    backend: str
    finetuning: bool
    real: dict[str, Graph] = field(default_factory=dict)  # labelled sets from other fields, by name
    cache: Path | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    dictionaries: list[Dictionary]  # the new ones
    losses: list[float]  # one a step
