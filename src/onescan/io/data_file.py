"""One file of a source: its values as stored, and as the numbers or categories asked for."""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from onescan.errors import InputError
from onescan.io.formats import open_table
from onescan.io.formats.base import ReadOptions
from onescan.io.numbers import NUMBER, is_text, shown_mark, to_numbers
from onescan.io.paths import FoundFile
from onescan.io.profile import kind_of

_SAMPLE_ROWS = 10_000
_SAMPLE_VALUES = 200_000


class DataFile:
    """A file's columns, under the names that the whole source has for them."""

    def __init__(self, found: FoundFile, options: ReadOptions) -> None:
        self.table = open_table(found.path, options)
        self.found, self.path, self.title = found, found.path, self.table.title
        #: The exact number of rows, once it is known.
        self.length = self.table.n_rows if self.table.counted else None
        self._span: range | None = None
        stored = self.table.schema.names
        self.keys = {key: value for key, value in found.keys.items() if key not in stored}
        self.rename([*stored, *self.keys])
        self._warned: set[str] = set()

    def rename(self, names: Sequence[str]) -> None:
        """Set the names of the stored columns, followed by those of the partition keys."""
        width = len(self.table.schema)
        self._positions = {name: at for at, name in enumerate(names[:width])}
        self.keys = dict(zip(names[width:], self.keys.values(), strict=True))
        types = [*self.table.schema.types, *[pa.string()] * len(self.keys)]
        #: The Arrow type of each column.
        self.types = dict(zip(names, types, strict=True))

    def restrict(self, span: range) -> None:
        """Stand for these rows of the file only."""
        self._span, self.length = span, len(span)

    def is_untyped(self, name: str) -> bool:
        """Whether the column is text only because the file can store nothing else."""
        return name in self.keys or not self.table.typed

    def require_columns(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.types:
                raise InputError(f"{self.title} has no column {name!r}; leave it or the file out.")

    def batches(
        self,
        names: Sequence[str],
        rows: int | None = None,
        start: int = 0,
        numbers: Collection[str] = (),
    ) -> Generator[dict[str, Any]]:
        """Yield the stored values of these columns, by name, from the row `start` on.

        Those named in `numbers` are wanted only as numbers, and may come as such.
        """
        self.require_columns(names)
        stored = [name for name in dict.fromkeys(names) if name in self._positions]
        positions, length = [self._positions[name] for name in stored] or [0], start
        span, texts = self._span, [n for n in stored if n in numbers and self.is_untyped(n)]
        plain = {self._positions[name] for name in texts if self.decimal(name) == "."}
        first = start + (span.start if span else 0)
        for batch in self.table.batches(positions, rows, first, plain):
            if span and not len(batch := batch[: len(span) - length]):
                break
            length += len(batch)
            values = dict(zip(stored, batch.columns, strict=False))
            for key in self.keys.keys() & names:
                repeated = pa.repeat(pa.scalar(self.keys[key], pa.string()), len(batch))
                values[key] = pa.chunked_array([repeated])
            if len(batch):
                yield values
        self.length = length

    @property
    def _head_rows(self) -> int:
        return max(100, min(_SAMPLE_ROWS, _SAMPLE_VALUES // len(self.types)))

    @cached_property
    def head(self) -> dict[str, Any]:
        """The first rows of every column; nothing if there are no rows."""
        rows = self._head_rows
        with closing(self.batches(list(self.types), rows)) as batches:
            return {name: values[:rows] for name, values in next(batches, {}).items()}

    def numbers(self, name: str, values: Any, *, strict: bool) -> Any:
        """Text or flags as numbers. A word counts as missing, or if `strict` is refused."""
        if pa.types.is_boolean(values.type):
            return values.cast(pa.int8())
        text = self.categories(name, values) if values.type != pa.string() else values
        numbers, strays = to_numbers(text, self.decimal(name))
        if strays is not None:
            self._report_stray(name, text.take(strays[:1]), strict)
        return numbers

    def categories(self, name: str, values: Any) -> Any:
        """`values` as text. Padding, in formats where it is only layout, is dropped."""
        try:
            text = values.cast(pa.string())
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            raise InputError(
                f"Column {name!r} of {self.title} holds {values.type}, which is neither numbers "
                "nor text; leave it out."
            ) from None
        if not self.is_untyped(name):
            return text
        text = pc.utf8_trim_whitespace(text)
        return pc.if_else(pc.equal(text, ""), None, text)

    def decimal(self, name: str) -> str:
        """The decimal mark of a column: its own if it shows one, else that of its neighbours."""
        if self.table.options.decimal:
            return self.table.options.decimal
        own, shown = self._marks.get(name), set(self._marks.values()) & {".", ","}
        if own in shown:
            return str(own)
        mark = shown.pop() if len(shown) == 1 else self.table.usual_decimal
        if own == "?" and mark is None:
            raise InputError(
                f"In column {name!r} of {self.title}, a comma as in 1,234 may mark decimals or "
                "thousands; settle it with --decimal , or --decimal . (a point)."
            )
        return mark or "."

    @cached_property
    def _marks(self) -> dict[str, str | None]:
        keyed = any("," in (value or "") for value in self.keys.values())
        head = self.head if keyed or self.table.may_hold_commas(self._head_rows) else {}
        vars(self).pop("head", None)  # or thousands of files would each keep theirs
        texts = {name: v.cast(pa.string()) for name, v in head.items() if is_text(v.type)}
        if not any(pc.any(pc.match_substring(text, ",")).as_py() for text in texts.values()):
            return {}
        return {name: shown_mark(v) for name, v in texts.items() if kind_of(v) == "number"}

    def _report_stray(self, name: str, stray: Any, strict: bool) -> None:
        where = f"Column {name!r} of {self.title} holds {stray[0].as_py()[:40]!r}"
        if not self.table.options.decimal and pc.match_substring_regex(stray, NUMBER)[0].as_py():
            raise InputError(
                f"{where}, whose decimal mark differs from that of the first rows; "
                "settle it with --decimal , or --decimal . (a point)."
            )
        if strict:
            raise InputError(f"{where}, which is not a number; choose numeric columns.")
        if name not in self._warned:
            self._warned.add(name)
            self.table.note(f"{where}; what is not a number counts as missing.")
