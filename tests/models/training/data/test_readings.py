from dataclasses import replace

import cv2
import numpy as np
import pytest

from mien_models.analyzer import Analyzer
from mien_models.model import load_model
from mien_models.simulation.assets import load_assets
from mien_models.simulation.people.london import read_photo
from mien_models.training.data.readings import observe, replay
from mien_sensors.frame import ColorImage, Frame, Intrinsics
from tests import needs
from tests.models.filming import recorded
from tests.models.training.takes import top

FPS = 10


@pytest.fixture(scope="module")
def resting():
    return [read_photo(sitter.neutral) for sitter in load_assets(needs.data()).sitters[:2]]


def clip(scenes):
    """Each scene is its length in frames, and the photos with their sides in pixels, from left to right."""
    pictures = []
    for frames, people in scenes:
        picture = np.full((360, 720, 3), 200, np.uint8)
        for place, (photo, side) in enumerate(people):
            if side:
                picture[:side, 360 * place : 360 * place + side] = cv2.resize(photo, (side, side))
        pictures += [picture] * frames
    lens = Intrinsics.assumed(720, 360)
    return [Frame(at, at / FPS, color=ColorImage(one, lens, at / FPS)) for at, one in enumerate(pictures)]


@pytest.mark.parametrize("second_side", [0, 260], ids=["one after the other", "one behind the other"])
def test_replay_follows_each_person_as_live_analysis_does(resting, second_side):
    first, second = resting
    frames = clip([(40, [(first, 360), (second, second_side)]), (20, [(first, 0), (second, 260)])])
    model = load_model()
    analyzer = Analyzer(model)
    live = [next(iter(analyzer.step(frame)), None) for frame in frames]
    replayed = list(replay(observe(frames), model))
    assert len({face.id for face in live if face}) == 2
    assert [face and (face.id, face.baseline, top(face)) for face in replayed] == [
        face and (face.id, face.baseline, top(face)) for face in live
    ]
    np.testing.assert_allclose(
        *([list(face.expression.values()) for face in faces if face] for faces in (replayed, live)), atol=0.02
    )


@pytest.mark.parametrize(("use", "word"), [("color", "colour"), ("depth", "depth")])
def test_a_frame_without_the_image_in_use_costs_only_that_frame(use, word):
    frames = recorded("demo@0:4")
    frames[1] = replace(frames[1], **{use: None})
    readings = observe(frames, use)
    assert readings.rows(use).tolist() == [0, 2, 3]
    assert [(bad.index, bad.error) for bad in readings.bad_frames] == [(1, f"it has no {word} image")]
