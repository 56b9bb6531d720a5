"""A source made of files, whose columns are matched by name."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from onescan.errors import InputError
from onescan.io.batch import Batch, read_ahead
from onescan.io.columns import plain_name
from onescan.io.data_file import DataFile
from onescan.io.formats.base import VALUES_PER_BATCH, ReadOptions
from onescan.io.numbers import is_text, present
from onescan.io.paths import find_files
from onescan.io.profile import is_numeric, kind_of, why_unique
from onescan.io.source import Column, Source
lazy from onescan.io.worker_files import WorkerFiles

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_SAMPLE_ROWS = 10_000


def open_files(paths: Paths | FileSource, **options: Any) -> FileSource:
    """Open files, globs or folders as one stream of rows, which any estimator takes as ``X``.

    Parameters
    ----------
    paths : path, glob, folder, or list of them
        CSV and other delimited text, Parquet, JSON Lines, ``.npy`` or ``.xlsx``.
    **options
        ``separator``, ``decimal``, ``encoding``, ``header`` (True or False), ``skip`` (rows
        above the header) and ``sheet``. Each is worked out from the file unless it is given.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "prices.csv"
    >>> _ = path.write_text("item;price\\nfig;1,250\\n")
    >>> [(column.name, column.kind) for column in open_files(path, decimal=",").columns]
    [('item', 'category'), ('price', 'number')]
    """
    if isinstance(paths, FileSource):
        return paths
    source = FileSource.at(paths, **options)
    # Examining the first rows now reports their faults here, and not on some thread of a scan.
    source.columns = source.find_kinds()
    return source


class FileSource(Source):
    """The rows of some files, one file after another."""

    def __init__(
        self, files: Sequence[DataFile], options: ReadOptions, columns: list[Column] | None = None
    ) -> None:
        """`columns` are those of a larger source, whose files have already been examined."""
        self.files, self.options = files, options
        self.named = all(file.table.named for file in files)
        counts = [file.table.n_rows for file in files]
        self.n_rows = None if None in counts else sum(filter(None, counts))
        if columns is not None:
            self.columns, self._names = columns, [column.name for column in columns]
            return
        self._names = _match_names(files)
        if not any(file.length or file.table.has_rows or file.head for file in files):
            title = files[0].title if len(files) == 1 else "The input"
            raise InputError(f"{title} has no rows; give a file with at least one.")

    @classmethod
    def at(cls, paths: Paths, **options: Any) -> Self:
        """Open files without examining their values, for which a fitted model has no need."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        settings = ReadOptions(**options)
        return cls([DataFile(found, settings) for found in find_files(listed)], settings)

    @property
    def names(self) -> list[str]:
        return self._names

    def find_kinds(self) -> list[Column]:
        """The columns, each of the kind that its first values show."""
        return [Column(name, at, self._kind(name)) for at, name in enumerate(self._names)]

    columns = cached_property(find_kinds)

    def batches(self, columns: Sequence[Column]) -> Iterator[Batch]:
        return self.batches_from(columns, 0)

    def batches_from(self, columns: Sequence[Column], start: int) -> Iterator[Batch]:
        names = [column.name for column in columns]
        numbers = set(names) - {column.name for column in columns if column.kind != "number"}
        for file in self.files:
            if start and file.length is not None and start >= file.length:
                start -= file.length
                continue
            batches = file.batches(names, start=start, numbers=numbers)
            # Splitting text into cells and turning those into numbers each keep a core busy.
            long = (file.table.n_rows or 0) * len(names) > 2 * VALUES_PER_BATCH
            for stored in read_ahead(batches) if long and not file.table.typed else batches:
                yield self.convert(file, stored, columns)
            start = 0

    def on_workers(self) -> Any:
        """The same rows, each file to be read by one of Dask's workers under the same path."""
        return WorkerFiles(self)

    def notes(self) -> list[str]:
        return [note for file in self.files for note in file.table.notes]

    def convert(self, file: DataFile, stored: Mapping[str, Any], columns: Sequence[Column]) -> Any:
        """The table of `columns`, each of the kind asked for, from values as `file` stores them."""
        arrays = []
        for column in columns:
            name, values = column.name, stored[column.name]
            if column.kind != "number":
                values = file.categories(name, values)
            elif not is_numeric(values.type):
                strict = self.columns[column.position].kind != "number"
                values = file.numbers(name, values, strict=strict)
            arrays.append(values)
        return pa.table(arrays, names=[str(position) for position in range(len(arrays))])

    def sample(self, column: Column) -> Any:
        """The first values of a column, of the kind asked for; None if there are none."""
        if column.name not in self._heads:
            return None
        file, values = self._heads[column.name]
        return self.convert(file, {column.name: values}, [column]).column(0)

    def unusable(self) -> dict[str, str]:
        return dict(self._unusable)

    @cached_property
    def _unusable(self) -> dict[str, str]:
        reasons, doubtful, sparse = {}, [], False
        for column in self.columns:
            if any(column.name in file.keys for file in self.files):
                reasons[column.name] = "partition key"
            elif not all(column.name in file.types for file in self.files):
                reasons[column.name] = "not in every file"
            elif column.kind not in ("number", "category"):
                continue
            elif (values := self.sample(column)) is None:
                reasons[column.name] = "empty"
            elif column.name in self._sparse or 2 * len(_known(values)) < len(values):
                doubtful.append(column)
                sparse = True
            elif len(pc.unique(_known(values))) < 2:
                doubtful.append(column)
            elif reason := why_unique(column.name, values):
                reasons[column.name] = reason
        return reasons | self._survey(doubtful, to_the_end=sparse)

    def _survey(self, columns: list[Column], *, to_the_end: bool) -> dict[str, str]:
        """Read on through columns that start constant or empty, as those of sorted files may."""
        seen: dict[Column, set[Any]] = {column: set() for column in columns}
        known, rows = Counter[Column](), 0
        for batch in self.batches(columns) if columns else ():
            rows += len(batch)
            for column, values in zip(columns, map(_known, batch.columns), strict=True):
                known[column] += len(values)
                if len(seen[column]) < 2:
                    seen[column].update(pc.unique(values)[:2].to_pylist())
            if not to_the_end and all(len(values) > 1 for values in seen.values()):
                return {}
        reasons = {}
        for column in columns:
            # A gap is a value of its own to a category, so "yes" or nothing does vary.
            gaps_count = column.kind == "category" and known[column] < rows
            if 2 * known[column] < rows:
                reasons[column.name] = "mostly empty"
            elif len(seen[column]) + gaps_count < 2:
                reasons[column.name] = "constant"
            elif reason := why_unique(column.name, self.sample(column)):
                reasons[column.name] = reason
        return reasons

    @cached_property
    def _heads(self) -> dict[str, tuple[DataFile, Any]]:
        """For each column, its first values and their file; read on for those that start empty."""
        first = next(file for file in self.files if file.head)
        written = {name: (v, len(_written(v))) for name, v in first.head.items()}
        self._sparse = {name for name, (v, count) in written.items() if 2 * count < len(v)}
        heads = {name: (first, v) for name, (v, count) in written.items() if count}
        for file in self.files:
            lacking = [name for name in file.types if name not in heads]
            for stored in file.batches(lacking) if lacking else ():
                for name in lacking:
                    if name not in heads and len(values := _written(stored[name])):
                        heads[name] = (file, values[:_SAMPLE_ROWS])
                if heads.keys() >= set(lacking):
                    break
        return heads

    def _kind(self, name: str) -> Any:
        if all(is_numeric(file.types[name]) for file in self.files if name in file.types):
            return "number"
        return kind_of(self._heads[name][1]) if name in self._heads else "number"


def _match_names(files: Sequence[DataFile]) -> list[str]:
    """Give each file the earliest spelling of its columns' names, and return all the names."""
    names: dict[str, None] = {}
    spellings: dict[str, str] = {}
    for file in files:
        if file.table.named != files[0].table.named:
            raise InputError(
                f"Only one of {files[0].title} and {file.title} names its columns; "
                "give both a header, or settle it with --header or --no-header."
            )
        matched = [n if n in names else spellings.get(plain_name(n), n) for n in file.types]
        if len(set(matched)) == len(matched):
            file.rename(matched)
        names |= dict.fromkeys(file.types)
        spellings = {plain_name(name): name for name in file.types} | spellings
    return list(names)


def _written(values: Any) -> Any:
    """The stored values that are not missing."""
    if is_text(values.type):
        return values.cast(pa.string()).filter(present(values.cast(pa.string())).is_valid())
    return _known(values)


def _known(values: Any) -> Any:
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        return values.filter(pc.is_finite(values))
    return values.drop_null()
