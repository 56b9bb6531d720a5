"""The space in which distances are taken: columns' units, and rows as directions."""

import numpy as np

from onescan.arrays import Bools, Floats, read_only
from onescan.jit import fast_kernel
from onescan.methods.auto.steps import even_steps
from onescan.methods.auto.wide.neighbours import squared_distances

# Columns share a unit if this share of them have a range within this factor of the median.
_MOST, _ALIKE = 0.7, 2.0
# Even then, a column this many times wider or narrower has a unit of its own.
_FOREIGN = 12.0
_TRIM, _SELDOM = 0.005, 0.1
# A column with so few levels in so many rows has steps, each at most this share of the distance
# to a row's near neighbours.
_MOST_LEVELS, _LEVEL_ROWS, _STEP = 6, 512, 0.5
# Rows enough to measure a range, and the spread that is only rounding, relative to the values.
_ROWS, _ROUNDING = 2048, 1e-14


def column_factors(rows: Floats, weights: Floats, scale: str | bool) -> Floats:
    """What to multiply each column by. `rows` are in random order.

    ``"auto"`` gives every column the same range. A range, unlike a deviation, does not shrink
    the very columns in which clusters lie apart, nor blow up those that are seldom non-zero.
    Where most ranges are alike already, the columns are taken to share a unit.

    >>> rows = np.array([[0.0, 0, 0, 0, 0], [2, 3, 4, 4, 4000]])
    >>> column_factors(rows, np.ones(2), "auto").tolist()
    [1.0, 1.0, 1.0, 1.0, 0.001]
    """
    factors = np.ones(rows.shape[1])
    if scale is False:
        return factors
    if scale is True:
        offsets = rows - np.average(rows, axis=0, weights=weights)
        spreads = np.sqrt(np.average(offsets**2, axis=0, weights=weights))
    else:
        spreads = _ranges(rows)
    varies = spreads > np.maximum(_ROUNDING * np.abs(rows[0]), 1e-140)
    if not varies.any():
        return factors
    usual = float(np.median(spreads[varies]))
    factors[varies] = usual / spreads[varies]
    unlike = np.maximum(factors, 1 / factors)
    if scale is not True and np.mean(unlike[varies] <= _ALIKE) >= _MOST:
        # A column that is seldom non-zero has shown too little of its range to be enlarged.
        sampled = rows[:_ROWS]
        seldom = np.mean(sampled != np.median(sampled[:63], axis=0), axis=0) < _SELDOM
        factors[(unlike < _FOREIGN) | (seldom & (factors > 1))] = 1.0
    if scale is not True:
        _shrink_steps(factors, rows, varies)
    return factors


def scaled(rows: Floats, factors: Floats) -> Floats:
    """The rows times their columns' factors, with no copy where those are all 1."""
    return rows * factors if np.count_nonzero(factors != 1) else rows


def _shrink_steps(factors: Floats, rows: Floats, varies: Bools) -> None:
    """Bring the levels of flags and ratings as near each other as neighbours are in the rest.

    Such a column has a gap at every step, whatever the rows are like. It should add to the
    evidence for a cluster, but not cut every cluster into one for each level.
    """
    levels = even_steps(rows[:_LEVEL_ROWS])[1]
    stepped = varies & (levels <= _MOST_LEVELS)
    smooth = varies & ~stepped
    if not stepped.any() or 3 * smooth.sum() < varies.sum():
        return
    steps = np.array([np.ptp(column) for column in rows[:, stepped].T])
    steps /= np.maximum(levels[stepped] - 1, 1)
    most = _STEP * _spacing(rows[:_ROWS, smooth] * factors[smooth]) or np.inf
    factors[stepped] = np.minimum(factors[stepped], most / steps)


def unrounded(points: Floats) -> Floats:
    """The points, spread over their steps in columns such as an age or a count.

    Where a step is as long as the way to a neighbour, each value would be a cluster of its own.
    """
    steps, levels = even_steps(points[:_LEVEL_ROWS])
    # Columns of fewer levels have been shrunk instead.
    rounded = (steps > 0) & (levels > _MOST_LEVELS)
    if rounded.any():
        rounded &= steps > _STEP / 2 * _spacing(points[:_ROWS])
    if not rounded.any():
        return points
    return points + np.where(rounded, steps, 0) * np.random.default_rng(0).random(points.shape)


def _spacing(points: Floats) -> float:
    """The usual distance to a point's fifth nearest."""
    nearest = np.sort(squared_distances(points[:64], points))[:, min(5, len(points) - 1)]
    return float(np.sqrt(np.median(nearest)))


def _ranges(rows: Floats) -> Floats:
    """Each column's range, which a few wild values can at most double."""
    ordered = np.ascontiguousarray(rows[:_ROWS].T)
    ordered.sort()
    trim = int(_TRIM * ordered.shape[1] + 0.9)
    whole, inner = ordered[:, -1] - ordered[:, 0], ordered[:, -1 - trim] - ordered[:, trim]
    return np.where(inner > 0, np.minimum(whole, 2 * inner), whole)


def directions(rows: Floats) -> tuple[Floats, Bools]:
    """Rows scaled to length 1, between which distance ranks as the cosine does; and which are 0.

    >>> units, zero = directions(np.array([[3.0, 4.0], [0.0, 0.0]]))
    >>> units.round(9).tolist(), zero.tolist()
    ([[0.6, 0.8], [0.0, 0.0]], [False, True])
    """
    units, zero = np.empty(rows.shape), np.empty(len(rows), bool)
    _fill_directions(read_only(np.ascontiguousarray(rows)), units, zero)
    return read_only(units), zero


@fast_kernel
def _fill_directions(rows: Floats, units: Floats, zero: Bools) -> None:
    for row in range(len(rows)):
        length_sq = 0.0
        for column in range(rows.shape[1]):
            length_sq += rows[row, column] ** 2
        zero[row] = length_sq == 0
        factor = 1 / np.sqrt(length_sq) if length_sq else 0.0
        for column in range(rows.shape[1]):
            units[row, column] = rows[row, column] * factor
