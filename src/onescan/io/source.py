"""What every source of rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from onescan.io.batch import Batch, skipping
from onescan.records import Record

Kind = Literal["number", "category", "date", "other"]


@dataclass(frozen=True)
class Column(Record):
    """A column of a source. In a request, `kind` says how its values are wanted."""

    name: str
    position: int
    kind: Kind


class Source(ABC):
    """Rows that arrive in batches."""

    columns: list[Column]
    #: Whether the columns' names are the user's own, rather than ``x0``, ``x1``, ...
    named: bool = True
    #: Whether `batches` may be called more than once.
    rereadable: bool = True
    #: Whether the rows are all in memory, so that keeping a label for each costs little.
    in_memory: bool = False
    #: Exact for rows in memory; otherwise an estimate for the progress bar, if there is one.
    n_rows: int | None = None
    #: The `Checkpoint` in which scans keep their state, if they are to.
    checkpoint: Any = None

    @property
    def names(self) -> list[str]:
        """The columns' names, which a source may know sooner than their kinds."""
        return [column.name for column in self.columns]

    @abstractmethod
    def batches(self, columns: Sequence[Column]) -> Iterator[Batch]:
        """Yield every row of `columns`, in order. Batches stay valid after the next is read."""

    def batches_from(self, columns: Sequence[Column], start: int) -> Iterator[Batch]:
        """Like `batches`, without the rows before `start`."""
        return skipping(self.batches(columns), start)

    def notes(self) -> list[str]:
        """The warnings that reading has given so far."""
        return []

    def unusable(self) -> dict[str, str]:
        """Columns whose contents are no use for clustering, each with the reason."""
        return {}
