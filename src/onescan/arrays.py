"""Names for the array types in signatures, and small operations on any array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def read_only(array: Array) -> Array:
    """A read-only view. Numba compiles a kernel anew for each value of that flag."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def first_of_each(groups: Ints, order: Ints) -> Ints:
    """Of the positions in `order`, the first in each group, by rising group.

    >>> first_of_each(np.array([1, 0, 1, 0]), np.array([2, 3, 0, 1])).tolist()
    [3, 2]
    """
    return order[np.unique(groups[order], return_index=True)[1]]
