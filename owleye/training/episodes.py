"""Training for the default preset, in episodes that look like use.

An episode draws new dictionaries, and scores nodes that are not in them. No weight can stand in for the
patterns, because a score is nothing but a difference of two reconstructions.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import pad

from owleye.data.graph import Graph
from owleye.kinds import CHANNEL_OF
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import Dictionary
from owleye.progress import track
from owleye.statistics.profile import MEAN, VIEWS
from owleye.training.pools import (
    FAR_OUT,
    MILD,
    NORMAL,
    NORMAL_IN_LOGS,
    Pool,
    graph_pools,
    labelled_pool,
    log_pools,
)
from owleye.training.run import Run, Trained

# Nodes scored in a step.
NORMAL_NODES, PLANTED_NODES, FAR_OUT_NODES = 256, 44, 32
LABELLED_NODES = 4  # anomalies of the labelled graphs, and four times as many normal nodes
FINETUNING_NODES = 32
FINETUNING_GRAPHS = 60  # planted graphs that keep a fine-tuned model from forgetting
LABEL_NOISE = 0.4  # the chance that a node with mildly far-out values counts as normal, as many real ones are
DROPOUT = 0.1  # of whole statistics
WEIGHT_DECAY = 0.05
SETTLING = 0.1  # the last share of the steps uses the dictionaries that the model will keep
SOME_CHANNEL, NO_CHANNEL = -1, -2  # targets beside the channels
GRAPH_CHANNELS, LOG_CHANNELS = ("attributes", "structure"), ("events",)


def train(
    network: ContrastNetwork, graphs: dict[str, Graph], kept: Sequence[Dictionary], run: Run
) -> Trained:
    """Fit the channels of plain graphs, then that of logs. `kept` are a fine-tuned model's dictionaries."""
    constants, count = network.constants, network.config.planted_graphs
    count = min(count, FINETUNING_GRAPHS) if run.finetuning else count
    labelled = {
        labelled_pool(name, graph, graph.labels, constants, run.seed): graph
        for name, graph in graphs.items()
        if graph.labels is not None and (graph.labels[: graph.num_listed] >= 0).any()
    }
    planted = graph_pools(list(graphs.values()), count, constants, run.seed)
    trained = fit_pools(network, GRAPH_CHANNELS, planted, list(labelled), kept, run)
    del planted
    logs = [pool for pool, graph in labelled.items() if graph.log]
    if "events" not in network.channels or (run.finetuning and not logs):
        return trained
    more = fit_pools(network, LOG_CHANNELS, log_pools(count, constants, run.seed), logs, kept, run)
    dictionaries = {each.name: each for each in (*trained.dictionaries, *more.dictionaries)}
    return Trained(list(dictionaries.values()), np.add(trained.losses, more.losses).tolist())


def fit_pools(
    network: ContrastNetwork,
    channels: Sequence[str],
    planted: list[Pool],
    labelled: list[Pool],
    kept: Sequence[Dictionary],
    run: Run,
) -> Trained:
    rng = np.random.default_rng(run.seed)
    classes = {pool: [pool.places(label) for label in (0, 1)] for pool in planted + labelled}
    stored = labelled if run.finetuning else planted + labelled
    rates = _rates(planted, labelled, FINETUNING_NODES if run.finetuning else LABELLED_NODES)

    def draw_patterns(pool: Pool, rng: np.random.Generator) -> np.ndarray:
        size = network.config.patterns
        return np.concatenate(
            [rng.choice(each, min(size, len(each)), replace=False) for each in classes[pool]]
        )

    weights = [each for channel in channels for each in network.encoder(channel).parameters()]
    optimiser = torch.optim.AdamW(weights, run.learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _warm_then_cool(step / max(run.steps, 1))
    )
    # Seeded anew, so that a labelled log keeps the same patterns while each channel is fitted.
    final = {pool: draw_patterns(pool, np.random.default_rng(run.seed)) for pool in stored}
    losses = []
    for step in track(range(run.steps), f"Training on {' and '.join(channels)}"):
        settling = step >= (1 - SETTLING) * run.steps
        drawn = final if settling else {pool: draw_patterns(pool, rng) for pool in stored}
        dictionaries = [*kept, *(pool.draw(places) for pool, places in drawn.items())]
        nodes = [
            pool.draw(_apart(classes[pool][label], rng.poisson(rate), drawn.get(pool), rng))
            for pool, label, rate in rates
        ]
        loss = _loss(network, channels, dictionaries, nodes, rng, run.backend)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 2.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    return Trained([pool.draw(places) for pool, places in final.items()], losses)


def _warm_then_cool(progress: float) -> float:
    return float(min(0.05 + 20 * progress, (1 + np.cos(np.pi * progress)) / 2))


def _rates(planted: list[Pool], labelled: list[Pool], labelled_nodes: int) -> list[tuple[Pool, int, float]]:
    """`pool, label, nodes a step`."""
    fixed: dict[str, tuple[int, float]] = {
        NORMAL: (0, NORMAL_NODES),
        NORMAL_IN_LOGS: (0, NORMAL_NODES),
        FAR_OUT: (1, FAR_OUT_NODES),
    }
    total = sum(len(pool.patterns) for pool in planted if pool.patterns.name not in fixed)
    rates = [
        (pool, *fixed.get(pool.patterns.name, (1, PLANTED_NODES * len(pool.patterns) / total)))
        for pool in planted
    ]
    share = labelled_nodes / max(len(labelled), 1)
    return rates + [(pool, label, share * times) for pool in labelled for label, times in ((1, 1), (0, 4))]


def _apart(
    places: np.ndarray, count: int, patterns: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` of `places`: not the patterns, unless a class is so small that it is all patterns."""
    chosen = rng.choice(places, count) if len(places) else places
    if patterns is None or len(places) <= 2 * len(patterns):
        return chosen
    return chosen[(chosen[:, None] != patterns).all(axis=1)]


def _loss(
    network: ContrastNetwork,
    channels: Sequence[str],
    dictionaries: list[Dictionary],
    nodes: list[Dictionary],
    rng: np.random.Generator,
    backend: str,
) -> torch.Tensor:
    """Cross-entropy: which channel, if any, shows a node's anomaly; then which dictionary holds its kind."""
    rows = torch.cat([part.rows for part in nodes]).unflatten(1, (VIEWS, -1))
    read = [
        network.constants.statistics.index(name)
        for at in channels
        for name in network.channels[at].statistics
    ]
    factors = torch.ones(len(rows), 1, rows.shape[2], dtype=torch.bool)
    factors[:, 0, read] = torch.from_numpy(rng.random((len(rows), len(read)), np.float32) > DROPOUT)
    rows[:, :MEAN] *= factors
    place = {dictionary.name: at for at, dictionary in enumerate(dictionaries) if dictionary.kind}
    home = torch.cat([torch.full((len(part),), place.get(part.name, -1)) for part in nodes]).to(
        network.device
    )
    target = torch.cat([_targets(part, channels, rng) for part in nodes]).to(network.device)

    lookups = network.look_up(
        rows.flatten(1).to(network.device), network.encode_patterns(dictionaries, channels), backend
    )
    chances = pad(network.weigh(lookups, backend), (0, 1)).log_softmax(dim=1)
    named = chances.gather(1, torch.where(target < 0, len(channels), target)[:, None])[:, 0]
    total = -torch.where(target == SOME_CHANNEL, chances[:, :-1].logsumexp(dim=1), named).sum()
    for lookup in lookups:
        groups = home.new_tensor(lookup.patterns.dictionaries)
        kinds = torch.isin(groups, home.new_tensor(list(place.values())))
        if kinds.any():
            similarity = lookup.similarity + 1e-9
            among_kinds = similarity / (similarity * kinds).sum(dim=1, keepdim=True)
            total = total - among_kinds[home[:, None] == groups].log().sum()
    return total / len(rows)


def _targets(nodes: Dictionary, channels: Sequence[str], rng: np.random.Generator) -> torch.Tensor:
    channel = channels.index(CHANNEL_OF[nodes.kind]) if nodes.kind else SOME_CHANNEL
    noise = LABEL_NOISE if nodes.name == MILD else 0
    anomalous = (nodes.labels == 1) & torch.from_numpy(rng.random(len(nodes)) >= noise)
    return torch.where(anomalous, channel, NO_CHANNEL)
