import cv2
import pytest

from tests import needs
from tests.models.observe.color.scenes import follow, noisy, only_face, scene

FAULTS = {
    "too_far": lambda: scene(span_px=21),
    "too_dark": lambda: noisy(scene(), gain=0.07, sigma=1),
    "blurred": lambda: cv2.GaussianBlur(scene(), (0, 0), 4.5),
    "out_of_frame": lambda: scene(at=(22, 220)),
}


def test_a_good_picture_has_no_warning():
    face = only_face(scene())
    assert face.quality > 0.95
    assert face.warnings == ()


@pytest.mark.parametrize("warning", FAULTS)
def test_each_fault_is_named_and_costs_quality(warning):
    face = only_face(FAULTS[warning]())
    assert warning in face.warnings
    assert 0 <= face.quality < 0.6


def test_a_head_in_profile_is_turned_away():
    paths = sorted(needs.data("truedepth-head-turn/color").iterdir())[54:10:-2]
    frames = follow((cv2.imread(str(path)) for path in paths), fps=15)
    assert frames[0][0].warnings == ()
    assert "turned_away" in frames[-1][0].warnings
