"""From seeds to clusters: boxes join by least impact, and clusters that touch are merged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from onescan.arrays import Bools, Floats, Ints
from onescan.methods.fractal.boxes import BoxCounts
from onescan.methods.fractal.seeding import components, nearest_points, weighted_median
from onescan.summaries.grid import Grid

_NEIGHBOURS = 8
# A box admits rows within this many times the distance to its last neighbour.
_GATE = 1.5
# A dense box exceeds the background by this many times the background.
_CLEARLY = 5
_FEWEST_ROWS = 20
_TRUSTED_SHARE = 0.1
# Clusters merge where they meet at this share of the sparser one's usual density, or more.
_SHALLOW_VALLEY = 0.5


@dataclass
class Neighbourhoods:
    """Each box's nearest boxes, itself first, and what they say of the density there."""

    near: Ints
    #: Whether the box lies within each neighbour's gate.
    gated: Bools
    gates: Floats
    log_densities: Floats
    #: Whether the neighbourhood holds clearly more rows than background noise would give it.
    dense: Bools

    @classmethod
    def of(
        cls, points: Floats, weights: Floats, side: float, widest_gate: float, probes: Floats
    ) -> Self:
        """`points` are the means, in the unit cube, of boxes of about this `side`.

        `probes` are places drawn at random: most of the cube is usually background.
        """
        tree, width = KDTree(points), points.shape[1]

        def survey(places: Floats) -> tuple[Floats, Ints, Floats, Floats]:
            distances, near = nearest_points(tree, places, _NEIGHBOURS + 1)
            radii = np.maximum(distances[:, -1], side)
            return distances, near, radii, weights[near].sum(axis=1)

        distances, near, radii, masses = survey(points)
        # A light box does not become dense by lying beside a heavy one.
        masses = np.minimum(masses, near.shape[1] * (weights + np.sqrt(weights)))
        log_densities = np.log(masses) - width * np.log(radii)
        away, beside, wide, found = survey(probes)
        # A probe among boxes takes their density, which on a lattice differs from that between.
        among = away[:, 0] < radii[beside[:, 0]]
        probed = np.where(among, log_densities[beside[:, 0]], np.log(found) - width * np.log(wide))
        # A line has no empty corners, so clusters cover more of it.
        background = np.quantile(probed, 0.25 if width > 1 else 0.05)
        expected = np.exp(np.minimum(background + width * np.log(radii), 600))
        dense = masses > expected + np.maximum(_CLEARLY * expected, 4 * np.sqrt(expected))
        # Among few boxes the last neighbour may lie in another cluster.
        gates = np.minimum(_GATE * radii, widest_gate)
        return cls(near, distances <= gates[near], gates, log_densities, dense)


def grow(boxes: Grid, seeds: Ints, unit: float, around: Neighbourhoods) -> Ints:
    """Each box's cluster: seeds spread through the dense boxes, and the rest found new ones."""
    around = replace(around, dense=around.dense | _as_dense_as_seeds(boxes, seeds, around))
    clusters = _spread(boxes, _sound_seeds(seeds, boxes.weights / unit, around.dense), unit, around)
    free = around.dense & (clusters < 0)
    groups = components(around.near, around.gated & free[:, None] & free[around.near])
    sizes = np.bincount(groups, boxes.weights * free)[groups]
    least = min(_FEWEST_ROWS * unit, sizes.max() if clusters.max() < 0 else np.inf)
    founded = free & (sizes >= least)
    clusters[founded] = clusters.max() + 1 + groups[founded]
    return _merge_touching(_renumbered(clusters), boxes, around)


def _as_dense_as_seeds(boxes: Grid, seeds: Ints, around: Neighbourhoods) -> Bools:
    """Clusters may leave no background to stand out from. In heavy noise, seeds lie in it too."""
    trusted = seeds >= 0
    if boxes.weights[trusted & around.dense].sum() > _TRUSTED_SHARE * boxes.weights.sum():
        trusted &= around.dense
    usual = weighted_median(around.log_densities[trusted], boxes.weights[trusted])
    return around.log_densities >= usual + np.log(_SHALLOW_VALLEY)


def _sound_seeds(seeds: Ints, weights: Floats, dense: Bools) -> Ints:
    """The seeds' dense boxes; none of a chain that ran through noise from cluster to cluster."""
    strayed, whole = (np.bincount(seeds + 1, part) for part in (weights * ~dense, weights))
    sound = strayed <= np.maximum(whole / 4, 10 * _FEWEST_ROWS)
    return _renumbered(np.where(dense & sound[seeds + 1], seeds, -1))


def _spread(boxes: Grid, clusters: Ints, unit: float, around: Neighbourhoods) -> Ints:
    """Fill in `clusters`, densest boxes first, so that rivals meet in the valleys."""
    order = np.argsort(-around.log_densities, kind="stable")
    waiting = order[:0]
    for tier in np.array_split(order[around.dense[order] & (clusters[order] < 0)], 16):
        waiting, counts = np.append(waiting, tier), None
        while True:
            candidates = np.where(around.gated[waiting], clusters[around.near[waiting]], -1)
            chosen = candidates.max(axis=1, initial=-1)
            if (chosen < 0).all():
                break
            contested = ((candidates >= 0) & (candidates != chosen[:, None])).any(axis=1)
            if contested.any():
                counts = counts or BoxCounts(boxes, clusters, unit)
                corners = boxes.corners[waiting[contested]]
                chosen[contested] = counts.least_impact(corners, candidates[contested])[0]
            clusters[waiting] = chosen
            waiting = waiting[chosen < 0]
    return clusters


def _merge_touching(clusters: Ints, boxes: Grid, around: Neighbourhoods) -> Ints:
    """Join clusters with no real valley between them, highest meeting place first."""
    count, levels, weights = clusters.max() + 1, around.log_densities, boxes.weights
    usual = [weighted_median(levels[clusters == c], weights[clusters == c]) for c in range(count)]
    own, columns = np.nonzero(around.gated[:, : _NEIGHBOURS // 2 + 1])
    pairs = np.hstack([[own, around.near[own, columns]], *_across_walls(boxes)])
    sides = clusters[pairs]
    meeting = (sides >= 0).all(axis=0) & (sides[0] != sides[1])
    sides, heights = sides[:, meeting], levels[pairs[:, meeting]].min(axis=0)
    merged = np.arange(count)
    for at in np.argsort(-heights, kind="stable"):
        sparser, denser = sorted(merged[sides[:, at]], key=usual.__getitem__)
        if sparser != denser and heights[at] >= usual[sparser] + np.log(_SHALLOW_VALLEY):
            merged[merged == sparser] = denser
    return _renumbered(np.append(merged, -1)[clusters])


def _across_walls(boxes: Grid) -> Iterator[Ints]:
    """For each axis, the pairs of boxes whose rows lean towards the wall that they share.

    In many columns a box has more such neighbours than its nearest few.
    """
    means = boxes.means
    for axis, step in enumerate(np.diag(boxes.sides)):
        beyond = boxes.locate(means + step)
        gaps = means[beyond, axis] - means[:, axis]
        own = np.flatnonzero((beyond >= 0) & (gaps < step[axis]))
        yield np.array([own, beyond[own]])


def _renumbered(clusters: Ints) -> Ints:
    return np.unique(np.append(clusters, -1), return_inverse=True)[1][:-1] - 1
