"""What Fractal Clustering finds, and how it labels a row."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage

from onescan.arrays import Floats, Ints
from onescan.graph.hierarchy import Hierarchy
from onescan.jit import kernel
from onescan.methods.clustering import Clustering, Members
from onescan.methods.fractal.boxes import BoxCounts
from onescan.methods.fractal.frame import UnitCube
from onescan.summaries.grid import Grid
from onescan.summaries.kd_tree import PointTree

_RIVALS = 8
_LIGHT = 3
_MEMBERS_WITHIN_THRESHOLD = 0.99


@dataclass
class BoxClusters(Clustering):
    """A row takes its box's cluster; outside the known boxes, that on which it has least impact."""

    cube: UnitCube
    boxes: Grid
    #: The cluster of each box that counts towards a dimension, and -1 for the others.
    cores: Ints
    #: How far from each box, in the cube, its cluster competes for a row.
    gates: Floats
    storage: str
    #: The weight that the summary gives a single row.
    unit: float
    #: From `settle`: the largest impact that each cluster accepts; each box's label, then a -1.
    thresholds: Floats = field(default_factory=lambda: np.empty(0))
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    _counts: BoxCounts = field(init=False, repr=False)
    _inside: Ints = field(init=False, repr=False)
    _tree: PointTree = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._counts = BoxCounts(self.boxes, self.cores, self.unit, self.storage)
        self._inside = np.flatnonzero(self.cores >= 0).astype(np.int32)
        self._tree = PointTree(self.cube.place(self.boxes.means[self._inside]))

    def settle(self, threshold: float | None) -> None:
        """Set the thresholds, by default from the members' own impacts, and label every box."""
        inside = self._inside
        clusters, weights = self.cores[inside], self.boxes.weights[inside]
        impacts = self._counts.impacts(self.boxes.corners[inside], clusters, own=1)
        self.thresholds = np.array(
            [
                np.quantile(
                    impacts[clusters == cluster],
                    _MEMBERS_WITHIN_THRESHOLD,
                    weights=weights[clusters == cluster],
                    method="inverted_cdf",
                )
                for cluster in range(clusters.max() + 1)
            ]
        )
        self.labels = np.append(self.cores, -1).astype(np.int32)
        if threshold is not None:
            self.thresholds[:] = threshold
            # A cluster keeps its most typical box, so that none is left empty.
            least = np.full(len(self.thresholds), np.inf)
            np.minimum.at(least, clusters, impacts)
            self.labels[inside[impacts > np.maximum(threshold, least[clusters])]] = -1
        # Heavier boxes were fairly tried against the background, and lost.
        outside = np.flatnonzero((self.cores < 0) & (self.boxes.weights < _LIGHT * self.unit))
        self.labels[outside] = self._decide(self.boxes.means[outside])

    def assign(self, rows: Floats) -> Ints:
        return self.boxes.label(rows, self.labels, self._decide)

    def score(self, rows: Floats) -> Floats:
        """Minus the least impact, which beyond the gates rises with distance."""
        candidates, excess = self._rivals(rows)
        impacts = self._counts.least_impact(rows, candidates)[1]
        highest = self.thresholds.max() + self._counts.dimensions.max()
        return -np.where(np.isfinite(impacts), impacts, highest + excess)

    @property
    def dimensions(self) -> Floats:
        return np.minimum(self._counts.fine_dimensions, len(self.cube.low))

    def members(self) -> Members:
        return Members(self.boxes.means, self.boxes.weights, self.labels[:-1])

    def describe(self, names: Any) -> dict[str, Any]:
        return {"dimension": self.dimensions, **super().describe(names)}

    def hierarchy(self, order: Ints) -> Hierarchy:
        """Single linkage by the gaps between the clusters, whose leaves come in this `order`."""
        points = self.cube.place(self.boxes.means)
        parts = [points[self.cores == cluster] for cluster in order]
        trees = [PointTree(part) for part in parts]
        pairs = zip(*np.triu_indices(len(order), 1), strict=True)
        gaps = [trees[first].query(parts[second])[0].min() for first, second in pairs]
        links = linkage(gaps, "single") if gaps else np.empty((0, 4))
        return Hierarchy(links[:, :2].astype(np.int64), links[:, 2], self.sizes()[order])

    @property
    def resident_bytes(self) -> int:
        arrays = self.cores, self.gates, self.labels, self._inside, self._tree
        tables = self._counts.resident_bytes
        return self.boxes.cells.nbytes + tables + sum(array.nbytes for array in arrays)

    def _decide(self, rows: Floats) -> Ints:
        return self._counts.least_impact(rows, self._rivals(rows)[0], self.thresholds)[0]

    def _rivals(self, rows: Floats) -> tuple[Ints, Floats]:
        """The clusters whose gates hold each row, and how many gates away the nearest box is."""
        distances, near = self._tree.nearest(self.cube.place(rows), _RIVALS)
        _gate(distances, near, self._inside, self.gates, self.cores)
        return near, distances[:, 0]


@kernel
def _gate(distances: Floats, near: Ints, inside: Ints, gates: Floats, cores: Ints) -> None:
    """Turn distances into gates, and boxes into their clusters, or -1 beyond one gate."""
    for row in range(len(near)):
        for rank in range(near.shape[1]):
            box = inside[near[row, rank]]
            distances[row, rank] /= gates[box]
            near[row, rank] = cores[box] if distances[row, rank] <= 1 else -1
