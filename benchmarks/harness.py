"""Timing contenders on one workload, each in a process of its own."""

import math
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import pandas as pd

from onescan.metrics import score

# A contender repeats until it has had this many seconds, so that short times are steady.
_SECONDS_EACH = 1.5
_MOST_RUNS = 15
# A peer that scores this much less than onescan gave a wrong answer, and is no baseline.
_WRONG_BY = 0.15


class Result(NamedTuple):
    seconds: float
    megabytes: float
    quality: float


def isolated(function):
    """Call `function` in a forked process, which shares the input but has its own peak memory."""
    global _job
    _job = function
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_run_job).result()


def _run_job():
    return _job()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(contender, X, quality):
    """Best time of ``contender(X)``, after a first run that imports and compiles."""
    before, times = peak_megabytes(), []
    while len(times) < 2 or (sum(times[1:]) < _SECONDS_EACH and len(times) < _MOST_RUNS):
        answer = None  # frees the last run's labels
        start = time.perf_counter()
        answer = contender(X)
        times.append(time.perf_counter() - start)
    return Result(min(times), peak_megabytes() - before, quality(answer))


def race(options, title, make_data, contenders, quality=score, n_ours=1):
    """Print a line for each contender, and the first one's lead over the fastest peer.

    ``make_data()`` returns the input and the truth, a contender maps the input to an answer, and
    ``quality(truth, answer)`` is higher for better. Contenders import their own libraries.
    The first `n_ours` of them are onescan's.
    """
    if options.only not in title:
        return {}
    X, truth = make_data()
    print(f"\n{title}\n  {'':<28}{'seconds':>9}{'ratio':>8}{'peak MB':>9}{'quality':>9}")
    results = {}
    for name, contender in contenders.items():
        try:
            result = isolated(lambda run=contender: measure(run, X, lambda y: quality(truth, y)))
        except ModuleNotFoundError as error:
            print(f"  {name:<28}not installed ({error.name})")
            continue
        results[name] = result
        ratio = result.seconds / next(iter(results.values())).seconds
        print(
            f"  {name:<28}{result.seconds:>9.3f}{ratio:>8.1f}"
            f"{result.megabytes:>9.0f}{result.quality:>9.3f}"
        )
    ours, others = next(iter(results.values())), list(results.values())[n_ours:]
    sound = [other.seconds for other in others if other.quality >= ours.quality - _WRONG_BY]
    if (fastest := min(sound, default=math.inf)) < math.inf:
        print(f"  lead over the fastest sound peer: {fastest / ours.seconds:.1f} times")
    return results


def real_sets(options, group):
    """Yield the name, features (a pandas frame) and labels of each set in ``--data``'s `group`."""
    if options.data is None:
        print(f"skipping the real sets in {group}/: give --data DIR")
        return
    for path in sorted((options.data / group).glob("*.csv.gz")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        labels = frame.pop("label").to_numpy() if "label" in frame else None
        yield path.name.removesuffix(".csv.gz"), frame, labels
