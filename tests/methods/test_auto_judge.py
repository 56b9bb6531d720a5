import numpy as np
import pytest

from onescan.methods.auto.narrow import regions as r
from onescan.methods.auto.narrow.evidence import VALLEY_DEPTH, measure_borders
from onescan.methods.auto.narrow.merging import weigh
from onescan.methods.auto.narrow.neighbours import Neighbourhoods
from onescan.methods.auto.narrow.relief import _CHASM, Relief, _flood
from onescan.methods.auto.narrow.terrain import NEIGHBOURS, Terrain
from training.__main__ import train
from training.lessons import lessons_from


def fragments_of(places, weights):
    near = Neighbourhoods.find(places, weights, places.shape[1], NEIGHBOURS)
    return r.Regions.fragments(near, Terrain.of(near), np.zeros(len(places), int))


@pytest.mark.parametrize("width", [1, 2, 4])
def test_merged_regions_have_the_moments_of_their_points(width):
    random = np.random.default_rng(width)
    places, weights = random.normal(size=(400, width)), random.uniform(1, 3, 400)
    regions = fragments_of(places, weights)
    regions = regions.merged(np.arange(len(regions.table)) % 3)
    for number, row in enumerate(regions.table):
        own = regions.owners == number
        covariance = np.cov(places[own].T, aweights=weights[own], ddof=0)
        assert row[r.COUNT] == own.sum()
        assert row[r.MEAN :][:width] == pytest.approx(np.average(places[own], 0, weights[own]))
        assert row[r.MEAN + width :] / row[r.WEIGHT] == pytest.approx(covariance.ravel())


def test_evidence_ignores_the_unit_of_places_and_of_weights():
    places, weights = np.random.default_rng(0).normal(size=(500, 2)), np.ones(500)
    plain = measure_borders(fragments_of(places, weights), np.zeros(0))
    scaled = measure_borders(fragments_of(places * 64, weights * 1000), np.zeros(0))
    assert scaled == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_chasms_are_those_of_the_best_ways_round(seed):
    random = np.random.default_rng(seed)
    heights, pairs = random.uniform(0, 8, 30), random.integers(30, size=(45, 2))
    saddles = heights[pairs].min(axis=1)
    ways = np.where(np.eye(30), np.inf, -np.inf)
    ways[*pairs.T] = ways[*pairs.T[::-1]] = np.where(np.equal(*pairs.T), np.inf, saddles)
    for stop in range(30):
        ways = np.maximum(ways, np.minimum.outer(ways[:, stop], ways[stop]))
    order = np.argsort(-saddles)
    relief = Relief(heights, heights - _CHASM, *_flood(pairs[order], saddles[order], heights))
    parted = relief.parts(np.ascontiguousarray(np.argwhere(np.ones((30, 30)))))
    assert np.array_equal(parted, (np.minimum.outer(heights, heights) - ways > _CHASM).ravel())


def test_a_short_training_gives_a_judge_that_is_mostly_right_on_fresh_scenes():
    layers = train([({"any": 10, "small": 40}, 1)])
    lessons = [part for at in range(8) for part in lessons_from([99, at], [])]
    evidence, same, weights = (np.concatenate(column) for column in zip(*lessons, strict=True))
    right = (weigh(layers, evidence) > 0) == same
    assert min(np.average(right[side], weights=weights[side]) for side in (same, ~same)) > 0.6


def test_the_named_column_of_evidence_grows_with_the_valley():
    depths, bells = [], np.random.default_rng(0).normal(size=(2, 2000, 2))
    for centre in ([0, 0], [2.5, 0]):
        regions = fragments_of(np.vstack([bells[0] - centre, bells[1] + centre]), np.ones(4000))
        halves = regions.merged((regions.table[:, r.MEAN] > 0).astype(int))
        depths.append(measure_borders(halves, np.zeros(0))[0, VALLEY_DEPTH])
    assert depths[1] > depths[0] + 1
