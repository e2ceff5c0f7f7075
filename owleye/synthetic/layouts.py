"""Edges for graphs with no anomalies. Each layout returns a [2, edges] array, in time linear in its size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Population:
    """What the edges and the features of a generated graph both depend on."""

    community: np.ndarray  # [nodes], ascending
    activity: np.ndarray  # [nodes], heavy-tailed with mean 1; a node's degree follows it
    mixing: float  # the share of edges that ignore the communities

    @classmethod
    def draw(cls, nodes: int, rng: np.random.Generator) -> "Population":
        count = int(np.clip(np.exp(rng.uniform(1, 4)), 1, max(nodes // 40, 1)))
        community = np.sort(rng.choice(count, nodes, p=rng.dirichlet(np.full(count, 3.0))))
        if rng.random() < 0.4:
            activity = 1 + rng.pareto(rng.uniform(1.3, 3), nodes)
        else:
            activity = rng.lognormal(0, max(rng.uniform(-0.3, 1.3), 0), nodes)
        activity = np.minimum(activity, np.median(activity) * nodes / 20 + 1)
        return cls(community, activity / activity.mean(), 1.0 if rng.random() < 0.15 else rng.beta(1.3, 2.5))

    def anyone(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.repeat(
            np.arange(len(self.activity)), rng.multinomial(count, self.activity / self.activity.sum())
        )

    def partners(self, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One partner for each of `nodes`, by activity, and mostly from the same community."""
        reach = np.r_[0, np.cumsum(self.activity)]
        bounds = reach[np.searchsorted(self.community, np.arange(self.community[-1] + 2))]
        mixed = rng.random(len(nodes)) < self.mixing
        low = np.where(mixed, 0, bounds[self.community[nodes]])
        high = np.where(mixed, reach[-1], bounds[self.community[nodes] + 1])
        return np.clip(np.searchsorted(reach, rng.uniform(low, high)) - 1, 0, len(self.activity) - 1)


def communities(people: Population, edges: int, rng: np.random.Generator) -> np.ndarray:
    """Communities with power-law degrees and few triangles, as in citations or payments."""
    sources = np.r_[np.arange(len(people.activity)), people.anyone(max(edges - len(people.activity), 0), rng)]
    return np.stack([sources[:edges], people.partners(sources[:edges], rng)])


def friends(people: Population, edges: int, rng: np.random.Generator) -> np.ndarray:
    """Communities in which friends of friends meet, as in a social network."""
    closing = int(edges * rng.uniform(0.15, 0.6))
    first = communities(people, edges - closing, rng)
    hub, spoke = np.concatenate([first, first[::-1]], axis=1)[:, np.argsort(first.ravel(), kind="stable")]
    one = rng.integers(len(hub), size=closing)
    other = rng.integers(np.searchsorted(hub, hub[one]), np.searchsorted(hub, hub[one], "right"))
    return np.concatenate([first, np.stack([spoke[one], spoke[other]])], axis=1)


def teams(people: Population, edges: int, rng: np.random.Generator) -> np.ndarray:
    """Overlapping groups in which everyone is linked, as among co-authors or reviewers of one product."""
    nodes = len(people.activity)
    members = np.r_[np.arange(nodes), people.anyone(int(nodes * np.exp(rng.uniform(-3, 0.7))), rng)]
    # A group is a run of this list, which keeps communities together, and to a degree active people.
    mixed = rng.random(len(members)) < people.mixing ** rng.random()
    community = np.where(mixed, rng.permutation(people.community[members]), people.community[members])
    place = np.log(people.activity[members]) * rng.uniform(0, 1.5) + rng.normal(size=len(members))
    members = members[np.lexsort((place, community))]
    sizes = _group_sizes(len(members), edges, rng)
    after = np.repeat(np.cumsum(sizes), sizes) - np.arange(len(members)) - 1
    one = np.repeat(np.arange(len(members)), after)
    other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(after) - after, after)
    return np.stack([members[one], members[other]])


def _group_sizes(members: int, edges: int, rng: np.random.Generator) -> np.ndarray:
    """Heavy-tailed sizes that add up to `members`, and hold about `edges` pairs."""
    shape = rng.lognormal(0, rng.uniform(0.4, 1.8), members)
    for scale in np.geomspace(0.02, 100, 60):
        ends = np.cumsum(np.clip(2 + scale * shape, 2, 600).astype(int))
        sizes = np.diff(np.r_[0, ends[ends < members], members])
        if sizes @ (sizes - 1) >= 2 * edges:
            break
    return sizes


def market(people: Population, edges: int, rng: np.random.Generator) -> np.ndarray:
    """Many users linked only to a few venues, as with buyers and shops."""
    venue = rng.random(len(people.activity)) < rng.uniform(0.05, 0.3)
    venue[0] = True
    venues = Population(people.community, np.where(venue, people.activity**1.5, 1e-12), people.mixing)
    users = Population(people.community, np.where(venue, 1e-12, people.activity), people.mixing)
    sources = np.r_[np.flatnonzero(~venue), users.anyone(max(edges - int((~venue).sum()), 0), rng)]
    return np.stack([sources, venues.partners(sources, rng)])


LAYOUTS: dict[str, Callable[[Population, int, np.random.Generator], np.ndarray]] = {
    layout.__name__: layout for layout in (communities, friends, teams, market)
}
