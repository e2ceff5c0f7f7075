"""The default network: how much better anomalous patterns reconstruct a node's profile than normal ones."""

from collections.abc import Sequence

import scipy.sparse as sp
import torch
from torch import nn

from owleye.config import Config
from owleye.graph import Graph
from owleye.kernels import logit_summary
from owleye.model.dictionary import CHANNELS, Dictionary
from owleye.model.lookup import Lookup, Shelf, by_distance, with_one
from owleye.model.network import Network, linear
from owleye.prepare.profile import ATTRIBUTE_STATISTICS, GRAPH_MEAN, STATISTICS, VIEWS, Profiles, profile

EMBEDDING = 16
USUAL_DECILE = (-0.3, -2.5)  # in most planted graphs, nine tenths of each channel's evidence lie under this
MOST_DISCOUNT = 2.5
SILENCED = 40.0  # the discount of a channel that has nothing to look at
# Graph-wide means that tell the encoders what kind of graph they are in. The other means are left out:
# real features differ too much from generated ones for those to carry over.
CONTEXT = (
    *("filled_share", "affinity", "stranger_edges", "foreign_edges"),
    *("degree", "clustering", "loose_edges", "overlap", "core"),
)


def _inputs(channel: int) -> torch.Tensor:
    """The places in a row that a channel reads."""
    places = torch.arange(VIEWS * len(STATISTICS)).view(VIEWS, -1)
    own = places[:GRAPH_MEAN].tensor_split([len(ATTRIBUTE_STATISTICS)], dim=1)[channel]
    return torch.cat([own.flatten(), places[GRAPH_MEAN, [STATISTICS.index(name) for name in CONTEXT]]])


class ContrastNetwork(Network):
    row_width = VIEWS * len(STATISTICS)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.inputs = [_inputs(channel) for channel in range(len(CHANNELS))]
        width = config.width
        self.encoders = nn.ModuleList(
            nn.Sequential(
                linear(len(inputs), width),
                nn.GELU(),
                linear(width, width),
                nn.GELU(),
                linear(width, EMBEDDING),
            )
            for inputs in self.inputs
        )

    def check(self, dictionaries: Sequence[Dictionary]) -> None:
        self.shelve(dictionaries)

    def discounts(self, evidence: torch.Tensor, graph: Graph) -> torch.Tensor:
        """What to take off each channel's evidence, given that of a sample of the graph's nodes.

        What a tenth of a graph does is one of its habits, and counts for less.
        """
        habit = (evidence.quantile(0.9, dim=0) - evidence.new_tensor(USUAL_DECILE)).clamp(0, MOST_DISCOUNT)
        return habit + SILENCED * evidence.new_tensor([not graph.features.shape[1], not graph.num_edges])

    def memory_needed(self, graph: Graph) -> float:
        nodes, width = graph.features.shape
        entries = graph.features.size if sp.issparse(graph.features) else nodes * width
        return (700 + 28 * min(width, 64)) * nodes + 110 * graph.num_edges + 32 * entries + 1500 * width

    def prepare(self, graph: Graph, seed: int) -> Profiles:
        return profile(graph)

    def encode(self, rows: torch.Tensor, channel: int) -> torch.Tensor:
        return self.encoders[channel](rows.index_select(1, self.inputs[channel].to(rows.device)))

    def shelve(self, dictionaries: Sequence[Dictionary]) -> list[Shelf]:
        """For each channel, a shelf of normal patterns and one of anomalous patterns."""
        shelves = []
        for channel, name in enumerate(CHANNELS):
            for role in "normal", "anomalous":
                groups = {
                    at: places
                    for at, dictionary in enumerate(dictionaries)
                    if dictionary.cases is None and len(places := _places(dictionary, channel, role))
                }
                if not groups:
                    raise ValueError(
                        f"the model would have no {role} patterns of {name} to compare nodes with"
                    )
                rows = torch.cat([dictionaries[at].rows[places] for at, places in groups.items()])
                values = self.encode(rows.to(self.device), channel)
                shelves.append(
                    Shelf(name, role, by_distance(values), values, tuple(groups), tuple(groups.values()))
                )
        return shelves

    def look_up(self, rows: torch.Tensor, shelves: Sequence[Shelf], backend: str) -> list[Lookup]:
        embeddings = {name: self.encode(rows, channel) for channel, name in enumerate(CHANNELS)}
        lookups = []
        for shelf in shelves:
            query = with_one(embeddings[shelf.channel])
            # Eq. 10, normalised across dictionaries: each one's density of patterns around the node.
            _, mass = logit_summary(query / self.config.temperature, shelf.keys, shelf.sizes, backend=backend)
            similarity = (mass - mass.new_tensor(shelf.sizes).log()).softmax(dim=1)
            lookups.append(Lookup(shelf, embeddings[shelf.channel], query, similarity))
        return lookups

    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack([errors[0] - errors[1], errors[2] - errors[3]], dim=1)

    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each channel's evidence is the log odds of its own kinds of anomaly, and odds add."""
        return evidence.logsumexp(dim=1), evidence.softmax(dim=1)


def _places(dictionary: Dictionary, channel: int, role: str) -> torch.Tensor:
    if role == "normal":
        return (dictionary.labels != 1).nonzero()[:, 0]
    if dictionary.channels is None:
        return torch.zeros(0, dtype=torch.long)
    return ((dictionary.labels == 1) & (dictionary.channels == channel)).nonzero()[:, 0]
