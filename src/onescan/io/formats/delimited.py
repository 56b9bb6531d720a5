"""CSV and its kin, with every value as the text that was written.

Arrow's reader delivers text for a third of the processor time that DuckDB's takes.
"""

import codecs
import csv
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import reduce
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from onescan.errors import InputError
from onescan.io.atomic import draft_file
from onescan.io.batch import gathered, skipping
from onescan.io.formats.base import Table
from onescan.io.formats.layout import find_layout, find_plain_layout, is_blank, split_rows
from onescan.io.formats.text import (
    DECOMPRESSION_FAULTS,
    LONGEST_LINE,
    decompressed,
    find_encoding,
    read_lines,
    read_pieces,
    unquoted_runs,
)

_HEAD_BYTES, _HEAD_LINES = 1 << 18, 2000
_WITHOUT_BINARY = dict.fromkeys(range(ord("\t")))
_is_total = re.compile(r"(?i)((grand )?totals?|sum):?").fullmatch
_BLOCK_BYTES, _RUN_BYTES = 1 << 19, 1 << 22
_BYTES_A_COLUMN = 1 << 12
_BYTES_PER_BATCH = 16 << 20
_COMPRESSION_NAMES = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


class DelimitedTable(Table):
    """Arrow reads a regular UTF-8 file where it lies. Any other is first tidied into a
    temporary copy by Python's slower but more forgiving reader.
    """

    typed = False
    format_name = "delimited text"
    #: Whether it is usual for a row to stop at its last value.
    drops_empty_ends = False
    faults: ClassVar[tuple[type[Exception], ...]] = (
        pa.ArrowException,
        csv.Error,
        UnicodeError,
        *DECOMPRESSION_FAULTS,
    )

    def _open(self) -> None:
        csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
        self._scratch = ExitStack()
        weakref.finalize(self, self._scratch.close)
        self._stored = self._store()
        self._tidied: Path | None = None
        self._compression = _COMPRESSION_NAMES.get(self.path.suffix.lower())
        head = self._read_head()
        in_utf8 = codecs.lookup(self._encoding).name == "utf-8"
        if in_utf8 and (layout := find_plain_layout(head, self.options)):
            above = [head[: head.index(b"\n") + 1].decode("utf-8-sig")]
        else:
            lines = self._first_lines(len(head))
            layout = find_layout(lines, self.options)
            above = lines[: layout.start]
        self._layout = layout
        if not layout.names:
            raise InputError(f"{self.title} has no rows; give a file with at least one.")
        self.require_width(len(layout.names))
        self.schema = pa.schema((name, pa.string()) for name in layout.names)
        self.named, self.has_rows = layout.named, layout.has_rows
        self.usual_decimal = "." if layout.separator == "," else None
        if layout.titles:
            self.note(
                f"Skipped {len(layout.titles)} line(s) above the table in {self.title}, from "
                f"{' '.join(layout.titles[0]).strip()[:40]!r}; --skip sets how many."
            )
        if layout.units:
            self.note(
                f"Skipped the row of units in {self.title}, "
                f"{' '.join(filter(None, layout.units))[:40]!r}; --header reads it as data."
            )
        mark = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
        self._data_offset = mark + len("".join(above).encode(errors="replace"))
        self._regular = (
            in_utf8
            and self.path.suffix.lower() not in (".xz", ".zip")
            and layout.separator != " "
            and not layout.padded_quotes
            # Arrow skips lines, not rows, so no title or name may span two.
            and not any(line.count('"') % 2 for line in above)
        )

    def _store(self) -> Path:
        """A path from which the bytes can be read more than once, which a pipe's cannot."""
        if self.path.is_file():
            return self.path
        copy = self._temporary_file()
        with self.path.open("rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        return copy

    def _temporary_file(self) -> Path:
        return self._scratch.enter_context(draft_file(Path(tempfile.gettempdir())))

    def _read_head(self) -> bytes:
        """Settle the encoding, estimate the number of rows, and return the first bytes."""
        with self._stored.open("rb") as raw:
            head: bytes = decompressed(raw, self.path).read(_HEAD_BYTES)
            share = 1 if len(head) < _HEAD_BYTES else raw.tell() / self._stored.stat().st_size
        self._encoding = self.options.encoding or find_encoding(head)
        start = head[:4096].decode(self._encoding, "replace")
        if len(start) - len(start.translate(_WITHOUT_BINARY)) > len(start) / 50:
            raise InputError(
                f"{self.title} is not text; give CSV, Parquet, JSON Lines, .npy or .xlsx under "
                "its usual extension, or name the --encoding, such as utf-16-le."
            )
        if self._encoding == "cp1252" and not self.options.encoding:
            self._say_not_utf8()
        letters = np.frombuffer(head, np.uint8)
        n_lines = int(np.count_nonzero(letters == ord("\n"))) or head.count(b"\r") or 1
        self._line_bytes, self.n_rows = len(head) / n_lines, int(n_lines / share)
        return head

    def _first_lines(self, enough: int) -> list[str]:
        lines, length, skip = [], 0, self.options.skip or 0
        for line in self._lines():
            lines.append(line)
            length += len(line)
            if len(lines) > skip + (_HEAD_LINES if length < enough else 10):
                break
        return lines

    def may_hold_commas(self, rows: int) -> bool:
        if not self._regular or self._compression:
            return True
        # Where commas separate the values, one within a value needs quotes.
        sign = b'"' if self._layout.separator == "," else b","
        with self._explaining(), self._stored.open("rb", buffering=0) as raw:
            raw.seek(self._data_offset)
            # Ample, as later lines may be longer, or empty.
            size = int(4 * rows * self._line_bytes)
            return any(sign in piece for piece in read_pieces(raw, size))

    def _say_not_utf8(self) -> None:
        self.note(f"{self.title} is not UTF-8, so it is read as cp1252; --encoding sets another.")

    def _lines(self) -> Iterator[str]:
        with self._stored.open("rb") as raw:
            try:
                yield from read_lines(decompressed(raw, self.path), self._encoding, self.title)
            except UnicodeDecodeError as error:
                raise _EncodingError(
                    f"{self.title} holds the byte {error.object[error.start]:#x}, which is not "
                    f"{self._encoding}; name its encoding with --encoding."
                ) from None

    def _read(
        self, positions: Sequence[int], rows: int, start: int, numbers: Collection[int]
    ) -> Iterator[Any]:
        whole = skipping(self._noting_totals(self._blocks(rows, numbers)), start)
        chosen = (block.select(list(positions)) for block in whole)
        for _, alike in groupby(chosen, lambda block: block.schema):
            for batch in gathered(alike, rows, _BYTES_PER_BATCH):
                yield batch if len(numbers) == len(positions) else batch.combine_chunks()

    def _noting_totals(self, blocks: Iterator[Any]) -> Iterator[Any]:
        block = None
        for block in blocks:
            yield block
        for column in block.columns[:3] if block else ():
            if _is_total(cell := str(column[-1].as_py()).strip()):
                self.note(
                    f"The last row of {self.title} is marked {cell!r} but is read as data; "
                    "remove it if it sums the others."
                )

    def _blocks(self, rows: int, numbers: Collection[int]) -> Iterator[Any]:
        done = offset = 0
        if self._regular:
            for block, end in () if self._compression else self._parse_runs(rows, numbers):
                if len(block):
                    yield block
                done, offset = done + len(block), end
            skip = 0 if offset else self._layout.start
            dialect = (self._layout.separator, skip, self._compression, offset)
            with suppress(pa.ArrowException, OSError):
                blocks: Any = chain(self._parse(self._stored, _BLOCK_BYTES, *dialect), [None])
                for block, following in pairwise(blocks):
                    # Arrow lets a quote that is never closed swallow the rest of the file.
                    if following is None and "\n" in (block.columns[-1][-1].as_py() or ""):
                        break
                    yield block
                    done += len(block)
                else:
                    return
            # Short rows, long lines or foreign bytes; or a fault, which tidying will name.
            self._regular = False
        self._tidied = self._tidied or self._tidy()
        for block in self._parse(self._tidied, 2 * LONGEST_LINE, ",", 0, None, 0):
            if done < len(block):
                yield block.slice(done)
            done = max(0, done - len(block))

    def _parse_runs(self, rows: int, numbers: Collection[int]) -> Iterator[tuple[Any, int]]:
        """Yield tables with `numbers` as floats, each with the offset at which it ends.

        This uses every core, which Arrow's streaming reader does not. It stops before the first
        quote, word among the numbers or fault, and leaves the rest to `_parse`.
        """
        types = pa.schema(
            field.with_type(pa.float64()) if at in numbers else field
            for at, field in enumerate(self.schema)
        )
        # Small blocks share the work evenly, but each has a cost for every column.
        block_bytes = min(_RUN_BYTES // 2, max(_BLOCK_BYTES // 2, _BYTES_A_COLUMN * len(types)))
        options = _arrow_options(types, block_bytes, self._layout.separator, 0, quotes=False)
        # Two runs usually make a batch; where lines grow longer, a third adds only half as much.
        size = min(_RUN_BYTES, int(0.52 * rows * self._line_bytes))
        file = pa.OSFile(str(self._stored))
        with self._stored.open("rb", buffering=0) as raw, suppress(pa.ArrowException):
            raw.seek(self._data_offset)
            for run in unquoted_runs(raw, size):
                table = pa.csv.read_csv(file.get_stream(run.start, len(run)), *options)
                yield self._without_empty_rows(table), run.stop

    def _parse(
        self,
        path: Path,
        block_bytes: int,
        separator: str,
        skip: int,
        compression: str | None,
        offset: int,
    ) -> Iterator[Any]:
        """Yield every column as text, from the byte at `offset` on."""
        if path.stat().st_size == offset:
            return
        options = _arrow_options(self.schema, block_bytes, separator, skip, quotes=True)
        file = pa.OSFile(str(path))
        file.seek(offset)
        with pa.csv.open_csv(pa.input_stream(file, compression), *options) as reader:
            for block in reader:
                if len(table := self._without_empty_rows(pa.Table.from_batches([block]))):
                    yield table

    def _without_empty_rows(self, table: Any) -> Any:
        if all(column.null_count for column in table.columns):
            filled = reduce(pc.or_, map(pc.is_valid, table.columns))
            if not pc.all(filled).as_py():
                self.note(f"Skipped the empty rows of {self.title}.")
                return table.filter(filled)
        return table

    def _tidy(self) -> Path:
        """Copy the data rows as regular, comma-separated UTF-8."""
        copy, tried = self._temporary_file(), self._encoding
        try:
            self._write_tidy(copy)
        except _EncodingError:
            if self.options.encoding or tried != "utf-8":
                raise
            self._encoding = "cp1252"
            self._say_not_utf8()
            self._write_tidy(copy)
        return copy

    def _write_tidy(self, copy: Path) -> None:
        layout, width = self._layout, len(self.schema)
        # An extra blank line comes back as an empty row, unless an open quote swallows it.
        lines = chain(self._lines(), ["\n"])
        short = ""
        rows: Any = split_rows(lines, layout.separator, layout.padded_quotes)
        with copy.open("w", encoding="utf-8", newline="") as file:
            write, row, line, line_before = csv.writer(file).writerow, [], 0, 0
            for row in islice(rows, layout.start, None):
                line_before, line = line, rows.line_num
                if len(row) == width:
                    write(row)
                elif not is_blank(row[width:]):
                    raise InputError(
                        f"Line {line:,} of {self.title} has {len(row)} values for {width} "
                        "columns; correct it, or set --separator or --skip."
                    )
                elif not is_blank(row):
                    write((row + [""] * width)[:width])
                    if len(row) < width and not short:
                        short = f"Line {line:,} of {self.title}, {row[0][:40]!r}, has {len(row)}"
        if row:
            raise InputError(
                f"A quote on line {line_before + 1:,} of {self.title} is never closed; "
                "close it, or remove it."
            )
        if short and not self.drops_empty_ends:
            self.note(f"{short} of {width} values; what a short row lacks counts as missing.")


def _arrow_options(
    schema: Any, block_bytes: int, separator: str, skip: int, *, quotes: bool
) -> tuple[Any, Any, Any]:
    return (
        pa.csv.ReadOptions(column_names=schema.names, skip_rows=skip, block_size=block_bytes),
        pa.csv.ParseOptions(
            delimiter=separator, newlines_in_values=quotes, ignore_empty_lines=len(schema) > 1
        ),
        pa.csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


class _EncodingError(InputError):
    """Bytes that the encoding in use does not allow."""
