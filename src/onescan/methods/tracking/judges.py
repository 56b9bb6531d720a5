"""Each model's outlier rule."""

from functools import cached_property
from typing import Any

import numpy as np

from onescan.arrays import Array, Bools, Floats, Ints
from onescan.methods.birch.clusters import RoundClusters
from onescan.methods.birch.outliers import background
from onescan.methods.clustering import Clustering
from onescan.methods.coolcat.segments import Segments
from onescan.methods.tracking.recent import as_rows
from onescan.summaries.categories.entropy import cheapest
from onescan.summaries.cf_tree import Features
from onescan.summaries.nearest import own_distances_sq

_BITS_A_COLUMN = 4
# A wide cluster with less than this share of the usual weight is taken for noise.
_STRAY_SHARE = 0.15


class Judge:
    """For a method that labels noise: an outlier is a row that no cluster accepts."""

    def __init__(self, clustering: Any, limits: Floats) -> None:
        """`limits` are from `calibrate`: the least score of an inlier of each cluster."""
        self.clustering, self.limits = clustering, limits

    def calibrate(self, table: Array, clusters: Ints, success_rate: float) -> None:
        """Set `limits` from rows that the model has learnt, with their clusters."""

    def assign(self, table: Array) -> Ints:
        return self.clustering.assign(as_rows(table))

    def score(self, table: Array) -> Floats:
        return self.clustering.score(as_rows(table))

    def outliers(self, table: Array, clusters: Ints) -> Bools:
        return clusters < 0

    def accept(self, table: Array) -> Ints:
        """Each row's cluster, or -1 for an outlier."""
        clusters = self.assign(table)
        return np.where(self.outliers(table, clusters), -1, clusters)

    def are_background(self, marks: list[Array], shares: Floats) -> Bools:
        """Which clusters, given some rows and the share of each, are only pieces of the noise."""
        return np.zeros(len(marks), bool)

    def place(self, table: Array) -> Floats:
        """Rows as points, of which like ones lie close."""
        return self.clustering.place(table)


class ScoreJudge(Judge):
    """For a method that gives every row a cluster: an outlier scores below most of its members."""

    def calibrate(self, table: Array, clusters: Ints, success_rate: float) -> None:
        scores = self._held_out_scores(table, clusters)
        order = np.lexsort((scores, clusters))
        starts = np.searchsorted(clusters[order], np.arange(len(self.clustering.sizes()) + 1))
        counts = np.diff(starts)
        ranks = starts[:-1] + (counts * (1 - success_rate)).astype(int)
        own = scores[order.take(ranks, mode="clip")]
        # A few rows say too little of a cluster's reach.
        overall = np.quantile(scores, 1 - success_rate)
        limits = np.where(counts >= 10, own, np.where(counts, np.minimum(own, overall), overall))
        self.limits = np.append(limits - 1e-5 * np.abs(limits) - self._slack, np.inf)

    def outliers(self, table: Array, clusters: Ints) -> Bools:
        return self.score(table) < self.limits.take(clusters)

    _slack = 0.0

    def _held_out_scores(self, table: Array, clusters: Ints) -> Floats:
        return self.score(table)


class RoundJudge(ScoreJudge):
    """For round clusters: a row is judged by its distance from its own cluster's centre."""

    def outliers(self, table: Array, clusters: Ints) -> Bools:
        return self._held_out_scores(table, clusters) < self.limits.take(clusters)

    def are_background(self, marks: list[Array], shares: Floats) -> Bools:
        """Every row has a cluster, so scattered rows form some, which come and go by chance."""
        if len(marks) < 2:
            return np.zeros(len(marks), bool)
        sizes, centres = self.clustering.sizes(), self.clustering.centres
        shares = np.where(shares > 0, shares, np.maximum(sizes / sizes.sum(), 1e-12))
        # Medians, since a true cluster holds its part of the noise too.
        squares = [
            np.median((rows - at) ** 2, axis=0) for rows, at in zip(marks, centres, strict=True)
        ]
        clusters = Features(shares, centres, shares[:, None] * squares)
        return background(clusters, np.arange(len(marks)), 0.0, _STRAY_SHARE)

    def _held_out_scores(self, table: Array, clusters: Ints) -> Floats:
        centres = self.clustering.centres
        return -np.sqrt(own_distances_sq(table, centres, np.maximum(clusters, 0)))


class InformationJudge(ScoreJudge):
    """For categories: the score is a row's mutual information with the cluster it fits best."""

    _slack = 1e-3

    def score(self, table: Array) -> Floats:
        return -cheapest(self._code(table), self._costs)[1].astype(np.float64)

    def place(self, table: Array) -> Floats:
        return self._bits.take(self._code(table).T, axis=0).reshape(len(table), -1)

    def _held_out_scores(self, table: Array, clusters: Ints) -> Floats:
        """A row that was counted would vouch for its own rare values."""
        codes = self._code(table)
        return self._information(own=1)[codes, cheapest(codes, self._costs)[0]].sum(axis=0)

    def _code(self, table: Array) -> Ints:
        return self.clustering.parts.vocabulary.code(as_rows(table).keys)

    def _information(self, own: int) -> Floats:
        """``log2(P(value | part) / P(value))``, smoothed, with `own` rows taken off each count."""
        parts, unit = self.clustering.parts, self.clustering.unit
        counts, sizes, totals = (
            np.maximum(weights / unit - own, 0)
            for weights in (parts.counts, parts.sizes, parts.totals)
        )
        n_values = np.diff(parts.vocabulary.starts)[parts.vocabulary.columns]
        overall = ((totals + 1) / (parts.sizes.sum() / unit - own + n_values))[:, None]
        return np.log2((counts + overall) / (sizes + 1) / overall)

    @cached_property
    def _costs(self) -> Array:
        """Minus the information, laid out as a `cost_table`."""
        information, costs = self._information(own=0), np.zeros_like(self.clustering.costs)
        costs[:-1, : information.shape[1]] = -information
        costs[-1, information.shape[1] :] = np.inf
        return costs

    @cached_property
    def _bits(self) -> Floats:
        """A corner of a small cube for each value: at random, but in order for ranges."""
        vocabulary = self.clustering.parts.vocabulary
        columns, bits = vocabulary.columns, np.arange(_BITS_A_COLUMN)
        keys = (vocabulary.keys ^ vocabulary.keys >> 32).astype(np.uint64)
        hashes = ((keys * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(48)).astype(np.int64)
        n_ranges = np.maximum(np.bincount(columns, vocabulary.ranges), 1)[columns]
        ranks = (np.arange(len(keys)) - vocabulary.starts[columns] + 0.5) / n_ranges
        ordered = ranks[:, None] > (bits + 1) / (_BITS_A_COLUMN + 1)
        return np.where(vocabulary.ranges[:, None], ordered, hashes[:, None] >> 4 * bits & 1) * 1.0


def judge_of(clustering: Clustering, limits: Floats | None = None) -> Judge:
    kinds: dict[type, type[Judge]] = {Segments: InformationJudge, RoundClusters: RoundJudge}
    return kinds.get(type(clustering), Judge)(clustering, np.empty(0) if limits is None else limits)
