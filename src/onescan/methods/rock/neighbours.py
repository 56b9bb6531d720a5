"""Which rows are neighbours, and the cluster in which a row has the most.

Two rows that agree in `m` of `d` columns have the Jaccard similarity ``m / (2d - m)``, so a
threshold on that is a least number of matches.
"""

import math
from dataclasses import dataclass

import numpy as np

from onescan.arrays import Array, Floats, Ints
from onescan.jit import fast_kernel, kernel
from onescan.records import Record
from onescan.summaries.categories.keys import distinct_rows
from onescan.summaries.categories.vocabulary import Vocabulary


def least_matches(theta: float, width: int) -> int:
    """The columns in which two rows must agree to have a similarity of `theta`.

    >>> least_matches(0.8, 22), least_matches(0.5, 3)
    (20, 2)
    """
    return math.ceil(2 * width * theta / (1 + theta) - 1e-9)


def neighbour_exponent(theta: float) -> float:
    """The paper's f: a row in a cluster of n rows is expected to have n**f neighbours there."""
    return (1 - theta) / (1 + theta)


def narrow(vocabulary: Vocabulary, codes: Ints) -> Array:
    """Codes counted from each column's first, in the least type that also holds the width."""
    starts = vocabulary.starts
    kind = np.min_scalar_type(max(len(codes), np.diff(starts).max()))
    return (codes - starts[:-1, None].astype(np.int32)).astype(kind)


@kernel
def count_matches(rows: Array, others: Array) -> Array:
    """In how many columns each row agrees with each of `others`. Both are stored a column a row."""
    matches = np.zeros((rows.shape[1], others.shape[1]), rows.dtype)
    width = rows.shape[0]
    for row in range(rows.shape[1]):
        # Four columns at a time, so that the sums are stored less often.
        for at in range(0, width - 3, 4):
            a, b, c, d = rows[at, row], rows[at + 1, row], rows[at + 2, row], rows[at + 3, row]
            for other in range(others.shape[1]):
                matches[row, other] += (
                    np.uint8(others[at, other] == a)
                    + np.uint8(others[at + 1, other] == b)
                    + np.uint8(others[at + 2, other] == c)
                    + np.uint8(others[at + 3, other] == d)
                )
        for at in range(width - width % 4, width):
            a = rows[at, row]
            for other in range(others.shape[1]):
                matches[row, other] += np.uint8(others[at, other] == a)
    return matches


@dataclass
class Voters(Record):
    """Clustered rows, sorted by cluster, that vote for the cluster of their neighbours."""

    rows: Array
    #: Each row's weight, over the number of neighbours expected in its cluster.
    votes: Array
    #: Where each cluster's rows start, and then the number of rows.
    starts: Ints
    theta: float

    @classmethod
    def of(cls, rows: Array, weights: Floats, clusters: Ints, theta: float) -> Voters:
        """Rows of cluster -1 have no vote."""
        order = np.argsort(clusters, kind="stable")[np.count_nonzero(clusters < 0) :]
        weights, clusters = weights[order], clusters[order]
        expected = (np.bincount(clusters, weights) + 1) ** neighbour_exponent(theta)
        votes = (weights / expected[clusters]).astype(np.float32)
        starts = np.append(0, np.cumsum(np.bincount(clusters)))
        return cls(rows.take(order, axis=1), votes, starts, float(theta))

    def elect(self, rows: Array) -> Ints:
        """Each row's cluster. Without neighbours, or with a twin, its most similar rows decide."""
        firsts, copies = distinct_rows(rows, rows.shape[1])
        clusters = np.empty(len(firsts), np.int32)
        least = least_matches(self.theta, len(rows))
        _elect(rows.take(firsts, axis=1), self.rows, self.votes, self.starts, least, clusters)
        return clusters.take(copies)


@fast_kernel
def _elect(
    rows: Array, voters: Array, votes: Array, starts: Ints, least: int, clusters: Ints
) -> None:
    width, count = rows.shape
    most = np.empty(len(starts) - 1, np.int64)
    for first in range(0, count, 8):
        matches = count_matches(rows[:, first : first + 8].copy(), voters)
        for row in range(len(matches)):
            closest = 0
            for cluster in range(len(most)):
                top = matches[row, starts[cluster]]
                for voter in range(np.uint64(starts[cluster]), np.uint64(starts[cluster + 1])):
                    top = max(top, matches[row, voter])
                most[cluster] = top
                closest = max(closest, most[cluster])
            bar = closest if closest == width else min(closest, least)
            winner, highest = 0, np.float32(-1)
            for cluster in range(len(most)):
                if most[cluster] >= bar:
                    total = np.float32(0)
                    for voter in range(np.uint64(starts[cluster]), np.uint64(starts[cluster + 1])):
                        total += votes[voter] * np.float32(matches[row, voter] >= bar)
                    if total > highest:
                        winner, highest = cluster, total
            clusters[first + row] = winner
