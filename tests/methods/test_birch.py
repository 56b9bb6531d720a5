import re
from typing import ClassVar

import numpy as np
import pytest
import sklearn.cluster
from contract import CountContract, IncrementalContract, NumericContract
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

import onescan
from onescan import Birch, InputError
from onescan.datasets import make_birch, make_blobs
from onescan.metrics import score, weighted_diameter


class TestBirch(NumericContract, IncrementalContract, CountContract):
    method = Birch
    expected_failures: ClassVar = {
        "check_sample_weight_equivalence_on_dense_data": (
            "the check shuffles the rows, and transform's columns follow their order"
        )
    }


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("name", ["DS1", "DS2", "DS3"])
def test_the_papers_sets_come_out_as_tight_as_generated(name, ordered):
    X, truth = make_birch(name, ordered=ordered, random_state=11)
    actual = weighted_diameter(X, truth)
    assert actual == (pytest.approx(3.26, abs=0.6) if name == "DS3" else pytest.approx(2, abs=0.02))
    assert weighted_diameter(X, Birch(n_clusters=100).fit_predict(X)) <= 1.03 * actual


@pytest.mark.parametrize("ordered", [False, True])
def test_the_count_is_found(ordered):
    assert 98 <= Birch().fit(make_birch(ordered=ordered, random_state=12)[0]).n_clusters_ <= 102


@pytest.mark.parametrize("shape", [(200, 1), (2000, 2), (50_000, 2), (5000, 10), (3000, 100)])
def test_rows_without_groups_are_one_cluster(shape):
    random = np.random.default_rng(0)
    for X in (random.normal(size=shape), random.uniform(size=shape), random.poisson(9, shape)):
        assert Birch().fit(X).n_clusters_ == 1


@pytest.mark.parametrize("n_rows", [3000, 20_000, 200_000])
@pytest.mark.parametrize(("width", "radial"), [(1, False), (2, False), (2, True), (6, False)])
def test_heavy_tails_are_no_clusters(n_rows, width, radial):
    random, truth = np.random.default_rng(3), np.arange(n_rows) % 5
    scales = np.sqrt(2 / random.chisquare(2, (n_rows, 1 if radial else width)))
    centres = make_blobs(5, width, 5)[0]
    model = Birch().fit(centres[truth] + scales * random.normal(size=(n_rows, width)))
    assert model.n_clusters_ == 5
    assert score(truth, model.labels_) > 0.95
    assert cdist(centres, model.cluster_centers_).min(axis=1).max() < 1


@pytest.mark.parametrize("width", [2, 10])
@pytest.mark.parametrize(("n_far", "spread"), [(10, 1), (30, 5)])
def test_a_small_group_beyond_the_tails_is_a_cluster(width, n_far, spread):
    random = np.random.default_rng(4)
    far = random.normal(100, spread, (n_far, width))
    labels = Birch().fit_predict(np.vstack([far, random.standard_t(3, (3000, width))]))
    assert labels.tolist() == [1] * n_far + [0] * 3000


@pytest.mark.parametrize(
    "settings",
    [
        *({"distance": f"D{number}"} for number in range(1, 5)),
        {"criterion": "radius"},
        {"linkage": "D2"},
        {"threshold_rule": "regression"},
        {"outlier_store": False, "delay_splits": False, "merge_refinement": False},
        {"branching_factor": 3},
        {"threshold": 0.01},
        {"refine_passes": 2},
    ],
    ids=str,
)
def test_every_variant_finds_the_blobs(settings):
    X, truth = make_blobs(20_000, 3, 6, separation=12)
    model = Birch(max_entries=200, **settings).fit(X)
    assert score(truth, model.labels_) > 0.99
    assert len(model.subcluster_centers_) <= 200
    assert model.subcluster_sizes_.sum() == len(X)


@pytest.mark.parametrize("weight", [1e-6, 30, 1e9])
@pytest.mark.parametrize("n_rows", [600, 6000])
def test_the_unit_of_weight_does_not_change_the_count(n_rows, weight):
    assert (
        Birch().fit(make_blobs(n_rows)[0], sample_weight=np.full(n_rows, weight)).n_clusters_ == 3
    )


def test_clusters_closer_than_their_width_stay_apart_in_many_columns():
    X, truth = make_blobs(40_000, 100, 6, separation=9)
    assert score(truth, Birch(n_clusters=6).fit_predict(X)) > 0.99


def test_noise_in_many_columns_does_not_join_clusters():
    X, truth = make_blobs(100_000, 16, 30, noise=0.1, random_state=5)
    assert score(truth[truth >= 0], Birch(n_clusters=30).fit_predict(X)[truth >= 0]) > 0.99


def test_refining_puts_each_centre_at_the_mean_of_its_rows():
    X, _ = make_blobs(separation=5)
    model = Birch(n_clusters=3, max_entries=16, refine_passes=8).fit(X)
    means = [X[model.labels_ == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    with pytest.raises(InputError, match="generator"):
        Birch(refine_passes=1).fit(iter([X]))


def test_near_equal_clusters_are_numbered_by_their_counted_rows():
    model = Birch(n_clusters=100).fit(make_birch()[0])
    sizes = np.bincount(model.labels_).tolist()
    assert sizes == sorted(sizes, reverse=True) == model.describe()["size"].tolist()


def test_the_least_budget_named_is_enough():
    X, truth = make_blobs(20_000, 8, 30)
    with pytest.raises(InputError, match="at least") as refusal:
        Birch(n_clusters=30, memory_limit="1KB").fit(X)
    least = re.search(r"at least '(\w+)'", str(refusal.value))[1]
    assert score(truth, Birch(n_clusters=30, memory_limit=least).fit_predict(X)) > 0.99


class TestAsScikitLearns:
    X, truth = make_blobs(600)

    def test_its_documented_example(self):
        X = [[0, 1], [0.3, 1], [-0.3, 1], [0, -1], [0.3, -1], [-0.3, -1]]
        assert Birch(threshold=0.5, n_clusters=None).fit(X).predict(X).tolist() == [0] * 3 + [1] * 3

    def test_a_threshold_means_the_same(self):
        settings = {"threshold": 0.8, "branching_factor": 50, "n_clusters": None}
        ours, theirs = Birch(**settings).fit(self.X), sklearn.cluster.Birch(**settings).fit(self.X)
        np.testing.assert_allclose(ours.subcluster_centers_, theirs.subcluster_centers_)
        assert score(theirs.labels_, ours.labels_) == 1

    def test_transform_and_subcluster_labels_give_the_labels(self):
        model = Birch(threshold=0.5, n_clusters=3)
        distances = model.fit_transform(self.X)
        np.testing.assert_allclose(distances, cdist(self.X, model.subcluster_centers_))
        assert np.array_equal(model.subcluster_labels_[distances.argmin(axis=1)], model.labels_)
        assert model.get_feature_names_out()[-1] == f"birch{distances.shape[1] - 1}"

    def test_an_estimator_may_cluster_the_subclusters(self, tmp_path):
        model = Birch(n_clusters=sklearn.cluster.AgglomerativeClustering(3)).fit(self.X)
        assert score(self.truth, model.labels_) == 1
        with pytest.raises(InputError, match="estimator"):
            model.save(tmp_path / "model")

    def test_partial_fit_without_rows_clusters_again(self):
        model = Birch(n_clusters=None).partial_fit(self.X)
        assert model.n_clusters_ == 600
        model.set_params(n_clusters=3).partial_fit()
        assert score(self.truth, model.predict(self.X)) == 1
        assert model.cluster_ids_.tolist() == [0, 1, 2]

    def test_labels_may_be_skipped(self):
        model = Birch(compute_labels=False)
        assert score(self.truth, model.fit_predict(self.X)) == 1
        assert not hasattr(model, "labels_")

    def test_too_few_subclusters_is_a_warning(self):
        with pytest.warns(ConvergenceWarning, match="threshold"):
            assert Birch(threshold=1e4, n_clusters=3).fit(self.X).n_clusters_ == 1


class TestOutliers:
    @pytest.mark.parametrize("rate", [0.05, 0.01, 0.001])
    @pytest.mark.parametrize(("n_rows", "width"), [(200_000, 2), (30_000, 10), (4000, 3)])
    def test_false_outliers_come_at_the_promised_rate(self, n_rows, width, rate):
        random = np.random.default_rng(width)
        shapes = random.normal(size=(8, width, width)) * random.uniform(0.7, 1.4, (8, 1, 1))
        centres = make_blobs(8, width, 8, separation=100 * width**0.5)[0]

        def draw(count):
            rows = centres[:, None] + random.normal(size=(8, count // 8, width)) @ shapes
            return random.permutation(rows.reshape(-1, width))

        model = Birch(n_clusters=8, outlier_rate=rate).fit(draw(n_rows))
        share = np.mean(model.predict(draw(200_000)) == -1)
        assert share == pytest.approx(rate, rel=0.25 if n_rows > 10_000 else 0.5)

    def test_clusters_with_few_rows_a_column_keep_near_the_rate(self):
        X, _ = make_blobs(23_000, 60, 10, separation=40)
        model = Birch(n_clusters=10, outlier_rate=0.01).fit(X[:3000])
        assert 0.005 < np.mean(model.predict(X[3000:]) == -1) < 0.02

    @pytest.mark.parametrize("n_clusters", [5, "auto"])
    @pytest.mark.parametrize("n_rows", [3000, 100_000])
    def test_background_noise_is_found_and_takes_no_cluster(self, n_clusters, n_rows, tmp_path):
        X, truth = make_blobs(n_rows, 3, 5, noise=0.1)
        model = Birch(n_clusters=n_clusters, outlier_rate=0.001).fit(X)
        assert model.n_clusters_ == 5
        assert score(truth, model.labels_) > 0.98
        model.save(tmp_path / "model")
        assert np.array_equal(onescan.load(tmp_path / "model").predict(X), model.labels_)

    @pytest.mark.parametrize(("width", "count", "noise"), [(2, 10, 0.05), (2, 5, 0.3)])
    def test_noise_neither_splits_a_cluster_nor_rings_it(self, width, count, noise):
        X, _ = make_blobs(50_000, width, count, noise=noise)
        assert Birch(outlier_rate=0.001).fit(X).n_clusters_ == count

    @pytest.mark.parametrize("n_clusters", [3, "auto"])
    def test_a_wide_cluster_is_no_noise(self, n_clusters):
        truth = np.arange(6000) % 3
        offsets = np.random.default_rng(0).normal(size=(6000, 2))
        X = np.array([[0, 0], [20, 0], [90, 90]])[truth] + offsets * np.c_[[1, 1, 12]][truth]
        assert score(truth, Birch(n_clusters=n_clusters, outlier_rate=0.001).fit_predict(X)) > 0.99

    def test_none_are_labelled_unless_asked_for(self):
        assert Birch(n_clusters=3).fit_predict(make_blobs(noise=0.1)[0]).min() == 0

    @pytest.mark.parametrize("value", [0, 0.1, 2024.7])
    @pytest.mark.parametrize("width", [1, 2])
    def test_a_constant_column_adds_no_clusters(self, width, value):
        truth = np.arange(6000) % 3
        X = np.random.default_rng(0).normal(size=(len(truth), width)) + 20 * truth[:, None]
        labels = Birch().fit_predict(np.column_stack([X, np.full(len(X), value)]))
        assert score(truth, labels) > 0.99

    def test_three_values_much_repeated_are_three_clusters(self):
        truth = np.arange(900) % 3
        assert score(truth, Birch().fit_predict(truth[:, None])) == 1

    def test_constant_columns_and_repeated_rows_are_no_outliers(self):
        X = np.repeat([[0.1, 3.3], [0.1, 9.9]], 400, axis=0)
        model = Birch(outlier_rate=0.01).fit(X)
        assert np.bincount(model.labels_ + 1).tolist() == [0, 400, 400]
        assert model.predict([[0.1, 5.0]]) == -1
