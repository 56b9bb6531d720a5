"""Telling noise from clusters: an even background, and points far from all others."""

from functools import cache
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from onescan.arrays import Bools, Floats, Ints
from onescan.methods.auto.narrow.neighbours import Neighbourhoods
from onescan.methods.auto.narrow.space import Space
from onescan.methods.auto.narrow.terrain import log_density

_NEIGHBOURS, _PROBES = 8, 512
# Log densities relative to the background's: a hole in it, the top of its ordinary range, the
# border of a cluster, and a height that chance does not reach.
_VOID, _LOW, _BORDER, _PEAK, _SPIKE = -1.2, 0.9, 1.05, 1.7, 2.7
# Chance clumps have fewer points than this, and may reach that height but not the last.
_CLUMP_POINTS = 20
# The most by which the log density at sparse points may exceed that at probes between them.
_CLUMPED = 0.5
_CONTRAST = 2.05
# One point in this many is trimmed off each side of the region; this share of it may be void.
_TRIMMED, _VOID_SHARE = 500, 0.06
# The fewest points of a background, and how far below the usual log density a faint one lies.
_FEWEST_POINTS, _FAINT = 15, 5.0
# A point is lone if its neighbours are this many times farther from it than theirs are from them.
_LONE = 5.5


class Background(NamedTuple):
    """Even noise: its log density, the points that it covers, and how far each rises above it."""

    level: float
    covers: Bools
    rises: Floats

    @classmethod
    def find(cls, near: Neighbourhoods, densities: Floats, space: Space) -> Self | None:
        """None if there is no such noise, or nothing stands out from it."""
        level = _background_level(near, densities, space, len(near) // _TRIMMED, _VOID_SHARE)
        if level is None:
            level = _faint_level(near, densities, space)
        if level is None:
            return None
        rises = np.minimum(densities, densities[near.others[:, :4]].min(axis=1)) - level
        covers = densities < level + _BORDER
        if not rises.max() > _PEAK:
            return None
        # The tails of crowded clusters fill their region too, but narrowly and not far below them.
        contrast = np.average(densities[~covers], weights=near.weights[~covers])
        contrast -= np.median(densities[covers])
        open_share = np.mean(covers[near.others[covers]].mean(axis=1) > 0.85)
        bonus = min(3 * open_share, 0.6) * (near.dimension > 1)
        return cls(level, covers, rises) if contrast + bonus > _CONTRAST else None

    def absorbs(self, groups: Ints, dimension: int) -> Bools:
        """The points that it covers, and those of groups that could be its chance clumps."""
        tops = np.full(groups.max() + 2, -np.inf)
        np.maximum.at(tops, groups + 1, self.rises)
        # On a line, one low point is enough to cut a longer piece from a cluster's tail.
        most = _CLUMP_POINTS * (3 if dimension == 1 else 1)
        needed = np.where(np.bincount(groups + 1) < most, _SPIKE, _PEAK)
        return self.covers | (tops <= needed)[groups + 1]

    def outweighs(self, densities: Floats) -> Bools:
        """Where well-measured `densities` are more than half noise."""
        return densities < self.level + np.log(2)


def find_lone(near: Neighbourhoods) -> Bools:
    """Points, alone or up to three together, that lie far out from a denser place."""
    far = np.sqrt(near.squares[:, :4][:, -1])
    lone = far > _LONE * np.median(far[near.others[:, :_NEIGHBOURS]], axis=1)
    # A point that others count among their nearest is in a sparse place, not an empty one.
    lone[near.others[~lone, :4]] = False
    return lone


def _faint_level(near: Neighbourhoods, densities: Floats, space: Space) -> float | None:
    """`_background_level` for noise of a few dozen points, most of which lie on its rim.

    The usual trimming would cut those off, and probes there find fewer neighbours.
    """
    faint = np.median(densities) - _FAINT
    if (count := int(np.sum(densities < faint))) < _FEWEST_POINTS:
        return None
    level = _background_level(near, densities, space, count // 50, _VOID_SHARE + 4 / count)
    if level is None or level + _LOW >= faint:
        return None
    charted, sparse = space.chart(near.places), densities < level + _LOW
    return level if _lies_among(charted[sparse], charted[densities >= faint]) else None


def _lies_among(sparse: Floats, dense: Floats) -> bool:
    """Whether the sparse points reach the dense ones. Off to one side, they are a thin cluster."""
    (low, high), (first, last) = (np.quantile(each, [0.1, 0.9], axis=0) for each in (sparse, dense))
    margin = (high - low) / 4
    return bool(np.all((low - margin <= last) & (first <= high + margin)))


def _background_level(
    near: Neighbourhoods, densities: Floats, space: Space, trim: int, void_share: float
) -> float | None:
    """The log density of noise that fills the data's region evenly, if there is any.

    The tails of clusters are sparse too, but they fade into empty space. So probes are spread over
    the region: in a background, most of the sparse ones find the same density, and few a void.
    """
    if len(near) < 4 * _NEIGHBOURS:
        return None
    probes, volume = _probes(space.chart(near.places), trim)
    if len(probes) < _PROBES // 16 or not volume > 0:
        return None
    distances, nearest = near.tree.query(space.unchart(probes), _NEIGHBOURS)
    squares = np.maximum(distances**2, near.squares.min())
    probed = log_density(squares.mean(axis=1), near.weights[nearest].sum(axis=1), near.dimension)
    level = np.quantile(probed, 0.15)
    for _ in range(4):
        low, sparse = probed < level + _LOW, densities < level + _LOW
        if not (low.any() and sparse.any()):
            return None
        level = np.log(near.weights[sparse].sum() / (volume * low.mean()))
    share = near.weights[sparse].sum() / near.weights.sum()
    # On a line, the two tails of one hump cover a third of the range by themselves.
    wide = low.mean() >= (0.5 if near.dimension == 1 else 0.2)
    wide = wide and sparse.sum() >= _FEWEST_POINTS + 400 * share
    if not wide or np.sum(probed < level + _VOID) > void_share * low.sum():
        return None
    # Hopkins' test: a sparse shell or curve leaves probes farther from points than points are.
    spacings = [
        np.log(close[:, :3].sum(axis=1)).mean() for close in (squares[low], near.squares[sparse])
    ]
    return level if (spacings[0] - spacings[1]) * near.dimension / 2 < _CLUMPED else None


def _probes(charted: Floats, trim: int) -> tuple[Floats, float]:
    """Even points over the data's bounding box, less its empty corners, and their volume.

    The box leaves out the `trim` outermost points on each side.
    """
    width = charted.shape[1]
    axes = np.eye(width)
    slants = [one + sign * other for one, other in combinations(axes, 2) for sign in (1, -1)]

    def bounds(values: Floats) -> Floats:
        return np.sort(values, axis=1)[:, [trim, -1 - trim]].T

    low, high = bounds(charted.T)
    probes, sides = _lattice(width), high - low
    if slants and sides.all():
        least, most = bounds(np.array(slants) @ ((charted - low) / sides).T)
        along = probes @ np.transpose(slants)
        probes = probes[((along >= least) & (along <= most)).all(axis=1)]
    return low + probes * sides, sides.prod() * len(probes) / _PROBES


@cache
def _lattice(width: int) -> Floats:
    """Multiples of irrational steps, which cover the unit cube evenly."""
    steps = np.append(1 / _PROBES, np.sqrt([1.25, 2, 3]) + np.array([0.5, 0, 0]))[:width]
    return (np.arange(_PROBES)[:, None] + 0.5) * steps % 1
