"""Quality on real drifting streams: each window is labelled before it is learnt from."""

import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import real_sets
from benchmarks.suites.streams import BATCH, as_dicts
from onescan import Birch, Tracker
from onescan.metrics import score
from onescan.summaries.nearest import NearestCentre

_TUNING_ROWS = 20_000


def windowed_score(model, X, truth, size):
    scores = []
    for start in range(0, len(X), size):
        rows = X[start : start + size]
        if start:
            scores.append(score(truth[start : start + size], np.asarray(model.predict(rows))))
        (model.update if isinstance(model, Tracker) else model.partial_fit)(rows)
    return np.mean(scores)


class RiverModel:
    def __init__(self, name, **settings):
        from river import cluster

        self.model = getattr(cluster, name)(**settings)

    def partial_fit(self, X):
        for row in as_dicts(X):
            self.model.learn_one(row)

    def predict(self, X):
        return [self.model.predict_one(row) for row in as_dicts(X)]


class RiverDenStream(RiverModel):
    """The same labels, without clustering the micro-clusters again for every row."""

    def predict(self, X):
        super().predict(X[:1])
        if not (clusters := self.model.clusters):
            return np.zeros(len(X), int)
        centres = np.array([list(cluster.center.values()) for cluster in clusters.values()])
        return NearestCentre(centres).assign(X)


class LatestFrames:
    """betula-cluster's WindowStream gives centres, but no labels."""

    def __init__(self, n_clusters, n_frames):
        from betula_cluster import WindowStream

        self.model, self.n_clusters, self.n_frames, self.now = (
            WindowStream(),
            n_clusters,
            n_frames,
            0,
        )

    def partial_fit(self, X):
        self.model.partial_fit(X, self.now).close_frame()
        self.now += 1

    def predict(self, X):
        found = self.model.cluster_window(self.now - self.n_frames, self.now, self.n_clusters)
        return NearestCentre(found[0]).query(X)[0] if found else np.zeros(len(X), int)


class WithoutNoise(Tracker):
    def predict(self, X):
        return super().predict(X, assign_all=True)


def birch_tracker(window, **settings):
    return Tracker(Birch(**settings), window=window)


def candidates(X, n_classes, size):
    """For each method, the models among which it is tuned."""
    from betula_cluster import DbStream, DenStream

    spread = float(np.sqrt(X.var(axis=0).sum()))
    radii = [spread * part for part in (0.04, 0.08, 0.15, 0.3, 0.5)]
    counts, decays = [n_classes * times for times in (1, 2, 4)], [0.1 / size, 1 / size, 10 / size]
    start = {"mu": float(X.mean()), "sigma": spread / np.sqrt(X.shape[1]), "seed": 0}

    def among(make, **choices):
        settings = (dict(zip(choices, one, strict=True)) for one in product(*choices.values()))
        return [partial(make, **one) for one in settings]

    def river(name, **settings):
        return partial(RiverModel, name, **settings)

    return {
        "Tracker()": [Tracker],
        "Tracker(), assign_all": [WithoutNoise],
        "Tracker(Birch())": [partial(birch_tracker, None)],
        "Tracker(Birch), tuned": among(
            birch_tracker,
            window=[size // 2, size],
            n_clusters=counts,
            half_life=[None, size, 4 * size, 20 * size],
        ),
        "betula DbStream": among(
            DbStream, r=radii, decay=decays, alpha=[0.1, 1], min_weight=[2, 8]
        ),
        "betula DenStream": among(DenStream, eps=[r / 4 for r in radii], decay=decays),
        "betula WindowStream": among(LatestFrames, n_clusters=counts, n_frames=[1, 4, 20]),
        "River KMeans": among(river("KMeans", **start), n_clusters=counts, halflife=[0.01, 0.3]),
        "River STREAMKMeans": among(
            river("STREAMKMeans", chunk_size=size, halflife=0.3, **start), n_clusters=counts[:2]
        ),
        "River CluStream": among(
            river("CluStream", time_gap=size, halflife=0.4, **start), n_macro_clusters=counts[:2]
        ),
        "River DBSTREAM": among(
            river("DBSTREAM", fading_factor=1 / size, cleanup_interval=100),
            clustering_threshold=radii[2:],
            intersection_factor=[0.3, 10],
        ),
        "River DenStream": among(
            partial(RiverDenStream, "DenStream", decaying_factor=0.05, n_samples_init=size),
            epsilon=radii[:3],
        ),
    }


def run(options):
    """``--only`` picks methods."""
    print(f"\ntuned on each set's first {_TUNING_ROWS:,} rows, and scored on the whole")
    table = {}
    for name, frame, truth in real_sets(options, "streams"):
        X = np.ascontiguousarray(frame.to_numpy(float))
        size, table[name] = min(BATCH, len(X) // 20), {}
        for method, makers in candidates(X, len(set(truth)), size).items():
            if options.only in method and (options.slow_peers or not method.startswith("River")):
                trial = partial(windowed_score, X=X[:_TUNING_ROWS], truth=truth, size=size)
                best = max(makers, key=lambda make: trial(make())) if makers[1:] else makers[0]
                start = time.process_time()
                found = table[name][method] = windowed_score(best(), X, truth, size)
                rate = len(X) / (time.process_time() - start)
                print(f"  {name:<22}{method:<24}{found:.3f}{rate:>12,.0f} rows/s", flush=True)
    print(pd.DataFrame(table).assign(mean=lambda t: t.mean(axis=1)).round(3).to_string())
