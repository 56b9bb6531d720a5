"""NumPy's ``.npy``, read through a memory map."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from onescan.arrays import Array
from onescan.errors import InputError
from onescan.io.formats.base import Table


class NpyTable(Table):
    format_name = "a NumPy array of numbers or text"
    counted = True
    faults = (ValueError, EOFError, pa.ArrowException)

    def _open(self) -> None:
        array = self._map()
        self.named, self.n_rows = array.dtype.names is not None, len(array) if array.ndim else 0
        if array.ndim != 1 and (array.ndim != 2 or self.named):
            raise InputError(
                f"{self.title} has the shape {array.shape}; reshape it to rows and columns."
            )
        width = len(array.dtype.names or ()) or (array.shape[1] if array.ndim == 2 else 1)
        self.require_width(width)
        self._names = array.dtype.names or [f"x{position}" for position in range(width)]
        self.schema = self._table(array[:0], range(width)).schema

    def starts(self) -> Sequence[int]:
        return range(self.n_rows or 1)

    def _read(
        self, positions: Sequence[int], rows: int, start: int, numbers: Collection[int]
    ) -> Iterator[Any]:
        for first in range(start, self.n_rows or 0, rows):
            # A new map for each batch: pages once touched count as memory until it is closed.
            yield self._table(self._map()[first : first + rows], positions)

    def _map(self) -> Array:
        return np.lib.format.open_memmap(self.path, mode="r")

    def _table(self, block: Array, positions: Sequence[int]) -> Any:
        names = [self._names[position] for position in positions]
        if self.named:
            columns = [block[name] for name in names]
        else:
            columns = [block if block.ndim == 1 else block[:, position] for position in positions]
        return pa.table([np.array(v, v.dtype.newbyteorder("=")) for v in columns], names=names)
