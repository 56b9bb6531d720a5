"""What Clique and Mafia share: the scans, the choice of search, and the results."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from onescan.arrays import Bools, Floats, Ints
from onescan.errors import InputError
from onescan.io.batch import Batch, as_numbers
from onescan.jit import kernel
from onescan.methods.base import Clusterer
from onescan.methods.parameters import (
    parse_bytes,
    require_choice,
    require_memory,
    require_number,
)
from onescan.methods.subspace.apriori import all_dense_units
from onescan.methods.subspace.axes import Axes, robust_axes
from onescan.methods.subspace.closed import unshadowed_clusters
from onescan.methods.subspace.coded import CodedRows, code_rows
from onescan.methods.subspace.result import SubspaceCluster, SubspaceClusters
from onescan.methods.subspace.rules import Region, Rules, without_shadows
from onescan.methods.subspace.significant import significant_clusters, significant_units
from onescan.methods.subspace.survey import Survey
from onescan.methods.subspace.units import TooManyUnitsError, Units
from onescan.scan.encoding import Encoded, complete_numbers
from onescan.scan.scanner import Scanner
from onescan.summaries.extremes import Extremes

MOST_BINS = 1000
# The support floor when every subspace is to be listed and no threshold is given.
_LISTING_FLOOR = 0.02
_LEAST_BYTES = 1 << 18
_BYTES_PER_COLUMN = 10 << 10


class SubspaceClusterer(Clusterer[Survey, SubspaceClusters]):
    """One scan finds the columns' ranges, a second codes the rows, and the search reads those."""

    bins: Any
    threshold: Any
    prune: bool
    maximal: bool

    @abstractmethod
    def _bin_count(self, weight: float) -> int:
        """Into how many equal bins to cut each column."""

    @abstractmethod
    def _axes(self, extremes: Extremes, bins: int) -> Axes:
        """The bins for a given threshold."""

    @abstractmethod
    def _cuts(self, rows: CodedRows) -> list[Ints]:
        """Each column's intervals, as positions among the edges of its bins."""

    @abstractmethod
    def _least_shares(self, units: Units, threshold: float) -> Floats:
        """For each interval, the share of the rows that a dense unit in it holds."""

    @property
    @abstractmethod
    def _least_density(self) -> float:
        """How many times fuller than even a range must be in the default search."""

    @property
    def clusters_(self) -> list[SubspaceCluster]:
        """The clusters, largest first, so that a label is a position in this list."""
        return self._clustering.listing(self._state.columns)

    def membership(self, X: Any) -> Any:
        """Which rows lie in which clusters, as a sparse boolean array of rows by clusters.

        Clusters overlap, whereas `predict` names one for each row: that with the most columns,
        and among those the largest.
        """
        clustering, scanner = self._clustering, self._scanner(X)
        # Rows without any value keep their places.
        scanner.encode = lambda batch: Encoded(as_numbers(batch))
        parts = scanner.map(lambda rows, *_: clustering.membership(rows))
        return vstack([csr_array((0, self.n_clusters_), dtype=bool), *parts], format="csr")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_number("threshold", self.threshold, 0, 1, also=["auto"])
        require_choice("prune", self.prune, [False, True])
        require_choice("maximal", self.maximal, [False, True])

    def _encode(self, batch: Batch) -> Encoded:
        rows = as_numbers(batch)
        usable = _have_a_value(rows)
        if usable.all():
            return Encoded(rows)
        return Encoded(as_numbers(rows[usable]), usable, (~np.isfinite(rows)).sum(axis=0))

    def _new_summary(self) -> Survey:
        width = len(self.columns_)
        require_memory(self.memory_limit, _LEAST_BYTES + width * _BYTES_PER_COLUMN)
        return Survey(Extremes.empty(width))

    def _summarise(self, scanner: Scanner) -> Survey:
        scanner.require_rereadable(type(self).__name__)
        return super()._summarise(scanner)

    def _find_clusters(self, summary: Survey) -> SubspaceClusters:
        # The ranges alone show no clusters, only values too large to work with.
        complete_numbers(summary.extremes.bounds().T, self.columns_)
        return SubspaceClusters(Rules.on_codes([]), np.empty(0), np.empty((0, 0)))

    def _refine(self, clustering: SubspaceClusters, scanner: Scanner) -> SubspaceClusters:
        survey, automatic = self._fitted.summary, self.threshold == "auto"
        row_weight = survey.weight_of_a_row(self._fitted.weight)
        if automatic:
            # A table that is repeated tells no more than one copy of it.
            row_weight = max(row_weight, survey.copies(self._fitted.weight))
        weight = self._fitted.weight / row_weight
        extremes = replace(survey.extremes, weights=survey.extremes.weights / row_weight)
        bins, half = self._bin_count(weight), parse_bytes(self.memory_limit) // 2
        axes = robust_axes(extremes, bins, weight) if automatic else self._axes(extremes, bins)
        with code_rows(scanner, axes, row_weight, half) as rows:
            try:
                regions = self._search(Units(rows, self._cuts(rows), half))
            except TooManyUnitsError:
                raise InputError(self._outgrown()) from None
        regions.sort(key=lambda region: -region.size)
        sizes = row_weight * np.array([region.size for region in regions])
        sizes = sizes if survey.fractional else sizes.round()
        return SubspaceClusters(Rules.on_codes(regions).on_values(axes.edges), sizes, axes.edges)

    @property
    def _grows_boxes(self) -> bool:
        return self.threshold == "auto" and self.maximal and not self.prune

    def _search(self, units: Units) -> list[Region]:
        if self._grows_boxes:
            return significant_clusters(units, self._least_density)
        automatic = self.threshold == "auto"
        shares = self._least_shares(units, _LISTING_FLOOR if automatic else self.threshold)
        # A count that equals the threshold passes however the product rounds; an empty unit never.
        least = np.maximum(shares * units.rows.weight * (1 - 1e-12), np.finfo(np.float64).tiny)
        if self.maximal and not self.prune:
            return unshadowed_clusters(units, least)
        dense = all_dense_units(units, least, prune=self.prune)
        if automatic:
            dense = significant_units(units, dense)
        regions = [region for region, _ in units.clusters(dense)]
        return without_shadows(units.rows, regions) if self.maximal else regions

    def _outgrown(self) -> str:
        other = "threshold='auto'" if self.maximal else "maximal=True"
        return (
            f"The dense units outgrow memory_limit={self.memory_limit!r}; raise threshold or "
            f"memory_limit, or set {'prune=False' if self.prune and self.maximal else other}."
        )


@kernel
def _have_a_value(rows: Floats) -> Bools:
    usable = np.zeros(len(rows), np.bool_)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            if abs(rows[row, column]) < np.inf:
                usable[row] = True
                break
    return usable
