import numpy as np
import pytest

from onescan.summaries.extremes import Extremes


def summarise(rows, weights=None):
    extremes = Extremes.empty(rows.shape[1])
    extremes.add(rows, weights)
    return extremes


@pytest.mark.parametrize("decimals", [0, 2, 9])
def test_ends_are_the_outermost_distinct_values(decimals):
    random = np.random.default_rng(decimals)
    rows, weights = random.normal(size=(3000, 3)).round(decimals), random.integers(1, 5, 3000) * 1.0
    extremes = summarise(rows, weights)
    for column in range(3):
        values, place = np.unique(rows[:, column], return_inverse=True)
        table = np.array([values, np.bincount(place, weights)])
        assert np.array_equal(extremes.end(column, high=False), table[:, :128])
        assert np.array_equal(extremes.end(column, high=True), table[:, ::-1][:, :128])


def test_order_and_merges_change_nothing():
    rows = np.random.default_rng(0).normal(size=(5000, 2)).round(2)
    whole, merged = summarise(rows), summarise(rows[:0])
    for part in np.array_split(rows[np.argsort(rows[:, 0])], 7):
        shard = merged.spawn()
        shard.add(part)
        merged.merge(shard)
    assert np.array_equal(merged.values, whole.values, equal_nan=True)
    assert np.array_equal(merged.weights, whole.weights)


def test_bounds_pass_over_missing_and_infinite_values():
    rows = np.array([[np.nan, np.nan], [-np.inf, np.nan], [2, np.inf], [-1, np.nan], [np.inf] * 2])
    np.testing.assert_array_equal(summarise(rows).bounds(), [[-1, 2], [np.nan, np.nan]])


def test_drawn_values_are_a_fair_draw_of_the_distinct_ones():
    values = np.random.default_rng(0).lognormal(size=20_000)
    drawn = summarise(np.append(values, np.zeros(20_000))[:, None]).drawn(0)
    assert len(set(drawn)) == 128
    assert set(drawn) <= {0, *values}
    ranks = np.searchsorted(np.sort(values), drawn) / len(values)
    assert np.abs(ranks - np.linspace(0, 1, 128)).max() < 0.15


def test_distinct_values_are_counted():
    rows = np.arange(60_000.0)[:, None] % [1, 127, 1000, 60_000]
    counts = summarise(rows).n_distinct()
    assert counts[:2].tolist() == [1, 127]
    assert counts[2:] == pytest.approx([1000, 60_000], rel=0.25)
