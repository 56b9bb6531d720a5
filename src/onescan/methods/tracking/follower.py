"""When a stream's clusters are found again, and from which rows."""

import copy
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from onescan.arrays import Array, Floats, Ints, read_only
from onescan.errors import InputError
from onescan.methods.base import Fitted, IncrementalClusterer
from onescan.methods.forgetting import LIFETIME, Clock
from onescan.methods.tracking import alarms
from onescan.methods.tracking.alarms import BLOCKS_A_WINDOW, CERTAIN, LIKELY, Reading, Watch
from onescan.methods.tracking.changes import MOST_MARKS, Event, Lineage, Side
from onescan.methods.tracking.judges import Judge, judge_of
from onescan.methods.tracking.recent import KEPT_BLOCKS, Recent, as_plain, as_rows
from onescan.methods.tracking.timeline import Timeline
from onescan.records import Record
from onescan.scan.encoding import Tally

FEWEST_ROWS, _FEWEST_MARKS = 32, 8
_MOST_BLOCKS_UNREFRESHED = 4096
_MOST_EVENTS = 10_000
_BLOCKS_AHEAD = 4
_BACKLOG_ROWS, _BACKLOG_VALUES = 100_000, 1 << 20


@dataclass
class Progress(Record):
    """Everything that a tracker knows beside its model."""

    recent: Recent
    #: The share of inliers that is normal, and by what part of that a window may fall short.
    success_rate: float
    tolerance: float
    n_rows: int = 0
    limits: Floats | None = None
    watch: Watch | None = None
    lineage: Lineage = field(default_factory=Lineage)
    timeline: Timeline = field(default_factory=Timeline)
    events: list[Event] = field(default_factory=list)
    #: The rows from which provisional clusters were last found.
    n_provisional: int = 0
    #: How many blocks ago a change began that awaits a full window of rows; 0 for none.
    change_age: int = 0
    #: The blocks since the start or the last change, and how many there were at the last refresh.
    age: int = 0
    refreshed_at: int = 0
    has_changed: bool = False
    #: In a model that forgets, the time of the last change and of the last refresh.
    changed_when: float = 0.0
    refreshed_when: float = 0.0


class Follower:
    """Labels rows by a model, adds them to its summary, and replaces its clusters when due.

    Everything happens at the ends of blocks, so that the batches' lengths change nothing.
    """

    def __init__(self, model: IncrementalClusterer[Any, Any], progress: Progress) -> None:
        self.model, self.progress = model, progress
        self.new_events: list[Event] = []
        self.judge: Judge | None = None
        self._ids = np.full(1, -1, np.int32)
        length, width = progress.recent.table.shape
        # A summary takes many rows at once for much less a row.
        self._backlog = max(KEPT_BLOCKS, min(_BACKLOG_ROWS, _BACKLOG_VALUES // width) // length)
        if progress.limits is not None:
            self._use(judge_of(model._fitted.clustering, progress.limits))

    def take_over(self) -> None:
        """Watch clusters that the model found on its own, from rows that are not at hand."""
        fitted, progress = self.model._current, self.progress
        rows, weights, _ = fitted.clustering.stand_ins()
        size = BLOCKS_A_WINDOW * len(progress.recent.table)
        drawn = np.random.default_rng(0).choice(len(weights), size, p=weights / weights.sum())
        table = as_plain(rows)[drawn]
        new, clusters = self._survey(fitted, table, len(table))
        progress.lineage = Lineage(fitted.ids, fitted.next_id, new.marks, new.shares)
        progress.watch = Watch.over(new.judge, table, clusters, real=False)
        progress.age = progress.refreshed_at = max(KEPT_BLOCKS, fitted.n_rows // size)
        self._use(new.judge)

    def feed(self, table: Array, times: Floats | None, ends: Any) -> Ints:
        """The rows' ids. Each row brings the count of rows read to its item of `ends`."""
        recent, parts, start = self.progress.recent, [], 0
        while start < len(table):
            # Several blocks are labelled in one call, on the bet that the clusters stay.
            judge, ahead = self.judge, table[start : start + _BLOCKS_AHEAD * len(recent.table)]
            clusters = judge.assign(ahead) if judge else np.full(len(ahead), -1)
            while len(clusters) and self.judge is judge:
                own = clusters[: len(recent.table) - recent.filled]
                piece, clusters = slice(start, start := start + len(own)), clusters[len(own) :]
                parts.append(self._ids.take(own))
                if recent.append(table[piece], None if times is None else times[piece], own):
                    parts = self._at_pause(parts, table, int(ends[start - 1]))
        if self.progress.watch is None:
            parts = self._at_pause(parts, table, None)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def feed_one(self, numbers: list[float]) -> Ints | None:
        """A short cut for one complete row of numbers; None if it needs `feed`."""
        progress, judge = self.progress, self.judge
        recent, at = progress.recent, progress.recent.filled
        if judge is None or progress.watch is None or at + 1 == len(recent.table):
            return None
        recent.table[at] = numbers
        clusters = judge.clustering.assign(read_only(recent.table[at : at + 1]))
        recent.clusters[at], recent.filled = clusters.item(), at + 1
        progress.n_rows += 1
        return self._ids.take(clusters)

    def _at_pause(self, parts: list[Ints], table: Array, row: int | None) -> list[Ints]:
        """Do what is due at a block's end, or with no `row` at a batch's; return the ids so far."""
        had_none = self.judge is None
        try:
            if row is None:
                self._begin_provisionally()
            else:
                self._end_block(row)
        except InputError as error:
            # The next rows may well allow what these do not, so the stream goes on.
            if row is not None:
                warnings.warn(f"The clusters could not be updated: {error}", stacklevel=5)
        if had_none and self.judge:
            return [self._ids.take(self.judge.assign(table[: sum(map(len, parts))]))]
        return parts

    def _begin_provisionally(self) -> None:
        """Give a slow stream some clusters before its first window is full."""
        progress, recent = self.progress, self.progress.recent
        held = len(recent.blocks) * len(recent.table) + recent.filled
        if held >= max(FEWEST_ROWS, 2 * progress.n_provisional):
            progress.n_provisional = held
            table, times = recent.everything()
            self._adopt(self._found(self._restarted(table, times)), table, len(table), watch=False)

    def _end_block(self, row: int) -> None:
        progress, recent, watch = self.progress, self.progress.recent, self.progress.watch
        recent.close_block()
        progress.age += 1
        if watch is None or self.judge is None:
            if progress.age % BLOCKS_A_WINDOW == 0:
                (table, times), recent.n_unlearnt = recent.joined(), 0
                self._adopt(self._found(self._restarted(table, times)), table, len(table))
                progress.refreshed_at = progress.age
            return
        counts = watch.count(self.judge, recent.table, recent.clusters)
        sizes = counts[: watch.n_clusters].astype(int).tolist()
        progress.timeline.add(row, self._ids.tolist(), [*sizes, len(recent.table) - sum(sizes)])
        reading = watch.add(counts, len(recent.table), progress.lineage.shares)
        if recent.n_unlearnt >= self._backlog:
            self._learn()
        if progress.change_age:
            progress.change_age += 1
        elif reading.evidence > CERTAIN:
            progress.change_age = reading.blocks_ago
        elif self._fails_chernoff(watch, reading) or self._has_dried_up(watch, reading):
            progress.change_age = min(BLOCKS_A_WINDOW, len(watch.latest))
        # The block in which a change began holds rows from before it too.
        if progress.change_age > BLOCKS_A_WINDOW:
            self._recluster(self.judge, watch, reading, row)
        elif not progress.change_age and reading.evidence < LIKELY and self._refresh_is_due():
            # A refresh starts the counts again, so it waits while they hint at a change.
            self._refresh(row)

    def _fails_chernoff(self, watch: Watch, reading: Reading) -> bool:
        progress = self.progress
        least = (1 - progress.tolerance) * min(progress.success_rate, watch.success_rate)
        return reading.n_outliers > (1 - least) * BLOCKS_A_WINDOW * len(progress.recent.table)

    def _has_dried_up(self, watch: Watch, reading: Reading) -> bool:
        """Whether a once large cluster had no row. It may have dwindled too slowly for a test."""
        n_rows = min(BLOCKS_A_WINDOW, len(watch.latest)) * len(self.progress.recent.table)
        return reading.missing_share * n_rows > 100 and not self.model._fitted.clock

    def _recluster(self, judge: Judge, watch: Watch, reading: Reading, row: int) -> None:
        """Find the clusters of the rows since a change."""
        progress, recent, fitted = self.progress, self.progress.recent, self.model._fitted
        count = min(progress.change_age - 1, len(recent.blocks), KEPT_BLOCKS)
        table, older = recent.joined(count)[0], recent.joined(newest=count + 1)[0]
        n_newer, progress.change_age, progress.has_changed = len(table), 0, True
        progress.age = progress.refreshed_at = count
        if fitted.clock:
            self._learn(0)
            progress.changed_when = progress.refreshed_when = fitted.clock.now
            fitted = replace(fitted)
        else:
            # One window may hold too few rows of a small cluster to find it again.
            table = np.concatenate([watch.unchanged_rows(judge, older, table), table])
            fitted = self._restarted(table, None)
        self._adopt(self._found(fitted), table, n_newer, row)
        recent.blocks, recent.n_unlearnt = recent.blocks[-count:], 0
        if not (self.new_events and self.new_events[-1].row == row) and progress.watch:
            # Nothing has changed but the noise, which is the new normal.
            seen = 1 - reading.n_outliers / (BLOCKS_A_WINDOW * len(recent.table))
            progress.watch.success_rate = min(progress.watch.success_rate, seen)

    def _refresh_is_due(self) -> bool:
        progress = self.progress
        # The first clusters are found again from twice the rows, and later ones from four times.
        growth = 1 if progress.refreshed_at < 2 * BLOCKS_A_WINDOW else 3
        wait = min(growth * progress.refreshed_at, _MOST_BLOCKS_UNREFRESHED)
        if progress.age - progress.refreshed_at >= wait:
            return True
        if self.model._fitted.clock and progress.has_changed:
            self._learn()
            clock = self.model._fitted.clock
            return self._is_forgetting() and clock.now - progress.refreshed_when >= clock.half_life
        return False

    def _is_forgetting(self) -> bool:
        """Whether rows from before the last change may have counted in the present clusters."""
        progress, clock = self.progress, self.model._fitted.clock
        if clock is None:
            return False
        return progress.refreshed_when - progress.changed_when < 3 * LIFETIME * clock.half_life

    def _refresh(self, row: int) -> None:
        """Find the clusters again from more rows, although no test has failed."""
        progress, settling = self.progress, self.progress.refreshed_at < KEPT_BLOCKS
        aftermath = progress.has_changed and (settling or self._is_forgetting())
        progress.refreshed_at = progress.age
        self._learn()
        if clock := self.model._fitted.clock:
            progress.refreshed_when = clock.now
        fitted, table = self._found(replace(self.model._fitted)), progress.recent.joined()[0]
        new, clusters = self._survey(fitted, table, len(table))
        lineage, events = progress.lineage.follow(self.judge, new, row)
        if not (aftermath or self._has_newcomer(new, lineage, events, len(table))):
            # The stream is as it was, so any other difference is only the method's second opinion.
            moves = [event for event in events if event.kind == "moved"]
            if len(moves) < len(events) and not settling:
                return
            events = [] if settling else moves
        self._install(fitted, new.judge, lineage, events)
        progress.watch = Watch.over(new.judge, table, clusters)

    def _has_newcomer(self, new: Side, lineage: Lineage, events: list[Event], n_rows: int) -> bool:
        """Whether a cluster is born that is too small for the tests, but was not there before."""
        born = np.isin(lineage.ids, [event.cluster for event in events if event.kind == "born"])
        if not born.any():
            return False
        rows, weights, _ = self.model._fitted.clustering.members()
        before = np.bincount(new.judge.accept(as_plain(rows)) + 1, weights, len(born) + 1)[1:]
        evidence = alarms.evidence_of_change(before, weights.sum(), new.shares * n_rows, n_rows)
        return bool((born & (evidence > LIKELY) & (new.shares > before / weights.sum())).any())

    def _learn(self, spared: int = 1) -> None:
        """Add the waiting blocks to the summary. The latest may hold the start of a change."""
        recent = self.progress.recent
        if recent.n_unlearnt > spared:
            waiting, recent.n_unlearnt = recent.joined(recent.n_unlearnt, spared), spared
            self._add(self.model._fitted, *waiting)

    def _add(self, fitted: Fitted, table: Array, times: Floats | None) -> None:
        rows, stale = as_rows(table, self.progress.recent.words), fitted.stale
        if fitted.clock:
            timed = self.model.time_column is not None
            fitted.clock = fitted.clock.add(fitted.summary, rows, None, times if timed else None)
        else:
            fitted.summary.add(rows)
        fitted.count(Tally(len(table), 0, len(table)))
        # The model must not find other clusters unasked.
        fitted.stale = stale

    def _restarted(self, table: Array, times: Floats | None) -> Fitted:
        """The model's state, had it seen these rows alone."""
        old, summary = self.model._fitted, self.model._new_summary()
        clock = old.clock and Clock(old.clock.half_life)
        fitted = replace(old, summary=summary, n_rows=0, n_missing=0, weight=0.0, clock=clock)
        self._add(fitted, table, times)
        return fitted

    def _found(self, fitted: Fitted) -> Fitted:
        """Give `fitted`, which is not yet the model's, the clusters of its summary."""
        draft = copy.copy(self.model)
        draft._fitted = fitted
        fitted.clustering = draft._find_clusters(fitted.summary)
        return fitted

    def _survey(self, fitted: Fitted, table: Array, n_newer: int) -> tuple[Side, Ints]:
        """Calibrate on `table`, whose last `n_newer` rows show the stream as it is now."""
        judge, count = judge_of(fitted.clustering), len(fitted.clustering.sizes())
        clusters = judge.assign(table)
        judge.calibrate(table, clusters, self.progress.success_rate)
        shares = np.bincount(clusters[-n_newer:] + 1, minlength=count + 1)[1:] / n_newer
        marks = [table[clusters == cluster][-MOST_MARKS:].copy() for cluster in range(count)]
        if lacking := [at for at, rows in enumerate(marks) if len(rows) < _FEWEST_MARKS]:
            members, weights, owners = fitted.clustering.members()
            order = np.argsort(-weights, kind="stable")
            for cluster in lacking:
                own = order[owners[order] == cluster][: 4 * _FEWEST_MARKS]
                if len(own) >= len(marks[cluster]):
                    marks[cluster] = as_plain(members)[own if len(own) else order[:1]]
        return Side(judge, marks, shares), clusters

    def _adopt(
        self, fitted: Fitted, table: Array, n_newer: int, row: int | None = None, watch: bool = True
    ) -> None:
        """Make `fitted` the model's state. Without a `row`, these are the first clusters."""
        new, clusters = self._survey(fitted, table, n_newer)
        lineage, events = self.progress.lineage.follow(self.judge, new, row or 0)
        self._install(fitted, new.judge, lineage, events if row else [])
        if watch:
            self.progress.watch = Watch.over(new.judge, table[-n_newer:], clusters[-n_newer:])

    def _install(self, fitted: Fitted, judge: Judge, lineage: Lineage, events: list[Event]) -> None:
        fitted.ids, fitted.next_id = lineage.ids, lineage.next_id
        fitted.stale, fitted.clustered_weight = False, fitted.weight
        self.model._fitted, self.model._labels = fitted, None
        self.progress.lineage = lineage
        self.progress.events += events
        del self.progress.events[:-_MOST_EVENTS]
        self.new_events += events
        self._use(judge)

    def _use(self, judge: Judge) -> None:
        self.judge, self.progress.limits = judge, judge.limits
        self._ids = np.append(self.progress.lineage.ids, np.int32(-1))
