"""What the reader of every format offers."""

import codecs
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from onescan.errors import InputError

MOST_COLUMNS = 25_000
VALUES_PER_BATCH = 1 << 19


@dataclass(frozen=True)
class ReadOptions:
    """How a text file or workbook is laid out. What is None is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"The separator must be one character; got {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ','; got {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"The number of rows to skip cannot be negative; got {self.skip}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}; give one such as 'utf-8' or 'cp1252'."
            ) from None


class Table(ABC):
    """The rows of one file."""

    #: Whether the format stores numbers as numbers, rather than everything as text.
    typed: ClassVar[bool] = True
    #: The library's errors that mean a damaged or foreign file.
    faults: ClassVar[tuple[type[Exception], ...]]
    format_name: ClassVar[str]

    #: The Arrow schema of the batches.
    schema: Any
    #: Whether the names in `schema` come from the file.
    named: bool = True
    #: None where there is no cheap way to tell.
    n_rows: int | None = None
    #: Whether `n_rows` is exact, rather than an estimate.
    counted: ClassVar[bool] = False
    #: Whether opening the file came upon a row.
    has_rows: bool = False
    #: The decimal mark, where the format settles it or makes one likelier.
    usual_decimal: str | None = "."

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.title = repr(str(path))
        self.notes: list[str] = []
        with self._explaining():
            self._open()
        self.require_width(len(self.schema))

    @abstractmethod
    def _open(self) -> None:
        """Set `schema`, and what else is known."""

    @abstractmethod
    def _read(
        self, positions: Sequence[int], rows: int, start: int, numbers: Collection[int]
    ) -> Iterator[Any]:
        """What `batches` yields, as Arrow tables of about `rows` rows."""

    def batches(
        self,
        positions: Sequence[int],
        rows: int | None = None,
        start: int = 0,
        numbers: Collection[int] = (),
    ) -> Generator[Any]:
        """Yield the rows from `start` on, of the columns at these different `positions`.

        Text at the positions in `numbers` may come as floats, where it is all plain numbers.
        """
        with self._explaining():
            rows = rows or max(512, VALUES_PER_BATCH // len(positions))
            yield from self._read(positions, rows, start, numbers)

    def starts(self) -> Sequence[int]:
        """The rows, in order, at which reading can begin without passing over earlier ones."""
        return [0]

    def may_hold_commas(self, rows: int) -> bool:
        """False if it is quick to tell that no value in the first `rows` rows has a comma."""
        return True

    def note(self, message: str) -> None:
        """Warn, once, of something in the file that was guessed or passed over."""
        if message not in self.notes:
            self.notes.append(message)
            warnings.warn(message, stacklevel=2)

    def require_width(self, width: int) -> None:
        if width > MOST_COLUMNS:
            raise InputError(
                f"{self.title} has {width:,} columns, past the limit of {MOST_COLUMNS:,}; "
                "save it with fewer, one row an item."
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        faults: tuple[type[Exception], ...] = (OSError, *self.faults)
        try:
            yield
        except InputError:
            raise
        except faults as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{self.title} cannot be read: {error.strerror}.") from None
            # A long path in the library's message would crowd out the place of the fault.
            told = str(error).replace(str(self.path.absolute()), self.path.name)
            cause = told.strip().partition("\n")[0][:200].rstrip(". ")
            raise InputError(
                f"{self.title} is damaged or is not {self.format_name} ({cause}); "
                "save it again, or correct its extension."
            ) from None


def distinct_names(names: Sequence[str]) -> list[str]:
    """Names for columns, where some are blank or repeated.

    >>> distinct_names(["", "x", "x"])
    ['unnamed_0', 'x', 'x_2']
    """
    taken, used = set(names), dict[str, None]()
    for position, name in enumerate(names):
        if not name or name in used:
            name = f"{name or 'unnamed'}_{position}"
            while name in taken:
                name += "_"
        taken.add(name)
        used[name] = None
    return list(used)
