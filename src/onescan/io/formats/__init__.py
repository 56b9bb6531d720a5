"""One reader for each format of file. All of them give Arrow tables of the values as stored."""

from pathlib import Path

from onescan.io.formats.base import ReadOptions, Table
from onescan.io.formats.delimited import DelimitedTable
from onescan.io.formats.npy import NpyTable
from onescan.io.formats.parquet import ParquetTable, is_parquet
from onescan.io.formats.workbook import WorkbookTable
from onescan.io.paths import format_suffix
lazy from onescan.io.formats.json_lines import JsonTable

_READERS: dict[str, type[Table]] = {
    ".parquet": ParquetTable,
    ".pq": ParquetTable,
    ".parq": ParquetTable,
    ".npy": NpyTable,
    ".xlsx": WorkbookTable,
    ".xlsm": WorkbookTable,
}


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read `path` as its extension says; with any other, as Parquet or else as delimited text."""
    suffix = format_suffix(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        # No other reader needs DuckDB, which is slow to import.
        return JsonTable(path, options)
    reader = _READERS.get(suffix) or (ParquetTable if is_parquet(path) else DelimitedTable)
    return reader(path, options)
