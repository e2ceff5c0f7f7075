import numpy as np
import pytest

from owleye.arrays import sorting

SIZES = pytest.mark.parametrize("count", [0, 1, 2, 31, 32, 33, 65, 1000])


@SIZES
@pytest.mark.parametrize("owners", [1, 20, 2**31 - 1])
def test_lexical_order_is_lexsort(count, owners):
    rng = np.random.default_rng(count)
    keys = (
        rng.choice(rng.integers(owners, size=20), count),
        rng.choice([-np.inf, -2.5, -0.0, 0.0, 1e-300, 7, np.inf, np.nan, -np.nan], count),
        rng.choice(np.array([0, 5, 2**63, 2**64 - 1], np.uint64), count),
        rng.integers(-2, 2, count, np.int32),
    )
    np.testing.assert_array_equal(sorting.lexical_order(*keys), np.lexsort(keys[::-1]))


@SIZES
@pytest.mark.parametrize("kinds", [1, 5, 10**6])
def test_distinct_values_and_equal_hashes(count, kinds):
    rng = np.random.default_rng(count)
    hashes = rng.choice(rng.integers(2**64, size=min(kinds, 2000), dtype=np.uint64), count)
    assert sorting.sort(hashes.copy()).tolist() == sorted(hashes.tolist())
    assert sorting.distinct(hashes).tolist() == sorted(set(hashes.tolist()))
    starts, order = sorting.equal_hashes(hashes)
    found = [order[starts[at] : starts[at + 1]].tolist() for at in range(len(starts) - 1)]
    assert found == [np.flatnonzero(hashes == each).tolist() for each in np.unique(hashes)]
    near = hashes[:3] + np.array([0, 0, 2**40], np.uint64)[:count]
    np.testing.assert_array_equal(sorting.places_among(hashes, near), np.flatnonzero(np.isin(hashes, near)))


@pytest.mark.parametrize("margin", [0, 3, 1024])
@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).normal(size=501),
        np.r_[np.nan, np.random.default_rng(0).integers(3, size=400), np.nan],
        np.arange(640) % 41 * 1.0,  # the sample holds only zeros
        np.ones(100),
        np.array([4.0]),
    ],
)
def test_quantiles_are_exact_whatever_the_sample_says(values, margin, monkeypatch):
    monkeypatch.setattr(sorting, "_MARGIN", margin)
    shares = [0, 0.01, 0.5, 0.99, 1]
    np.testing.assert_allclose(sorting.quantiles(values, shares), np.nanquantile(values, shares), rtol=1e-14)


def test_no_value_has_no_median():
    assert np.isnan(sorting.median(np.array([np.nan])))


def test_the_inverse_of_an_order():
    order = np.random.default_rng(0).permutation(100)[:70]
    assert sorting.inverse(order, 100).tolist() == [
        order.tolist().index(at) if at in order else -1 for at in range(100)
    ]


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64, np.float64])
@pytest.mark.parametrize("count, low, high", [(0, 0, 1), (1, 5, 6), (3000, -70, 900), (50, 0, 2**30)])
def test_keys_are_numbered_as_unique_numbers_them(dtype, count, low, high):
    keys = np.random.default_rng(0).integers(low, high, count).astype(dtype)
    keys += 2**40 if dtype == np.int64 else 0
    for found, expected in zip(sorting.numbered(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert sorting.numbered(keys)[0].dtype == dtype
