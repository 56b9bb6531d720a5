"""Examples for the judge: the borders met as a scene is merged, with the right verdicts."""

import numpy as np

from onescan.methods.auto.narrow import NarrowSummary
from onescan.methods.auto.narrow.clustering import place_cells, point_counts
from onescan.methods.auto.narrow.evidence import VALLEY_DEPTH
from onescan.methods.auto.narrow.landscape import Landscape
from onescan.methods.auto.narrow.merging import weigh
from onescan.methods.auto.narrow.points import pool, pooled_means
from onescan.methods.auto.narrow.regions import COUNT, LINKS
from onescan.methods.auto.narrow.rounding import unrounded_copies
from training.scenes import make_scene

# A region of fewer points than this goes where the pupil sends it, right or wrong.
_SLIVER = 10
# Log odds below which a merge is among the last, and how much more those verdicts count.
_LATE, _LATE_WEIGHT = 1.5, 4.0
# Inventing clusters where there is only one is the worst mistake.
_ALONE_WEIGHT = 2.5


class Teacher:
    """A judge that merges in its pupil's order, but overrules the pupil's verdicts.

    So the examples are the states that the pupil itself will meet.
    """

    def __init__(self, labels, layers, random):
        self.labels, self.layers, self.random = labels + 1, layers, random
        self.sizes = np.bincount(self.labels)
        self.lessons, self.seen = [], np.empty(0)

    def __call__(self, regions, evidence):
        # With no pupil yet, shallow valleys merge first.
        odds = weigh(self.layers, evidence) if self.layers else 3.0 - evidence[:, VALLEY_DEPTH]
        counts = regions.table[:, COUNT][regions.pairs]
        sides = _majorities(regions.owners, self.labels)[regions.pairs]
        same = sides[:, 0] == sides[:, 1]
        # Stray noise may go anywhere, unless it is known to be part of a background.
        noise = sides == 0
        stray = noise & ((counts < 2 * _SLIVER) | (regions.owners.min() >= 0))
        moot = noise.all(axis=1) | stray.any(axis=1)
        shares = (counts / self.sizes[sides]).clip(max=1).min(axis=1)
        sliver = (counts.min(axis=1) < _SLIVER) & (shares < 0.3)
        verdicts = np.where(same & ~moot, np.maximum(odds, np.exp(odds.clip(max=0)) / 10), odds)
        verdicts[~same & ~moot & ~sliver] = -99

        marks = np.sqrt(counts * [2, 3]).sum(axis=1) + np.pi * regions.borders[..., LINKS].sum(1)
        fresh, self.seen = ~np.isin(marks, self.seen), marks
        weights = fresh.astype(float)
        if verdicts.max() <= 0:
            weights = np.full(len(odds), _LATE_WEIGHT)
        elif verdicts.max() < _LATE:
            weights[verdicts.argmax()] = _LATE_WEIGHT
        # A wrong verdict on a large share of a cluster costs more; so does one of few clusters.
        weights *= ~moot * (0.02 + shares**0.75) / len(self.sizes) ** 0.7
        weights *= _ALONE_WEIGHT if len(self.sizes) == 2 else 1
        chances = np.minimum(1, weights * (0.6 + 12 * (np.where(same, odds, -odds) < 2.5)))
        kept = self.random.random(len(odds)) < chances
        self.lessons.append((evidence[kept], same[kept], weights[kept] / chances[kept]))
        return verdicts


def lessons_from(seed, layers, size="any"):
    """The evidence, verdict and weight of each example in one scene."""
    rows, labels = make_scene(seed, size)
    summary = NarrowSummary.empty(rows.shape[1], "64MB", "euclidean", "auto")
    summary.add(np.ascontiguousarray(rows))
    grid, space, places = place_cells(summary, "auto")
    most = point_counts(grid)[0]
    pools = pool(places, grid.weights, most)
    points = pooled_means(pools, places, grid.weights)
    if unrounded_copies(*points):
        return []  # the judge would see copies, which have no labels
    labels = _majorities(pools[grid.locate(rows)], labels + 1) - 1
    teacher = Teacher(labels, layers, np.random.default_rng(seed))
    Landscape.find(*points, space, len(grid) > most or not grid.exact, 1, teacher)
    return teacher.lessons


def _majorities(owners, labels):
    """The commonest label of each owner from 0 up."""
    kinds = labels.max() + 1
    counts = np.bincount((owners + 1) * kinds + labels, minlength=(owners.max() + 2) * kinds)
    return counts.reshape(-1, kinds)[1:].argmax(axis=1)
