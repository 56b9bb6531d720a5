"""The unit cube in which boxes are counted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onescan.arrays import Floats, read_only
from onescan.jit import kernel
from onescan.records import Record

_FARTHEST = 1e15


@dataclass
class UnitCube(Record):
    """Maps each column's range to 0..1, so that units do not matter. Rows may lie outside."""

    low: Floats
    extent: Floats

    @classmethod
    def around(cls, points: Floats, weights: Floats) -> Self:
        """The bounding box, but for rows far beyond the central 98%, which would flatten it."""
        first, last = np.quantile(
            points, [0.01, 0.99], axis=0, weights=weights, method="inverted_cdf"
        )
        margin = np.where(last > first, last - first, np.inf)
        inside = (points >= first - margin) & (points <= last + margin)
        low = points.min(axis=0, where=inside, initial=np.inf)
        extent = points.max(axis=0, where=inside, initial=-np.inf) - low
        return cls(low, np.where(extent > 0, extent, 1.0))

    def place(self, rows: Floats) -> Floats:
        places = np.empty(rows.shape)
        _place(read_only(np.ascontiguousarray(rows)), self.low, self.extent, places)
        return places


@kernel
def _place(rows: Floats, low: Floats, extent: Floats, places: Floats) -> None:
    for axis in range(len(low)):
        limit = _FARTHEST * extent[axis]
        for row in range(len(rows)):
            places[row, axis] = min(max(rows[row, axis] - low[axis], -limit), limit) / extent[axis]
