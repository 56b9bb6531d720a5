"""The tests that say when a stream is no longer as it was."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from onescan.arrays import Array, Floats, Ints
from onescan.jit import kernel
from onescan.methods.tracking.judges import Judge
from onescan.records import Record
from onescan.summaries.nearest import NearestCentre

BLOCKS_A_WINDOW = 2
#: Evidence, in nats, that chance gives to fewer than one test in a billion, and to one in 10,000.
CERTAIN, LIKELY = 20.0, 8.0
# A share has changed only if it has at least doubled or halved.
_LEAST_RATIO = 2.0
_LONGEST_LOOK_BACK = 32
_USUAL_ANCHORS, _MOST_ANCHORS = 96, 256


def chernoff_window(tolerance: float, risk: float, success_rate: float) -> tuple[int, int]:
    """The successes that a window needs, and its length (Barbará and Chen 2001).

    >>> chernoff_window(0.1, 0.05, 0.9)
    (1218, 1504)
    """
    successes = math.ceil(3 * (1 + tolerance) / tolerance**2 * math.log(2 / risk))
    return successes, math.ceil(successes / ((1 - tolerance) * success_rate))


class Reading(NamedTuple):
    """What the latest blocks show."""

    #: The most evidence that any bin's share has changed, and how many blocks ago it did.
    evidence: float
    blocks_ago: int
    #: Of the latest window: its outliers, and the largest usual share of a cluster that it lacks.
    n_outliers: float
    missing_share: float


@dataclass
class Watch(Record):
    """Counts of rows in bins: by cluster, by nearest anchor, and of each cluster's outliers.

    Outliers alone miss a cluster that vanishes, and are slow to show one that creeps or thins.
    """

    n_clusters: int
    anchors: Floats
    #: The share of the reference rows that are not outliers.
    success_rate: float
    #: For each bin, its count so far and the rows that this is out of.
    totals: Floats
    out_of: Floats
    #: The counts of the latest blocks, newest first.
    latest: Floats
    _nearest: NearestCentre = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._nearest = NearestCentre(self.anchors)

    @classmethod
    def over(cls, judge: Judge, table: Array, clusters: Ints, *, real: bool = True) -> Self:
        """Start from reference rows, which are `real` or else only stand in for the clusters."""
        n_clusters = len(judge.clustering.sizes())
        each = int(np.clip(_USUAL_ANCHORS // (n_clusters + 1), 2, 24))
        order = np.random.default_rng(0).permutation(len(table))
        chosen = order[ranks_within(clusters[order]) < each][:_MOST_ANCHORS]
        nothing = np.zeros(2 * n_clusters + 1 + len(chosen))
        rate = 1 - float(judge.outliers(table, clusters).mean())
        watch = cls(
            n_clusters, judge.place(table[chosen]), rate, nothing, nothing, nothing[None][:0]
        )
        # Learnt rows are outliers less often than fresh ones, so those bins start empty.
        known = np.arange(len(nothing)) < n_clusters + real * len(chosen)
        watch.totals, watch.out_of = (
            known * watch.count(judge, table, clusters),
            np.zeros(len(known)),
        )
        watch.out_of[known] = len(table)
        return watch

    def count(self, judge: Judge, table: Array, clusters: Ints) -> Floats:
        counts, nearest = np.zeros(len(self.totals)), self._nearest.assign(judge.place(table))
        outliers = judge.outliers(table, clusters)
        _count(clusters.astype(np.int32, copy=False), nearest, outliers, self.n_clusters, counts)
        return counts

    def add(self, counts: Floats, n_rows: int, shares: Floats) -> Reading:
        """Take in a block's counts. `shares` are the clusters' usual ones."""
        if len(self.latest) < _LONGEST_LOOK_BACK:
            self.latest = np.concatenate([self.latest, counts[None]])
        return Reading(*_add(counts, float(n_rows), shares, self.latest, self.totals, self.out_of))

    def unchanged_rows(self, judge: Judge, older: Array, newer: Array) -> Array:
        """Those of the `older` rows whose cluster looks the same among the `newer` ones."""
        table = np.concatenate([older, newer])
        clusters, nearest = judge.assign(table), self._nearest.assign(judge.place(table))
        changed = np.arange(self.n_clusters + 1) == self.n_clusters
        for parts in (0, judge.outliers(table, clusters), nearest):
            keys, bins = np.unique(clusters * _MOST_ANCHORS + parts, return_inverse=True)
            before, after = (np.bincount(b, None, len(keys)) for b in np.split(bins, [len(older)]))
            evidence = evidence_of_change(before, len(older), after, len(newer))
            changed[keys[evidence > LIKELY] // _MOST_ANCHORS] = True
        return older[~changed[clusters[: len(older)]]]


def evidence_of_change(
    before: Array, rows_before: float, after: Array, rows_after: float
) -> Floats:
    """`_evidence` for each bin of two sets of counts."""
    evidence = np.empty(len(after))
    _fill_evidence(before * 1.0, float(rows_before), after * 1.0, float(rows_after), evidence)
    return evidence


def ranks_within(groups: Ints) -> Ints:
    """How many earlier items are in each one's group.

    >>> ranks_within(np.array([5, -1, 5, 5])).tolist()
    [0, 0, 1, 2]
    """
    order, ranks = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


@kernel
def _count(clusters: Ints, nearest: Ints, outliers: Array, n_clusters: int, counts: Floats) -> None:
    for row in range(len(clusters)):
        if clusters[row] >= 0:
            counts[clusters[row]] += 1
        counts[n_clusters + nearest[row]] += 1
        counts[len(counts) - n_clusters + clusters[row]] += outliers[row]


@kernel
def _add(
    counts: Floats, n_rows: float, shares: Floats, latest: Floats, totals: Floats, out_of: Floats
) -> tuple[float, int, float, float]:
    """Put `counts` before the `latest`, in place of the oldest, and return a `Reading`."""
    for back in range(len(latest) - 1, 0, -1):
        for at in range(len(counts)):
            latest[back, at] = latest[back - 1, at]
    most, blocks_ago, n_outliers, missing = 0.0, 1, 0.0, 0.0
    for at in range(len(counts)):
        latest[0, at], after, in_window = counts[at], 0.0, 0.0
        totals[at] += counts[at]
        out_of[at] += n_rows
        for back in range(len(latest)):
            after += latest[back, at]
            in_window += latest[back, at] * (back < BLOCKS_A_WINDOW)
            rows_after = (back + 1) * n_rows
            found = _evidence(totals[at] - after, out_of[at] - rows_after, after, rows_after, most)
            if found > most:
                most, blocks_ago = found, back + 1
        if at < len(shares) and in_window == 0:
            missing = max(missing, shares[at])
        elif at >= len(counts) - len(shares) - 1:
            n_outliers += in_window
    return most, blocks_ago, n_outliers, missing


@kernel
def _fill_evidence(
    before: Floats, rows_before: float, after: Floats, rows_after: float, evidence: Floats
) -> None:
    for at in range(len(evidence)):
        evidence[at] = _evidence(before[at], rows_before, after[at], rows_after, 0.0)


@kernel
def _evidence(
    before: float, rows_before: float, after: float, rows_after: float, least: float
) -> float:
    """The log likelihood ratio of a new Poisson rate, if it may be above `least`, and else 0.

    It is also 0 where the rate has neither doubled nor halved.
    """
    new, old = after * rows_before, before * rows_after
    if max(new, old) <= _LEAST_RATIO * min(new, old):
        return 0.0
    # Pearson's statistic bounds the ratio, and needs no logarithm.
    if (new - old) ** 2 <= least * (before + after) * rows_before * rows_after:
        return 0.0
    rate, evidence = (before + after) / (rows_before + rows_after), 0.0
    if after > 0:
        evidence += after * np.log(after / (rate * rows_after))
    if before > 0:
        evidence += before * np.log(before / (rate * rows_before))
    return evidence
