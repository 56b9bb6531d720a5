"""Recognising rounded columns, such as an age or a count, by their even steps."""

import numpy as np

from onescan.arrays import Floats, Ints

# With fewer values than this a column is a category, and its gaps do part the rows.
_FEWEST_VALUES = 5


def even_steps(rows: Floats) -> tuple[Floats, Ints]:
    """For each column, the gap by which most of its values follow each other, or 0; and how many
    distinct values it has.

    >>> even_steps(np.array([[2.0, 0], [4, 1], [6, 3], [8, 7], [20, 15], [2, 31]]))
    (array([2., 0.]), array([5, 6]))
    """
    gaps = np.diff(np.sort(rows.T))
    n_gaps, least = np.count_nonzero(gaps, axis=1), gaps.min(1, where=gaps > 0, initial=np.inf)
    even = 2 * np.sum((gaps > 0) & (gaps < 1.01 * least[:, None]), axis=1) > n_gaps
    return np.where(even & (n_gaps + 1 >= _FEWEST_VALUES), least, 0), n_gaps + 1
