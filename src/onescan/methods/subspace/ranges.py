"""Reading one column's histogram: where rows gather, where they thin out, and how surely.

Evidence is a log likelihood ratio: chance gives `e` or more with a probability below ``exp(-e)``.
"""

from itertools import pairwise

import numpy as np
from scipy.special import rel_entr

from onescan.arrays import Floats, Ints
from onescan.jit import kernel

# A range counts once a row is this many times likelier to be in it, in odds, than by chance.
_LEAST_ODDS = 2.0
# A valley parts two peaks if it is this many times lower than either, with this much evidence.
_VALLEY_DEPTH = 3.0
_VALLEY_EVIDENCE = 8.0
# A cluster's fringe ends where it is this much thinner than its core, even in empty space.
_FAINTEST_FRINGE = 0.005
# Slopes that hold less than this beside a range's rows may be only its tails.
_SLOPE_SHARE = 0.1


@kernel
def best_ranges(
    counts: Floats, marginal: Floats, others: Floats, even: Floats, anchors: Ints, alpha: float
) -> tuple[Ints, Floats]:
    """For each column, the range of bins that most surely holds an excess, and the evidence.

    The range overlaps the column's anchor. Its share of `counts` beats its `marginal` share of all
    rows, by far its share of the `others`, and `alpha` times its `even` share. Without such a
    range the evidence is 0.
    """
    ranges, best = np.zeros((len(counts), 2), np.int64), np.zeros(len(counts))
    bins = counts.shape[1]
    for column in range(len(counts)):
        total = 0.0
        for at in range(bins):
            total += counts[column, at]
        for low in range(min(bins, anchors[column, 1])):
            if counts[column, low] == 0:
                continue
            inside = usual = elsewhere = room = 0.0
            for last in range(low, bins):
                inside += counts[column, last]
                usual += marginal[column, last]
                elsewhere += others[column, last]
                room += even[column, last]
                share, chance = min(inside / total, 1.0), max(usual, room)
                if share < alpha * room or last < anchors[column, 0] or share <= chance:
                    continue
                rival = max(elsewhere, room)
                if share * (1 - rival) < _LEAST_ODDS * rival * (1 - share):
                    continue
                # Chi-squared is never below the evidence, and needs no logarithm.
                if total * (share - chance) ** 2 <= best[column] * chance * (1 - chance):
                    continue
                evidence = inside * np.log(share / chance)
                if share < 1:
                    evidence += (total - inside) * np.log((1 - share) / (1 - chance))
                if evidence > best[column]:
                    best[column], ranges[column, 0], ranges[column, 1] = evidence, low, last + 1
    return ranges, best


def excess_evidence(count: Floats, total: Floats | float, chance: Floats) -> Floats:
    """The evidence that `count` of `total` rows is more than the share `chance` of them.

    >>> excess_evidence(np.array([5.0, 30.0]), 100.0, np.array([0.1, 0.1])).round(1).tolist()
    [0.0, 15.4]
    """
    expected = total * chance
    evidence = rel_entr(count, expected) + rel_entr(np.maximum(total - count, 0), total - expected)
    return np.where((count > expected) & (chance < 1), evidence, 0.0)


def peaks(counts: Floats, even: Floats, low: int, high: int) -> list[tuple[int, int]]:
    """The bins from `low` to `high` or, if deep valleys part them, the core of each part.

    >>> peaks(np.array([90.0, 80, 3, 2, 40, 1, 2, 70, 60]), np.full(9, 1 / 9), 0, 9)
    [(0, 2), (4, 5), (7, 9)]
    """
    parts = _parts(counts, even, low, high)
    return parts if len(parts) == 1 else [_core(counts, even, *part) for part in parts]


def _parts(counts: Floats, even: Floats, low: int, high: int) -> list[tuple[int, int]]:
    cut = _deepest_valley(counts[low:high], even[low:high])
    if not cut:
        return [(low, high)]
    return [*_parts(counts, even, low, low + cut), *_parts(counts, even, low + cut, high)]


@kernel
def _deepest_valley(counts: Floats, even: Floats) -> int:
    """The emptiest bin of the surest valley, or 0 if there is none."""
    bins = len(counts)
    # The greatest density that some run of bins surely has, up to each bin and from it on.
    before, after = np.zeros(bins), np.zeros(bins)
    for first in range(bins):
        held = room = 0.0
        # The densest run neither starts nor ends with an empty bin.
        for last in range(first, bins if counts[first] else 0):
            held, room = held + counts[last], room + even[last]
            if counts[last] and room > 0:
                density = (held - 2 * np.sqrt(held)) / room
                before[last], after[first] = max(before[last], density), max(after[first], density)
    for at in range(1, bins):
        before[at], after[-at - 1] = (
            max(before[at], before[at - 1]),
            max(after[-at - 1], after[-at]),
        )
    best, cut = _VALLEY_EVIDENCE, 0
    for first in range(1, bins - 1):
        held = room = 0.0
        emptiest, least = first, np.inf
        # No valley from here on could be expected to hold more than this.
        most = 0.0
        for last in range(first, bins - 1):
            room += even[last]
            most = max(most, min(before[first - 1], after[last + 1]) * room)
        room = 0.0
        for last in range(first, bins - 1):
            held, room = held + counts[last], room + even[last]
            if _VALLEY_DEPTH * held >= most or most - held <= best:
                break
            if even[last] > 0 and counts[last] / even[last] < least:
                emptiest, least = last, counts[last] / even[last]
            expected = min(before[first - 1], after[last + 1]) * room
            if _VALLEY_DEPTH * held < expected:
                evidence = expected - held + (held * np.log(held / expected) if held else 0.0)
                if evidence > best:
                    best, cut = evidence, emptiest
    return cut


def _core(counts: Floats, even: Floats, low: int, high: int) -> tuple[int, int]:
    """The run of these bins that holds most beyond its even share of them."""
    counts, even = counts[low:high], even[low:high]
    # Asking a little less makes level bins a core, where none is fuller than the rest.
    first, stop = _richest_run(counts - 0.999 * even * counts.sum() / even.sum())
    return low + first, low + stop


@kernel
def _richest_run(surplus: Floats) -> tuple[int, int]:
    """The first bin of the run with the greatest sum, and the bin after its last."""
    running, lowest, start, best, run = 0.0, 0.0, 0, -np.inf, (0, 1)
    for at in range(len(surplus)):
        if running < lowest:
            lowest, start = running, at
        running += surplus[at]
        if running - lowest > best:
            best, run = running - lowest, (start, at + 1)
    return run


def with_fringe(
    counts: Floats, usual: Floats, by_chance: Floats, low: int, high: int
) -> tuple[int, int]:
    """Widen a range over the bins in which the cluster still outnumbers its background.

    That is where `counts` exceed both `by_chance` and twice the level outside the range. Levels
    are relative to `usual`, the share that each bin would hold without the cluster.
    """
    core = counts[low:high].sum() / usual[low:high].sum()
    level = max(2 * _level_outside(counts, usual, low, high), _FAINTEST_FRINGE * core)
    surplus = counts - np.maximum(level * usual, by_chance)
    down, up = np.arange(low - 1, -1, -1), np.arange(high, len(counts))
    below, above = (_reach(counts[way], usual[way], surplus[way], core) for way in (down, up))
    return low - below, high + above


def is_matched_elsewhere(counts: Floats, others: Floats, even: Floats, low: int, high: int) -> bool:
    """Whether `counts` are nearly as frequent among the `others` on a range's slopes as within it.

    Rows for which a column does not matter are so wherever no other cluster has its peak.

    >>> slope, even = np.array([800.0, 400, 200, 100]), np.full(4, 0.25)
    >>> [is_matched_elsewhere(slope, rest, even, 0, 1) for rest in (slope * [1, 5, 1, 1], even)]
    [True, False]
    """
    parts = _parts(counts, even, 0, len(counts))
    first = max(start for start, _ in parts if start <= low)
    stop = min(end for _, end in parts if end >= high)
    inside, rival = counts[low:high].sum(), _LEAST_ODDS * others[low:high].sum()
    for slope in (slice(first, low), slice(high, stop)):
        if rival and slope.start < slope.stop:
            held, surplus = counts[slope], counts[slope] - others[slope] * inside / rival
            run = slice(*_richest_run(surplus))
            size = held[run].sum()
            if size > _SLOPE_SHARE * inside and surplus[run].sum() > 2 * np.sqrt(size):
                return True
    return False


def stands_on_level_ground(counts: Floats, even: Floats, low: int, high: int) -> bool:
    """Whether the rest of the column is evenly filled, unlike the flanks of a bell or a slope."""
    outside = np.r_[:low, high : len(counts)]
    mass, room = (np.cumsum(part[outside]) for part in (counts, even))
    if not len(outside) or mass[-1] < 0.1 * counts.sum():
        return False
    quarters = np.searchsorted(room, room[-1] * np.arange(1, 4) / 4).tolist()
    parts = [outside[start:stop] for start, stop in pairwise([0, *quarters, len(outside)])]
    levels = [counts[part].sum() / even[part].sum() for part in parts if even[part].any()]
    # A bell's two tails, in one bin each, are as full as each other.
    return len(levels) > 2 and max(levels) < 2 * min(levels)


def _level_outside(counts: Floats, even: Floats, low: int, high: int) -> float:
    """The density outside a range, other peaks apart."""
    outside = even > 0
    outside[low:high] = False
    if not outside.any():
        return 0.0
    counts, even = counts[outside], even[outside]
    levels, middle = np.sort(counts / even), len(even) // 2
    return _level_of_ordinary(counts, even, (levels[middle] + levels[-1 - middle]) / 2)


@kernel
def _level_of_ordinary(counts: Floats, even: Floats, median: float) -> float:
    held = room = 0.0
    for at in range(len(counts)):
        if not _rises(counts[at], median * even[at]):
            held, room = held + counts[at], room + even[at]
    return held / room


@kernel
def _rises(count: float, expected: float) -> bool:
    return bool(count > 2 * expected + 3 * np.sqrt(expected + 1))


@kernel
def _reach(counts: Floats, even: Floats, surplus: Floats, core: float) -> int:
    """How many of these bins, in order from the core, to take; never those of the next peak."""
    lowest, emptiest, stop = np.inf, 0, len(counts)
    for at in range(len(counts)):
        density = counts[at] / even[at] if even[at] > 0 else core
        if density < lowest:
            lowest, emptiest = density, at
        if _rises(counts[at], min(lowest, core) * even[at]):
            stop = emptiest + 1
            break
    running, best, reach = 0.0, 0.0, 0
    for at in range(stop):
        running += surplus[at]
        if running > best:
            best, reach = running, at + 1
    return reach
