"""Units, which fix one interval in each of some columns, and counting the rows in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from onescan.arrays import Floats, Ints
from onescan.methods.subspace import bitsets
from onescan.methods.subspace.coded import CodedRows
from onescan.methods.subspace.cover import Unit, components, minimal_cover
from onescan.methods.subspace.rules import Region

# What a unit costs by the time it is a cluster with a rule, and a candidate while it is counted.
_BYTES_PER_UNIT = 300
_BYTES_PER_TERM = 40
_BYTES_PER_CANDIDATE = 128


class TooManyUnitsError(Exception):
    """The search has outgrown its memory."""


class Units:
    """The intervals of all columns, numbered in one sequence, and the rows to count in them.

    `cuts` gives each column's intervals as positions among the edges of its bins.
    """

    def __init__(self, rows: CodedRows, cuts: Sequence[Ints], max_bytes: int) -> None:
        self.rows, self.max_bytes = rows, max_bytes
        #: Each interval's column, first bin, and the bin after its last.
        self.column = np.repeat(np.arange(len(cuts)), [len(axis) - 1 for axis in cuts])
        self.low = np.concatenate([axis[:-1] for axis in cuts])
        self.high = np.concatenate([axis[1:] for axis in cuts])
        self.counts, self.even = self.add_up(rows.histogram), self.add_up(rows.axes.even)
        #: How many candidates to count in one pass.
        self.batch_size = max(len(self.column), max_bytes // _BYTES_PER_CANDIDATE)
        self._interval_of = np.full((len(cuts), rows.bins + 1), len(self.column), np.int32)
        numbers = np.repeat(np.arange(len(self.column)), self.high - self.low)
        self._interval_of[:, :-1] = numbers.reshape(len(cuts), -1)

    def add_up(self, per_bin: Floats) -> Floats:
        """The sum over each interval's bins."""
        return np.add.reduceat(per_bin.ravel(), self.column * self.rows.bins + self.low)

    def require_room(self, n_units: int, n_terms: int) -> None:
        """Refuse to hold so many units, with so many intervals in all."""
        if n_units * _BYTES_PER_UNIT + n_terms * _BYTES_PER_TERM > self.max_bytes:
            raise TooManyUnitsError

    def count(
        self,
        units: Ints,
        starts: Ints,
        extensions: Ints,
        *,
        jointly: bool = False,
        among: CodedRows | None = None,
    ) -> Floats:
        """`bitsets.count_extensions` over all rows, or those `among` a part of them."""
        layout = (units.astype(np.int32), starts.astype(np.int64), extensions.astype(np.int32))
        return (among or self.rows).total(
            lambda codes, weights: bitsets.count_extensions(
                codes, weights, self._interval_of, *layout, jointly
            )
        )

    def count_each(
        self,
        jobs: Iterable[tuple[Unit, Ints]],
        *,
        jointly: bool = False,
        among: CodedRows | None = None,
    ) -> Iterator[tuple[Unit, Ints, Floats]]:
        """Yield each unit and its extensions with their counts, taking as few passes as fit."""
        for batch in self._batches(jobs):
            units = np.full((len(batch), max(len(unit) for unit, _ in batch)), -1)
            for row, (unit, _) in zip(units, batch, strict=True):
                row[: len(unit)] = unit
            starts = np.cumsum([0, *(len(extensions) for _, extensions in batch)])
            joined = np.concatenate([extensions for _, extensions in batch])
            counts = self.count(units, starts, joined, jointly=jointly, among=among)
            places = pairwise(range(len(batch) + 1) if jointly else starts.tolist())
            for (unit, extensions), (start, stop) in zip(batch, places, strict=True):
                yield unit, extensions, counts[start:stop]

    def subspace(self, unit: Unit) -> tuple[int, ...]:
        return tuple(self.column.take(unit).tolist())

    def clusters(self, dense: Mapping[Unit, float]) -> Iterator[tuple[Region, list[Unit]]]:
        """The connected groups of `dense` units in each subspace, each with its units."""
        column, low, high = self.column.tolist(), self.low.tolist(), self.high.tolist()
        subspaces = defaultdict(list)
        for unit in dense:
            subspaces[tuple(column[interval] for interval in unit)].append(unit)
        for columns in sorted(subspaces):
            for group in components(subspaces[columns]):
                boxes = [
                    tuple((low[first], high[stop - 1]) for first, stop in box)
                    for box in minimal_cover(group)
                ]
                yield Region(columns, boxes, sum(dense[unit] for unit in group)), group

    def _batches(self, jobs: Iterable[tuple[Unit, Ints]]) -> Iterator[list[tuple[Unit, Ints]]]:
        batch, size = [], 0
        for unit, extensions in jobs:
            batch.append((unit, extensions))
            size += len(extensions) + len(unit)
            if size >= self.batch_size:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
