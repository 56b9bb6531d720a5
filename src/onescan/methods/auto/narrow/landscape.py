"""The clusters that weighted points fall into by themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onescan.arrays import Bools, Floats, Ints, first_of_each
from onescan.methods.auto.narrow.bells import settle_borders
from onescan.methods.auto.narrow.fragments import FEWEST_POINTS
from onescan.methods.auto.narrow.merging import Judge, fitted_judge, merge_fragments
from onescan.methods.auto.narrow.neighbours import Neighbourhoods
from onescan.methods.auto.narrow.noise import Background, find_lone
from onescan.methods.auto.narrow.rounding import unrounded_copies
from onescan.methods.auto.narrow.space import Space
from onescan.methods.auto.narrow.terrain import NEIGHBOURS, Terrain, count_sharp_peaks
from onescan.methods.auto.narrow.valleys import join_without_valleys
from onescan.records import Record

# A border whose log odds are below this is doubtful: a finer cut parts there first.
_DOUBTFUL = 2.0
# Lone points are one clump if they are this many times nearer to each other than to the rest.
_CLOSE = 3
# Up to this many distinct rows, much repeated, are categories and not samples of a density.
_FEW_VALUES = 16


@dataclass
class Landscape(Record):
    """Weighted points, each with its log density, its group and whether it is noise."""

    places: Floats
    weights: Floats
    dimension: int
    pooled: bool
    #: The distance within which each point has a few neighbours.
    radii: Floats
    densities: Floats
    groups: Ints
    noise: Bools
    #: Each is perhaps a cluster that has too few points to be found.
    n_sharp_peaks: int = 0

    @classmethod
    def find(
        cls,
        places: Floats,
        weights: Floats,
        space: Space,
        pooled: bool,
        n_jobs: int | None,
        judge: Judge = fitted_judge,
    ) -> Self:
        points = places, weights, space.dimension, pooled
        if len(places) == 1:
            return cls(*points, np.full(1, 1e-9), np.zeros(1), np.zeros(1, int), np.zeros(1, bool))
        near = Neighbourhoods.find(places, weights, space.dimension, NEIGHBOURS, n_jobs)
        if not pooled and (spread := unrounded_copies(places, weights)):
            originals, copies = spread
            shares = (weights / np.bincount(originals))[originals]
            land = cls.find(copies, shares, space, pooled, n_jobs, judge)
            # Each value goes with its most central copy.
            order = np.lexsort([((copies - places[originals]) ** 2).sum(axis=1), originals])
            own = first_of_each(originals, order)
            reach = np.maximum(land.radii[own], np.sqrt(near.squares.min()) / 2)
            groups, noise = land.groups[own], land.noise[own]
            if places.shape[1] == 1:
                groups = join_without_valleys(places[:, 0], weights, groups, noise)
            return cls(*points, reach, land.densities[own], groups, noise)
        if len(places) <= _FEW_VALUES and np.median(weights) >= FEWEST_POINTS:
            reach, rare = np.sqrt(near.squares[:, 0]) / 8, weights < FEWEST_POINTS
            return cls(*points, reach, np.log(weights), np.arange(len(places)), rare)
        terrain = Terrain.of(near)
        background = Background.find(near, terrain.usual, space)
        # Noise is set aside first, since one far point would ruin its region's moments.
        aside = background.covers if background else find_lone(near)
        within, noisy = np.where(aside, -1, 0), background is not None
        groups = merge_fragments(near, terrain, within, pooled, noisy, judge=judge)
        if background:
            noise = background.absorbs(groups, near.dimension)
            # Pooled points hold enough rows for their finest density to place a cluster's rim.
            noise |= pooled & background.outweighs(terrain.fine)
        else:
            groups, noise = _keep_heavy(near, groups, aside)
        settled = settle_borders(near, terrain.coarse, np.where(noise, -1, groups))
        groups = np.where(noise, groups, settled)
        return cls(
            *points,
            near.radii,
            terrain.usual,
            groups + 1,
            noise,
            count_sharp_peaks(near, terrain, ~noise),
        )

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups[~self.noise]))

    def basins(self, groups: Ints) -> Ints:
        """These groups, split at the borders that were merged with some doubt."""
        if len(groups) == 1:
            return groups
        near = Neighbourhoods.find(self.places, self.weights, self.dimension, NEIGHBOURS)
        return merge_fragments(near, Terrain.of(near), groups, self.pooled, False, _DOUBTFUL)


def _keep_heavy(near: Neighbourhoods, groups: Ints, lone: Bools) -> tuple[Ints, Bools]:
    """Lone points are noise, unless they stand for enough rows to be a cluster."""
    usual_row = max(near.weights.min(), min(1, np.median(near.weights)))
    if near.weights[lone].sum() < FEWEST_POINTS * usual_row:
        return groups, lone
    close = _CLOSE**2 * near.squares[:, :3] < near.squares[:, :4][:, -1:]
    clumps = near.pieces(lone[:, None] & lone[near.others[:, :3]] & close)
    heavy = lone & (np.bincount(clumps, near.weights)[clumps] >= FEWEST_POINTS * usual_row)
    return np.where(heavy, groups.max() + 1 + clumps, groups), lone & ~heavy
