"""The clusters of narrow rows, and their look-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from onescan.arrays import Floats, Ints
from onescan.graph.hierarchy import Hierarchy
from onescan.methods.auto.narrow.landscape import Landscape
from onescan.methods.auto.narrow.points import pool, pooled_means
from onescan.methods.auto.narrow.rounding import spread_in_long_cells, unrounded_means
from onescan.methods.auto.narrow.space import Space
from onescan.methods.auto.narrow.summary import NarrowSummary
from onescan.methods.auto.narrow.tree import build_hierarchy, cut
from onescan.methods.clustering import Clustering, Members
from onescan.methods.description import describe_numbers
from onescan.scan.threads import one_blas_thread
from onescan.summaries.grid import Grid
from onescan.summaries.kd_tree import PointTree
from onescan.summaries.nearest import label_within

# Up to this many rows are clustered as they are. More are pooled, and pooled again more finely
# if that leaves few points to a cluster.
_MOST_POINTS, _POOLS, _POINTS_A_CLUSTER, _POINTS_A_PEAK = 12_000, 3000, 60, 150
# A new row belongs with the nearest point if it is within this many of that point's radii.
_REACH = 3.0


def place_cells(summary: NarrowSummary, scale: str | bool) -> tuple[Grid, Space, Floats]:
    """The summary's grid, the space in which its cells are compared, and their places in it."""
    grid = summary.settled()
    means = unrounded_means(grid)
    space = Space.of(means, grid.weights, summary.sphere, scale)
    spread_in_long_cells(grid, means, space)
    return grid, space, space.place(means)


def point_counts(grid: Grid) -> list[int]:
    """The numbers of points to try, in order."""
    if len(grid) <= _POOLS or (len(grid) <= _MOST_POINTS and np.median(grid.weights) <= 2):
        return [_MOST_POINTS]
    return [_POOLS, _MOST_POINTS, len(grid)][: 2 + (len(grid) > _MOST_POINTS)]


def _find_landscape(
    grid: Grid, space: Space, places: Floats, n_jobs: int | None
) -> tuple[Ints, Landscape]:
    """Each cell's point, and the landscape of the fewest points that suffice for its clusters."""
    weights, too_few = grid.weights.copy(), -1
    for most in point_counts(grid):
        pools = pool(places, weights, most)
        points = pooled_means(pools, places, weights)
        land = Landscape.find(*points, space, len(grid) > most or not grid.exact, n_jobs)
        if land.n_groups * _POINTS_A_CLUSTER > too_few:
            found = pools, land
        if max(land.n_groups * _POINTS_A_CLUSTER, land.n_sharp_peaks * _POINTS_A_PEAK) <= most:
            break
        too_few = most
    return found


@dataclass
class NarrowClusters(Clustering):
    """A landscape of pooled cells. A row is looked up by its cell, or else by the nearest point."""

    grid: Grid
    space: Space
    #: Each cell's point in the landscape, and each point's cluster.
    pools: Ints
    landscape: Landscape
    clusters: Ints

    @classmethod
    def find(
        cls,
        summary: NarrowSummary,
        n_clusters: int | None = None,
        min_cluster_size: float | None = None,
        scale: str | bool = "auto",
        n_jobs: int | None = None,
    ) -> Self:
        grid, space, places = place_cells(summary, scale)
        with one_blas_thread():
            pools, land = _find_landscape(grid, space, places, n_jobs)
        return cls(grid, space, pools, land, cut(land, n_clusters, min_cluster_size))

    def recut(self, n_clusters: int | None, min_cluster_size: float | None) -> Self:
        return replace(self, clusters=cut(self.landscape, n_clusters, min_cluster_size))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return build_hierarchy(self.landscape, cut(self.landscape, None, None))

    def leaf_clusters(self) -> Ints:
        return self.clusters[~self.landscape.noise]

    def assign(self, rows: Floats) -> Ints:
        return self.grid.label(rows, self._cell_clusters, self._within_reach)

    def score(self, rows: Floats) -> Floats:
        """The log density at the nearest point, falling away beyond that point's radius."""
        cells = self.grid.locate(rows)
        scores, new = self._cell_scores[cells], np.flatnonzero(cells < 0)
        scores[new] = self._scores_near(*self._nearest(rows[new]))
        return scores

    def members(self) -> Members:
        return Members(self.grid.means, self.grid.weights, self._cell_clusters)

    def sizes(self) -> Floats:
        return np.bincount(self.clusters + 1, self.landscape.weights)[1:]

    def place(self, numbers: Floats) -> Floats:
        return self.space.place(numbers)

    def describe(self, names: Sequence[str]) -> dict[str, Any]:
        if not self.space.sphere:
            return super().describe(names)
        rows, weights, clusters = self.members()
        # Each cluster's longitudes are kept on one side, so that it may straddle 180.
        angles, owners = np.radians(rows[:, 1]), clusters + 1
        east, north = (np.bincount(owners, weights * part(angles)) for part in (np.cos, np.sin))
        middles = np.degrees(np.arctan2(north, east))
        if rows[:, 1].max() > 180:
            middles %= 360
        rows[:, 1] -= 360 * np.rint((rows[:, 1] - middles[owners]) / 360)
        return describe_numbers(rows, weights, clusters, len(self.sizes()), names)

    def _within_reach(self, rows: Floats) -> Ints:
        distances, points = self._tree.query(self.space.place(rows))
        return label_within(points, distances, self.clusters, self._reaches)

    def _nearest(self, rows: Floats) -> tuple[Ints, Floats]:
        """Each row's nearest point, and the distance in that point's radii."""
        distances, points = self._tree.query(self.space.place(rows))
        return points, distances / self.landscape.radii[points]

    def _scores_near(self, points: Ints, radii: Floats) -> Floats:
        beyond = self.space.dimension * np.log(np.maximum(radii, 1))
        return self.landscape.densities[points] - beyond

    @cached_property
    def _cell_scores(self) -> Floats:
        offsets = self.space.place(self.grid.means) - self.landscape.places[self.pools]
        radii = np.linalg.norm(offsets, axis=1) / self.landscape.radii[self.pools]
        return self._scores_near(self.pools, radii)

    @cached_property
    def _reaches(self) -> Floats:
        return _REACH * self.landscape.radii

    @cached_property
    def _tree(self) -> PointTree:
        return PointTree(self.landscape.places)

    @cached_property
    def _cell_clusters(self) -> Ints:
        return self.clusters[self.pools].astype(np.int32)
