"""What became of each cluster between two clusterings, and so which ids pass on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from onescan.arrays import Array, Bools, Floats, Ints
from onescan.methods.numbering import ids_by_size
from onescan.methods.tracking.judges import Judge
from onescan.records import Record

Kind = Literal["born", "faded", "moved", "split", "merged"]

MOST_MARKS = 256
_MOST_FADED = 64
# Chance makes and unmakes clusters of fewer rows, so they raise no events.
_NOTABLE_ROWS = 12
# Shares of a cluster's rows that another accepts: most of them, and more than a stray few.
_MOST, _SOME = 0.5, 0.05
# A cluster may jump this many deviations, and this share of the way to its nearest neighbour.
_FARTHEST_JUMP, _OF_THE_GAP = 12.0, 0.8


@dataclass(frozen=True)
class Event(Record):
    """Something that happened to a cluster.

    Attributes
    ----------
    row : int
        How many rows had been read. Later rows are labelled by the new clusters.
    kind : {"born", "faded", "moved", "split", "merged"}
    cluster : int
        Its id. A faded cluster that comes back is born with its old id.
    share : float
        Its share of the latest rows; for one that faded, its share before.
    parts : tuple of int
        The clusters that it split into, or was merged from.
    """

    row: int
    kind: Kind
    cluster: int
    share: float
    parts: tuple[int, ...] = ()

    def __str__(self) -> str:
        parts = ", ".join(map(str, self.parts))
        what = {
            "born": f"was born, with {self.share:.1%} of the rows",
            "faded": f"faded; it had {self.share:.1%} of the rows",
            "moved": "moved",
            "split": f"split into {parts}",
            "merged": f"merged from {parts}",
        }
        return f"row {self.row:,}: cluster {self.cluster} {what[self.kind]}"


@dataclass
class Side:
    """A clustering, with some rows (its *marks*) and the share of each cluster."""

    judge: Judge
    marks: list[Array]
    shares: Floats

    @cached_property
    def notable(self) -> Bools:
        """The clusters that raise events."""
        large = np.array([len(rows) >= _NOTABLE_ROWS for rows in self.marks], bool)
        return large & ~self.judge.are_background(self.marks, self.shares)


@dataclass
class Lineage(Record):
    """The clusters as they were when last reported, so that small moves add up."""

    ids: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    next_id: int = 0
    marks: list[Array] = field(default_factory=list)
    #: The largest share that each has had.
    shares: Floats = field(default_factory=lambda: np.empty(0))
    #: The marks of the clusters that faded last, by id.
    faded: dict[int, Array] = field(default_factory=dict)

    def follow(self, judge: Judge | None, new: Side, row: int) -> tuple[Lineage, list[Event]]:
        """The lineage after `new` replaces the clustering of `judge`, and what happened."""
        old = Side(judge or new.judge, self.marks, self.shares)
        links, strengths, overlapping = _link(old, new)
        ids, faded = self._inherit(links, strengths), dict(self.faded)
        for child in np.flatnonzero(~links.any(axis=0) & new.notable).tolist():
            ids[child] = _recall(faded, new, child)
        fresh = ids < 0
        ids[fresh] = self.next_id + ids_by_size(new.judge.clustering.sizes()[fresh])
        events, marks, shares = [], list(new.marks), new.shares.copy()

        def report(kind: Kind, cluster: int, share: float, parts: Ints = ids[:0]) -> None:
            listed = tuple(sorted(parts.tolist()))
            events.append(Event(row, kind, int(cluster), float(share), listed))

        links &= old.notable[:, None]
        for parent in np.flatnonzero(old.notable).tolist():
            if not (heirs := links[parent]).any():
                report("faded", self.ids[parent], old.shares[parent])
                faded[int(self.ids[parent])] = old.marks[parent]
            elif heirs.sum() > 1:
                report("split", self.ids[parent], new.shares[heirs].sum(), ids[heirs])
        for child in np.argsort(ids).tolist():
            parents, notable = np.flatnonzero(links[:, child]), new.notable[child]
            if not len(parents) and notable:
                report("born", ids[child], new.shares[child])
            elif len(parents) > 1:
                report("merged", ids[child], new.shares[child], self.ids[parents])
            elif len(parents) and links[parent := parents[0]].sum() == 1:
                before, after = old.marks[parent], new.marks[child]
                shares[child] = max(shares[child], old.shares[parent])
                apart = not overlapping[parent, child]
                if notable and (apart or _has_moved(new.judge, before, after)):
                    report("moved", ids[child], new.shares[child])
                elif 2 * len(before) > len(after):
                    marks[child] = before
        faded = dict(list(faded.items())[-_MOST_FADED:])
        return Lineage(ids, self.next_id + int(fresh.sum()), marks, shares, faded), events

    def _inherit(self, links: Bools, strengths: Floats) -> Ints:
        """Each old id passes along its strongest link; a new cluster that gets none has -1."""
        ids = np.full(links.shape[1], -1, np.int32)
        for parent, child in np.argwhere(links)[np.argsort(-strengths[links], kind="stable")]:
            if ids[child] < 0 and self.ids[parent] not in ids:
                ids[child] = self.ids[parent]
        return ids


def _link(old: Side, new: Side) -> tuple[Bools, Floats, Bools]:
    """For each old and new cluster: if one became the other, how surely, and if they overlap."""
    forward = _accepted(old.marks, new.judge, len(new.marks))
    backward = _accepted(new.marks, old.judge, len(old.marks)).T
    overlapping, mutual = np.maximum(forward, backward) >= _MOST, np.minimum(forward, backward)
    firm = mutual >= _MOST
    # Generous outlines overlap even when a cluster has gone halfway to its neighbour.
    for parent, child in np.argwhere(firm):
        firm[parent, child] = not _has_moved(new.judge, old.marks[parent], new.marks[child])
    loose = ~np.any(firm, axis=1, keepdims=True) & ~np.any(firm, axis=0)
    # A cluster that stays as it was has no part in a neighbour's coming or going.
    links = overlapping & (loose | (mutual >= _SOME))
    notable = old.notable[:, None] & new.notable
    if (loose & notable).any():
        links |= _jumps(old, new, loose & notable, links & notable)
    # Nothing splits off, or merges in, by a handful of rows.
    for axis in (0, 1):
        links &= notable | (links.sum(axis=axis, keepdims=True) == 1)
    shares = old.shares[:, None], new.shares
    strengths = forward * shares[0] + backward * shares[1] + 0.01 * np.minimum(*shares)
    return links, strengths, overlapping


def _accepted(marks: list[Array], judge: Judge, n_clusters: int) -> Floats:
    """The share of each set of marks that each of the judge's clusters accepts."""
    counts = np.zeros((len(marks), n_clusters + 1))
    if marks and n_clusters:
        owners = np.repeat(np.arange(len(marks)), [len(rows) for rows in marks])
        np.add.at(counts, (owners, judge.accept(np.concatenate(marks))), 1)
    return counts[:, :-1] / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _jumps(old: Side, new: Side, loose: Bools, links: Bools) -> Bools:
    """Links from each cluster that has none to the nearest one of the other side, if it is near."""
    before, after = ([new.judge.place(rows) for rows in side.marks] for side in (old, new))
    origins, ends = (np.array([points.mean(axis=0) for points in side]) for side in (before, after))
    distances = np.where(
        loose, [np.linalg.norm(ends - origin, axis=1) for origin in origins], np.inf
    )
    pairs = [(distances[:, child].argmin(), child) for child in np.flatnonzero(~links.any(axis=0))]
    pairs += [(parent, distances[parent].argmin()) for parent in np.flatnonzero(~links.any(axis=1))]
    jumps = np.zeros_like(links)
    for parent, child in pairs:
        gaps = np.linalg.norm(np.delete(origins, parent, axis=0) - origins[parent], axis=1)
        if loose[parent, child] and distances[parent, child] <= _OF_THE_GAP * gaps.min(
            initial=np.inf
        ):
            jumps[parent, child] = _shift(before[parent], after[child]) <= _FARTHEST_JUMP
    return jumps


def _recall(faded: dict[int, Array], new: Side, child: int) -> int:
    """Take from `faded` the id of the cluster that `child` is the return of; -1 if none is."""
    returned = _accepted(list(faded.values()), new.judge, len(new.marks))[:, child] >= _MOST
    for known in np.array(list(faded), int)[returned][::-1].tolist():
        if not _has_moved(new.judge, faded[known], new.marks[child]):
            del faded[known]
            return known
    return -1


def _has_moved(judge: Judge, before: Array, after: Array) -> bool:
    return _shift(judge.place(before), judge.place(after)) > 0.7


def _shift(before: Floats, after: Floats) -> float:
    """How many deviations apart two samples' means are, beyond what chance would explain."""
    before, after = before - before[0], after - before[0]
    step = after.mean(axis=0) - before.mean(axis=0)
    offsets = np.concatenate([before - before.mean(axis=0), after - after.mean(axis=0)])
    length_sq = step @ step
    if length_sq == 0:
        return 0.0
    along, overall = np.mean((offsets @ step) ** 2) / length_sq, np.mean(offsets**2) * len(step)
    chance = (2 * overall + 20 * along) * (1 / len(before) + 1 / len(after))
    return float(np.sqrt(max(0.0, length_sq - chance) / max(along, 1e-12 * length_sq)))
