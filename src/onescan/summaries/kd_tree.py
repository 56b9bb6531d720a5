"""A k-d tree whose look-up is compiled, for the many small batches of a stream."""

import numpy as np

from onescan.arrays import Floats, Ints, read_only
from onescan.jit import kernel

_LEAF_POINTS = 12


class PointTree:
    """Like SciPy's `KDTree`, but a query costs a fifth as much to begin.

    >>> PointTree(np.array([[0.0, 0.0], [4.0, 0.0]])).query(np.array([[1.0, 0.0]]))
    (array([1.]), array([0]))
    """

    def __init__(self, points: Floats) -> None:
        """Node `i` has the children ``2i`` and ``2i + 1``; the leaves share the points evenly."""
        (n_points, width), depth = points.shape, ((len(points) - 1) // _LEAF_POINTS).bit_length()
        self._axes, self._boxes = np.zeros(1 << depth, np.int64), np.zeros((2 << depth, 2, width))
        self._order, ranks = np.arange(n_points), points.argsort(axis=0).argsort(axis=0)
        for nodes in (1 << level for level in range(depth + 1)):
            self._points = np.ascontiguousarray(points[self._order], np.float64)
            level, bounds = slice(nodes, 2 * nodes), np.arange(nodes + 1) * n_points // nodes
            lows = self._boxes[level, 0] = np.minimum.reduceat(self._points, bounds[:-1])
            highs = self._boxes[level, 1] = np.maximum.reduceat(self._points, bounds[:-1])
            if nodes < len(self._axes):
                self._axes[level] = (highs - lows).argmax(axis=1)
                owners = np.repeat(np.arange(nodes, 2 * nodes), np.diff(bounds))
                keys = owners * n_points + ranks[self._order, self._axes[owners]]
                self._order = self._order[np.argsort(keys)]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    def query(self, rows: Floats) -> tuple[Floats, Ints]:
        """Each row's distance to its nearest point, and that point."""
        distances, near = self.nearest(rows, 1)
        return distances.ravel(), near.ravel()

    def nearest(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """The same for several points, the nearest first; fewer if the tree has fewer."""
        shape = len(rows), min(count, len(self._order))
        distances, near = np.empty(shape), np.empty(shape, np.int64)
        rows = read_only(np.ascontiguousarray(rows, np.float64))
        _search(self._points, self._order, self._axes, self._boxes, rows, distances, near)
        return distances, near


@kernel
def _search(
    points: Floats, order: Ints, axes: Ints, boxes: Floats, rows: Floats, found: Floats, near: Ints
) -> None:
    """The far side of each cut waits on a stack, and is skipped if its box is too far."""
    n_leaves, last, waiting = len(axes), found.shape[1] - 1, np.empty(64, np.int64)
    for row in range(len(rows)):
        for rank in range(last + 1):
            found[row, rank], near[row, rank] = np.inf, 0
        waiting[0], top = 1, 1
        while top:
            top -= 1
            node, square = waiting[top], 0.0
            for axis in range(rows.shape[1]):
                value = rows[row, axis]
                gap = max(boxes[node, 0, axis] - value, value - boxes[node, 1, axis], 0.0)
                square += gap * gap
            if square >= found[row, last]:
                continue
            while node < n_leaves:
                axis = axes[node]
                node = 2 * node + (rows[row, axis] >= boxes[2 * node + 1, 0, axis])
                waiting[top] = node ^ 1
                top += 1
            first = (node - n_leaves) * len(points)
            for point in range(first // n_leaves, (first + len(points)) // n_leaves):
                square = 0.0
                for axis in range(rows.shape[1]):
                    gap = rows[row, axis] - points[point, axis]
                    square += gap * gap
                if square < found[row, last]:
                    rank = last
                    while rank and square < found[row, rank - 1]:
                        found[row, rank], near[row, rank] = (
                            found[row, rank - 1],
                            near[row, rank - 1],
                        )
                        rank -= 1
                    found[row, rank], near[row, rank] = square, order[point]
        for rank in range(last + 1):
            found[row, rank] = np.sqrt(found[row, rank])
