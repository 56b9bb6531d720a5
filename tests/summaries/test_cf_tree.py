import copy

import numpy as np
import pytest
from numba import njit
from scipy.spatial.distance import cdist

from onescan.datasets import make_blobs
from onescan.records import from_plain, to_plain
from onescan.summaries.cf_tree import CFTree, Features, TreeRules, nodes
from onescan.summaries.nearest import NearestCentre

RULES = [
    *(TreeRules(distance=f"D{number}", branching=7) for number in range(5)),
    TreeRules(branching=2),
    TreeRules(branching=50, criterion="radius", significance=0),
    TreeRules(criterion="distance", merge_refinement=False),
    TreeRules(growth="regression"),
    TreeRules(outlier_store=True, delay_splits=True),
    TreeRules(standardise=True),
]


def grown(rows, capacity, rules=None, threshold=0.0, weights=None):
    tree = CFTree.empty(rows.shape[1], capacity, rules, threshold)
    tree.add(rows, weights)
    return tree


def in_shards(rows, capacity, rules=None):
    first, *shards = np.array_split(rows, 10)
    tree = grown(first, capacity, rules)
    for shard in shards:
        part = tree.spawn().spawn()
        part.add(shard)
        tree.merge(part)
    return tree


def short_then_long(rows, capacity, rules=None):
    tree = grown(rows[:500], capacity, rules)
    tree.add(rows[500:])
    return tree


def assert_holds(tree, rows, weights=None):
    whole = Features.of_rows(rows, weights).total()
    for mine, theirs in zip(tree.entries.total(), whole, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-8)


def checked_entries(tree, node, height):
    """The entries below a node, each of whose items must sum up what lies below it."""
    held, below = tree.nodes, []
    assert 1 <= held.sizes[node] <= held.branching
    for slot in range(node * held.span, node * held.span + held.sizes[node]):
        child = held.children[slot]
        entries = [child] if height == 1 else checked_entries(tree, child, height - 1)
        weight, mean, deviations = tree.entries.take(entries).total()
        expected = [*mean[0] * tree.scales, weight[0], deviations[0] @ tree.scales**2]
        np.testing.assert_allclose(held.panels[slot // 32, :, slot % 32], expected, 1e-7, 1e-7)
        below += entries
    return below


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("build", [grown, in_shards, short_then_long])
def test_the_tree_is_sound_and_loses_nothing(rules, build):
    rows, _ = make_blobs(5000, 3, 5, noise=0.05)
    tree = build(rows, 150, rules)
    assert 20 < len(tree) <= 150
    assert_holds(tree, rows)
    found = checked_entries(tree, *tree.nodes.state[[nodes.ROOT, nodes.HEIGHT]])
    assert sorted(found) == np.flatnonzero(~tree.parked).tolist()
    if rules.criterion != "distance":
        radii = np.sqrt(tree.deviations @ tree.scales**2 / tree.weights)
        assert radii.max() <= tree.threshold * (1 + 1e-9)


@pytest.mark.parametrize("rules", RULES)
def test_a_rebuild_never_enlarges_the_tree(rules):
    tree = grown(make_blobs(2000, 4, 5)[0], 200, rules)
    for _ in range(4):
        entries, n_nodes = len(tree), tree.n_nodes
        tree.rebuild()
        assert len(tree) <= entries
        assert tree.n_nodes <= n_nodes


@pytest.mark.parametrize(("name", "expected"), [*enumerate([5.6569, 8, 5.9722, 4.9193, 6.1968])])
def test_distances_of_the_worked_example(name, expected):
    rows = np.array([[0.0, 0], [2, 0], [4, 3], [4, 5], [7, 4]])
    weights, means, deviations = Features.of_rows(rows).pooled(np.array([0, 0, 1, 1, 1]))
    items = np.column_stack([means, weights, deviations.sum(axis=1)])
    held = CFTree.empty(2, 16, TreeRules(distance=f"D{name}")).nodes
    held.panels[0, :, 0], found = items[0], np.zeros(32)
    njit(lambda *given: nodes.measure(*given))(held, 0, 1, items, 1, found)
    assert found[0] ** (1 if name == 1 else 0.5) == pytest.approx(expected, abs=1e-4)


def test_small_data_keeps_a_row_an_entry():
    rows, _ = make_blobs(900, 5)
    weights = np.random.default_rng(0).uniform(0.1, 3, 900)
    tree = grown(rows, 1000, weights=weights)
    assert np.array_equal(tree.means, rows)
    assert np.array_equal(tree.weights, weights)
    assert not tree.deviations.any()


def test_a_large_shift_changes_little():
    rows, _ = make_blobs()
    near, far = (grown(rows + shift, 1000, threshold=1.0) for shift in (0, 1e8))
    assert len(far) == pytest.approx(len(near), rel=0.05)


@pytest.mark.parametrize("criterion", ["diameter", "radius", "distance"])
def test_a_rare_group_keeps_entries_of_its_own(criterion):
    rows, _ = make_blobs(100_000, 12, 8, separation=8)
    centre = rows.mean(axis=0) + 4
    rows[500::5000] = np.random.default_rng(0).normal(centre, size=(20, 12))
    tree = in_shards(rows, 500, TreeRules(criterion=criterion))
    assert tree.weights[np.linalg.norm(tree.means - centre, axis=1) < 6].sum() == 20


def test_standardising_makes_units_irrelevant():
    rows, truth = make_blobs(20_000, 4, 4)
    rows = np.column_stack([rows * [1e-6, 1, 1e6, 1e3], np.full(len(rows), 0.1)])
    rows[7, 0] = 1e3
    tree = in_shards(rows, 300, TreeRules(standardise=True))
    entries = tree.router().locate(rows)
    assert len(set(zip(entries, truth, strict=True))) <= len(set(entries)) + 1
    assert tree.scales[0] * 1e-6 == pytest.approx(1 / (rows[8:, 0] * 1e6).std(), rel=0.5)


def test_condensing_keeps_the_rows_and_the_original():
    rows, _ = make_blobs(noise=0.1)
    tree = grown(rows, 500, TreeRules(outlier_store=True, delay_splits=True))
    before = len(tree)
    assert len(tree.condensed(100)) <= 100 < before == len(tree)
    assert_holds(tree.condensed(100), rows)


def test_copies_go_on_alike():
    rows, _ = make_blobs()
    tree, arrays = grown(rows[:1000], 100), {}
    plain = to_plain(copy.deepcopy(tree), arrays)
    twins = [copy.deepcopy(tree), from_plain(plain, arrays)]
    for each in (tree, *twins):
        each.add(rows[1000:])
    assert all(np.array_equal(twin.means, tree.means) for twin in twins)


@pytest.mark.parametrize(("count", "width"), [(1, 1), (32, 2), (33, 7), (100, 40), (5000, 2)])
def test_nearest_centre_matches_a_table_of_distances(count, width):
    random = np.random.default_rng(0)
    centres, rows = random.normal(1e6, 1, (count, width)), random.normal(1e6, 1, (201, width))
    nearest, distances = NearestCentre(centres).query(rows)
    table = cdist(rows, centres, "sqeuclidean")
    assert np.array_equal(nearest, table.argmin(axis=1))
    np.testing.assert_allclose(distances, table.min(axis=1), rtol=1e-12)
