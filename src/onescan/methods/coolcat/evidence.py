"""A summary as the search sees it: coded rows, and the counts that they stand for."""

from dataclasses import dataclass, replace

import numpy as np

from onescan.arrays import Floats, Ints
from onescan.errors import InputError
from onescan.jit import kernel
from onescan.methods.coolcat.bins import binned_keys, count_bins
from onescan.summaries.categories.counts import ValueCounts
from onescan.summaries.categories.keys import OTHER, distinct_rows, hash_rows
from onescan.summaries.categories.partition import CodedRows
from onescan.summaries.categories.summary import CountSummary, HeldRows
from onescan.summaries.categories.vocabulary import Vocabulary

# In a column with more values than this, one that a single row has says nothing of groups.
_MANY_VALUES = 64
# Among this many distinct rows, a factor common to all their counts is no accident.
_MANY_ROWS = 32
# A table is sparse if its columns' values could make this many times more rows than it has.
_ROOMY = 16
# Up to this many distinct rows may each be a kind of its own, whose copies are the evidence.
_MOST_KINDS = 128


@dataclass
class Evidence:
    """The summary's whole rows, with numbers in ranges, in an order that depends on content."""

    held: HeldRows
    #: The same rows in codes, with weights that average 1.
    rows: CodedRows
    #: The counts of the groups that the sampled rows stand for.
    counted: ValueCounts
    #: The weight of one row: 1, unless the weights were smaller on average or the table repeated.
    unit: float

    @classmethod
    def of(cls, summary: CountSummary, n_clusters: int | None) -> Evidence:
        """Evidence with at least `n_clusters` distinct rows; ranges are narrowed if need be."""
        # Not the size of the sample, which depends on the order of the rows.
        n_rows = summary.most_rows if summary.counted.n_groups else len(summary.waiting)
        n_bins = count_bins(n_rows)
        for bins in (n_bins, max(n_bins, 2 * (n_clusters or 0))):
            evidence = cls._binned(summary, bins, n_rows)
            n_distinct = len(distinct_rows(evidence.rows.codes, n_clusters or 1)[0])
            if n_distinct >= (n_clusters or 1):
                return evidence
        raise InputError(
            f"n_clusters={n_clusters} is more than the {n_distinct:,} distinct rows that the model "
            "holds; ask for fewer."
        )

    @classmethod
    def _binned(cls, summary: CountSummary, n_bins: int, n_rows: int) -> Evidence:
        waiting, counted = summary.waiting, summary.counted
        waiting = waiting.take(np.argsort(hash_rows(waiting.keys)))
        held = waiting.followed_by(summary.sample)
        unit = _weight_of_one_row(summary)
        vocabulary, codes, _ = Vocabulary.of_rows(summary.measured, waiting.keys)
        everything = counted.beside(ValueCounts.of_rows(vocabulary, codes, waiting.weights))
        everything, _ = everything.within(summary.most_values, len(everything.vocabulary))
        keys, columns = binned_keys(everything, n_bins, n_rows), everything.vocabulary.columns
        lone = (everything.totals <= unit) & ~everything.vocabulary.ranges
        keys[lone & (np.bincount(columns)[columns] > _MANY_VALUES)] = OTHER
        everything, _ = everything.rekey(keys)
        vocabulary = everything.vocabulary
        rows = CodedRows(vocabulary, vocabulary.code(held.keys), held.weights / held.weights.mean())
        return cls(held, rows, replace(everything, counts=everything.counts[:, :-1]), unit)

    @property
    def n_observed(self) -> float:
        """The rows that are held, copies included."""
        return float(np.sum(self.held.weights / self.held.expansions) / self.unit)

    def ignoring(self, columns: list[int]) -> Evidence:
        """Evidence to search, in which these columns hold one value."""
        codes = self.rows.codes.copy()
        codes[columns] = codes[columns, :1]
        return replace(self, rows=replace(self.rows, codes=codes))

    def count(self, clusters: Ints) -> ValueCounts:
        """The counts of all the rows ever added, given the cluster of each held row.

        A group's count of a value is shared among clusters as its sampled rows of that value are.
        """
        held, rows, counted = self.held, self.rows, self.counted.counts
        groups, n_clusters = held.groups + 1, clusters.max() + 1
        seen = replace(rows, weights=held.weights).count(groups).counts
        seen = np.pad(seen, [(0, 0), (0, counted.shape[1] + 1 - seen.shape[1])])
        known = np.column_stack([seen[:, 0], counted])
        counts = np.zeros((len(seen), n_clusters))
        factors = known / np.where(seen > 0, seen, np.inf)
        _count_scaled(rows.codes, held.weights, groups, clusters, factors, counts)
        # Values that the sample missed follow their whole group.
        pairs = groups * n_clusters + clusters
        shares = np.bincount(pairs, held.weights, seen.shape[1] * n_clusters).reshape(
            -1, n_clusters
        )
        shares[~shares.any(axis=1)] = shares.sum(axis=0)
        counts += (known * (seen == 0)) @ (shares / shares.sum(axis=1, keepdims=True))
        # Each column has given its own estimate of the clusters' sizes.
        by_column = np.add.reduceat(counts, rows.vocabulary.starts[:-1])
        if counted.size:
            counts *= (by_column.mean(axis=0) / np.maximum(by_column, 1e-300))[
                rows.vocabulary.columns
            ]
        return ValueCounts(rows.vocabulary, counts)


def _weight_of_one_row(summary: CountSummary) -> float:
    """A table given several times over is no more evidence than it was once."""
    weights, counted = summary.waiting.weights, summary.counted
    whole = np.all((weights == np.rint(weights)) & (weights < 2**53))
    if whole and len(weights) >= _MANY_ROWS and not counted.n_groups:
        # Some rows of a plain table are seen once, unless it holds much of what is possible.
        possible = sum(np.log(len(np.unique(column))) for column in summary.waiting.keys)
        sparse = len(weights) > _MOST_KINDS and np.log(_ROOMY * len(weights)) < possible
        return float(weights.min() if sparse else np.gcd.reduce(weights.astype(np.int64)))
    return min(1.0, float(counted.sizes.sum() + weights.sum()) / summary.n_rows)


@kernel
def _count_scaled(
    codes: Ints, weights: Floats, groups: Ints, clusters: Ints, factors: Floats, counts: Floats
) -> None:
    for column in range(codes.shape[0]):
        for row in range(codes.shape[1]):
            code = np.uint32(codes[column, row])
            factor = factors[code, np.uint32(groups[row])]
            counts[code, np.uint32(clusters[row])] += weights[row] * factor
