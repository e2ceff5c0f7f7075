"""Recipes for detectors. Equal recipes are trained once for each seed."""

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from bench.experiments.graphs import Source
from bench.experiments.store import Measured, Store
from owleye import OwlEye, synthetic
from owleye.models.config import ONLY_IN, Config


@dataclass(frozen=True)
class Trained:
    """The paper preset, trained from the start."""

    config: Config
    graphs: tuple[Source, ...]

    def detector(self, store: Store, seed: int) -> OwlEye:
        return self.timed(store, seed)[0]

    def timed(self, store: Store, seed: int) -> tuple[OwlEye, Measured]:
        _warm_up()
        settings = {
            name: value for name, value in asdict(self.config).items() if name not in ONLY_IN["default"]
        }
        graphs = [source.read(seed) for source in self.graphs]
        return store.model((self, seed), lambda: OwlEye(seed=seed, **settings).fit(graphs))


@dataclass(frozen=True)
class Extended:
    """A trained model that takes the patterns of more graphs, with or without fine-tuning on them."""

    base: Trained
    graphs: tuple[Source, ...]
    finetuned: bool

    def detector(self, store: Store, seed: int) -> OwlEye:
        detector = self.base.detector(store, seed)

        def extend() -> OwlEye:
            graphs = [source.read(seed) for source in self.graphs]
            if self.finetuned:
                return detector.finetune(graphs, self.base.config.steps)
            for graph in graphs:
                detector.add_patterns(graph)
            return detector

        return store.model((self, seed), extend)[0]


@dataclass(frozen=True)
class Emptied:
    """A trained model without its dictionaries, which leaves the scored graph's own patterns."""

    base: Trained

    def detector(self, store: Store, seed: int) -> OwlEye:
        detector = self.base.detector(store, seed)
        for dictionary in detector.dictionaries:
            detector.remove_patterns(dictionary.name)
        return detector


@dataclass(frozen=True)
class Shipped:
    path: Path = field(compare=False)
    checksum: str

    def detector(self, store: Store, seed: int) -> OwlEye:
        return OwlEye.load(self.path, seed=seed)


Recipe = Trained | Extended | Emptied | Shipped


@cache
def _warm_up() -> None:
    """The first training of a process imports for seconds, which is no part of its time."""
    OwlEye("paper", width=2, patterns=2, steps=1).fit(synthetic.generate(50).graph)
