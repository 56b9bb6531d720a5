"""Parquet, read by Arrow, which keeps every type exactly as it was stored."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from onescan.errors import InputError
from onescan.io.batch import skipping
from onescan.io.formats.base import Table

# With a buffer, a column is read page by page, however large its row group is.
_BUFFER_BYTES = 1 << 16


def is_parquet(path: Path) -> bool:
    """Whether a file starts as Parquet does. Hive's have no extension, and pandas' may be .gzip."""
    # Looking into a pipe would use its bytes up. The reader reports a file that cannot be read.
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return file.read(5) == b"PAR1\x15"
    return False


class ParquetTable(Table):
    format_name = "Parquet"
    counted = True
    faults = (pa.ArrowException,)

    def _open(self) -> None:
        with pa.OSFile(str(self.path)) as stream:
            file = pq.ParquetFile(stream)
            self.schema, self.n_rows = file.schema_arrow, file.metadata.num_rows
        if len(set(self.schema.names)) < len(self.schema):
            raise InputError(f"Two columns of {self.title} have the same name; rename one of them.")

    def starts(self) -> Sequence[int]:
        with pa.OSFile(str(self.path)) as stream:
            facts = pq.read_metadata(stream)
        lengths = (facts.row_group(at).num_rows for at in range(facts.num_row_groups - 1))
        return [0, *accumulate(lengths)]

    def _read(
        self, positions: Sequence[int], rows: int, start: int, numbers: Collection[int]
    ) -> Iterator[Any]:
        names = [self.schema.field(position).name for position in positions]
        with pa.OSFile(str(self.path)) as stream:
            file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            groups = deque(range(file.num_row_groups))
            while groups and start >= (length := file.metadata.row_group(groups[0]).num_rows):
                start -= length
                groups.popleft()
            for batch in skipping(file.iter_batches(rows, list(groups), names), start):
                yield pa.Table.from_batches([batch]).select(names)
