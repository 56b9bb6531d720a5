"""Kernels that count coded rows in and around a box.

Here a box has a row for every column: its first code, and the code after its last. A free column
spans all codes, the one for a missing value included.
"""

import numpy as np

from onescan.arrays import Array, Bools, Floats, Ints
from onescan.jit import kernel


@kernel
def _count_misses(codes: Array, box: Ints, bins: int) -> Array:
    """In how many columns each row lies outside the box."""
    misses = np.zeros(codes.shape[1], np.uint16)
    for column in range(len(codes)):
        low, high = np.uint16(box[column, 0]), np.uint16(box[column, 1])
        if high <= bins:
            for row in range(len(misses)):
                misses[row] += (codes[column, row] < low) | (codes[column, row] >= high)
    return misses


@kernel
def outside(codes: Array, box: Ints, bins: int) -> Bools:
    """Which rows lie outside the box, judged by the values that they have."""
    # One bit says that a row has a value within a range, the next that it has one beyond.
    seen, missing = np.zeros(codes.shape[1], np.uint8), np.uint16(bins)
    for column in range(len(codes)):
        low, high = np.uint16(box[column, 0]), np.uint16(box[column, 1])
        for row in range(len(seen) if high <= bins else 0):
            code = codes[column, row]
            within = (low <= code) & (code < high)
            seen[row] |= np.uint8(1) if within else np.uint8(2 * (code != missing))
    return seen != 1


@kernel
def count_slabs(codes: Array, weights: Floats, box: Ints, bins: int) -> Floats:
    """Each column's histogram of the rows that lie in the box in all *other* columns."""
    misses = _count_misses(codes, box, bins)
    inside, near = np.empty(len(misses), np.uint32), np.empty(len(misses), np.uint32)
    n_inside = n_near = 0
    for row in range(len(misses)):
        inside[n_inside] = near[n_near] = row
        n_inside += misses[row] == 0
        n_near += misses[row] == 1
    counts = np.zeros((len(codes), bins + 1))
    weighted = len(weights) > 0
    for column in range(len(codes)):
        for row in inside[:n_inside]:
            counts[column, codes[column, row]] += weights[row] if weighted else 1.0
        low, high = box[column, 0], box[column, 1]
        for row in near[: n_near if high <= bins else 0]:
            if not low <= codes[column, row] < high:
                counts[column, codes[column, row]] += weights[row] if weighted else 1.0
    return counts
