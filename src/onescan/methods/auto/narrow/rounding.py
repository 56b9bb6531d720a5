"""Undoing stripes: the gaps that rounding leaves between a column's values are not valleys."""

import numpy as np

from onescan.arrays import Floats, Ints
from onescan.methods.auto.narrow.space import Space
from onescan.methods.auto.steps import even_steps
from onescan.summaries.cell_table import EXACT
from onescan.summaries.grid import Grid

# Steps make stripes once they are this many times another column's.
_COARSER = 2.5
_FEWEST_COPIES, _MOST_COPIES = 12, 3000
_GOLDEN = (np.sqrt(5) - 1) / 2


def unrounded_means(grid: Grid) -> Floats:
    """The cells' means, spread over their steps in a column such as an age or a count."""
    means, exact = grid.means, grid.exponents == EXACT
    steps, coarseness = np.zeros((2, len(exact)))
    steps[exact], n_values = even_steps(grid.corners[:, exact])
    coarseness[exact] = np.where(n_values == 1, np.inf, (steps[exact] > 0) / n_values)
    for axis in np.flatnonzero(coarseness > _COARSER * coarseness.min()):
        means[:, axis] += steps[axis] * (_scatter(grid, int(axis)) - 0.5)
    return means


def unrounded_copies(places: Floats, weights: Floats) -> tuple[Ints, Floats] | None:
    """A sample spread over the steps of much repeated values, and each copy's original.

    On a bare lattice, distances say nothing of the density. None if the values are no steps.
    """
    if len(places) > _MOST_COPIES or weights.mean() < 2:
        return None
    steps = even_steps(places)[0]
    if not steps.all():
        return None
    # A rare value gets a few copies too, since one heavy copy would pass for a tight group.
    least = np.minimum(weights, min(_FEWEST_COPIES, _MOST_COPIES // len(places)))
    counts = np.ceil(np.maximum(weights * min(1, _MOST_COPIES / weights.sum()), least)).astype(int)
    originals = np.arange(len(places)).repeat(counts)
    shifts = np.random.default_rng(0).triangular(-1, 0, 1, (len(originals), len(steps)))
    return originals, places[originals] + steps * shifts


def spread_in_long_cells(grid: Grid, means: Floats, space: Space) -> None:
    """Move `means` along their cells where those are oblong in `space`, as near a pole."""
    if grid.exact:
        return
    if space.sphere:
        oblong = {0: np.abs(means[:, 0]) > np.degrees(np.arccos(1 / _COARSER))}
    else:
        divided = grid.exponents[space.columns] > EXACT
        sides = (grid.sides[space.columns] * space.factors)[divided]
        long = space.columns[divided][(sides > _COARSER * sides.min(initial=1)) & (sides < 1)]
        oblong = dict.fromkeys(long, np.True_)
    for axis, cells in oblong.items():
        if cells.any():
            spread = grid.corners[:, axis] + grid.sides[axis] * _scatter(grid, axis)
            means[:, axis] = np.where(cells, spread, means[:, axis])


def _scatter(grid: Grid, axis: int) -> Floats:
    """A number from 0 to 1 for each cell, such that any stretch of a stripe has them all."""
    shares = np.empty(len(grid))
    shares[np.lexsort(np.roll(grid.corners.T, -1 - axis, axis=0))] = np.arange(len(grid)) * _GOLDEN
    return shares % 1
