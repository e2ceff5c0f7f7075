"""What the experiments share: the paper's split of the graphs, and the size of the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.experiments.graphs import Folder, Source
from bench.experiments.models import Recipe, Shipped, Trained
from bench.experiments.trials import Scored, Trial
from owleye.models.config import Config

TRAINING = ("PubMed", "CiteSeer", "Questions", "YelpChi")
TEST = ("Cora", "Flickr", "ACM", "BlogCatalog", "Facebook", "Weibo", "Reddit", "Amazon")


@dataclass(frozen=True)
class Setting:
    folder: Folder
    config: Config  # the paper preset, at the size to run
    shipped: Shipped

    def trained(self, graphs: Sequence[str] = TRAINING, /, **settings: Any) -> Trained:
        sources = tuple(source.as_in_paper() for source in self.folder.every(*graphs))
        return Trained(replace(self.config, **settings), sources)

    def targets(self, graphs: Sequence[str] = TEST) -> tuple[Source, ...]:
        return self.folder.some(*graphs)


def scored(model: Recipe, targets: Sequence[Source]) -> dict[str, Trial]:
    """Zero-shot trials of the paper preset, on graphs read as the paper reads them."""
    return {target.name: Scored(model, target.as_in_paper()) for target in targets}


def names(sources: Sequence[Source]) -> list[str]:
    return [source.name for source in sources]


def trained_on(model: Trained) -> str:
    return f"The paper preset is trained on {', '.join(names(model.graphs))}."
