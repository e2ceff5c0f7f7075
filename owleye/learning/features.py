"""What the learner reads of a node: the user's columns, the profile, and the same of its surroundings."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from owleye import memory
from owleye.learning import links
from owleye.learning.columns import gaussian_ranks
from owleye.models.dictionary import Dictionary
from owleye.statistics.catalogue import EVENTS, PHRASES
from owleye.statistics.messages import Adjacency
from owleye.statistics.profile import Profiles
from owleye.statistics.views import MEAN, NEIGHBOUR_RANK, RANK, VIEWS, Z_SCORE

MIN_LINK_SPREAD = 0.1


@dataclass(frozen=True)
class Feature:
    """One thing that can move a score. The learner may read it in several forms."""

    name: str
    column: int | None = None  # its place among the table's columns, if it is one of them
    statistic: str | None = None
    of_neighbours: bool = False


@dataclass(frozen=True, eq=False)
class ColumnViews:
    """A table's columns. They are ranked when labels first need them, and kept for the next labels."""

    table: Profiles
    _latest: list[tuple[np.ndarray, torch.Tensor]] = field(default_factory=list)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(*self.table.graph.neighbours())

    def of(self, places: np.ndarray) -> torch.Tensor:
        """[nodes, 3, places]: Gaussian ranks, and their means one and two steps away."""
        for cached, views in self._latest:
            if np.array_equal(cached, places):
                return views
        graph = self.table.graph
        memory.require(
            20 * graph.num_nodes * len(places), f"{graph.name}: learning from {len(places)} columns"
        )
        nodes, ranks = self.table.nodes, torch.from_numpy(gaussian_ranks(self.table, places))
        views = ranks.new_empty((len(nodes), 3, len(places)))
        views[:, 0] = ranks
        means = np.zeros((len(self.adjacency), len(places)), np.float32)
        own = slice(None) if len(nodes) == len(means) else nodes
        means[own] = ranks.float().numpy()
        for hop in 1, 2:
            means = self.adjacency.mean(means)
            views[:, hop] = torch.from_numpy(means[own])
        self._latest[:] = [(places, views)]
        return views

    def by_content(self, places: np.ndarray) -> np.ndarray:
        """An order of these columns that is not the file's. Trees draw columns by their position."""
        sample = self.of(places)[self.table.sample, 0].double().numpy()
        return np.argsort(np.arange(1, len(sample) + 1) @ sample, kind="stable")


@dataclass(frozen=True, eq=False)
class Features:
    """A row is the columns' views, then the statistics' views, then the links to known nodes."""

    table: Profiles
    views: torch.Tensor  # [nodes, views, columns]
    places: np.ndarray  # of those columns in the table
    order: np.ndarray  # in which the columns are read
    statistics: np.ndarray  # places in `table.measured`
    column_weight: float
    links: np.ndarray  # [nodes, 0 or 6]
    link_prior: np.ndarray | float = 0.0  # coefficients that turn a row into its excess of confirmed links

    def with_links(self, statistics: np.ndarray, cases: np.ndarray) -> "Features":
        """Their statistics have no usual size, so they are scaled by their spread among the cases."""
        spreads = statistics[cases].std(axis=0) + MIN_LINK_SPREAD
        prior = np.zeros(len(self.names) + len(spreads), np.float32)
        prior[len(self.names) :] = spreads * links.IS_EXCESS
        return replace(self, links=statistics / spreads, link_prior=prior)

    def rows(self, nodes: np.ndarray | slice) -> np.ndarray:
        profiles = torch.from_numpy(self.table.values[nodes]).unflatten(1, (MEAN, -1))
        return self._joined(self.views[nodes], profiles, torch.from_numpy(self.links[nodes]))

    def stored_rows(self, cases: Dictionary, views: torch.Tensor) -> np.ndarray:
        """The same of an added graph's cases, with their `views` of the same columns."""
        profiles = cases.rows.unflatten(1, (VIEWS, -1))[:, :MEAN, self.table.measured_places]
        return self._joined(views, profiles, torch.zeros(len(cases), 0))

    def _joined(self, views: torch.Tensor, profiles: torch.Tensor, links: torch.Tensor) -> np.ndarray:
        if len(self.statistics) < profiles.shape[2]:
            profiles = profiles[:, :, self.statistics]
        parts = views[:, :, self.order].flatten(1), profiles.flatten(1), links
        rows = torch.empty((len(links), sum(part.shape[1] for part in parts)), dtype=torch.float32)
        for place, part in zip(rows.split([part.shape[1] for part in parts], dim=1), parts, strict=True):
            place.copy_(part)  # several times as fast as `cat` and a conversion
        rows[:, : len(self.order)] *= self.column_weight
        return rows.nan_to_num_().numpy()

    @cached_property
    def names(self) -> tuple[Feature, ...]:
        """What each entry of a row is a form of."""
        columns = [(self.table.columns.names[at], at) for at in self.places[self.order].tolist()]
        statistics = [self.table.measured[at] for at in self.statistics]
        return (
            *(
                Feature(name, at, of_neighbours=hop > 0)
                for hop in range(self.views.shape[1])
                for name, at in columns
            ),
            *(
                Feature(PHRASES[name], statistic=name, of_neighbours=view == NEIGHBOUR_RANK)
                for view in (RANK, Z_SCORE, NEIGHBOUR_RANK)
                for name in statistics
            ),
            *map(Feature, links.NAMES[: self.links.shape[1]]),
        )

    @property
    def own(self) -> np.ndarray:
        """The entries that hold the user's own data: the columns, and in a log the statistics' ranks."""
        ranks = self.views.shape[1] * len(self.order) + np.arange(len(self.statistics))
        return np.r_[np.arange(len(self.order)), ranks[: len(ranks) * (EVENTS in self.table.inputs)]]
