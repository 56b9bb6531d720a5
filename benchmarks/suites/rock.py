"""Rock: speed beside pyclustering's C++, purity on mushroom, and memory while labelling."""

import multiprocessing
import time
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import race, real_sets
from benchmarks.suites.categories import SEEDS, stream_file
from onescan import Rock
from onescan.datasets import make_segments

WIDTH, MATCHES = 20, 10
THETA = MATCHES / (2 * WIDTH - MATCHES)
# pyclustering's time grows with the cube of the rows.
PATIENCE_SECONDS = 20


def ours(table):
    return Rock(10, theta=THETA, sample_size=len(table), memory_limit="256MB").fit_predict(table)


def pyclustering(table):
    # The C++ entry point: the class in front of it first compares all pairs in Python.
    from pyclustering.core.rock_wrapper import rock

    points = pd.get_dummies(table, dtype=float).to_numpy().tolist()
    labels = np.empty(len(table), int)
    for label, rows in enumerate(rock(points, (2 * (WIDTH - MATCHES) + 1) ** 0.5, 10, THETA)):
        labels[rows] = label
    return labels


def run(options):
    for n_rows, contenders in [
        (500, {"Rock": ours, "pyclustering": pyclustering}),
        (5000, {"Rock": ours, "Rock, default sample": Rock(10).fit_predict}),
        (1_000_000, {"Rock, default sample": Rock(10).fit_predict}),
    ]:
        title = f"speed: {n_rows:,} x {WIDTH} categories"
        make_data = partial(make_segments, n_rows, WIDTH, 10)
        n_ours = len(contenders.keys() - {"pyclustering"})
        results = race(options, title, make_data, contenders, n_ours=n_ours)
        if results and n_rows == 5000 and options.slow_peers:
            outwait(make_segments(n_rows, WIDTH, 10)[0], results["Rock"].seconds)
    if options.only in "purity":
        purity(options)
    if options.only in "memory":
        print("\nmemory: time and peak of `onescan cluster FILE -o OUT --method rock`")
        stream_file((1, 10), "--method", "rock")


def outwait(table, our_seconds):
    peer = multiprocessing.get_context("fork").Process(target=pyclustering, args=[table])
    start = time.perf_counter()
    peer.start()
    peer.join(PATIENCE_SECONDS)
    seconds = time.perf_counter() - start
    outcome = {None: "was stopped unfinished", 0: "finished"}.get(peer.exitcode, "failed")
    peer.kill()
    print(f"  pyclustering {outcome} after {seconds:.0f} s, {seconds / our_seconds:.0f} times ours")


def purity(options):
    for name, table, classes in real_sets(options, "categorical"):
        if name == "mushroom":
            print("\npurity on mushroom: the least of five seeds")
            for settings in ({"n_clusters": 21}, {"n_clusters": 21, "theta": 0.8}, {}):
                fits = [Rock(**settings, random_state=seed).fit_predict(table) for seed in SEEDS]
                least = min(pd.crosstab(y, classes).max(axis=1).sum() for y in fits) / len(table)
                print(f"  {settings}: {least:.2%} in {[int(y.max()) + 1 for y in fits]} clusters")
