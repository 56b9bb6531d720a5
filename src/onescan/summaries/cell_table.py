"""Kernels of the sparse grid's hash table.

A cell is a row of a float64 array: its lower corner (d values), its weight, and the weighted sum
of its rows' offsets from that corner (d values). Corners are keys as they stand, so no index can
overflow. `slots` is an open-addressed index into those rows, with -1 for an empty slot; its
length is a power of two, and at least twice the number of cells.
"""

from typing import Any

import numpy as np

from onescan.arrays import Floats, Ints
from onescan.jit import kernel
from onescan.lanes import prefetch

#: The exponent of a side so short that every distinct value has a cell of its own.
EXACT = -1000
#: The exponent of an axis that is not divided at all.
UNDIVIDED = 1000

_BLOCK = 256
# A literal 0 as an argument would compile the callee a second time.
_START: Any = np.int64(0)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def steps_of(exponents: Ints) -> Floats:
    """The cell sides ``2 ** exponents`` and their inverses, as the kernels take them."""
    return np.where(exponents == UNDIVIDED, 0.0, np.ldexp(1.0, [exponents, -exponents]))


@kernel
def _hash_block(
    rows: Floats, start: int, count: int, steps: Floats, corners: Floats, hashes: Ints
) -> None:
    """Fill in the corners (an axis a row) and hashes of a block, in loops that vectorise."""
    bits = corners.view(np.uint64)
    mixed = hashes.view(np.uint64)
    block = rows[start : start + count]
    for at in range(count):
        mixed[at] = 0
    for axis in range(steps.shape[1]):
        side, inverse = steps[0, axis], steps[1, axis]
        for at in range(count):
            corners[axis, at] = block[at, axis]
        for at in range(count):
            value = corners[axis, at]
            cell = np.floor(value * inverse)
            # Adding 0 turns -0 into 0; a value too large to scale is already a corner.
            corners[axis, at] = (cell * side if abs(cell) < np.inf else value) + 0.0
        for at in range(count):
            key = (mixed[at] ^ bits[axis, at] ^ (bits[axis, at] >> np.uint64(32))) * _MIXER
            mixed[at] = key ^ (key >> np.uint64(29))
    for at in range(count):
        mixed[at] = (mixed[at] * _MIXER) >> np.uint64(32)


@kernel
def _probe(
    cells: Floats, slots: Ints, corners: Floats, places: Ints, found: Ints, start: int, stop: int
) -> None:
    """Find each corner's cell, or -1, moving its place on to the slot where it belongs."""
    mask = np.uint64(len(slots) - 1)
    # A loop with no branch waits for many slots and cells at once.
    for at in range(np.uint64(start), np.uint64(stop)):
        prefetch(cells, np.int64(slots[np.uint64(places[at]) & mask]) * cells.shape[1])
    for at in range(np.uint64(start), np.uint64(stop)):
        slot = np.uint64(places[at]) & mask
        while slots[slot] >= 0:
            cell = np.uint64(slots[slot])
            axis = 0
            while axis < len(corners) and cells[cell, axis] == corners[axis, at]:
                axis += 1
            if axis == len(corners):
                break
            slot = (slot + np.uint64(1)) & mask
        places[at], found[at] = slot, slots[slot]


@kernel
def fold(
    cells: Floats,
    slots: Ints,
    n_cells: int,
    steps: Floats,
    rows: Floats,
    weights: Floats,
    start: int,
) -> tuple[int, int]:
    """Add ``rows[start:]`` to the table, stopping before a row that needs more room.

    `rows` are either points, with `weights` (empty for all 1), or the cells of a finer grid.
    Returns the number of cells and the first row not added.
    """
    width = steps.shape[1]
    are_cells, weighted = rows.shape[1] > width, len(weights) > 0
    corners, places = np.empty((width, _BLOCK)), np.empty(_BLOCK, np.int64)
    found = np.empty(_BLOCK, np.int32)
    for first in range(start, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        _hash_block(rows, first, count, steps, corners, places)
        _probe(cells, slots, corners, places, found, _START, count)
        for at in range(count):
            if found[at] < 0 and slots[places[at]] >= 0:
                # An earlier row of this block took the slot.
                _probe(cells, slots, corners, places, found, at, at + 1)
            if found[at] < 0:
                if n_cells == len(cells):
                    return n_cells, first + at
                slots[places[at]] = found[at] = n_cells
                for axis in range(width):
                    cells[n_cells, axis] = corners[axis, at]
                    cells[n_cells, width + 1 + axis] = 0.0
                cells[n_cells, width] = 0.0
                n_cells += 1
            cell, row = np.uint64(found[at]), np.uint64(first + at)
            weight = rows[row, width] if are_cells else weights[row] if weighted else 1.0
            cells[cell, width] += weight
            for axis in range(width):
                offset = weight * (rows[row, axis] - corners[axis, at])
                if are_cells:
                    offset += rows[row, width + 1 + axis]
                cells[cell, width + 1 + axis] += offset
    return n_cells, len(rows)


@kernel
def locate(cells: Floats, slots: Ints, steps: Floats, rows: Floats) -> Ints:
    """The index of each row's cell, or -1 where that is empty."""
    found, size = np.empty(len(rows), np.int32), min(_BLOCK, len(rows))
    corners, places = np.empty((steps.shape[1], size)), np.empty(size, np.int64)
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        _hash_block(rows, first, count, steps, corners, places)
        _probe(cells, slots, corners, places, found[first:], _START, count)
    return found


@kernel
def label(
    cells: Floats, slots: Ints, steps: Floats, rows: Floats, labels: Ints, found: Ints, left: Ints
) -> int:
    """Write the label of each row's cell, list the rows in empty cells, and count those."""
    n_left = 0
    for row, cell in enumerate(locate(cells, slots, steps, rows)):
        if cell >= 0:
            found[row] = labels[np.uint32(cell)]
        else:
            left[n_left] = row
            n_left += 1
    return n_left


@kernel
def count_intervals(ordered: Floats) -> Ints:
    """How many intervals sorted values occupy, at each exponent from EXACT to UNDIVIDED."""
    counts = np.zeros(UNDIVIDED - EXACT + 1, np.int64)
    bits = ordered.view(np.int64)
    for at in range(1, len(ordered)):
        if ordered[at - 1] == ordered[at]:
            continue
        # The neighbours part at the highest binary digit in which they differ.
        if ordered[at - 1] < 0 <= ordered[at]:
            parting = UNDIVIDED - 1
        else:
            # Intervals below 0 are closed at their far end, so step just inside.
            inside = ordered[at] < 0
            low, high = bits[at - 1] - inside, bits[at] - inside
            differing = low ^ high
            parting = max((low >> 52) & 2047, (high >> 52) & 2047) - 1023
            if differing >> 52 == 0:
                parting += int(np.log2(differing + 0.5)) - 52
        counts[min(max(parting, EXACT), UNDIVIDED - 1) - EXACT] += 1
    total = 1
    for level in range(len(counts) - 1, -1, -1):
        total += counts[level]
        counts[level] = total
    return counts
