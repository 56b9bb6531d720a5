"""The nearest of some centres to each row."""

from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.spatial import KDTree

from onescan.arrays import Array, Floats, Ints, read_only
from onescan.lanes import (
    LANES,
    ROOMY,
    TILE,
    aligned_zeros,
    bare_kernel,
    inlined,
    larger,
    load,
    magnitude,
    prefetch,
    smaller,
    spread,
    store,
    turn_tile,
    where_less,
)

# Beyond this many centres, in this few columns, a k-d tree beats trying them all.
_MANY_CENTRES, _FEW_COLUMNS = 4096, 6
# So few rows do not repay preparing a search in float32.
_FEW_ROWS, _FEW_VALUES = 512, 4096
_LINE_VALUES = 8


class NearestCentre:
    """A look-up by Euclidean distance. A row's answer never depends on the rows beside it.

    It costs rows x centres x columns / 30 nanoseconds or so, and releases the GIL.

    >>> NearestCentre(np.array([[0.0, 0.0], [4.0, 0.0]])).query(np.array([[3.0, 1.0]]))
    (array([1], dtype=int32), array([2.]))
    """

    def __init__(self, centres: Floats) -> None:
        many = len(centres) > _MANY_CENTRES and centres.shape[1] <= _FEW_COLUMNS
        self._tree, self._count = KDTree(centres) if many else None, len(centres)
        self._centres = np.vstack([centres, centres[: len(centres) % 2]]).astype(float, order="C")

    def query(self, rows: Floats) -> tuple[Ints, Floats]:
        """Each row's nearest centre, and the squared distance to it."""
        rows = np.ascontiguousarray(rows, np.float64)
        nearest = self.assign(rows)
        return nearest, own_distances_sq(rows, self._centres, nearest)

    def assign(self, rows: Floats) -> Ints:
        """Each row's nearest centre: by float32 where that is certain, and else by float64."""
        if self._tree is not None:
            return np.asarray(self._tree.query(rows)[1], np.int32)
        rows = read_only(np.ascontiguousarray(rows, np.float64))
        if len(rows) < _FEW_ROWS or rows.size < _FEW_VALUES:
            return self._assign_exactly(rows)
        nearest, width = np.empty(len(rows), np.int32), rows.shape[1]
        flat, panel = aligned_zeros(2, LANES * width, dtype=np.float32)
        room = flat, flat.reshape(LANES, width), panel.reshape(width, LANES)
        if _screen(*self._rough, rows.ravel(), *room, nearest):
            doubtful = np.flatnonzero(nearest < 0)
            nearest[doubtful] = self._assign_exactly(read_only(rows[doubtful]))
        return nearest

    def _assign_exactly(self, rows: Floats) -> Ints:
        nearest = np.empty(len(rows), np.int32)
        # Aligning the panel takes longer than searching for a few rows.
        shape = rows.shape[1], LANES
        panel = aligned_zeros(*shape) if len(rows) > LANES else np.zeros(shape)
        _search(self._centres, rows, panel, nearest)
        return nearest

    @cached_property
    def _rough(self) -> tuple[Array, Floats, float]:
        """Each centre's factors and squared length, in fours; and the rows' shift and scale."""
        centres = self._centres[: self._count]
        origin = np.sort(centres, axis=0)[len(centres) // 2]
        scale = 1 / max(np.abs(centres - origin).max(), 1e-300)
        offsets = (centres - origin) * scale
        terms = np.zeros((-(-len(centres) // 4) * 4, len(origin) + 1), np.float32)
        terms[: len(centres)] = np.column_stack([-2 * offsets, (offsets**2).sum(axis=1)])
        terms[len(centres) :, -1] = np.inf
        return terms, np.tile(origin, LANES), scale


def own_distances_sq(rows: Floats, centres: Floats, cells: Ints) -> Floats:
    """The squared distance of each row from the centre that `cells` names for it."""
    rows, squares = read_only(np.ascontiguousarray(rows, np.float64)), np.empty(len(rows))
    _measure(np.ascontiguousarray(centres), rows, cells.astype(np.int32, copy=False), squares)
    return squares


def label_within(nearest: Ints, distances: Floats, labels: Ints, reaches: Floats) -> Ints:
    """The label of each row's nearest centre, or -1 if the row is beyond that centre's reach."""
    found = np.empty(len(nearest), np.int32)
    _label_within(nearest, distances, labels, reaches, found)
    return found


def as_panels(points: Floats) -> Floats:
    """Points in groups of `LANES`, each group transposed; the last is padded with zeros."""
    (count, width), full = points.shape, len(points) // LANES
    panels = aligned_zeros(-(-count // LANES), width, LANES)
    panels[:full] = points[: full * LANES].reshape(full, LANES, width).transpose(0, 2, 1)
    panels[full:, :, : count % LANES] = points[full * LANES :].T
    return panels


@bare_kernel
def _label_within(
    nearest: Ints, distances: Floats, labels: Ints, reaches: Floats, found: Ints
) -> None:
    for row in range(len(nearest)):
        centre = np.uint32(nearest[row])
        found[row] = -1 if distances[row] > reaches[centre] else labels[centre]


@bare_kernel
def _measure(centres: Floats, rows: Floats, nearest: Ints, squares: Floats) -> None:
    for row in range(len(rows)):
        centre, total = np.uint32(nearest[row]), 0.0
        for column in range(rows.shape[1]):
            total += (rows[row, column] - centres[centre, column]) ** 2
        squares[row] = total


@bare_kernel
def _search(centres: Floats, rows: Floats, panel: Floats, nearest: Ints) -> None:
    """Each lane holds a row. `centres` are even in number."""
    width = rows.shape[1]
    for start in range(0, len(rows), LANES):
        found, count = nearest[start:], min(LANES, len(rows) - start)
        _to_panel(rows[start:], count, panel)
        best, which = spread(np.inf), spread(0.0)
        for centre in range(0, len(centres), 2 if ROOMY else 1):
            first, second = spread(0.0), spread(0.0)
            for column in range(width):
                values = load(panel, column * LANES)
                gap = values - centres[centre, column]
                first = first + gap * gap
                if ROOMY:
                    gap = values - centres[centre + 1, column]
                    second = second + gap * gap
            best, which = _keep_least(best, which, first, float(centre))
            if ROOMY:
                best, which = _keep_least(best, which, second, centre + 1.0)
        store(panel, 0, which)
        for row in range(count):
            found[row] = panel[0, row]


@bare_kernel
def _screen(
    terms: Array,
    origins: Floats,
    scale: float,
    values: Floats,
    flat: Array,
    shifted: Array,
    panel: Array,
    nearest: Ints,
) -> int:
    """As `_search`, by float32 products. Returns how many rows are in doubt; they get -1.

    `values` and `flat` are the rows and `shifted` without their shapes, for one long loop.
    """
    width, doubtful, far = shifted.shape[1], 0, spread(np.float32(np.inf))
    # A squared distance is off by at most width + 4 roundings of (2 * length + distance) ** 2.
    error = np.float32(4 * (width + 4) * 2.0**-24)
    together = 4 if ROOMY else 2
    # The next rows are fetched meanwhile, a few cache lines with each group of centres.
    lines = -(-LANES * width * together // (_LINE_VALUES * len(terms)))
    for start in range(0, len(nearest), LANES):
        block, found = values[start * width :], nearest[start:]
        count, ahead = min(LANES, len(nearest) - start), LANES * width
        for at in range(count * width):
            flat[at] = (block[at] - origins[at]) * scale
        _to_panel(shifted, count, panel)
        best, runner_up, which, lengths = far, far, far, spread(np.float32(1e-30))
        for column in range(width):
            lengths = lengths + load(panel, column * LANES) * load(panel, column * LANES)
        # Several centres share each load, and their sums do not wait for each other.
        for centre in range(0, len(terms), together):
            for _ in range(lines):
                prefetch(block, ahead)
                ahead += _LINE_VALUES
            first, second = lengths + terms[centre, width], lengths + terms[centre + 1, width]
            third = fourth = lengths
            for column in range(width):
                lanes = load(panel, column * LANES)
                first = first + lanes * terms[centre, column]
                second = second + lanes * terms[centre + 1, column]
                if ROOMY:
                    third = third + lanes * terms[centre + 2, column]
                    fourth = fourth + lanes * terms[centre + 3, column]
            best, runner_up, which = _keep_two(best, runner_up, which, first, centre)
            best, runner_up, which = _keep_two(best, runner_up, which, second, centre + 1)
            if ROOMY:
                third, fourth = third + terms[centre + 2, width], fourth + terms[centre + 3, width]
                best, runner_up, which = _keep_two(best, runner_up, which, third, centre + 2)
                best, runner_up, which = _keep_two(best, runner_up, which, fourth, centre + 3)
        doubt = (lengths * np.float32(4) + magnitude(best)) * error
        store(panel, 0, where_less(best + doubt, runner_up, which, spread(np.float32(-1))))
        for row in range(count):
            found[row] = panel[0, row]
            doubtful += panel[0, row] < 0
    return doubtful


@inlined
def _keep_two(best: Any, runner_up: Any, which: Any, found: Any, centre: int) -> Any:
    runner_up = smaller(larger(found, best), runner_up)
    best, which = _keep_least(best, which, found, np.float32(centre))
    return best, runner_up, which


@inlined
def _to_panel(rows: Array, count: int, panel: Array) -> None:
    """Put the first `count` rows in the lanes of a panel."""
    width = rows.shape[1]
    tiled = width - width % TILE if count == LANES else 0
    for row in range(0, LANES, TILE):
        for column in range(0, tiled, TILE):
            turn_tile(rows, row * width + column, width, panel, column * LANES + row, LANES)
    for column in range(tiled, width):
        for row in range(count):
            panel[column, row] = rows[row, column]


@inlined
def _keep_least(best: Any, which: Any, found: Any, number: Any) -> tuple[Any, Any]:
    """In each lane, the lesser of `best` and `found`, and the number that goes with it."""
    return smaller(found, best), where_less(found, best, spread(number), which)
