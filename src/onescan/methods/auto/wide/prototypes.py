"""A few centres that stand for the clusters, so that labelling a row is a short search."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from onescan.arrays import Bools, Floats, Ints
from onescan.methods.auto.wide.grouping import Joins, components
from onescan.records import Record
from onescan.summaries.nearest import NearestCentre, label_within, own_distances_sq

# A centre reaches this many deviations beyond its points' mean distance.
_DEVIATIONS = 6.0
# The share of points that may be labelled otherwise than the graph had them, at no further ado.
_TOLERATED = 0.002
_FEWEST_POINTS, _MOST_CELLS = 12, 400


@dataclass
class Prototypes(Record):
    """A row takes the cluster of its nearest centre, unless it lies beyond that centre's reach."""

    centres: Floats
    reaches_sq: Floats
    clusters: Ints
    _search: NearestCentre = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._search = NearestCentre(self.centres)

    def assign(self, points: Floats, spreads: Floats | None = None, shrink: float = 1.0) -> Ints:
        """Each point's cluster or -1; `spreads` are the mean squared radii of groups of rows.

        `shrink` multiplies every reach.
        """
        nearest, distances_sq = self._search.query(points)
        if spreads is not None:
            # A group centred on a cluster belongs to it, however much noise has widened it.
            distances_sq += np.minimum(spreads, distances_sq)
        reaches_sq = self.reaches_sq if shrink == 1 else shrink**2 * self.reaches_sq
        return label_within(nearest, distances_sq, self.clusters, reaches_sq)

    def distances(self, points: Floats) -> Floats:
        """How far each point is from the nearest centre."""
        return np.sqrt(self._search.query(points)[1])


def fit_prototypes(
    points: Floats, weights: Floats, spreads: Floats, clusters: Ints, joins: Joins, sure: Bools
) -> Prototypes:
    """The fewest centres that label the points about as the graph did.

    A round cluster needs one, which also draws a straighter border than the graph's. A bent one
    is cut into ever smaller branches of `joins`, which must all lie within clusters.
    Only the points of which the graph is `sure` count as mislabelled.
    """
    tried: list[tuple[float, Prototypes]] = []
    largest = int(joins.sizes.max(initial=1))
    n_clusters = clusters.max() + 1
    while True:
        cells = components(joins.ends[joins.sizes <= largest], len(points))
        if tried:
            # A stray point beside a branch would take the rows around it.
            sizes = np.bincount(cells)[cells]
            biggest = np.zeros(n_clusters + 1, np.int64)
            np.maximum.at(biggest, clusters, sizes)
            cells[4 * sizes < np.minimum(biggest[clusters], _FEWEST_POINTS)] = -1
        cells[clusters < 0] = -1
        prototypes = _of_cells(points, weights, spreads, clusters, cells)
        _keep_out(prototypes, points, weights, clusters, sure)
        labels = prototypes.assign(points)
        wrong = float(np.average((labels != clusters) & sure, weights=weights))
        if np.bincount(labels + 1, minlength=n_clusters + 1)[1:].all():
            tried.append((wrong, prototypes))
        else:
            tried.append((np.inf, prototypes))
        largest //= 3
        too_fine = largest < _FEWEST_POINTS or largest * _MOST_CELLS < len(points)
        if tried[-1][0] <= _TOLERATED or too_fine:
            break
    least = min(wrong for wrong, _ in tried)
    if least == np.inf:
        # Some cluster has no centre that wins a point, so let each point stand for itself.
        inside = clusters >= 0
        reaches_sq = np.full(inside.sum(), tried[0][1].reaches_sq.max())
        return Prototypes(points[inside], reaches_sq, clusters[inside].astype(np.int32))
    return next(found for wrong, found in tried if wrong <= 1.3 * least + _TOLERATED)


def _of_cells(
    points: Floats, weights: Floats, spreads: Floats, clusters: Ints, cells: Ints
) -> Prototypes:
    inside = np.flatnonzero(cells >= 0)
    _, first, cells = np.unique(cells[inside], return_index=True, return_inverse=True)
    weights, spreads = weights[inside], spreads[inside]
    totals, counts = np.bincount(cells, weights), np.bincount(cells)
    shares = weights / totals[cells]
    centres = csr_array((shares, (cells, inside)), (len(totals), len(points))) @ points
    # Rows to come lie farther from a mean than the rows that made it.
    stretch = 1 + 2 / np.maximum(counts - 1, 1)
    everyones = np.zeros(len(points), np.int32)
    everyones[inside] = cells
    own_sq = own_distances_sq(points, centres, everyones)[inside]
    distances = np.sqrt(own_sq * stretch[cells] + spreads)
    means = np.bincount(cells, shares * distances)
    variances = np.bincount(cells, shares * (distances - means[cells]) ** 2)
    # The rows inside an entry are taken to be a round Gaussian.
    variances += np.bincount(cells, shares * spreads) / (2 * points.shape[1])
    reaches = means + _DEVIATIONS * np.sqrt(variances * stretch**2)
    np.maximum.at(reaches, cells, distances * (1 + 1e-9))
    return Prototypes(centres, reaches**2, clusters[inside[first]].astype(np.int32))


def _keep_out(
    prototypes: Prototypes, points: Floats, weights: Floats, clusters: Ints, sure: Bools
) -> None:
    """Shorten each reach that takes in background, to where it mislabels the least weight."""
    background = (clusters < 0) & sure
    if not background.any():
        return
    nearest, distances_sq = NearestCentre(prototypes.centres).query(points)
    within = distances_sq <= prototypes.reaches_sq[nearest]
    gains = np.where(background, -weights, weights * (clusters >= 0))
    for centre in np.unique(nearest[background & within]):
        rows = np.flatnonzero(within & (nearest == centre))
        rows = rows[np.argsort(distances_sq[rows])]
        last = np.cumsum(gains[rows]).argmax()
        if last + 1 < len(rows):
            prototypes.reaches_sq[centre] = distances_sq[rows[last : last + 2]].mean()
