"""From whatever the user passed to a source."""

import os
from collections.abc import Iterable
from typing import Any

import narwhals as nw
from scipy.sparse import issparse
lazy import pyarrow as pa

from onescan.io.iterables import IterableSource
from onescan.io.memory import ArraySource, FrameSource
from onescan.io.parted import DaskArraySource, DaskFrameSource
from onescan.io.source import Source
lazy from onescan.io.files import FileSource


def open_source(data: Any, *, words_allowed: bool = False) -> Source:
    """Open an array or frame (Dask's too), a path or glob, a list of paths, or some batches.

    `words_allowed` lets an array hold something other than numbers.
    """
    if isinstance(data, Source):
        return data
    if hasattr(data, "__dask_graph__"):
        if hasattr(data, "map_partitions"):
            return DaskFrameSource(data)
        return DaskArraySource(data, words_allowed=words_allowed)
    listed = isinstance(data, list | tuple)
    first = data[0] if listed and data else data
    if isinstance(first, str | os.PathLike):
        return FileSource.at(data)
    if type(data).__name__ == "RecordBatch":
        data = pa.table(data)
    if nw.dependencies.is_into_dataframe(data):
        return FrameSource(data)
    if listed:
        batched = len(getattr(first, "shape", ())) == 2
    else:
        batched = isinstance(data, Iterable) and not (hasattr(data, "__array__") or issparse(data))
    if batched:
        return IterableSource(data, lambda part: open_source(part, words_allowed=words_allowed))
    return ArraySource(data, words_allowed=words_allowed)
