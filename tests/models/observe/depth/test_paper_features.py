import numpy as np
import pytest

from mien_models.observe.depth.paper_features import CurveMotion
from mien_models.observe.depth.tracker import DepthTracker
from mien_models.observe.observer import PaperFeatures
from tests.models.filming import recorded
from tests.service.recordings import wall


def test_the_nose_is_at_1_in_the_middle_and_the_eyes_at_0_4():
    (head,) = DepthTracker(1).step(recorded("demo@0:1")[0].depth)
    heights = CurveMotion().normalise(head, None)
    assert heights.shape == (200, 200)
    assert np.nanmax(heights) == pytest.approx(1, abs=0.05)
    assert np.unravel_index(np.nanargmax(heights), heights.shape) == pytest.approx((100, 100), abs=8)
    assert heights[68, [54, 146]].mean() == pytest.approx(0.4, abs=0.05)
    assert np.isnan(heights[0, 0])


def test_motion_is_against_the_last_frame_with_a_face():
    rest, smile = recorded("demo@50:51")[0], recorded("demo@80:81")[0]
    features = PaperFeatures()
    first, missed, again, moved = (features.step(frame) for frame in (rest, wall(), rest, smile))
    assert first.shape == (600,) and not first.any()
    assert missed is None
    assert moved.mean() > 3 * again.mean()
