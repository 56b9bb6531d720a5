"""What the first scan learns: each column's values, and what the rows' weights mean."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from onescan.arrays import Floats, read_only
from onescan.jit import kernel
from onescan.summaries.base import Summary
from onescan.summaries.extremes import Extremes

# Fewer distinct rows than this still count as so many, if they are repeated.
_FEW_ROWS = 200
# Up to this many distinct rows are no sample of anything, but kinds of row: every copy counts.
_KINDS = 64


@dataclass
class Survey(Summary):
    extremes: Extremes
    #: The root of the sum of the squared weights, and whether any weight is a fraction.
    weight_norm: float = 0.0
    fractional: bool = False
    #: The rows' fingerprints, as one column.
    prints: Extremes = field(default_factory=lambda: Extremes.empty(1))

    def spawn(self) -> Self:
        extremes, prints = self.extremes.spawn(), self.prints.spawn()
        return replace(self, extremes=extremes, weight_norm=0.0, prints=prints)

    def add(self, rows: Floats, weights: Floats | None = None) -> None:
        self.extremes.add(rows, weights)
        self.prints.add(_fingerprints(read_only(rows)), weights)
        if weights is not None:
            self.weight_norm = float(np.hypot.reduce(weights, initial=self.weight_norm))
            self.fractional |= bool((weights != np.rint(weights)).any())

    def merge(self, other: Self) -> None:
        self.extremes.merge(other.extremes)
        self.prints.merge(other.prints)
        self.weight_norm = float(np.hypot(self.weight_norm, other.weight_norm))
        self.fractional |= other.fractional

    def weight_of_a_row(self, total_weight: float) -> float:
        """The weight that is as much evidence as one row.

        Whole weights are copies. Others are relative, and count as Kish's effective sample size.
        """
        return self.weight_norm / total_weight * self.weight_norm if self.fractional else 1.0

    def copies(self, total_weight: float) -> float:
        """The mean weight of a distinct row if the table is a smaller one repeated, or else 0."""
        n_rows = float(self.prints.n_distinct()[0])
        # Coarse values make equal rows by chance, but not with two columns that tell rows apart.
        telling = np.count_nonzero(2 * self.extremes.n_distinct() >= n_rows)
        copies = total_weight / max(n_rows, _FEW_ROWS)
        repeated = telling >= 2 and copies >= 2 * self.weight_of_a_row(total_weight)
        return copies if repeated and n_rows > _KINDS else 0.0


@kernel
def _fingerprints(rows: Floats) -> Floats:
    """A number for each row, which only equal rows share."""
    prints = np.empty((len(rows), 1))
    for row in range(len(rows)):
        bits = np.uint64(0)
        for column in range(rows.shape[1]):
            bits ^= np.float64(rows[row, column] + 0.0).view(np.uint64)
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        prints[row, 0] = bits >> np.uint64(11)
    return prints
