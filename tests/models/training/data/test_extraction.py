from dataclasses import replace

import numpy as np
import pytest

from mien_models.training.data.extraction import Wanted, _with_noise, extract
from mien_sensors.errors import InputError
from mien_sensors.frame import DepthImage, Frame, Intrinsics
from tests.models.filming import recorded


def test_a_take_is_refused_only_if_no_frame_has_the_image_in_use():
    first, second = recorded("demo@0:2")
    colorless, wanted = replace(first, color=None), Wanted(live=True, use="color")
    assert extract([colorless, second], wanted).rows("color").tolist() == [1]
    with pytest.raises(InputError, match="no colour"):
        extract([colorless], wanted)


def test_added_noise_has_the_stated_size_and_fills_no_hole():
    pixels = np.full((480, 640), 6000, np.uint16)
    pixels[:10] = 0
    frame = Frame(0, 0, DepthImage(pixels, 0.1, Intrinsics.assumed(640, 480), 0))
    noisy = _with_noise(frame, 1.4, np.random.default_rng(0)).depth.pixels
    assert 0.1 * noisy[10:].std() == pytest.approx(1.4, rel=0.05)
    assert not noisy[:10].any()
