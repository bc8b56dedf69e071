"""The kernels against plain NumPy, one binary image at a time."""

import numpy as np
import pytest
from scipy import ndimage

from mien_models.observe.depth.level_curves import REACH_PX, chamfer_distances, level_curves

# Anticlockwise from the east, as (down, right).
NEIGHBOURS = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]
DOWN, RIGHT = np.indices((200, 200)) - 99.5
SECTOR = (np.degrees(np.arctan2(-DOWN, RIGHT)) % 360 // 18).astype(int)


def neighbour_rules():
    """For each of the 256 neighbourhoods: whether to bridge, and whether each turn of thinning removes."""
    bridges, removes = np.zeros(256, bool), np.zeros((2, 256), bool)
    for code in range(256):
        x = [bool(code >> bit & 1) for bit in range(8)] * 2
        block = np.zeros((3, 3), bool)
        block[tuple(np.transpose(NEIGHBOURS) + 1)] = x[:8]
        pieces = ndimage.label(block, np.ones((3, 3)))[1]
        pairs = min(sum(x[k] or x[k + 1] for k in range(first, 8, 2)) for first in (0, 1))
        bridges[code] = pieces >= 2
        for turn, k in enumerate((0, 4)):
            sheltered = x[k] and (x[k + 1] or x[k + 2] or not x[k + 7])
            removes[turn, code] = pieces == 1 and 2 <= pairs <= 3 and not sheltered
    return bridges, removes


BRIDGES, REMOVES = neighbour_rules()


def codes(image):
    padded = np.pad(image, 1).astype(np.uint8)
    return sum(padded[1 + d : 201 + d, 1 + r : 201 + r] << bit for bit, (d, r) in enumerate(NEIGHBOURS))


def plain_curves(heights):
    curves = []
    for level in range(30):
        curve = np.floor((1 - np.minimum(heights.astype(float), 1)) * 50) == level
        curve |= BRIDGES[codes(curve)]
        previous = None
        while not np.array_equal(curve, previous):
            previous = curve
            for removes in REMOVES:
                curve = curve & ~removes[codes(curve)]
        curves.append(curve)
    return np.array(curves)


def plain_chamfer(before, after):
    sums, counts = np.zeros((2, 30, 20))
    for level in range(30):
        for one, other in ((before[level], after[level]), (after[level], before[level])):
            far = ndimage.distance_transform_edt(~other) if other.any() else np.full(other.shape, np.inf)
            sums[level] += np.bincount(SECTOR[one], np.minimum(far[one], REACH_PX), 20)
            counts[level] += np.bincount(SECTOR[one], minlength=20)
    return (sums / np.maximum(counts, 1)).ravel()


def unpacked(curves):
    inner = curves[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
    return np.array([inner >> level & 1 for level in range(30)], bool)


def hills(seed, noise):
    random = np.random.default_rng(seed)
    waves = ndimage.gaussian_filter(random.normal(size=(200, 200)), 12)
    heights = 0.7 + 0.2 * waves / waves.std() + random.normal(0, noise, waves.shape)
    heights[40:60, 120:150] = np.nan
    return heights.astype(np.float32)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_curves_and_distances_agree_with_plain_numpy(noise):
    images = [hills(0, noise), 0.85 * hills(0, noise) + 0.1 * hills(1, noise)]
    fast, plain = [level_curves(image) for image in images], [plain_curves(image) for image in images]
    for packed, expected in zip(fast, plain, strict=True):
        np.testing.assert_array_equal(unpacked(packed), expected)
    np.testing.assert_allclose(chamfer_distances(*fast), plain_chamfer(*plain), atol=1e-3)


def cone(raised=0.0):
    return (1 + raised - np.hypot(DOWN, RIGHT) / 400).astype(np.float32)


def test_a_raised_cone_moves_its_rings_outwards():
    distances = chamfer_distances(level_curves(cone()), level_curves(cone(3 / 400))).reshape(30, 20)
    np.testing.assert_allclose(distances[3:11], 3, atol=0.7)


def test_motion_stays_in_its_sectors():
    bent = np.where(SECTOR == 7, cone(3 / 400), cone())
    by_sector = chamfer_distances(level_curves(cone()), level_curves(bent)).reshape(30, 20)[3:11].mean(axis=0)
    assert by_sector[7] > 1.5
    assert not np.delete(by_sector, [6, 7, 8]).any()


def test_empty_sectors_have_bounded_distances():
    nothing, rings = level_curves(np.full((200, 200), np.nan, np.float32)), level_curves(cone())
    assert not chamfer_distances(nothing, nothing).any()
    assert set(chamfer_distances(nothing, rings)) == {0, REACH_PX}
