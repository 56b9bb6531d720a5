import copy
from typing import ClassVar

import numpy as np
import pytest
from contract import CountContract, IncrementalContract, NumericContract, same_partition
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_moons

import onescan
from onescan import AutoCluster, InputError
from onescan.datasets import make_blobs, make_customers, make_embeddings, make_populations
from onescan.methods.auto.wide import WideSummary
from onescan.methods.auto.wide.distinct import DistinctRows
from onescan.methods.auto.wide.neighbours import find_neighbours
from onescan.methods.auto.wide.slopes import are_slopes
from onescan.metrics import score
from onescan.records import to_plain


def turned(rows, width, jitter=0.0):
    """The rows, laid at a slant in a space of more columns."""
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(width, width)))[0][: rows.shape[1]]
    return rows @ axes + jitter * random.normal(size=(len(rows), width))


class TestContract(NumericContract, IncrementalContract, CountContract):
    method = AutoCluster
    order_independent = True
    # These use data of their own, in so few columns that they belong to the grid.
    test_passes_scikit_learns_checks = test_one_column_works = None

    def data(self, n_rows=3000, random_state=0):
        X, labels = make_blobs(n_rows, 8)
        if random_state:
            centres = np.array([X[labels == label].mean(axis=0) for label in range(3)])
            X = centres[labels] + np.random.default_rng(random_state).normal(size=X.shape)
        return X, labels

    def test_two_repeated_points_are_two_clusters(self):
        X = np.repeat([[3.0] * 8, [9.0] * 8], 400, axis=0)
        model = self.make().fit(X)
        assert same_partition(model.labels_, np.repeat([0, 1], 400))
        assert np.isfinite(model.score_samples(X)).all()


class TestCosineContract(IncrementalContract, CountContract):
    method = AutoCluster
    settings: ClassVar[dict] = {"metric": "cosine"}
    test_passes_scikit_learns_checks = None

    def data(self, n_rows=3000, random_state=0):
        random, labels = np.random.default_rng(random_state), np.arange(n_rows) % 3
        X = 20 * np.eye(3)[labels] + random.normal(size=(n_rows, 3))
        return X * random.lognormal(size=(n_rows, 1)), labels


CLOUDS = {
    "round in 10": lambda random, n: random.normal(size=(n, 10)),
    "round in 100": lambda random, n: random.normal(size=(n, 100)),
    "correlated": lambda random, n: random.normal(size=(n, 10)) @ random.normal(size=(10, 10)),
    "flat": lambda random, n: turned(10 * random.normal(size=(n, 3)), 100, 1),
    "even box": lambda random, n: random.uniform(size=(n, 6)),
    "heavy tails": lambda random, n: random.standard_t(4, size=(n, 6)),
}


@pytest.mark.parametrize("n_rows", [300, 3000, 30_000])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_is_one_cluster(cloud, n_rows):
    model = AutoCluster().fit(CLOUDS[cloud](np.random.default_rng(0), n_rows))
    assert model.n_clusters_ == 1
    assert np.mean(model.labels_ < 0) < 0.01


def test_touching_gaussians_are_told_apart():
    X, truth = make_blobs(6000, 16, 10, separation=5)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 10
    assert score(truth, model.labels_) > 0.95


@pytest.mark.xfail(reason="the arms stay one cluster", strict=True)
def test_classes_of_unlike_shape_need_no_valley():
    # Two arms that meet at their thickest ends, as an L.
    random, truth = np.random.default_rng(0), np.arange(1000) % 2
    X = random.normal(size=(1000, 6))
    X[np.arange(1000), truth] += np.abs(random.normal(0, 8, 1000))
    assert score(truth, AutoCluster(scale=False).fit_predict(X)) > 0.4


@pytest.mark.parametrize(
    ("load", "least"), [(load_digits, 0.75), (load_wine, 0.7), (load_breast_cancer, 0.7)]
)
def test_real_classes_that_touch_are_found(load, least):
    X, truth = load(return_X_y=True)
    assert score(truth, AutoCluster().fit_predict(X)) > least


def test_bent_clusters_stay_whole():
    X, truth = make_moons(3000, noise=0.05, random_state=0)
    assert score(truth, AutoCluster().fit_predict(turned(X, 10, 0.02))) > 0.99


@pytest.mark.parametrize("n_rows", [3000, 50_000])
def test_background_is_noise(n_rows):
    X, truth = make_blobs(n_rows, 10, 6, noise=0.1)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 6
    assert score(truth, model.labels_) > 0.99
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("width", "apart"), [(10, 25), (50, 40)])
def test_a_wide_cloud_beside_tight_ones_is_a_cluster(width, apart):
    random, truth = np.random.default_rng(0), np.arange(4000) % 4
    centres = random.normal(size=(4, width)) * apart / np.sqrt(2 * width)
    X = random.normal(centres[truth], np.array([0.3, 0.6, 1, 4])[truth, None])
    assert score(truth, AutoCluster().fit_predict(X)) > 0.98


def test_embeddings_of_no_topic_are_noise():
    X, truth = make_embeddings(6000, 256, 12, noise=0.2)
    model = AutoCluster(metric="cosine").fit(X)
    assert model.n_clusters_ == 12
    assert score(truth, model.labels_) > 0.95


def test_a_ring_about_tight_clouds_is_a_cluster():
    random, truth = np.random.default_rng(0), np.arange(3000) % 3
    angles = random.uniform(0, 2 * np.pi, 3000)
    ring = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.where(truth[:, None] == 0, ring, np.array([[0, 0], [-2, 0], [2, 0]])[truth])
    assert score(truth, AutoCluster().fit_predict(turned(X, 10, 0.3))) > 0.99


def test_lone_rows_are_noise():
    X, truth = make_blobs(3000, 8)
    labels = AutoCluster().fit_predict(np.vstack([X, 200 * np.eye(8)[:4]]))
    assert same_partition(labels, np.append(truth, [-1] * 4))


@pytest.mark.parametrize("order", ["shuffled", "rare first", "rare last"])
def test_a_population_too_rare_for_the_kept_rows_is_found(order):
    X, truth = make_populations(400_000, n_rare=60)
    if order != "shuffled":
        rows = np.argsort(truth if order == "rare last" else -truth, kind="stable")
        X, truth = X[rows], truth[rows]
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 9
    assert np.mean(model.labels_[truth == 8] == 8) >= 0.9
    assert np.mean(truth[model.labels_ == 8] == 8) >= 0.9
    assert model.describe()["size"].tolist() == pytest.approx(np.bincount(truth), rel=0.1)
    assert 0.2 < model.membership_strength(X[truth == 8]).mean() < 0.8


def test_sizes_count_a_much_repeated_row():
    X, truth = make_blobs(40_000, 8, 2)
    X = np.vstack([X, np.repeat(X[truth == 0][:1], 30_000, axis=0)])
    assert AutoCluster().fit(X).describe()["size"].tolist() == pytest.approx([50_000, 20_000])


@pytest.mark.parametrize("n_rows", [3000, 40_000])
def test_units_do_not_decide(n_rows):
    X, truth = make_blobs(n_rows, 8, 4, separation=10)
    X *= 10.0 ** np.arange(-3, 5)
    for scale in ("auto", True):
        model = AutoCluster(scale=scale).fit(X)
        assert score(truth, model.labels_) > 0.99
    centre = model.describe().filter(like="_centre").to_numpy()[0]
    assert (np.abs(centre - X[model.labels_ == 0].mean(axis=0)) < 0.1 * X.std(axis=0)).all()
    assert score(truth, AutoCluster(scale=False).fit_predict(X)) < 0.9


def test_cosine_ignores_length_and_calls_zero_rows_noise():
    X, truth = make_embeddings(3000, 96, 12)
    X *= np.random.default_rng(0).lognormal(0, 2, (3000, 1))
    X[:50], truth[:50] = 0, -1
    model = AutoCluster(metric="cosine").fit(X)
    assert model.n_clusters_ == 12
    assert score(truth, model.labels_) > 0.98
    assert (model.labels_[:50] == -1).all()
    with pytest.raises(InputError, match="no direction"):
        AutoCluster(metric="cosine").fit(X[:50])


@pytest.mark.parametrize("n_rows", [600, 20_000])
def test_cosine_in_two_columns_finds_bearings(n_rows):
    random, truth = np.random.default_rng(0), np.arange(n_rows) % 4
    angles = random.normal(truth * np.pi / 2, 0.1)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(1, 9, (n_rows, 1))
    assert score(truth, AutoCluster(metric="cosine").fit_predict(X)) > 0.98


@pytest.fixture(scope="module")
def nested():
    """Two far families, of groups of 900 and 600 rows, and of 300 and 40."""
    truth = np.repeat(np.arange(4), [900, 600, 300, 40])
    centres = np.zeros((4, 8))
    centres[:, 0], centres[:, 1] = [0, 0, 60, 60], [0, 15, 0, 15]
    X = np.random.default_rng(0).normal(centres[truth])
    return X, truth, AutoCluster(scale=False).fit(X)


class TestCuts:
    def test_a_coarser_cut_joins_the_nearest(self, nested):
        X, truth, model = nested
        assert same_partition(model.recut(n_clusters=2).predict(X), truth // 2)
        assert same_partition(model.labels_, truth)

    @pytest.mark.parametrize("count", [1, 3, 4, 9, 60])
    def test_a_recut_equals_a_fit_with_those_settings(self, nested, count):
        X, _, model = nested
        labels = model.recut(n_clusters=count).predict(X)
        assert set(labels) - {-1} == set(range(count))
        assert np.array_equal(labels, AutoCluster(count, scale=False).fit_predict(X))

    def test_a_recut_can_be_undone(self, nested):
        X, _, model = nested
        assert np.array_equal(model.recut(n_clusters=2).recut().predict(X), model.labels_)

    def test_a_group_below_the_least_size_is_noise(self, nested):
        X, truth, model = nested
        labels = model.recut(min_cluster_size=100).predict(X)
        assert same_partition(labels, np.where(truth == 3, -1, truth))
        nothing = model.recut(min_cluster_size=5000)
        assert nothing.n_clusters_ == len(nothing.describe()) == 0
        assert (nothing.predict(X) == -1).all()

    def test_a_small_least_size_admits_a_small_group(self, nested):
        X = np.vstack([nested[0], np.random.default_rng(0).normal(-40, 1, (4, 8))])
        assert AutoCluster(scale=False).fit_predict(X)[-4:].tolist() == [-1] * 4
        assert AutoCluster(min_cluster_size=4, scale=False).fit_predict(X)[-4:].tolist() == [4] * 4

    def test_the_hierarchy_holds_the_clusters(self, nested):
        tree = nested[2].hierarchy_
        assert is_valid_linkage(tree.to_linkage())
        assert (np.diff(tree.heights) >= 0).all()
        assert sorted(np.bincount(tree.cut(4), tree.leaf_sizes)) == [40, 300, 600, 900]

    def test_a_loaded_model_cuts_alike(self, nested, tmp_path):
        X, _, model = nested
        model.save(tmp_path / "model")
        loaded = onescan.load(tmp_path / "model")
        assert np.array_equal(loaded.recut(6).predict(X), model.recut(6).predict(X))


@pytest.mark.parametrize("n_rows", range(1, 26, 3))
def test_few_rows_give_every_count_of_clusters(n_rows):
    X = np.random.default_rng(n_rows).normal(size=(n_rows, 70))
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 1
    for count in range(1, n_rows + 1):
        assert set(model.recut(count).predict(X)) - {-1} == set(range(count))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "haversine"}, "two columns, but the input has 8"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"scale": "yes"}, "scale must be one of"),
        ({"min_cluster_size": 0}, "min_cluster_size must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        AutoCluster(**settings).fit(make_blobs(100, 8)[0])


def test_the_least_budget_named_works_and_is_kept():
    X, truth = make_blobs(60_000, 32, 4)
    with pytest.raises(InputError, match="at least") as refusal:
        AutoCluster(memory_limit="10KB").fit(X)
    least = str(refusal.value).split("'")[-2]
    assert score(truth, AutoCluster(memory_limit=least).fit_predict(X)) > 0.99
    summary = WideSummary.empty(32, least, "euclidean", "auto")
    for part in np.split(X, 60):
        summary.add(part)
        to_plain(summary, arrays := {})
        assert sum(array.nbytes for array in arrays.values()) <= 1024 * int(least[:-2])


@pytest.mark.parametrize("n_distinct", [50, 90, 3000])
def test_kept_rows_ignore_order_and_sharing(n_distinct):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_distinct, 5))[random.integers(n_distinct, size=5000)]
    whole, merged = DistinctRows(80, 60), DistinctRows(80, 60)
    whole.add(X)
    for rows in np.array_split(X[::-1], 40):
        part = merged.spawn()
        part.add(rows)
        merged.merge(part)
    rows, weights = copy.deepcopy(whole).settled()
    assert len(rows) == (50 if n_distinct == 50 else 60)
    assert weights.tolist() == (cdist(rows, X) == 0).sum(axis=1).tolist()
    for mine, theirs in zip(whole.settled(), merged.settled(), strict=True):
        assert np.array_equal(mine, theirs)


@pytest.mark.parametrize(("n_rows", "least_found"), [(21, 1), (100, 1), (1500, 1), (5000, 0.95)])
@pytest.mark.parametrize("tied", [False, True])
def test_neighbours_match_a_table_of_all_distances(n_rows, least_found, tied):
    X, _ = make_blobs(n_rows, 6, 5)
    X = np.rint(X) if tied else X
    indices, distances = find_neighbours(X, 20, None)
    table = cdist(X[:500], X)
    np.fill_diagonal(table, np.inf)
    np.testing.assert_allclose(np.take_along_axis(table, indices[:500], 1), distances[:500])
    farthest = np.sort(table)[:, 19:20] * (1 + 1e-9)
    assert np.mean(distances[:500] <= farthest) >= least_found
    assert (np.diff(np.sort(indices)) > 0).all()


def test_ages_and_counts_do_not_make_a_cluster_for_each_value():
    table, truth = make_customers(20_000)
    model = AutoCluster().fit(table)
    assert model.n_clusters_ <= 6
    assert score(truth, model.labels_) > 0.55


@pytest.mark.parametrize(("n_rows", "width"), [(100_000, 12), (600_000, 4), (600_000, 6)])
def test_the_arms_of_heavy_tails_are_no_clusters(n_rows, width):
    random = np.random.default_rng(width)
    truth = random.integers(5, size=n_rows)
    X = random.standard_t(2, (n_rows, width)) + make_blobs(5, width, 5)[0][truth]
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 5
    assert score(truth, model.labels_) > 0.96


def test_a_broad_cluster_beside_a_tight_one_is_no_tail():
    truth = np.repeat([0, 1, 2], [10_000, 10_000, 1000])
    X = np.random.default_rng(3).normal(size=(len(truth), 20)) * np.array([[1], [1], [3]])[truth]
    X[:, :2] += np.array([[0, 0], [0, 14], [8, 0]])[truth]
    assert np.mean(AutoCluster().fit_predict(X)[truth == 2] == 2) > 0.8


@pytest.mark.parametrize("n_kinds", [3, 8, 30])
def test_a_few_much_repeated_rows_are_a_cluster_each(n_kinds):
    random = np.random.default_rng(n_kinds)
    truth = random.integers(n_kinds, size=5000)
    assert score(truth, AutoCluster().fit_predict(random.normal(size=(n_kinds, 12))[truth])) == 1


def test_other_topics_do_not_fill_the_valley_beside_a_small_one():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(22), [60, 2000] + [150] * 20)
    centres = random.normal(size=(22, 384))
    # The other topics are far from both, but spread all along the way between them.
    centres[2:] = 0.6 * centres[2:] + np.linspace(centres[0], centres[1], 20)
    points, weights = centres[groups] + random.normal(size=(len(groups), 384)), np.ones(len(groups))
    assert not are_slopes(points, weights, 0 * weights, groups, [(points, weights)]).any()


def test_a_small_segment_beside_a_large_one_is_no_tail():
    table, truth = make_customers(100_000, random_state=41)
    labels = AutoCluster().fit_predict(table)
    smallest = labels[truth == np.bincount(truth).argmin()]
    assert np.mean(smallest == labels.max()) > 0.8
