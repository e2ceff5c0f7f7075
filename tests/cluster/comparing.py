"""A partitioned graph against the one that one machine reads."""

import numpy as np
import scipy.sparse as sp

from owleye.arrays.operations import gathered


def assert_same(found, wanted):
    if wanted is None:
        assert found is None
        return
    found, wanted = (it.toarray() if sp.issparse(it) else it for it in (gathered(found), wanted))
    assert found.dtype == wanted.dtype
    np.testing.assert_array_equal(found, wanted)


def assert_same_events(found, wanted):
    assert (found is None) == (wanted is None)
    if wanted is not None:
        for name in "sources", "targets", "times", "relations", "missing":
            assert_same(getattr(found, name), getattr(wanted, name))
        assert (found.relation_names, [*found.values]) == (wanted.relation_names, [*wanted.values])
        for name, values in wanted.values.items():
            assert_same(found.values[name], values)


def assert_same_graph(found, wanted):
    for name in (
        "name",
        "columns",
        "type_names",
        "listed_type",
        "roles",
        "is_window",
        "num_listed",
        "num_edges",
    ):
        assert getattr(found, name) == getattr(wanted, name), name
    assert sorted(found.notes) == sorted(wanted.notes)
    for name in "ids", "types", "features", "described":
        assert_same(getattr(found, name), getattr(wanted, name))
        assert getattr(found, name) is None or getattr(found, name).length.sizes == found.num_nodes.sizes
    assert_same(np.diff(found.neighbours()[0]), np.diff(wanted.neighbours()[0]))
    assert_same(found.neighbours()[1], wanted.neighbours()[1])
    assert_same_events(found.events, wanted.log)
    history = wanted.log and wanted.history
    assert_same_events(found.history and found.history.events, history and history.events)
    assert not history or (found.history.start, found.history.since) == (history.start, history.since)
