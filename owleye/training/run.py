"""What a training run is given, and what it gives back."""

from dataclasses import dataclass

from owleye.models.dictionary import Dictionary


@dataclass(frozen=True)
class Run:
    steps: int
    learning_rate: float
    seed: int
    backend: str
    finetuning: bool


@dataclass(frozen=True, eq=False)
class Trained:
    dictionaries: list[Dictionary]  # the new ones
    losses: list[float]  # one a step
