from dataclasses import replace

import numpy as np

from mien_models.observe.mirroring import mirrored_color
from mien_models.observe.observer import Observer
from mien_models.observe.readings import GABOR, GEOMETRY, SHAPE_2D, SHAPE_3D, YAW
from tests import needs
from tests.models.filming import recorded


def test_a_mirrored_reading_is_that_of_the_mirrored_picture():
    (frame,) = recorded(f"{needs.data('truedepth-head-turn')}@42:43")
    flipped = replace(frame, color=replace(frame.color, pixels=frame.color.pixels[:, ::-1].copy()))
    plain, other = (Observer("color", True, 1).step(one)[0].readings["color"] for one in (frame, flipped))
    guessed = mirrored_color(plain.values)
    np.testing.assert_array_equal(mirrored_color(guessed), plain.values)
    for part in (GEOMETRY, SHAPE_3D, SHAPE_2D):
        np.testing.assert_allclose(guessed[part], other.values[part], atol=0.08)
    assert abs(plain.values[YAW]) > 8 > abs(guessed[YAW] - other.values[YAW])
    errors = [np.abs(values[GABOR] - other.values[GABOR]).mean() for values in (guessed, plain.values)]
    assert errors[0] < 0.5 * errors[1]
    assert np.abs(plain.thumbnail[:, ::-1].astype(int) - other.thumbnail).mean() < 8
