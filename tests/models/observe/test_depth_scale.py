from dataclasses import replace

import numpy as np
import pytest

from mien_models.observe.depth_scale import DepthScaleError
from mien_models.observe.observer import Observer
from tests import needs
from tests.sensors.samples import read_all


def stated(frame, times=1, **changes):
    unit_mm = frame.depth.unit_mm * times
    return replace(frame, depth=replace(frame.depth, unit_mm=unit_mm, unit_stated_in="x.json", **changes))


@pytest.mark.parametrize("use", [None, "depth"])
@pytest.mark.parametrize("times", [0.1, 0.25, 2, 5])
def test_a_wrong_scale_is_named_with_the_right_one(times, use):
    first, second = (stated(frame, times) for frame in read_all("demo@0:2"))
    observer = Observer(use, False, 4)
    for frame in (first, second):
        with pytest.raises(DepthScaleError, match=r"depth_scale in x\.json.* about 2000\."):
            observer.step(frame)
    assert Observer("color", False, 4).step(first)


@pytest.mark.parametrize("bend_mm", [0, 15])
def test_a_small_photo_held_up_to_the_camera_is_no_wrong_scale(bend_mm):
    (frame,) = read_all("demo@0:1")
    height, width = frame.depth.pixels.shape
    card_mm = 200 + bend_mm * np.linspace(-3, 3, width) ** 2 + np.zeros((height, 1))
    held_up = stated(frame, pixels=(card_mm / frame.depth.unit_mm).astype(np.uint16))
    assert [list(seen.readings) for seen in Observer(None, False, 4).step(held_up)] == [["color"]]


@pytest.mark.parametrize(
    ("name", "frames"),
    [("kinect-stills/person05", "20:30"), ("far-person", ":3"), ("truedepth-head-turn", "10:60")],
)
def test_real_recordings_pass_as_they_are_and_not_at_a_quarter(name, frames):
    chosen = read_all(f"{needs.data(name)}@{frames}")[::3]
    assert any([Observer(None, True, 4).step(frame) for frame in chosen])  # noqa: C419 (every frame is tried)
    with pytest.raises(DepthScaleError):
        for frame in chosen:
            Observer(None, True, 4).step(stated(frame, 0.25))
