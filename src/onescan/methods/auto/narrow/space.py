"""The space in which rows are compared: rescaled columns, or the surface of a sphere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onescan.arrays import Floats, Ints, read_only
from onescan.jit import kernel
from onescan.methods.auto.narrow.neighbours import Neighbourhoods
from onescan.records import Record
from onescan.scan.encoding import require_magnitude

_SAMPLE, _NEIGHBOURS = 1024, 12
# Columns whose spreads differ by less than this factor are taken to share a unit.
_ALIKE = 2.0
# Rescaling must shorten the distances between neighbours by this share, or it is not done.
_LEAST_GAIN = 0.06
# Dividing by a smaller spread overflows.
_LEAST_SPREAD = 1e-300


@dataclass
class Space(Record):
    """A map from rows to places with a spread near 1, whose Euclidean distances count."""

    sphere: bool
    #: The columns that vary, their middles and what they are multiplied by.
    columns: Ints
    origin: Floats
    factors: Floats

    @classmethod
    def of(cls, rows: Floats, weights: Floats, sphere: bool, scale: str | bool) -> Self:
        if sphere:
            angles = np.radians(rows[:, 1])
            middle = np.arctan2(weights @ np.sin(angles), weights @ np.cos(angles))
            return cls(True, np.arange(2), np.array([0, np.degrees(middle)]), np.ones(2))
        ranges = np.array([np.ptp(column) for column in rows.T])
        columns = np.flatnonzero(ranges > _LEAST_SPREAD)
        if not len(columns):
            require_magnitude(rows)
            return cls(False, np.arange(1), rows[0, :1], np.ones(1))
        sample = _even_sample(rows[:, columns], weights, ranges[columns])
        low, origin, high = np.quantile(sample, [0.05, 0.5, 0.95], axis=0)
        spreads = np.where(high - low > _LEAST_SPREAD, high - low, ranges[columns])
        given = np.full(len(columns), 1 / spreads.max())
        if scale is True:
            return cls(False, columns, origin, 1 / spreads)
        if scale is False or spreads.max() < _ALIKE * spreads.min():
            return cls(False, columns, origin, given)
        return cls(False, columns, origin, _roundest(sample - origin, given, 1 / spreads))

    @property
    def dimension(self) -> int:
        return len(self.columns)

    def place(self, rows: Floats) -> Floats:
        if not self.sphere:
            rows = read_only(np.ascontiguousarray(rows, np.float64))
            places = np.empty((len(rows), len(self.columns)))
            _rescale(rows, self.columns, np.ascontiguousarray(self.origin), self.factors, places)
            return places
        latitude, longitude = np.radians(rows - self.origin).T
        ring = np.cos(latitude)
        return np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        )

    def chart(self, places: Floats) -> Floats:
        """Flat coordinates that keep volumes."""
        if not self.sphere:
            return places
        return np.column_stack([places[:, 2], np.arctan2(places[:, 1], places[:, 0])])

    def unchart(self, charted: Floats) -> Floats:
        if not self.sphere:
            return charted
        angles = np.column_stack([np.arcsin(charted[:, 0].clip(-1, 1)), charted[:, 1]])
        return self.place(np.degrees(angles) + self.origin)


@kernel
def _rescale(rows: Floats, columns: Ints, origin: Floats, factors: Floats, places: Floats) -> None:
    """Places are limited, so that their squared distances stay finite."""
    for axis in range(len(columns)):
        column, zero, factor = columns[axis], origin[axis], factors[axis]
        for row in range(len(rows)):
            places[row, axis] = min(max((rows[row, column] - zero) * factor, -1e150), 1e150)


def _even_sample(rows: Floats, weights: Floats, ranges: Floats) -> Floats:
    """Distinct rows drawn by weight, the same whatever their order, origin and units."""
    slant = np.exp(-np.arange(len(ranges)) / 3) / ranges
    order = np.argsort(
        sum((axis - axis.min()) * by for axis, by in zip(rows.T, slant, strict=True))
    )
    reached = np.cumsum(weights[order])
    marks = (np.arange(_SAMPLE) + 0.5) * (reached[-1] / _SAMPLE)
    return rows[order[np.unique(np.searchsorted(reached, marks))]]


def _roundest(sample: Floats, given: Floats, standard: Floats) -> Floats:
    """The factors that bring neighbours closest at a fixed volume, which makes clusters round."""
    if len(sample) < 2 * _NEIGHBOURS:
        return standard
    given_cost, _ = _crowding(sample, given)
    standard_cost, widths = _crowding(sample, standard)
    refined = standard * (widths.min() / widths)
    refined_cost, _ = _crowding(sample, refined)
    if given_cost < min(standard_cost, refined_cost) + _LEAST_GAIN:
        return given
    return standard if standard_cost < refined_cost + _LEAST_GAIN / 4 else refined


def _crowding(sample: Floats, factors: Floats) -> tuple[float, Floats]:
    """The mean log distance to neighbours at unit volume, and their extent along each axis."""
    places = sample * factors
    near = Neighbourhoods.find(places, np.ones(len(places)), len(factors), _NEIGHBOURS)
    squares = near.squares.mean(axis=1)
    extents = ((places[near.others] - places[:, None]) ** 2).mean(axis=1) / squares[:, None]
    cost = np.log(squares).mean() / 2 - np.log(factors).mean()
    return cost, np.sqrt(np.maximum(extents.mean(axis=0), 0.01))
