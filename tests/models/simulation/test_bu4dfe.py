import numpy as np
import pytest

from mien_models.simulation import bu4dfe
from tests.models.simulation.looking_up import pixel_of


def test_a_look_alike_sequence_marks_its_nose(assets):
    frames = list(bu4dfe.look_alike(assets, 1, "surprise"))
    assert len(frames) == 100 and frames[-1].time_s == pytest.approx(99 / 25)
    frame = frames[50]
    column, row = np.rint(pixel_of(frame.eyes_and_nose_mm[2], frame.depth.intrinsics)).astype(int)
    assert frame.depth.pixels[row, column] * frame.depth.unit_mm == pytest.approx(
        frame.eyes_and_nose_mm[2, 2], abs=1
    )
    assert (frame.sequence, frame.label) == ("M001/Surprise", "Surprise")
    names = sorted(map(bu4dfe.subject_name, range(bu4dfe.SUBJECT_COUNT)))
    assert names == [f"F{n:03}" for n in range(1, 59)] + [f"M{n:03}" for n in range(1, 44)]
