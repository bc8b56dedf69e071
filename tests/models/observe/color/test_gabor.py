from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from mien_models.observe.color import gabor
from mien_models.observe.color.gabor import BANK, GABOR_NAMES, GABOR_SIZE, SITES, responses
from tests.models.observe.color.scenes import noisy, only_face, photo, scene


def reference_magnitude(face, site, level, orientation):
    point = face.points_px[list(list(SITES.values())[site]), :2].mean(axis=0)
    column, row = face.patch.from_picture @ (*point, 1) / 2**level
    y, x = np.mgrid[-5.5:6, -5.5:6]
    window = map_coordinates(face.patch.levels[level], (row + y, column + x), order=1)
    envelope = np.exp(-(x**2 + y**2) / (2 * gabor.SIGMA_PX**2))
    angle = np.pi * orientation / gabor.ORIENTATIONS
    wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / gabor.WAVELENGTH_PX)
    centred = window - np.average(window, weights=envelope)
    return np.log(abs(np.average(centred * wave, weights=envelope)) + gabor.MAGNITUDE_FLOOR)


def test_magnitudes_match_a_plain_reference():
    _, face = photo(kind="smiling")
    magnitudes = BANK[:, 2] < gabor.ORIENTATIONS
    expected = [reference_magnitude(face, *entry) for entry in BANK[magnitudes]]
    np.testing.assert_allclose(responses(face)[magnitudes], expected, atol=1e-3)


def test_listed_responses_equal_the_whole_banks_in_any_order():
    _, face = photo()
    listed = np.random.default_rng(0).integers(GABOR_SIZE, size=200)
    np.testing.assert_array_equal(responses(face, listed), responses(face)[listed])


def test_an_index_beyond_the_bank_is_refused():
    with pytest.raises(IndexError):
        responses(photo()[1], np.array([GABOR_SIZE]))


def test_sites_far_outside_the_patch_read_its_edge():
    _, face = photo()
    for shift in (-1e6, 1e6):
        assert np.isfinite(responses(replace(face, points_px=face.points_px + np.float32(shift)))).all()


def test_shut_lips_are_a_dark_level_line():
    named = dict(zip(GABOR_NAMES, responses(photo()[1]), strict=True))
    assert named["mouth/0/90deg"] > named["mouth/0/0deg"] + 1
    assert named["mouth/0/line"] < 0


def test_light_roll_and_size_matter_less_than_a_smile():
    mouth = [index for index, name in enumerate(GABOR_NAMES) if "lip" in name or "mouth" in name]
    plain = responses(only_face(scene()))[mouth]
    other_take = noisy(scene(span_px=95, roll_deg=20), gain=0.4, sigma=1)
    change, smile = (
        np.abs(responses(only_face(pixels))[mouth] - plain).mean()
        for pixels in (other_take, scene(kind="smiling"))
    )
    assert change < 0.5 * smile
