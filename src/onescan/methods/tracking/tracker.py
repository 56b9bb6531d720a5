"""The Tracker."""

import copy
import os
from numbers import Real
from typing import Any, Self

import numpy as np
lazy import pyarrow as pa

import onescan
from onescan.arrays import Bools, Floats, Ints
from onescan.errors import InputError
from onescan.io.model_file import write_model
from onescan.methods.base import TRACKER_OF
from onescan.methods.forgetting import with_times
from onescan.methods.parameters import require_count, require_number
from onescan.methods.pictured import Pictured
from onescan.methods.tracking.alarms import BLOCKS_A_WINDOW, chernoff_window
from onescan.methods.tracking.changes import Event
from onescan.methods.tracking.follower import Follower, Progress
from onescan.methods.tracking.judges import Judge
from onescan.methods.tracking.recent import Recent, as_plain
from onescan.methods.tracking.timeline import Timeline
from onescan.scan.encoding import LARGEST_MAGNITUDE
from onescan.scan.scanner import Scanner
from onescan.summaries.categories.keys import KeyedRows

_TRACKABLE = ("AutoCluster", "Birch", "Coolcat", "FractalClustering")
_SHORTEST_WINDOW, _LONGEST_WINDOW = 100, 1_000_000
_ROWS_AT_ONCE = 1 << 16
_NUMBERS = (float, int)


class Tracker(Pictured):
    """Label an endless stream, and be told when its clusters change.

    Each row is labelled before it is learnt from. The clusters stay as they are until a window
    has too many outliers, or some part of the space gains or loses half its rows. They are then
    found again from the rows since the change, and those that survive keep their ids.

    Memory stays level: the model's summary, and the latest eight windows or, if that is more, up
    to 8 MB of rows that wait to enter it together.

    Parameters
    ----------
    model : AutoCluster, Birch, Coolcat or FractalClustering, optional
        By default ``AutoCluster()``. It may be fitted already, and is updated in place. If it has
        a ``half_life``, old rows fade at that pace rather than being dropped at a change.
    success_rate : float
        The share of rows that are normally not outliers.
    tolerance : float
        A window fails if its share of successes is lower than that by this part.
    risk : float
        The chance that a window is misjudged.
    window : int, optional
        The rows in a window; by default Chernoff's bound for the settings above, 1,504.

    Attributes
    ----------
    events_ : list of Event
        What has happened, up to the latest 10,000; each has a ``row``, ``kind`` and ``cluster``.
    new_events_ : list of Event
        Those of the latest `update`.
    history_ : pandas frame
        The rows that each cluster took in each stretch of the stream, by the stretch's last row.

    References
    ----------
    Barbará and Chen (2001), Tracking clusters in evolving data sets.

    Examples
    --------
    >>> from onescan import Birch
    >>> from onescan.datasets import make_blobs
    >>> X, groups = make_blobs(9000)
    >>> tracker = Tracker(Birch())
    >>> labels = tracker.update(X[groups < 2])
    >>> labels = tracker.update(X)
    >>> [(event.kind, event.cluster) for event in tracker.events_]
    [('born', 2)]
    """

    def __init__(
        self,
        model: Any = None,
        *,
        success_rate: float = 0.9,
        tolerance: float = 0.1,
        risk: float = 0.05,
        window: int | None = None,
    ) -> None:
        self.model = onescan.AutoCluster() if model is None else model
        if type(self.model).__name__ not in _TRACKABLE:
            raise InputError(
                f"Tracker cannot follow {getattr(model, '__name__', type(model).__name__)}; give "
                f"an instance of {', '.join(_TRACKABLE)}."
            )
        self.model._check_parameters()
        require_number("success_rate", success_rate, 0.5, 1)
        require_number("tolerance", tolerance, 0.01, 0.9)
        require_number("risk", risk, 0, 0.5, above=True)
        require_count("window", window, _SHORTEST_WINDOW, also=[None])
        self.success_rate, self.tolerance, self.risk = success_rate, tolerance, risk
        self.window = window or max(
            _SHORTEST_WINDOW, chernoff_window(tolerance, risk, success_rate)[1]
        )
        if self.window > _LONGEST_WINDOW:
            raise InputError(
                f"A window of {self.window:,} rows is past the limit of {_LONGEST_WINDOW:,}; "
                "give a shorter window, or a larger tolerance."
            )
        self._follower: Follower | None = None
        #: The input's column names, if a numeric array or frame of those needs no opening.
        self._plain: list[str] = []

    def update(self, X: Any) -> Ints:
        """The labels of the next rows: a frame, an array, a single row, or anything `fit` takes.

        Rows that come before there are any clusters are labelled by the first ones if the batch
        allows it, and otherwise -1. So are rows with a missing number.
        """
        if (follower := self._follower) is not None:
            follower.new_events = []
            if self._plain and (numbers := self._plain_row(X)):
                self._catch_up(follower)
                if (label := follower.feed_one(numbers)) is not None:
                    return label
        X = _as_batch(X)
        if self._plain and (array := self._plain_array(X)) is not None:
            rows, usable, _ = self.model._encode(array)
            return self._feed(rows, None, usable)
        scanner = with_times(self._scanner(X), self.model.time_column)
        parts = [np.empty(0, np.int32)]
        for batch in scanner.source.batches(scanner.columns):
            for start in range(0, len(batch), _ROWS_AT_ONCE):
                timed, usable, _ = scanner.encode(batch[start : start + _ROWS_AT_ONCE])
                parts.append(self._feed(timed.rows, timed.times, usable))
        return np.concatenate(parts)

    def predict(self, X: Any, *, assign_all: bool = False) -> Ints:
        """Each row's cluster as things stand, without learning from it.

        With `assign_all`, noise gets the nearest cluster.
        """
        self._judge()
        return self.model.predict(_as_batch(X), assign_all=assign_all)

    def score_samples(self, X: Any) -> Floats:
        """How typical each row is, without learning from it. For `Coolcat`, mutual information."""
        judge, scanner = self._judge(), self.model._scanner(_as_batch(X))
        return scanner.look_up(lambda rows: judge.score(as_plain(rows)), np.nan, np.float64)

    def is_outlier(self, X: Any) -> Bools:
        """Which rows the clusters do not describe, without learning from them."""
        judge, scanner = self._judge(), self.model._scanner(_as_batch(X))
        return scanner.look_up(lambda rows: judge.accept(as_plain(rows)) < 0, False, np.bool_)

    def describe(self) -> Any:
        """The model's table of clusters, as they were last found."""
        self._judge()
        return self.model.describe()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tracker for `onescan.load`, to go on exactly where it stopped."""
        if self._follower is None:
            raise InputError("The tracker has read no rows, so there is nothing to save.")
        settings = {
            name: vars(self)[name] for name in ("success_rate", "tolerance", "risk", "window")
        }
        self._catch_up(self._follower)
        state = self.model._saved_state() | {"tracker": (settings, self._follower.progress)}
        write_model(path, TRACKER_OF + type(self.model).__name__, state)

    @classmethod
    def _restore(cls, model: Any, settings: dict[str, Any], progress: Progress) -> Self:
        tracker = cls(model, **settings)
        tracker._follow(progress)
        return tracker

    @property
    def events_(self) -> list[Event]:
        return self._follower.progress.events if self._follower else []

    @property
    def new_events_(self) -> list[Event]:
        return self._follower.new_events if self._follower else []

    @property
    def n_rows_(self) -> int:
        """Rows read, whether usable or not."""
        return self._follower.progress.n_rows if self._follower else 0

    @property
    def cluster_ids_(self) -> Ints:
        """The ids in use, in rising order."""
        return self.model.cluster_ids_ if self._has_clusters() else np.empty(0, np.int32)

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_ids_)

    @property
    def history_(self) -> Any:
        return (self._follower.progress.timeline if self._follower else Timeline()).frame()

    def __repr__(self) -> str:
        return f"Tracker({self.model!r}, window={self.window})"

    def _update_some(self, scanner: Scanner, table: Any, sound: Bools) -> Ints:
        """`update` with a table of the scanner's columns; unsound rows are only counted."""
        assert self._follower is not None
        self._follower.new_events = []
        timed, usable, _ = scanner.encode(table.filter(sound))
        wanted = sound.copy()
        wanted[sound] = True if usable is None else usable
        return self._feed(timed.rows, timed.times, wanted)

    def _has_clusters(self) -> bool:
        return self.model.__sklearn_is_fitted__() and self.model._fitted.n_rows > 0

    def _judge(self) -> Judge:
        if not self._has_clusters():
            raise InputError("The tracker has no clusters yet; give update more rows first.")
        follower = self._follower or self._start()
        self._catch_up(follower)
        assert follower.judge is not None
        return follower.judge

    def _scanner(self, X: Any) -> Scanner:
        if self.model.__sklearn_is_fitted__():
            scanner = self.model._scanner(X)
        else:
            draft = copy.copy(self.model)
            scanner = draft._start(X, None)
            draft._fitted.summary = draft._new_summary()
            self.model.__dict__.update(vars(draft))
            self._follower = None
        if self._follower is None:
            self._start()
        return scanner

    def _start(self) -> Follower:
        dtype = np.int64 if "category" in self.model.column_kinds else np.float64
        recent = Recent.empty(-(-self.window // BLOCKS_A_WINDOW), len(self.model.columns_), dtype)
        return self._follow(Progress(recent, self.success_rate, self.tolerance))

    def _follow(self, progress: Progress) -> Follower:
        model = self.model
        self._follower = Follower(model, progress)
        numeric = "category" not in model.column_kinds and model.time_column is None
        self._plain = model.columns_ * (numeric and model.columns_ == model._fitted.input_names)
        return self._follower

    def _catch_up(self, follower: Follower) -> None:
        """Notice a model that was fitted, or given rows, by someone else."""
        fitted, judge = self.model._fitted, follower.judge
        if fitted.n_rows and (
            fitted.stale or not judge or judge.clustering is not fitted.clustering
        ):
            follower.take_over()

    def _plain_row(self, X: Any) -> list[float] | None:
        """The numbers of `X`, if it is one complete row of just the model's columns."""
        if type(X) is np.ndarray and X.size == len(self._plain):
            X = (X[0] if X.ndim == 2 else X).tolist()
        elif type(X) is dict and list(X) == self._plain:
            X = list(X.values())
        if type(X) is not list or len(X) != len(self._plain):
            return None
        for value in X:
            if not (isinstance(value, _NUMBERS) and abs(value) <= LARGEST_MAGNITUDE):
                return None
        return X

    def _plain_array(self, X: Any) -> Any:
        """`X` as an array, if it holds just the model's columns. That is quicker than opening."""
        if type(X) is not np.ndarray:
            if not hasattr(X, "to_numpy") or list(getattr(X, "columns", ())) != self._plain:
                return None
            X = X.to_numpy()
        fits = X.ndim == 2 and X.shape[1] == len(self._plain) and len(X) <= _ROWS_AT_ONCE
        return X if fits and X.dtype.kind in "fiu" else None

    def _feed(self, rows: Any, times: Floats | None, usable: Bools | None) -> Ints:
        follower = self._follower
        assert follower is not None
        self._catch_up(follower)
        progress, count = follower.progress, len(rows if usable is None else usable)
        first, progress.n_rows = progress.n_rows + 1, progress.n_rows + count
        if not len(rows):
            return np.full(count, -1, np.int32)
        if type(rows) is KeyedRows:
            progress.recent.learn_words(rows)
            rows = as_plain(rows)
        if usable is None:
            return follower.feed(rows, times, range(first, first + count))
        labels = np.full(count, -1, np.int32)
        labels[usable] = follower.feed(rows, times, first + np.flatnonzero(usable))
        return labels


def _as_batch(X: Any) -> Any:
    """A single row, given as a flat array, a list or a dict of values, as a batch."""
    if isinstance(X, np.ndarray):
        return X[None] if X.ndim == 1 else X
    if isinstance(X, dict):
        return pa.Table.from_pylist([X])
    single = isinstance(X, list | tuple) and X and any(isinstance(value, Real) for value in X[:99])
    return np.array([X]) if single else X
