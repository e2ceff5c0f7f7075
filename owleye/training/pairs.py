"""Training for the paper preset: anomalous and normal nodes in pairs (Eq. 13)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from owleye.data.graph import Graph
from owleye.models.dictionary import Dictionary
from owleye.models.lookup import Lookup
from owleye.models.paper.network import ResidualNetwork
from owleye.progress import track
from owleye.statistics.alignment import hop_table, project, reference_norm
from owleye.statistics.table import NodeTable
from owleye.training.run import Run, Trained

MAX_PAIRS = 150


def train(
    network: ResidualNetwork, graphs: dict[str, Graph], kept: Sequence[Dictionary], run: Run
) -> Trained:
    """Fit the network. `kept` are the dictionaries of a model that is being fine-tuned."""
    config, rng = network.config, np.random.default_rng(run.seed)
    tables = _tables(network, list(graphs.values()), run)
    sources = list(zip(graphs, graphs.values(), tables, strict=True))
    optimiser = torch.optim.Adam(network.parameters(), lr=run.learning_rate)
    losses = []
    for _ in track(range(run.steps), "Training"):
        pairs = [_pairs(graph, rng) for graph in graphs.values()]
        drawn = [
            normal_patterns(*source, config.patterns, rng, apart=nodes)
            for source, nodes in zip(sources, pairs, strict=True)
        ]
        patterns = network.encode_patterns([*kept, *drawn])
        terms = []
        for table, nodes in zip(tables, pairs, strict=True):
            if len(nodes):
                lookups = network.look_up(table.rows(nodes).to(network.device), patterns, run.backend)
                terms.append(
                    loss(lookups, [lookup.reconstruct(config, run.backend) for lookup in lookups], network)
                )
        total = torch.stack(terms).mean()
        optimiser.zero_grad()
        total.backward()
        optimiser.step()
        losses.append(total.item())
    return Trained([normal_patterns(*source, config.patterns, rng) for source in sources], losses)


def loss(
    lookups: Sequence[Lookup], reconstructions: Sequence[torch.Tensor], network: ResidualNetwork
) -> torch.Tensor:
    """Eq. 13 with means for sums. The first half of the nodes is anomalous, the second normal."""
    anomalous, normal = cosine_similarity(lookups[0].embedding, reconstructions[0]).chunk(2)
    total = (anomalous - normal).mean()
    for weight, lookup, rebuilt in zip((1, network.config.beta), lookups, reconstructions, strict=False):
        apart = torch.sub(*rebuilt.chunk(2)).square().sum(dim=1)
        total = (
            total + weight * (lookup.error(rebuilt).chunk(2)[0] - apart + network.config.margin).relu().mean()
        )
    return total


def normal_patterns(
    name: str,
    graph: Graph,
    table: NodeTable,
    count: int,
    rng: np.random.Generator,
    apart: np.ndarray | None = None,
) -> Dictionary:
    """Eq. 9: normal nodes if enough are labelled, else any that are not known to be anomalous."""
    labels = np.full(len(table), -1) if graph.labels is None else graph.labels[: len(table)]
    order = rng.permutation(np.flatnonzero(labels != 1))
    if not len(order):
        raise ValueError(f"{graph.name}: every node is labelled anomalous, so it has no normal pattern")
    if apart is not None and len(others := order[~np.isin(order, apart)]):
        order = others
    nodes = order[np.argsort(labels[order] != 0, kind="stable")][:count]
    return Dictionary.of(name, table, nodes, labels[nodes])


def _tables(network: ResidualNetwork, graphs: list[Graph], run: Run) -> list[NodeTable]:
    config = network.config
    projected = [project(graph, config.projection, run.seed) for graph in track(graphs, "Aligning graphs")]
    if not run.finetuning:  # stored patterns were scaled by the old reference
        network.reference_norm.fill_(reference_norm(projected, config.aggregate, run.seed))
    return [
        hop_table(graph, network.tabulator().align(rows), run.seed)
        for graph, rows in zip(graphs, projected, strict=True)
    ]


def _pairs(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    if graph.labels is None:
        return np.zeros(0, int)
    classes = [np.flatnonzero(graph.labels[: graph.num_listed] == label) for label in (1, 0)]
    count = min(MAX_PAIRS, *map(len, classes))
    return np.concatenate([rng.choice(nodes, count, replace=False) for nodes in classes])
