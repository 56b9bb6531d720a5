"""The default search: regions that hold more rows than independent columns would put there.

Pairs of intervals with an excess are the seeds. The surest grows into a box, whose rows are then
set aside, so that its projections, and the excess that it lends to other pairs, are gone too.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cache
from itertools import combinations, compress, groupby

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from onescan.arrays import Bools, Ints
from onescan.methods.subspace.cover import Unit
from onescan.methods.subspace.growth import MARGIN, Grower
from onescan.methods.subspace.ranges import (
    best_ranges,
    excess_evidence,
    peaks,
    stands_on_level_ground,
    with_fringe,
)
from onescan.methods.subspace.rules import (
    SHADOW_SHARE,
    Box,
    Region,
    is_shadow,
    measure,
    without_shadows,
)
from onescan.methods.subspace.units import Units

# A seed needs less than a cluster does: it may be a corner of one, seen in two of its columns.
_SEED_ODDS = 1.2
_SEEDS_PER_INTERVAL = 4
# Seeds come surest first, so after this many that lead nowhere the rest will not either.
_MOST_FAILURES = 24
# Boxes that touch are one cluster unless it is this many times thinner where they meet.
_NECK = 3.0


def significant_clusters(units: Units, alpha: float) -> list[Region]:
    """The clusters without their shadows. Ranges are at least `alpha` times as full as even."""
    barren: set[tuple[int, int]] = set()
    with closing(Grower(units.rows, alpha)) as grower:
        while _grow_seeds(units, grower, barren):
            pass
        regions = [*_unite(grower, _finished_boxes(grower)), *_lone_columns(grower)]
    return without_shadows(units.rows, measure(units.rows, regions))


def significant_units(units: Units, dense: Mapping[Unit, float]) -> dict[Unit, float]:
    """The `dense` units in which every interval surely holds an excess of the others' rows."""
    weight = units.rows.weight
    usual = np.maximum(units.even, units.counts / weight)
    sure = {}
    for width, group in groupby(dense, len):
        level = list(group)
        counts, intervals = np.array([dense[unit] for unit in level]), np.array(level)
        kept = np.ones(len(level), bool)
        for axis in range(width):
            totals = np.array([dense.get(u[:axis] + u[axis + 1 :], weight) for u in level])
            chance = (usual if width > 1 else units.even)[intervals[:, axis]]
            kept &= excess_evidence(counts, totals, chance) > np.log(len(dense)) + MARGIN
        sure.update({unit: dense[unit] for unit in compress(level, kept)})
    return sure


def _grow_seeds(units: Units, grower: Grower, barren: set[tuple[int, int]]) -> bool:
    """Grow the seeds among the untaken rows, noting the `barren` ones. Say if any box came."""
    seeds = _seeds(units, grower)
    waiting = np.array([tuple(seed) not in barren for seed in seeds.tolist()], bool)
    n_before, failures = len(grower.taken), 0
    while waiting.any() and failures < _MOST_FAILURES:
        at = np.argmax(waiting)
        waiting[at], seed, start = False, seeds[at], grower.free_box()
        start[units.column[seed]] = np.column_stack([units.low[seed], units.high[seed]])
        box = grower.grow(start)
        if box is None:
            barren.add(tuple(seed.tolist()))
            failures += 1
        else:
            grower.take(box)
            # These have lost rows; any that are still seeds come up again in the next call.
            waiting &= ~_meets(units, grower, box)[seeds].all(axis=1)
    return len(grower.taken) > n_before


def _finished_boxes(grower: Grower) -> list[Region]:
    """The taken boxes, less those that have only gathered the fringes of earlier ones."""

    def as_region(box: Ints) -> Region:
        columns = np.flatnonzero(grower.bound(box))
        return Region(tuple(columns.tolist()), [tuple(map(tuple, box[columns].tolist()))])

    grown = measure(grower.rows, [as_region(box) for box in grower.taken])
    regions = [
        region if gain >= SHADOW_SHARE * region.size else as_region(grower.widen(box))
        for region, box, gain in zip(grown, grower.taken, grower.gains, strict=True)
    ]
    gains = zip(measure(grower.rows, regions), grower.gains, strict=True)
    return [region for region, gain in gains if not is_shadow(region.size - gain, region.size)]


def _meets(units: Units, grower: Grower, box: Ints) -> Bools:
    """Which intervals overlap one of the box's ranges."""
    low, high = box[units.column].T
    return grower.bound(box)[units.column] & (units.low < high) & (low < units.high)


def _seeds(units: Units, grower: Grower) -> Ints:
    """Pairs of intervals that share an excess of the untaken rows, surest first."""
    totals = units.add_up(grower.count_slabs(grower.free_box()))
    chance = np.maximum(units.add_up(grower.background.shares), units.even)
    least_share = _SEED_ODDS * chance / (1 + (_SEED_ODDS - 1) * chance)
    live = np.flatnonzero(totals >= grower.floor / 2)
    later = np.searchsorted(units.column[live], units.column[live], "right")
    jobs = (((at,), live[start:]) for at, start in zip(live.tolist(), later, strict=True))
    luck = np.log(max(1, int((len(live) - later).sum())))
    seeds = []
    for (first,), seconds, counts in units.count_each(jobs, among=grower.untaken):
        full = counts > totals[first] * least_share[seconds]
        seconds, counts = seconds[full], counts[full]
        evidence = np.minimum(
            excess_evidence(counts, totals[first], chance[seconds]),
            excess_evidence(counts, totals[seconds], chance[first]),
        )
        for at in np.argsort(-evidence, kind="stable")[:_SEEDS_PER_INTERVAL]:
            if evidence[at] > luck - 2:
                seeds.append((-evidence[at], first, seconds[at]))
    return np.array([seed[1:] for seed in sorted(seeds)], np.int64).reshape(-1, 2)


def _unite(grower: Grower, regions: list[Region]) -> Iterator[Region]:
    """Join the one-box regions of a subspace that run into each other."""
    contacts = {}
    for (one, first), (other, second) in combinations(enumerate(regions), 2):
        if first.columns == second.columns and (contact := _contact(*first.boxes, *second.boxes)):
            contacts[one, other] = Region(first.columns, [contact])
    measured = measure(grower.rows, [*regions, *contacts.values()])

    def log_mean_density(at: int) -> float:
        columns, (box,), size = measured[at]
        even = grower.rows.axes.even
        room = [even[column, slice(*side)].sum() for column, side in zip(columns, box, strict=True)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log(size) - np.log(room).sum())

    @cache
    def log_usual_density(at: int) -> float:
        box = grower.free_box()
        box[list(measured[at].columns)] = measured[at].boxes[0]
        return grower.log_density(box)

    groups = DisjointSet(range(len(regions)))
    for between, pair in enumerate(contacts, len(regions)):
        # Long fringes lower a box's mean density, and few rows raise a contact's usual one.
        if not groups.connected(*pair) and all(
            density(between) + np.log(_NECK) >= min(map(density, pair))
            for density in (log_mean_density, log_usual_density)
        ):
            groups.merge(*pair)
    for group in sorted(map(sorted, groups.subsets())):
        boxes = [regions[at].boxes[0] for at in group]
        yield Region(regions[group[0]].columns, boxes)


def _contact(first: Box, second: Box) -> Box | None:
    """Where two boxes overlap or, in a column in which they only touch, the bin on either side."""
    sides = [(max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(first, second, strict=True)]
    if any(low > high for low, high in sides):
        return None
    return tuple((low, high) if low < high else (low - 1, high + 1) for low, high in sides)


def _lone_columns(grower: Grower) -> Iterator[Region]:
    """Clusters in one column: each of several peaks, or one that rises from level ground.

    A single bell or slope is how a column is distributed, not a cluster.
    """
    rows, free = grower.rows, grower.free_box()
    counts, even = grower.count_slabs(free), rows.axes.even
    cores, evidence = best_ranges(counts, even, even, even, free, grower.alpha)
    for column in np.flatnonzero(evidence >= grower.least_evidence).tolist():
        left, whole, room = counts[column], rows.histogram[column], even[column]
        found = peaks(left, room, 0, rows.bins)
        sides = {
            with_fringe(left, room, np.zeros(rows.bins), *core)
            for core in (found if len(found) > 1 else [cores[column].tolist()])
        }
        held = {side: (left[slice(*side)].sum(), whole[slice(*side)].sum()) for side in sides}
        sides = {
            side
            for side, (own, total) in held.items()
            if own >= grower.floor and not is_shadow(total - own, total)
        }
        # Setting a box's rows aside can leave a valley that the column does not have.
        several = len(sides) > 1 or grower.background.is_lacking[column]
        several = several and len(peaks(whole, room, 0, rows.bins)) > 1
        ranges = [side for side in sides if several or stands_on_level_ground(left, room, *side)]
        yield from (Region((column,), [(side,)]) for side in sorted(ranges))
