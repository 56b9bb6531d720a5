"""The rows as bin numbers, kept so that the search never has to parse the input again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import numpy as np

from onescan.arrays import Array, Bools, Floats
from onescan.jit import kernel
from onescan.methods.subspace.axes import Axes
from onescan.scan.scanner import Scanner
from onescan.scan.threads import ordered_map

_BLOCK_BYTES = 1 << 21
_TILE = 64


@dataclass
class CodedRows:
    """Blocks of codes, a column a row. The code after the last bin's stands for no value."""

    axes: Axes
    n_jobs: int | None
    weighted: bool
    #: The unit of the histogram, the weight and all totals.
    row_weight: float
    file: IO[bytes]
    block_bytes: int
    #: The weight in each bin of each column.
    histogram: Floats
    weight: float = 0.0
    block_rows: list[int] = field(default_factory=list)

    @property
    def bins(self) -> int:
        return self.histogram.shape[1]

    def total(self, count: Callable[[Array, Floats], Floats]) -> Floats:
        """The sum over blocks of ``count(codes, weights)``; empty weights stand for all 1."""
        parts = ordered_map(lambda block: count(*block), self._blocks(), self.n_jobs)
        total = next(parts)
        for part in parts:
            total += part
        return total / self.row_weight

    def only(self, wanted: Callable[[Array], Bools]) -> Self:
        """A copy of the rows that are ``wanted(codes)``, with the histogram and weight of all.

        The caller closes its `file`.
        """

        def pick(block: tuple[Array, Floats]) -> tuple[Array, Floats]:
            codes, weights = block
            rows = np.flatnonzero(wanted(codes))
            return codes.take(rows, axis=1), weights[rows] if self.weighted else weights

        copy = replace(self, file=SpooledTemporaryFile(self.block_bytes), block_rows=[])  # noqa: SIM115
        copy.store(ordered_map(pick, self._blocks(), self.n_jobs))
        return copy

    def store(self, parts: Iterable[tuple[Array, Floats]]) -> None:
        """Write codes and their weights, gathered into blocks."""
        waiting: list[tuple[Array, Floats]] = []
        size = 0
        for codes, weights in parts:
            if size >= self.block_bytes:
                self._write(waiting)
                waiting, size = [], 0
            waiting.append((codes, weights))
            size += codes.nbytes
        self._write(waiting)

    def _write(self, parts: list[tuple[Array, Floats]]) -> None:
        codes = np.concatenate([codes for codes, _ in parts], axis=1)
        self.block_rows.append(codes.shape[1])
        self.file.write(codes.tobytes())
        for _, weights in parts:
            self.file.write(weights.tobytes())

    def _blocks(self) -> Iterator[tuple[Array, Floats]]:
        file: Any = self.file
        file.seek(0)
        for n_rows in self.block_rows:
            codes = np.empty((len(self.histogram), n_rows), np.min_scalar_type(self.bins))
            weights = np.empty(n_rows if self.weighted else 0)
            file.readinto(codes)
            file.readinto(weights)
            yield codes, weights


@contextmanager
def code_rows(
    scanner: Scanner, axes: Axes, row_weight: float, max_bytes: int
) -> Iterator[CodedRows]:
    """Scan the rows into memory, or past `max_bytes` into a temporary file.

    Weights are counted in multiples of `row_weight`.
    """
    n_columns, bins = axes.even.shape

    def encode(rows: Floats, weights: Floats | None, _: Array) -> tuple[Array, Floats, Floats]:
        codes = np.empty((n_columns, len(rows)), np.min_scalar_type(bins))
        counts = _encode(
            rows, np.ones(len(rows)) if weights is None else weights, axes.edges, codes
        )
        return codes, np.empty(0) if weights is None else weights, counts[:, :-1]

    def scan(histogram: Floats) -> Iterator[tuple[Array, Floats]]:
        for codes, weights, counts in scanner.map(encode):
            histogram += counts
            yield codes, weights

    with SpooledTemporaryFile(max_bytes) as file:
        weighted, block_bytes = scanner.weights is not None, min(_BLOCK_BYTES, max_bytes // 4)
        histogram = np.zeros((n_columns, bins))
        coded = CodedRows(axes, scanner.n_jobs, weighted, row_weight, file, block_bytes, histogram)
        coded.store(scan(histogram))
        histogram /= row_weight
        coded.weight = scanner.tally.weight / row_weight
        yield coded


@kernel
def _encode(rows: Floats, weights: Floats, edges: Floats, codes: Array) -> Floats:
    """Fill in `codes`, and return the weight that has each."""
    bins = edges.shape[1] - 1
    counts = np.zeros((len(edges), bins + 1))
    for first in range(0, len(rows), _TILE):
        for column in range(len(edges)):
            low, high = edges[column, 0], edges[column, bins]
            scale = min(bins / (high - low), 1e300)
            for row in range(np.uint64(first), np.uint64(min(first + _TILE, len(rows)))):
                value, code = rows[row, column], bins
                if low <= value < high:
                    # The edges decide, not the arithmetic, so that rules select the same rows.
                    code = min(int((value - low) * scale), bins - 1)
                    above = value >= edges[column, np.uint64(code + 1)]
                    if above or value < edges[column, np.uint64(code)]:
                        code, span = 0, bins
                        while span > 1:
                            half = span // 2
                            code += half * (edges[column, np.uint64(code + half)] <= value)
                            span -= half
                codes[column, row] = code
                counts[column, np.uint64(code)] += weights[row]
    return counts
