"""Fitting and fine-tuning, for either preset."""

from collections.abc import Callable
from pathlib import Path

from owleye import memory
from owleye.data.graph import Graph
from owleye.models.model import Model
from owleye.training import pairs, recipe
from owleye.training.run import Run, Trained

RECIPES: dict[str, Callable[..., Trained]] = {"default": recipe.train, "paper": pairs.train}
FINETUNING_STEPS = {"default": 300, "paper": 30}
FINETUNING_RATE = {"default": 0.1, "paper": 1.0}  # times the learning rate


def train(
    start: Model,
    graphs: dict[str, Graph],
    steps: int | None,
    seed: int,
    backend: str,
    finetuning: bool,
    real: dict[str, Graph],
    cache: Path | None,
    keep_ids: bool,
) -> Model:
    """Train `start`'s network in place, and return it with the dictionaries of `graphs` and `real` added."""
    network, config = start.network, start.network.config
    if not graphs:
        raise ValueError("training needs at least one graph")
    if config.preset == "paper" and (real or cache):
        raise ValueError("real sets and a cache are for the default preset only")
    for graph in real.values():
        if not _is_labelled(graph):
            raise ValueError(f"{graph.name}: no labels; a real set needs both classes, 0 and 1")
    if not sum(map(_is_labelled, graphs.values())) and not real:
        raise ValueError(f"{', '.join(graphs)}: no labels; training needs a graph with both classes, 0 and 1")
    needed = network.tabulator().memory_needed
    memory.require(
        sum(map(needed, graphs.values())) + max(map(needed, real.values()), default=0),
        "training on these graphs",
    )
    if cache:
        try:
            cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(f"{cache}: cannot be the cache folder ({error.strerror})") from error
    if steps is None:
        steps = FINETUNING_STEPS[config.preset] if finetuning else config.steps
    rate = config.learning_rate * (FINETUNING_RATE[config.preset] if finetuning else 1)
    run = Run(steps, rate, seed, backend, finetuning, real, cache)
    trained = RECIPES[config.preset](network, graphs, start.dictionaries, run)
    network.zero_grad()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise ValueError("training diverged: lower the learning rate")
    added = [each if keep_ids else each.without_ids() for each in trained.dictionaries]
    dictionaries = (*start.dictionaries, *added)
    network.check(dictionaries)
    return Model(network, dictionaries, seed, tuple(trained.losses))


def _is_labelled(graph: Graph) -> bool:
    classes = set() if graph.labels is None else {0, 1} & set(graph.labels[: graph.num_listed].tolist())
    if len(classes) == 1:
        raise ValueError(f"{graph.name}: its labels are all of one class; training needs both 0 and 1")
    return bool(classes)
