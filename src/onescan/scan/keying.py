"""From a raw batch of words and numbers to keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import pyarrow as pa

from onescan.arrays import Ints, read_only
from onescan.errors import InputError
from onescan.io.batch import Batch, as_table
from onescan.io.source import Column
from onescan.summaries.categories.keys import (
    MISSING,
    MOST_DIGITS,
    KeyedRows,
    keys_of_numbers,
    keys_of_table,
    keys_of_text,
)
lazy from onescan.io.numbers import present, to_numbers

_LONGEST_SPELLING = 120


def key_rows(batch: Batch, columns: Sequence[Column]) -> KeyedRows:
    """Every row of the batch. A value has the same key in an array, a frame and a file.

    >>> columns = [Column("code", 0, "category")]
    >>> texts, numbers = np.array([["7"], ["007"], [""]]), np.array([[7], [7], [np.nan]])
    >>> (key_rows(texts, columns).keys == key_rows(numbers, columns).keys).tolist()
    [[True, False, True]]
    """
    if isinstance(batch, np.ndarray) and batch.dtype.kind in "iuf":
        keys, whole = keys_of_table(batch)
        if whole or all(column.kind == "number" for column in columns):
            return KeyedRows(keys)
        if batch.dtype == np.float16:
            batch = batch.astype(np.float32)
    table = as_table(batch)
    keys = np.empty((len(columns), len(table)), np.int64)
    for into, column, chunks in zip(keys, columns, table.columns, strict=True):
        start = 0
        for values in chunks.chunks:
            try:
                into[start : start + len(values)] = _key_values(values, column.kind == "number")
            except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                raise InputError(
                    f"Column {column.name!r} holds neither numbers nor text; leave it out."
                ) from None
            start += len(values)

    def spell(column: int, rows: Ints) -> list[str]:
        texts = table.column(column).take(rows).cast(pa.large_string()).to_pylist()
        return [text[:_LONGEST_SPELLING] for text in texts]

    return KeyedRows(keys, spell)


def _key_values(values: Any, measured: bool) -> Ints:
    kind = values.type
    if pa.types.is_dictionary(kind):
        if len(values.dictionary) > len(values):
            return _key_values(values.dictionary_decode(), measured)
        keys = np.append(_key_values(values.dictionary, measured), MISSING)
        indices = values.indices.cast(pa.int64())
        return keys.take((indices.fill_null(-1) if indices.null_count else indices).to_numpy())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        floats = values.cast(pa.float64(), safe=False) if pa.types.is_decimal(kind) else values
        numbers = floats.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        keys = keys_of_numbers(numbers)
        if not measured:
            long = np.abs(numbers) >= 10**MOST_DIGITS
            words = np.isfinite(numbers) & (long | (numbers != np.rint(numbers)))
            if words.any():
                keys[words] = _key_values(values.filter(words).cast(pa.large_string()), False)
        return keys
    text = values if kind == pa.large_string() else values.cast(pa.large_string())
    if not measured:
        return _key_text(text)
    # A word among numbers stays a value of its own.
    numbers = to_numbers(text, ".")[0].to_numpy(zero_copy_only=False)
    return np.where(np.isnan(numbers), _key_text(present(text)), keys_of_numbers(numbers))


def _key_text(text: Any) -> Ints:
    if text.null_count:
        text = text.fill_null("")
    _, offsets, characters = text.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return keys_of_text(np.frombuffer(characters or b"", np.uint8), read_only(bounds))
