"""Training for the planted channels, in episodes that look like use.

An episode draws new dictionaries, and scores nodes that are not in them. No weight can stand in for the
patterns, because a score is nothing but a difference of two reconstructions.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import pad

from owleye.kinds import CHANNEL_OF
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import Dictionary
from owleye.progress import track
from owleye.statistics.views import MEAN, VIEWS
from owleye.training.pools import (
    FAR_OUT,
    GLARING_EVENTS,
    MILD,
    NORMAL,
    NORMAL_IN_LOGS,
    Pool,
    pooled_normals,
)
from owleye.training.run import Run, Trained

# Nodes scored in a step.
NORMAL_NODES, PLANTED_NODES, FAR_OUT_NODES = 256, 44, 32
LABELLED_NODES = 4  # anomalies of the labelled graphs, and four times as many normal nodes
REAL_NODES = 64  # normal ones of the real sets
FINETUNING_NODES = 32
# The share of its loss in which an anomaly counts as normal. That bounds the evidence that it learns to have.
SMOOTHING_OF_MILD_VALUES = 0.4  # many real nodes with mildly far-out values are normal
SMOOTHING_IN_LOGS = 0.03  # and chance makes a cycle or a burst now and then
GLARING_MARGIN = 10.0  # the further evidence that glaring fraud in a log must have, to outrank all of that
# The false alarms among a log's honest accounts are too few to be drawn by chance, so they are looked for.
FALSE_ALARM_NODES, FALSE_ALARM_SHARE, SEARCHED_NODES, SEARCH_EVERY = 24, 0.01, 50_000, 400
DROPOUT = 0.1  # of whole statistics
WEIGHT_DECAY = 0.05
SOME_CHANNEL, NO_CHANNEL = -1, -2  # targets beside the channels


def fit_pools(
    network: ContrastNetwork,
    channels: Sequence[str],
    planted: list[Pool],
    labelled: list[Pool],
    real: list[Pool],
    kept: Sequence[Dictionary],
    run: Run,
) -> Trained:
    """Of the `real` pools only the normal nodes count: planting cannot imitate an honest hub."""
    rng = np.random.default_rng(run.seed)
    real = [pooled_normals(real, rng)] if real else []
    classes = {pool: [pool.places(label) for label in (0, 1)] for pool in planted + labelled + real}
    stored = labelled if run.finetuning else planted + labelled
    drawing = rates(planted, labelled, FINETUNING_NODES if run.finetuning else LABELLED_NODES)
    drawing += [(pool, 0, REAL_NODES) for pool in real]

    def draw_patterns(pool: Pool, rng: np.random.Generator) -> np.ndarray:
        size = network.config.patterns
        return np.concatenate(
            [rng.choice(each, min(size, len(each)), replace=False) for each in classes[pool]]
        )

    weights = [each for channel in channels for each in network.encoder(channel).parameters()]
    fused = torch.__version__ >= "2.4"  # an earlier PyTorch has no fused step for the CPU
    optimiser = torch.optim.AdamW(weights, run.learning_rate, weight_decay=WEIGHT_DECAY, fused=fused)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _warm_then_cool(step / max(run.steps, 1))
    )
    losses, honest = [], next((pool for pool in planted if pool.patterns.name == NORMAL_IN_LOGS), None)
    alarms = np.zeros(0, int)
    for step in track(range(run.steps), f"Training on {' and '.join(channels)}"):
        drawn = {pool: draw_patterns(pool, rng) for pool in stored}
        dictionaries = [*kept, *(pool.draw(places) for pool, places in drawn.items())]
        nodes = [
            pool.draw(_apart(classes[pool][label], rng.poisson(rate), drawn.get(pool), rng))
            for pool, label, rate in drawing
        ]
        if honest is not None and (step + 1) % SEARCH_EVERY == 0:
            alarms = _false_alarms(network, dictionaries, honest, alarms, rng, run.backend)
        if honest is not None and len(alarms):
            nodes.append(honest.draw(rng.choice(alarms, FALSE_ALARM_NODES)))
        loss = _loss(network, channels, dictionaries, nodes, rng, run.backend)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 2.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    # Seeded anew, so that a labelled log keeps the same patterns while each channel is fitted.
    return Trained(
        [pool.draw(draw_patterns(pool, np.random.default_rng(run.seed))) for pool in stored], losses
    )


@torch.no_grad()
def _false_alarms(
    network: ContrastNetwork,
    dictionaries: list[Dictionary],
    honest: Pool,
    earlier: np.ndarray,
    rng: np.random.Generator,
    backend: str,
) -> np.ndarray:
    """The places of the accounts with the most evidence, among the `earlier` ones and a new sample."""
    places = np.union1d(earlier, rng.integers(len(honest.patterns), size=SEARCHED_NODES))
    patterns = network.encode_patterns(dictionaries, ["events"])
    rows = honest.patterns.rows[places].float().to(network.device)
    evidence = network.weigh(network.look_up(rows, patterns, backend), backend)[:, 0]
    return places[evidence.topk(int(FALSE_ALARM_SHARE * len(places)) + 1).indices.cpu().numpy()]


def _warm_then_cool(progress: float) -> float:
    return float(min(0.05 + 20 * progress, (1 + np.cos(np.pi * progress)) / 2))


def rates(planted: list[Pool], labelled: list[Pool], labelled_nodes: int) -> list[tuple[Pool, int, float]]:
    """`pool, label, nodes a step`."""
    fixed: dict[str, tuple[int, float]] = {
        NORMAL: (0, NORMAL_NODES),
        NORMAL_IN_LOGS: (0, NORMAL_NODES),
        FAR_OUT: (1, FAR_OUT_NODES),
    }
    total = sum(len(pool.patterns) for pool in planted if pool.patterns.name not in fixed)
    found = [
        (pool, *fixed.get(pool.patterns.name, (1, PLANTED_NODES * len(pool.patterns) / total)))
        for pool in planted
    ]
    share = labelled_nodes / max(len(labelled), 1)
    return found + [(pool, label, share * times) for pool in labelled for label, times in ((1, 1), (0, 4))]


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
    rows[:, :MEAN] *= torch.from_numpy(rng.random((len(rows), 1, rows.shape[2]), np.float32) > DROPOUT)
    place = {dictionary.name: at for at, dictionary in enumerate(dictionaries) if dictionary.kind}
    home = torch.cat([torch.full((len(part),), place.get(part.name, -1)) for part in nodes]).to(
        network.device
    )
    target, smoothing, margin = (
        torch.cat(each).to(network.device)
        for each in zip(*(_targets(part, channels) for part in nodes), strict=True)
    )

    lookups = network.look_up(
        rows.flatten(1).to(network.device), network.encode_patterns(dictionaries, channels), backend
    )
    chances = pad(network.weigh(lookups, backend) - margin[:, None], (0, 1)).log_softmax(dim=1)
    named = chances.gather(1, torch.where(target < 0, len(channels), target)[:, None])[:, 0]
    named = torch.where(target == SOME_CHANNEL, chances[:, :-1].logsumexp(dim=1), named)
    total = -torch.lerp(named, chances[:, -1], smoothing).sum()
    for lookup in lookups:
        groups = home.new_tensor(lookup.patterns.dictionaries)
        kinds = torch.isin(groups, home.new_tensor(list(place.values())))
        if kinds.any():
            similarity = lookup.similarity + 1e-9
            among_kinds = similarity / (similarity * kinds).sum(dim=1, keepdim=True)
            total = total - among_kinds[home[:, None] == groups].log().sum()
    return total / len(rows)


def _targets(nodes: Dictionary, channels: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each node's channel, smoothing and margin."""
    channel = CHANNEL_OF[nodes.kind] if nodes.kind else None
    target = torch.where(nodes.labels == 1, channels.index(channel) if channel else SOME_CHANNEL, NO_CHANNEL)
    smoothing = SMOOTHING_OF_MILD_VALUES if nodes.name == MILD else SMOOTHING_IN_LOGS * (channel == "events")
    margin = GLARING_MARGIN * (nodes.name in GLARING_EVENTS)
    return target, torch.full((len(nodes),), smoothing), torch.full((len(nodes),), margin)
