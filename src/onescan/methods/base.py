"""The estimator contract, written once for every method."""

import copy
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted
lazy import pandas as pd

import onescan
from onescan.arrays import Floats, Ints
from onescan.errors import InputError
from onescan.io.batch import Batch
from onescan.io.columns import choose_columns, find_column, match_columns
from onescan.io.model_file import explaining_damage, read_model, write_model
from onescan.io.opening import open_source
from onescan.io.parted import PartedSource
from onescan.io.source import Column, Kind, Source
from onescan.methods.assign_all import label_all
from onescan.methods.clustering import Clustering
from onescan.methods.forgetting import Clock, parse_half_life
from onescan.methods.numbering import ids_by_size, inherit_ids
from onescan.methods.parameters import parse_bytes, require_count
from onescan.methods.pictured import Pictured
from onescan.methods.typical import find_typical
from onescan.records import Record
from onescan.scan.encoding import Encoded, Tally, complete_numbers
from onescan.scan.scanner import Scanner
from onescan.summaries.base import Summary

#: What comes before the method's name in the file of a `Tracker`.
TRACKER_OF = "Tracker of "


@dataclass
class Fitted(Record):
    """Everything that an estimator has learnt, and so everything that a model file holds."""

    columns: list[Column]
    left_out: dict[str, str]
    #: The names of all the first input's columns, and whether the user gave them.
    input_names: list[str]
    named: bool
    summary: Any = None
    n_rows: int = 0
    n_missing: int = 0
    weight: float = 0.0
    clustering: Any = None
    #: What `weight` was when `clustering` was found.
    clustered_weight: float = 0.0
    #: Whether the summary has changed since `clustering` was found.
    stale: bool = True
    #: The id of each of the clustering's clusters.
    ids: Any = None
    next_id: int = 0
    #: Kept by a model that forgets.
    clock: Clock | None = None

    @property
    def n_remembered(self) -> int:
        """The rows that the summary stands for."""
        return math.ceil(self.clock.n_rows) if self.clock else self.n_rows - self.n_missing

    def count(self, tally: Tally) -> None:
        self.n_rows += tally.rows
        self.n_missing += tally.missing
        self.weight = self.clock.weight if self.clock else self.weight + tally.weight
        self.stale = True


class Clusterer[S: Summary, C: Clustering](Pictured, ClusterMixin, BaseEstimator, ABC):
    """A method that reads rows into a summary `S`, and finds the clustering `C` there.

    A subclass stores its parameters in ``__init__``, the four below among them, and writes
    `_new_summary` and `_find_clusters`. Derive from `IncrementalClusterer` instead wherever
    rows can be added later.
    """

    columns: Any
    memory_limit: str | int
    n_jobs: int | None
    random_state: Any
    #: Parameters of the methods whose summary can `fade`.
    half_life: float | str | None = None
    time_column: str | int | None = None

    #: The kinds of column that the method takes.
    column_kinds: ClassVar[tuple[Kind, ...]] = ("number",)

    _fitted: Fitted
    #: The latest rows in memory, or their labels once asked for.
    _labels: Ints | Source | None

    @abstractmethod
    def _new_summary(self) -> S:
        """An empty summary for the columns in ``columns_``."""

    @abstractmethod
    def _find_clusters(self, summary: S) -> C:
        """The last step. It leaves `summary` unchanged."""

    def _check_parameters(self) -> None:
        """Refuse wrong settings before any row is read. Subclasses add their own."""
        parse_bytes(self.memory_limit)
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0)):
            raise InputError(f"n_jobs must be a whole number other than 0; got {self.n_jobs!r}.")
        require_count("random_state", self.random_state, 0, also=[None])
        parse_half_life(self.half_life, self.time_column)

    def _encode(self, batch: Batch) -> Encoded:
        """Turn a batch into the rows that the summary and the clustering take. Runs on threads."""
        return complete_numbers(batch, self.columns_)

    def _fold(self, scanner: Scanner, summary: S) -> S:
        """Add the scanner's rows to `summary`. Override it to read further columns as well."""
        if (clock := self._fitted.clock) is None:
            return scanner.fold(summary)
        self._fitted.clock = clock.fold(scanner, summary, self.time_column)
        return summary

    def _summarise(self, scanner: Scanner) -> S:
        """The first scan of `fit`. Override it to scan for something else beforehand."""
        return self._fold(scanner, self._new_summary())

    def _refine(self, clustering: C, scanner: Scanner) -> C:
        """Further scans of `fit`, for a method that needs them."""
        return clustering

    def _label_fitted(self, scanner: Scanner) -> Ints | None:
        """The ``labels_`` that `fit` keeps of rows in memory."""
        return self.predict(scanner.source)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`, forgetting earlier rows.

        Parameters
        ----------
        X : array or data frame (Dask's too), path, glob, list of paths, or iterable of batches
            Rows with a missing or infinite number are left out and counted in ``n_missing_``.
        y : ignored
        sample_weight : array or column name, optional
            A weight of 3 stands for three copies of the row.
        """
        # Work on a copy, so that a failure leaves this model as it was.
        draft = copy.copy(self)
        scanner = draft._start(X, sample_weight)
        fitted = draft._fitted
        fitted.summary = draft._summarise(scanner)
        draft._refuse_if_unusable(scanner.tally)
        fitted.count(scanner.tally)
        draft._adopt(draft._refine(draft._find_clusters(fitted.summary), scanner))
        if scanner.source.in_memory:
            draft._labels = draft._label_fitted(scanner)
        self.__dict__.update(draft.__dict__)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, assign_all: bool = False
    ) -> Ints:
        """Fit, and return each row's cluster as `predict` does. Files are read twice."""
        source = self._open(X)
        Scanner(source, [], self._encode).require_rereadable("fit_predict")
        self.fit(source, sample_weight=sample_weight)
        if self._labels is None or assign_all:
            return self.predict(source, assign_all=assign_all)
        return self.labels_

    def predict(self, X: Any, *, assign_all: bool = False) -> Ints:
        """Each row's cluster; -1 for noise and for rows with a missing number.

        With `assign_all`, those rows get the nearest cluster instead.
        """
        clustering, scanner = self._clustering, self._scanner(X)
        ids = np.append(self._fitted.ids, np.int32(-1))
        if assign_all:
            return label_all(scanner, clustering, self._fitted.ids)
        return scanner.look_up(lambda rows: ids.take(clustering.assign(rows)), -1, np.int32)

    def membership_strength(self, X: Any) -> Floats:
        """How firmly each row belongs: the share of its cluster's rows that are no more typical.

        The core of every cluster is near 1 and its fringe near 0. Rows labelled -1 have 0.
        """
        strength = self._clustering.strength
        return self._scanner(X).look_up(strength, 0.0, np.float64)

    def typical_rows(self, X: Any, n: int = 3) -> Any:
        """A pandas frame of each cluster's `n` most typical distinct rows in `X`, the best first.

        Its columns are ``cluster``, ``row`` (the position in `X`, from 0) and those of `X`.
        """
        require_count("n", n)
        clustering = self._clustering
        return find_typical(self._scanner(X), clustering, self._fitted.ids, n)

    def score_samples(self, X: Any) -> Floats:
        """How typical each row is: higher is more so. NaN for rows with a missing number."""
        score = self._clustering.score
        return self._scanner(X).look_up(score, np.nan, np.float64)

    def describe(self) -> Any:
        """A pandas frame: each cluster's size, centre, extent and what sets it apart."""
        sizes = self._clustering.sizes()
        whole = np.array_equal(sizes, np.rint(sizes)) and sizes.sum() < 2**63
        table = {
            "cluster": self._fitted.ids,
            "size": sizes.astype(np.int64) if whole else sizes,
            "share": sizes / self._fitted.clustered_weight,
            **self._clustering.describe(self.columns_),
        }
        return pd.DataFrame(table).sort_values("cluster", ignore_index=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `onescan.load`, replacing any earlier file all at once."""
        write_model(path, type(self).__name__, self._saved_state())

    def _saved_state(self) -> dict[str, Any]:
        return {"parameters": self.get_params(deep=False), "fitted": self._state}

    @property
    def labels_(self) -> Ints:
        """The clusters of the rows of the latest `fit` or `partial_fit`, if they were in memory."""
        labels = vars(self).get("_labels")
        if isinstance(labels, Source):
            labels = self._labels = self.predict(labels)
        if labels is None:
            check_is_fitted(self)
            raise AttributeError("labels_ is kept for rows in memory only; call predict instead.")
        return labels

    @property
    def cluster_ids_(self) -> Ints:
        """The ids in use, in rising order."""
        return np.sort(self._current.ids)

    @property
    def n_clusters_(self) -> int:
        return len(self._current.ids)

    @property
    def columns_(self) -> list[str]:
        """The names of the columns used; an array's are ``x0``, ``x1``, ..."""
        return [column.name for column in self._state.columns]

    @property
    def left_out_(self) -> dict[str, str]:
        """The other columns, each with the reason."""
        return dict(self._state.left_out)

    @property
    def n_rows_(self) -> int:
        """Rows read, whether usable or not."""
        return self._state.n_rows

    @property
    def n_missing_(self) -> int:
        """Rows left out for a missing or infinite number."""
        return self._state.n_missing

    @property
    def n_features_in_(self) -> int:
        return len(self._state.input_names)

    @property
    def feature_names_in_(self) -> Any:
        if not self._state.named:
            raise AttributeError("The input's columns had no names.")
        return np.array(self._state.input_names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _state(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._fitted

    @property
    def _current(self) -> Fitted:
        """The state, with its clusters brought up to date."""
        fitted = self._state
        if fitted.stale:
            self._refuse_if_unusable(Tally(fitted.n_rows, 0, fitted.weight))
            self._adopt(self._find_clusters(fitted.summary))
        return fitted

    @property
    def _clustering(self) -> C:
        return self._current.clustering

    def _adopt(self, clustering: C) -> None:
        fitted = self._fitted
        if fitted.clustering is None:
            fitted.ids = ids_by_size(clustering.sizes())
        else:
            fitted.ids = inherit_ids(fitted.clustering, fitted.ids, clustering, fitted.next_id)
        fitted.next_id = max(fitted.next_id, int(fitted.ids.max(initial=-1)) + 1)
        fitted.clustering, fitted.clustered_weight, fitted.stale = clustering, fitted.weight, False

    def _recut(self, cut: Callable[[Self], C], **parameters: Any) -> Self:
        """A new model with these parameters, whose clustering is ``cut(new_model)``."""
        fitted = self._current
        twin = copy.copy(self).set_params(**parameters)
        twin._check_parameters()
        summary = copy.deepcopy(fitted.summary)
        twin._fitted = replace(fitted, summary=summary, clustering=None, next_id=0)
        twin._labels = None
        twin._adopt(cut(twin))
        return twin

    def _open(self, X: Any) -> Source:
        return open_source(X, words_allowed="category" in self.column_kinds)

    def _choose_columns(
        self, source: Source, reserved: list[Column]
    ) -> tuple[list[Column], dict[str, str]]:
        """The columns to use, each with the kind to read it as, and why the rest are left out."""
        return choose_columns(source, self.columns, self.column_kinds, reserved)

    def _start(self, X: Any, sample_weight: Any) -> Scanner:
        """Forget what was learnt, and choose the columns of a first input."""
        self._check_parameters()
        source = self._open(X)
        weights = _read_weights(source, sample_weight)
        named_weights = isinstance(sample_weight, str)
        reserved = [find_column(source, sample_weight)] if named_weights else []
        times = [] if self.time_column is None else [find_column(source, self.time_column)]
        columns, left_out = self._choose_columns(source, reserved + times)
        left_out |= {column.name: "time" for column in times if column.name in left_out}
        self._fitted = Fitted(columns, left_out, source.names, source.named)
        if half_life := parse_half_life(self.half_life, self.time_column):
            self._fitted.clock = Clock(half_life)
        self._labels = None
        return Scanner(source, columns, self._encode, self.n_jobs, weights)

    def _scanner(self, X: Any, sample_weight: Any = None) -> Scanner:
        """A scanner of a later input, which must have the first one's columns."""
        fitted, source = self._state, self._open(X)
        width, name = len(fitted.input_names), type(self).__name__
        columns = match_columns(source, fitted.columns, fitted.named, width, name)
        weights, encoder = _read_weights(source, sample_weight), self
        if isinstance(source, PartedSource):
            # The encoder travels to the workers, which have no use for earlier rows.
            encoder = copy.copy(self)
            encoder._labels = None
        return Scanner(source, columns, encoder._encode, self.n_jobs, weights)

    def _refuse_if_unusable(self, tally: Tally) -> None:
        if tally.rows == 0:
            raise InputError("The input has no rows (0 samples); give at least one.")
        if 2 * tally.missing > tally.rows:
            gaps = np.broadcast_to(tally.gaps, len(self.columns_))
            worst = [at for at in np.argsort(-gaps, kind="stable")[:5] if gaps[at]]
            where = ", ".join(f"{self.columns_[at]!r} lacks {gaps[at]:,}" for at in worst)
            raise InputError(
                f"{tally.missing:,} of {tally.rows:,} rows have a missing or infinite value "
                f"({where}); leave those columns out, or fill them in."
            )
        if tally.weight == 0:
            raise InputError("No complete row has a weight above zero; give at least one.")


class IncrementalClusterer[S: Summary, C: Clustering](Clusterer[S, C]):
    """A method whose summary can take more rows, or another summary, at any time."""

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. Clusters are found again when next asked for, and keep their ids."""
        draft = copy.copy(self)
        if self.__sklearn_is_fitted__():
            scanner = draft._scanner(X, sample_weight)
            summary, source = self._fitted.summary, scanner.source
            # One shard is checked whole before it is added; more could fail half-way.
            one_shard = summary.shard_rows(len(scanner.columns)) // 4
            if not (source.in_memory and (source.n_rows or 0) <= one_shard):
                summary = copy.deepcopy(summary)
        else:
            scanner = draft._start(X, sample_weight)
            summary = draft._new_summary()
        draft._fitted.summary = draft._fold(scanner, summary)
        draft._fitted.count(scanner.tally)
        draft._labels = scanner.source if scanner.source.in_memory else None
        self.__dict__.update(draft.__dict__)
        return self

    def merge(self, other: Self) -> Self:
        """Add the rows that `other` has seen, as if they had come through `partial_fit`."""
        if type(other) is not type(self):
            names = f"{type(other).__name__} into {type(self).__name__}"
            raise InputError(f"Cannot merge {names}; fit both with the same method.")
        mine, theirs = self._state, other._state
        if self.columns_ != other.columns_:
            raise InputError(
                f"Cannot merge a model of the columns {other.columns_} into one of "
                f"{self.columns_}; fit both on the same columns, in the same order."
            )
        for name in (*self.summary_parameters, "half_life", "time_column"):
            if not np.array_equal(getattr(self, name), getattr(other, name)):
                raise InputError(
                    f"Cannot merge models with {name}={getattr(self, name)!r} and "
                    f"{getattr(other, name)!r}; refit one to match."
                )
        summary = copy.deepcopy(theirs.summary) if other is self or mine.clock else theirs.summary
        if mine.clock and theirs.clock:
            timed = self.time_column is not None
            mine.clock = mine.clock.merge(mine.summary, theirs.clock, summary, timed=timed)
        else:
            mine.summary.merge(summary)
        mine.count(Tally(theirs.n_rows, theirs.n_missing, theirs.weight))
        self._labels = None
        return self

    #: The parameters that shape the summary, on which two models must agree to merge.
    summary_parameters: ClassVar[tuple[str, ...]] = ()


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model or `Tracker`, ready to go on learning. No code in the file is run."""

    def find_classes(title: str) -> Any:
        name = title.removeprefix(TRACKER_OF)
        if name not in onescan.ESTIMATORS:
            raise InputError(f"This onescan has no method {name!r}; upgrade to open the model.")
        return getattr(onescan, name), None if name == title else onescan.Tracker

    (method, tracker), state = read_model(path, find_classes)
    with explaining_damage(path):
        model = method(**state["parameters"])
        model._fitted = Fitted(**vars(state["fitted"]))
        return tracker._restore(model, *state["tracker"]) if tracker else model


def load_estimator(path: str | os.PathLike[str]) -> Any:
    """Like `load`, but a `Tracker` gives its model."""
    loaded = load(path)
    return loaded if isinstance(loaded, Clusterer) else loaded.model


def _read_weights(source: Source, sample_weight: Any) -> Floats | Column | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, str):
        return replace(find_column(source, sample_weight), kind="number")
    if isinstance(source, PartedSource):
        return source.attach(sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
    if weights.ndim != 1 or (source.in_memory and len(weights) != source.n_rows):
        raise InputError(f"sample_weight has the shape {weights.shape}; give one weight a row.")
    return weights.astype(np.float64, copy=False)
