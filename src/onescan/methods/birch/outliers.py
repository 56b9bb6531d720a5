"""Which rows lie too far from their cluster, at a stated rate of false alarms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, stdtrit

from onescan.arrays import Bools, Floats, Ints
from onescan.records import Record
from onescan.summaries.cf_tree import Features
from onescan.summaries.nearest import NearestCentre

# The share of a Gaussian's rows that a fit leaves out, so that real outliers cannot widen it.
_TRIMMED = 0.001
_STEPS = 10
_ROWS_PER_COLUMN = 10
# Noise: groups of this many times the usual variance and squared spacing of rows, that have a
# cluster within this many variances. Clusters are this many times denser than the noise.
_WIDER, _SPARSER, _REACH, _DENSER = 4.0, 16.0, 4.0, 8.0
# Strays: wide or tiny groups with under this share of the usual weight.
_STRAY_SHARE = 0.02
#: A group of fewer rows is too small to say what lies outside it.
FEWEST_ROWS = 5


@dataclass
class Region(Record):
    """The ellipsoid in which a new row of one Gaussian cluster falls with a given chance."""

    centre: Floats
    #: Turns offsets into independent ones of variance 1; None for a ball.
    whitening: Floats | None
    limit_sq: float

    def distances_sq(self, rows: Floats) -> Floats:
        offsets = rows - self.centre
        if self.whitening is not None:
            # Unlike a matrix product, this rounds alike whatever rows come together.
            offsets = np.einsum("ij,jk->ik", offsets, self.whitening)
        return np.einsum("ij,ij->i", offsets, offsets)


def outside(regions: list[Region], rows: Floats, clusters: Ints) -> Bools:
    """Which rows lie outside their own cluster's region."""
    found = np.empty(len(rows), bool)
    for region, members in zip(regions, split_by(clusters, len(regions)), strict=True):
        found[members] = region.distances_sq(rows[members]) > region.limit_sq
    return found


def split_by(clusters: Ints, n_clusters: int) -> list[Ints]:
    """The positions of each cluster's rows."""
    ends = np.cumsum(np.bincount(clusters, minlength=n_clusters))
    return np.split(np.argsort(clusters, kind="stable"), ends[:-1])


def fit_region(rows: Floats, weights: Floats, centre: Floats, rate: float) -> Region:
    """The region that a new row misses with chance `rate`, from a sample of the cluster."""
    if len(rows) < FEWEST_ROWS:
        return Region(centre, None, np.inf)
    ball = Region(centre, None, 0.0)
    distances = ball.distances_sq(rows)
    if _effective(weights) >= _ROWS_PER_COLUMN * rows.shape[1]:
        return _ellipsoid(rows, weights, distances, rate)
    # Too few rows for a covariance. The cube root of a squared distance is near to normal
    # (Wilson and Hilferty 1931), so Student's prediction limit applies.
    count = len(rows)
    roots = np.cbrt(distances * (count + 1) / (count - 1))
    middle = np.median(roots)
    roots = roots[roots <= middle + 10 * np.median(np.abs(roots - middle))]
    reach = stdtrit(len(roots) - 1, 1 - rate) * np.sqrt(1 + 1 / len(roots))
    ball.limit_sq = float((roots.mean() + reach * roots.std(ddof=1)) ** 3 * (1 + 1e-9))
    return ball


def _effective(weights: Floats) -> float:
    """The number of equal rows that would estimate a mean as well."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def _ellipsoid(rows: Floats, weights: Floats, distances: Floats, rate: float) -> Region:
    """Hotelling's prediction region, fitted outwards from the nearest three quarters."""
    width, share = rows.shape[1], 0.75
    kept = distances <= np.quantile(distances, share)
    for _ in range(_STEPS):
        inner, each = rows[kept], weights[kept] / weights[kept].sum()
        centre = inner[0] + each @ (inner - inner[0])
        count = max(_effective(each), width + 2)
        offsets = inner - centre
        # Trimming shrinks a Gaussian's covariance by a known factor.
        factor = share / chdtr(width + 2, chdtri(width, 1 - share)) * count / (count - 1)
        covariance = factor * (offsets.T * each) @ offsets
        region = Region(centre, _whitening(covariance, rows - centre), 0.0)
        before, share = kept, 1 - _TRIMMED
        kept = region.distances_sq(rows) <= _prediction_limit(count, width, _TRIMMED)
        if np.array_equal(kept, before):
            break
    region.limit_sq = _prediction_limit(count, width, rate)
    return region


def _whitening(covariance: Floats, offsets: Floats) -> Floats:
    """An inverse square root. Where the inner rows do not vary, all `offsets` give the scale."""
    spreads = np.sqrt(np.diag(covariance))
    spreads = np.where(spreads > 0, spreads, np.maximum(np.abs(offsets).mean(axis=0), 1e-9))
    values, vectors = np.linalg.eigh(covariance / spreads / spreads[:, None])
    overall = np.mean((offsets / spreads @ vectors) ** 2, axis=0)
    values = np.where(values > 1e-12, values, np.maximum(overall, 1e-12))
    return vectors / np.sqrt(values) / spreads[:, None]


def _prediction_limit(count: float, width: int, rate: float) -> float:
    scale = width * (count - 1) * (count + 1) / (count * (count - width))
    return float(scale * fdtri(width, count - width, 1 - rate))


def background(
    entries: Features, groups: Ints, row_weight: float, stray_share: float = _STRAY_SHARE
) -> Bools:
    """Which entries are in groups that should get no cluster: strays, and noise round clusters."""
    sizes, means, deviations = entries.pooled(groups)
    variances, shares = deviations.sum(axis=1) / sizes, sizes / _median(sizes, sizes)
    widths = np.maximum(variances / max(_median(variances, sizes), 1e-140), 1)
    thin = ((widths > _WIDER) | (sizes < FEWEST_ROWS * row_weight)) & (shares < stray_share)
    # The squared distance between neighbouring rows, beside the usual.
    spacings = widths / shares ** (2 / max(2, means.shape[1]))
    sparse = (widths > _WIDER) & (spacings > _SPARSER)
    # A wide cluster stands apart from the others, whereas noise reaches them.
    noise = sparse & (NearestCentre(means[~sparse & ~thin]).query(means)[1] < _REACH * variances)
    if noise.any():
        thin |= spacings > max(_DENSER, _median(spacings[noise], sizes[noise]) / _DENSER)
    return thin[groups]


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
