"""The lowest and highest distinct values of each column, and a fair draw of those between."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from onescan.arrays import Floats, read_only
from onescan.jit import kernel
from onescan.summaries.base import Summary

_KEPT = 128
_LOW, _HIGH, _DRAWN = range(3)
_RECENT = 256


@dataclass
class Extremes(Summary):
    """Enough of each column to tell stray values, skew, and columns of few values.

    Missing and infinite values are passed over. Row order and merges change nothing.
    """

    #: By list (lowest, highest, drawn) and column, in the order of `_rank`. Unused places hold NaN.
    values: Floats
    weights: Floats

    @classmethod
    def empty(cls, n_columns: int) -> Self:
        shape = (3, n_columns, _KEPT)
        return cls(np.full(shape, np.nan), np.zeros(shape))

    def spawn(self) -> Self:
        return replace(self, values=self.values.copy(), weights=np.zeros_like(self.weights))

    def add(self, rows: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(rows)) if weights is None else weights
        _add(self.values, self.weights, read_only(rows), read_only(weights))

    def merge(self, other: Self) -> None:
        _merge(self.values, self.weights, other.values, other.weights)

    def bounds(self) -> Floats:
        """Each column's least and greatest value, a column a row; NaN where it has no value."""
        return self.values[:_DRAWN, :, 0].T.copy()

    def end(self, column: int, *, high: bool) -> tuple[Floats, Floats]:
        """The values at one end of a column, from the outermost inwards, and their weights."""
        values, weights = self.values[int(high), column], self.weights[int(high), column]
        return values[weights > 0], weights[weights > 0]

    def drawn(self, column: int) -> Floats:
        """Some of a column's distinct values, each as likely as any other, in rising order."""
        return np.sort(self.values[_DRAWN, column, self.weights[_DRAWN, column] > 0])

    def n_distinct(self) -> Floats:
        """How many values each column has: exactly up to 127, and beyond that to about a tenth."""
        last = self.values[_DRAWN, :, -1]
        ranks = np.array([_rank(_DRAWN, value) for value in last]) / 2.0**53
        known = np.count_nonzero(self.weights[_DRAWN], axis=1)
        return np.where(np.isnan(last), known, (_KEPT - 1) / ranks)


@kernel
def _scramble(value: float) -> np.uint64:
    bits = np.float64(value).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return ((bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(11)


@kernel
def _rank(kind: int, value: float) -> float:
    """Each kind of list keeps the values of least rank."""
    if np.isnan(value):
        return np.inf
    return value if kind == _LOW else -value if kind == _HIGH else float(_scramble(value))


@kernel
def _insert(
    values: Floats, weights: Floats, kind: int, column: int, value: float, weight: float
) -> None:
    rank, place, step = _rank(kind, value), 0, _KEPT // 2
    if rank > _rank(kind, values[kind, column, _KEPT - 1]):
        return
    while step:
        place += step * (_rank(kind, values[kind, column, place + step - 1]) < rank)
        step //= 2
    if values[kind, column, place] != value:
        for at in range(_KEPT - 1, place, -1):
            values[kind, column, at] = values[kind, column, at - 1]
            weights[kind, column, at] = weights[kind, column, at - 1]
        values[kind, column, place], weights[kind, column, place] = value, 0.0
    weights[kind, column, place] += weight


@kernel
def _add(values: Floats, weights: Floats, rows: Floats, row_weights: Floats) -> None:
    n_columns = rows.shape[1]
    last = np.empty((n_columns, 3))
    for column in range(n_columns):
        for kind in range(3):
            last[column, kind] = _rank(kind, values[kind, column, _KEPT - 1])
    # Values wait here until another needs their slot, so that a repeat costs one addition.
    recent = np.zeros((n_columns, _RECENT, 2))
    for row in range(len(rows)):
        for column in range(n_columns):
            value = rows[row, column] + 0.0
            bits = _scramble(value)
            at_an_end = (value <= last[column, _LOW]) | (-value <= last[column, _HIGH])
            if (at_an_end | (np.int64(bits) <= last[column, _DRAWN])) and abs(value) < np.inf:
                slot = (bits >> np.uint64(24)) % np.uint64(_RECENT)
                earlier, weight = recent[column, slot, 0], recent[column, slot, 1]
                if earlier != value:
                    for kind in range(3 if weight else 0):
                        _insert(values, weights, kind, column, earlier, weight)
                        last[column, kind] = _rank(kind, values[kind, column, _KEPT - 1])
                    weight = 0.0
                recent[column, slot, 0], recent[column, slot, 1] = value, weight + row_weights[row]
    for column in range(n_columns):
        for at in range(_RECENT):
            for kind in range(3 if recent[column, at, 1] else 0):
                _insert(values, weights, kind, column, recent[column, at, 0], recent[column, at, 1])


@kernel
def _merge(values: Floats, weights: Floats, others: Floats, other_weights: Floats) -> None:
    for kind in range(3):
        for column in range(values.shape[1]):
            for at in range(_KEPT):
                weight = other_weights[kind, column, at]
                if weight > 0:
                    _insert(values, weights, kind, column, others[kind, column, at], weight)
