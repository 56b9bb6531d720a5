"""Small groups that are only pieces of a large cluster's long tail."""

import numpy as np
from scipy.spatial.distance import cdist

from onescan.arrays import Bools, Floats, Ints
from onescan.summaries.nearest import NearestCentre

# A group is tried against the nearest one of this many times its weight; no arm holds more.
_HEAVIER = 25
# The way there has a valley if some stretch of it holds less than this share of the group's own.
_VALLEY = 0.6
_MOST_STRETCHES = 32
# A group whose radius is this many times its distance is no arm: it is wider than the way there.
_BROAD = 1.2


def are_slopes(
    points: Floats,
    weights: Floats,
    spreads: Floats,
    groups: Ints,
    samples: list[tuple[Floats, Floats]],
) -> Bools:
    """Which groups have no valley on the way to a much larger one.

    `spreads` are the mean squared radii of the rows that the points stand for.
    `samples` are weighted rows. Each may leave out some regions, so the fullest is believed.
    """
    sizes = np.bincount(groups + 1, weights)[1:]
    slopes = np.zeros(len(sizes), bool)
    if not len(small := np.flatnonzero(_HEAVIER * sizes < sizes.max())):
        return slopes
    members = [np.flatnonzero(groups == group) for group in range(len(sizes))]
    centres = np.array([np.average(points[own], 0, weights[own]) for own in members])
    owners, apart = NearestCentre(centres), cdist(centres[small], centres)
    apart[sizes <= _HEAVIER * sizes[small, None]] = np.inf
    homes = [owners.assign(rows) for rows, _ in samples]
    # The inner pieces of a tail go first, since they are the way to the outer ones.
    for turn in np.argsort(apart.min(axis=1), kind="stable"):
        group, parent = small[turn], apart[turn].argmin()
        if (length := apart[turn, parent]) == 0:
            continue
        direction = (centres[parent] - centres[group]) / length
        along, across_sq = _split(points[members[group]] - centres[group], direction)
        spread = spreads[members[group]].mean()
        if (radius_sq := across_sq.mean() + spread) > (_BROAD * length) ** 2:
            continue
        stretch = np.clip(
            3 * np.sqrt(along.var() + spread / len(direction)), length / _MOST_STRETCHES, length / 3
        )
        edges = np.arange(-stretch / 2, length, stretch)
        held = np.zeros(len(edges) - 1)
        # In many columns, other clusters lie about as near the way as the group's own rows.
        related = slopes | np.isin(np.arange(len(sizes)), [group, parent])
        for (rows, each), home in zip(samples, homes, strict=True):
            at, off_sq = _split(rows - centres[group], direction)
            on_the_way = (off_sq <= 2 * radius_sq) & related[home]
            held = np.maximum(held, np.histogram(at, edges, weights=each * on_the_way)[0])
        slopes[group] = held[1:].min() > _VALLEY * max(held[0], sizes[group] / 4)
    return slopes


def _split(offsets: Floats, direction: Floats) -> tuple[Floats, Floats]:
    """How far each offset goes along a direction, and its squared distance from that line."""
    along = offsets @ direction
    return along, np.einsum("ij,ij->i", offsets, offsets) - along**2
