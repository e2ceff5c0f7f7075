"""Training for the real channels: linear encoders, with a dictionary for each labelled graph.

A node is scored against the other graphs' dictionaries, so the encoder keeps only what carries over.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from owleye.data.graph import Graph
from owleye.models.constants import Constants
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import CHANNELS, Dictionary
from owleye.progress import track
from owleye.statistics.catalogue import EVENTS
from owleye.training.pools import Pool, labelled_rows
from owleye.training.run import Run

STEPS, LEARNING_RATE = 300, 0.03
NODES = 96  # of each class in a step
NORM = 1.3  # of the weights. Larger ones sharpen the attention, which then learns each graph by heart.
RESEMBLANCE = 0.3  # the weight of telling which graph an anomaly is from
FULL_DICTIONARIES = 8  # more than this share the patterns that so many would have


@dataclass(frozen=True, eq=False)
class RealSet:
    pool: Pool
    inputs: frozenset[str]

    @property
    def is_log(self) -> bool:
        return EVENTS in self.inputs


def real_set(name: str, graph: Graph, constants: Constants, seed: int) -> RealSet:
    """Its rows, without the ids of their nodes."""
    assert graph.labels is not None
    patterns, table = labelled_rows(name, graph, graph.labels, constants, seed)
    if not 0 < patterns.anomalous < len(patterns):
        raise ValueError(f"{graph.name}: a real set needs both classes, 0 and 1, in one type of node")
    nodes = tuple("a known case" if label else "a known normal node" for label in patterns.labels.tolist())
    return RealSet(Pool(replace(patterns, rows=patterns.rows.half(), nodes=nodes)), table.inputs)


def fit_channels(network: ContrastNetwork, sets: Sequence[RealSet], run: Run) -> list[Dictionary]:
    """Fit each real channel for which some set has the input, and return a dictionary for each such set."""
    parts: dict[str, list[Dictionary]] = defaultdict(list)
    for name, channel in network.channels.items():
        if channel.real and (pools := [each.pool for each in sets if channel.needs in each.inputs]):
            for dictionary in fit_channel(network, name, pools, run):
                parts[dictionary.name].append(dictionary)
    return [joined(each) for each in parts.values()]


def joined(parts: Sequence[Dictionary]) -> Dictionary:
    rows, labels, channels = (
        torch.cat([getattr(it, name) for it in parts]) for name in ("rows", "labels", "channels")
    )
    return Dictionary(parts[0].name, rows, labels, tuple(node for it in parts for node in it.nodes), channels)


def fit_channel(network: ContrastNetwork, channel: str, pools: Sequence[Pool], run: Run) -> list[Dictionary]:
    rng, config = np.random.default_rng(run.seed), network.config
    size = max(min(config.patterns, config.patterns * FULL_DICTIONARIES // len(pools)), 1)
    classes = [[pool.places(label) for label in (0, 1)] for pool in pools]
    count = -(-NODES // len(pools))

    def draw(size: int, distinct: bool) -> list[Dictionary]:
        places = (
            [rng.choice(each, min(size, len(each)) if distinct else size, not distinct) for each in both]
            for both in classes
        )
        drawn = (pool.draw(np.concatenate(each)) for pool, each in zip(pools, places, strict=True))
        return [replace(it, channels=torch.full_like(it.labels, CHANNELS.index(channel))) for it in drawn]

    kept, (weights,) = draw(size, True), network.encoder(channel).parameters()
    offset = torch.zeros((), device=network.device, requires_grad=True)
    optimiser = torch.optim.Adam([weights, offset], LEARNING_RATE)
    steps = min(STEPS, run.steps)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in track(range(steps), f"Training on {channel}"):
        loss = _loss(network, channel, kept, draw(count, False), offset, run.backend)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        weights.data *= NORM / weights.data.norm()
        schedule.step()
    return kept


def _loss(
    network: ContrastNetwork,
    channel: str,
    dictionaries: list[Dictionary],
    nodes: list[Dictionary],
    offset: torch.Tensor,
    backend: str,
) -> torch.Tensor:
    """`nodes` has an equal part from the graph of each dictionary."""
    batch = joined(nodes)
    rows, labels = batch.rows.to(network.device), batch.labels.to(network.device)
    home = torch.eye(len(nodes), dtype=torch.bool, device=network.device).repeat_interleave(len(nodes[0]), 0)
    lookups = network.look_up(rows, network.encode_patterns(dictionaries, [channel]), backend)
    others = []
    for lookup in lookups:
        similarity = (lookup.similarity + 1e-9) * torch.where(home, 1e-6, 1)
        others.append(replace(lookup, similarity=similarity / similarity.sum(dim=1, keepdim=True)))
    evidence = network.weigh(others, backend)[:, 0]
    at_home = (lookups[1].similarity[home] + 1e-9)[labels == 1].log().mean()
    return binary_cross_entropy_with_logits(evidence + offset, labels.float()) - RESEMBLANCE * at_home
