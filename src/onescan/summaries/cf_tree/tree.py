"""The CF-tree as a summary: growing, rebuilding, spawning and merging."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import chdtri

from onescan.arrays import Array, Bools, Floats, Ints, read_only
from onescan.lanes import LANES, aligned_zeros
from onescan.records import Record
from onescan.summaries.base import Summary
from onescan.summaries.cf_tree import growth
from onescan.summaries.cf_tree.features import Features
from onescan.summaries.cf_tree.guide import Guide
from onescan.summaries.cf_tree.insertion import (
    CRITERIA,
    DIAMETER,
    DISTANCE,
    ENTRIES,
    SETTLED,
    Limits,
    farthest_squares,
    insert,
    measure_leaf_mates,
)
from onescan.summaries.cf_tree.nodes import FIRST_NODE, HEIGHT, N_NODES, ROOT, Nodes, Workspace
from onescan.summaries.cf_tree.router import Router
from onescan.summaries.nearest import NearestCentre

_UNLIMITED = 2**62
# Shares of the capacity: the store of parked entries, and what a rebuild leaves at least and most.
_STORE, _FEWEST_KEPT, _MOST_KEPT = 0.2, 0.5, 0.75
# The least growth of the threshold when a rebuild frees too little.
_LEAST_GROWTH = 1.05
# Trying this many entries in turn is quicker than going down a tree of them.
_FEW_ENTRIES = 256
# So many rows repay gathering them round the entries, rather than inserting each.
_ROWS_AN_ENTRY = 24
# With scales within this factor, the nearest entry in the rows' own units is a near one.
_ALIKE = 2.0


@dataclass(frozen=True)
class TreeRules(Record):
    """How a tree is built. The defaults suit a summary for any later method."""

    branching: int = 32
    #: ``"D0"`` to ``"D4"``: the distance that leads a row down the tree.
    distance: str = "D0"
    #: What the threshold bounds: an entry's ``"diameter"`` or ``"radius"``, or the
    #: ``"distance"`` between the means of what is merged.
    criterion: str = "diameter"
    #: ``"median"`` or ``"regression"``: how a full tree chooses its next threshold.
    growth: str = "median"
    #: The chance that a row of a round Gaussian as wide as the threshold is refused as too far
    #: from its entry. At 0, a heavy entry swallows rows from any distance.
    significance: float = 0.001
    #: Whether distances are taken in units of each column's deviation, measured at each rebuild.
    standardise: bool = False
    #: Whether a rebuild parks the lightest entries, until the tree can reabsorb them.
    outlier_store: bool = False
    #: Whether a nearly full tree parks new entries, which puts the rebuild off.
    delay_splits: bool = False
    merge_refinement: bool = True


@dataclass
class CFTree(Summary):
    """At most `capacity` entries, each a group of rows no wider than the threshold.

    With a threshold of 0, distinct rows have entries of their own until the tree first fills.
    No row is ever dropped: parked entries are listed with the rest. Row order matters a little.

    >>> tree = CFTree.empty(1, 100, threshold=1.0)
    >>> tree.add(np.array([[0.0], [0.5], [9.0]]))
    >>> tree.weights, tree.means.ravel(), tree.deviations.ravel()
    (array([2., 1.]), array([0.25, 9.  ]), array([0.125, 0.   ]))
    """

    capacity: int
    rules: TreeRules
    #: In the units of the rows times `scales`.
    threshold: float
    scales: Floats
    #: A row for each rebuild, as `growth.by_regression` wants.
    history: Floats
    room: Features
    in_store: Bools
    counts: Ints
    nodes: Nodes
    #: In a spawned tree, its parent as it then was.
    _guide: Guide | None = field(init=False, default=None, repr=False)

    def __post_init__(self) -> None:
        # A model file gives plain tuples back.
        self.room, self.nodes = Features(*self.room), Nodes(*self.nodes)

    @classmethod
    def empty(
        cls, n_columns: int, capacity: int, rules: TreeRules | None = None, threshold: float = 0.0
    ) -> Self:
        """A tree with no rows; `capacity` is at least 16."""
        rules = rules or TreeRules()
        blank = _blank(n_columns, capacity, rules)
        return cls(capacity, rules, float(threshold), np.ones(n_columns), np.empty((0, 4)), *blank)

    @staticmethod
    def bytes_per_entry(n_columns: int, branching: int = 32) -> int:
        """What an entry of capacity costs, with its share of the nodes and of a rebuild."""
        slots = 2.5 * _span(branching) / (branching - 1)
        return math.ceil(2 * 8 * (2 * n_columns + 2) + slots * (8 * (n_columns + 2) + 4))

    def __len__(self) -> int:
        return int(self.counts[ENTRIES])

    @property
    def entries(self) -> Features:
        """Views, in the rows' own units, that the next `add` or `merge` may change."""
        return self.room.take(slice(len(self)))

    @property
    def weights(self) -> Floats:
        return self.entries.weights

    @property
    def means(self) -> Floats:
        return self.entries.means

    @property
    def deviations(self) -> Floats:
        """Each entry's sum of squared deviations from its mean, in each column."""
        return self.entries.deviations

    @property
    def parked(self) -> Bools:
        """Which entries are in the store rather than in a leaf."""
        return self.in_store[: len(self)]

    @property
    def n_nodes(self) -> int:
        return int(self.nodes.state[N_NODES])

    def router(self) -> Router:
        """A look-up from rows to the entries in the leaves, as they are now."""
        return Router(self.nodes, self.scales, np.zeros(len(self.scales)))

    def shard_rows(self, n_columns: int) -> int:
        wanted = max(8 * self.capacity, min(1 << 17, (1 << 20) // n_columns))
        return max(1024, min(wanted, (1 << 22) // n_columns))

    def spawn(self) -> Self:
        twin = self.empty(len(self.scales), self.capacity, self.rules, self.threshold)
        twin.scales, twin.history, twin._guide = self.scales, self.history, self._guide
        if len(self):
            twin._guide = self._as_guide()
        return twin

    def _as_guide(self) -> Guide:
        # In many columns most entries hold a row or two; they cost a search and draw no row.
        light = self.weights < min(SETTLED, self.weights.mean() / 4)
        strays = light | ~self.deviations.any(axis=1)
        skip = strays.mean() >= 0.5 and self.weights[strays].sum() <= self.weights.sum() / 4
        known, limits = self.entries.take(~(strays & skip)), self._limits()
        plain = self.rules.distance == "D0" and self.scales.max() <= _ALIKE * self.scales.min()
        if plain and len(known.weights) <= _FEW_ENTRIES:
            locate = NearestCentre(known.means).assign
        else:
            tree = self._twin_of(known, self.capacity) if skip else self
            known = Features.joined(tree.entries)
            locate = tree.router().coarse(known.means, self.threshold).locate
        bounds = limits.variance, farthest_squares(known, self.scales, limits)
        return Guide(known, locate, bounds, self.scales)

    def _twin_of(self, entries: Features, capacity: int) -> Self:
        """A tree like this one that has `entries` in its leaves, unmerged if they fit."""
        twin = self.empty(len(self.scales), capacity, self.rules, self.threshold)
        twin.scales = self.scales
        limits = twin._limits()._replace(most_merges=0, most_in_leaves=_UNLIMITED)
        twin._absorb(_heaviest_first(entries), limits)
        return twin

    def add(self, rows: Floats, weights: Floats | None = None) -> None:
        if len(self) and len(rows) >= _ROWS_AN_ENTRY * self.capacity:
            shard = self.spawn()
            shard.add(rows, weights)
            self.merge(shard)
            return
        new = _frozen(Features(np.empty(0) if weights is None else weights, rows, rows[:0]))
        if self._guide is None or len(self):
            self._absorb(new)
            return
        groups, rest = self._guide.gather(new.means, new.weights)
        weights = new.weights if weights is None else new.weights[rest]
        self._absorb(Features(weights, new.means[np.flatnonzero(rest)], rows[:0]))
        self.in_store = np.append(self.parked, np.ones(len(groups.weights), bool))
        self.room = Features.joined(self.entries, groups)
        self.counts[ENTRIES] = len(self.in_store)

    def merge(self, other: Self) -> None:
        if not len(self):
            self.scales = other.scales
        if np.array_equal(self.scales, other.scales):
            self.threshold = max(self.threshold, other.threshold)
        self.add_entries(other.entries)

    def fade(self, factor: float, least: float) -> None:
        for sums in (self.room.weights, self.room.deviations, self.nodes.panels[:, -2:]):
            sums *= factor
        # Dropping entries means building the tree again, so wait until there are several.
        if len(self) and self.weights.min() < least / 2:
            kept = self.entries.take(self.weights >= least)
            self.room, self.in_store, self.counts, self.nodes = _blank(
                len(self.scales), self.capacity, self.rules
            )
            self.add_entries(kept)

    def add_entries(self, entries: Features) -> None:
        """Fold in whole groups of rows, leaving them unchanged."""
        self._absorb(_heaviest_first(entries))

    def condensed(self, most: int) -> Self:
        """A copy with at most `most` entries, in which parked ones have had a last try to join."""
        twin = self._twin_of(self.entries.take(~self.parked), max(most, 16))
        twin._absorb(self.entries.take(self.parked), twin._limits()._replace(most_in_leaves=1))
        return twin

    def rebuild(self) -> None:
        """Raise the threshold and merge entries. The tree ends with no more entries or nodes."""
        most_nodes, most_entries = self.n_nodes, min(len(self), int(_MOST_KEPT * self.capacity))
        if self.rules.standardise and self._rescale():
            self._reinsert(self._limits()._replace(most_merges=0))
        least = 0.0
        while True:
            needed, increases = self._leaf_mates(self._leaves())
            self.threshold = max(least, self.threshold, self._next_threshold(needed))
            # Spare the costliest merges: in many columns two whole clusters can fit the
            # threshold, and merging light entries frees as much room.
            most_increase = math.inf if least else 4 * float(np.quantile(increases, 0.9))
            fewest = int(min(_FEWEST_KEPT * self.capacity, len(self) * 2 / 3))
            merges = len(self) - fewest
            self._reinsert(self._limits()._replace(most_increase=most_increase, most_merges=merges))
            if len(self) <= most_entries and self.n_nodes <= most_nodes:
                return
            least = max(_LEAST_GROWTH * self.threshold, self._as_length(needed[needed > 0], 0))

    def _limits(self) -> Limits:
        rules, width = self.rules, len(self.scales)
        criterion = CRITERIA.index(rules.criterion)
        reach = (
            1 if criterion == DISTANCE else min(1e100, chdtri(width, rules.significance) / width)
        )
        in_leaves = int((1 - _STORE) * self.capacity) if rules.delay_splits else _UNLIMITED
        variance = min(self.threshold, 1e150) ** 2 / (2 if criterion == DIAMETER else 1)
        refine = bool(rules.merge_refinement)
        return Limits(variance, criterion, float(reach), math.inf, _UNLIMITED, in_leaves, refine)

    def _absorb(self, new: Features, limits: Limits | None = None) -> None:
        """Insert features, with a rebuild whenever the tree is full."""
        done, new = 0, _frozen(new)
        while (done := self._insert(new, limits or self._limits(), done)) < len(new.means):
            self.rebuild()
            limits = None

    def _insert(self, new: Features, limits: Limits, start: int, *, bounded: bool = True) -> int:
        """Insert features until the tree is full, growing its arrays on the way."""
        work = Workspace.of(self.nodes)
        while True:
            before = start, len(self)
            tree = self.nodes, work, self.room, self.in_store, self.counts, self.scales
            start = insert(*tree, limits, new, start)
            if start == len(new.means):
                return start
            merged = (start - before[0]) - (len(self) - before[1])
            limits = limits._replace(most_merges=limits.most_merges - merged)
            if len(self) < len(self.in_store):
                self.nodes = _with_more_nodes(self.nodes, self._room_for(len(new.means) - start))
            elif len(self) < self.capacity or not bounded:
                size = max(self._room_for(len(new.means) - start), len(self) + 1)
                self.room = Features(*(_resized(array, size) for array in self.room))
                self.in_store = _resized(self.in_store, size)
            else:
                return start

    def _room_for(self, coming: int) -> int:
        return min(self.capacity, max(2 * len(self), len(self) + min(coming, 4096)))

    def _reinsert(self, limits: Limits) -> None:
        old = _frozen(_heaviest_first(self.entries))
        self.room, self.in_store, self.counts, self.nodes = _blank(
            len(self.scales), self.capacity, self.rules
        )
        light = int(np.sum(old.weights < old.weights.mean() / 4)) * self.rules.outlier_store
        heavy = len(old.weights) - min(light, int(_STORE * self.capacity / 2))
        limits = limits._replace(most_in_leaves=_UNLIMITED)
        self._insert(old.take(slice(heavy)), limits, 0, bounded=False)
        if heavy < len(old.weights):
            self._insert(old, self._limits()._replace(most_in_leaves=0), heavy, bounded=False)

    def _rescale(self) -> bool:
        """Measure the columns again. If one's scale has changed much, start the threshold anew."""
        known = [self._guide.known] if self._guide else []
        scales = growth.standard_scales(Features.joined(self.entries, *known))
        changed = not self.threshold or bool(np.abs(np.log(scales / self.scales)).max() > 0.4)
        if changed:
            self.scales, self.threshold = scales, 0.0
        return changed

    def _leaves(self) -> Ints:
        nodes = self.nodes
        level = np.array([nodes.state[ROOT]], np.int32)
        for _ in range(nodes.state[HEIGHT] - 1):
            filled = np.arange(nodes.span) < nodes.sizes[level, None]
            level = nodes.children.reshape(-1, nodes.span)[level][filled]
        return level

    def _leaf_mates(self, leaves: Ints) -> Floats:
        found, work = np.zeros((2, len(self) + 1)), Workspace.of(self.nodes)
        return found[:, : measure_leaf_mates(self.nodes, work, leaves, self._limits(), found) or 1]

    def _as_length(self, variances: Floats, quantile: float) -> float:
        variance = np.quantile(variances, quantile) if len(variances) else 0.0
        # The margin lets the very pair that gave this value merge, despite rounding.
        return math.sqrt(variance * (2 if self.rules.criterion == "diameter" else 1)) * (1 + 1e-9)

    def _next_threshold(self, needed: Floats) -> float:
        if self.rules.growth == "median":
            return self._as_length(needed, 0.5)
        weight, _, deviations = self.entries.total()
        radius = math.sqrt(deviations[0] @ self.scales**2 / weight[0])
        self.history = np.vstack(
            [self.history[-63:], [weight[0], radius, len(self), self.threshold]]
        )
        leaves = self._leaves()
        crowded = leaves[[self.nodes.sizes[leaves].argmax()]]
        closest = self._as_length(self._leaf_mates(crowded)[0], 0)
        return growth.by_regression(self.history, len(self.scales), closest)


def _span(branching: int) -> int:
    return -(-branching // LANES) * LANES


def _blank(width: int, capacity: int, rules: TreeRules) -> tuple[Features, Bools, Ints, Nodes]:
    branching = int(min(rules.branching, capacity))
    span, count = _span(branching), FIRST_NODE + 1
    nodes = Nodes(
        aligned_zeros(count * span // LANES, width + 2, LANES),
        np.zeros(count * span, np.int32),
        np.zeros(count, np.int32),
        np.array([FIRST_NODE, 1, count, 0, 1]),
        span,
        branching,
        int(rules.distance[1]),
    )
    room = Features(np.zeros(0), np.zeros((0, width)), np.zeros((0, width)))
    return room, np.zeros(0, bool), np.zeros(2, np.int64), nodes


def _with_more_nodes(nodes: Nodes, n_entries: int) -> Nodes:
    count = max(len(nodes.sizes) * 5 // 4, 3 * n_entries // (2 * nodes.branching)) + 4
    panels = aligned_zeros(count * nodes.span // LANES, *nodes.panels.shape[1:])
    panels[: len(nodes.panels)] = nodes.panels
    children, sizes = _resized(nodes.children, count * nodes.span), _resized(nodes.sizes, count)
    return nodes._replace(panels=panels, children=children, sizes=sizes)


def _resized(array: Array, length: int) -> Array:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _heaviest_first(features: Features) -> Features:
    return features.take(np.argsort(-features.weights, kind="stable"))


def _frozen(features: Features) -> Features:
    return Features(*(read_only(np.ascontiguousarray(array, np.float64)) for array in features))
