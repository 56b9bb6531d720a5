"""Growing a box from a seed, until its columns and ranges are those of a cluster.

Units cannot describe a cluster in many columns: one that straddles an edge in each of 20 columns
is spread over a million of them. A box spans whole ranges of bins, and so keeps its rows together.
"""

from dataclasses import dataclass, field

import numpy as np

from onescan.arrays import Bools, Floats, Ints
from onescan.methods.subspace import slabs
from onescan.methods.subspace.background import Background, density
from onescan.methods.subspace.coded import CodedRows
from onescan.methods.subspace.ranges import (
    best_ranges,
    is_matched_elsewhere,
    peaks,
    stands_on_level_ground,
    with_fringe,
)
from onescan.methods.subspace.rules import SHADOW_SHARE

#: The support floor: a cluster has at least this share of the rows, and at least so many.
_LEAST_SHARE = 0.005
_LEAST_ROWS = 8
#: Evidence asked for beyond what the best of all the ranges tried would have by chance.
MARGIN = 3.0
_MOST_ROUNDS = 40
_WIDENINGS = 2
# A box that has lost this share of its evidence by widening is creeping along a slanted shape.
_CREEP = 0.2
# A range that spans more than this of its column, and holds this of the other rows, is suspect.
_WIDE, _COMMON = 0.25, 2 / 3
# Beside sharper ranges, one that holds over this share of the other rows needs these odds, or a
# core that is this many times fuller than theirs.
_VAGUE_SHARE, _CLEAR_ODDS, _CLEAR_RISE = 0.15, 8.0, 2.0


@dataclass
class Grower:
    """Grows boxes, as `slabs` lays them out, among the rows that no box has `taken` yet."""

    rows: CodedRows
    alpha: float
    taken: list[Ints] = field(default_factory=list)
    #: The weight that each box took, beyond that of earlier ones.
    gains: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        n_columns, bins = self.rows.histogram.shape
        #: The rows of no box. Kept apart, they make each pass quicker than the last.
        self.untaken = self.rows
        self.background = Background(self.rows.histogram, self.rows.axes.even)
        self.floor = max(_LEAST_ROWS, _LEAST_SHARE * self.rows.weight)
        #: The evidence that the best range of any column may have by chance.
        self.luck = float(np.log(n_columns * bins * (bins + 1) / 2))
        self.least_evidence = self.luck + MARGIN

    def free_box(self) -> Ints:
        return np.tile([0, self.rows.bins + 1], (len(self.rows.histogram), 1))

    def bound(self, box: Ints) -> Bools:
        """The columns that the box restricts."""
        return box[:, 1] <= self.rows.bins

    def close(self) -> None:
        if self.untaken is not self.rows:
            self.untaken.file.close()

    def count_slabs(self, box: Ints, *, taken_too: bool = False) -> Floats:
        """Each column's histogram of the untaken rows that are in the box in all other columns."""
        rows = self.rows if taken_too else self.untaken
        counts = rows.total(
            lambda codes, weights: slabs.count_slabs(codes, weights, box, rows.bins)
        )
        return np.ascontiguousarray(counts[:, :-1])

    def log_density(self, box: Ints) -> float:
        """The density at the box's usual row, taking its columns to be independent.

        Unlike the mean density, it hardly falls with the length of the box's fringes.
        """
        bound = self.bound(box)
        counts = (self.count_slabs(box, taken_too=True) * _within(box, self.rows.bins))[bound]
        size = counts[0].sum()
        shares = counts / size
        return float(
            np.log(size) + np.log(density(shares, shares, self.rows.axes.even[bound])).sum()
        )

    def widen(self, box: Ints) -> Ints:
        """Refit a box that shares rows with earlier ones, and so was fitted to a remnant."""
        bound = self.bound(box)
        for _ in range(_WIDENINGS):
            counts = self.count_slabs(box, taken_too=True)
            size = _sum_within(counts, box)[bound][0]
            low, high = self._fit_ranges(box, size, counts, box, bound).T
            box = np.column_stack([np.minimum(low, box[:, 0]), np.maximum(high, box[:, 1])])
        return box

    def take(self, box: Ints) -> None:
        """Set the box's rows aside."""
        counts = self.count_slabs(box) * _within(box, self.rows.bins)
        self.background.remove(counts, self.bound(box))
        self.taken.append(box)
        self.gains.append(counts.sum(axis=1).max())
        left = self.untaken.only(lambda codes: slabs.outside(codes, box, self.rows.bins))
        self.close()
        self.untaken = left

    def grow(self, box: Ints) -> Ints | None:
        """The cluster that a seed leads to, if any.

        Each round refits the box's ranges and adds the surest new column, along with all that keep
        nearly every row. With nothing to add, it drops a column that makes no difference.
        """
        found, most_evidence, creeping = None, 0.0, False
        seen: set[bytes] = set()
        while box.tobytes() not in seen and len(seen) < _MOST_ROUNDS:
            seen.add(box.tobytes())
            bound = self.bound(box)
            counts = self.count_slabs(box)
            size = _sum_within(counts, box)[bound][0]
            if size == 0:
                break
            others = self.background.beside(counts)
            cores, evidence = best_ranges(
                counts, self.background.shares, others, self.rows.axes.even, box, self.alpha
            )
            refit = np.where(bound, evidence > 0, evidence >= self.least_evidence)
            fitted = self._fit_ranges(box, size, counts, cores, refit)
            evidence[self._is_background(fitted, size, counts, others)] = 0
            vague = _is_vague(fitted, cores, counts, others)
            if (bound & ~vague & (evidence >= self.least_evidence)).sum() >= 2:
                evidence[vague] = 0
            sure, total = evidence >= self.least_evidence, float(evidence[bound].sum())
            if sure[bound].all() and size >= self.floor and self._beats_luck(evidence[bound]):
                if found is None or (bound & ~self.bound(found)).any():
                    most_evidence, creeping = total, False
                creeping |= total < (1 - _CREEP) * most_evidence
                if not creeping:
                    found, most_evidence = box, max(most_evidence, total)
            box = self._step(box, fitted, counts, evidence)
            if self.bound(box).sum() < 2:
                # With one sure column left, the box was a slice of a cluster in that column.
                return None if sure[bound].any() else found
        return found

    def _is_background(self, fitted: Ints, size: float, counts: Floats, others: Floats) -> Bools:
        """Which ranges only follow their column's bell or slope.

        A box's rows are scarce at other clusters' peaks, and so seem to gather in the rest.
        """
        histogram, even = self.rows.histogram, self.rows.axes.even
        rest = np.maximum(histogram - counts * (size / counts.sum(axis=1).clip(size))[:, None], 0)
        common = _sum_within(rest, fitted) > _COMMON * rest.sum(axis=1)
        broad = common & (np.diff(fitted)[:, 0] > _WIDE * self.rows.bins)
        background = self.bound(fitted)
        for column in np.flatnonzero(background):
            side = even[column], *fitted[column]
            background[column] = is_matched_elsewhere(counts[column], others[column], *side) or (
                broad[column] and not stands_on_level_ground(histogram[column], *side)
            )
        return background

    def _beats_luck(self, evidence: Floats) -> bool:
        """Whether the box as a whole is sure; its first column only chooses where to look."""
        return bool(evidence.sum() - evidence.mean() >= len(evidence) * self.luck + MARGIN)

    def _fit_ranges(
        self, box: Ints, size: float, counts: Floats, cores: Ints, refit: Bools
    ) -> Ints:
        """The box with new ranges in the columns to `refit`: one peak each, with its fringe."""
        rows, fitted = self.rows, box.copy()
        # The chance that a row from outside the box meets each of the box's conditions.
        others = _sum_within(rows.histogram, box) - size
        passing = np.where(self.bound(box), others / max(rows.weight - size, 1), 1).clip(1e-9, 1)
        usual = np.maximum(self.background.beside(counts), rows.axes.even)
        for column in np.flatnonzero(refit):
            slab, even = counts[column], rows.axes.even[column]
            first, stop = box[column]
            _, core = max(
                ((slab[max(low, first) : min(high, stop)].sum(), -low), (low, high))
                for low, high in peaks(slab, even, *cores[column])
            )
            chance = passing.prod() / passing[column]
            by_chance = rows.histogram[column] * 2 * chance / (1 + chance)
            fitted[column] = with_fringe(slab, usual[column], by_chance, *core)
        return fitted

    def _step(self, box: Ints, fitted: Ints, counts: Floats, evidence: Floats) -> Ints:
        bound, held = self.bound(box), _sum_within(counts, fitted)
        new = (evidence >= self.least_evidence) & ~bound & (held >= self.floor)
        added = new & (held >= SHADOW_SHARE * counts.sum(axis=1))
        if new.any() and not added.any():
            added[np.argmax(np.where(new, evidence, 0))] = True
        kept = bound | added
        idle = bound & (evidence < self.least_evidence)
        settled = (fitted == box)[bound & ~idle if (bound & ~idle).sum() > 1 else bound].all()
        if idle.any() and settled and not new.any():
            kept[np.argmin(np.where(idle, evidence, np.inf))] = False
        return np.where(kept[:, None], fitted, self.free_box())


def _is_vague(box: Ints, cores: Ints, counts: Floats, others: Floats) -> Bools:
    """Which ranges are wide, and yet tell the box's rows from the `others` only weakly.

    Such a range may be no more than the gap between the peaks of clusters not yet found.
    """
    inside, usual = _sum_within(counts, box), _sum_within(others, box)
    total = counts.sum(axis=1)
    weak = inside * (1 - usual) < _CLEAR_ODDS * usual * (total - inside)
    flat = _sum_within(counts, cores) < _CLEAR_RISE * total * _sum_within(others, cores)
    return (usual > _VAGUE_SHARE) & weak & flat


def _sum_within(counts: Floats, box: Ints) -> Floats:
    """Each column's count within its range."""
    return (counts * _within(box, counts.shape[1])).sum(axis=1)


def _within(box: Ints, bins: int) -> Bools:
    return (box[:, :1] <= np.arange(bins)) & (np.arange(bins) < box[:, 1:])
