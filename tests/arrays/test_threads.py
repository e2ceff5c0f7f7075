import threading

import numpy as np
import pytest

from owleye.arrays import threads


def test_results_keep_their_order_and_work_is_not_shared_twice():
    found = threads.each(lambda at: (at, threads.count()), range(50))
    assert found == [(at, 1) for at in range(50)]


def test_every_thread_takes_part():
    together = threading.Barrier(threads.count(), timeout=60)
    assert sorted(threads.each(lambda _: together.wait(), range(together.parties))) == [
        *range(together.parties)
    ]


@pytest.mark.parametrize("failing", [0, 1, 49])
def test_an_error_on_any_thread_reaches_the_caller(failing):
    before = threads.count()
    with pytest.raises(ZeroDivisionError):
        threads.each(lambda at: 1 / (at - failing), range(50))
    assert threads.count() == before


@pytest.mark.parametrize("count", [0, 1, 16, 17, 200])
def test_chunked_operations_are_those_of_numpy(count):
    rng = np.random.default_rng(count)
    values, rows = rng.random(count), rng.random((count, 3))
    indices, gone = rng.integers(-count, max(count, 1), count), np.flatnonzero(values < 0.3)
    np.testing.assert_array_equal(threads.rowwise(np.multiply, rows, values[:, None]), rows * values[:, None])
    np.testing.assert_array_equal(threads.take(rows, indices), rows[indices])
    np.testing.assert_array_equal(threads.where(lambda part: part < 0.3, values), gone)
    np.testing.assert_array_equal(threads.cast(values * 9, np.int32), (values * 9).astype(np.int32))
    assert threads.extremes(np.r_[values, 0.5]) == (min([*values, 0.5]), max([*values, 0.5]))
    for in_place in False, True:
        np.testing.assert_array_equal(threads.without(values.copy(), gone, in_place), values[values >= 0.3])


def test_list_chunks_cover_every_list_once_and_give_a_hub_its_own():
    starts = np.cumsum([0, *[0] * 30, 3, 3, 500, *[2] * 40], dtype=np.int32)
    parts = threads.list_chunks(starts)
    assert [at for part in parts for at in range(part.start, part.stop)] == [*range(len(starts) - 1)]
    assert sorted(starts[part.stop] - starts[part.start] for part in parts)[-2] <= threads.CHUNK
