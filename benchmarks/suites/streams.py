"""Tracker beside River and betula-cluster: speed, alarms and endurance."""

import math
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import isolated, peak_megabytes, race
from onescan import AutoCluster, Birch, Coolcat, FractalClustering, Tracker
from onescan.datasets import make_blobs, make_drift, make_shapes
from onescan.metrics import score

MODELS = [(AutoCluster, 2), (Birch, 2), (FractalClustering, 2), (AutoCluster, 16), (Coolcat, 20)]
BATCH = 1000
_TRIAL_ROWS, _TRIAL_SECONDS, _PEER_SECONDS, _HOPELESS_RATE = 10_000, 0.5, 3, 5000
_QUIETLY = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}


def batches(X, size=BATCH):
    return (X[start : start + size] for start in range(0, len(X), size))


def tracked(method, X, size=BATCH):
    return np.concatenate(list(tracker_labels(method, size, X)))


def tracker_labels(method, size, X):
    return map(Tracker(method()).update, batches(X, size))


def dbstream_labels(radius, X):
    from betula_cluster import DbStream

    model = DbStream(r=radius, decay=0.001, min_weight=5.0)
    return (model.partial_fit(batch).predict(batch) for batch in batches(X))


def river_labels(radius, X):
    from river.cluster import DBSTREAM

    model = DBSTREAM(clustering_threshold=radius, fading_factor=0.001)
    for row in (row for batch in batches(X) for row in as_dicts(batch)):
        model.learn_one(row)
        yield [model.predict_one(row)]


def as_dicts(X):
    return (dict(enumerate(row)) for row in X.tolist())


def rate(contender, X, truth, most_seconds=math.inf):
    """Rows a second until the rows or the time run out, and the score of the last 5,000."""
    parts, start = [], time.perf_counter()
    for part in contender(X):
        parts.append(part)
        if (seconds := time.perf_counter() - start) > most_seconds:
            break
    labels = np.concatenate(parts)
    return len(labels) / seconds, score(truth[: len(labels)][-5000:], labels[-5000:])


def tuned_rate(peer, X, truth):
    """The peer's radius and `rate` at its fastest, among the radii that score near its best."""
    trials = {}
    for radius in np.sqrt(X.var(axis=0).sum()) * 0.75 ** np.arange(12):
        trials[radius] = rate(partial(peer, radius), X[:_TRIAL_ROWS], truth, _TRIAL_SECONDS)
        # Each smaller radius is slower still.
        if trials[radius][0] < _HOPELESS_RATE or trials[radius][1] > 0.99:
            break
    best = max(quality for _, quality in trials.values())
    radius = max((r for r in trials if trials[r][1] > best - 0.05), key=lambda r: trials[r][0])
    return radius, rate(partial(peer, radius), X, truth, _PEER_SECONDS)


def speed(options):
    """A slow peer reads only the start of a stream, whose whole would take it minutes."""
    for kind, make, size in [
        ("three blobs", lambda: make_drift("steady", 2_000_000), BATCH),
        ("three blobs in noise", lambda: make_drift("steady", 2_000_000, noise=0.05), BATCH),
        ("recurring in noise", lambda: make_drift("recurring", 2_000_000, noise=0.05), BATCH),
        ("twenty blobs", lambda: make_blobs(2_000_000, 2, 20), BATCH),
        ("shapes in noise", lambda: make_shapes(2_000_000), BATCH),
        ("16 columns", lambda: make_drift("steady", 1_000_000, 16), BATCH),
        ("16 columns in noise", lambda: make_drift("steady", 1_000_000, 16, noise=0.05), BATCH),
        ("three blobs", lambda: make_drift("steady", 200_000), 1),
        ("three blobs in noise", lambda: make_drift("steady", 200_000, noise=0.05), 1),
    ]:
        if options.only not in (title := f"speed: {kind}, {size:,} at a time"):
            continue
        X, truth = make()
        name, peer = ("DBSTREAM", river_labels) if size == 1 else ("DbStream", dbstream_labels)
        (n_rows, width), (radius, theirs) = X.shape, tuned_rate(peer, X, truth)
        rates = {(name := f"{name}, r={radius:.2g}"): theirs}
        for method in [AutoCluster, Birch] + [FractalClustering] * (width == 2):
            tracked(method, X[:60_000])  # compiles
            tracked(method, X[:2000], size)
            contender = partial(tracker_labels, method, size)
            rates[f"Tracker({method.__name__})"] = rate(contender, X, truth)
        print(f"\n{title}\n  {n_rows:<28,}{'rows/s':>12}{'ratio':>8}{'quality':>9}")
        for who, (rows, quality) in rates.items():
            print(
                f"  {who:<28}{rows:>12,.0f}{rows / rates[name][0]:>8.1f}{quality:>9.3f}", flush=True
            )


def routes(options):
    for name, width, categorical, n_rows in [
        ("numbers", 2, False, 10**6),
        ("words", 20, True, 10**5),
    ]:
        if options.only not in (title := f"routes: {n_rows:,} x {width} {name}"):
            continue
        X, _ = make_drift("recurring", n_rows, width, categorical=categorical)
        frame, method = pd.DataFrame(X).add_prefix("c"), Coolcat if categorical else AutoCluster
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := f"{folder}/rows.csv", index=False, float_format="%.5f")
            command = [sys.executable, "-m", "onescan", "track", path]
            contenders = {
                "array batches": lambda _, X=X, method=method: tracked(method, X),
                "frame batches": lambda _, frame=frame, method=method: tracked(method, frame),
                "file": lambda _, path=path, method=method: Tracker(method()).update(path),
                "command": lambda _, command=command: subprocess.run(command, **_QUIETLY),
            }
            race(options, title, lambda: (None, None), contenders, lambda *_: np.nan)


def alarms(options):
    if options.only not in "alarms":
        return
    print("\nalarms: streams of 5 whose only event was right; rows from the change to the event")
    changes = ["born", "faded", "moved", "split", "merged"]
    for method, width in MODELS:
        right, delays = dict.fromkeys(changes, 0), []
        for change, seed in product(changes, range(5)):
            n_rows, words = 24_000 + 300 * seed, method is Coolcat
            X, _ = make_drift(
                change, n_rows, width, categorical=words, noise=0.05, random_state=seed
            )
            tracker = Tracker(method())
            tracker.update(X)
            right[change] += [event.kind for event in tracker.events_] == [change]
            delays += [event.row - n_rows // 2 for event in tracker.events_[:1]]
        print(f"  {method.__name__:<18}{width:>3} {right} {min(delays):,} to {max(delays):,}")


def endure(method, width, n_rows):
    """A steady stream in which no row comes twice."""
    tracker, seconds, megabytes, chunk = Tracker(method()), [], [], 250_000
    random = np.random.default_rng(1)
    X, truth = make_drift("steady", chunk, width, categorical=method is Coolcat, noise=0.05)
    if method is Coolcat:
        X = X.view(np.uint32).astype(np.int64)
    for _ in range(n_rows // chunk):
        # Columns are independent within a group, so shuffling each makes new rows.
        for group, column in product(range(-1, 3), range(width)):
            rows = np.flatnonzero(truth == group)
            X[rows, column] = X[random.permutation(rows), column]
        fresh, start = X[random.permutation(chunk)], time.process_time()
        if method is not Coolcat:
            fresh += random.normal(0, 0.01, fresh.shape)
            start = time.process_time()
        for batch in batches(fresh):
            tracker.update(batch)
        seconds.append(time.process_time() - start)
        megabytes.append(peak_megabytes())
    fifths = [f"{1e6 * np.mean(part) * BATCH / chunk:.0f}" for part in np.array_split(seconds, 5)]
    peaks = [f"{part[-1]:.0f}" for part in np.array_split(megabytes, 5)]
    return f"{len(tracker.events_)} events; µs a batch {fifths}; peak MB {peaks}"


def endurance(options):
    long = [(method, 2, 10**8) for method in (AutoCluster, Birch, FractalClustering)]
    for method, width, n_rows in [(m, width, 10**7) for m, width in MODELS] + long:
        if options.only in (title := f"steady {n_rows:,} x {width}, {method.__name__}"):
            print(f"\n{title}\n  {isolated(partial(endure, method, width, n_rows))}", flush=True)


def run(options):
    for part in (speed, routes, alarms, endurance):
        part(options)
