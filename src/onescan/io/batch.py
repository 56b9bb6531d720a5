"""A batch of rows: a 2-D NumPy array, or an Arrow table where columns differ in type."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa

from onescan.arrays import Array, Floats, read_only
from onescan.errors import InputError
from onescan.jit import kernel
from onescan.lanes import TILE, turn_tile

# Either kind has ``len`` and slices by rows. Arrow is imported only once a table turns up.
type Batch = Any

# Rows that stay in the cache while their columns are filled in.
_STRIP_ROWS = 256


def concatenate(batches: Sequence[Batch]) -> Batch:
    """Join batches of the same columns."""
    if len(batches) == 1:
        return batches[0]
    if all(isinstance(batch, np.ndarray) for batch in batches):
        return np.concatenate(batches)
    tables = [as_table(batch) for batch in batches]
    if any(table.schema != tables[0].schema for table in tables):
        # One batch may hold whole numbers, or only nulls, where the next has fractions or words.
        schema = pa.schema(
            (fields[0].name, _common_type([field.type for field in fields]))
            for fields in zip(*(table.schema for table in tables), strict=True)
        )
        tables = [table.cast(schema, safe=False) for table in tables]
    return pa.concat_tables(tables)


def _common_type(types: list[Any]) -> Any:
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_null)
    if len(set(types)) == 1:
        return types[0]
    if all(any(test(kind) for test in numeric) for kind in types):
        return pa.float64()
    return pa.large_string()


def gathered(tables: Iterable[Any], rows: int, most_bytes: int) -> Iterator[Any]:
    """Join small Arrow tables until they have `rows` rows or hold on to `most_bytes` bytes."""
    waiting, n_rows, n_bytes = [], 0, 0
    for table in tables:
        waiting.append(table)
        n_rows, n_bytes = n_rows + len(table), n_bytes + table.get_total_buffer_size()
        if n_rows >= rows or n_bytes >= most_bytes:
            yield pa.concat_tables(waiting)
            waiting, n_rows, n_bytes = [], 0, 0
    if waiting:
        yield pa.concat_tables(waiting)


def skipping(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """The batches without their first `rows` rows."""
    for batch in batches:
        if rows < len(batch):
            yield batch[rows:] if rows else batch
        rows = max(0, rows - len(batch))


def read_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, of which a thread fetches the next while the caller works on one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def select(batch: Batch, positions: Sequence[int]) -> Batch:
    """Some columns of a batch, without a copy where they are adjacent."""
    if not isinstance(batch, np.ndarray):
        return batch.select(list(positions))
    if list(positions) == list(range(positions[0], positions[-1] + 1)):
        return batch[:, positions[0] : positions[-1] + 1]
    return batch[:, list(positions)]


def as_numbers(batch: Batch) -> Floats:
    """The batch as read-only, C-ordered float64, with NaN for what is missing."""
    if isinstance(batch, np.ndarray):
        by_column = batch.strides[0] == batch.itemsize and batch.strides[1] % batch.itemsize == 0
        if by_column and min(batch.shape) >= TILE and batch.dtype in (np.float64, np.float32):
            return _by_row(batch)
        return read_only(np.ascontiguousarray(batch, dtype=np.float64))
    if not {pa.float64(), pa.int64()}.issuperset(batch.schema.types):
        try:
            batch = batch.cast(pa.schema((n, pa.float64()) for n in batch.column_names), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"A column that must be numeric is not ({error}).") from None
    # Few columns are quickest written in place; many, one after another and then turned.
    few = batch.num_columns < TILE
    return as_numbers(batch.to_tensor(null_to_nan=True, row_major=few).to_numpy())


def _by_row(by_column: Array) -> Floats:
    """A transposing copy, several times as fast as NumPy's."""
    by_row = np.empty(by_column.shape)
    _turn(read_only(by_column[:, 0]), by_column.strides[1] // by_column.itemsize, by_row)
    return read_only(by_row)


@kernel
def _turn(first_column: Array, step: int, by_row: Floats) -> None:
    """Further columns lie `step` values apart. The last tile each way overlaps the one before."""
    count, width = by_row.shape
    for strip in range(0, count, _STRIP_ROWS):
        for left in range(0, width, TILE):
            for top in range(strip, min(count, strip + _STRIP_ROWS), TILE):
                row, column = min(top, count - TILE), min(left, width - TILE)
                turn_tile(
                    first_column, column * step + row, step, by_row, row * width + column, width
                )


def as_table(batch: Batch) -> Any:
    """The batch as an Arrow table whose columns are named by position."""
    columns = [as_arrow(v) for v in batch.T] if isinstance(batch, np.ndarray) else batch.columns
    return pa.table(columns, names=[str(position) for position in range(len(columns))])


def as_arrow(values: Any) -> Any:
    """One NumPy or pandas column as Arrow. None, NaN and NA are null; mixed types are text."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowInvalid, pa.ArrowTypeError, OverflowError:
        return pa.array(pd.array(np.asarray(values, dtype=object), dtype="string"))
