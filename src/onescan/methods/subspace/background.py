"""How each column is distributed among the rows for which it does not matter."""

import numpy as np

from onescan.arrays import Bools, Floats
from onescan.methods.subspace.ranges import peaks

# Rows are a background to a cluster if they spread this much wider, and reach it this densely.
_BROADER, _FAINTEST = 2.0, 0.01


class Background:
    """The columns' histograms, less the peaks of the clusters found so far.

    With those peaks left in, all other rows would seem to gather between them.
    """

    def __init__(self, histogram: Floats, even: Floats) -> None:
        self._histogram, self._even = histogram, even
        self._rest = histogram.copy()
        self._peaks: list[tuple[Floats, Bools]] = []
        #: The share of each bin that chance would give a cluster's rows.
        self.shares = _shares(histogram)
        #: The columns in which the remaining rows are no background, but a group like the others.
        self.is_lacking = np.zeros(len(histogram), bool)

    def remove(self, counts: Floats, bound: Bools) -> None:
        """Take out the `counts` of a cluster, in the columns in which it is `bound`."""
        self._rest[bound] = np.maximum(self._rest - counts, 0)[bound]
        self._peaks.append((_shares(counts), bound))
        rest = _shares(self._rest)
        own_density = density(rest, rest, self._even)
        underlies = np.any(
            [
                (_BROADER * own_density < density(peak, peak, self._even))
                & (density(rest, peak, self._even) > _FAINTEST * own_density)
                for peak, _ in self._peaks
            ],
            axis=0,
        )
        # A cluster that leaves a column free shows that column's background itself.
        self.is_lacking = np.all([columns for _, columns in self._peaks], axis=0)
        for column in np.flatnonzero(self.is_lacking):
            if len(peaks(self._rest[column], self._even[column], 0, rest.shape[1])) == 1:
                self.is_lacking[column] = not underlies[column]
        self.shares = np.where(self.is_lacking[:, None], _shares(self._histogram), rest)

    def beside(self, counts: Floats) -> Floats:
        """The `shares` of the rows other than those in `counts`, as far as enough remain."""
        whole = np.where(self.is_lacking[:, None], self._histogram, self._rest)
        half, own = whole.sum(axis=1, keepdims=True) / 2, counts.sum(axis=1, keepdims=True)
        return _shares(np.maximum(whole - counts * half / np.maximum(own, half).clip(1), 0))


def density(shares: Floats, where: Floats, even: Floats) -> Floats:
    """Each column's mean density of `shares`, at rows that are distributed as `where`."""
    return (shares * where / np.where(even > 0, even, 1)).sum(axis=1)


def _shares(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)
