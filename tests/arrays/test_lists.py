import ctypes

import numpy as np
import pytest

from owleye.arrays import lists


@pytest.mark.parametrize(("entries", "count"), [(0, 0), (0, 3), (5, 40), (300, 7), (300, 90)])
def test_lists_against_loops(entries, count):
    rng = np.random.default_rng(0)
    owners, values = rng.integers(max(count, 1), size=entries), rng.normal(size=(entries, 6))
    starts, order = lists.grouped(owners, count)
    each = [np.flatnonzero(owners == at) for at in range(count)]
    assert [order[starts[at] : starts[at + 1]].tolist() for at in range(count)] == [
        it.tolist() for it in each
    ]
    assert lists.counted(np.r_[owners, -1], count).tolist() == [*map(len, each)]
    assert lists.owners_of(starts).tolist() == sorted(owners)
    for kind in np.float32, np.float64:
        given, first = values.astype(kind), values[:, 0].astype(kind)
        sums, largest = [given[it].sum(0) for it in each], [max(first[it], default=np.nan) for it in each]
        np.testing.assert_allclose(lists.sums(starts, given, order), np.reshape(sums, (-1, 6)), atol=1e-5)
        np.testing.assert_allclose(lists.sums(starts, given[order]), np.reshape(sums, (-1, 6)), atol=1e-5)
        np.testing.assert_array_equal(lists.largest(starts, first, order), largest)
    _, heads = lists.slices(order, starts[:-1], np.minimum(np.diff(starts), 2))
    assert heads.tolist() == [at for it in each for at in it[:2]]


def test_sums_of_hashes_wrap_round():
    assert lists.sums(np.array([0, 2], np.int32), np.array([2**32 - 1, 3], np.uint32)).tolist() == [2]


@pytest.mark.parametrize("owner", [-1, 3])
def test_an_owner_out_of_range_is_refused(owner):
    with pytest.raises(IndexError):
        lists.grouped(np.array([0, owner]), 3)


@pytest.mark.parametrize("starts", [np.array([0, 1], np.int64), np.array([0, 9, 1], np.int32)[::2]])
def test_a_loop_refuses_an_array_that_it_would_misread(starts):
    with pytest.raises(ctypes.ArgumentError):
        lists.owners_of(starts)
