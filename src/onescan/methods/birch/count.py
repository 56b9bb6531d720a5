"""How many round clusters there are, by the likelihood of the entries."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from onescan.arrays import Floats, Ints
from onescan.graph.hierarchy import Hierarchy
from onescan.jit import kernel
from onescan.summaries.cf_tree import Features

# Nats for each row and column split off. Cutting an even spread into hexagons gains 0.02, which
# many rows would make significant, though it finds no cluster.
_LEAST_GAIN = 0.03
_FEW_ROWS = 200
_NEIGHBOURS = 8
# Fewer distinct rows than this are categories, and not the steps of a rounded measurement.
_FEWEST_STEPS = 5


def natural_groups(
    entries: Features, tree: Hierarchy, deviations: Floats, threshold: float, n_rows: int
) -> Ints:
    """Each entry's group in the pruning of `tree` that has the best BIC.

    The model is one round Gaussian for each group, with its own weight and variance.
    """
    width, count = entries.means.shape[1], tree.n_leaves
    if count == 1 or tree.heights[-1] == 0:
        return np.zeros(count, np.int64)
    unit = independent_rows(entries, n_rows) / tree.leaf_sizes.sum()
    # A made-up row at the usual spacing keeps a lone row's likelihood finite.
    firsts = (tree.merges < count).all(axis=1) & (tree.heights > 0)
    pairs = tree.merges[firsts] if firsts.any() else np.array([[0, count - 1]])
    gaps = entries.means[pairs[:, 0]] - entries.means[pairs[:, 1]]
    spacing, blur = np.median((gaps**2).sum(axis=1)), _blur(entries, threshold)
    total, least_gain = tree.sizes[-1] * unit, _LEAST_GAIN * width

    def fit(weights: Floats, deviations: Floats) -> Floats:
        sizes = weights * unit
        variances = np.maximum((deviations * unit + spacing) / (sizes * width) + blur, 1e-300)
        likelihood = sizes * (np.log(sizes / total) - width / 2 * np.log(variances))
        return likelihood - (width + 2) / 2 * np.log(total)

    merges = np.ascontiguousarray(tree.merges, np.int64)
    tops = _prune(merges, fit(tree.sizes, deviations), tree.sizes * unit, least_gain)
    return _rejoin(entries, np.unique(tops[:count], return_inverse=True)[1], fit)


def _rejoin(entries: Features, groups: Ints, fit: Callable[[Floats, Floats], Floats]) -> Ints:
    """Join neighbours that fit better as one.

    Pruning leaves a cluster in pieces where the tree gave each piece some noise before it
    joined them.
    """
    while (count := groups.max() + 1) > 1:
        weights, means, deviations = entries.pooled(groups)
        within = deviations.sum(axis=1)
        gaps, others = KDTree(means).query(means, min(count, 1 + _NEIGHBOURS))
        both = weights[:, None] + weights[others]
        between = gaps**2 * (weights[:, None] / both * weights[others])
        apart = fit(weights, within)
        gains = fit(both, within[:, None] + within[others] + between) - apart[others]
        gains[others == np.arange(count)[:, None]] = -np.inf
        gains -= apart[:, None]
        targets, free = np.arange(count), np.ones(count, bool)
        for group in np.argsort(-gains.max(axis=1))[: np.sum(gains.max(axis=1) > 0)]:
            mate = others[group, gains[group].argmax()]
            if free[group] and free[mate]:
                targets[group], free[[group, mate]] = mate, False
        if free.all():
            break
        groups = np.unique(targets[groups], return_inverse=True)[1]
    return groups


def independent_rows(entries: Features, n_rows: int) -> float:
    """How many independent rows the entries amount to.

    Weights may be in any unit, and a table that is repeated tells no more than one copy of it.
    So an entry of one distinct row usually counts as one; only a few such rows count for more.
    """
    total, lone = entries.weights.sum(), entries.weights[~entries.deviations.any(axis=1)]
    if not len(lone):
        return n_rows
    least = min(max(n_rows, total), max(_FEW_ROWS, 2 * len(entries.weights)))
    return float(max(least, total / np.median(lone)))


def _blur(entries: Features, threshold: float) -> float:
    """The variance below which nothing is resolved: by the threshold, or by rounded values."""
    if threshold > 0:
        return threshold**2 / (12 * entries.means.shape[1])
    if len(entries.weights) < _FEWEST_STEPS:
        return 0.0
    steps = np.diff(np.sort(entries.means, axis=0), axis=0)
    finest = steps.min(axis=0, where=steps > 0, initial=np.inf)
    # At this variance, a cluster for each value is as likely as one for all of them.
    return float(np.median(finest[finest < np.inf]) ** 2 / (2 * np.pi * np.e))


@kernel
def _prune(merges: Ints, fits: Floats, sizes: Floats, least_gain: float) -> Ints:
    """For each node, the highest node above it that is better whole than in parts."""
    count = len(merges) + 1
    best, largest, whole = fits.copy(), sizes.copy(), np.ones(len(fits), np.bool_)
    for node in range(count, len(fits)):
        left, right = merges[node - count, 0], merges[node - count, 1]
        apart, main = best[left] + best[right], max(largest[left], largest[right])
        # On an even spread the gain is a sum of one term a row, and varies as its square root.
        if apart - fits[node] > least_gain * (sizes[node] - main) + np.sqrt(sizes[node] - main):
            best[node], largest[node], whole[node] = apart, main, False
    tops = np.arange(len(fits))
    for node in range(len(fits) - 1, count - 1, -1):
        if whole[tops[node]]:
            tops[merges[node - count, 0]] = tops[merges[node - count, 1]] = tops[node]
    return tops
