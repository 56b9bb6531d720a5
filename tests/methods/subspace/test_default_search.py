"""What Clique and Mafia find with no arguments."""

import numpy as np
import pytest
from scipy.special import ndtri

from onescan import Clique, Mafia
from onescan.datasets import make_blobs, make_boxes
from onescan.metrics import score

pytestmark = pytest.mark.parametrize("method", [Clique, Mafia])


def assert_recovers(model, X, labels, subspaces, least_f1=0.95):
    assert sorted(cluster.dimensions for cluster in model.fit(X).clusters_) == sorted(subspaces)
    members = model.membership(X).toarray()
    for label in range(len(subspaces)):
        true = labels == label
        assert (2 * members[true].sum(0) / (members.sum(0) + true.sum())).max() >= least_f1


@pytest.mark.parametrize("seed", range(4))
def test_boxes_are_reported_once_in_exactly_their_columns(method, seed):
    assert_recovers(method(), *make_boxes(10_000, 30, random_state=seed))


def test_one_group_in_three_of_eight_columns(method):
    X = np.random.default_rng(0).random((3000, 8))
    X[:600, [0, 2, 5]] = np.random.default_rng(1).normal([0.3, 0.5, 0.8], 0.02, (600, 3))
    assert_recovers(method(), X, np.where(np.arange(3000) < 600, 0, -1), [(0, 2, 5)], 0.93)


def test_clusters_in_20_to_40_columns(method):
    assert_recovers(method(), *make_boxes(4000, 60, dimensions=(20, 40)))


def test_few_rows_in_200_columns(method):
    assert_recovers(method(memory_limit="8MB"), *make_boxes(2000, 200))


def test_a_cluster_within_another_in_more_columns_hides_neither(method):
    X = np.random.default_rng(0).random((10_000, 8))
    X[:4000, :3] = 0.3 + X[:4000, :3] / 10
    X[:1500, 3:6] = 0.6 + X[:1500, 3:6] / 10
    model = method().fit(X)
    assert [cluster.dimensions for cluster in model.clusters_] == [(0, 1, 2), (0, 1, 2, 3, 4, 5)]
    assert model.membership(X[:1500]).toarray().all(axis=1).mean() > 0.97
    assert (model.labels_[:1500] == 1).mean() > 0.97


@pytest.mark.parametrize("shape", [(300, 30), (20_000, 30)])
def test_uniform_rows_hold_no_cluster(method, shape):
    model = method().fit(np.random.default_rng(0).random(shape))
    assert model.clusters_ == []
    assert set(model.labels_) == {-1}
    assert model.describe().empty


def test_far_strays_do_not_squeeze_the_grid(method):
    X, labels, subspaces = make_boxes(10_000, 10)
    X[:10] += 1e6 * np.eye(10)
    assert_recovers(method(), X, labels, subspaces)


def test_row_order_and_spilling_to_disk_change_nothing(method):
    X, labels, _ = make_boxes(40_000, 12, width=(0.1, 0.3))
    X = X.round(2)
    clusters = method().fit(X).clusters_
    assert method().fit(X[np.argsort(labels)]).clusters_ == clusters
    assert method(memory_limit="600KB").fit(X[np.argsort(X[:, 0])]).clusters_ == clusters


def test_the_full_listing_holds_the_projections(method):
    X = np.random.default_rng(0).random((10_000, 6))
    X[:3000, :3] = 0.42 + X[:3000, :3] / 20
    listed = {cluster.dimensions for cluster in method(maximal=False).fit(X).clusters_}
    assert listed == {(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)}


SHAPES = {
    "normal": ndtri,
    "exponential": lambda X: -np.log1p(-X),
    "lognormal": lambda X: np.exp(ndtri(X)),
    "pareto": lambda X: 1 / (1 - X),
    "counts": lambda X: np.floor(1 / (1 - X) ** 1.5),
    "ratings": lambda X: np.round(4 * X),
    "tenths": lambda X: ndtri(X).round(1).astype(np.float32),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_independent_columns_of_any_shape_hold_no_cluster(method, shape):
    X = SHAPES[shape](np.random.default_rng(0).random((20_000, 8)))
    assert method().fit(X).clusters_ == []


@pytest.mark.parametrize("shape", ["normal", "exponential", "lognormal", "pareto"])
def test_boxes_are_found_in_bells_and_long_tails(method, shape):
    X, labels, subspaces = make_boxes(10_000, 20, 3, noise=0.3)
    assert_recovers(method(), SHAPES[shape](X), labels, subspaces, 0.9)


def test_the_bell_beneath_a_cluster_is_no_cluster(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 8))
    X[:6000, :4] = random.normal([-1.5, 0, 1, 2], 0.1, (6000, 4))
    assert_recovers(method(), X, np.where(np.arange(len(X)) < 6000, 0, -1), [(0, 1, 2, 3)])


def test_a_cluster_in_one_column_beside_one_in_two(method):
    random = np.random.default_rng(0)
    X, labels = random.random((600, 3)), np.repeat([0, 1], [400, 200])
    X[:400, 2], X[400:, 1:] = random.normal(0.8, 0.001, 400), random.normal(0.3, 0.001, (200, 2))
    assert_recovers(method(), X, labels, [(2,), (1, 2)])


def test_a_missing_value_costs_a_row_only_the_clusters_in_that_column(method):
    X, labels, subspaces = make_boxes(5000, 12, 3)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    for label, columns in enumerate(subspaces):
        labels[(labels == label) & np.isnan(X[:, columns]).any(axis=1)] = -1
    assert_recovers(method(), X, labels, subspaces)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_fractional_weights_are_relative(method, scale):
    X, _, subspaces = make_boxes(3000, 12, 3)
    weights = scale * np.random.default_rng(0).lognormal(size=len(X))
    model = method().fit(X, sample_weight=weights)
    assert sorted(cluster.dimensions for cluster in model.clusters_) == sorted(subspaces)
    sizes = [cluster.size for cluster in model.clusters_]
    assert sizes == pytest.approx(weights @ model.membership(X))


def test_a_repeated_table_has_the_clusters_of_one_copy(method):
    X, truth = make_blobs(300, 6, 5)
    copies = np.random.default_rng(0).integers(50, 150, len(X))
    model = method().fit(X.repeat(copies, axis=0))
    assert score(truth, model.predict(X)) > 0.95
    assert [cluster.size for cluster in model.clusters_] == (copies @ model.membership(X)).tolist()
    assert method().fit(X, sample_weight=copies).clusters_ == model.clusters_
    noise = np.random.default_rng(1).random((300, 6))
    assert method().fit(noise.repeat(copies, axis=0)).n_clusters_ == 0


def test_a_few_dozen_points_much_repeated_are_told_apart(method):
    random = np.random.default_rng(0)
    truth = random.integers(30, size=20_000)
    # Counted once each they make some ten clusters. Points in touching bins are joined.
    assert score(truth, method().fit_predict(random.uniform(0, 100, (30, 4))[truth])) > 0.9


def test_rows_that_are_equal_by_chance_all_count(method):
    X = np.random.default_rng(0).integers(10, size=(50_000, 2))
    X[:1500] = 3, 6
    assert np.array_equal(method().fit_predict(X), np.where((X == [3, 6]).all(axis=1), 0, -1))


def test_long_fringes_that_meet_join_no_clusters(method):
    truth = np.arange(50_000) % 5
    X = np.random.default_rng(0).standard_t(2, (len(truth), 6)) + make_blobs(5, 6, 5)[0][truth]
    labels = method().fit_predict(X)
    assert sorted(np.median(labels[truth == group]) for group in range(5)) == [0, 1, 2, 3, 4]
