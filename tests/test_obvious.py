"""What is plain to the eye comes first, whatever the size, the width and the background."""

import numpy as np
import pytest

from bench.obvious import graphs, logs
from owleye import Graph, read_graph
from owleye.explain import explain

SIZES = 150, 1000, 4000


def named(function):
    return getattr(function, "__name__", None)


@pytest.mark.parametrize("width", [1, 3, 12, 40])
@pytest.mark.parametrize("background", [graphs.no_edges, *graphs.BACKGROUNDS], ids=named)
def test_ten_deviations_rank_first_and_further_out_never_ranks_lower(shipped, background, width):
    rng = np.random.default_rng([width, len(background.__name__)])
    nodes = int(rng.choice(SIZES))
    edges, rows = graphs.gaussian(background, nodes, width, rng)
    node, column, sign = rng.integers(nodes), rng.integers(width), rng.choice([-1, 1])
    units, ranks = 10 ** rng.uniform(-3, 3, width), []
    for deviations in 5, 6, 10, 20, 1e5:
        rows[node, column] = sign * deviations
        ranks.append(shipped.analyse(Graph.from_edges(*edges, nodes, (rows + 3) * units)).ranks[node])
    assert ranks[2] == 1 and ranks == sorted(ranks, reverse=True)


@pytest.mark.parametrize("width", [1, 5, 40])
@pytest.mark.parametrize("nodes", SIZES)
def test_several_far_values_rank_by_how_far_out_they_are(shipped, nodes, width):
    rng = np.random.default_rng([nodes, width])
    edges, rows = graphs.gaussian(graphs.hubs, nodes, width, rng)
    rows[np.arange(50, 54), rng.integers(width, size=4)] = 1000, -20, 10, 6
    assert shipped.analyse(Graph.from_edges(*edges, nodes, rows)).top(3).tolist() == [50, 51, 52]


@pytest.mark.parametrize(("size", "nodes"), [(5, 500), (5, 10_000), (12, 2000), (100, 10_000), (300, 10_000)])
@pytest.mark.parametrize("background", graphs.BACKGROUNDS, ids=named)
def test_a_closed_group_of_any_size_ranks_first(shipped, background, size, nodes):
    rng = np.random.default_rng([size, nodes, len(background.__name__)])
    analysis = shipped.analyse(graphs.with_clique(background, nodes, size, rng.uniform(0, 0.5), rng))
    assert analysis.ranks[:size].max() <= size
    assert (
        explain(analysis, [0])[0]
        .reasons[0]
        .text.startswith(f"one of {size} nodes of which 100% of the pairs")
    )


def test_a_closed_group_that_is_a_fifth_of_the_graph_ranks_first(shipped):
    graph = graphs.with_clique(graphs.random, 5000, 1000, 1, np.random.default_rng(0))
    assert shipped.analyse(graph).ranks[:1000].max() <= 1000


def test_where_closed_groups_are_the_rule_only_one_that_dwarfs_them_ranks_first(shipped):
    rng = np.random.default_rng(0)
    teams = np.repeat(np.arange(301), np.r_[200, rng.integers(3, 13, 300)])
    graph = Graph.from_edges(
        *np.nonzero(teams[:, None] == teams), len(teams), rng.normal(size=(len(teams), 8))
    )
    scores = shipped.decision_function(graph)
    assert scores[:200].min() > scores[200:].max() and np.median(scores[200:]) < 0


@pytest.mark.parametrize("width", [20, 50, 150])
@pytest.mark.parametrize(("nodes", "strays"), [(400, 1), (400, 4), (3000, 1), (3000, 10)])
@pytest.mark.parametrize("background", [graphs.no_edges, graphs.hubs], ids=named)
def test_rows_off_the_curves_are_flagged(shipped, background, nodes, strays, width):
    graph = graphs.among_curves(
        background, nodes, width, strays, np.random.default_rng([nodes, strays, width])
    )
    assert shipped.predict(graph)[:strays].all()


@pytest.mark.parametrize(("accounts", "seed"), [(300, 20), (1000, 21), (1000, 22), (3000, 23)])
@pytest.mark.parametrize("background", logs.BACKGROUNDS)
@pytest.mark.parametrize("fraud", logs.FRAUDS, ids=named)
def test_plain_fraud_outranks_every_honest_account(shipped, fraud, background, accounts, seed):
    assert (
        logs.honest_above(shipped.decision_function, *logs.payments(fraud, background, accounts, seed)) == 0
    )


@pytest.mark.parametrize("seed", range(20, 25))
@pytest.mark.parametrize("users", [500, 3000])
def test_a_review_burst_outranks_every_honest_user(shipped, users, seed):
    log, members = logs.review_burst(users, seed)
    graph = read_graph(log, node_type="user")
    assert shipped.analyse(graph).ranks[graph.locate(members)].max() <= len(members)


@pytest.mark.parametrize("rows", [30, 60, 100, 300])
def test_far_values_rank_in_order_in_small_tables(shipped, rows):
    for seed in range(8):
        values = np.random.default_rng(seed).normal(size=(rows, 40))
        values[[0, 1], [0, 1]] = 20, 10
        assert shipped.analyse(Graph.from_edges([], [], rows, values)).top(2).tolist() == [0, 1]


@pytest.mark.parametrize("zeros", [0, 0.6, 0.9])
def test_a_far_value_ranks_first_among_counts_and_zeros(shipped, zeros):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 10))
    values[:, 0] = np.round(0.7 * values[:, 0]) * (rng.random(3000) >= zeros)
    values[7, 0] = 20
    assert shipped.analyse(Graph.from_edges([], [], 3000, values)).ranks[7] == 1


@pytest.mark.parametrize("sizes", [[300] * 3, [100] * 6, [300, 100, 20, 5]])
def test_closed_groups_do_not_hide_each_other(shipped, sizes):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    edges = np.c_[len(group) + graphs.random(6000, rng), np.nonzero(group[:, None] == group)]
    graph = Graph.from_edges(*edges, len(group) + 6000, rng.normal(size=(len(group) + 6000, 8)))
    assert shipped.analyse(graph).ranks[: len(group)].max() <= len(group)
