"""Training for the default preset: which rows each channel is fitted on."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from owleye.data.graph import Graph
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import Dictionary
from owleye.training import real
from owleye.training.cache import cached
from owleye.training.episodes import fit_pools
from owleye.training.pools import Pool, graph_pools, labelled_pool, log_pools
from owleye.training.run import Run, Trained

FINETUNING_GRAPHS = 60  # planted graphs that keep a fine-tuned model from forgetting
GRAPH_CHANNELS, LOG_CHANNELS = ("attributes", "structure"), ("events",)


def train(
    network: ContrastNetwork, graphs: dict[str, Graph], kept: Sequence[Dictionary], run: Run
) -> Trained:
    """Fit the real channels, then the planted ones. `kept` are a fine-tuned model's dictionaries."""
    constants = network.constants
    labelled = {
        labelled_pool(name, graph, graph.labels, constants, run.seed): graph
        for name, graph in graphs.items()
        if graph.labels is not None and (graph.labels[: graph.num_listed] >= 0).any()
    }
    sets = [real.real_set(name, graph, constants, run.seed) for name, graph in run.real.items()]
    dictionaries = real.fit_channels(network, sets, run)
    losses = np.zeros(run.steps)
    for channels in GRAPH_CHANNELS, LOG_CHANNELS:
        of_logs = channels == LOG_CHANNELS
        own = [pool for pool, graph in labelled.items() if graph.log or not of_logs]
        if channels[0] in network.channels and (own or not run.finetuning):
            planted = planted_pools(network, list(graphs.values()), of_logs, run)
            others = [each.pool for each in sets if each.is_log == of_logs]
            trained = fit_pools(network, channels, planted, own, others, kept, run)
            dictionaries += trained.dictionaries
            losses += trained.losses
    return Trained(list({each.name: each for each in dictionaries}.values()), losses.tolist())


def planted_pools(network: ContrastNetwork, backgrounds: list[Graph], of_logs: bool, run: Run) -> list[Pool]:
    constants, count = network.constants, network.config.planted_graphs
    count = min(count, FINETUNING_GRAPHS) if run.finetuning else count
    make = log_pools if of_logs else partial(graph_pools, backgrounds)
    settings = of_logs, count, run.seed, constants.statistics, constants.profile
    return cached(
        run.cache, settings, [] if of_logs else backgrounds, lambda: make(count, constants, run.seed)
    )
