"""Which groups are only the tails of clusters.

Round Gaussians fit a heavy tail in pieces, and the more rows, the more pieces. A piece is far
thinner than its cluster, and unlike a small cluster it has no valley between itself and that.
"""

import numpy as np

from onescan.arrays import Bools, Floats, Ints
from onescan.jit import fast_kernel, kernel
from onescan.summaries.cf_tree import Features

# A group needs a valley beside a cluster that is this many times denser.
_THINNER = 3.0
# Clusters that overlap lack valleys too, but have no piece that is this many times thinner.
_FAINT = 30.0
# The most times emptier that a valley must be. Where two tails cross, the density doubles.
_DEPTH = 3.0
# Evidence asked for beyond what the best of all the groups would have by chance.
_MARGIN = 2.0
_NEIGHBOURS = 4
_STEPS = 32


def tails(entries: Features, groups: Ints, n_rows: float) -> Bools:
    """Which entries are in groups that lie on the slope of a much denser one."""
    weights, means, deviations = entries.pooled(groups)
    variances = deviations.sum(axis=1) / weights
    usual = float(np.quantile(variances, 0.5, weights=weights, method="inverted_cdf"))
    # As in a plane, since in many columns the least difference of width would decide. A few rows
    # that happen to lie close together are no denser for that.
    densities = weights / np.maximum(variances / max(usual, 1e-140), 0.5)
    rows = entries.weights / weights.sum() * n_rows
    spreads = entries.deviations / entries.weights[:, None]
    sure = np.log(len(weights)) + _MARGIN
    # Each group's cluster: itself, unless it is a tail.
    owners, order = np.arange(len(weights)), np.argsort(-densities, kind="stable")
    for rank, group in enumerate(order):
        thinness = densities[owners[order[:rank]]] / (_THINNER * densities[group])
        denser, thinness = order[:rank][thinness > 1], thinness[thinness > 1]
        centre, ways = means[group], means[denser] - means[group]
        for at in np.argsort(np.einsum("ij,ij->i", ways, ways))[:_NEIGHBOURS]:
            profile = _profile(
                entries.means, spreads, rows, centre, ways[at], variances[group], usual
            )
            evidence = _valley_evidence(*profile, min(_DEPTH, thinness[at] ** 0.25))
            if evidence <= min(sure, np.log(thinness[at])):
                owners[group] = owners[denser[at]]
                break
    tailed = owners[densities[owners] > _FAINT * densities]
    return (np.isin(owners, tailed) & (owners != np.arange(len(owners))))[groups]


@fast_kernel
def _profile(
    means: Floats,
    spreads: Floats,
    rows: Floats,
    centre: Floats,
    way: Floats,
    variance: float,
    usual: float,
) -> tuple[Floats, Floats]:
    """The rows along the `way` from a group's `centre`, in bins; the first is its peak."""
    width, length_sq = len(centre), 1e-300
    for column in range(width):
        length_sq += way[column] ** 2
    length = np.sqrt(length_sq)
    reach = min(1.5 * np.sqrt(max(variance, usual / 16, 1e-300) / width), length / 3)
    # The way is as broad as most of the group's rows are far from its centre.
    breadth_sq = max(variance, usual) * (1 + 2 * np.sqrt(2 / width))
    counts, edges = np.zeros(_STEPS + 1), np.empty(_STEPS + 2)
    edges[0] = -reach
    for at in range(_STEPS + 1):
        edges[at + 1] = reach + at * (length - reach) / _STEPS
    for entry in range(len(means)):
        along = square = blur = 0.0
        for column in range(width):
            offset, direction = means[entry, column] - centre[column], way[column] / length
            along += offset * direction
            square += offset * offset + spreads[entry, column]
            blur += direction**2 * spreads[entry, column]
        # An entry's rows are taken to be evenly spread.
        half = max(np.sqrt(3 * blur), 1e-9 * length)
        if square - along**2 - blur <= breadth_sq and -reach - half < along < length + half:
            for at in range(_STEPS + 1):
                shared = min(edges[at + 1], along + half) - max(edges[at], along - half)
                counts[at] += rows[entry] * max(shared, 0.0) / (2 * half)
    return counts, edges


@kernel
def _valley_evidence(counts: Floats, edges: Floats, depth: float) -> float:
    """The log likelihood ratio that some run of bins is `depth` times emptier than the first."""
    # One row only chose where to look.
    peak, best = counts[0] - 1, 0.0
    for first in range(1, len(counts)):
        held = 0.0
        for last in range(first, len(counts)):
            held += counts[last]
            odds = (edges[last + 1] - edges[first]) / (depth * (edges[1] - edges[0]))
            if held < odds * peak:
                level = (held + peak) / (1 + odds)
                in_valley = held * np.log(held / (odds * level)) if held else 0.0
                best = max(best, peak * np.log(peak / level) + in_valley)
    return best
