"""From a sample to clusters: partitions, the two eliminations of outliers, and the cut."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from onescan.arrays import Floats, Ints
from onescan.graph.hierarchy import Hierarchy
from onescan.jit import kernel
from onescan.methods.cure.clusters import AnchoredClusters
from onescan.methods.cure.merging import Clusters, merge_closest
from onescan.scan.threads import ordered_map
from onescan.summaries.cf_tree import Features

# A partition is merged down to one cluster for this many rows, but to no fewer than so many for
# each cluster wanted.
_REDUCTION, _LEAST_EACH = 3, 10
# By then, a cluster that weighs no more than this many rows is growing slowly.
_SLOW_ROWS = 2
_MOST_CLUSTERS_TRIED = 30
# Pieces whose means label the rows: at least, and for each cluster.
_ANCHORS, _ANCHORS_EACH = 256, 10
_NEIGHBOURS = 8


class Settings(NamedTuple):
    #: 0 to choose the number.
    n_clusters: int
    n_representatives: int
    shrink: float
    n_partitions: int
    outlier_share: float
    small_share: float


class Merges(NamedTuple):
    """The order in which the rows that are not outliers merge."""

    #: Each row's leaf, or -1.
    leaves: Ints
    #: Its heights are the distances so far at their greatest, since shrinking may lessen them.
    tree: Hierarchy


def cluster_sample(
    rows: Floats, weights: Floats, settings: Settings, n_jobs: int | None
) -> AnchoredClusters:
    """CURE on distinct rows, in order of region."""
    leaves, tree = _merge_sample(rows, weights, settings, n_jobs)
    clusters = np.append(_cut(tree, settings), -1)[leaves].astype(np.int32)
    count, kept = int(clusters.max()) + 1, clusters >= 0
    pieces = tree.cut(max(_ANCHORS, _ANCHORS_EACH * count))[leaves] * count + clusters
    anchors = Features.of_rows(rows[kept], weights[kept]).pooled(pieces[kept]).means
    anchor_clusters = (np.unique(pieces[kept]) % count).astype(np.int32)
    return AnchoredClusters(anchors, anchor_clusters, rows, weights, clusters, settings.shrink)


def least_severing(first: AnchoredClusters, others: Iterable[AnchoredClusters]) -> AnchoredClusters:
    """Of clusterings of one sample, that with the least normalised cut (Shi and Malik 2000).

    It is the share of a cluster's links to near neighbours that lead out of it, on average.
    `others` is left unread if the first cuts no link, and so cannot be beaten.
    """
    rows, weights = first.rows, first.weights
    if len(rows) <= _NEIGHBOURS:
        return first
    neighbours = KDTree(rows, leafsize=64).query(rows, 1 + _NEIGHBOURS)[1][:, 1:]

    def severed(found: AnchoredClusters) -> float:
        clusters = found.assign(rows)
        sizes = np.bincount(clusters, weights, found.anchor_clusters.max() + 1)
        leaving = weights * (clusters[neighbours] != clusters[:, None]).mean(axis=1)
        return float(np.mean(np.bincount(clusters, leaving) / sizes)) if sizes.all() else np.inf

    return min(chain([first], others), key=severed) if severed(first) else first


def _merge_sample(rows: Floats, weights: Floats, settings: Settings, n_jobs: int | None) -> Merges:
    """Merge each partition part of the way, drop its slowest clusters, and merge all the rest."""
    n_parts = min(settings.n_partitions, len(rows))
    clusters = Clusters.of_rows(rows, weights, settings.n_representatives)
    owners = np.empty(len(rows), np.int64)

    def merge_part(first: int) -> None:
        members = np.arange(first, len(rows), n_parts)
        part = Clusters.of_rows(rows[members], weights[members], settings.n_representatives)
        fewest = _LEAST_EACH * (settings.n_clusters or 3)
        n_merges = max(0, len(members) - max(len(members) // _REDUCTION, fewest))
        pairs, _, gaps = merge_closest(rows[members], part, settings.shrink, n_merges)
        if n_merges:
            _drop_slowest(part, gaps, np.median(weights), settings.outlier_share, fewest // 2)
        owners[members] = members[_survivors(pairs, len(members))]
        clusters.weights[members], clusters.means[members] = part.weights, part.means
        clusters.scattered[members, : part.scattered.shape[1]] = members[part.scattered]
        clusters.counts[members] = part.counts

    list(ordered_map(merge_part, range(n_parts), n_jobs))
    live = np.flatnonzero(clusters.counts)
    leaf_of = np.full(len(rows), -1)
    leaf_of[live] = np.arange(len(live))
    leaf_sizes = clusters.weights[live]
    pairs, distances, _ = merge_closest(rows, clusters, settings.shrink, len(live) - 1)
    merges = _as_nodes(leaf_of[pairs], len(live))
    return Merges(leaf_of[owners], Hierarchy(merges, np.maximum.accumulate(distances), leaf_sizes))


def _cut(tree: Hierarchy, settings: Settings) -> Ints:
    """Each leaf's cluster, or -1 if it was still in a small one when the last was complete.

    Only a merge of two sides that are not small counts as a merge of clusters.
    """
    lighter = tree.sizes[tree.merges].min(axis=1, initial=np.inf)
    count = settings.n_clusters or _natural_count(tree, lighter, settings.small_share)
    if count == 1:
        return np.zeros(tree.n_leaves, np.int64)
    small = min(settings.small_share * tree.leaf_sizes.sum() / count, np.sort(lighter)[1 - count])
    first_undone = np.flatnonzero(lighter >= small)[1 - count]
    groups = tree.cut(tree.n_leaves - first_undone)
    sizes = np.bincount(groups, tree.leaf_sizes)
    numbers = np.full(len(sizes), -1)
    numbers[np.sort(np.argsort(-sizes, kind="stable")[:count])] = np.arange(count)
    return numbers[groups]


def _natural_count(tree: Hierarchy, lighter: Floats, small_share: float) -> int:
    """The count after which the distance between merging clusters leaps most."""
    best, chosen = 0.0, min(2, tree.n_leaves)
    for count in range(2, _MOST_CLUSTERS_TRIED + 1):
        heights = tree.heights[lighter >= small_share * tree.leaf_sizes.sum() / count]
        if len(heights) >= count and heights[-count] > 0:
            leap = heights[1 - count] / heights[-count]
            best, chosen = max((best, chosen), (leap, count))
    return chosen


def _drop_slowest(
    clusters: Clusters, gaps: Floats, row_weight: float, share: float, fewest: int
) -> None:
    """Drop slowly growing clusters, the most isolated first, up to a `share` of the weight."""
    live = clusters.counts > 0
    slow = np.flatnonzero(live & (clusters.weights <= _SLOW_ROWS * row_weight))
    slow = slow[np.argsort(-gaps[slow], kind="stable")][: max(0, live.sum() - fewest)]
    allowed = share * clusters.weights[live].sum()
    clusters.counts[slow[np.cumsum(clusters.weights[slow]) <= allowed]] = 0


@kernel
def _survivors(pairs: Ints, count: int) -> Ints:
    """The cluster in which each row ends."""
    owners = np.arange(count)
    for merge in range(len(pairs) - 1, -1, -1):
        owners[pairs[merge, 1]] = owners[pairs[merge, 0]]
    return owners


@kernel
def _as_nodes(pairs: Ints, n_leaves: int) -> Ints:
    """Merges of clusters that keep their numbers, renumbered as a `Hierarchy` has them."""
    nodes, merges = np.arange(n_leaves), np.empty_like(pairs)
    for merge in range(len(pairs)):
        merges[merge, 0], merges[merge, 1] = nodes[pairs[merge, 0]], nodes[pairs[merge, 1]]
        nodes[pairs[merge, 0]] = n_leaves + merge
    return merges
