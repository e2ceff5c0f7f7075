"""Each partitioned form gives what NumPy, or the form for one machine, gives."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from owleye import ranking
from owleye.arrays import lists, sorting
from owleye.arrays.operations import gathered
from owleye.cluster.exchange import exchange, whole
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned
from owleye.statistics.groups import components
from tests.cluster.inline import InlineWorkers


@pytest.fixture(params=[0, 1, 2, 3])
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def cut(rng):
    """Partitions an array at random places, so that some partitions are empty."""
    workers = InlineWorkers(5)

    def partitioned(values):
        cuts = np.sort(rng.choice([0, len(values), *rng.integers(len(values) + 1, size=6)], 4))
        return Partitioned.of(workers, workers.map(whole, np.split(values, cuts)))

    return partitioned


@pytest.mark.parametrize("size", [10, 3000, 10**6])
@pytest.mark.parametrize("senders, receivers", [(1, 1), (3, 5), (40, 36)])
def test_each_receiver_gets_its_rows_in_the_order_of_the_senders(rng, senders, receivers, size):
    counts, workers = rng.integers(0, 8, (senders, receivers)), InlineWorkers(1, size)
    counts[:, 0] = 0
    rows = [[(i, j, at) for j in range(receivers) for at in range(counts[i, j])] for i in range(senders)]
    blocks = workers.map(whole, [np.array(own, int).reshape(-1, 3) for own in rows])
    pieces = exchange(workers, blocks, counts)
    assert senders < 30 or workers.tasks < 0.6 * np.count_nonzero(counts)
    for j, received in enumerate(workers.results(whole, pieces)):
        assert received.tolist() == [[*row] for own in rows for row in own if row[1] == j]


def test_rows_are_taken_and_put_by_any_kind_of_index(rng, cut):
    values, indices, mask = rng.random((60, 2)), rng.integers(60, size=200), rng.random(60) < 0.4
    ours = cut(values)
    for key, theirs in (cut(indices), indices), (cut(mask), mask), (slice(17), slice(17)):
        np.testing.assert_array_equal(gathered(ours[key]), values[theirs])
    np.testing.assert_array_equal(ours[np.r_[indices, -1]], values[np.r_[indices, -1]])
    some, new = rng.permutation(60)[:25], rng.random((25, 2))
    ours[cut(some)], values[some] = cut(new), new
    ours[cut(mask)] += 1
    values[mask] += 1
    ours[some[:3]], values[some[:3]] = new[3:6], new[3:6]
    np.testing.assert_array_equal(gathered(ours), values)


@pytest.mark.parametrize("ufunc", [np.add, np.maximum, np.fmax, np.minimum])
def test_repeated_indices_all_count(rng, cut, ufunc):
    totals, indices, values = np.full(20, 5.0), rng.integers(20, size=300), rng.integers(10, size=300) * 1.0
    ours = cut(totals)
    ufunc.at(ours, cut(indices), cut(values))
    ufunc.at(totals, indices, values)
    np.testing.assert_array_equal(gathered(ours), totals)


def test_sorts_and_what_follows_from_them(rng, cut):
    values, probes = rng.integers(12, size=400) * rng.choice([1.0, 0.37], 400), rng.integers(-1, 14, 50) * 1.0
    ours, shares = cut(values), [0, 0.013, 0.5, 0.77, 1]
    np.testing.assert_array_equal(gathered(np.sort(ours)), np.sort(values))
    np.testing.assert_array_equal(gathered(np.unique(ours)), np.unique(values))
    np.testing.assert_array_equal(gathered(ranking.ranks(ours)), rankdata(-values, "min"))
    for method in "linear", "nearest":
        np.testing.assert_allclose(
            np.quantile(ours, shares, method=method), np.quantile(values, shares, method=method)
        )
    for side in "left", "right":
        found = np.searchsorted(np.sort(ours), cut(probes), side)
        np.testing.assert_array_equal(gathered(found), np.sort(values).searchsorted(probes, side))
    counts = rng.integers(4, size=400)
    np.testing.assert_array_equal(
        gathered(sorting.lexical_order(cut(counts), ours)), np.lexsort((values, counts))
    )


def test_one_value_throughout_is_still_shared_among_the_partitions(cut):
    assert max(np.sort(cut(np.ones(1000))).length.sizes) < 220
    assert max(sorting.lexical_order(cut(np.zeros(1000, int))).length.sizes) < 300


def test_equal_hashes_are_found_across_partitions(rng, cut):
    hashes = rng.choice(rng.integers(2**64, size=15, dtype=np.uint64), 200)
    values, same = rng.random(200), hashes[:, None] == hashes
    np.testing.assert_array_equal(gathered(sorting.copies(cut(hashes))), same.sum(axis=1))
    np.testing.assert_array_equal(
        gathered(sorting.earlier_copies(cut(hashes))), np.tril(same, -1).sum(axis=1)
    )
    found = sorting.largest_among_equal(cut(hashes), cut(values))
    np.testing.assert_array_equal(gathered(found), (same * values).max(axis=1))


def test_lists_are_whole_in_their_owners_partitions(rng, cut):
    owners, values = rng.integers(30, size=300), rng.random(300)
    starts, order = lists.grouped(cut(owners), cut(np.zeros(33)).length)
    np.testing.assert_array_equal(gathered(order), np.argsort(owners, kind="stable"))
    np.testing.assert_allclose(
        gathered(lists.sums(starts, cut(values), order)), np.bincount(owners, values, 33)
    )


def test_a_long_chain_is_one_component(rng, cut):
    chain = rng.permutation(300).astype(np.int32)
    kept = rng.random(299) < 0.97
    ones, others = chain[:-1][kept], chain[1:][kept]
    found = gathered(components(cut(chain).length, cut(ones), cut(others))[1])
    expected = connected_components(sp.coo_matrix((np.ones(len(ones)), (ones, others)), (300, 300)), False)[1]
    np.testing.assert_array_equal(np.unique(found, return_inverse=True)[1], expected)


@pytest.mark.parametrize("whole_of", [np.asarray, list, pickle.dumps, np.cumsum, bool])
def test_no_process_gets_a_whole_array_by_accident(cut, whole_of):
    with pytest.raises(TypeError):
        whole_of(cut(np.arange(10)))


@pytest.mark.parametrize(
    "question",
    [
        lambda it, own: it.argmax(),
        lambda it, own: (it > 1).argmax(),
        lambda it, own: (it > 99).argmax(),
        lambda it, own: gathered(it[:-3]),
        lambda it, own: gathered(it[:99]),
        lambda it, own: it[own > 1],
        lambda it, own: it[[-40, 39]],
        lambda it, own: gathered(np.isin(it, own[:3])),
    ],
)
def test_a_users_question_about_the_scores_gets_numpys_answer(rng, cut, question):
    values = rng.normal(size=40).round(1)
    np.testing.assert_array_equal(question(cut(values), values), question(values, values))


@pytest.mark.parametrize(
    "question, error",
    [
        (lambda it: it[5:], TypeError),
        (lambda it: it[::-1], TypeError),
        (lambda it: it[1.5], TypeError),
        (lambda it: it[np.ones(7, bool)], TypeError),
        (lambda it: it[-41], IndexError),
        (lambda it: it[40], IndexError),
        (lambda it: it.sum(initial=5), TypeError),
        (lambda it: np.column_stack([it, it]).max(axis=1), TypeError),
        (np.subtract.reduce, TypeError),
        (lambda it: np.where(it > 0), TypeError),
        (lambda it: np.isin(it, -it), TypeError),
        (lambda it: np.isin([1, 2], it), TypeError),
        (lambda it: np.quantile(it, 0.3, method="higher"), TypeError),
        (lambda it: np.hstack([it, it]), ValueError),
    ],
)
def test_a_question_that_the_partitions_would_answer_wrongly_is_refused(cut, question, error):
    with pytest.raises(error):
        question(cut(np.arange(40.0)))


def test_a_worker_gets_a_length_as_a_plain_number():
    length = pickle.loads(pickle.dumps(Length.even(InlineWorkers(1), 10, 3)))
    assert type(length) is int and length == 10
