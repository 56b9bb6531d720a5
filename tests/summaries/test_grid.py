import numpy as np
import pandas as pd
import pytest

from onescan.summaries.grid import Grid


def grid_of(rows, capacity=256, square=True, weights=None):
    grid = Grid.empty(rows.shape[1], capacity, square=square)
    grid.add(rows, weights)
    return grid


def table_of(grid):
    table = np.column_stack([grid.corners, grid.weights, grid.means])
    return table[np.lexsort(grid.corners.T[::-1])]


@pytest.mark.parametrize("square", [True, False])
@pytest.mark.parametrize("width", [1, 2, 4])
def test_cells_match_a_plain_grouping(square, width):
    random = np.random.default_rng(width)
    rows, weights = random.standard_t(2, (5000, width)), random.uniform(0.1, 3, 5000)
    grid = grid_of(rows, square=square, weights=weights)
    corners = np.floor(rows / grid.sides) * grid.sides
    sums = pd.DataFrame(np.column_stack([weights, rows * weights[:, None]]))
    sums = sums.groupby(list(corners.T)).sum().reset_index().to_numpy(copy=True)
    sums[:, width + 1 :] /= sums[:, [width]]
    assert len(grid) <= grid.capacity
    np.testing.assert_allclose(table_of(grid), sums, atol=1e-9)
    assert np.array_equal(grid.corners[grid.locate(rows)], corners)


@pytest.mark.parametrize("seed", range(5))
def test_any_order_batches_and_merges_settle_on_one_grid(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(4000, 2)) * random.uniform(0.01, 100)
    first, *others = map(grid_of, np.split(rows[rows[:, 0].argsort()], [3, 900, 2500]))
    for other in others:
        first.merge(other)
    np.testing.assert_allclose(table_of(first.within(128)), table_of(grid_of(rows).within(128)))


def test_few_rows_are_kept_exactly():
    rows = np.array([[1e-200, 0.0], [2e-200, -0.0], [1e150, 5], [2e-200, 0.0]])
    grid = grid_of(rows)
    assert grid.exact
    assert grid.weights.tolist() == [1, 2, 1]
    assert np.array_equal(grid.means, rows[:3])
    assert grid.locate(np.array([[3e-200, 0]])).tolist() == [-1]


def test_a_far_outlier_costs_one_cell():
    rows = np.random.default_rng(0).uniform(size=(5000, 2))
    plain, wide = grid_of(rows).within(100), grid_of(np.vstack([rows, [1e12, -1e12]])).within(100)
    assert np.array_equal(plain.sides, wide.sides)
    assert len(wide) == len(plain) + 1


@pytest.mark.parametrize("n_unseen", [0, 7, 20])
def test_rows_take_their_cells_label_and_the_rest_go_elsewhere(n_unseen):
    known = np.arange(40.0).reshape(20, 2)
    rows, unseen = known.copy(), np.random.default_rng(0).permutation(20) < n_unseen
    rows[unseen] += 0.5
    labels = grid_of(known).label(
        rows, np.arange(20, dtype=np.int32), lambda rest: -rest[:, 1] // 1
    )
    assert labels.tolist() == np.where(unseen, -rows[:, 1] // 1, np.arange(20)).tolist()
