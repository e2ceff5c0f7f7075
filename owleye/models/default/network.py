"""The default network: how much better anomalous patterns reconstruct a node's profile than normal ones."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import torch
from torch import nn

from owleye.kernels import logit_summary
from owleye.models.config import Config
from owleye.models.constants import Channel, Constants
from owleye.models.default.calibration import Calibration
from owleye.models.dictionary import CHANNELS, EVERY_CHANNEL, Dictionary
from owleye.models.lookup import EncodedPatterns, Lookup, by_distance, with_one
from owleye.models.network import Network, linear
from owleye.statistics.catalogue import EVENTS
from owleye.statistics.profile import Profiler, Profiles
from owleye.statistics.table import NodeTable
from owleye.statistics.views import MEAN, RANK, VIEWS, consecutive

REAL_EMBEDDING = 6


class ContrastNetwork(Network):
    constants: Constants

    def __init__(self, config: Config, constants: Constants | None = None) -> None:
        super().__init__(config, constants or Constants())
        self.channels = {channel.name: channel for channel in self.constants.channels}
        self.inputs = {name: self._inputs(channel) for name, channel in self.channels.items()}
        self._runs = {
            name: [run for _, run in consecutive(torch.cat(places).tolist())]
            for name, places in self.inputs.items()
        }
        self.encoders = nn.ModuleList(map(self._new_encoder, self.channels.values()))

    def _new_encoder(self, channel: Channel) -> nn.Module:
        inputs, width = sum(map(len, self.inputs[channel.name])), self.config.width
        if channel.real:
            return linear(inputs, min(inputs, REAL_EMBEDDING), bias=False)
        hidden = linear(inputs, width), nn.GELU(), linear(width, width), nn.GELU()
        return nn.Sequential(*hidden, linear(width, self.constants.embedding))

    def _places(self, names: Sequence[str]) -> torch.Tensor:
        """[VIEWS, names] where these statistics lie in a row."""
        statistics = self.constants.statistics
        return torch.arange(VIEWS * len(statistics)).view(VIEWS, -1)[:, [*map(statistics.index, names)]]

    def _inputs(self, channel: Channel) -> tuple[torch.Tensor, torch.Tensor]:
        """The places whose values a channel reads, and those of which it reads whether they are missing."""
        own, context = self._places(channel.statistics), self._places(channel.context)
        flags = own[RANK] if channel.flags_missing else own[RANK, :0]
        return torch.cat([own[list(channel.views)].flatten(), context[MEAN]]), flags

    def encoder(self, channel: str) -> nn.Module:
        return self.encoders[list(self.channels).index(channel)]

    def check(self, dictionaries: Sequence[Dictionary]) -> None:
        self.encode_patterns(dictionaries, list(self.channels))

    def tabulator(self) -> Profiler:
        return Profiler(self.constants.statistics, self.constants.profile)

    def channels_for(self, table: NodeTable) -> tuple[str, ...]:
        inputs = cast(Profiles, table).inputs
        found = (
            name for name, each in self.channels.items() if each.needs in inputs and each.unless not in inputs
        )
        return tuple(found) or ("structure",)

    def own_patterns(
        self, nodes: np.ndarray, labels: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The first of the sample that do not score high, so that one changed score changes one at most.

        An anomaly among the normal patterns would reconstruct its own kind, and hide it.
        """
        scores = score(nodes)
        return nodes[scores <= np.quantile(scores, self.constants.own_share)][: self.constants.own_patterns]

    def calibration(self, channels: Sequence[str], sampled: Callable[[], torch.Tensor] | None) -> Calibration:
        return Calibration(
            self.constants, [self.channels[name] for name in channels], sampled() if sampled else None
        )

    def encode(self, rows: torch.Tensor, channel: str) -> torch.Tensor:
        """A missing statistic enters as 0, which is the median in every view of a node."""
        values, flags = self.inputs[channel]
        inputs = torch.cat([rows[:, run] for run in self._runs[channel]], dim=1)
        if len(flags):
            inputs[:, len(values) :] = inputs[:, len(values) :].isnan()
        return self.encoder(channel)(inputs.nan_to_num_())

    def encode_patterns(
        self, dictionaries: Sequence[Dictionary], channels: Sequence[str]
    ) -> list[EncodedPatterns]:
        """For each channel, the normal patterns and then the anomalous ones. A real channel may have none."""
        encoded = []
        for channel in channels:
            roles = {
                role: {
                    at: places
                    for at, dictionary in enumerate(dictionaries)
                    if dictionary.cases is None and len(places := self._patterns(dictionary, channel, role))
                }
                for role in ("normal", "anomalous")
            }
            if self.channels[channel].real and not all(roles.values()):
                continue
            for role, groups in roles.items():
                if not groups:
                    raise ValueError(
                        f"the model would have no {role} patterns of {channel} to compare nodes with"
                    )
                rows = torch.cat([dictionaries[at].rows[places] for at, places in groups.items()])
                points = self.encode(rows.to(self.device), channel)
                places_in = tuple(groups), tuple(groups.values())
                # Broad attention weighs its last pattern nearly as its first, so a cut would make jumps.
                truncated = not self.channels[channel].real
                encoded.append(
                    EncodedPatterns(channel, role, by_distance(points), points, *places_in, truncated)
                )
        return encoded

    def _patterns(self, dictionary: Dictionary, channel: str, role: str) -> torch.Tensor:
        chosen = (dictionary.labels == 1) == (role == "anomalous")
        if dictionary.channels is not None:
            chosen &= (dictionary.channels == CHANNELS.index(channel)) | (
                dictionary.channels == EVERY_CHANNEL
            )
        elif role == "anomalous":
            return torch.zeros(0, dtype=torch.long)
        if self.channels[channel].needs == EVENTS:  # a plain graph's nodes say nothing about events
            chosen &= ~dictionary.rows[:, self.inputs[channel][0][0]].isnan()
        return chosen.nonzero()[:, 0]

    def look_up(self, rows: torch.Tensor, patterns: Sequence[EncodedPatterns], backend: str) -> list[Lookup]:
        embeddings = {each.channel: self.encode(rows, each.channel) for each in patterns[::2]}
        lookups = []
        for each in patterns:
            query = with_one(embeddings[each.channel])
            # Eq. 10, normalised across dictionaries: each one's density of patterns around the node.
            _, mass = logit_summary(query / self.config.temperature, each.keys, each.sizes, backend=backend)
            similarity = _shares(mass - mass.new_tensor(each.sizes).log())
            lookups.append(Lookup(each, embeddings[each.channel], query, similarity))
        return lookups

    def evidence(self, errors: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.stack([*errors[::2]], dim=1) - torch.stack([*errors[1::2]], dim=1)

    def combine(self, evidence: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each channel's evidence is the log odds of its own kinds of anomaly, and odds add."""
        return evidence.logsumexp(dim=1), _shares(evidence)


def _shares(logits: torch.Tensor) -> torch.Tensor:
    """The softmax of each row. PyTorch's own is slow along so short an axis."""
    columns = logits.T.contiguous()
    weights = (columns - columns.detach().amax(dim=0)).exp()
    return (weights / sum(weights)).T
