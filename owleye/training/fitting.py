"""Fitting and fine-tuning, for either preset."""

from collections.abc import Callable

from owleye import memory
from owleye.data.graph import Graph
from owleye.models.model import Model
from owleye.training import episodes, pairs
from owleye.training.run import Run, Trained

RECIPES: dict[str, Callable[..., Trained]] = {"default": episodes.train, "paper": pairs.train}
FINETUNING_STEPS = {"default": 300, "paper": 30}
FINETUNING_RATE = {"default": 0.1, "paper": 1.0}  # times the learning rate


def train(
    start: Model, graphs: dict[str, Graph], steps: int | None, seed: int, backend: str, finetuning: bool
) -> Model:
    """Train `start`'s network in place, and return it with the dictionaries of `graphs` added."""
    network, config = start.network, start.network.config
    if not graphs:
        raise ValueError("training needs at least one graph")
    classes: list[set[int]] = []
    for graph in graphs.values():
        classes.append(
            set() if graph.labels is None else {0, 1} & set(graph.labels[: graph.num_listed].tolist())
        )
        if len(classes[-1]) == 1:
            raise ValueError(f"{graph.name}: its labels are all of one class; training needs both 0 and 1")
    if not any(classes):
        raise ValueError(f"{', '.join(graphs)}: no labels; training needs a graph with both classes, 0 and 1")
    memory.require(sum(map(network.tabulator().memory_needed, graphs.values())), "training on these graphs")
    if steps is None:
        steps = FINETUNING_STEPS[config.preset] if finetuning else config.steps
    rate = config.learning_rate * (FINETUNING_RATE[config.preset] if finetuning else 1)
    run = Run(steps, rate, seed, backend, finetuning)
    trained = RECIPES[config.preset](network, graphs, start.dictionaries, run)
    network.zero_grad()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise ValueError("training diverged: lower the learning rate")
    dictionaries = (*start.dictionaries, *trained.dictionaries)
    network.check(dictionaries)
    return Model(network, dictionaries, seed, tuple(trained.losses))
