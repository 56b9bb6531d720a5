"""The groups that a summary holds, with the joins inside and between them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from onescan.arrays import Bools, Floats, Ints
from onescan.methods.auto.wide.background import is_background
from onescan.methods.auto.wide.grouping import (
    FEWEST_POINTS,
    Joins,
    components,
    join_points,
    keep_groups,
)
from onescan.methods.auto.wide.mixture import split_mixtures
from onescan.methods.auto.wide.neighbours import (
    find_neighbours,
    shared_neighbour_graph,
    squared_distances,
)
from onescan.methods.auto.wide.outskirts import (
    could_hold_a_group,
    find_rare_groups,
    find_rare_rows,
    find_small_groups,
    spreads_of,
)
from onescan.methods.auto.wide.projection import coordinates
from onescan.methods.auto.wide.prototypes import Prototypes, fit_prototypes
from onescan.methods.auto.wide.slopes import are_slopes
from onescan.methods.auto.wide.space import unrounded
from onescan.records import Record
from onescan.summaries.cf_tree import Features

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 10, 20
# What nearness counts for, beside links, in the order in which groups merge.
_NEARNESS = 0.002
_BULK = 1024
# Up to this many distinct rows, much repeated and in no groups, are each a cluster.
_FEW_VALUES = 32
# A stray within this share of a common cluster's reach is part of that cluster.
_CORE = 0.7


@dataclass
class Structure(Record):
    """Weighted points in groups: all that is needed to cut again."""

    points: Floats
    weights: Floats
    #: The mean squared radius of the rows that a point stands for.
    spreads: Floats
    #: Each point's group, or -1.
    groups: Ints
    #: Whether a point's links lie nearly all within its group, or within the background.
    sure: Bools
    joins: Joins
    #: Pairs of groups, in the order in which they merge into one, and whether links join them.
    merges: Ints
    touching: Bools
    #: The kept rows' own weights. They are the first points; the rest are entries of rare groups.
    copies: Floats
    #: The least weight of a rare group, and what it would be if the user named none.
    least: float = 0.0
    usual_least: float = 0.0

    def __post_init__(self) -> None:
        # A model file gives a plain tuple back.
        self.joins = Joins(*self.joins)

    def fit_prototypes(self, cut: tuple[Ints, Joins] | None = None) -> Prototypes:
        """A look-up for the groups, or for the clusters of a cut and the joins within them."""
        clusters, joins = cut or (self.groups, self.joins)
        return fit_prototypes(self.points, self.weights, self.spreads, clusters, joins, self.sure)


class Rest(NamedTuple):
    """What is known of the rows beyond those that are grouped."""

    #: The CF-tree's entries, which hold every row.
    entries: Features
    #: Rows outside the common clouds, each weighted for those that it stands for.
    strays: Floats
    stray_weights: Floats
    remoteness: Floats


def find_structure(
    points: Floats,
    weights: Floats,
    rest: Rest | None,
    min_cluster_size: float | None,
    n_jobs: int | None,
) -> tuple[Structure, Prototypes]:
    """Group distinct rows, given in random order; `rest` is None if they are all the rows."""
    known, graph = _group(points, weights, n_jobs)
    total = (weights if rest is None else rest.entries.weights).sum()
    known.usual_least = _least_rare_weight(weights, total)
    known.least = least = min(min_cluster_size or np.inf, known.usual_least)
    prototypes = known.fit_prototypes() if known.groups.max() >= 0 else None

    def unclaimed(means: Floats, spreads: Floats | None = None) -> Bools:
        if prototypes is None:
            return np.ones(len(means), bool)
        return prototypes.assign(means, spreads) < 0

    if rest is None:
        free = known.groups < 0
        free[free] = unclaimed(points[free])
        rows = Features(weights, points, known.spreads[:, None])
        if _name_groups(known, find_small_groups(rows, free, least, n_jobs)):
            prototypes = known.fit_prototypes()
    else:
        known.weights = weights * (total / weights.sum())
        if prototypes is not None and _add_strays(known, rest, prototypes, n_jobs):
            prototypes = known.fit_prototypes()
        entries = rest.entries
        rare = find_rare_groups(entries, unclaimed(entries.means, spreads_of(entries)), least)
        if _add_groups(known, entries.take(rare >= 0), rare[rare >= 0]):
            prototypes = known.fit_prototypes()
    if prototypes is None:
        _name_groups(known, np.zeros(len(points), np.int64))
        prototypes = known.fit_prototypes()
    elif _drop_slopes(known, rest):
        prototypes = known.fit_prototypes()
    known.merges, known.touching = _merge_groups(known.points, known.weights, known.groups, graph)
    return known, prototypes


def _group(points: Floats, weights: Floats, n_jobs: int | None) -> tuple[Structure, Any]:
    """The groups in the shared-neighbour graph, not yet merged, and that graph."""
    size = len(points)
    groups, graph = np.full(size, -1), csr_array((size, size))
    joins, sure = Joins.joined(), np.zeros(size, bool)
    if size > FEWEST_POINTS:
        count = min(size - 1, int(np.clip(np.sqrt(size), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)))
        placed = coordinates(unrounded(points))
        neighbours = find_neighbours(placed, count, n_jobs)
        graph = shared_neighbour_graph(neighbours, weights)
        radii = neighbours.distances[:, -1].copy()
        joins = split_mixtures(join_points(graph, placed, weights, radii), graph, placed, radii)
        groups = components(joins.ends, size)
        groups = keep_groups(groups, np.bincount(groups) >= FEWEST_POINTS)
        sure = groups >= 0
        groups = keep_groups(groups, ~is_background(points, placed, groups, neighbours))
        joins = joins.take(groups[joins.ends[:, 0]] >= 0)
        foreign = graph.copy()
        foreign.data *= np.repeat(groups, np.diff(graph.indptr)) != groups.take(graph.indices)
        sure &= foreign @ np.ones(size) <= 0.1 * (graph @ np.ones(size))
    if groups.max() < 1 and size <= _FEW_VALUES and np.median(weights) >= FEWEST_POINTS:
        sure = weights >= FEWEST_POINTS
        groups, joins = keep_groups(np.arange(size), sure), Joins.joined()
    unmerged = np.empty((0, 2), np.int64), np.empty(0, bool)
    found = Structure(points, weights, np.zeros(size), groups, sure, joins, *unmerged, weights)
    return found, graph


def _name_groups(known: Structure, rare: Ints) -> bool:
    """Put points in new groups, numbered from 0 in `rare`, and say whether there are any."""
    named = rare >= 0
    known.groups = np.where(named, rare + known.groups.max() + 1, known.groups)
    known.sure = known.sure | named
    known.joins = Joins.joined(known.joins, _chained(rare))
    return bool(named.any())


def _drop_slopes(known: Structure, rest: Rest | None) -> bool:
    """Leave the pieces of long tails in no group, and say whether there are any."""
    kept = slice(len(known.copies))
    samples = [(known.points[kept], known.weights[kept])]
    samples += [(rest.strays, rest.stray_weights)] if rest else []
    slopes = are_slopes(known.points, known.weights, known.spreads, known.groups, samples)
    known.sure = known.sure & ~np.append(slopes, False)[known.groups]
    known.groups = keep_groups(known.groups, ~slopes)
    known.joins = known.joins.take(known.groups[known.joins.ends[:, 0]] >= 0)
    return bool(slopes.any())


def _add_strays(known: Structure, rest: Rest, prototypes: Prototypes, n_jobs: int | None) -> bool:
    """Add the rare groups among the strays, and say whether there are any."""
    _, strays, weights, remoteness = rest
    free = prototypes.assign(strays, shrink=_CORE) < 0
    if not could_hold_a_group(weights[free], remoteness[free], known.least):
        return False
    # Some of the bulk goes along, or the noise as a whole would stand clear.
    bulk = np.flatnonzero(known.groups >= 0)[:_BULK]
    each = np.append(weights, np.full(len(bulk), known.weights.sum() / len(bulk)))
    rows = Features(each, np.vstack([strays, known.points[bulk]]), np.zeros((len(each), 1)))
    rare = find_rare_rows(rows, np.pad(remoteness * free, (0, len(bulk))), known.least, n_jobs)
    rare = rare[: len(strays)]
    # The other strays near a group are background, which tells where its reach must end.
    wanted, to_common = rare >= 0, prototypes.distances(strays)
    for group in range(rare.max() + 1):
        to_rare = np.linalg.norm(strays - strays[rare == group].mean(axis=0), axis=1)
        wanted |= to_rare < np.minimum(to_common, 2 * to_rare[rare == group].max())
    return _add_groups(known, rows.take(np.flatnonzero(wanted)), rare[wanted])


def _add_groups(known: Structure, entries: Features, rare: Ints) -> bool:
    """Add entries as points, in their `rare` groups or as background; say if there are any."""
    if not len(rare):
        return False
    size = len(known.points)
    copied = np.arange(size) < len(known.copies)
    # The kept rows stood for these rows too.
    share = max(1 - entries.weights.sum() / known.weights[copied].sum(), 1e-9)
    known.weights = np.append(known.weights * np.where(copied, share, 1), entries.weights)
    known.points = np.vstack([known.points, entries.means])
    known.spreads = np.append(known.spreads, spreads_of(entries))
    known.groups = np.append(known.groups, np.full(len(rare), -1))
    known.sure = np.append(known.sure, np.ones(len(rare), bool))
    return _name_groups(known, np.append(np.full(size, -1), rare))


def _least_rare_weight(weights: Floats, total: float) -> float:
    """Ten rows, and more as rows grow many; repeating every row alike changes nothing."""
    one_row = min(float(np.median(weights)), max(1.0, total / 200))
    return one_row * max(10.0, np.cbrt(total / one_row) / 2.5)


def _chained(groups: Ints) -> Joins:
    """Joins that tie each group's points together, and are the last to be undone."""
    order = np.argsort(groups, kind="stable")
    ends = np.column_stack([order[:-1], order[1:]])
    ends = ends[(groups[ends[:, 0]] == groups[ends[:, 1]]) & (groups[ends[:, 0]] >= 0)]
    return Joins(ends, np.zeros(len(ends)), np.ones(len(ends), np.int64))


def _merge_groups(points: Floats, weights: Floats, groups: Ints, graph: Any) -> tuple[Ints, Any]:
    """The linkage of the points, carried on over the groups; nearness decides where links lack."""
    count, inside = groups.max() + 1, np.flatnonzero(groups >= 0)
    member = csr_array((np.ones(len(inside)), (groups[inside], inside)), (count, len(points)))
    sizes = member @ weights
    means = (member * weights) @ points / sizes[:, None]
    linked = member[:, : graph.shape[0]]
    contacts = (linked @ graph @ linked.T).toarray()
    shares = sizes / sizes.sum()
    apart = squared_distances(means, means) + np.diag(np.full(count, np.inf))
    nearness = (apart.min() if count > 1 else 0.0) / (apart + 1e-300)
    nearness *= np.minimum(shares, shares[:, None])
    links = contacts / (contacts.sum() or 1.0) + _NEARNESS * nearness
    np.fill_diagonal(links, -np.inf)
    merges, touching = np.empty((count - 1, 2), np.int64), np.empty(count - 1, bool)
    for step in range(count - 1):
        keep, gone = merges[step] = divmod((links / shares / shares[:, None]).argmax(), count)
        touching[step] = contacts[keep, gone] > 0
        shares[keep] += shares[gone]
        for table in (links, contacts):
            table[keep] = table[:, keep] = table[keep] + table[gone]
        links[gone] = links[:, gone] = -np.inf
    return merges, touching
