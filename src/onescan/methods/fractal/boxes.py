"""Each cluster's box counts at several sizes, and a row's impact on its dimension."""

import tempfile

import numpy as np
from scipy.special import digamma

from onescan.arrays import Array, Floats, Ints, read_only
from onescan.jit import kernel
from onescan.summaries.grid import Grid

N_LEVELS = 4
_NO_THRESHOLDS = np.empty(0)
_MIXER = np.uint64(0x9E3779B97F4A7C15)

#: The hashes of every level's boxes, in order, and their counts.
type Table = tuple[Array, Floats]


class BoxCounts:
    """The counts at each level, whose boxes are twice as wide as the level before.

    `storage` is ``"memory"``; ``"disk"``, for a table in a temporary file of which the system
    caches the parts in use; or ``"finest"``, to derive it from `boxes` at every use.
    """

    def __init__(self, boxes: Grid, clusters: Ints, unit: float, storage: str = "memory") -> None:
        """`boxes` are the finest, each in one of `clusters` or -1; a row weighs `unit`."""
        self._boxes, self._clusters, self._unit = boxes, clusters, unit
        self._sides = boxes.sides
        self._kept = None if storage == "finest" else self._derive()
        self.resident_bytes = 2 * self._kept[0].nbytes if self._kept and storage == "memory" else 0
        if self._kept and storage == "disk":
            self._kept = _on_disk(self._kept[0]), _on_disk(self._kept[1])
        corners, weights, clusters = self._members()
        n_clusters = clusters.max() + 1
        sizes = np.bincount(clusters, weights, n_clusters)
        known, counts = self._table
        counts = counts[np.searchsorted(known, self._keys(corners, clusters))]
        # Levels of mostly lone rows would flatten the slope.
        lone = np.array([np.bincount(clusters, weights * (c < 2), n_clusters) for c in counts])
        used = lone <= sizes / 2
        used[-2:] = True
        levels = np.arange(N_LEVELS)[:, None]
        offsets = used * (levels - (used * levels).sum(axis=0) / used.sum(axis=0))
        #: Least-squares weights, levels by clusters, that turn a value a level into its slope.
        self._slopes = offsets / (offsets**2).sum(axis=0)
        local = (self._slopes[:, clusters] * np.log2(counts)).sum(axis=0)
        shares = weights / sizes[clusters]
        #: Each cluster's information dimension over these levels.
        self.dimensions = np.bincount(clusters, shares * local)
        # Digamma is a logarithm without the bias of small counts.
        steps = np.diff(digamma(np.maximum(counts, 1)), axis=0) / np.log(2)
        finest = steps[used.argmax(axis=0)[clusters], np.arange(len(clusters))]
        #: The same between its two finest levels, where its outline matters least.
        self.fine_dimensions = np.bincount(clusters, shares * finest)

    def impacts(self, rows: Floats, clusters: Ints, own: float = 0.0) -> Floats:
        """How far one more row would move each cluster's dimension, times its new size.

        That product is the gap between the dimension round the row and the whole cluster's, so
        a large cluster does not win by inertia. `own` is taken off the counts first.
        """
        return self.least_impact(rows, clusters[:, None], own=own)[1]

    def least_impact(
        self, rows: Floats, candidates: Ints, thresholds: Floats = _NO_THRESHOLDS, own: float = 0
    ) -> tuple[Ints, Floats]:
        """The best of each row of `candidates`, where -1 is none, and its impact or infinity.

        A cluster refuses a row, which then gets -1, if the impact is above its threshold.
        """
        rows, candidates = np.array(rows, order="C"), np.ascontiguousarray(candidates, np.int64)
        model = *self._table, self._sides, self._slopes, self.dimensions, thresholds
        chosen, least = np.empty(len(rows), np.int32), np.empty(len(rows))
        _least_impact(*model, rows, candidates, float(own), chosen, least)
        return chosen, least

    @property
    def _table(self) -> Table:
        return self._kept or self._derive()

    def _derive(self) -> Table:
        corners, weights, clusters = self._members()
        known, inverse = np.unique(self._keys(corners, clusters).ravel(), return_inverse=True)
        return read_only(known), read_only(np.bincount(inverse, np.tile(weights, N_LEVELS)))

    def _members(self) -> tuple[Floats, Floats, Ints]:
        boxes, inside = self._boxes, self._clusters >= 0
        return boxes.corners[inside], boxes.weights[inside] / self._unit, self._clusters[inside]

    def _keys(self, rows: Floats, clusters: Ints) -> Array:
        return _hash(np.array(rows, order="C"), self._sides, clusters.astype(np.int64))


@kernel
def _hash(rows: Floats, sides: Floats, clusters: Ints) -> Array:
    """A 64-bit hash of each row's cluster, level and box, levels by rows."""
    keys = np.empty((N_LEVELS, len(rows)), np.uint64)
    for level in range(N_LEVELS):
        for row in range(len(rows)):
            keys[level, row] = _key(rows[row], sides, clusters[row], level)
    return keys


@kernel
def _key(row: Floats, sides: Floats, cluster: int, level: int) -> np.uint64:
    key = np.uint64((cluster + 1) * N_LEVELS + level) * _MIXER
    for axis in range(len(sides)):
        # Adding 0 turns -0 into 0.
        place = np.floor(np.floor(row[axis] / sides[axis]) / (1 << level)) + 0.0
        bits = np.float64(place).view(np.uint64)
        key = (key ^ bits ^ (bits >> np.uint64(32))) * _MIXER
        key ^= key >> np.uint64(29)
    return key


@kernel
def _least_impact(
    known: Array,
    counts: Floats,
    sides: Floats,
    slopes: Floats,
    dimensions: Floats,
    thresholds: Floats,
    rows: Floats,
    candidates: Ints,
    own: float,
    chosen: Ints,
    least: Floats,
) -> None:
    for row in range(len(rows)):
        chosen[row], least[row], tried = -1, np.inf, -1
        for cluster in candidates[row]:
            # Most rows have one candidate many times over, which need be tried only once.
            if cluster < 0 or cluster == tried:
                continue
            local, tried = 0.0, cluster
            for level in range(N_LEVELS):
                key = _key(rows[row], sides, cluster, level)
                at = np.searchsorted(known, key) % len(known)
                count = counts[at] - own
                if known[at] == key and count > 1e-300:
                    # (c + 1) log (c + 1) - c log c, in a form that is exact for large c.
                    gain = np.log1p(count) + count * np.log1p(1 / count)
                    local += slopes[level, cluster] * gain
            impact = abs(local / np.log(2) - dimensions[cluster])
            if impact < least[row]:
                refused = len(thresholds) > 0 and impact > thresholds[cluster]
                chosen[row], least[row] = -1 if refused else cluster, impact


def _on_disk(array: Array) -> Array:
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        return np.asarray(np.memmap(file, array.dtype, "r"))
