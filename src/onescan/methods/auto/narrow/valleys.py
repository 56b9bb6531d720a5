"""In one column of repeated values, the counts themselves say whether a valley parts two groups.

The judge sees only a sample spread over the steps, whose chance ripples it may take for borders.
"""

from functools import cache

import numpy as np
from scipy.special import rel_entr

from onescan.arrays import Bools, Floats, Ints

# The fewest standard errors that make a valley.
_LEAST_DEPTH = 3.0
# The numbers of values tried for a valley's halves and for the hills beside it.
_SPANS = np.unique(np.rint(np.sqrt(2) ** np.arange(24))).astype(np.int64)


def join_without_valleys(values: Floats, weights: Floats, groups: Ints, noise: Bools) -> Ints:
    """New groups of the rising `values`: stretches, each with a valley before the next.

    >>> counts, groups = np.array([9.0, 90, 40, 3, 50, 8]), np.array([1, 2, 2, 2, 3, 3])
    >>> join_without_valleys(np.arange(6.0), counts, groups, np.zeros(6, bool)).tolist()
    [1, 1, 1, 1, 2, 2]
    """
    inside = np.flatnonzero(~noise)
    changes = np.flatnonzero(np.diff(groups[inside]))
    cuts = [0, *((inside[changes] + inside[changes + 1]) // 2 + 1).tolist(), len(values)]
    depth = cache(lambda *stretches: _valley_depth(values, weights, *stretches))
    # The deepest of n chance dips is about sqrt(2 log n) standard errors deep.
    needed = max(_LEAST_DEPTH, np.sqrt(2 * np.log(len(values))))
    while depths := list(map(depth, cuts, cuts[1:], cuts[2:], strict=False)):
        if min(depths) >= needed:
            break
        del cuts[np.argmin(depths) + 1]
    return np.searchsorted(cuts, np.arange(len(values)), side="right")


def _valley_depth(values: Floats, weights: Floats, start: int, cut: int, stop: int) -> float:
    """In standard errors, how far some range round `cut` lies below a hill on either side."""
    step, before = np.diff(values).min(), np.append(0, np.cumsum(weights))

    def span(first: Ints, last: Ints) -> tuple[Floats, Floats]:
        return before[last + 1] - before[first], values[last] - values[first] + step

    # The axes: the last value before the valley, the first after it, and the hills' lengths.
    left = np.maximum(cut - _SPANS, start)[:, None, None]
    right = np.minimum(cut - 1 + _SPANS, stop - 1)[:, None]
    valley = before[right] - before[left + 1], values[right] - values[left] - step
    hills = (
        span(np.maximum(left + 1 - _SPANS, start), left),
        span(right, np.minimum(right - 1 + _SPANS, stop - 1)),
    )
    return float(np.minimum(*(_excess(*hill, *valley).max(axis=2) for hill in hills)).max())


def _excess(count: Floats, length: Floats, other: Floats, other_length: Floats) -> Floats:
    """By how many standard errors one range is denser than another: the likelihood ratio test."""
    total = count + other
    expected = np.minimum(total * length / (length + other_length), count)
    deviance = 2 * (rel_entr(count, expected) + rel_entr(other, total - expected))
    return np.sqrt(np.where(count > expected, deviance, 0).clip(min=0))
