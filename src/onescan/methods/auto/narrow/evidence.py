"""The evidence on whether two regions that touch are one cluster.

Every measure is a count or a ratio, so that neither the data's unit nor its weights' matters.
"""

import numpy as np

from onescan.arrays import Array, Floats, Ints
from onescan.jit import kernel
from onescan.methods.auto.narrow import regions as r

_A_SIDE, _SHARED = 21, 13
#: The column that holds how far the border's best pass lies below the smaller region.
VALLEY_DEPTH = 2


def measure_borders(regions: r.Regions, setting: Floats) -> Floats:
    """A row for each border: the smaller region's measures, the larger's, and the shared ones.

    The `setting`, which describes the whole data, ends every row, with the regions' number and
    usual size.
    """
    counts = regions.table[:, r.COUNT]
    setting = np.append(setting, np.log([len(counts), float(counts @ counts / counts.sum())]))
    rows: Array = np.empty((len(regions.pairs), 2 * _A_SIDE + _SHARED + len(setting)), np.float32)
    rows[:, 2 * _A_SIDE + _SHARED :] = setting
    _measure(regions.table, regions.pairs, regions.borders, regions.width, regions.dimension, rows)
    return rows.clip(-12, 12, out=rows)


@kernel
def _measure(
    table: Floats, pairs: Ints, borders: Floats, width: int, dimension: int, rows: Floats
) -> None:
    n_regions, n_borders = len(table), len(pairs)
    # Covariances: each region's, then each pair's pooled one, then that of each pair as a whole.
    covariances = np.empty((n_regions + 2 * n_borders, width, width))
    outlines, n_points, all_smooth = np.zeros(n_regions), 0.0, 0.0
    for at in range(n_regions):
        n_points += table[at, r.COUNT]
        all_smooth += table[at, r.SMOOTH]
        # The floor keeps a straight line from having no volume.
        floor = 0.05 * table[at, r.SPACING] / table[at, r.COUNT]
        for axis in range(width):
            for across in range(width):
                scatter = table[at, r.MEAN + width * (axis + 1) + across]
                covariances[at, axis, across] = scatter / table[at, r.WEIGHT]
            covariances[at, axis, axis] += floor
    reaches, gaps = np.zeros((n_borders, 3)), np.empty(width)
    for at in range(n_borders):
        one, other = pairs[at, 0], pairs[at, 1]
        contact = borders[at, 0, r.SHARE] + borders[at, 1, r.SHARE]
        outlines[one] += contact
        outlines[other] += contact
        share = table[one, r.WEIGHT] / (table[one, r.WEIGHT] + table[other, r.WEIGHT])
        for axis in range(width):
            gaps[axis] = table[one, r.MEAN + axis] - table[other, r.MEAN + axis]
        for axis in range(width):
            reaches[at, 2] += gaps[axis] ** 2
            for across in range(width):
                first, second = covariances[one, axis, across], covariances[other, axis, across]
                pooled, outer = share * first + (1 - share) * second, gaps[axis] * gaps[across]
                covariances[n_regions + at, axis, across] = pooled
                whole = pooled + share * (1 - share) * outer
                covariances[n_regions + n_borders + at, axis, across] = whole
                reaches[at, 0] += first * outer
                reaches[at, 1] += second * outer
    volumes, traces = _log_volumes(covariances, dimension)

    for at in range(n_borders):
        contact = borders[at, 0, r.SHARE] + borders[at, 1, r.SHARE]
        best_pass = max(borders[at, 0, r.BEST_PASS], borders[at, 1, r.BEST_PASS])
        best_coarse = max(borders[at, 0, r.BEST_COARSE], borders[at, 1, r.BEST_COARSE])
        best_smooth = max(borders[at, 0, r.BEST_SMOOTH], borders[at, 1, r.BEST_SMOOTH])
        usual_pass = (borders[at, 0, r.EDGE_PASS] + borders[at, 1, r.EDGE_PASS]) / contact
        pooled, gap = volumes[n_regions + at], reaches[at, 2] + 1e-150
        turned = int(table[pairs[at, 0], r.COUNT] > table[pairs[at, 1], r.COUNT])
        for side in range(2):
            region, start = pairs[at, side], _A_SIDE * (side ^ turned)
            count, weight = table[region, r.COUNT], table[region, r.WEIGHT]
            fine, smooth = table[region, r.FINE] / count, table[region, r.SMOOTH] / count
            rough = table[region, r.ROUGH] / count
            reach = reaches[at, side] / gap
            measures = (
                # Size, height among all regions, and the depth of the valley at three scales.
                np.log(count),
                smooth - all_smooth / n_points,
                fine - best_pass,
                smooth - best_smooth,
                table[region, r.PEAK] - best_smooth,
                fine - borders[at, side, r.EDGE_FINE] / contact,
                smooth - borders[at, side, r.EDGE_SMOOTH] / contact,
                # Flat or bell-shaped, evenly spaced or random, a curve or a sheet.
                np.sqrt(max(table[region, r.SMOOTH_SQUARED] / count - smooth**2, 0.0)),
                np.sqrt(max(table[region, r.ROUGH_SQUARED] / count - rough**2, 0.0)),
                table[region, r.GROWTH] / count,
                table[region, r.WIDE_GROWTH] / count,
                table[region, r.THINNESS] / count,
                borders[at, side, r.EDGE_THINNESS] / contact,
                # The border's length, by links of three ranks, and its share of the outline.
                np.log(1 + borders[at, side, r.NEAREST]),
                np.log(1 + borders[at, side, r.NEAR]),
                np.log(1 + borders[at, side, r.LINKS]),
                np.log(contact / outlines[region]),
                # The region as a Gaussian: how ill it fits, and which way it points.
                table[region, r.WEIGHTED_FINE] / weight - np.log(weight) + volumes[region],
                volumes[region] - pooled,
                reach / traces[region],
                np.log(reach / gap + 1e-9) / 2,
            )
            for column in range(_A_SIDE):
                rows[at, start + column] = measures[column]
        small, large = pairs[at, turned], pairs[at, 1 - turned]
        weight = table[small, r.WEIGHT] + table[large, r.WEIGHT]
        whole = volumes[n_regions + n_borders + at]
        apart = whole - pooled
        shared = (
            np.log(contact),
            (table[small, r.COUNT] + table[large, r.COUNT]) / n_points,
            usual_pass - best_pass,
            best_coarse - best_pass,
            best_smooth - best_coarse,
            (borders[at, 0, r.EDGE_ALONG] + borders[at, 1, r.EDGE_ALONG]) / contact,
            borders[at, turned, r.SHARE] / contact,
            np.log(table[small, r.WEIGHT] / table[large, r.WEIGHT]),
            apart,
            (table[small, r.WEIGHTED_FINE] + table[large, r.WEIGHTED_FINE]) / weight
            - np.log(weight)
            + whole,
            volumes[small] / dimension - np.log(traces[small]) / 2,
            volumes[large] / dimension - np.log(traces[large]) / 2,
            # Mahalanobis' distance between the means.
            np.log(
                (np.exp(min(max(2 * apart, 0.0), 50.0)) - 1)
                * (weight / table[small, r.WEIGHT])
                * (weight / table[large, r.WEIGHT])
                + 0.1
            ),
        )
        for column in range(_SHARED):
            rows[at, 2 * _A_SIDE + column] = shared[column]


@kernel
def _log_volumes(covariances: Floats, dimension: int) -> tuple[Floats, Floats]:
    """Half the log determinant of each matrix, which is overwritten, and its trace."""
    count, width = len(covariances), covariances.shape[1]
    volumes, traces = np.zeros(count), np.zeros(count)
    for at in range(count):
        for axis in range(width):
            traces[at] += covariances[at, axis, axis]
        product = 1.0 if width == dimension else 0.0
        for axis in range(width):
            pivot = covariances[at, axis, axis] / traces[at]
            for below in range(axis + 1, width):
                cross = covariances[at, below, axis] / traces[at]
                if width > dimension:
                    # On a sphere the area is wanted: the sum of the 2 x 2 minors.
                    product += pivot * covariances[at, below, below] / traces[at] - cross**2
                    continue
                for across in range(axis + 1, width):
                    step = cross / max(pivot, 1e-15) * covariances[at, axis, across]
                    covariances[at, below, across] -= step
            product *= max(pivot, 1e-15) if width == dimension else 1.0
        volumes[at] = (np.log(max(product, 1e-60)) + dimension * np.log(traces[at])) / 2
    return volumes, traces
