import numpy as np
import pytest

from mien_models.observe.color.landmarks.region import Region


@pytest.mark.parametrize("side", [50, 100, 130, 300, 700])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_spot_in_the_crop_maps_back_to_its_place(side, mirrored):
    region = Region(401.3, 250.6, side, 0.4)
    spot = np.array([region.x + 0.15 * side, region.y - 0.1 * side])
    rows, columns = np.mgrid[:601, :803]
    blob = 255 * np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) / (2 * (side / 25) ** 2))
    crop = region.crop(np.dstack([blob.round().astype(np.uint8)] * 3), 64, mirrored)[:, :, 0]

    row, column = (np.average(axis, weights=crop) for axis in np.mgrid[:64, :64])
    assert region.to_picture(64, mirrored) @ (column, row, 1) == pytest.approx(spot, abs=side / 1000)
    assert (column < 32) == mirrored


def test_shrinking_averages_fine_stripes_away():
    stripes = np.zeros((600, 600, 3), np.uint8)
    stripes[:, ::2] = 200
    crop = Region(300, 300, 390, 0.1).crop(stripes, 64)
    assert np.abs(crop - 100.0).max() <= 1


def test_a_region_outside_the_picture_still_gives_a_crop():
    assert Region(-900, 2000, 400).crop(np.zeros((48, 64, 3), np.uint8), 64).shape == (64, 64, 3)
