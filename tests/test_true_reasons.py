"""Every figure in a reason about features or links, against a count from the graph itself."""

import re
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from owleye import Graph, synthetic
from owleye.explain.graph_reasons import GraphReasons
from owleye.wording import NodeWords


def texts(frozen, graph, nodes):
    """All that could be said of each node, whether or not its score would call for it."""
    reasons = GraphReasons(NodeWords(graph), frozen.analyse(graph).profiles[0])
    return {node: "; ".join(tell(node) for tell in reasons.tellers(node).values()) for node in nodes}


def number(text):
    return float(text.replace(",", ""))


def is_share(text, value):
    bounds = {"over 99%": (0.99, 1), "under 1%": (0, 0.01), "under 0.1%": (0, 0.001)}
    if text in bounds:
        return bounds[text][0] < value < bounds[text][1]
    exact = {"100%": 1, "0%": 0}.get(text, value)
    return value == exact and abs(float(text[:-1]) - 100 * value) <= (0.0501 if "." in text else 0.501)


SHARE, NUMBER = r"((?:over |under )?[\d.]+%)", r"(-?[\d.,]+(?:e[+-]\d+)?)"


def checks(graph):
    """For each pattern of words, whether its figures hold for a node."""
    rows = sp.csr_matrix(graph.features).toarray().astype(float)
    network = nx.from_scipy_sparse_array(graph.adjacency())
    around = {node: set(network[node]) for node in network}

    def tail(node, column, own, usual, share, side):
        values = rows[:, int(column)]
        beyond = values >= values[node] if side == "high" else values <= values[node]
        stated = [number(own), number(usual)]
        return stated == pytest.approx([values[node], np.median(values)], rel=6e-3) and is_share(
            share, beyond.mean()
        )

    def against(node, column, own, theirs):
        values = rows[:, int(column)]
        expected = [values[node], np.median(values[list(around[node])])]
        return [number(own), number(theirs)] == pytest.approx(expected, rel=6e-3)

    def most_shared(node):
        return max(Counter(w for v in around[node] for w in around[v] if w != node).values(), default=0)

    return {
        rf"column (\d+) is {NUMBER} \(usually {NUMBER}; {SHARE} of nodes are as (\w+)": tail,
        rf"column (\d+) is {NUMBER} against its neighbours' {NUMBER}": against,
        r"same values, to seven digits, as ([\d,]+)": lambda node, count: (
            number(count) == (rows == rows[node]).all(axis=1).sum() - 1
        ),
        r"([\d,]+) neighbours? \(usually": lambda node, count: number(count) == len(around[node]),
        r"shares ([\d,]+) neighbour": lambda node, count: number(count) == most_shared(node),
        r"with ([\d,]+) links? among them": lambda node, count: number(count) == nx.triangles(network, node),
        rf"{SHARE} of its neighbours' pairs": lambda node, share: is_share(
            share, nx.clustering(network, node)
        ),
        rf"{SHARE} of them have no neighbour": lambda node, share: is_share(
            share, np.mean([not around[node] & around[other] for other in around[node]])
        ),
    }


def test_every_figure_is_true(frozen):
    made = Counter()
    for seed, (layout, features, degree) in enumerate(
        [
            ("communities", "table", 6),
            ("friends", "words", 12),
            ("teams", "vectors", 150),
            ("market", "table", 30),
        ]
    ):
        graph = synthetic.generate(
            5000 if degree < 10 else 700, layout=layout, features=features, degree=degree, rate=0.2, seed=seed
        ).graph
        hubs = np.argsort(np.diff(graph.neighbours()[0]))[-5:]
        said = texts(frozen, graph, [*np.flatnonzero(graph.labels)[:60].tolist(), *hubs.tolist()])
        assert not re.search("cosine|edge|triangle", " ".join(said.values()))
        for pattern, holds in checks(graph).items():
            for node, text in said.items():
                for found in re.finditer(pattern, text):
                    assert holds(node, *found.groups()), (layout, node, found[0])
                    made[pattern] += 1
    assert len(made) == len(checks(graph))


@pytest.mark.parametrize("nodes", [1500, 20_000])
def test_close_values_are_not_called_the_same(frozen, nodes):
    rng = np.random.default_rng(0)
    values = np.r_[5, 5, np.linspace(0, 1, nodes - 2) ** 3][:, None]
    said = texts(
        frozen, Graph.from_edges(*rng.integers(nodes, size=(2, 8 * nodes)), nodes, values), range(300)
    )
    assert [node for node, text in said.items() if "same values" in text] == [0, 1]
    assert "as 1 other node" in said[0]


def test_a_group_is_described_by_its_own_counts(frozen):
    network = nx.disjoint_union(nx.complete_graph(10), nx.random_regular_graph(4, 200, seed=0))
    network.remove_edges_from([(1, 2), (3, 4), (5, 6)])  # 42 of 45 pairs
    network.add_edges_from((at, 20 + 10 * at) for at in range(6))  # 84 of 90 ends
    (text,) = texts(frozen, Graph.from_edges(*np.array(network.edges).T, 210), [1]).values()
    assert "one of 10 nodes of which 93% of the pairs are linked, and 93% of whose links stay" in text


def test_no_digit_is_invented(frozen):
    values = np.random.default_rng(0).normal(1e6, 1e3, (300, 2))
    values[0, 0] = 100_001_493.25
    assert "column 0 is 100,001,500 (" in texts(frozen, Graph.from_edges([], [], 300, values), [0])[0]
