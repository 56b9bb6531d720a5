"""The sparse grid: the weight and mean of each occupied cell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from onescan.arrays import Floats, Ints, read_only
from onescan.summaries import cell_table
from onescan.summaries.base import Summary
from onescan.summaries.cell_table import EXACT, UNDIVIDED

_NO_WEIGHTS = read_only(np.empty(0))
_SLOTS_PER_CELL = 4


@dataclass
class Grid(Summary):
    """Cells whose sides are powers of two, lengthened whenever the cells outgrow `capacity`.

    That needs no bounds in advance, merges exactly, and spends one cell on a far outlier. Until
    the grid first fills, every distinct row has a cell of its own.

    Cells are `square` where the columns share a unit. Otherwise each axis keeps about the same
    number of occupied intervals, so that units do not matter.

    When the grid coarsens depends on row order, so work on ``within(n)``. With square cells and
    `n` up to half the capacity, that is the same grid for any order, batches and merges. With
    other cells and a quarter of the capacity it is too, unless the rows came sorted *and* fill
    only a small part of their bounding box: then one side may be longer.
    """

    exponents: Ints
    capacity: int
    square: bool
    #: A row for each occupied cell, laid out as `cell_table` says, in order of arrival.
    cells: Floats
    _room: Floats = field(init=False, repr=False)
    _slots: Ints = field(init=False, repr=False)
    _steps: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._rebuild(self.exponents, len(self.cells))

    def __reduce__(self) -> tuple[type[Self], tuple[Ints, int, bool, Floats]]:
        # `cells` is a view of `_room`, which a plain copy would not keep.
        return type(self), (self.exponents, self.capacity, self.square, self.cells)

    @classmethod
    def empty(cls, n_columns: int, capacity: int, *, square: bool) -> Self:
        return cls(np.full(n_columns, EXACT), capacity, square, np.empty((0, 2 * n_columns + 1)))

    @staticmethod
    def bytes_per_cell(n_columns: int) -> int:
        """The most that a cell of capacity costs, while the table is being rebuilt."""
        return 2 * (8 * (2 * n_columns + 1) + 4 * 2 * _SLOTS_PER_CELL)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def corners(self) -> Floats:
        """Each cell's lower corner."""
        return self.cells[:, : len(self.exponents)]

    @property
    def weights(self) -> Floats:
        return self.cells[:, len(self.exponents)]

    @property
    def means(self) -> Floats:
        return self.corners + self.cells[:, len(self.exponents) + 1 :] / self.weights[:, None]

    @property
    def sides(self) -> Floats:
        """The cells' side on each axis; about 1e-301 where values are still exact."""
        return np.ldexp(1.0, self.exponents)

    @property
    def exact(self) -> bool:
        """Whether every distinct row still has a cell of its own."""
        return bool((self.exponents == EXACT).all())

    def spawn(self) -> Self:
        return replace(self, cells=self.cells[:0])

    def add(self, rows: Floats, weights: Floats | None = None) -> None:
        self._fold(rows, _NO_WEIGHTS if weights is None else read_only(weights))

    def merge(self, other: Self) -> None:
        if (other.exponents > self.exponents).any():
            self._rebuild(np.maximum(self.exponents, other.exponents), len(self._room))
        self._fold(other.cells, _NO_WEIGHTS)

    def fade(self, factor: float, least: float) -> None:
        self.cells[:, len(self.exponents) :] *= factor
        if not (kept := self.weights >= least).all():
            self.cells = self.cells[kept]
            self._rebuild(self.exponents, len(self._room))

    def locate(self, rows: Floats) -> Ints:
        """The index of each row's cell, or -1 where that is empty."""
        return cell_table.locate(self._room, self._slots, self._steps, read_only(rows))

    def label(self, rows: Floats, labels: Ints, elsewhere: Callable[[Floats], Ints]) -> Ints:
        """Each row's item of the cells' `labels`; rows in empty cells go to `elsewhere`."""
        found, left = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
        table = self._room, self._slots, self._steps
        n_left = cell_table.label(*table, read_only(rows), labels, found, left)
        if n_left == len(rows):
            return elsewhere(rows)
        if n_left:
            found[left[:n_left]] = elsewhere(rows.take(left[:n_left], axis=0))
        return found

    def within(self, max_cells: int) -> Self:
        """A copy, at the finest resolution that has at most `max_cells` cells."""
        if len(self) <= max_cells:
            return replace(self)
        ladder = self._ladder(max_cells)
        # Bisect; the last rung always fits.
        low, high, best = 0, len(ladder), None
        while low < high:
            middle = (low + high - 1) // 2
            trial = self.spawn()
            trial.cells = self.cells
            if trial._rebuild(ladder[middle], max_cells):
                high, best = middle, trial
            else:
                low = middle + 1
        assert best is not None
        return best

    def _ladder(self, max_cells: int) -> Ints:
        """Ever coarser exponents, among which are the finest that give at most `max_cells`."""
        counts = np.array([cell_table.count_intervals(np.sort(axis)) for axis in self.corners.T])
        if self.square:
            changes = np.flatnonzero((counts[:, 1:] != counts[:, :-1]).any(axis=0)) + 1
            levels = np.repeat(changes[:, None], len(counts), axis=1)
        else:
            allowed = np.exp2(np.arange(8 * max_cells.bit_length(), -1, -1) / 8)
            levels = np.column_stack([np.searchsorted(-axis, -allowed) for axis in counts])
            levels = levels[np.append(True, (levels[1:] != levels[:-1]).any(axis=1))]
        intervals = np.take_along_axis(counts.T, levels, axis=0)
        # Cells number at least the intervals of any axis, and at most their product.
        first = np.argmax(intervals.max(axis=1) <= max_cells)
        last = np.argmax(np.log2(intervals).sum(axis=1) <= np.log2(max_cells) - 1e-9)
        return np.clip(levels[first : last + 1] + EXACT, self.exponents, UNDIVIDED)

    def _fold(self, rows: Floats, weights: Floats) -> None:
        done = 0
        while (done := self._fold_while_room(rows, weights, done)) < len(rows):
            if len(self) < self.capacity:
                wanted = max(2 * len(self), len(self) + len(rows) - done)
                self._rebuild(self.exponents, min(self.capacity, wanted))
            else:
                coarser = self.within(self.capacity // 2)
                self.cells = coarser.cells
                self._rebuild(coarser.exponents, self.capacity)

    def _rebuild(self, exponents: Ints, room: int) -> bool:
        """Move the cells into a new table with these exponents; say whether all fitted."""
        cells, self.exponents = self.cells, exponents
        self._steps = cell_table.steps_of(exponents)
        self._room = np.empty((room, cells.shape[1]))
        self._slots = np.full(1 << (_SLOTS_PER_CELL * room - 1).bit_length(), -1, np.int32)
        self.cells = self._room[:0]
        return self._fold_while_room(cells, _NO_WEIGHTS, 0) == len(cells)

    def _fold_while_room(self, rows: Floats, weights: Floats, start: int) -> int:
        n_cells, done = cell_table.fold(
            self._room, self._slots, len(self), self._steps, read_only(rows), weights, start
        )
        self.cells = self._room[:n_cells]
        return done
