"""BIRCH after its scan: clustering the entries, and refining the centres by further scans."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from onescan.arrays import Floats, Ints
from onescan.graph.agglomeration import agglomerate
from onescan.graph.kmeans import improve_centres, moved, pull
from onescan.methods.birch.count import independent_rows, natural_groups
from onescan.methods.birch.outliers import Region, background, fit_region, outside, split_by
from onescan.methods.birch.tails import tails
from onescan.methods.parameters import require_distinct
from onescan.scan.scanner import Scanner
from onescan.summaries.cf_tree import CFTree, Features
from onescan.summaries.nearest import NearestCentre
from onescan.summaries.sample import Sample

# Entries squared, times columns, that the global phase takes on: about a second's work.
_MOST_WORK = 4e9
# A column this much narrower than the widest differs only by rounding.
_NEGLIGIBLE = 1e-12


def group_entries(
    tree: CFTree,
    n_clusters: Any,
    linkage: str,
    n_rows: int,
    *,
    skip_background: bool,
    fixed_threshold: bool,
) -> tuple[Features, Ints]:
    """Phases 2 and 3: the entries that were clustered, and the group of each."""
    entries = tree.entries
    if n_clusters is None:
        return entries, np.arange(len(tree))
    if hasattr(n_clusters, "fit_predict"):
        found = clone(n_clusters, safe=False).fit_predict(entries.means)
        return entries.take(found >= 0), np.unique(found[found >= 0], return_inverse=True)[1]
    wanted = 0 if n_clusters == "auto" else int(n_clusters)
    most = max(4 * wanted, int(np.sqrt(_MOST_WORK / (len(tree.scales) + 16))))
    if len(tree) > most:
        tree = tree.condensed(most)
        entries = tree.entries
    merges, deviations = agglomerate(entries, linkage)
    if skip_background or not wanted:
        varying = _without_constant_columns(entries)
        groups = natural_groups(varying, merges, deviations, tree.threshold, n_rows)
        kept = ~background(varying, groups, entries.weights.sum() / n_rows) | (not skip_background)
        if not wanted:
            kept &= ~tails(varying, groups, independent_rows(varying, n_rows))
            return entries.take(kept), np.unique(groups[kept], return_inverse=True)[1]
        if wanted <= kept.sum() < len(kept):
            entries = entries.take(kept)
            merges, _ = agglomerate(entries, linkage)
    distinct = 1 + int(np.count_nonzero(merges.heights))
    if not fixed_threshold:
        require_distinct(wanted, distinct, n_rows)
    if distinct < wanted:
        message = f"Only {distinct} subclusters formed, under n_clusters={wanted}; lower threshold."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return entries, merges.cut(min(wanted, distinct))


def _without_constant_columns(entries: Features) -> Features:
    """Round clusters fit flat data badly, and the more pieces, the better."""
    weights, means, deviations = entries.weights, entries.means, entries.deviations
    extents = np.ptp(means, axis=0) + np.sqrt(deviations.sum(axis=0) / weights.sum())
    varies = extents >= _NEGLIGIBLE * extents.max()
    return Features(weights, means.compress(varies, axis=1), deviations.compress(varies, axis=1))


def settle_centres(entries: Features, groups: Ints) -> Floats:
    """The groups' means, moved until each is the mean of the entries nearest to it."""
    return improve_centres(entries.means, entries.weights, entries.pooled(groups).means)[0]


def rescan(centres: Floats, scanner: Scanner, regions: list[Region] | None) -> Floats:
    """Phase 4: move each centre to the mean of the rows nearest to it, outliers aside."""
    look_up = NearestCentre(centres)

    def add_up(rows: Floats, weights: Floats | None, _: Ints) -> tuple[Floats, Floats]:
        nearest = look_up.assign(rows)
        weights = np.ones(len(rows)) if weights is None else weights
        if regions is not None:
            weights = weights * ~outside(regions, rows, nearest)
        return pull(rows, weights, centres, nearest)

    sizes, offsets = np.zeros(len(centres)), np.zeros_like(centres)
    for more, further in scanner.map(add_up):
        sizes += more
        offsets += further
    return moved(centres, sizes, offsets)


def fit_regions(sample: Sample, clusters: Ints, centres: Floats, rate: float) -> list[Region]:
    """Each cluster's region, given the cluster of each row of the sample."""
    weights = sample.weights
    return [
        fit_region(sample.rows[members], weights[members], centre, rate)
        for members, centre in zip(split_by(clusters, len(centres)), centres, strict=True)
    ]
