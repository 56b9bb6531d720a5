import numpy as np
import pandas as pd
import pytest

import onescan
from onescan import AutoCluster, Birch, Clarans, Coolcat, FractalClustering, InputError, Tracker
from onescan.datasets import make_blobs, make_drift
from onescan.methods.tracking.alarms import Watch, evidence_of_change
from onescan.methods.tracking.timeline import Timeline
from onescan.metrics import score

WINDOW = 1504
MODELS = [(Birch, 2), (Birch, 16), (Coolcat, 20), (FractalClustering, 2), (AutoCluster, 2)]


def drift(method, width, change, n_rows=16_000, **settings):
    return make_drift(change, n_rows, width, categorical=method is Coolcat, **settings)


def feed(tracker, X, batch=1000):
    return np.concatenate([tracker.update(X[at : at + batch]) for at in range(0, len(X), batch)])


def kinds(tracker):
    return [event.kind for event in tracker.events_]


def usual(labels):
    return np.bincount(labels[labels >= 0]).argmax()


def test_the_published_window():
    assert Tracker().window == WINDOW
    assert Tracker(tolerance=0.2).window == 462


@pytest.mark.parametrize("change", ["born", "faded", "moved", "split", "merged"])
@pytest.mark.parametrize(("method", "width"), MODELS)
def test_an_abrupt_change_is_named_within_two_windows(method, width, change):
    X, truth = drift(method, width, change)
    tracker = Tracker(method())
    labels = feed(tracker, X)
    assert kinds(tracker) == [change]
    event = tracker.events_[0]
    assert 8000 < event.row <= 8000 + 2 * WINDOW
    before, after = slice(6000, 8000), slice(event.row, None)
    assert min(score(truth[part], labels[part]) for part in (before, after)) > 0.95
    assert event.share == pytest.approx(1 / 3, abs=0.05)
    ids = [
        {group: usual(labels[part][truth[part] == group]) for group in set(truth[part])}
        for part in (before, after)
    ]
    assert [ids[0][0], ids[0][1]] == [ids[1][0], ids[1][1]]
    involved = {id_ for side in ids for group, id_ in side.items() if group > 1}
    assert {event.cluster, *event.parts} == involved
    assert (event.cluster in ids[0].values()) == (change != "born")
    assert tracker.describe().query("share > 0.01")["cluster"].tolist() == sorted(ids[1].values())


@pytest.mark.parametrize("change", ["born", "faded", "moved", "split", "merged"])
@pytest.mark.parametrize("noise", [0.01, 0.05])
@pytest.mark.parametrize("method", [AutoCluster, Birch, FractalClustering])
def test_noise_adds_no_event_and_hides_none(method, noise, change):
    tracker = Tracker(method())
    tracker.update(make_drift(change, 24_000, noise=noise)[0])
    assert kinds(tracker) == [change]


@pytest.mark.parametrize("change", ["born", "faded", "moved", "split", "merged"])
@pytest.mark.parametrize(("method", "width"), [(Birch, 2), (Coolcat, 20)])
def test_a_gradual_change_is_followed(method, width, change):
    X, truth = drift(method, width, change, 44_000, over=10_000)
    tracker = Tracker(method())
    labels = feed(tracker, X[18_000:])
    assert set(kinds(tracker)) - {"moved"} == {change} - {"moved"}
    assert kinds(tracker)
    assert score(truth[-3000:], labels[-3000:]) > 0.95


@pytest.mark.parametrize(("method", "width"), MODELS)
def test_a_cluster_that_returns_has_its_old_id(method, width):
    tracker = Tracker(method())
    feed(tracker, drift(method, width, "recurring", 20_000)[0])
    assert kinds(tracker) == ["faded", "born", "faded"]
    assert len({event.cluster for event in tracker.events_}) == 1


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(("method", "width"), MODELS)
def test_a_steady_stream_raises_nothing(method, width, noise):
    tracker = Tracker(method())
    feed(tracker, drift(method, width, "steady", 50_000, noise=noise)[0], 10_000)
    assert tracker.events_ == []


def test_one_of_many_clusters_changes_and_the_rest_keep_their_ids():
    X, truth = make_blobs(40_000, 2, 25)
    kept = (truth != 7) | (np.arange(len(X)) < 20_000)
    tracker = Tracker(Birch())
    labels = feed(tracker, X[kept])
    assert kinds(tracker) == ["faded"]
    assert score(truth[kept][15_000:], labels[15_000:]) > 0.999


def test_a_rare_new_cluster_is_noticed():
    X, truth = make_drift("born", 40_000)
    tracker = Tracker(Birch())
    feed(tracker, X[(truth < 2) | (np.arange(len(X)) % 25 == 0)])
    assert kinds(tracker) == ["born"]


def test_evidence_is_a_likelihood_ratio_of_shares_that_double_or_halve():
    found = evidence_of_change(np.array([30, 30, 0]), 1000, np.array([0, 45, 10]), 1000)
    assert found == pytest.approx([30 * np.log(2), 0, 10 * np.log(2)])


def test_a_reading_matches_trying_every_bin_and_every_look_back():
    random, rates = np.random.default_rng(0), np.array([300, 2, 200, 90, 9, 5, 1, 3.0])
    start, shares = random.poisson(4 * rates) * 1.0, np.array([0.9, 0.1])
    watch = Watch(2, np.eye(3), 0.9, start.copy(), np.full(8, 2000.0), np.empty((0, 8)))
    blocks = random.poisson(np.where(np.arange(60)[:, None] < 40, rates, rates[::-1])) * 1.0
    blocks[20:22, 1] = 0
    for end in range(1, len(blocks) + 1):
        reading, total = watch.add(blocks[end - 1], 500, shares), start + blocks[:end].sum(axis=0)
        found = []
        for back in range(1, min(end, 32) + 1):
            after, earlier = blocks[end - back : end].sum(axis=0), 2000 + 500 * (end - back)
            found.append(evidence_of_change(total - after, earlier, after, 500 * back).max())
        window = blocks[max(0, end - 2) : end].sum(axis=0)
        missing = shares[window[:2] == 0].max(initial=0)
        expected = max(found), np.argmax(found) + 1, window[-3:].sum(), missing
        assert reading == pytest.approx(expected)


@pytest.mark.parametrize(("method", "width"), [(Birch, 2), (Coolcat, 20)])
def test_batches_and_saving_change_nothing(method, width, tmp_path):
    X, _ = drift(method, width, "split", 9000)
    whole = Tracker(method())
    expected = whole.update(X)
    tracker, labels = Tracker(method()), []
    for part in np.split(X, [2000, 2001, 2008, 4700, 5300]):
        labels.append(tracker.update(part))
        tracker.save(tmp_path / "model")
        tracker = onescan.load(tmp_path / "model")
    assert np.array_equal(np.concatenate(labels), expected)
    assert tracker.events_ == whole.events_ != []
    assert tracker.describe().equals(whole.describe())
    assert tracker.history_.equals(whole.history_)


def test_rows_are_labelled_before_they_are_learnt_in_any_form():
    X, _ = make_drift("steady", 3000)
    frame = pd.DataFrame(X, columns=["x", "y"])
    tracker = Tracker(Birch())
    assert tracker.update(frame[:5]).tolist() == [-1] * 5
    assert tracker.n_clusters_ == 0
    with pytest.raises(InputError, match="no clusters yet"):
        tracker.predict(X)
    assert set(tracker.update(frame[5:200])) == {0, 1, 2}
    expected = tracker.predict(X[200:205])
    rows = [X[200], list(X[201]), dict(frame.iloc[202]), frame[203:204][["y", "x"]], X[204:205]]
    assert [tracker.update(row).item() for row in rows] == expected.tolist()
    assert tracker.update(np.array([[np.nan, 0], X[200]])).tolist() == [-1, expected[0]]
    assert len(tracker.update(X[:0])) == 0
    with pytest.raises(InputError, match="3 features"):
        tracker.update(np.ones((4, 3)))
    assert tracker.n_rows_ == 207


@pytest.mark.parametrize("form", [np.array, list, lambda row: {"x0": row[0], "x1": row[1]}])
def test_row_by_row_is_the_same_as_in_one_batch(form):
    X, _ = make_drift("born", 6000)
    X[4000, 1] = np.nan
    whole, tracker = Tracker(Birch()), Tracker(Birch())
    labels = [tracker.update(X[:2000]), *(tracker.update(form(row)) for row in X[2000:])]
    assert np.array_equal(np.concatenate(labels), whole.update(X))
    assert tracker.events_ == whole.events_ != []


def test_event_rows_count_the_rows_with_gaps_too():
    X, _ = make_drift("born", 16_000)
    X[:4000:2, 0] = np.nan
    tracker = Tracker(Birch())
    labels = tracker.update(X)
    assert tracker.new_events_ == tracker.events_
    assert 0 <= np.argmax(labels == 2) - tracker.events_[0].row < 30


@pytest.mark.parametrize("change", ["steady", "born", "faded"])
@pytest.mark.parametrize(("method", "width"), MODELS)
def test_a_fitted_model_is_watched_from_the_first_row(method, width, change):
    X, _ = drift(method, width, change, 20_000)
    model = method().fit(X[:10_000])
    expected = model.predict(X[10_000:11_000])
    tracker = Tracker(model)
    assert np.array_equal(tracker.update(X[10_000:11_000]), expected)
    tracker.update(X[11_000 : 10_000 + 2 * WINDOW])
    assert kinds(tracker) == [change] * (change != "steady")
    assert model.n_rows_ >= 10_000 or change != "steady"


@pytest.mark.parametrize("timed", [False, True])
def test_with_a_half_life_a_cluster_lingers_before_it_fades(timed):
    X, _ = make_drift("faded", 50_000)
    frame = pd.DataFrame(X[20_000:], columns=["x", "y"])
    model = Birch(half_life=1500)
    if timed:
        frame["when"] = pd.date_range("2024-01-01", periods=len(frame), freq="2s")
        model = Birch(half_life="50min", time_column="when")
    tracker = Tracker(model)
    feed(tracker, frame)
    assert kinds(tracker) == ["faded"]
    assert 4 * 1500 < tracker.events_[0].row - 5000 < 12 * 1500


@pytest.mark.parametrize(("method", "width"), MODELS)
def test_each_models_outlier_rule(method, width):
    X, truth = drift(method, width, "born")
    tracker = Tracker(method())
    tracker.update(X[:8000])
    later, new = X[8000:], truth[8000:] == 2
    outliers, scores = tracker.is_outlier(later), tracker.score_samples(later)
    assert outliers[new].mean() > 0.97
    assert outliers[~new].mean() < 0.13
    assert np.quantile(scores[new], 0.9) < np.quantile(scores[~new], 0.1)


def test_mutual_information_is_as_defined():
    X, _ = make_drift("steady", 400, 20, categorical=True)
    tracker = Tracker(Coolcat(3))
    labels, same = tracker.update(X), X[0] == X
    overall = (same.sum(axis=0) + 1) / (400 + 9)
    within = [(same[labels == c].sum(axis=0) + overall) / (sum(labels == c) + 1) for c in range(3)]
    expected = np.log2(within / overall).sum(axis=1).max()
    assert tracker.score_samples(X[:1]) == pytest.approx([expected], abs=0.01)


def test_the_stream_outlasts_rows_that_the_model_refuses():
    tracker = Tracker(Birch(n_clusters=3))
    with pytest.warns(UserWarning, match="could not be updated"):
        assert set(tracker.update(np.ones((2000, 2)))) == {-1}
    assert set(tracker.update(make_blobs()[0])[-500:]) == {0, 1, 2}


@pytest.mark.parametrize("method", [AutoCluster, Birch])
def test_every_row_of_a_long_stream_enters_the_summary_whatever_the_saves(method, tmp_path):
    X, _ = make_drift("steady", 210_000)
    whole, resumed = Tracker(method()), Tracker(method())
    labels = whole.update(X)
    resumed.update(X[:130_000])
    resumed.save(tmp_path / "model")
    assert np.array_equal(onescan.load(tmp_path / "model").update(X[130_000:]), labels[130_000:])
    # The last refresh came after 256 blocks, and spared the latest.
    assert whole.describe()["size"].sum() == pytest.approx(255 * WINDOW / 2, rel=1e-3)


def test_the_history_stays_short_and_counts_every_row():
    timeline = Timeline()
    for block in range(1, 1001):
        timeline.add(10 * block, [-1, block // 600], [1, 9])
    frame = timeline.frame()
    assert len(frame) <= 256
    assert frame.sum().to_dict() == {-1: 1000, 0: 599 * 9, 1: 401 * 9}
    assert frame.sum(axis=1).cumsum().tolist() == frame.index.tolist()


def test_mistakes_are_named(tmp_path):
    for model in (Clarans(), Birch):
        with pytest.raises(InputError, match="cannot follow"):
            Tracker(model)
    with pytest.raises(InputError, match="window must"):
        Tracker(window=5)
    with pytest.raises(InputError, match="nothing to save"):
        Tracker().save(tmp_path / "model")
