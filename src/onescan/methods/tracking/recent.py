"""The latest rows of a stream, in blocks of equal length.

A *table* is encoded rows as a plain array, a row a row: numbers, or the keys of categories.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from onescan.arrays import Array, Floats, Ints, read_only
from onescan.records import Record
from onescan.summaries.categories.keys import FIRST_WORD, KeyedRows
from onescan.summaries.categories.vocabulary import Vocabulary

KEPT_BLOCKS = 16


def as_rows(table: Array, words: dict[int, str] | None = None) -> Any:
    """A table as summaries and clusterings take it. Summaries need its `words` too."""
    if table.dtype == np.float64:
        return read_only(table)
    keys, known = np.ascontiguousarray(table.T), words or {}
    return KeyedRows(keys, lambda column, rows: [known[key] for key in keys[column, rows].tolist()])


def as_plain(rows: Any) -> Array:
    """Undo `as_rows`."""
    return rows.keys.T if isinstance(rows, KeyedRows) else rows


@dataclass
class Recent(Record):
    """Full blocks, oldest first, and the block being filled."""

    table: Array
    times: Floats
    #: The cluster that each row of the open block was given.
    clusters: Ints
    filled: int = 0
    blocks: list[tuple[Array, Floats]] = field(default_factory=list)
    #: How many of the latest full blocks are not yet in the model's summary.
    n_unlearnt: int = 0
    words: dict[int, str] = field(default_factory=dict)
    most_words: int = 1 << 14

    @classmethod
    def empty(cls, length: int, width: int, dtype: Any) -> Self:
        return cls(np.zeros((length, width), dtype), np.zeros(length), np.zeros(length, np.int32))

    def append(self, table: Array, times: Floats | None, clusters: Ints) -> bool:
        """Add rows, for which the open block has room, and say whether it is now full."""
        start = self.filled
        self.filled = stop = start + len(table)
        self.table[start:stop], self.clusters[start:stop] = table, clusters
        if times is not None:
            self.times[start:stop] = times
        return stop == len(self.table)

    def close_block(self) -> None:
        self.blocks.append((self.table.copy(), self.times.copy()))
        self.filled, self.n_unlearnt = 0, self.n_unlearnt + 1
        del self.blocks[: -max(KEPT_BLOCKS, self.n_unlearnt)]

    def joined(self, oldest: int = KEPT_BLOCKS, newest: int = 0) -> tuple[Array, Floats]:
        """The table and times of the `oldest` latest blocks, less the `newest` latest."""
        chosen = self.blocks[max(0, len(self.blocks) - oldest) : max(0, len(self.blocks) - newest)]
        tables, times = zip((self.table[:0], self.times[:0]), *chosen, strict=True)
        return np.concatenate(tables), np.concatenate(times)

    def everything(self) -> tuple[Array, Floats]:
        """Every block held, the open one too."""
        (table, times), rest = self.joined(len(self.blocks)), slice(self.filled)
        return np.concatenate([table, self.table[rest]]), np.append(times, self.times[rest])

    def learn_words(self, rows: KeyedRows) -> None:
        """Keep the spelling of the words in rows that are about to be appended."""
        if len(self.words) > self.most_words:
            held = set(np.unique(self.everything()[0]).tolist())
            self.words = {key: word for key, word in self.words.items() if key in held}
            self.most_words = max(self.most_words, 2 * len(self.words))
        if rows.keys.max() < FIRST_WORD:
            return
        vocabulary, _, examples = Vocabulary.of_rows(np.zeros(len(rows.keys), bool), rows.keys)
        new = np.array([key not in self.words for key in vocabulary.keys.tolist()])
        new &= vocabulary.keys >= FIRST_WORD
        for column in np.unique(vocabulary.columns[new]).tolist():
            wanted = new & (vocabulary.columns == column)
            spellings = rows.spell(column, examples[wanted])
            self.words.update(zip(vocabulary.keys[wanted].tolist(), spellings, strict=True))
