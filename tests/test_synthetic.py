import numpy as np
import pytest
import scipy.sparse as sp

from owleye import synthetic


def matrices(graph):
    starts, nodes = graph.neighbours()
    adjacency = sp.csr_matrix((np.ones(len(nodes)), nodes, starts), (graph.num_nodes,) * 2)
    return adjacency.toarray(), sp.csr_matrix(graph.features).toarray()


@pytest.mark.parametrize("layout", synthetic.LAYOUTS)
@pytest.mark.parametrize("features", [*synthetic.FEATURES, None])
def test_graphs_are_seeded_and_as_asked(layout, features):
    one, same, other = (
        synthetic.generate(400, layout=layout, features=features, width=40, rate=0.05, seed=seed)
        for seed in (1, 1, 2)
    )
    assert all(map(np.array_equal, matrices(one.graph), matrices(same.graph)))
    assert not np.array_equal(matrices(one.graph)[0], matrices(other.graph)[0])
    assert one.graph.features.shape == (400, 40 if features else 0)
    assert one.graph.labels.sum() == 20
    np.testing.assert_array_equal(one.graph.labels, one.families != "")
    assert 4 < 2 * one.graph.num_edges / 400 < 14


@pytest.mark.parametrize("family", synthetic.FAMILIES)
@pytest.mark.parametrize("features", ["table", "words"])
def test_a_family_changes_its_nodes_and_no_others(family, features):
    graph = synthetic.background(300, features=features, width=50, seed=3)
    before = matrices(graph)
    planted = synthetic.plant(graph, [family], rate=0.1, seed=1)
    edges, values = (old != new for old, new in zip(before, matrices(planted.graph), strict=True))
    normal = planted.graph.labels == 0
    assert not edges[normal][:, normal].any() and not values[normal].any()
    assert (values if synthetic.FAMILIES[family].needs_features else edges)[~normal].any(axis=1).mean() > 0.8
    assert all(map(np.array_equal, before, matrices(graph)))


@pytest.mark.parametrize("wrong", [{"layout": "grid"}, {"families": ["ufo"]}, {"rate": 0}, {"nodes": 1}])
def test_wrong_requests_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        synthetic.generate(**wrong)


@pytest.mark.parametrize("layout", synthetic.LOG_LAYOUTS)
def test_logs_are_seeded_and_keep_their_groups(layout):
    one, same, other = (synthetic.generate_log(500, layout=layout, rate=0.1, seed=seed) for seed in (1, 1, 2))
    assert one.graph.event_table().equals(same.graph.event_table())
    assert not one.graph.event_table().equals(other.graph.event_table())
    assert sorted(np.concatenate(one.groups)) == np.flatnonzero(one.graph.labels).tolist()
    assert all(len(set(one.families[group])) == 1 for group in one.groups)
    assert 45 <= one.graph.labels.sum() <= 75
    assert (np.diff(one.graph.log.times) >= 0).all()  # or the planted events would be the last rows


@pytest.mark.parametrize("family", synthetic.LOG_FAMILIES)
def test_a_family_changes_the_events_of_its_groups_and_no_others(family):
    logs = (synthetic.background_log(300, layout="cards", seed=seed) for seed in range(50))
    with_devices = (log for log in logs if "device" in log.type_names)
    log = next(with_devices) if family == "shared_device" else synthetic.background_log(300, seed=1)
    before = log.event_table()
    planted = synthetic.plant(log, [family], rate=0.05, seed=1)
    assert log.event_table().equals(before)
    both = before.merge(planted.graph.event_table(), how="outer", indicator=True).query("_merge != 'both'")
    members = log.ids[planted.graph.labels == 1]
    assert (both.source.isin(members) | both.target.isin(members)).all()
    assert set(members) <= {*both.source, *both.target}


def test_a_planted_cycle_closes_in_time_order():
    log = synthetic.background_log(300, seed=1)
    planted = synthetic.plant(log, ["cycle"], rate=0.001, seed=2)
    (group,) = planted.groups
    new = log.event_table().merge(planted.graph.event_table(), how="right", indicator=True)
    first = new.query("_merge == 'right_only'").drop_duplicates("source")
    assert first.source.tolist() == log.ids[group].tolist()
    assert first.target.tolist() == np.roll(log.ids[group], -1).tolist()


def test_a_family_that_a_log_cannot_hold_is_refused_and_one_of_graphs_uses_its_totals():
    reviews = synthetic.background_log(300, layout="reviews")
    with pytest.raises(ValueError, match="'mule' is not one of review_burst"):
        synthetic.plant(reviews, ["mule"])
    plain = synthetic.plant(reviews, ["outlier"]).graph
    assert plain.events is None and "rating total out" in plain.columns
