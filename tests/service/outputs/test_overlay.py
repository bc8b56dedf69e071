import av
import numpy as np
import pytest

from mien.outputs.annotation import HEIGHT_PX, PANEL_WIDTH_PX, Annotator
from mien.outputs.overlay import overlay_file
from mien.session import Analysed
from mien_models.results import FaceView
from mien_models.vocabulary import AUS, EXPRESSIONS
from mien_sensors.frame import BadFrame
from tests.service.made_up import PAPER_CLASSES, face, frame, message, paper_face


def analysed(source, *faces, **changes):
    error = source.error if isinstance(source, BadFrame) else None
    sent = message(source.index, *faces, error=error, **changes) | {"time": source.time_s}
    views = [FaceView(one.id, np.array([[20, 20]], np.float32), None, None) for one in faces]
    return Analysed(source, list(faces), lambda: views, sent)


def test_every_frame_is_there_at_its_own_time(tmp_path):
    steps = [
        analysed(frame(0, 10.0), face()),
        analysed(frame(1, 10.05, color=None), face()),
        analysed(BadFrame(2, 10.4, "damaged")),
        analysed(frame(0, 0.0, size=(33, 77)), stream="next"),
    ]
    with overlay_file(tmp_path / "a.mp4", EXPRESSIONS, AUS, force=False) as overlay:
        for step in steps:
            overlay.write(step)
    with av.open(tmp_path / "a.mp4") as container:
        frames = list(container.decode(video=0))
    assert [one.time for one in frames] == pytest.approx([0, 0.05, 0.4, 0.4 + 1 / 30], abs=1e-4)
    assert {(one.width, one.height) for one in frames} == {(960 + PANEL_WIDTH_PX, HEIGHT_PX)}
    # The picture is scaled by 15, and the box's lower edge is in happiness's orange.
    assert frames[0].to_ndarray(format="rgb24")[40 * 15, 25 * 15].tolist() == pytest.approx(
        [230, 159, 0], abs=40
    )


def test_a_paper_models_face_takes_its_class_colour_once_it_is_read():
    annotator = Annotator(PAPER_CLASSES, ())
    unread, read = (annotator.draw(analysed(frame(), one)) for one in (paper_face([1 / 3] * 3), paper_face()))
    assert read[40 * 15, 25 * 15].tolist() == [0, 159, 230] != unread[40 * 15, 25 * 15].tolist()
