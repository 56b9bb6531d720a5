"""JSON Lines, or a JSON list of objects, read by DuckDB."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from onescan.errors import InputError
from onescan.io.batch import skipping
from onescan.io.duck import connect, literal_path, query_batches
from onescan.io.formats.base import MOST_COLUMNS, Table

# Every row is examined, so that a key or a word that first appears late is not lost.
_DESCRIBE = f"""DESCRIBE FROM read_json($path, sample_size = -1, hive_partitioning = false,
    records = true, map_inference_threshold = {MOST_COLUMNS}, field_appearance_threshold = 0)"""
_READ = "FROM read_json($path, columns = $columns, records = true, hive_partitioning = false)"
# Types that DuckDB would guess for strings or for mixed values, and write back differently.
_KEPT_AS_TEXT = ("JSON", "DATE", "TIME", "UUID", "HUGEINT")


class JsonTable(Table):
    format_name = "JSON with one object a row"
    faults = (duckdb.Error, pa.ArrowException)

    def _open(self) -> None:
        if self.path.stat().st_size == 0:
            raise InputError(f"{self.title} has no rows; give a file with at least one.")
        path = literal_path(self.path)
        with connect() as connection:
            described = connection.execute(_DESCRIBE, {"path": path}).fetchall()
            self.require_width(len(described))
            self._types = {
                name: "VARCHAR" if kind.startswith(_KEPT_AS_TEXT) else kind
                for name, kind, *_ in described
            }
            empty = connection.sql(
                f"{_READ} LIMIT 0", params={"path": path, "columns": self._types}
            )
            self.schema = empty.to_arrow_table().schema

    def _read(
        self, positions: Sequence[int], rows: int, start: int, numbers: Collection[int]
    ) -> Iterator[Any]:
        names = [self.schema.field(position).name for position in positions]
        columns = {name: self._types[name] for name in names}
        parameters = {"path": literal_path(self.path), "columns": columns}
        return skipping(query_batches(_READ, parameters, rows), start)
