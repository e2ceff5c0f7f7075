"""Ordinary graphs and features, and anomalies that are plain to the eye."""

from collections.abc import Callable

import networkx as nx
import numpy as np
from numpy.random import Generator

from owleye import Graph

Background = Callable[[int, Generator], np.ndarray]  # gives [2, edges]


def no_edges(nodes: int, rng: Generator) -> np.ndarray:
    return np.zeros((2, 0), int)


def random(nodes: int, rng: Generator) -> np.ndarray:
    return rng.integers(nodes, size=(2, nodes * rng.integers(2, 12)))


def communities(nodes: int, rng: Generator) -> np.ndarray:
    tails, heads = random(nodes, rng)
    return np.stack(
        [tails, np.where(rng.random(len(tails)) < 0.85, heads // 10 * 10 + tails % 10, heads) % nodes]
    )


def hubs(nodes: int, rng: Generator) -> np.ndarray:
    return np.array(nx.barabasi_albert_graph(nodes, rng.integers(2, 6), rng).edges).T


def clustered_hubs(nodes: int, rng: Generator) -> np.ndarray:
    return np.array(nx.powerlaw_cluster_graph(nodes, rng.integers(2, 6), 0.5, int(rng.integers(999))).edges).T


def small_world(nodes: int, rng: Generator) -> np.ndarray:
    return np.array(
        nx.watts_strogatz_graph(nodes, 2 * rng.integers(2, 6), 0.15, int(rng.integers(999))).edges
    ).T


BACKGROUNDS = [random, communities, hubs, clustered_hubs, small_world]


def gaussian(background: Background, nodes: int, width: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Edges, and columns in deviations."""
    return background(nodes, rng), rng.normal(size=(nodes, width))


def with_clique(background: Background, nodes: int, size: int, outside: float, rng: Generator) -> Graph:
    """The first `size` nodes lose their edges, link to each other, and get about `outside` others each."""
    edges = rng.permutation(nodes)[background(nodes, rng)]
    count = round(outside * size)
    others = rng.integers(size, size=count), rng.integers(size, nodes, count)
    edges = np.c_[edges[:, edges.min(axis=0) >= size], np.triu_indices(size, 1), others]
    return Graph.from_edges(*edges, nodes, rng.normal(size=(nodes, rng.integers(4, 33))))


def among_curves(background: Background, nodes: int, width: int, strays: int, rng: Generator) -> Graph:
    """The rows lie along a few closed curves, but for the first `strays`, which are near the overall mean."""
    curves, waves = rng.integers(1, 5), np.arange(1, rng.integers(2, 5))
    angles = rng.uniform(0, 2 * np.pi, (nodes, 1)) * waves
    axes = rng.normal(size=(curves, 2 * len(waves), width))[rng.integers(curves, size=nodes)]
    rows = np.einsum("nk,nkw->nw", np.c_[np.sin(angles), np.cos(angles)], axes) / len(waves) ** 0.5
    rows += rng.normal(0, rng.uniform(0.01, 0.1), rows.shape)
    rows[:strays] = rows.mean(axis=0) + rng.normal(0, rng.uniform(0.02, 0.3), (strays, width))
    return Graph.from_edges(*background(nodes, rng), nodes, rows)
