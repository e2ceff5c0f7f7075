"""What the learner reads of a node: the user's columns, the profile, and the same of its surroundings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch

from owleye import memory
from owleye.arrays.operations import blockwise, is_partitioned
from owleye.learning import links
from owleye.learning.columns import gaussian_ranks
from owleye.models.dictionary import Dictionary
from owleye.statistics.catalogue import EVENTS, PHRASES
from owleye.statistics.messages import Adjacency
from owleye.statistics.profile import Profiles
from owleye.statistics.views import MEAN, NEIGHBOUR_RANK, RANK, VIEWS, Z_SCORE

MIN_LINK_SPREAD = 0.1
CHUNK_VALUES = 1 << 22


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
    _latest: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(*self.table.graph.neighbours())

    def of(self, places: np.ndarray) -> np.ndarray:
        """[nodes, 3, places]: Gaussian ranks, and their means one and two steps away."""
        for cached, views in self._latest:
            if np.array_equal(cached, places):
                return views
        graph, nodes = self.table.graph, self.table.nodes
        if not is_partitioned(nodes):
            needed = 20 * graph.num_nodes * len(places)
            memory.require(needed, f"{graph.name}: learning from {len(places)} columns")
        hops = [gaussian_ranks(self.table, places)]
        means = blockwise(partial(_cast, torch.float32), hops[0])
        if is_some := len(nodes) < graph.num_nodes:
            spread = blockwise(
                lambda own: np.zeros((len(own), len(places)), np.float32), self.adjacency.degree
            )
            spread[nodes], means = means, spread
            del spread
        for _ in range(2):
            means = self.adjacency.mean(means)
            hops.append(blockwise(partial(_cast, torch.float16), means[nodes] if is_some else means))
        del means
        views = np.stack(hops, axis=1)
        self._latest[:] = [(places, views)]
        return views

    def by_content(self, places: np.ndarray) -> np.ndarray:
        """An order of these columns that is not the file's. Trees draw columns by their position."""
        sample = self.of(places)[self.table.sample][:, 0].astype(np.float64)
        return np.argsort(np.arange(1, len(sample) + 1) @ sample, kind="stable")


@dataclass(frozen=True, eq=False)
class Features:
    """A row is the columns' views, then the statistics' views, then the links to known nodes."""

    table: Profiles
    views: np.ndarray  # [nodes, views, columns] float16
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
        views, linked = (torch.from_numpy(each[nodes]) for each in (self.views, self.links))
        return self._joined(views, profiles, linked)

    def of_all(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A number for each node, from `function` of the rows of some at a time."""
        empty = replace(self, table=self.table.part(np.zeros(0)), views=np.zeros(0), links=np.zeros(0))
        size = CHUNK_VALUES // len(self.names)

        def of_part(table: Profiles, views: np.ndarray, links: np.ndarray) -> np.ndarray:
            own = replace(empty, table=table, views=views, links=links)
            chunks = (slice(start, start + size) for start in range(0, len(table), size))
            return np.concatenate([np.zeros(0), *(function(own.rows(chunk)) for chunk in chunks)])

        return self.table.by_parts(of_part, self.views, self.links)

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


def _cast(dtype: torch.dtype, values: np.ndarray) -> np.ndarray:
    """PyTorch converts half precision several times as fast as NumPy."""
    return torch.from_numpy(values).to(dtype).numpy()
