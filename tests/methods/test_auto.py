import numpy as np
import pytest
from contract import CountContract, DensityContract, IncrementalContract, same_partition
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from sklearn.datasets import make_circles, make_moons

from onescan import AutoCluster, InputError
from onescan.datasets import best_shape_labels, make_blobs, make_shapes
from onescan.metrics import score


class TestContract(DensityContract, IncrementalContract, CountContract):
    method = AutoCluster
    order_independent = True


def groups_of(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.mark.parametrize("n_rows", [5000, 20_000, 1_000_000])
@pytest.mark.parametrize("noise", [0.05, 0.1])
def test_shapes_in_noise_score_as_the_true_densities_allow(n_rows, noise):
    X, truth = make_shapes(n_rows, noise=noise, random_state=3)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 7
    assert score(truth, model.labels_) > score(truth, best_shape_labels(X, noise=noise)) - 0.02


@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal", "laplace"])
@pytest.mark.parametrize("shape", [(1000, 1), (1000, 2), (1000, 4), (200_000, 2), (50_000, 3)])
def test_one_hump_is_one_cluster(kind, shape, random):
    model = AutoCluster().fit(getattr(random, kind)(size=shape))
    assert model.n_clusters_ == 1


@pytest.mark.parametrize(
    "make", [make_moons, lambda n, **rest: make_circles(n, factor=0.5, **rest)]
)
def test_curved_clusters(make):
    X, truth = make(600, noise=0.05, random_state=0)
    assert score(truth, AutoCluster().fit_predict(X)) > 0.99


def test_small_moons_are_not_taken_for_bells():
    X, truth = make_moons(150, noise=0.05, random_state=0)
    assert score(truth, AutoCluster().fit_predict(X)) == 1


@pytest.mark.parametrize(("distance", "spread"), [(30, 8), (60, 15)])
def test_a_thin_cluster_off_to_one_side_is_no_background(distance, spread):
    truth = np.repeat([0, 1, 2], [2500, 2500, 60])
    X = (
        np.random.default_rng(0).normal(size=(len(truth), 2))
        * np.array([[1], [1], [spread]])[truth]
    )
    labels = AutoCluster().fit_predict(X + np.array([[0, 0], [0, 14], [distance, 0]])[truth])
    assert np.mean(labels[truth == 2] == 2) > 0.7


@pytest.mark.parametrize(("n_rows", "n_noise"), [(10_000, 70), (10_000, 150), (200_000, 100)])
@pytest.mark.parametrize("width", [2, 3])
def test_a_few_dozen_scattered_rows_are_noise_and_not_small_clusters(n_rows, n_noise, width):
    X, truth = make_blobs(n_rows, width, noise=n_noise / n_rows, random_state=40)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_[truth < 0] < 0) > 0.6
    assert np.mean(model.labels_[truth >= 0] < 0) < 0.002


def test_a_sparse_shell_round_a_core_is_a_cluster_and_not_noise(random):
    shell = random.normal(size=(500, 3))
    shell *= 12 / np.linalg.norm(shell, axis=1, keepdims=True)
    X, truth = groups_of(shell, random.normal(size=(500, 3)))
    assert score(truth, AutoCluster().fit_predict(X)) > 0.99


def test_overlapping_blobs_are_told_apart(random):
    X, truth = groups_of(*(random.normal([3.8 * at, 0], size=(300, 2)) for at in range(3)))
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 3
    assert score(truth, model.labels_) > 0.85


@pytest.mark.parametrize("n_rare", [8, 40, 300])
def test_a_rare_distant_group_is_found(n_rare, random):
    X, _ = groups_of(random.normal(size=(300_000, 2)), random.normal(12, 0.05, (n_rare, 2)))
    labels = AutoCluster().fit_predict(X)
    assert np.array_equal(np.flatnonzero(labels == 1), np.arange(300_000, len(X)))


def test_hot_spots_stand_out_from_a_city_whose_tails_surround_them(random):
    city = random.normal(size=(200_000, 2)) / np.sqrt(random.chisquare(2, (200_000, 1)) / 2)
    spots = np.array([[0, 0], [4, 1], [-7, 3], [2, -12]])
    X, _ = groups_of(city, *(random.normal(spot, 0.1, (4000, 2)) for spot in spots[1:]))
    assert sorted(AutoCluster().fit(X).predict(spots)) == [0, 1, 2, 3]


@pytest.mark.parametrize(("side", "apart"), [(10, 4.5), (18, 6)])
def test_crowded_blobs_are_found_with_more_points(side, apart, random):
    truth = random.integers(side**2, size=1000 * side**2)
    X = random.normal(apart * np.column_stack(np.divmod(truth, side)))
    assert AutoCluster().fit(X).n_clusters_ == pytest.approx(side**2, rel=0.02)


def test_spirals_that_fade_outwards_are_not_taken_for_bells():
    turns = np.linspace(0.04, 1, 110) ** 1.2 * 6.5
    arms = [(2 + turns) * np.exp(1j * (turns + 2 * np.pi * at / 3)) for at in range(3)]
    X, truth = groups_of(*(np.column_stack([arm.real, arm.imag]) for arm in arms))
    assert score(truth, AutoCluster().fit_predict(X)) == 1


def test_hundreds_of_clusters_are_found_in_pooled_rows():
    X, truth = make_blobs(120_000, 2, 300, separation=8)
    model = AutoCluster().fit(X)
    assert model.n_clusters_ == 300
    assert score(truth, model.labels_) > 0.98


@pytest.mark.parametrize("n_rows", [5000, 100_000])
def test_order_origin_and_units_keep_the_answer(n_rows, random):
    X, _ = make_shapes(n_rows)
    labels, order = AutoCluster().fit_predict(X), random.permutation(n_rows)
    assert same_partition(labels[order], AutoCluster().fit_predict(X[order]))
    for changed in (X + 1e9, X * [1000, 1], X * 1e-12):
        model = AutoCluster().fit(changed)
        assert model.n_clusters_ == 7
        assert score(labels, model.labels_) > 0.97


def test_columns_that_share_a_unit_are_left_alone(random):
    X, truth = groups_of(*(random.normal([7 * at, 0], size=(150, 2)) for at in range(30)))
    model = AutoCluster().fit(X)
    assert np.array_equal(model.labels_, AutoCluster(scale=False).fit_predict(X))
    assert score(truth, model.labels_) > 0.98


@pytest.mark.parametrize("n_rows", [3000, 200_000])
def test_whole_numbers_do_not_make_stripes(n_rows, random):
    truth = np.arange(n_rows) % 2
    visits, spend = random.poisson(4 + 3 * truth), random.normal(100 + 160 * truth, 20)
    for X in (np.column_stack([visits, spend]), np.column_stack([spend.round(), visits])):
        assert score(truth, AutoCluster().fit_predict(X)) > 0.98


@pytest.mark.parametrize("n_blobs", [1, 2, 4])
@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_one_column_of_whole_numbers_gives_its_humps(n_blobs, n_rows, random):
    X, truth = groups_of(*(random.normal(20 * at, size=(n_rows, 1)) for at in range(n_blobs)))
    model = AutoCluster().fit(X.round())
    assert model.n_clusters_ == n_blobs
    assert np.mean(model.labels_ < 0) < 0.01
    assert n_blobs == 1 or score(truth, model.labels_) > 0.98


@pytest.mark.parametrize("n_rows", [15_000, 50_000, 300_000])
@pytest.mark.parametrize(
    ("n_humps", "draw"),
    [
        (1, lambda random, hump: random.normal(20.3 + hump, 3)),
        (3, lambda random, hump: random.normal(20.3 + 24 * hump, 3)),
        (3, lambda random, hump: random.normal(20.3 + 12 * hump, 3)),
        (8, lambda random, hump: random.normal(20.3 + 16 * hump, 2)),
        (1, lambda random, hump: random.lognormal(3 + hump, 0.7)),
    ],
    ids=["one", "apart", "touching", "many", "long tail"],
)
def test_slopes_and_tails_of_whole_numbers_are_no_clusters(n_humps, draw, n_rows):
    for random in map(np.random.default_rng, range(5)):
        X = draw(random, random.integers(n_humps, size=(n_rows, 1))).round()
        model = AutoCluster().fit(X)
        assert model.n_clusters_ == n_humps
    assert model.recut(n_humps + 1).n_clusters_ == n_humps + 1


@pytest.mark.parametrize(("n_rare", "middle"), [(8, 80), (300, 36)])
def test_a_rare_group_of_whole_numbers_keeps_its_valley(n_rare, middle, random):
    X, _ = groups_of(random.normal(20, 3, (50_000, 1)), random.normal(middle, 1, (n_rare, 1)))
    model = AutoCluster().fit(X.round())
    assert model.n_clusters_ == 2
    assert model.predict([[20], [middle]]).tolist() == [0, 1]


@pytest.mark.parametrize(("n_values", "n_rows"), [(5, 1000), (30, 5000), (50, 45_000)])
def test_even_whole_numbers_are_one_cluster(n_values, n_rows, random):
    assert AutoCluster().fit(random.integers(n_values, size=(n_rows, 2))).n_clusters_ == 1


def test_a_constant_column_changes_nothing():
    X, _ = make_shapes(5000)
    labels = AutoCluster().fit_predict(np.insert(X, 1, 7.5, axis=1))
    assert np.array_equal(labels, AutoCluster().fit_predict(X))


def test_a_column_that_has_underflowed_counts_as_constant(random):
    X, _ = make_blobs(600)
    specks = random.random((600, 1)) * 1e-315
    labels = AutoCluster().fit_predict(np.hstack([X, specks]))
    assert np.array_equal(labels, AutoCluster().fit_predict(X))
    with pytest.raises(InputError, match="magnitude"):
        AutoCluster().fit(specks)


def places_round(latitude, longitude, kilometres, n_rows, random):
    """Round Gaussian spots on the globe."""
    up, round_ = np.radians([latitude, longitude])
    centre = [np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up)]
    x, y, z = random.normal(centre, kilometres / 6371, (n_rows, 3)).T
    return np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T


@pytest.mark.parametrize("n_rows", [500, 50_000])
def test_haversine_joins_across_longitude_180_and_round_the_pole(n_rows, random):
    spots = [(10, 180), (10, 177), (90, 0), (86, 40), (-70, -179.9)]
    X, truth = groups_of(*(places_round(*spot, 25, n_rows, random) for spot in spots))
    model = AutoCluster(metric="haversine").fit(X)
    assert model.n_clusters_ == 5
    assert score(truth, model.labels_) > 0.99
    straddling = model.describe().loc[model.labels_[0]]
    assert abs(straddling["x1_centre"]) == pytest.approx(180, abs=0.1)
    assert straddling["x1_max"] - straddling["x1_min"] < 3


def test_haversine_refuses_swapped_columns():
    with pytest.raises(InputError, match="latitude first"):
        AutoCluster(metric="haversine").fit([[-122.4, 37.8], [-122.3, 37.7]])


@pytest.fixture(scope="module")
def pairs():
    """Two near pairs of blobs, far apart, and a small blob farther still."""
    random = np.random.default_rng(0)
    blobs = [([0, 0], 600), ([9, 0], 500), ([0, 60], 400), ([9, 60], 300), ([90, 30], 40)]
    X, truth = groups_of(*(random.normal(centre, size=(size, 2)) for centre, size in blobs))
    return X, truth, AutoCluster().fit(X)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 2},
        {"n_clusters": 9},
        {"min_cluster_size": 100},
        {"n_clusters": 6, "min_cluster_size": 150},
    ],
)
def test_recut_equals_a_fit_with_those_settings(pairs, settings):
    X, _, model = pairs
    recut = model.recut(**settings)
    assert np.array_equal(recut.predict(X), AutoCluster(**settings).fit_predict(X))
    assert recut.n_clusters_ == settings.get("n_clusters", 4)
    assert recut.describe()["size"].min() >= settings.get("min_cluster_size", 1)
    assert np.array_equal(recut.recut().predict(X), model.labels_)


def test_small_distant_clusters_become_noise_and_near_ones_merge_first(pairs):
    X, truth, model = pairs
    assert set(model.recut(min_cluster_size=100).predict(X)[truth == 4]) == {-1}
    halves = model.recut(n_clusters=2, min_cluster_size=100).predict(X)
    assert score(np.where(truth == 4, -1, truth // 2), halves) > 0.99
    with pytest.raises(InputError, match="at most 1"):
        model.recut(n_clusters=3, min_cluster_size=550)


def test_the_hierarchy_is_a_linkage_whose_top_is_the_clusters(pairs):
    *_, model = pairs
    tree = model.hierarchy_
    assert is_valid_linkage(tree.to_linkage())
    assert is_monotonic(tree.to_linkage())
    sizes = np.bincount(tree.cut(model.n_clusters_), tree.leaf_sizes)
    assert sorted(sizes, reverse=True) == model.describe()["size"].tolist()


def test_scores_follow_the_density(random):
    X, fresh = random.normal(size=(100_000, 2)), random.normal(size=(1000, 2))
    scores = AutoCluster().fit(X).score_samples(fresh)
    assert np.corrcoef(scores, -(fresh**2).sum(axis=1))[0, 1] > 0.95
